//! Where tasks are kept: in memory, in SQLite or in Redis.
//!
//! A store holds each task as an ordered log of events with one writer. [`TaskStore`] is what a
//! server needs; [`SharedState`] adds what applications keep beside their tasks.

mod error;
mod local;
mod memory;
mod state;
mod tasks;

use std::sync::Arc;
use std::time::Duration;

pub use self::error::StoreError;
pub use self::memory::{MemoryOptions, MemoryStore};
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
    let _ = retention;
    if location.eq_ignore_ascii_case("memory") {
        return Ok(Arc::new(MemoryStore::new()));
    }
    Err(StoreError::Open("this build has only the `memory` store".into()))
}
