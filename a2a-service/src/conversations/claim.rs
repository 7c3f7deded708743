//! A turn's hold on its conversation, and the note of which task that has.

use std::sync::Arc;
use std::time::Duration;

use a2a_server::Turn;
use a2a_server::store::{Lock, StoreError};

use crate::executor::Shared;

/// Lives in the call's local values, and so as long as the turn.
#[derive(Clone)]
pub(crate) struct Claim {
    pub(super) key: String,
    pub(super) lock: Option<Arc<Lock>>,
}

impl Claim {
    /// Notes the turn's task as that of its conversation, if the turn has claimed one.
    pub(crate) async fn note(turn: &Turn, shared: &Shared) -> Result<(), StoreError> {
        let Some(Self { key, .. }) = turn.call().local.get() else { return Ok(()) };
        shared
            .store
            .set_value(key, turn.task_id().as_str().into(), shared.retention + LONGEST_TURN)
            .await
    }

    /// Lets the note expire now that the task has ended, unless the next turn has begun.
    pub(crate) async fn release(turn: &Turn, shared: &Shared) -> Result<(), StoreError> {
        let Some(Self { key, lock }) = turn.call().local.get() else { return Ok(()) };
        let store = &shared.store;
        let taken = if lock.is_none() { store.try_lock(&lock_key(key)).await? } else { None };
        if (lock.is_some() || taken.is_some())
            && let Some(id) = store.value(key).await?.filter(|id| **id == **turn.task_id())
        {
            store.set_value(key, id, HANDOVER).await?;
        }
        Ok(())
    }
}

pub(super) fn lock_key(task_key: &str) -> String {
    [task_key, ":turn"].concat()
}

/// A conversation is renewed when a turn starts, and must outlast it however short the retention.
const LONGEST_TURN: Duration = Duration::from_hours(7 * 24);
/// How long a turn may hold its lock after it has shown its end.
pub(super) const HANDOVER: Duration = Duration::from_secs(2);
