//! Putting a server together.

use std::fmt;
use std::sync::Arc;

use a2a_spec::AgentCard;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::{AgentServer, Core, upkeep};
use crate::feed::Feeds;
use crate::ledger::Ledger;
#[cfg(feature = "push")]
use crate::push::{Courier, Push};
use crate::store::{MemoryStore, TaskStore};
use crate::{Agent, Limits};

/// The options of an [`AgentServer`].
#[must_use]
pub struct ServerBuilder {
    card: AgentCard,
    agent: Box<dyn Agent>,
    store: Option<Arc<dyn TaskStore>>,
    limits: Limits,
    extended_card: Option<AgentCard>,
    #[cfg(feature = "push")]
    push: Option<Push>,
}

impl ServerBuilder {
    pub(super) fn new(card: AgentCard, agent: Box<dyn Agent>) -> Self {
        Self {
            card,
            agent,
            store: None,
            limits: Limits::default(),
            extended_card: None,
            #[cfg(feature = "push")]
            push: None,
        }
    }

    /// Keeps tasks in `store` instead of in memory. Give each server a store of its own.
    pub fn store(self, store: Arc<dyn TaskStore>) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Replaces the default limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Answers `GetExtendedAgentCard` with `card`, for every caller whom the binding lets in.
    pub fn extended_card(self, card: AgentCard) -> Self {
        Self { extended_card: Some(card), ..self }
    }

    /// Lets callers register webhooks.
    #[cfg(feature = "push")]
    pub fn push(self, push: Push) -> Self {
        Self { push: Some(push), ..self }
    }

    /// Starts the server, which offers the store's unfinished tasks to [`Agent::recover`].
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn build(mut self) -> AgentServer {
        let store = self.store.unwrap_or_else(|| Arc::new(MemoryStore::new()));
        let (errands, stopping) = (TaskTracker::new(), CancellationToken::new());
        #[cfg(feature = "push")]
        let pushes = self.push.is_some();
        #[cfg(not(feature = "push"))]
        let pushes = false;
        let ledger = Ledger {
            #[cfg(feature = "push")]
            courier: self.push.map(|push| {
                Courier::new(push, Arc::clone(&store), errands.clone(), stopping.clone())
            }),
            feeds: Feeds::new(&self.limits),
            store,
        };
        let has_extended_card = self.extended_card.is_some();
        let cards = [&mut self.card].into_iter().chain(&mut self.extended_card);
        for card in cards.filter(|card| card.signatures.is_empty()) {
            let capabilities = &mut card.capabilities;
            if pushes || capabilities.push_notifications.is_some() {
                capabilities.push_notifications = Some(pushes);
            }
            if has_extended_card {
                capabilities.extended_agent_card = Some(true);
            }
        }
        let core = Arc::new(Core {
            agent: self.agent,
            ledger,
            limits: self.limits,
            stopping,
            card: self.card,
            extended_card: self.extended_card,
            turns: TaskTracker::new(),
            errands,
        });
        let notices = core.ledger.store.notices();
        let upkeep = tokio::spawn(upkeep::run(Arc::clone(&core), notices));
        AgentServer { core, _upkeep: Arc::new(AbortOnDropHandle::new(upkeep)) }
    }
}

impl fmt::Debug for ServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerBuilder")
            .field("name", &self.card.name)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
