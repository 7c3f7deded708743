//! What must hold on every store that survives a restart.

use std::sync::Arc;
use std::time::Duration;

use a2a_server::store::TaskStore;
use a2a_server::{Agent, AgentResult, AgentServer, Turn, async_trait};
use a2a_spec::*;

use crate::push::{Receiver, permissive};
use crate::support::*;

/// `open` gives the same store to one process after another.
pub(crate) async fn what_a_process_leaves_undone_is_done_by_the_next(
    open: impl AsyncFn() -> Arc<dyn TaskStore>,
) {
    let (mut hook, store) = (Receiver::answering([]).await, open().await);
    hook.gate.forget_permits(usize::MAX);
    let first = AgentServer::builder(card(), Stuck).store(store.clone()).push(permissive()).build();
    let waiting = send(&first, hook.in_request()).await;
    let canceled = cancel(&first, &send(&first, hook.in_request()).await.id).await.unwrap();
    for _ in 0..2 {
        assert_eq!(hook.next().await.state(), Some(TaskState::Submitted));
    }
    store.close().await;

    let store = open().await;
    let mut second = Stage::with(|server| server.store(store).push(permissive()));
    assert_eq!(soon(second.clean_ups.recv()).await.as_ref(), Some(&canceled));
    let mut owed = [waiting, canceled].map(StreamResponse::Task).to_vec();
    while !owed.is_empty() {
        let event = hook.next().await;
        let known = owed.iter().position(|task| *task == event);
        owed.remove(known.unwrap_or_else(|| panic!("{event:?} is not owed")));
    }
    hook.gate.close();
    soon(second.server.shutdown(Duration::from_hours(1))).await;
}

/// Asks a question, and never finishes cleaning up.
struct Stuck;

#[async_trait]
impl Agent for Stuck {
    async fn execute(&self, turn: Turn) -> AgentResult {
        Ok(turn.require_input("Which?").await?)
    }

    async fn canceled(&self, _: CallContext, _: Task) -> AgentResult {
        std::future::pending().await
    }
}
