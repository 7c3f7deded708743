//! A service that has proxies before its local agent, its remote agent and Redis.

use std::sync::Arc;
use std::time::Duration;

use a2a_server::store::{RedisOptions, RedisStore};
use a2a_service::{Service, ServiceConfig};
use a2a_spec::{
    A2aApi, CallContext, CancelTaskRequest, ListTasksRequest, Message, SendMessageRequest, Task,
    TaskFold, TaskState,
};
use anyhow::ensure;
use fastrand::Rng;
use futures_util::{StreamExt, TryFutureExt};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::planner::{Form, Planner};
use super::process::Process;
use super::proxy::{Plan, Proxy};
use super::remote::{Job, Remote};
use super::served::{Driver, Served};
use super::{Diary, PATIENCE, SHORT_DEADLINE, WARNINGS};
use crate::faults::redis::Redis;
use crate::faults::saying;

pub(super) async fn run(mut rng: Rng, diary: &Diary) -> anyhow::Result<()> {
    let remote = Remote::start(&mut rng, 2, diary).await?;
    let redis = Arc::new(Redis::start().await?);
    let proxy = Proxy::start(redis.clone(), diary.clone())?;
    let forms = [Form::Forward, Form::Delegate, Form::SubAgents, Form::Workflows, Form::Served];
    let form = forms[rng.usize(..forms.len())];
    let is_single = matches!(form, Form::Forward | Form::Delegate);
    let count = if is_single { 1 } else { rng.usize(1..=3) };
    let asks = if form == Form::Served { Job::Negotiates } else { Job::Asks };
    let choices = [Job::Works, Job::Works, asks, asks, Job::Fails, Job::Lingers];
    let jobs = Vec::from_iter((0..count).map(|_| choices[rng.usize(..choices.len())]));
    let texts =
        Vec::from_iter(jobs.iter().zip(1..).map(|(job, number)| format!("{job:?} {number}")));
    let text = texts[0].clone();
    let planner = Planner::start(form, texts, &mut rng, diary).await?;

    let config = config(form, &planner, remote.silences || jobs.contains(&Job::Lingers))?;
    // Without a near deadline, a run that lingers ends only if the end of its task ends it.
    let deadline = if remote.silences { SHORT_DEADLINE } else { PATIENCE * 2 };
    let served = (form == Form::Served).then(|| Served::new(&jobs, deadline)).transpose()?;
    let driver = || served.as_ref().map(|served| served.replica(&remote)).transpose();
    let (mut process, near_driver) = (Process::start()?, driver()?);
    let near_redis = format!("redis://{}", proxy.address);
    let near = replica(near_redis, config.clone(), remote.connect()?, near_driver.clone());
    let near = process.spawn(near).await??;
    let far = replica(redis.url(), config, remote.connect()?, driver()?).await?;
    let plan = if rng.u8(..3) == 0 { Plan::draw(&mut rng, 3, 6000) } else { Plan::default() };
    let (events, moment) = (rng.usize(..12), Duration::from_millis(rng.u64(..40)));
    let mishaps = [Mishap::Cancel, Mishap::Stop, Mishap::Crash, Mishap::CancelAndCrash];
    let mishap = rng.choice(mishaps).filter(|_| rng.bool());
    diary.tell(format_args!("{mishap:?} {moment:?} after {events} events, Redis {plan:?}"));
    proxy.arm(plan);

    let (report, mut seen) = watch::channel((0, TaskFold::default()));
    let began = Instant::now();
    let _impatient = (served.is_some() && jobs.contains(&Job::Lingers))
        .then(|| AbortOnDropHandle::new(tokio::spawn(cancel_late(far.clone()))));
    let sending = process.spawn(send(near.api(), text.clone(), is_single, report, diary.clone()));
    drop(seen.wait_for(|(count, _)| *count >= events).await);
    sleep(moment).await;
    match mishap {
        Some(Mishap::Cancel) => cancel(far.clone()).await,
        Some(Mishap::Stop) => {
            let near = near.clone();
            let stop = async move {
                near.drain().await;
                if let Some(driver) = near_driver {
                    driver.live.shutdown().await;
                }
            };
            process.spawn(stop).await?;
        }
        Some(Mishap::Crash) => process.crash(),
        Some(Mishap::CancelAndCrash) => {
            process.spawn(cancel(near.clone())).await?;
            process.crash();
        }
        None => {}
    }
    mishap.inspect(|mishap| diary.note(format_args!("Service{mishap:?}")));
    ensure!(!sending.await.is_err_and(|error| error.is_panic()), "the service panicked");
    let seen = seen.borrow().1.task().clone();
    tokio::join!(remote.heal(), proxy.heal(), planner.proxy.heal());

    let mut replies = 1;
    let stored = loop {
        match tasks(&far).await.as_deref() {
            Ok(tasks) if tasks.iter().all(|it| it.status.state.is_terminal()) => {
                break tasks.to_vec();
            }
            Ok([task]) if task.status.state.is_interrupted() && is_single => {
                replies += 1;
                drop(far.api().send_message(CallContext::new(), reply_to(task)).await);
            }
            // The run is in doubt about a send.
            Ok([task]) if task.status.state.is_interrupted() && served.is_some() => {
                cancel(far.clone()).await;
            }
            _ => {}
        }
        sleep(POLL).await;
    };
    let was_quick = began.elapsed() < SHORT_DEADLINE;
    let words = stored.first().and_then(|task| task.status.message.as_deref()).map(Message::text);
    diary.tell(format_args!("stored: {words:?}"));
    for task in stored.iter().chain([&seen]).filter(|it| it.status.state == TaskState::Completed) {
        if form == Form::Forward {
            let shown = String::from_iter(task.artifacts.iter().map(|artifact| artifact.text()));
            remote.check_success(&text, &shown).await?;
        } else if served.is_none() {
            planner.check_answer(
                &task.status.message.as_deref().map(Message::text).unwrap_or_default(),
            )?;
        }
    }
    planner.check_runs(&remote).await?;
    let state = stored.first().map(|task| task.status.state);
    let told = Some(seen.status.state).filter(|state| state.is_terminal());
    ensure!(told.is_none() || told == state, "the caller was told {told:?} of a task {state:?}");
    // So soon, no deadline or lease has run out, however busy the machine is.
    let is_unharmed = diary.is_blank() && was_quick;
    let is_easy =
        |job: &Job| matches!(job, Job::Works | Job::Negotiates) || is_single && *job == Job::Asks;
    let succeeded = state == Some(TaskState::Completed);
    let is_whole = succeeded && !words.unwrap_or_default().contains(r#""failed""#);
    ensure!(is_whole || !(is_unharmed && jobs.iter().all(is_easy)), "a turn failed for no reason");
    let reported = match &served {
        Some(served) => served.check(stored.first(), &remote).await?,
        None => Vec::new(),
    };

    // The service cancels in the background, and reports to its log.
    let patience = Instant::now() + PATIENCE / 2;
    loop {
        let unfinished = remote.unfinished().await?;
        match unfinished
            .iter()
            .find(|task| !is_reported(task) && !reported.contains(&task.context_id))
        {
            Some(task) => {
                ensure!(Instant::now() < patience, "left running unreported: {}", task.id)
            }
            None if unfinished.is_empty() => break,
            None => break diary.note("service: left a task, and said so"),
        }
        sleep(POLL).await;
    }
    remote.check_sends(served.is_some(), replies).await?;
    diary.note(if succeeded { "service: succeeded" } else { "service: failed" });
    diary.note(format_args!("service, {form:?}: {}", state.map_or("no task", TaskState::name)));
    Ok(())
}

/// Whether a warning names the remote's task, or the message that started it.
fn is_reported(task: &Task) -> bool {
    WARNINGS.mention(&task.id) || WARNINGS.mention(&task.history[0].message_id)
}

#[derive(Clone, Copy, Debug)]
enum Mishap {
    /// The caller cancels at the other replica.
    Cancel,
    /// The replica stops, and the other takes over.
    Stop,
    Crash,
    /// The replica dies as soon as it has answered a cancel.
    CancelAndCrash,
}

fn config(form: Form, planner: &Planner, may_linger: bool) -> anyhow::Result<ServiceConfig> {
    let seconds = |is_short| if is_short { SHORT_DEADLINE } else { PATIENCE }.as_secs();
    let limits = json!({
        "delegate_timeout_seconds": seconds(may_linger),
        "sub_agent_timeout_seconds": seconds(may_linger),
        "workflow_timeout_seconds": seconds(may_linger),
        "agent_idle_timeout_seconds": seconds(planner.proxy.may_fall_silent()),
    });
    let agent = (!matches!(form, Form::Forward | Form::Served))
        .then(|| format!("http://{}/", planner.proxy.address));
    let config = json!({ "drain_seconds": 0.001, "agent": agent, "limits": limits }).to_string();
    Ok(a2a_files::Document::parse("service.json", config)?.decode()?)
}

async fn replica(
    redis: String,
    config: ServiceConfig,
    remote: Arc<dyn A2aApi>,
    driver: Option<Driver>,
) -> anyhow::Result<Service> {
    let options = RedisOptions { lease: Duration::from_secs(3), ..RedisOptions::default() };
    // On a busy machine even this can outlast the store's timeout.
    let store = loop {
        match RedisStore::connect_with(&redis, options.clone()).await {
            Ok(store) => break Arc::new(store),
            Err(_) => sleep(POLL).await,
        }
    };
    let mut builder =
        Service::builder(config).store(store.clone()).remote("versatile_adapter", remote);
    if let Some(agent) = driver.map(|driver| driver.agent(store)) {
        builder = builder.a2a_agent(agent.card(), agent);
    }
    Ok(builder.build().await?)
}

/// Reports how many events the caller has seen, and the task that they add up to. A caller who
/// `answers` does so once.
async fn send(
    api: Arc<dyn A2aApi>,
    text: String,
    answers: bool,
    report: watch::Sender<(usize, TaskFold)>,
    diary: Diary,
) {
    let turn = async |request| {
        let mut events =
            api.send_streaming_message(CallContext::new(), request).try_flatten_stream();
        while let Some(event) = events.next().await {
            diary.tell(format_args!("{:?}", event.as_ref().map(|event| event.state())));
            report.send_modify(|(count, fold)| {
                *count += 1;
                event.into_iter().for_each(|event| fold.apply(event));
            });
        }
    };
    turn(saying(&text)).await;
    let task = report.borrow().1.task().clone();
    if answers && task.status.state.is_interrupted() {
        turn(reply_to(&task)).await;
    }
}

fn reply_to(task: &Task) -> SendMessageRequest {
    SendMessageRequest::new(saying("Yes").message.with_task(&task.id)).returning_immediately()
}

/// Leaves the faults time to end the task first.
async fn cancel_late(service: Service) {
    loop {
        sleep(SHORT_DEADLINE * 2).await;
        cancel(service.clone()).await;
    }
}

async fn cancel(service: Service) {
    for task in tasks(&service).await.into_iter().flatten() {
        drop(service.api().cancel_task(CallContext::new(), CancelTaskRequest::new(task.id)).await);
    }
}

async fn tasks(service: &Service) -> anyhow::Result<Vec<Task>> {
    let everything = ListTasksRequest { include_artifacts: true, ..Default::default() };
    Ok(service.api().list_tasks(CallContext::new(), everything).await?.tasks)
}

const POLL: Duration = Duration::from_millis(200);
