//! What a server must still do after a write, even if its process dies first.

use a2a_spec::{StreamResponse, TaskState};

use super::{Condition, TaskKey, TaskStore, Write};

/// Work that a write brings about.
///
/// A durable store notes it along with the write and keeps it until it is
/// [settled](super::TaskStore::settle). If the process is gone before that, the store
/// [announces](super::Notice::Owed) it to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Errand {
    /// Letting the agent clean up, after a write that [overrules](Write::overrules) it.
    CleanUp,
    /// Bringing the task's webhooks up to this version, after a write that
    /// [rests](Write::rests) a task which has some.
    Delivery(u64),
}

impl Write<'_> {
    /// Whether the server ends the task over the agent's head: for the client's cancel, or after a
    /// write that failed.
    pub fn overrules(&self) -> bool {
        matches!(
            (&self.condition, self.status().map(|status| status.state)),
            (Condition::Any, Some(TaskState::Canceled))
                | (Condition::SameWriter, Some(TaskState::Failed))
        )
    }

    /// Whether it leaves the task ended or waiting for its client, so that no more news may follow.
    pub fn rests(&self) -> bool {
        come_to_rest(self.events)
    }
}

pub(crate) fn come_to_rest(events: &[StreamResponse]) -> bool {
    events.iter().rev().find_map(StreamResponse::state).is_some_and(|state| !state.is_active())
}

pub(crate) async fn settle(store: &dyn TaskStore, key: &TaskKey, errand: Errand) {
    if let Err(error) = store.settle(key, errand).await {
        tracing::warn!(task = %key.id, ?errand, %error, "an errand that is done may be done again");
    }
}
