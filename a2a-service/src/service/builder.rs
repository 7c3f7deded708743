//! From settings and parts to a service, refusing whatever could not work.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use a2a_files::{Document, Problem, Problems};
use a2a_server::store::{Store, StoreError};
use a2a_server::{Agent, AgentServer};
use a2a_spec::{A2aApi, AgentCard, AgentSkill, Connector, Json, Metadata, Text, is_sensitive_name};
use a2a_transport::auth::Authenticator;
use a2a_transport::net::HttpClient;
use a2a_transport::{A2aService, CardResolver, Client, ServiceError};
use axum::Router;
use serde::de::DeserializeOwned;
use tokio_util::task::TaskTracker;

use super::Service;
use crate::agent::{LocalAgent, ProcessAgent};
use crate::channel::{Channel, ChannelTable, Channels, PlatformChannel};
use crate::config::{ChannelsConfig, RouteConfig, ServiceConfig};
use crate::conversations::{Conversations, Origin};
use crate::dispatcher::RouteDispatcher;
use crate::entry::{Entries, STANDARD_PATH};
use crate::event::Party;
use crate::executor::{Executor, Shared};
use crate::handler::{ForwardHandler, Handler, HostedHandler, LocalAgentHandler, Registry};
use crate::metrics::Metrics;
use crate::remotes::{Dialer, Remote, Remotes};
use crate::request::AllowList;
use crate::span::Spans;

/// Puts a [`Service`] together. What is set here wins over the settings.
#[must_use]
pub struct ServiceBuilder {
    config: ServiceConfig,
    card: AgentCard,
    local: Option<Local>,
    store: Option<Arc<dyn Store>>,
    http: HttpClient,
    connector: Option<Arc<dyn Connector>>,
    reads_all_cards: bool,
    remotes: Remotes,
    authenticator: Option<Arc<dyn Authenticator>>,
    handlers: Registry,
    channels: Channels,
    route_config: Option<RouteConfig>,
    channels_config: Option<ChannelsConfig>,
    mounted: Router,
}

impl ServiceBuilder {
    pub(super) fn new(config: ServiceConfig) -> Self {
        let about = "Answers questions, and delegates work to other agents";
        Self {
            card: AgentCard::new(&config.name, about)
                .with_skill(AgentSkill::new("conversation", about)),
            config,
            local: None,
            store: None,
            http: HttpClient::new(),
            connector: None,
            reads_all_cards: false,
            remotes: Remotes::default(),
            authenticator: None,
            handlers: Registry::default(),
            channels: Channels::from([(
                PlatformChannel::CLASS.into(),
                Arc::new(PlatformChannel) as _,
            )]),
            route_config: None,
            channels_config: None,
            mounted: Router::new(),
        }
    }

    /// Sets the local agent. Without one, every message is forwarded to one remote.
    pub fn agent(self, agent: impl LocalAgent) -> Self {
        Self { local: Some(Local::Events(Arc::new(agent))), ..self }
    }

    /// Sets a local agent that writes to its tasks itself, such as a workflow.
    ///
    /// Its `recover` and `canceled` hooks are called, and `card` fills the gaps in the settings.
    pub fn a2a_agent(self, card: AgentCard, agent: impl Agent) -> Self {
        Self { card, local: Some(Local::Hosted(Arc::new(agent))), ..self }
    }

    /// Sets the store. Without this and the `store` setting, tasks are kept in memory.
    pub fn store(self, store: Arc<dyn Store>) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Sets the client for remotes and the agent's process. A collector shares only its trusted roots.
    pub fn http(self, http: HttpClient) -> Self {
        Self { http, ..self }
    }

    /// Sets how configured remotes are reached, for instance with credentials.
    ///
    /// A remote without a card gets one with its name and a JSON-RPC interface at its URL.
    pub fn connector(self, connector: Arc<dyn Connector>) -> Self {
        Self { connector: Some(connector), ..self }
    }

    /// Also fetches the card of each remote that is given by its JSON-RPC address, for a connector
    /// that logs in as cards ask. Calls still go to that address.
    pub fn read_all_cards(self, reads_all_cards: bool) -> Self {
        Self { reads_all_cards, ..self }
    }

    /// Adds a remote on any binding, or in this process.
    pub fn remote(mut self, name: &str, api: Arc<dyn A2aApi>) -> Self {
        let url = self.config.remotes.remove(name);
        self.remotes.0.insert(name.into(), Arc::new(Remote::new(name, url, api)));
        self
    }

    /// Requires authentication everywhere but at the card, `/health` and `/ready`.
    pub fn authenticator(self, authenticator: Arc<dyn Authenticator>) -> Self {
        Self { authenticator: Some(authenticator), ..self }
    }

