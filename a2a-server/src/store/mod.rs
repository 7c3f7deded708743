//! Where tasks are kept: in memory, in SQLite or in Redis.
//!
//! A store holds each task as an ordered log of events with one writer. [`TaskStore`] is what a
//! server needs; [`SharedState`] adds what applications keep beside their tasks.

#[cfg(any(feature = "sqlite", feature = "redis"))]
mod encoding;
mod errand;
mod error;
mod local;
mod memory;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "sqlite")]
mod sqlite;
mod state;
mod tasks;

use std::sync::Arc;
use std::time::Duration;

pub use self::errand::Errand;
#[cfg(feature = "push")]
pub(crate) use self::errand::come_to_rest;
pub(crate) use self::errand::settle;
pub use self::error::StoreError;
pub use self::memory::{MemoryOptions, MemoryStore};
#[cfg(feature = "redis")]
pub use self::redis::{RedisOptions, RedisStore};
#[cfg(feature = "sqlite")]
pub use self::sqlite::{SqliteOptions, SqliteStore};
pub use self::state::{Admission, Lock, SharedState, Window};
pub(crate) use self::tasks::micros_at_or_after;
pub use self::tasks::{
    Condition, Detail, Notice, Owner, Page, Position, Query, Receipt, Record, TaskKey, TaskStore,
    Webhook, WebhookPut, Write, WriterId,
};

/// Tasks and shared state in one place. Every store of this crate is one.
pub trait Store: TaskStore + SharedState {}

impl<T: TaskStore + SharedState> Store for T {}

/// Opens the store that a person named: `memory`, a `redis://` URL, or the path of an SQLite file.
///
/// `retention` replaces the time for which a durable store keeps a task that nobody works on.
pub async fn open(
    location: &str,
    retention: Option<Duration>,
) -> Result<Arc<dyn Store>, StoreError> {
    let scheme = location.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    match (scheme.as_deref(), retention) {
        (None, _) if location.eq_ignore_ascii_case("memory") => Ok(Arc::new(MemoryStore::new())),
        #[cfg(feature = "sqlite")]
        (None, retention) if !location.is_empty() => {
            let mut options = SqliteOptions::default();
            options.retention = retention.unwrap_or(options.retention);
            Ok(Arc::new(SqliteStore::open_with(location, options).await?))
        }
        #[cfg(feature = "redis")]
        (Some("redis" | "rediss" | "redis+unix"), retention) => {
            let mut options = RedisOptions::default();
            options.retention = retention.unwrap_or(options.retention);
            Ok(Arc::new(RedisStore::connect_with(location, options).await?))
        }
        // The location is not repeated, since a URL may hold a password.
        _ => Err(StoreError::Open(
            "the task store must be `memory`, the path of a file (Cargo feature `sqlite`) \
             or a redis:// URL (Cargo feature `redis`)"
                .into(),
        )),
    }
}
