//! The server that wraps an agent.

mod admission;
mod api;
mod builder;
mod send;
mod upkeep;
#[cfg(feature = "push")]
mod webhooks;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{A2aApi, A2aError, AgentCard, Delivery, ErrorKind};
use tokio_util::sync::CancellationToken;
use tokio_util::task::task_tracker::TaskTrackerToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

pub use self::builder::ServerBuilder;
pub use self::send::is_busy;
use crate::ledger::Ledger;
use crate::{Agent, Limits, Stop};

/// An [`Agent`] with a task store: an [`A2aApi`] for any binding to serve.
///
/// A task is visible only to the caller and tenant that created it. Clones share everything.
#[derive(Clone)]
pub struct AgentServer {
    core: Arc<Core>,
    _upkeep: Arc<AbortOnDropHandle<()>>,
}

impl AgentServer {
    /// A server with the default limits that keeps its tasks in memory.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn new(card: AgentCard, agent: impl Agent) -> Self {
        Self::builder(card, agent).build()
    }

    /// A way to choose the store, the limits and the optional capabilities.
    pub fn builder(card: AgentCard, agent: impl Agent) -> ServerBuilder {
        ServerBuilder::new(card, Box::new(agent))
    }

    /// The card to publish: the given one, with the capabilities that were configured.
    /// A signed card is left as it is, so declare them before signing.
    pub fn card(&self) -> &AgentCard {
        &self.core.card
    }

    /// This server, as bindings and connectors take it.
    pub fn api(&self) -> Arc<dyn A2aApi> {
        Arc::new(self.clone())
    }

    /// Fails while the server should get no requests: its store is down, or it is shutting down.
    pub async fn ready(&self) -> Result<(), A2aError> {
        if self.core.turns.is_closed() {
            return Err(shutting_down());
        }
        Ok(self.core.ledger.store.ping().await?)
    }

    /// How many turns run in this process.
    pub fn running_turns(&self) -> usize {
        self.core.turns.len()
    }

    /// Refuses new messages and gives the running turns `grace` to finish; then stops them, ends
    /// all streams and closes the store.
    ///
    /// A durable store keeps a stopped turn's task for [`Agent::recover`]. Otherwise it fails.
    pub async fn shutdown(&self, grace: Duration) {
        let core = &self.core;
        let started = tokio::time::Instant::now();
        core.turns.close();
        let drained = tokio::time::timeout(grace, core.turns.wait()).await.is_ok();
        core.stopping.cancel();
        if !drained {
            tracing::warn!(turns = core.turns.len(), "stopping the turns that still run");
            for feed in core.ledger.feeds.all() {
                feed.turn.lock().iter().for_each(|turn| turn.stop(Stop::Shutdown));
            }
            core.turns.wait().await;
        }
        for feed in core.ledger.feeds.all() {
            feed.fail(shutting_down().with_delivery(Delivery::Unknown));
        }
        core.errands.close();
        let patience = grace.saturating_sub(started.elapsed()).max(LAST_ERRANDS);
        if tokio::time::timeout(patience, core.errands.wait()).await.is_err() {
            tracing::warn!(left = core.errands.len(), "leaving webhooks or clean-ups unfinished");
        }
        core.ledger.store.close().await;
    }
}

impl fmt::Debug for AgentServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AgentServer").field("name", &self.core.card.name).finish_non_exhaustive()
    }
}

/// What a server shares with the work that it starts.
pub(crate) struct Core {
    pub(crate) agent: Box<dyn Agent>,
    pub(crate) ledger: Ledger,
    pub(crate) limits: Limits,
    /// Set once a shutdown's grace period is over.
    pub(crate) stopping: CancellationToken,
    card: AgentCard,
    extended_card: Option<AgentCard>,
    /// Closed when a shutdown begins.
    turns: TaskTracker,
    /// Clean-ups after a cancel, and webhook deliveries.
    errands: TaskTracker,
}

impl Core {
    /// Counts one more turn as running, if there is room for it.
    fn admit_turn(&self) -> Result<TaskTrackerToken, A2aError> {
        let running = self.turns.token();
        if self.turns.is_closed() {
            return Err(shutting_down());
        }
        let limit = self.limits.max_running_turns;
        if self.turns.len() > limit {
            let message = format!("the agent is at its limit of {limit} running tasks");
            return Err(A2aError::new(ErrorKind::ResourceExhausted, message));
        }
        Ok(running)
    }
}

fn shutting_down() -> A2aError {
    A2aError::new(ErrorKind::Unavailable, "the agent is shutting down")
        .with_delivery(Delivery::Refused)
}

/// What errands get after a grace period that the turns used up.
const LAST_ERRANDS: Duration = Duration::from_secs(2);
