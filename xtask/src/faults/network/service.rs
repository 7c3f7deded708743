//! A service that has one proxy before its remote agent and another before Redis.

use std::sync::Arc;
use std::time::Duration;

use a2a_server::store::{RedisOptions, RedisStore};
use a2a_service::{Service, ServiceConfig};
use a2a_spec::{
    A2aApi, CallContext, CancelTaskRequest, ListTasksRequest, Message, Task, TaskFold, TaskState,
};
use anyhow::ensure;
use fastrand::Rng;
use futures_util::{StreamExt, TryFutureExt};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::proxy::{Plan, Proxy};
use super::redis::Redis;
use super::remote::{Job, Remote};
use super::{Diary, PATIENCE, SHORT_DEADLINE, warnings};
use crate::faults::saying;

pub(super) async fn run(mut rng: Rng, diary: &Diary) -> anyhow::Result<()> {
    let remote = Remote::start(&mut rng, 2, diary).await?;
    let redis = Arc::new(Redis::start().await?);
    let proxy = Proxy::start(redis.clone(), diary.clone())?;
    let job = [Job::Works, Job::Works, Job::Fails, Job::Lingers][rng.usize(..4)];
    let deadline = if remote.silences || job == Job::Lingers { SHORT_DEADLINE } else { PATIENCE };
    let near = replica(&format!("redis://{}", proxy.address), &remote, deadline).await?;
    let far = replica(&redis.url(), &remote, deadline).await?;
    let plan = if rng.bool() { Plan::draw(&mut rng, 3, 2400) } else { Plan::default() };
    let moment = Duration::from_millis(rng.u64(..150));
    let mishap = rng.choice([Mishap::Cancel, Mishap::Stop]).filter(|_| rng.u8(..3) == 0);
    diary.tell(format_args!("{job:?}, {mishap:?} after {moment:?}, Redis {plan:?}"));
    proxy.arm(plan);

    let text = format!("{job:?}");
    let (seen, ()) = tokio::join!(send(near.api(), &text, diary), async {
        sleep(moment).await;
        match mishap {
            Some(Mishap::Stop) => {
                diary.note("ServiceRestart");
                near.drain().await;
            }
            Some(Mishap::Cancel) => {
                for task in tasks(&far).await.into_iter().flatten() {
                    let request = CancelTaskRequest::new(&task.id);
                    drop(far.api().cancel_task(CallContext::new(), request).await);
                }
            }
            None => {}
        }
    });
    tokio::join!(remote.heal(), proxy.heal());

    let stored = loop {
        match tasks(&far).await {
            Ok(tasks) if tasks.iter().all(|task| task.status.state.is_terminal()) => break tasks,
            _ => sleep(POLL).await,
        }
    };
    let words = stored.first().and_then(|task| task.status.message.as_deref()).map(Message::text);
    diary.tell(format_args!("stored: {words:?}"));
    for task in stored.iter().chain([&seen]).filter(|it| it.status.state == TaskState::Completed) {
        let shown = String::from_iter(task.artifacts.iter().map(|artifact| artifact.text()));
        remote.check_success(&text, &shown).await?;
    }
    let state = stored.first().map(|task| task.status.state);
    let told = Some(seen.status.state).filter(|state| state.is_terminal());
    ensure!(told.is_none() || told == state, "the caller was told {told:?} of a task {state:?}");

    // The service cancels in the background, and reports to its log.
    let patience = Instant::now() + PATIENCE / 2;
    while let Some(task) = remote.unfinished().await?.pop() {
        if warnings::tell_of(&task) {
            diary.note("service: left a task, and said so");
            break;
        }
        ensure!(Instant::now() < patience, "left running unreported: {}", task.id);
        sleep(POLL).await;
    }
    remote.check_sends(false).await?;
    let succeeded = state == Some(TaskState::Completed);
    diary.note(if succeeded { "service: succeeded" } else { "service: failed" });
    Ok(())
}

#[derive(Clone, Copy, Debug)]
enum Mishap {
    /// The caller cancels at the other replica.
    Cancel,
    /// The replica stops, and the other takes over.
    Stop,
}

async fn replica(redis: &str, remote: &Remote, deadline: Duration) -> anyhow::Result<Service> {
    let limits = json!({ "delegate_timeout_seconds": deadline.as_secs() });
    let config = json!({ "drain_seconds": 0.001, "limits": limits }).to_string();
    let config: ServiceConfig = a2a_files::Document::parse("service.json", config)?.decode()?;
    let options = RedisOptions { lease: Duration::from_secs(3), ..RedisOptions::default() };
    // On a busy machine even this can outlast the store's timeout.
    let store = loop {
        match RedisStore::connect_with(redis, options.clone()).await {
            Ok(store) => break Arc::new(store),
            Err(_) => sleep(POLL).await,
        }
    };
    Ok(Service::builder(config).store(store).remote("remote", remote.connect()?).build().await?)
}

/// The task as its caller sees it, up to the end of the stream or an error.
async fn send(api: Arc<dyn A2aApi>, text: &str, diary: &Diary) -> Task {
    let request = saying(text);
    let mut events = api.send_streaming_message(CallContext::new(), request).try_flatten_stream();
    let mut fold = TaskFold::default();
    while let Some(event) = events.next().await {
        diary.tell(format_args!("{:?}", event.as_ref().map(|event| event.state())));
        event.into_iter().for_each(|event| fold.apply(event));
    }
    fold.into_task()
}

async fn tasks(service: &Service) -> anyhow::Result<Vec<Task>> {
    let everything = ListTasksRequest { include_artifacts: true, ..Default::default() };
    Ok(service.api().list_tasks(CallContext::new(), everything).await?.tasks)
}

const POLL: Duration = Duration::from_millis(200);
