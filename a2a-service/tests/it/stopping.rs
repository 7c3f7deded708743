//! Stopping is not cancelling: the next process takes up what a drain leaves.

use std::sync::Arc;

use a2a_server::store::{SqliteStore, TaskStore};
use a2a_service::{Event, Service};
use a2a_spec::{CallContext, SendMessageRequest, Task, TaskState};

use crate::parallel::workflows;
use crate::support::{Remote, Served, config, delegating, said, script, text};

/// Stops a service once its task is `ready`, and starts another on the same store.
async fn restart(
    query: &str,
    remote: &Remote,
    ready: fn(&Task) -> bool,
) -> (Served, tempfile::TempDir) {
    let folder = tempfile::tempdir().expect("a folder");
    let mut config = config("drain_seconds: 0.01", remote);
    config.store = Some(folder.path().join("tasks.db").display().to_string().into());
    let first = Served::puppet(Service::builder(config.clone())).await;
    let request = SendMessageRequest::new(text(query).with_context("c")).returning_immediately();
    first.client().send_message(CallContext::new(), request).await.expect("a task");
    first.task_when(ready).await;
    first.service.drain().await;
    (Served::puppet(Service::builder(config)).await, folder)
}

#[tokio::test]
async fn a_running_delegation_is_taken_up_again() {
    let remote = Remote::start().await;
    let (served, _folder) =
        restart(&script([&[Event::delegate("hold")]]), &remote, |task| task.artifacts.len() > 1)
            .await;
    assert_eq!(served.say("hurry").await.status, 409);
    remote.seen.gate.push(());

    let run = served.agent.runs.reaches(1).await.remove(0);
    assert_eq!(run.cascade_result.unwrap().get(), r#"{"workflow_result":"booked hold"}"#);
    assert!(remote.seen.cancels.all().is_empty());
}

#[tokio::test]
async fn a_result_that_is_in_artifacts_keeps_those_from_before_the_restart() {
    let remote = Remote::start().await;
    let (served, _folder) =
        restart(&delegating("draft"), &remote, |task| task.artifacts.len() > 1).await;
    remote.seen.gate.push(());
    served.agent.runs.reaches(1).await;
    assert_eq!(served.last_result()["workflow_result"], "looking at draft\nthe rest");
}

#[tokio::test]
async fn a_suspended_delegation_is_resumed_by_the_next_process() {
    let remote = Remote::start().await;
    let (served, _folder) =
        restart(&delegating("ask"), &remote, |task| task.status.state.is_interrupted()).await;
    assert_eq!(served.ask("Paris").await["answer"], r#"{"workflow_result":"booked Paris"}"#);
}

#[tokio::test]
async fn work_that_cannot_be_taken_up_ends_visibly_and_is_cancelled() {
    let remote = Remote::start().await;
    let (served, _folder) = restart(&workflows(&["hold"]), &remote, |task| {
        task.metadata.contains_key("running_branches")
    })
    .await;
    let task = served.task_when(|task| task.status.state == TaskState::Failed).await;
    assert!(said(&task).starts_with("the service stopped during this turn"));
    remote.seen.cancels.reaches(1).await;
}

#[tokio::test]
async fn turns_that_outlast_a_drain_in_memory_leave_no_remote_task_running() {
    for (query, named_in) in
        [(delegating("hold"), "remote_task_id"), (workflows(&["hold"]), "running_branches")]
    {
        let (served, remote) = Served::with_remote("drain_seconds: 0.01").await;
        let request = SendMessageRequest::new(text(&query)).returning_immediately();
        served.client().send_message(CallContext::new(), request).await.unwrap();
        served.task_when(|task| task.metadata.contains_key(named_in)).await;
        served.service.drain().await;

        assert_eq!(served.tasks().await[0].status.state, TaskState::Failed);
        let theirs = remote.client().list_tasks(CallContext::new(), Default::default()).await;
        assert_eq!(theirs.unwrap().tasks[0].status.state, TaskState::Canceled);
    }
}

#[tokio::test]
async fn a_turn_that_fails_with_its_store_leaves_no_remote_task_running() {
    let (remote, folder) = (Remote::start().await, tempfile::tempdir().unwrap());
    let store = Arc::new(SqliteStore::open(folder.path().join("tasks.db")).await.unwrap());
    let served = Served::puppet(Service::builder(config("{}", &remote)).store(store.clone())).await;
    let request = SendMessageRequest::new(text(&delegating("dawdle"))).returning_immediately();
    served.client().send_message(CallContext::new(), request).await.unwrap();
    served.task_when(|task| task.artifacts.len() > 1).await;

    store.close().await;
    remote.seen.gate.push(());
    remote.seen.cancels.reaches(1).await;
}

#[tokio::test]
async fn a_drain_lets_running_turns_finish() {
    let served = Served::with("{}").await;
    let drain = async {
        served.agent.runs.reaches(1).await;
        let release = async {
            while served.get("/ready", &[]).await.status == 200 {}
            served.agent.gate.push(());
        };
        tokio::join!(served.service.drain(), release);
    };
    let query = script([&[Event::new("wait"), Event::answer("in time")]]);
    assert_eq!(tokio::join!(served.ask(&query), drain).0["answer"], "in time");
}