    /// Registers a handler for the route config to name.
    ///
    /// `factory` gets the built-in handler of the same target, so that it can wrap that one.
    pub fn handler<H: Handler>(
        mut self,
        name: &str,
        factory: impl Fn(Arc<dyn Handler>) -> H + Send + 'static,
    ) -> Self {
        self.handlers
            .named
            .insert(name.into(), Box::new(move |built_in| Arc::new(factory(built_in))));
        self
    }

    /// Sets the handler of the events that go from `source` to `target`, whatever the config says.
    pub fn handler_for(mut self, target: Party, source: Party, handler: impl Handler) -> Self {
        self.handlers.paired.insert((target, source), Arc::new(handler));
        self
    }

    /// Registers a channel for the channels config to name as a `class`.
    pub fn channel(mut self, class: &str, channel: impl Channel) -> Self {
        self.channels.insert(class.into(), Arc::new(channel));
        self
    }

    /// Sets the route config, in place of its file.
    pub fn route_config(self, config: RouteConfig) -> Self {
        Self { route_config: Some(config), ..self }
    }

    /// Sets the channels config, in place of its file.
    pub fn channels_config(self, config: ChannelsConfig) -> Self {
        Self { channels_config: Some(config), ..self }
    }

    /// Serves more routes behind the same authentication. The [`Caller`](a2a_spec::Caller) is in
    /// each request's extensions.
    ///
    /// # Panics
    ///
    /// If a route is there twice, or `routes` has a fallback outside a nested router.
    pub fn mount(self, routes: Router) -> Self {
        Self { mounted: self.mounted.merge(routes), ..self }
    }

    /// Reads the files that the settings name, opens the store and takes up interrupted tasks.
    pub async fn build(mut self) -> Result<Service, BuildError> {
        let card = self.config.card.clone().over(self.card.clone());
        let routes = Loaded::new(self.route_config.take(), self.config.routes.as_deref())?;
        let channels = Loaded::new(self.channels_config.take(), self.config.channels.as_deref())?;
        let channels = channels.check(|config| ChannelTable::new(config, &self.channels))?;
        routes.check(|config| config.check(&card.name))?;
        let dispatcher = RouteDispatcher::new(&routes.value, &card.name);
        self.guard_forwarded_secrets()?;
        self.connect_remotes()?;
        let local = self.local_agent(&dispatcher, &routes.value)?;
        let replaced = self.handlers.replaces_local_agent(&routes.value);
        let handlers = routes
            .check(|config| std::mem::take(&mut self.handlers).resolve(config, local.handler()))?;
        let spans = self.spans()?;

        let config = self.config;
        let store = match self.store {
            Some(store) => store,
            None => config.open_store().await?,
        };
        let shared = Arc::new(Shared {
            task_metadata: Metadata::new().with("source_agent", Json::string(&card.name)),
            standard_origin: Origin {
                route: STANDARD_PATH.into(),
                project_id: Text::default(),
                agent_id: config.agent_id.as_ref().unwrap_or(&card.name).into(),
            },
            dispatcher,
            handlers,
            remotes: self.remotes,
            forwards: matches!(local, Local::Forward(_)) && !replaced,
            hosted: if let Local::Hosted(agent) = local { Some(agent) } else { None },
            limits: config.limits,
            heartbeat: config.heartbeat,
            retention: config.retention_seconds.get(),
            store: store.clone(),
            metrics: Metrics::new(),
            spans,
            cancels: TaskTracker::new(),
        });
        let limits = a2a_server::Limits { busy_wait: Duration::ZERO, ..Default::default() };
        let server = AgentServer::builder(card, Executor(shared.clone()))
            .store(store)
            .limits(limits)
            .build();
        let (rate_limits, allowed) = (config.rate_limit, AllowList(config.forward_headers));
        let conversations = Arc::new(Conversations { server, shared, rate_limits, allowed });

        let card = conversations.server.card().clone();
        let mut standard =
            A2aService::builder().agent_at(STANDARD_PATH, card, conversations.clone());
        if let Some(url) = &config.public_url {
            standard = standard.public_url(url.as_str());
        }
        if let Some(authenticator) = &self.authenticator {
            standard = standard.authenticator(authenticator.clone());
        }
        let entries = Entries {
            name: config.name,
            standard: standard.build()?,
            channels,
            conversations: conversations.clone(),
        };
        Ok(Service {
            conversations,
            router: entries.router(self.mounted),
            drain: config.drain_seconds.get(),
        })
    }

