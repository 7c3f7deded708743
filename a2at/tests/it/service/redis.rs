//! Replicas on one real Redis.

use std::process::Stdio;

use a2a_mock::Mock;
use a2a_spec::{CallContext, SubscribeToTaskRequest, TaskState};
use futures_util::stream::FuturesUnordered;
use futures_util::{StreamExt, TryStreamExt};
use rustix::process::Signal;
use serde_json::json;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::{CONVERSATION, Replica, eventually, is_delegating, travel};
use crate::project::{AGENTS, Project, REPAIR};
use crate::support::Finished;

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn a_conversation_that_one_replica_began_is_finished_by_another() {
    let (cluster, first, second) = Cluster::start().await;
    assert_eq!(first.ask("a trip").await.1["answer"], "Which city?");
    first.process.stop(Signal::KILL).await;

    assert_eq!(second.ask_when_free("Paris").await, json!({ "success": true, "answer": "Booked" }));
    assert_eq!(second.tasks().await.len(), 1);
    assert_eq!(cluster.mock.messages("Travel").len(), 2);
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn a_dead_replicas_delegation_is_taken_up_and_not_repeated() {
    let (cluster, first, second) = Cluster::start().await;
    first.begin("slow").await;
    second.task_when(is_delegating).await;
    first.process.stop(Signal::KILL).await;
    cluster.mock.release("gate");

    let task = second.task_when(|task| task.status.state.is_terminal()).await;
    assert_eq!(task.status.state, TaskState::Completed);
    assert_eq!(Vec::from_iter(task.artifacts.iter().map(|it| it.text())), ["Looking", "Found"]);
    assert_eq!(cluster.mock.messages("Travel").len(), 1);
    assert_eq!(second.ask_when_free("a trip").await["answer"], "Which city?");
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn one_replica_follows_and_cancels_what_another_runs() {
    let (cluster, first, second) = Cluster::start().await;
    for end in [TaskState::Canceled, TaskState::Completed] {
        let intervene = async {
            let task =
                second.task_when(|task| task.status.state.is_active() && is_delegating(task)).await;
            let request = SubscribeToTaskRequest::new(task.id);
            let stream = second.api().subscribe_to_task(CallContext::new(), request).await.unwrap();
            if end == TaskState::Canceled {
                second.post(&format!("{CONVERSATION}/cancel"), &json!({})).await;
                cluster.mock.wait_for_cancels("Travel", 1).await;
            } else {
                cluster.mock.release("gate");
            }
            stream.try_collect::<Vec<_>>().await.unwrap()
        };
        let (reply, followed) = tokio::join!(first.ask_when_free("slow"), intervene);
        assert_eq!(followed.last().unwrap().state(), Some(end));
        assert_eq!(reply["success"], end == TaskState::Completed);
    }
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn fifty_simultaneous_first_turns_make_one_task() {
    let (cluster, first, second) = Cluster::start().await;
    let replicas = [&first, &second].into_iter().cycle().take(50);
    let mut turns = FuturesUnordered::from_iter(replicas.map(|replica| replica.ask("slow")));
    for _ in 0..49 {
        assert_eq!(turns.next().await.unwrap().1["error"], "conversation_busy");
    }
    cluster.mock.release("gate");
    assert_eq!(turns.next().await.unwrap().1["answer"], "Done");
    assert_eq!((second.tasks().await.len(), cluster.mock.messages("Travel").len()), (1, 1));
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn requests_get_503_while_redis_is_down_and_service_resumes() {
    let (mut cluster, replica, _) = Cluster::start().await;
    cluster.redis.kill().await.unwrap();
    let (status, body) = replica.ask("a trip").await;
    assert_eq!((status, &body["error"]), (503, &json!("unavailable")));
    assert_eq!((replica.get("/ready").await.0, replica.get("/health").await.0), (503, 200));

    cluster.redis = launch(&cluster.folder).await;
    eventually(async || (replica.get("/ready").await.0 == 200).then_some(())).await;
    assert_eq!(replica.ask("a trip").await.1["answer"], "Which city?");
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn replicas_that_serve_a_workflow_must_share_its_journal() {
    let (project, folder) = (Project::new(REPAIR, AGENTS).await, tempfile::tempdir().unwrap());
    let _redis = launch(&folder).await;
    let store = format!("--store=redis+unix://{}", folder.path().join("redis.sock").display());
    let serve = |state| {
        let args = ["--workflow=workflow.yaml", "--agents=cards.json", &store, "--state", state];
        Replica::command(project.path(), &args)
    };
    let (first, second) = (Replica::of(&mut serve("a")).await, Replica::of(&mut serve("a")).await);
    let refused = Finished::of(&mut serve("b")).await.exits(2);
    assert!(refused.stderr.contains("one --state folder"), "{}", refused.stderr);

    first.process.stop(Signal::KILL).await;
    second.process.stop(Signal::KILL).await;
    assert_eq!(Replica::of(&mut serve("b")).await.get("/ready").await.0, 200);
}

impl Replica {
    /// A turn's lock outlives its end by a moment, and its replica's death by the lease.
    async fn ask_when_free(&self, query: &str) -> serde_json::Value {
        eventually(async || Some(self.ask(query).await).filter(|reply| reply.0 != 409)).await.1
    }
}

struct Cluster {
    redis: Child,
    mock: Mock,
    folder: TempDir,
}

impl Cluster {
    async fn start() -> (Self, Replica, Replica) {
        let (folder, (mock, remote)) = (tempfile::tempdir().expect("a folder"), travel().await);
        let redis = launch(&folder).await;
        let store = format!("--store=redis+unix://{}", folder.path().join("redis.sock").display());
        let args = [remote.as_str(), &store];
        let (first, second) = tokio::join!(
            Replica::start(folder.path(), &args),
            Replica::start(folder.path(), &args)
        );
        (Self { redis, mock, folder }, first, second)
    }
}

async fn launch(folder: &TempDir) -> Child {
    let socket = folder.path().join("redis.sock");
    let mut command = Command::new("redis-server");
    command.args(["--port", "0", "--save", "", "--unixsocket"]).arg(&socket);
    command.current_dir(folder.path()).stdout(Stdio::null()).kill_on_drop(true);
    let process = command.spawn().expect("redis-server is on the PATH");
    eventually(async || tokio::net::UnixStream::connect(&socket).await.ok()).await;
    process
}
