//! The agents of one service, and the settings that they share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use a2a_spec::{A2aApi, AgentCard, Binding};

use crate::MAX_MESSAGE_BYTES;
use crate::auth::Authenticator;

pub(super) struct Site {
    pub settings: Settings,
    pub agents: Vec<Hosted>,
    /// Indexes `agents`.
    by_path: HashMap<String, usize>,
    longest_path: usize,
    pub started: SystemTime,
}

pub(super) struct Hosted {
    /// Without a slash at either end, and so empty at the root. On gRPC it is the agent's tenant.
    pub path: String,
    pub card: AgentCard,
    pub api: Arc<dyn A2aApi>,
}

pub(super) struct Settings {
    /// Without a trailing slash.
    pub public_url: Option<String>,
    pub authenticator: Option<Arc<dyn Authenticator>>,
    pub bindings: Vec<Binding>,
    pub serve_v03: bool,
    pub assume_v1: bool,
    pub max_request_bytes: usize,
    pub keep_alive: Duration,
}

impl Site {
    pub(super) fn new(settings: Settings, agents: Vec<Hosted>) -> Self {
        let by_path = agents.iter().map(|agent| agent.path.clone()).zip(0..).collect();
        let longest_path = agents.iter().map(|agent| agent.path.len()).max().unwrap_or_default();
        Self { settings, agents, by_path, longest_path, started: SystemTime::now() }
    }

    /// The agent with the longest path that `path` lies under, and the rest of `path`.
    pub(super) fn locate<'a>(&self, path: &'a str) -> Option<(usize, &'a str)> {
        let slashes = path.rmatch_indices('/').map(|(at, _)| at);
        let ends = [path.len()].into_iter().chain(slashes).chain([0]);
        ends.filter(|end| *end <= self.longest_path).find_map(|end| {
            let (prefix, rest) = path.split_at(end);
            Some((self.agent_at(prefix)?, rest.trim_start_matches('/')))
        })
    }

    pub(super) fn agent_at(&self, path: &str) -> Option<usize> {
        self.by_path.get(path).copied()
    }

    /// The agent for a request that names none: the one at the root, or the only one.
    pub(super) fn default_agent(&self) -> Option<usize> {
        if self.agents.len() == 1 { Some(0) } else { self.agent_at("") }
    }

    pub(super) fn serves(&self, binding: Binding) -> bool {
        self.settings.bindings.contains(&binding)
    }

    pub(super) fn serves_v03(&self) -> bool {
        self.settings.serve_v03 && self.serves(Binding::JsonRpc)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            public_url: None,
            authenticator: None,
            bindings: Binding::ALL
                .into_iter()
                .filter(|it| crate::features::is_compiled(*it))
                .collect(),
            serve_v03: true,
            assume_v1: false,
            max_request_bytes: MAX_MESSAGE_BYTES,
            keep_alive: Duration::from_secs(5),
        }
    }
}
