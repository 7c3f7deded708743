//! What operators set: the service's own file, the route config, the channels and the environment.

mod channels;
mod env;
mod route_check;
mod routes;
mod store;
mod values;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use a2a_files::Problems;
use a2a_spec::{AgentCard, AgentProvider, AgentSkill};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

pub use self::channels::{ChannelEntry, ChannelRoute, ChannelsConfig};
pub use self::routes::{LocalAgentRules, Profile, RemoteAgentRules, RequesterRules, RouteConfig};
pub use self::values::{HttpUrl, InvalidValue, Seconds};

/// The settings of a service. Every key is optional.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServiceConfig {
    /// The name that `/health` reports.
    pub name: String,
    /// What the card says.
    pub card: CardConfig,
    /// The agent id of turns on the standard entry, whose requests name none.
    pub agent_id: Option<String>,
    /// The address to listen on, such as `127.0.0.1:8090`.
    pub listen: Option<String>,
    /// The URL at which callers reach the service, when a proxy stands in front of it.
    pub public_url: Option<HttpUrl>,
    /// `memory`, the path of an SQLite file, or a `redis://` URL.
    #[schemars(with = "Option<String>")]
    pub store: Option<SecretString>,
    /// How long an idle conversation and its tasks are kept.
    pub retention_seconds: Seconds,
    /// How replicas share a Redis store.
    pub redis: RedisConfig,
    /// How long running turns get to finish when the service stops.
    pub drain_seconds: Seconds,
    /// A local agent in another process.
    pub agent: Option<HttpUrl>,
    /// The agents that may be called, by name: a JSON-RPC address, or a card's ending in `.json`.
    pub remotes: BTreeMap<String, HttpUrl>,
    /// Without a local agent, the remote that gets every message. One remote needs no naming.
    pub forward_to: Option<String>,
    /// The route config.
    pub routes: Option<PathBuf>,
    /// The channels file.
    pub channels: Option<PathBuf>,
    /// The request headers, and credential-like query parameters, that agents may see.
    pub forward_headers: Vec<String>,
    /// Caps and deadlines of delegations.
    pub limits: Limits,
    /// The pace of heartbeats.
    pub heartbeat: HeartbeatConfig,
    /// Limits on sends. There are none unless they are set.
    pub rate_limit: RateLimits,
    /// Where to export spans. Needs the `otlp` feature.
    pub otlp: Option<OtlpConfig>,
}

impl ServiceConfig {
    /// Reads a JSON or YAML file. Paths in it are relative to its folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Problems> {
        let mut config: Self = a2a_files::load(&path)?;
        let folder = path.as_ref().parent().unwrap_or(Path::new(""));
        for file in [&mut config.routes, &mut config.channels].into_iter().flatten() {
            *file = folder.join(&file);
        }
        if let Some(store) = config.store.as_ref().map(ExposeSecret::expose_secret)
            && !store.eq_ignore_ascii_case("memory")
            && !store.contains("://")
        {
            config.store = Some(folder.join(store).to_string_lossy().into_owned().into());
        }
        Ok(config)
    }
}

impl Default for ServiceConfig {
    fn default() -> Self {
        let harmless =
            ["accept-language", "cust-userid", "x-request-id", "x-trace-id", "x-user-id"];
        Self {
            name: "A2A Service".into(),
            card: CardConfig::default(),
            agent_id: None,
            listen: None,
            public_url: None,
            store: None,
            retention_seconds: Seconds::whole(30 * 24 * 3600),
            redis: RedisConfig::default(),
            drain_seconds: Seconds::whole(25),
            agent: None,
            remotes: BTreeMap::new(),
            forward_to: None,
            routes: None,
            channels: None,
            forward_headers: harmless.map(String::from).into(),
            limits: Limits::default(),
            heartbeat: HeartbeatConfig::default(),
            rate_limit: RateLimits::default(),
            otlp: None,
        }
    }
}

/// The parts of the card that operators write. What is left out comes from the local agent.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CardConfig {
    /// The agent's name, which also selects its profile in the route config.
    pub name: Option<String>,
    /// What it is for.
    pub description: Option<String>,
    /// Its version.
    pub version: Option<String>,
    /// Who runs it.
    pub provider: Option<AgentProvider>,
    /// Where to read more.
    pub documentation_url: Option<String>,
    /// A picture of it.
    pub icon_url: Option<String>,
    /// What it can do.
    pub skills: Option<Vec<AgentSkill>>,
    /// The media types that it reads.
    pub default_input_modes: Option<Vec<String>>,
    /// The media types that it writes.
    pub default_output_modes: Option<Vec<String>>,
}

