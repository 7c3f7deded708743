//! `route_config.yaml`: which handler gets which event.

use std::collections::BTreeMap;

use a2a_spec::Text;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::event::{Party, kind};

/// The route config. Every key is optional, and a given list or map replaces its default whole.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RouteConfig {
    /// The registered name of the handler for each target, where it is not the built-in one.
    pub handlers: BTreeMap<Party, String>,
    /// How many delegations may follow one another, across processes and within a turn.
    pub max_cascade_depth: u32,
    /// The rules of an agent that has no profile of its own.
    pub default_profile: Profile,
    /// Rules by the name on this service's card. Their gaps are filled from the built-in defaults.
    pub profiles: BTreeMap<String, Profile>,
}

impl Default for RouteConfig {
    fn default() -> Self {
        Self {
            handlers: BTreeMap::new(),
            max_cascade_depth: 10,
            default_profile: Profile::default(),
            profiles: BTreeMap::new(),
        }
    }
}

/// The routing rules of one agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Profile {
    /// For the caller's messages.
    pub requester: RequesterRules,
    /// For the local agent's events.
    pub local_agent: LocalAgentRules,
    /// For remote agents' events.
    pub remote_agent: RemoteAgentRules,
}

/// How the caller's messages are routed.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RequesterRules {
    /// The states in which a message goes to the remote agent that waits for it.
    pub suspended_states: Vec<Text>,
}

impl Default for RequesterRules {
    fn default() -> Self {
        Self { suspended_states: vec!["INPUT_REQUIRED".into(), "AUTH_REQUIRED".into()] }
    }
}

/// How the local agent's events are routed.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LocalAgentRules {
    /// The event types that go to a remote agent.
    pub delegate_types: Vec<Text>,
    /// The remote for an event without `agent_key`.
    pub default_remote_agent: Text,
}

impl Default for LocalAgentRules {
    fn default() -> Self {
        Self {
            delegate_types: kind::DELEGATIONS.map(Text::from).into(),
            default_remote_agent: "versatile_adapter".into(),
        }
    }
}

/// How remote agents' events are routed.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RemoteAgentRules {
    /// The frame types that end a delegation and go to the local agent.
    pub terminal_frame_types: Vec<Text>,
    /// The frame type of each remote state, and of `ARTIFACT`.
    pub frame_type_map: BTreeMap<Text, Text>,
    /// The frame type of an event that the map lacks.
    pub default_frame_type: Text,
}

impl Default for RemoteAgentRules {
    fn default() -> Self {
        let controls = STATES.map(|state| (state.into(), format!("CONTROL_{state}").into()));
        Self {
            terminal_frame_types: vec!["CONTROL_COMPLETED".into(), "CONTROL_FAILED".into()],
            frame_type_map: controls
                .into_iter()
                .chain([("ARTIFACT".into(), "DATA".into())])
                .collect(),
            default_frame_type: "CONTROL_UNSPECIFIED".into(),
        }
    }
}

pub(super) const STATES: [&str; 8] = [
    "INPUT_REQUIRED",
    "AUTH_REQUIRED",
    "SUBMITTED",
    "WORKING",
    "COMPLETED",
    "FAILED",
    "CANCELED",
    "REJECTED",
];
