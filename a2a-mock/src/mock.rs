//! A script's agents, running.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use a2a_files::Problems;
use a2a_server::store::{MemoryStore, StoreError, TaskStore};
use a2a_server::{AgentServer, Push};
use a2a_spec::{
    A2aApi, A2aError, AgentCard, Connector, Delivery, ErrorKind, Message, TaskId, Text,
};
use a2a_transport::net::HttpClient;
use a2a_transport::{
    A2aService, CardResolver, ListenError, Listener, ServiceBuilder, ServiceError, Serving,
};
use futures_util::future::join_all;
use parking_lot::Mutex;

use crate::actor::{Actor, Gates};
use crate::record::{Recorded, Sink};
use crate::{Script, Webhooks};

/// The running agents of a [`Script`], and a record of what they were sent.
///
/// Dropping it closes its port. Methods that take an agent's name and return no `Option` panic on
/// a name that the script lacks, so that a misspelt one cannot pass for an agent that got nothing.
pub struct Mock {
    agents: Vec<Arc<Recorded>>,
    cards: Vec<AgentCard>,
    gates: Gates,
    sink: Arc<Mutex<Sink>>,
    serving: Option<Serving>,
}

impl Mock {
    /// Serves the agents on a free loopback port, over JSON-RPC, REST and gRPC.
    pub async fn serve(script: Script) -> Result<Self, MockError> {
        let listener = Listener::bind(ANY_LOOPBACK_PORT).await?;
        Self::in_process(script.problems().or(script)?).listen(listener).await
    }

    /// Like [`serve`](Self::serve), with the tasks kept in `folder`. When the same script is served
    /// from there again, waiting tasks and proposals go on where they were and interrupted turns are replayed.
    ///
    /// The folder stays in use until [`shutdown`](Self::shutdown) or the end of the process.
    #[cfg(feature = "sqlite")]
    pub async fn serve_stored(script: Script, folder: impl AsRef<Path>) -> Result<Self, MockError> {
        let script = script.problems().or(script)?;
        let mut stores = Vec::<Arc<dyn TaskStore>>::new();
        for index in 0..script.agents.len() {
            let file = folder.as_ref().join(format!("agent-{index}.db"));
            stores.push(Arc::new(a2a_server::store::SqliteStore::open(file).await?));
        }
        Self::start(script, stores, Some(folder.as_ref()))
            .listen(Listener::bind(ANY_LOOPBACK_PORT).await?)
            .await
    }

    /// Starts the agents without a port, for [`api`](Self::api), [`connector`](Self::connector)
    /// and [`mount`](Self::mount).
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn in_process(script: Script) -> Self {
        Self::start(script, std::iter::repeat_with(|| Arc::new(MemoryStore::new()) as _), None)
    }

    /// Adds the agents to a service of your own, each at its [`path`](Self::path).
    pub fn mount(&self, service: ServiceBuilder) -> ServiceBuilder {
        self.agents.iter().enumerate().fold(service, |service, (index, agent)| {
            service.agent_at(&Self::path(index), agent.server.card().clone(), agent.clone())
        })
    }

    /// Where the agent at `index` of a script is served: the first at the root.
    pub fn path(index: usize) -> String {
        if index == 0 { String::new() } else { format!("/agents/{index}") }
    }

    /// The URL of the first agent. It is empty if the mock has no port.
    pub fn url(&self) -> &str {
        self.serving.as_ref().map_or("", Serving::url)
    }

    /// The agents' cards, in the order of the script.
    pub fn cards(&self) -> Vec<AgentCard> {
        self.cards.clone()
    }

    /// The card of the agent with this name.
    pub fn card(&self, name: &str) -> Option<&AgentCard> {
        self.cards.iter().find(|card| card.name == name)
    }

    /// The agent with this name, called in this process.
    pub fn api(&self, name: &str) -> Option<Arc<dyn A2aApi>> {
        self.find(name).map(|agent| Arc::clone(agent) as _)
    }

    /// Reaches the agents in this process, by the names in their cards.
    pub fn connector(&self) -> impl Connector + use<> {
        let names = self.cards.iter().map(|card| card.name.clone());
        let agents: HashMap<_, _> = names.zip(self.agents.clone()).collect();
        move |card: &AgentCard| match agents.get(&card.name) {
            Some(agent) => Ok(Arc::clone(agent) as Arc<dyn A2aApi>),
            None => Err(A2aError::new(ErrorKind::Connection, unknown_agent(&card.name))
                .with_delivery(Delivery::NotSent)),
        }
    }

