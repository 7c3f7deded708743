//! The store that replicas share.
//!
//! A task's *name* is its encoded owner followed by its id, so no key reaches another owner's task.
//! `scripts/prelude.lua` lists the keys.

mod fitness;
mod link;
mod log;
mod presence;
mod state;
mod tasks;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use redis::{FromRedisValue, Script, ScriptInvocation};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use self::link::Link;
use super::encoding::newer_format;
use super::{Errand, Notice, Owner, StoreError, TaskKey};

/// A store in Redis 6 or newer, through which any replica can read, continue, follow or cancel a
/// task that another is running.
///
/// Each replica holds a lease. When one runs out, the others offer that replica's unfinished tasks
/// to [`Agent::recover`](crate::Agent::recover). While Redis is down calls fail promptly, and they
/// work again as soon as it is back. Redis Cluster is not supported.
pub struct RedisStore {
    replica: Arc<Replica>,
    notices: Mutex<Option<mpsc::Receiver<Notice>>>,
    _leave_on_drop: DropGuard,
}

/// The settings of a [`RedisStore`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RedisOptions {
    /// Starts every key. Replicas share it, and different agents must not. `a2at:` by default.
    pub prefix: String,
    /// How long a silent replica keeps its tasks and locks. 10 s by default.
    pub lease: Duration,
    /// How long Redis may take to connect, and to answer. 2 s by default.
    pub timeout: Duration,
    /// How long a task that has ended, or waits for its client, is kept. 7 days by default.
    pub retention: Duration,
    /// How many ended tasks are kept, and how many waiting ones. 100,000 by default.
    pub max_tasks: usize,
    /// For a `rediss://` URL, the PEM file of the authorities to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
}

impl Default for RedisOptions {
    fn default() -> Self {
        Self {
            prefix: "a2at:".into(),
            lease: Duration::from_secs(10),
            timeout: Duration::from_secs(2),
            retention: Duration::from_hours(7 * 24),
            max_tasks: 100_000,
            ca_file: None,
        }
    }
}

impl RedisStore {
    /// Joins the replicas at `url`, which is `redis://[[user]:password@]host[:port][/database]`,
    /// the same with `rediss://` for TLS, or `redis+unix:///path`.
    ///
    /// # Errors
    ///
    /// If Redis does not answer, is too old, a cluster or a replica, may evict keys, or holds tasks
    /// in a newer format.
    pub async fn connect(url: &str) -> Result<Self, StoreError> {
        Self::connect_with(url, RedisOptions::default()).await
    }

    /// Like [`connect`](Self::connect), with other settings.
    pub async fn connect_with(url: &str, options: RedisOptions) -> Result<Self, StoreError> {
        let replica = Arc::new(Replica {
            id: uuid::Uuid::new_v4().simple().to_string(),
            link: Link::new(url, &options)?,
            options,
            locks: Mutex::default(),
            errands: Mutex::default(),
            left: CancellationToken::new(),
        });
        let name = format!("Redis at {}", replica.link.address());
        let unusable =
            |cause: &dyn fmt::Display| StoreError::Open(format!("{name} cannot be used: {cause}"));
        let refusal = |error| match error {
            StoreError::Unavailable(cause) => unusable(&cause),
            other => other,
        };
        if let Some(why) = fitness::objection(&replica.link).await.map_err(refusal)? {
            return Err(unusable(&why));
        }
        let format = replica.run(&FORMAT_SCRIPT, |script| script.arg(FORMAT)).await;
        let format: i64 = format.map_err(refusal)?;
        if format > FORMAT {
            return Err(newer_format(format_args!("the task store in {name}"), format, FORMAT));
        }
        let notices = Mutex::new(Some(presence::start(&replica)));
        Ok(Self { _leave_on_drop: replica.left.clone().drop_guard(), replica, notices })
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisStore")
            .field("address", &self.replica.link.address())
            .field("options", &self.replica.options)
            .finish_non_exhaustive()
    }
}

/// This process, as the other replicas know it.
struct Replica {
    id: String,
    link: Link,
    options: RedisOptions,
    /// The key of each held lock, by its token.
    locks: Mutex<HashMap<String, String>>,
    /// The names of the errands that it is on.
    errands: Mutex<HashSet<String>>,
    left: CancellationToken,
}

impl Replica {
    /// Runs a script, with the arguments that the prelude takes and then its own.
    async fn run<'s, T: FromRedisValue>(
        &self,
        script: &'s Script,
        arguments: impl for<'a> FnOnce(&'a mut ScriptInvocation<'s>) -> &'a mut ScriptInvocation<'s>,
    ) -> Result<T, StoreError> {
        let mut invocation = script.arg(&self.options.prefix);
        arguments(invocation.arg(&self.id).arg(millis(self.options.lease)));
        self.link.call(|mut redis| async move { invocation.invoke_async(&mut redis).await }).await
    }

    async fn query<T: FromRedisValue>(&self, command: &redis::Cmd) -> Result<T, StoreError> {
        self.link.call(|mut redis| async move { command.query_async(&mut redis).await }).await
    }

    fn key(&self, kind: &str, name: &str) -> String {
        format!("{}{kind}:{name}", self.options.prefix)
    }
}

fn name_of(key: &TaskKey) -> String {
    key.owner.encode() + &key.id
}

fn key_of(name: &str) -> Result<TaskKey, StoreError> {
    Owner::decode(name).map(|(owner, id)| TaskKey { id: id.into(), owner })
}

fn name_of_errand(key: &TaskKey, errand: Errand) -> String {
    format!("{} {}", errand.encode(), name_of(key))
}

fn errand_of(name: &str) -> Result<(TaskKey, Errand), StoreError> {
    let (number, task) = name.split_once(' ').unwrap_or_default();
    Ok((key_of(task)?, Errand::decode(number.parse().map_err(StoreError::corrupt)?)))
}

/// Within what Redis takes as an expiry: from 1 ms to a century.
fn millis(span: Duration) -> u64 {
    span.as_millis().clamp(1, Duration::from_hours(100 * 365 * 24).as_millis()) as u64
}

macro_rules! script {
    ($name:literal) => {
        std::sync::LazyLock::new(|| {
            let prelude = include_str!("scripts/prelude.lua");
            redis::Script::new(
                &[prelude, include_str!(concat!("scripts/", $name, ".lua"))].concat(),
            )
        })
    };
}
use script;

static FORMAT_SCRIPT: LazyLock<Script> = script!("format");
const FORMAT: i64 = 1;
