//! A server on each task store, called in process.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use a2a_server::store::{MemoryStore, RedisStore, SqliteStore, TaskStore};
use a2a_server::{AgentResult, AgentServer, Turn};
use a2a_spec::{
    A2aApi, Artifact, CallContext, GetTaskRequest, ListTasksRequest, Message, Part, Task,
    TaskState, Timestamp,
};
use anyhow::{Context, ensure};
use bench_common::Cost;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::process::{Child, Command};

use crate::Case;
use crate::bindings::{card, complete};

#[derive(Clone, Copy, Debug)]
enum Kind {
    Memory,
    Sqlite,
    Redis,
}

pub fn cases() -> Vec<Case> {
    let of = |kind: Kind| {
        let name = |work| format!("store, {kind:?}, {work}");
        [
            Case::new(name("one of N sends at once"), 10, move |n| on(kind, 1, n, send)),
            Case::new(name("send and get N chunks"), 1000, move |n| on(kind, n, n, send_and_get)),
            Case::new(name("three listings of N tasks"), 10_000, move |n| on(kind, 1, n, list)),
            Case::new(name("list the newer half of N tasks"), 10_000, move |n| {
                on(kind, 1, n, list_recent)
            }),
        ]
    };
    [Kind::Memory, Kind::Sqlite, Kind::Redis].into_iter().flat_map(of).collect()
}

/// Does `work` of `size` on an empty store, whose agent answers in `chunks` chunks.
async fn on<F: Future<Output = anyhow::Result<Cost>>>(
    kind: Kind,
    chunks: usize,
    size: usize,
    work: fn(Arc<dyn A2aApi>, usize) -> F,
) -> anyhow::Result<Cost> {
    let (folder, mut redis) = (bench_common::scratch()?, None);
    let store: Arc<dyn TaskStore> = match kind {
        Kind::Memory => Arc::new(MemoryStore::new()),
        Kind::Sqlite => Arc::new(SqliteStore::open(folder.path().join("tasks.db")).await?),
        Kind::Redis => Arc::new(start_redis(&mut redis).await?),
    };
    let agent = move |turn| echo(turn, chunks);
    let server = AgentServer::builder(card(), agent).store(store).build();
    let cost = work(server.api(), size).await;
    server.shutdown(Duration::ZERO).await;
    cost
}

async fn send(agent: Arc<dyn A2aApi>, lanes: usize) -> anyhow::Result<Cost> {
    bench_common::measure(lanes, || {
        let agent = agent.clone();
        async move { ask(&*agent).await.map(|_| 1) }
    })
    .await
}

async fn send_and_get(agent: Arc<dyn A2aApi>, chunks: usize) -> anyhow::Result<Cost> {
    bench_common::measure(1, || {
        let agent = agent.clone();
        async move {
            let request = GetTaskRequest::new(ask(&*agent).await?.id);
            let task = agent.get_task(CallContext::new(), request).await?;
            ensure!(task.artifacts[0].parts.len() == chunks);
            Ok(1)
        }
    })
    .await
}

/// Lists the first page of all tasks, of those in one state, and of those in one conversation.
async fn list(agent: Arc<dyn A2aApi>, tasks: usize) -> anyhow::Result<Cost> {
    let context_id = Some(ask(&*agent).await?.context_id);
    fill(&*agent, tasks - 1).await?;
    let all = ListTasksRequest::default;
    let listings = vec![
        (all(), tasks),
        (ListTasksRequest { status: Some(TaskState::Completed), ..all() }, tasks),
        (ListTasksRequest { context_id, ..all() }, 1),
    ];
    first_pages(agent, listings).await
}

async fn list_recent(agent: Arc<dyn A2aApi>, tasks: usize) -> anyhow::Result<Cost> {
    fill(&*agent, tasks / 2).await?;
    tokio::time::sleep(Duration::from_millis(2)).await;
    let status_timestamp_after = Some(Timestamp::now());
    tokio::time::sleep(Duration::from_millis(2)).await;
    fill(&*agent, tasks / 2).await?;
    let recent = ListTasksRequest { status_timestamp_after, ..Default::default() };
    first_pages(agent, vec![(recent, tasks / 2)]).await
}

pub async fn fill(agent: &dyn A2aApi, tasks: usize) -> anyhow::Result<()> {
    let each = stream::iter(0..tasks).map(Ok);
    each.try_for_each_concurrent(256, async |_| ask(agent).await.map(drop)).await
}

/// Each listing comes with the total that it must have.
async fn first_pages(
    agent: Arc<dyn A2aApi>,
    listings: Vec<(ListTasksRequest, usize)>,
) -> anyhow::Result<Cost> {
    bench_common::measure(1, || {
        let (agent, listings) = (agent.clone(), listings.clone());
        async move {
            for (request, total) in listings {
                let page = agent.list_tasks(CallContext::new(), request).await?;
                ensure!(page.total_size as usize == total, "{} of {total} tasks", page.total_size);
                ensure!(page.tasks.len() == total.min(page.page_size as usize));
            }
            Ok(1)
        }
    })
    .await
}

async fn ask(agent: &dyn A2aApi) -> anyhow::Result<Task> {
    complete(agent, Message::user([Part::text(bench_common::text())])).await
}

pub async fn echo(turn: Turn, chunks: usize) -> AgentResult {
    let chunk = || Artifact::with_id("echo", turn.message().parts.clone());
    turn.working().await?;
    turn.artifact(chunk()).await?;
    for _ in 1..chunks {
        turn.append(chunk()).await?;
    }
    Ok(turn.complete().await?)
}

/// Starts a Redis without persistence, which ends when `process` is dropped.
async fn start_redis(process: &mut Option<Child>) -> anyhow::Result<RedisStore> {
    let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let mut command = Command::new("redis-server");
    command.args(["--bind", "127.0.0.1", "--save", "", "--port", &address.port().to_string()]);
    let started = command.stdout(Stdio::null()).kill_on_drop(true).spawn();
    let redis = process.insert(started.context("cannot start redis-server")?);
    while tokio::net::TcpStream::connect(address).await.is_err() {
        ensure!(redis.try_wait()?.is_none(), "redis-server ended");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Ok(RedisStore::connect(&format!("redis://{address}")).await?)
}
