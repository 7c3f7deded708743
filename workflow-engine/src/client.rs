//! Layer 0: the agents that tasks go to.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{
    A2aApi, A2aError, AgentCard, CallContext, CancelTaskRequest, Connector, EventStream,
    GetTaskRequest, ListTasksRequest, ListTasksResponse, SubscribeToTaskRequest, Task, TaskId,
    Text,
};
use indexmap::IndexMap;
use tokio_util::sync::CancellationToken;

use crate::machine::Limits;
use crate::places::{Place, Places};
use crate::{Failure, MessageContent, SendTask};

/// The agents that tasks go to, by the names on their cards.
///
/// Clones share connections and concurrency caps, and one client serves any number of runs.
#[derive(Clone, Debug)]
pub struct EngineClient(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    agents: IndexMap<String, Agent>,
    limits: Limits,
    closed: CancellationToken,
}

impl EngineClient {
    /// Starts with no agents and the default [`Limits`].
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// Sends one task outside any workflow, then waits for it and negotiates as a run would.
    pub fn send_task(&self, agent: impl Into<Text>, content: MessageContent) -> SendTask {
        SendTask::new(self.clone(), agent.into(), content)
    }

    /// Reads a remote task.
    pub async fn get_task(&self, agent: &str, id: impl Into<TaskId>) -> Result<Task, Failure> {
        self.call(self.api(agent)?.get_task(self.context(), GetTaskRequest::new(id))).await
    }

    /// Lists an agent's tasks.
    pub async fn list_tasks(
        &self,
        agent: &str,
        request: ListTasksRequest,
    ) -> Result<ListTasksResponse, Failure> {
        self.call(self.api(agent)?.list_tasks(self.context(), request)).await
    }

    /// Cancels a remote task.
    pub async fn cancel_task(&self, agent: &str, id: impl Into<TaskId>) -> Result<Task, Failure> {
        self.call(self.api(agent)?.cancel_task(self.context(), CancelTaskRequest::new(id))).await
    }

    /// Follows a remote task.
    pub async fn subscribe_to_task(
        &self,
        agent: &str,
        id: impl Into<TaskId>,
    ) -> Result<EventStream, Failure> {
        let request = SubscribeToTaskRequest::new(id);
        let events =
            self.call(self.api(agent)?.subscribe_to_task(CallContext::new(), request)).await?;
        let closed = self.0.closed.clone().cancelled_owned();
        Ok(Box::pin(futures_util::StreamExt::take_until(events, closed)))
    }

    /// Ends all open calls and runs: journaled runs detach, and the others are cancelled.
    pub fn close(&self) {
        self.0.closed.cancel();
    }

    /// The agents' cards, in the order given.
    pub fn cards(&self) -> impl Iterator<Item = &AgentCard> {
        self.0.agents.values().map(|agent| &agent.card)
    }

    /// The card of this name.
    pub fn card(&self, name: &str) -> Option<&AgentCard> {
        self.0.agents.get(name).map(|agent| &agent.card)
    }

    /// The agent of this name.
    pub fn api(&self, name: &str) -> Result<&Arc<dyn A2aApi>, Failure> {
        self.agent(name).map(|agent| &agent.api)
    }

    /// The limits that new runs get.
    pub fn limits(&self) -> Limits {
        self.0.limits
    }

    /// The agent's concurrency cap, if it has one.
    pub fn max_concurrent(&self, name: &str) -> Option<usize> {
        self.places(name).map(|places| places.cap)
    }

    /// Has tasks queue for every agent with a cap, until the result is dropped.
    ///
    /// Hold it while resuming several runs, so that the tasks which they have at agents are all
    /// counted before any of them sends another.
    pub fn hold_places(&self) -> HeldPlaces {
        let capped = self.0.agents.values().filter_map(|agent| agent.places.as_ref());
        HeldPlaces { _all: capped.map(Places::occupy_all).collect() }
    }

    pub(crate) fn places(&self, name: &str) -> Option<&Arc<Places>> {
        self.0.agents.get(name)?.places.as_ref()
    }

    pub(crate) fn agent(&self, name: &str) -> Result<&Agent, Failure> {
        let unknown = || Failure::execution(format_args!("no agent card is named {name:?}"));
        self.0.agents.get(name).ok_or_else(unknown)
    }

    pub(crate) fn closed(&self) -> &CancellationToken {
        &self.0.closed
    }

    fn context(&self) -> CallContext {
        CallContext::new().with_timeout(self.0.limits.task_timeout)
    }

    async fn call<T>(&self, call: impl Future<Output = Result<T, A2aError>>) -> Result<T, Failure> {
        let closed = || Failure::new(Failure::CANCELLED, "the client is closed");
        Ok(self.0.closed.run_until_cancelled(call).await.ok_or_else(closed)??)
    }
}

