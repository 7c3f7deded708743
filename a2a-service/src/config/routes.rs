//! `route_config.yaml`: which handler gets which event.

use std::collections::BTreeMap;

use a2a_files::{Problem, Problems, Segment, near_miss, path, same_word};
use a2a_spec::{TaskState, Text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::dispatcher::state_name;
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

impl RouteConfig {
    /// Refuses misspellings, with which a question would never get its answer, or an agent its
    /// result.
    pub(crate) fn check(&self, agent_name: &str) -> Result<(), Problems> {
        let mut problems = Problems::new();
        let named = self.profiles.iter().map(|(name, it)| (path!["profiles", name], it));
        for (place, profile) in named.chain([(path!["default_profile"], &self.default_profile)]) {
            profile.check(|problem, at| problems.push(problem.at([place.clone(), at].concat())));
        }
        if let Some(meant) = self.profiles.keys().find(|name| same_word(name, agent_name))
            && !self.profiles.contains_key(agent_name)
        {
            let problem = Problem::new("unknown_value", format!("the card is not named `{meant}`"));
            let problem = problem.with_fix(format!("write `{agent_name}`"));
            problems.push(problem.at(path!["profiles", meant]));
        }
        problems.or(())
    }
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

impl Profile {
    fn check(&self, mut report: impl FnMut(Problem, Vec<Segment>)) {
        use TaskState::*;
        let states = [
            InputRequired,
            AuthRequired,
            Submitted,
            Working,
            Completed,
            Failed,
            Canceled,
            Rejected,
        ]
        .map(state_name);
        let mut expect = |what, word: &str, known: &[&str], at| {
            if !known.iter().any(|known| same_word(known, word)) {
                let problem = Problem::new("unknown_value", format!("unknown {what} `{word}`"));
                report(problem.suggesting(word, known.iter().copied()), at);
            }
        };
        for (index, state) in self.requester.suspended_states.iter().enumerate() {
            expect("state", state, &states, path!["requester", "suspended_states", index]);
        }

        // A handler of the user's own may bring further types, so only near misses are refused.
        let rules = &self.remote_agent;
        let kinds = [&states[..], &["ARTIFACT"]].concat();
        for kind in rules.frame_type_map.keys() {
            if near_miss(kind, kinds.iter().copied()).is_some() {
                expect("state", kind, &kinds, path!["remote_agent", "frame_type_map", &**kind]);
            }
        }
        let frames = rules.frame_type_map.values().chain([&rules.default_frame_type]);
        let frames = Vec::from_iter(frames.map(|frame| &**frame));
        for (index, frame) in rules.terminal_frame_types.iter().enumerate() {
            if near_miss(frame, frames.iter().copied()).is_some() {
                let at = path!["remote_agent", "terminal_frame_types", index];
                expect("frame type", frame, &frames, at);
            }
        }
    }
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
        let types = [kind::DELEGATE, kind::SUB_AGENT_DISPATCH, kind::MULTI_DELEGATE];
        Self {
            delegate_types: types.map(Text::from).into(),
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
        let states = [
            "COMPLETED",
            "FAILED",
            "INPUT_REQUIRED",
            "AUTH_REQUIRED",
            "SUBMITTED",
            "WORKING",
            "CANCELED",
            "REJECTED",
        ];
        let controls = states.map(|state| (state.into(), format!("CONTROL_{state}").into()));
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
