//! One line of the corpus.

use std::collections::{BTreeMap, BTreeSet};

use a2a_spec::Json;
use serde::Deserialize;
use serde_json::Value;
use workflow_engine::Failure;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    pub(super) id: String,
    pub(super) workflow: Json,
    pub(super) runtime_intent: String,
    pub(super) agents: Vec<String>,
    pub(super) config: Config,
    pub(super) missing_callbacks: Vec<String>,
    /// By `step->next`.
    pub(super) routes: BTreeMap<String, Route>,
    /// By `step#index`.
    pub(super) tasks: BTreeMap<String, Script>,
    pub(super) expect: Expect,
}

impl Case {
    /// Upstream reads an unknown step type as `AllSuccess`, where we refuse it.
    pub(super) fn invalid_reason(&self) -> Option<&str> {
        let is_amended = self.id.starts_with("062-");
        self.expect.invalid_reason.as_deref().or(is_amended.then_some("unknown_step_type"))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Config {
    pub(super) send_timeout_seconds: Option<u64>,
    pub(super) max_negotiation_exchanges: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Route {
    Allow,
    Deny,
    Error,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Script {
    pub(super) callback: Option<CallbackFault>,
    pub(super) local: Option<Local>,
    pub(super) activate_negotiation: bool,
    pub(super) replies: Vec<Reply>,
    pub(super) polls: Vec<Json>,
    pub(super) negotiation: Vec<Negotiation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum CallbackFault {
    Error(String),
    BusinessFailure(Failure),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Local {
    Outputs(Vec<Json>),
    Failure(Failure),
}

/// With neither events nor an error, the agent never answers.
#[derive(Deserialize)]
pub(super) struct Reply {
    pub(super) events: Option<Json>,
    pub(super) error: Option<ProtocolError>,
}

#[derive(Deserialize)]
pub(super) struct ProtocolError {
    pub(super) http_status: u16,
    pub(super) status: String,
    pub(super) reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Negotiation {
    pub(super) stop: Option<Stop>,
    pub(super) send: Option<negotiation_t::Performative>,
    #[serde(default)]
    pub(super) round_offset: u32,
}

#[derive(Deserialize)]
pub(super) struct Stop {
    pub(super) code: String,
    pub(super) reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Expect {
    pub(super) success: bool,
    pub(super) error_class: Option<String>,
    invalid_reason: Option<String>,
    pub(super) steps_run: BTreeSet<String>,
    pub(super) steps_optional: BTreeSet<String>,
    pub(super) steps: BTreeMap<String, ExpectedStep>,
    /// Each with the facts that the case fixes.
    pub(super) tasks: BTreeMap<String, BTreeMap<String, Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ExpectedStep {
    pub(super) success: bool,
    pub(super) routes: Value,
    pub(super) outputs: Option<BTreeMap<String, Value>>,
    #[serde(default)]
    pub(super) outputs_partial: bool,
}
