//! The limits of the task stores.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2a_server::store::{
    Condition, Detail, MemoryStore, Notice, Owner, Query, RedisOptions, RedisStore, SharedState,
    SqliteStore, TaskKey, TaskStore, Write, WriterId,
};
use a2a_spec::{Message, Part, StreamResponse, Task, TaskState, TaskStatus, Text, Timestamp};
use anyhow::{Context, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

use super::Rig;
use super::agents::large_task;
use super::apart::{edge, seconds};
use crate::faults::redis::Redis;

pub(super) async fn all(rig: &Rig) -> anyhow::Result<()> {
    use TaskState::{Completed, InputRequired, Working};
    const TASKS: [usize; 2] = [100_000, 100_001];
    edge("memory: ended tasks", TASKS, GONE, |count| in_memory(count, Completed, 0)).await?;
    edge("memory: running tasks", TASKS, "full", |count| in_memory(count, Working, 0)).await?;
    edge("memory: MiB", [1020, 1030], GONE, |mib| in_memory(mib, Completed, 1 << 20)).await?;
    edge("SQLite: idle hours", [30 * 24 - 1, 30 * 24 + 1], GONE, idle_in_sqlite).await?;
    if !rig.all {
        return Ok(());
    }
    edge("keys of shared state", [1_000_000, 1_000_001], "1,000,000 keys", keys).await?;
    edge("SQLite: MiB of a task", [255, 256], "limit of", |mib| async move {
        let folder = TempDir::new()?;
        large_task(Arc::new(SqliteStore::open(folder.path().join(FILE)).await?), mib).await
    })
    .await?;
    many_in_sqlite().await?;

    crate::suites::require("redis-server")?;
    edge("Redis: MiB of a task", [255, 256], "limit of", |mib| async move {
        let redis = Redis::start().await?;
        large_task(Arc::new(RedisStore::connect_with(&redis.url(), patient()).await?), mib).await
    })
    .await?;
    edge("Redis: MiB of an event", [63, 64], "64 MiB", large_event).await?;
    edge("Redis: idle hours", [7 * 24 - 1, 7 * 24 + 1], GONE, idle_in_redis).await?;
    edge("Redis: seconds to answer", [1, 3], "unavailable", slow_redis).await?;
    edge("Redis: seconds of a replica's silence", [9, 15], "taken", silent_replica).await?;
    many_in_redis(Completed).await?;
    many_in_redis(InputRequired).await
}

async fn in_memory(count: usize, state: TaskState, bytes: usize) -> anyhow::Result<()> {
    let (store, text) = (MemoryStore::new(), Text::from("x".repeat(bytes)));
    for number in 0..count {
        create(&store, number, TaskStatus::now(state), text.clone()).await?;
    }
    expect_first(&store).await
}

async fn keys(count: usize) -> anyhow::Result<()> {
    let store = MemoryStore::new();
    for number in 0..count {
        store.set_value(&number.to_string(), Text::default(), seconds(3600)).await?;
    }
    Ok(())
}

async fn idle_in_sqlite(hours: usize) -> anyhow::Result<()> {
    let folder = TempDir::new()?;
    let path = folder.path().join(FILE);
    write_idle_task(&path, hours).await?;
    expect_first(&SqliteStore::open(path).await?).await
}

/// Makes an SQLite store with one task, which has waited for its client for so long.
pub(super) async fn write_idle_task(path: &Path, hours: usize) -> anyhow::Result<()> {
    let store = SqliteStore::open(path).await?;
    let since = Timestamp::from_unix(Timestamp::now().to_unix().0 - hours as i64 * 3600, 0)?;
    let status = TaskStatus { timestamp: Some(since), ..TaskStatus::now(TaskState::InputRequired) };
    create(&store, 0, status, Text::default()).await?;
    store.close().await;
    Ok(())
}

async fn many_in_sqlite() -> anyhow::Result<()> {
    let folder = TempDir::new()?;
    let path = folder.path().join(FILE);
    let store = SqliteStore::open(&path).await?;
    create(&store, 0, TaskStatus::now(TaskState::Completed), Text::default()).await?;
    store.close().await;
    // Copies of its row, since a million writes would take a debug build a quarter of an hour.
    rusqlite::Connection::open(&path)?.execute_batch(
        "PRAGMA synchronous = OFF;
        WITH RECURSIVE copies(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM copies LIMIT 999998)
        INSERT INTO tasks SELECT NULL, 1e7 + n, owner, context, state, micros + n, version, writer
        FROM copies, (SELECT * FROM tasks LIMIT 1)",
    )?;
    super::edge("SQLite: tasks", [1_000_000, 1_000_001], GONE, async |count| {
        let store = SqliteStore::open(&path).await?;
        create(&store, count, TaskStatus::now(TaskState::Completed), Text::default()).await?;
        let began = Instant::now();
        ensure!(total(&store).await? == count, "the total is wrong");
        println!("SQLite: a page of {count} tasks took {:.1?}", began.elapsed());
        store.close().await;

        let pruned = SqliteStore::open(&path).await?;
        let outcome = expect_first(&pruned).await;
        pruned.close().await;
        outcome
    })
    .await
}

async fn large_event(mib: usize) -> anyhow::Result<()> {
    let redis = Redis::start().await?;
    let store = RedisStore::connect_with(&redis.url(), patient()).await?;
    create(&store, 0, TaskStatus::now(TaskState::Completed), "x".repeat(mib << 20).into()).await?;
    expect_first(&store).await
}

async fn idle_in_redis(hours: usize) -> anyhow::Result<()> {
    let redis = Redis::start().await?;
    let store = RedisStore::connect(&redis.url()).await?;
    create(&store, 0, TaskStatus::now(TaskState::Completed), Text::default()).await?;
    redis.order(&format!("ZINCRBY a2at:ended: -{} [null,null]0", hours * 3_600_000)).await?;
    sleep(TWO_BEATS).await;
    expect_first(&store).await
}

async fn slow_redis(wait: usize) -> anyhow::Result<()> {
    let redis = Redis::start().await?;
    let store = RedisStore::connect(&redis.url()).await?;
    redis.order(&format!("CLIENT PAUSE {wait}000")).await?;
    Ok(store.ping().await?)
}

async fn silent_replica(wait: usize) -> anyhow::Result<()> {
    let redis = Redis::start().await?;
    let (silent, other) =
        (RedisStore::connect(&redis.url()).await?, RedisStore::connect(&redis.url()).await?);
    create(&silent, 0, TaskStatus::now(TaskState::Working), Text::default()).await?;
    drop(silent);
    let mut notices = other.notices();
    let orphaned =
        async { while !matches!(notices.next().await, Some(Notice::Orphaned { .. })) {} };
    ensure!(timeout(seconds(wait), orphaned).await.is_err(), "its task was taken");
    Ok(())
}

async fn many_in_redis(state: TaskState) -> anyhow::Result<()> {
    let redis = Redis::start().await?;
    let options = RedisOptions { timeout: patient().timeout, ..RedisOptions::default() };
    let store = RedisStore::connect_with(&redis.url(), options).await?;
    let create = |number| create(&store, number, TaskStatus::now(state), Text::default());
    create(0).await?;
    stream::iter(1..99_999).map(Ok).try_for_each_concurrent(100, create).await?;
    super::edge(&format!("Redis: tasks in {state}"), [100_000, 100_001], GONE, async |count| {
        create(count).await?;
        sleep(TWO_BEATS).await;
        ensure!(total(&store).await? >= 100_000, "too many went");
        expect_first(&store).await
    })
    .await
}

/// For sizes that take a debug build longer than the defaults allow.
fn patient() -> RedisOptions {
    RedisOptions { timeout: seconds(60), lease: seconds(600), ..RedisOptions::default() }
}

async fn create(
    store: &dyn TaskStore,
    number: usize,
    status: TaskStatus,
    text: Text,
) -> anyhow::Result<()> {
    let (key, history) = (key(number), vec![Message::user([Part::text(text)])]);
    let task =
        Task { id: key.id.clone(), context_id: "c".into(), status, history, ..Task::default() };
    let (events, condition) = (&[StreamResponse::Task(task)], Condition::New(None));
    let receipt = store.append(Write { key: &key, writer: WriterId(1), condition, events }).await?;
    receipt.map(drop).context("the task exists")
}

async fn expect_first(store: &dyn TaskStore) -> anyhow::Result<()> {
    store.read(&key(0), Detail::Whole).await?.map(drop).context(GONE)
}

async fn total(store: &dyn TaskStore) -> anyhow::Result<usize> {
    let query = Query {
        owner: Owner::default(),
        context_id: None,
        state: None,
        since: i64::MIN,
        before: None,
        limit: 50,
        max_bytes: usize::MAX,
        detail: Detail::WithoutArtifacts,
    };
    Ok(store.list(&query).await?.total)
}

fn key(number: usize) -> TaskKey {
    TaskKey { id: number.to_string().into(), owner: Owner::default() }
}

const GONE: &str = "the oldest task is gone";
const FILE: &str = "tasks.db";
/// Redis is pruned on each.
const TWO_BEATS: Duration = Duration::from_secs(5);