    /// The messages that reached an agent, refused or not, in order: the latest 100,000.
    pub fn messages(&self, name: &str) -> Vec<Message> {
        self.named(name).messages.borrow().latest.iter().cloned().collect()
    }

    /// The tasks that an agent was asked to cancel, in order: the latest 100,000.
    pub fn cancels(&self, name: &str) -> Vec<TaskId> {
        self.named(name).cancels.borrow().latest.iter().cloned().collect()
    }

    /// Waits until `count` messages in all have reached an agent.
    pub async fn wait_for_messages(&self, name: &str, count: usize) {
        drop(self.named(name).messages.subscribe().wait_for(|it| it.count >= count).await);
    }

    /// Waits until `count` cancels in all have reached an agent.
    pub async fn wait_for_cancels(&self, name: &str, count: usize) {
        drop(self.named(name).cancels.subscribe().wait_for(|it| it.count >= count).await);
    }

    /// From now on writes a JSON line to `file` for each message and cancel, before acting on it,
    /// instead of keeping them in memory. Without a file they are only counted.
    pub fn record_to(&self, file: Option<File>) {
        *self.sink.lock() = file.map_or(Sink::Nowhere, Sink::File);
    }

    /// Lets every task past the [`Hold`](crate::Step::Hold) steps of this name, now and later.
    pub fn release(&self, gate: impl Into<Text>) {
        self.gates.send_if_modified(|released| released.insert(gate.into()));
    }

    /// Stops the running turns, ends the streams and closes the port and the stores.
    pub async fn shutdown(self) {
        join_all(self.agents.iter().map(|agent| agent.server.shutdown(Duration::ZERO))).await;
        if let Some(serving) = self.serving {
            serving.shutdown().await;
        }
    }

    fn start(
        script: Script,
        stores: impl IntoIterator<Item = Arc<dyn TaskStore>>,
        folder: Option<&Path>,
    ) -> Self {
        let (gates, sink) = (Gates::default(), Arc::new(Mutex::new(Sink::Memory)));
        let agents =
            script.agents.into_iter().zip(stores).enumerate().map(|(index, (agent, store))| {
                let proposals =
                    folder.map(|folder| folder.join(format!("agent-{index}-proposals")));
                let (card, push) = (agent.to_card(), push_for(agent.webhooks));
                let server =
                    AgentServer::builder(card, Actor::new(agent, gates.clone(), proposals))
                        .store(store);
                let server = push.into_iter().fold(server, a2a_server::ServerBuilder::push);
                Arc::new(Recorded::new(server.build(), Arc::clone(&sink)))
            });
        let agents = Vec::from_iter(agents);
        let cards = agents.iter().map(|agent| agent.server.card().clone()).collect();
        Self { agents, cards, gates, sink, serving: None }
    }

    async fn listen(mut self, listener: Listener) -> Result<Self, MockError> {
        let serving = listener.spawn(self.mount(A2aService::builder()).build()?);
        let resolver = CardResolver::new(HttpClient::new());
        for (index, card) in self.cards.iter_mut().enumerate() {
            *card = resolver.resolve(&format!("{}{}", serving.url(), Self::path(index))).await?;
        }
        Ok(Self { serving: Some(serving), ..self })
    }

    fn find(&self, name: &str) -> Option<&Arc<Recorded>> {
        self.agents.iter().find(|agent| agent.server.card().name == name)
    }

    fn named(&self, name: &str) -> &Recorded {
        self.find(name).unwrap_or_else(|| panic!("{}", unknown_agent(name)))
    }
}

impl fmt::Debug for Mock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.cards.iter().map(|card| &card.name));
        f.debug_struct("Mock").field("agents", &names).field("url", &self.url()).finish()
    }
}

/// Why a script could not be served.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MockError {
    /// The script is wrong.
    #[error(transparent)]
    Script(#[from] Problems),
    /// There is no port to be had.
    #[error(transparent)]
    Listen(#[from] ListenError),
    /// The agents cannot be served together.
    #[error(transparent)]
    Service(#[from] ServiceError),
    /// The folder cannot keep the tasks.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// An agent's card could not be read from its port.
    #[error(transparent)]
    Card(#[from] A2aError),
}

fn push_for(webhooks: Webhooks) -> Option<Push> {
    match webhooks {
        Webhooks::None => None,
        Webhooks::Public => Some(Push::new()),
        Webhooks::Loopback => {
            Some(["localhost", "127.0.0.1", "::1"].into_iter().fold(Push::new(), Push::allow_host))
        }
    }
}

fn unknown_agent(name: &str) -> String {
    format!("the script has no agent named {name:?}")
}

const ANY_LOOPBACK_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