/// See [`EngineClient::hold_places`].
#[derive(Debug)]
#[must_use = "dropping it frees the places"]
pub struct HeldPlaces {
    _all: Vec<Place>,
}

pub(crate) struct Agent {
    pub(crate) card: AgentCard,
    pub(crate) api: Arc<dyn A2aApi>,
    places: Option<Arc<Places>>,
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent").field("name", &self.card.name).finish_non_exhaustive()
    }
}

/// Builds an [`EngineClient`].
#[derive(Debug, Default)]
#[must_use]
pub struct ClientBuilder {
    agents: Vec<Result<Agent, ClientError>>,
    limits: Limits,
    caps: HashMap<String, usize>,
    default_cap: Option<usize>,
}

impl ClientBuilder {
    /// Adds agents that `connector` reaches.
    pub fn cards(
        mut self,
        cards: impl IntoIterator<Item = AgentCard>,
        connector: &dyn Connector,
    ) -> Self {
        self.agents.extend(cards.into_iter().map(|card| match connector.connect(&card) {
            Ok(api) => Ok(Agent { card, api, places: None }),
            Err(error) => Err(ClientError::Unreachable { agent: card.name, error }),
        }));
        self
    }

    /// Adds an agent that is already connected, or is in this process.
    pub fn agent(mut self, card: AgentCard, api: Arc<dyn A2aApi>) -> Self {
        self.agents.push(Ok(Agent { card, api, places: None }));
        self
    }

    /// Limits each task from its callback to its result. The default is 10 minutes.
    pub fn task_timeout(mut self, timeout: Duration) -> Self {
        self.limits.task_timeout = timeout;
        self
    }

    /// Sets the pause that polls back off to, from 100 ms. The default is 20 seconds.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.limits.poll_interval = interval;
        self
    }

    /// Limits how many proposals are answered per task. The default is 3.
    pub fn max_negotiation_exchanges(mut self, exchanges: u32) -> Self {
        self.limits.max_negotiation_exchanges = exchanges;
        self
    }

    /// Limits how many tasks one agent has at a time, over all runs of this client. The others
    /// queue in order, and their time does not run meanwhile.
    pub fn max_concurrent(mut self, agent: impl Into<String>, tasks: usize) -> Self {
        self.caps.insert(agent.into(), tasks);
        self
    }

    /// Sets [`max_concurrent`](Self::max_concurrent) for the agents without one of their own.
    pub fn max_concurrent_per_agent(self, tasks: usize) -> Self {
        Self { default_cap: Some(tasks), ..self }
    }

    /// Checks the cards and settings. No connection is opened.
    pub fn build(mut self) -> Result<EngineClient, ClientError> {
        self.check_settings()?;
        let mut agents = IndexMap::new();
        for agent in self.agents {
            let mut agent = agent?;
            let name = agent.card.name.clone();
            if name.trim().is_empty() {
                return Err(ClientError::BlankName);
            }
            let cap = self.caps.remove(&name).or(self.default_cap);
            agent.places = cap.map(Places::new);
            if let Some(twin) = agents.insert(name, agent) {
                return Err(ClientError::DuplicateName(twin.card.name));
            }
        }
        if let Some(agent) = self.caps.into_keys().min() {
            return Err(ClientError::UnknownAgent(agent));
        }
        let closed = CancellationToken::new();
        Ok(EngineClient(Arc::new(Shared { agents, limits: self.limits, closed })))
    }

    fn check_settings(&self) -> Result<(), ClientError> {
        let fault = if self.limits.task_timeout.is_zero() {
            "the task timeout must be above zero"
        } else if self.limits.poll_interval < crate::perform::FIRST_POLL {
            "the poll interval must be at least 100 ms"
        } else if self.limits.max_negotiation_exchanges == 0 {
            "at least one negotiation exchange must be allowed"
        } else if self.caps.values().chain(&self.default_cap).any(|cap| *cap == 0) {
            "a concurrency cap must be at least 1"
        } else {
            return Ok(());
        };
        Err(ClientError::Setting(fault))
    }
}

/// Why an [`EngineClient`] cannot be built.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// A card has no name.
    #[error("an agent card has a blank name")]
    BlankName,
    /// Two cards share a name.
    #[error("two agent cards are named {0:?}")]
    DuplicateName(String),
    /// A card has no interface that the connector can use.
    #[error("cannot use agent {agent:?}: {error}")]
    Unreachable {
        /// The card's name.
        agent: String,
        /// The connector's error.
        error: A2aError,
    },
    /// A cap is set for an agent without a card.
    #[error("a concurrency cap is set for {0:?}, but no agent card has that name")]
    UnknownAgent(String),
    /// A setting is out of range.
    #[error("{0}")]
    Setting(&'static str),
}