    /// Forwarded headers travel inside messages, where the client does not look for secrets.
    fn guard_forwarded_secrets(&self) -> Result<(), Problems> {
        let mut forwarded = self.config.forward_headers.iter();
        let Some(secret) = forwarded.find(|name| is_sensitive_name(name)) else { return Ok(()) };
        self.config.agent.iter().chain(self.config.remotes.values()).try_for_each(|url| {
            self.http.plain_hosts().check(&url.as_str().parse().unwrap_or_default()).map_err(
                |error| {
                    let message =
                        format!("`forward_headers` lists {secret:?}: {}", error.message());
                    Problem::new("plain_http", message).into()
                },
            )
        })
    }

    fn connect_remotes(&mut self) -> Result<(), Problems> {
        let connector =
            self.connector.clone().unwrap_or_else(|| Arc::new(Client::new(self.http.clone())));
        let cards = CardResolver::new(self.http.clone());
        let dialer = Dialer { cards, connector, reads_all_cards: self.reads_all_cards };
        for (name, url) in &self.config.remotes {
            let remote = Remote::at(name, url, &dialer).map_err(|error| {
                Problem::new("bad_remote", format!("remote {name:?} cannot be called: {error}"))
            })?;
            self.remotes.0.insert(name.into(), Arc::new(remote));
        }
        Ok(())
    }

    fn local_agent(
        &mut self,
        dispatcher: &RouteDispatcher,
        routes: &RouteConfig,
    ) -> Result<Local, Problems> {
        let process = self.config.agent.clone().map(|url| {
            let idle_timeout = self.config.limits.agent_idle_timeout_seconds.get();
            Local::Events(Arc::new(ProcessAgent { url, http: self.http.clone(), idle_timeout }))
        });
        if let Some(local) = self.local.take().or(process) {
            return Ok(local);
        }
        let names = || self.remotes.0.keys().map(Text::as_str);
        let name = match (&self.config.forward_to, &Vec::from_iter(names())[..]) {
            (Some(name), _) => name,
            (None, [only]) => *only,
            (None, _) => dispatcher.default_remote_agent(),
        };
        if self.remotes.0.contains_key(name) || self.handlers.replaces_local_agent(routes) {
            return Ok(Local::Forward(name.into()));
        }
        let message =
            format!("there is no local agent, and no remote named {name:?} to forward to");
        let fix =
            "give the service an agent, or one remote, or name one of its remotes in `forward_to`";
        Err(Problem::new("no_agent", message).with_fix(fix).into())
    }

    fn spans(&self) -> Result<Spans, Problems> {
        let Some(otlp) = &self.config.otlp else { return Ok(Spans(None)) };
        #[cfg(feature = "otlp")]
        let exporter = crate::span::OtlpExporter::start(otlp, &self.config.name, &self.http)
            .map(|exporter| Spans(Some(Arc::new(exporter))));
        #[cfg(not(feature = "otlp"))]
        let exporter = Err("this build lacks the `otlp` feature");
        exporter.map_err(|why| {
            Problem::new("bad_otlp", format!("cannot export spans to {}: {why}", otlp.endpoint))
                .into()
        })
    }
}

impl fmt::Debug for ServiceBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServiceBuilder").field("config", &self.config).finish_non_exhaustive()
    }
}

/// Why a service cannot start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The settings, or a file that they name, are wrong.
    #[error(transparent)]
    Config(#[from] Problems),
    /// The store cannot be opened.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The standard entry cannot be served as configured.
    #[error(transparent)]
    Entry(#[from] ServiceError),
}

enum Local {
    Events(Arc<dyn LocalAgent>),
    Hosted(Arc<dyn Agent>),
    Forward(Text),
}

impl Local {
    fn handler(&self) -> Arc<dyn Handler> {
        match self {
            Self::Events(agent) => Arc::new(LocalAgentHandler(agent.clone())),
            Self::Hosted(agent) => Arc::new(HostedHandler(agent.clone())),
            Self::Forward(remote) => Arc::new(ForwardHandler(remote.clone())),
        }
    }
}

/// A config with the file that it came from, so that later problems can point into it.
struct Loaded<T> {
    value: T,
    document: Option<Document>,
}

impl<T: DeserializeOwned + Default> Loaded<T> {
    fn new(given: Option<T>, file: Option<&Path>) -> Result<Self, Problems> {
        let document = file.filter(|_| given.is_none()).map(Document::read).transpose()?;
        let read = document.as_ref().map(Document::decode).transpose()?;
        Ok(Self { value: given.or(read).unwrap_or_default(), document })
    }

    fn check<U>(&self, check: impl FnOnce(&T) -> Result<U, Problems>) -> Result<U, Problems> {
        check(&self.value).map_err(|problems| match &self.document {
            Some(document) => document.root().locate(problems),
            None => problems,
        })
    }
}