impl CardConfig {
    pub(crate) fn over(self, card: AgentCard) -> AgentCard {
        AgentCard {
            name: self.name.unwrap_or(card.name),
            description: self.description.unwrap_or(card.description),
            version: self.version.unwrap_or(card.version),
            provider: self.provider.or(card.provider),
            documentation_url: self.documentation_url.or(card.documentation_url),
            icon_url: self.icon_url.or(card.icon_url),
            skills: self.skills.unwrap_or(card.skills),
            default_input_modes: self.default_input_modes.unwrap_or(card.default_input_modes),
            default_output_modes: self.default_output_modes.unwrap_or(card.default_output_modes),
            ..card
        }
    }
}

/// How replicas share a Redis store.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RedisConfig {
    /// Starts every key. Replicas have the same one, and different services must not.
    pub prefix: String,
    /// How long a replica may be silent before another takes over its tasks.
    pub lease_seconds: Seconds,
}

impl Default for RedisConfig {
    fn default() -> Self {
        Self { prefix: "a2at:".into(), lease_seconds: Seconds::whole(10) }
    }
}

/// Caps and deadlines of delegations.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// How many levels of sub-agents there may be.
    pub max_call_depth: usize,
    /// How many sub-agents one event starts. The rest are skipped.
    pub max_concurrent_sub_agents: usize,
    /// How many workflows one event may name. With more, none runs.
    pub max_parallel_workflows: usize,
    /// How long a `delegate` may run in one turn.
    pub delegate_timeout_seconds: Seconds,
    /// How long a sub-agent may run.
    pub sub_agent_timeout_seconds: Seconds,
    /// How long a parallel workflow may run.
    pub workflow_timeout_seconds: Seconds,
    /// How long a local agent in another process may be silent.
    pub agent_idle_timeout_seconds: Seconds,
    /// How long a remote with a running task may be out of reach.
    pub reconnect_timeout_seconds: Seconds,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_call_depth: 3,
            max_concurrent_sub_agents: 3,
            max_parallel_workflows: 3,
            delegate_timeout_seconds: Seconds::whole(1800),
            sub_agent_timeout_seconds: Seconds::whole(1800),
            workflow_timeout_seconds: Seconds::whole(900),
            agent_idle_timeout_seconds: Seconds::whole(1800),
            reconnect_timeout_seconds: Seconds::whole(57),
        }
    }
}

/// The pace of heartbeats.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HeartbeatConfig {
    /// The time between heartbeats, at least a second.
    pub interval_seconds: Seconds,
    /// When the service ends heartbeats that the agent has not ended.
    pub timeout_seconds: Seconds,
}

impl Default for HeartbeatConfig {
    fn default() -> Self {
        Self { interval_seconds: Seconds::whole(15), timeout_seconds: Seconds::whole(1800) }
    }
}

/// Sliding windows over the sends of both entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RateLimits {
    /// For each conversation.
    pub conversation: Option<RateLimit>,
    /// For each agent id. A conversation that is already counted in the window still passes.
    pub agent: Option<RateLimit>,
}

/// One sliding window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RateLimit {
    /// How many sends it holds.
    pub max_requests: NonZeroU32,
    /// Its length.
    pub window_seconds: Seconds,
}

/// An OpenTelemetry collector that reads OTLP over HTTP.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OtlpConfig {
    /// Its base URL, to which `/v1/traces` is added.
    pub endpoint: HttpUrl,
    /// Headers for each export.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub headers: BTreeMap<String, SecretString>,
    /// The `service.name` of the spans, if it is not the service's name.
    #[serde(default)]
    pub service_name: Option<String>,
    /// Whether spans also carry questions, request bodies and results.
    #[serde(default)]
    pub record_content: bool,
}

impl OtlpConfig {
    /// Exports to `endpoint`, without content.
    pub fn new(endpoint: HttpUrl) -> Self {
        Self { endpoint, headers: BTreeMap::new(), service_name: None, record_content: false }
    }
}
