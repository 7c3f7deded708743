//! Replicas on a real `redis-server`, which each test starts on a socket of its own.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use a2a_server::store::*;
use a2a_server::{AgentResult, AgentServer, Echo, Limits, Stop, Turn, TurnError};
use a2a_spec::*;
use a2a_transport::net::{Identity, ServerTls};
use futures_util::future::join_all;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, UnixStream};
use tokio::process::{Child, Command};
use tokio::task::JoinSet;

use crate::suite::restart::what_a_process_leaves_undone_is_done_by_the_next;
use crate::suite::store::{create, everything, key, list, status, write};
use crate::support::*;

store_suite!(
    #[ignore = "needs redis-server: cargo xtask redis"]
    fresh: {
        let redis = Redis::start().await;
        (connect(&redis.socket, patient()).await, redis)
    }
);

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn any_replica_follows_continues_and_cancels_anothers_task() {
    let redis = Redis::start().await;
    let (mut east, mut west) = (redis.replica(patient()).await, redis.replica(patient()).await);
    let (first, _) = east.begin().await;
    let id = first.task_id();
    let watched = [subscribe(&west.server, id).await, subscribe(&east.server, id).await];
    first.artifact(chunk("0")).await.unwrap();
    for number in 1..1_000 {
        first.append(chunk(format!("{number}"))).await.unwrap();
    }
    first.require_input("Which?").await.unwrap();

    let (mut second, sent) = west.begin_with(anyone(), answering(id, "7")).await;
    second.append(chunk("west")).await.unwrap();
    second.saved().await.unwrap();
    assert_eq!(soon(first.stopped()).await, Stop::Superseded);

    let canceled = cancel(&east.server, id).await.unwrap();
    second.dropped().await;
    assert_eq!(second.complete().await, Err(TurnError::Stopped(Stop::Canceled)));
    assert_eq!(
        (canceled.status.state, canceled.artifacts[0].parts.len()),
        (TaskState::Canceled, 1_001)
    );
    for events in watched.into_iter().chain([sent]) {
        let seen = fold(events).await;
        assert!(seen.status == canceled.status && seen.artifacts == canceled.artifacts);
    }
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn one_of_many_answers_on_two_replicas_wins() {
    let redis = Redis::start().await;
    let mut stages = Vec::new();
    for _ in 0..2 {
        let store = Arc::new(connect(&redis.socket, patient()).await);
        let limits = Limits { busy_wait: Duration::ZERO, ..Limits::default() };
        stages.push(Stage::with(|server| server.store(store).limits(limits)));
    }
    let id = stages[0].suspended().await;
    let answer = || answering(&id, "7").returning_immediately();
    let sends = stages.iter().cycle().take(50).map(|it| it.server.send_message(anyone(), answer()));
    assert_eq!(join_all(sends).await.iter().flatten().count(), 1);
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn the_tasks_and_locks_of_a_replica_that_is_cut_off_pass_to_another() {
    let redis = Redis::start().await;
    let cable = Cable::to(&redis, None).await;
    let url = format!("redis://127.0.0.1:{}/0", cable.port);
    let doomed = Arc::new(RedisStore::connect_with(&url, brief_lease()).await.unwrap());
    let _lock = doomed.try_lock("conversation").await.unwrap().unwrap();
    let mut east = Stage::on(doomed);
    let (lost, _) = east.begin().await;
    drop(cable);

    let survivor = Arc::new(connect(&redis.socket, brief_lease()).await);
    let mut west = Stage::on(survivor.clone());
    let watched = subscribe(&west.server, lost.task_id()).await;
    let recovered = west.next_turn().await;
    assert!(recovered.is_recovery && recovered.task_id() == lost.task_id());
    recovered.complete().await.unwrap();
    assert_eq!(fold(watched).await.status.state, TaskState::Completed);
    assert!(survivor.lock("conversation", Duration::from_mins(2)).await.unwrap().is_some());
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn a_replica_that_shuts_down_hands_over_without_waiting_for_its_lease() {
    let redis = Redis::start().await;
    let mut east = redis.replica(patient()).await;
    let (turn, _) = east.begin().await;
    east.server.shutdown(Duration::ZERO).await;
    let mut west = redis.replica(patient()).await;
    assert_eq!(west.next_turn().await.task_id(), turn.task_id());
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn clean_ups_and_deliveries_outlive_the_replica_until_they_are_done() {
    let redis = Redis::start().await;
    let open = async || Arc::new(connect(&redis.socket, patient()).await) as _;
    what_a_process_leaves_undone_is_done_by_the_next(open).await;
    assert_eq!(redis.ask::<usize>(&["ZCARD", "a2at:errands:"]).await, 0);
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn an_errand_stays_with_its_replica_until_that_falls_silent() {
    let redis = Redis::start().await;
    let first = connect(&redis.socket, brief_lease()).await;
    create(&first, &key("t"), "c", TaskState::InputRequired, 1).await;
    write(&first, &key("t"), 1, Condition::Any, &[status(TaskState::Canceled, 2)]).await.unwrap();
    let due = async || -> Vec<(String, f64)> {
        redis.ask(&["ZRANGE", "a2at:errands:", "0", "-1", "WITHSCORES"]).await
    };
    let at_first = due().await[0].1;
    eventually(async || (due().await[0].1 > at_first).then_some(())).await;
    drop(first);

    let mut next = redis.replica(brief_lease()).await;
    assert_eq!(soon(next.clean_ups.recv()).await.unwrap().id, "t");
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn an_errand_that_is_released_is_offered_again() {
    let redis = Redis::start().await;
    let store = Arc::new(connect(&redis.socket, brief_lease()).await);
    let mut replica = Stage::on(store.clone());
    create(&*store, &key("t"), "c", TaskState::InputRequired, 1).await;
    write(&*store, &key("t"), 1, Condition::Any, &[status(TaskState::Canceled, 2)]).await.unwrap();

    store.release(&key("t"), Errand::CleanUp);

    assert_eq!(soon(replica.clean_ups.recv()).await.unwrap().id, "t");
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn a_redis_that_hides_its_settings_is_used_with_a_warning() {
    let (redis, log) = (Redis::start().await, tempfile::NamedTempFile::new().unwrap());
    redis.ask::<()>(&["ACL", "SETUSER", "default", "-info"]).await;
    let logger = tracing_subscriber::fmt().with_writer(log.reopen().unwrap()).finish();
    let _logging = tracing::subscriber::set_default(logger);

    connect(&redis.socket, patient()).await.ping().await.unwrap();

    let log = std::fs::read_to_string(log.path()).unwrap();
    assert!(log.contains("WARN") && log.contains("noeviction"), "{log}");
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn service_resumes_after_lost_scripts_and_after_a_spell_as_a_replica() {
    let redis = Redis::start().await;
    let store = Arc::new(connect(&redis.socket, patient()).await);
    let server = AgentServer::builder(card(), Echo).store(store).build();
    redis.ask::<()>(&["SCRIPT", "FLUSH"]).await;
    assert_eq!(send(&server, saying("go")).await.status.state, TaskState::Completed);

    // A primary that never answers.
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = silent.local_addr().unwrap().port().to_string();
    redis.ask::<()>(&["REPLICAOF", "127.0.0.1", &port]).await;
    assert_eq!(kind(server.ready().await), Some(ErrorKind::Unavailable));
    assert_eq!(
        kind(server.send_message(anyone(), saying("go")).await),
        Some(ErrorKind::Unavailable)
    );
    let refusal = RedisStore::connect_with(&url(&redis.socket), patient()).await.unwrap_err();
    assert!(refusal.to_string().contains("primary"), "{refusal}");

    redis.ask::<()>(&["REPLICAOF", "NO", "ONE"]).await;
    assert_eq!(send(&server, saying("go")).await.status.state, TaskState::Completed);
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn a_held_lock_outlasts_the_lease() {
    let redis = Redis::start().await;
    let store = connect(&redis.socket, brief_lease()).await;
    let _lock = store.try_lock("conversation").await.unwrap().unwrap();
    let left = async || -> i64 { redis.ask(&["PTTL", "a2at:lock:conversation"]).await };
    let mut before = left().await;
    eventually(async || {
        let now = left().await;
        (now > std::mem::replace(&mut before, now)).then_some(())
    })
    .await;
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn while_redis_is_down_calls_are_refused_and_afterwards_service_resumes() {
    let mut redis = Redis::start().await;
    let (mut east, west) = (redis.replica(patient()).await, redis.replica(patient()).await);
    let waiting = east.suspended().await;
    let watched = subscribe(&west.server, &waiting).await;
    let (turn, events) = east.begin().await;

    redis.ask::<()>(&["SAVE"]).await;
    redis.process.kill().await.unwrap();
    turn.complete().await.unwrap();
    assert_eq!(failure(events).await.kind(), ErrorKind::Unavailable);
    assert_eq!(kind(east.server.ready().await), Some(ErrorKind::Unavailable));
    let refusal = east.server.send_message(anyone(), answering(&waiting, "7")).await.unwrap_err();
    assert_eq!((refusal.kind(), refusal.delivery()), (ErrorKind::Unavailable, Delivery::Refused));

    redis.process = launch(&redis.socket).await;
    eventually(async || west.server.ready().await.and(east.server.ready().await).ok()).await;
    cancel(&east.server, &waiting).await.unwrap();
    assert_eq!(fold(watched).await.status.state, TaskState::Canceled);
    let has_failed = |task: &Task| task.status.state == TaskState::Failed;
    eventually(async || get(&west.server, turn.task_id()).await.ok().filter(has_failed)).await;
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn a_redis_that_stalls_is_given_up_on_and_leaves_no_task_hanging() {
    let redis = Redis::start().await;
    let options = RedisOptions { timeout: Duration::from_secs(5), ..brief_lease() };
    let store = Arc::new(connect(&redis.socket, options).await);
    let endless = async |turn: Turn| -> AgentResult {
        turn.working().await?;
        std::future::pending().await
    };
    let server = AgentServer::builder(card(), endless).store(store).build();

    redis.signal(Signal::STOP);
    let sent = soon(server.send_message(anyone(), saying("go"))).await;
    assert_eq!(kind(sent), Some(ErrorKind::Unavailable));
    redis.signal(Signal::CONT);

    let working = ListTasksRequest { status: Some(TaskState::Working), ..Default::default() };
    let is_quiet = |page: &ListTasksResponse| page.total_size == 0 && server.running_turns() == 0;
    eventually(async || server.list_tasks(anyone(), working.clone()).await.ok().filter(is_quiet))
        .await;
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn tasks_whose_last_writes_a_restart_has_lost_are_recovered() {
    let mut redis = Redis::start().await;
    let mut stage = redis.replica(brief_lease()).await;
    let ((ended, _), (running, _)) = (stage.begin().await, stage.begin().await);
    let mut expected = [ended.task_id().clone(), running.task_id().clone()];
    redis.ask::<()>(&["SAVE"]).await;
    ended.complete().await.unwrap();
    ended.saved().await.unwrap();
    drop(ended);
    running.artifact(chunk("lost")).await.unwrap();
    running.saved().await.unwrap();

    redis.process.kill().await.unwrap();
    redis.process = launch(&redis.socket).await;
    eventually(async || stage.server.ready().await.ok()).await;
    let completed = async { running.complete().await.and(running.saved().await) };
    assert!(completed.await.is_err(), "a task with a hole in it must not complete");

    let recovered = [stage.next_turn().await, stage.next_turn().await];
    let mut ids = recovered.each_ref().map(|turn| turn.task_id().clone());
    ids.sort();
    expected.sort();
    assert_eq!(ids, expected);
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn tls_and_the_password_are_checked() {
    let redis = Redis::start().await;
    redis.ask::<()>(&["CONFIG", "SET", "requirepass", "s3cret"]).await;
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let pem = redis.socket.with_extension("pem");
    std::fs::write(&pem, made.cert.pem() + &made.signing_key.serialize_pem()).unwrap();
    let tls = ServerTls::new(Identity::from_files(&pem, &pem, None).unwrap()).unwrap();
    let cable = Cable::to(&redis, Some(tls)).await;

    let attempt = async |password, ca_file| {
        let url = format!("rediss://:{password}@127.0.0.1:{}", cable.port);
        let store = RedisStore::connect_with(&url, RedisOptions { ca_file, ..patient() }).await;
        store.map_or_else(|refusal| refusal.to_string(), |store| format!("{store:?}"))
    };
    let outcomes = [
        (attempt("s3cret", Some(pem.clone())).await, "RedisStore"),
        (attempt("s3cret", None).await, "certificate"),
        (attempt("s3cret-mistyped", Some(pem)).await, "password"),
    ];
    for (outcome, expected) in outcomes {
        assert!(outcome.contains(expected) && !outcome.contains("s3cret"), "{outcome}");
    }
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn old_and_surplus_tasks_leave_no_key_behind() {
    let redis = Redis::start().await;
    let store = connect(&redis.socket, RedisOptions { max_tasks: 1, ..brief_lease() }).await;
    use TaskState::{Completed, InputRequired, Working};
    let tasks =
        [("running", Working), ("waiting", InputRequired), ("a", Completed), ("b", Completed)];
    for (second, (id, state)) in (1..).zip(tasks) {
        create(&store, &key(id), id, state, second).await;
    }
    let only = async |ids: &[&str]| {
        eventually(async || (list(&store, everything()).await.0 == ids).then_some(())).await;
    };
    only(&["b", "waiting", "running"]).await;

    let _pruner =
        connect(&redis.socket, RedisOptions { retention: Duration::ZERO, ..brief_lease() }).await;
    only(&["running"]).await;
    let keys: Vec<String> = redis.ask(&["KEYS", "*"]).await;
    let is_left_over =
        |key: &&String| key.ends_with("]b") || key.contains("\"b\"") || key.contains("waiting");
    assert_eq!(keys.iter().find(is_left_over), None);
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn prefixes_keep_agents_apart_and_a_newer_format_is_refused() {
    let redis = Redis::start().await;
    let other = connect(&redis.socket, RedisOptions { prefix: "other:".into(), ..patient() }).await;
    let other = AgentServer::builder(card(), Echo).store(Arc::new(other)).build();
    let task = send(&other, saying("go")).await;
    let usual = redis.replica(patient()).await;
    assert_eq!(kind(get(&usual.server, &task.id).await), Some(ErrorKind::TaskNotFound));

    redis.ask::<()>(&["SET", "a2at:format:", "2"]).await;
    let refusal = RedisStore::connect_with(&url(&redis.socket), patient()).await.unwrap_err();
    assert!(refusal.to_string().contains("format 2"), "{refusal}");
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn a_redis_that_would_damage_tasks_is_refused_at_start_up() {
    let evicting = ["CONFIG SET maxmemory 1gb", "CONFIG SET maxmemory-policy allkeys-lru"];
    let volatile = ["CONFIG SET maxmemory 1gb", "CONFIG SET maxmemory-policy volatile-lru"];
    for (commands, cause) in [
        (&evicting[..], "noeviction"),
        (&volatile, "noeviction"),
        (&["ACL SETUSER default resetchannels"], "channel"),
    ] {
        let redis = Redis::start().await;
        for command in commands {
            redis.ask::<()>(&Vec::from_iter(command.split(' '))).await;
        }
        let refusal = RedisStore::connect_with(&url(&redis.socket), patient()).await.unwrap_err();
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
}

#[tokio::test]
#[ignore = "needs redis-server: cargo xtask redis"]
async fn a_replica_starts_on_a_full_redis_and_prunes_it() {
    let redis = Redis::start().await;
    let store = connect(&redis.socket, patient()).await;
    create(&store, &key("old"), "old", TaskState::Completed, 1).await;
    redis.ask::<()>(&["CONFIG", "SET", "maxmemory", "1"]).await;

    let pruner =
        connect(&redis.socket, RedisOptions { retention: Duration::ZERO, ..brief_lease() }).await;
    assert!(pruner.ping().await.is_err());
    eventually(async || list(&store, everything()).await.0.is_empty().then_some(())).await;
}

/// So that a loaded machine is not taken for a fault.
fn patient() -> RedisOptions {
    let (lease, timeout) = (Duration::from_hours(1), Duration::from_mins(1));
    RedisOptions { lease, timeout, ..RedisOptions::default() }
}

fn brief_lease() -> RedisOptions {
    RedisOptions { lease: Duration::from_secs(3), ..patient() }
}

fn url(socket: &Path) -> String {
    format!("redis+unix://{}", socket.display())
}

async fn connect(socket: &Path, options: RedisOptions) -> RedisStore {
    RedisStore::connect_with(&url(socket), options).await.unwrap()
}

struct Redis {
    process: Child,
    socket: PathBuf,
    _folder: TempDir,
}

impl Redis {
    async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let socket = folder.path().join("redis");
        Self { process: launch(&socket).await, socket, _folder: folder }
    }

    async fn replica(&self, options: RedisOptions) -> Stage {
        Stage::on(Arc::new(connect(&self.socket, options).await))
    }

    async fn ask<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        ask(&self.socket, words).await.unwrap()
    }

    fn signal(&self, signal: Signal) {
        let id = Pid::from_raw(self.process.id().unwrap().cast_signed()).unwrap();
        kill_process(id, signal).unwrap();
    }
}

async fn launch(socket: &Path) -> Child {
    let mut command = Command::new("redis-server");
    command.args(["--port", "0", "--save", "", "--unixsocket"]).arg(socket);
    command.current_dir(socket.parent().unwrap()).stdout(Stdio::null()).kill_on_drop(true);
    let process = command.spawn().expect("redis-server is on the PATH");
    eventually(async || ask::<()>(socket, &["DBSIZE"]).await.ok()).await;
    process
}

async fn ask<T: redis::FromRedisValue>(socket: &Path, words: &[&str]) -> redis::RedisResult<T> {
    let config = redis::AsyncConnectionConfig::new().set_response_timeout(None);
    let client = redis::Client::open(url(socket))?;
    let mut connection = client.get_multiplexed_async_connection_with_config(&config).await?;
    redis::Cmd::new().arg(words).query_async(&mut connection).await
}

/// A way to Redis over a loopback port, which is cut by dropping it.
struct Cable {
    port: u16,
    _relay: JoinSet<()>,
}

impl Cable {
    async fn to(redis: &Redis, tls: Option<ServerTls>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, target) = (listener.local_addr().unwrap().port(), redis.socket.clone());
        let mut relay = JoinSet::new();
        relay.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((mut near, _)) = listener.accept().await {
                let (mut far, tls) = (UnixStream::connect(&target).await.unwrap(), tls.clone());
                connections.spawn(async move {
                    match tls {
                        Some(tls) => {
                            copy_bidirectional(&mut tls.accept(near).await?.0, &mut far).await
                        }
                        None => copy_bidirectional(&mut near, &mut far).await,
                    }
                });
            }
        });
        Self { port, _relay: relay }
    }
}
