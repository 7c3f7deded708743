//! A policy as it is written.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use a2a_files::Period;
use a2a_spec::{Json, Text};
use a2a_t_core::Kind;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

/// The rules by which a workflow runs without host code.
///
/// In each list the first matching rule wins. A rule matches when all its selectors do.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PolicyFile {
    /// What tasks send or return, their timeouts and their retries.
    pub(super) tasks: Vec<TaskRule>,
    /// How conditional edges are decided.
    pub(super) routes: Vec<RouteRule>,
    /// How agents' proposals are answered.
    pub(super) proposals: Vec<ProposalRule>,
    /// Limits by agent name.
    pub(super) agents: IndexMap<String, AgentLimits>,
    /// The most tasks in flight at each agent that has no limit of its own.
    pub(super) max_concurrent_per_agent: Option<NonZeroUsize>,
    /// A folder of A2A-T templates, relative to this file, to use beside the built-in ones.
    pub(super) templates: Option<PathBuf>,
    /// The `.env` file, relative to this one, with the `A2AT_*` variables for the model and for
    /// prompts. By default `.env`, if a rule asks the model.
    pub(super) model_settings: Option<PathBuf>,
}

/// Each setting comes from the first matching rule that has it.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TaskRule {
    /// Selects by the step's name.
    pub(super) step: Option<Text>,
    /// Selects by the agent's name.
    pub(super) agent: Option<Text>,
    /// Selects by the task's skill.
    pub(super) skill: Option<Text>,
    /// A template for a text part.
    pub(super) text: Option<String>,
    /// A data part, in which every string is a template.
    pub(super) data: Option<Json>,
    /// A Task-T prompt.
    pub(super) task_t: Option<TaskT>,
    /// The outputs of a local task, in which every string is a template.
    pub(super) outputs: Option<Vec<Json>>,
    /// Leaves the content or the outputs to someone else.
    pub(super) decide: Option<TaskDecider>,
    /// With `decide: ask`, a template for the question.
    pub(super) question: Option<String>,
    /// Whether to activate Negotiation-T. By default it is where the card declares it.
    pub(super) negotiate: Option<bool>,
    /// The time that each attempt may take.
    pub(super) timeout: Option<Period>,
    /// When to send the task again.
    pub(super) retry: Option<RetryRule>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TaskT {
    /// The template's URI.
    pub(super) template: String,
    /// `en-US` or `zh-CN`. By default the one that has these slots, or else the run's.
    pub(super) language: Option<String>,
    /// A template for the value of each slot.
    #[serde(default)]
    pub(super) slots: IndexMap<String, String>,
    /// Whether required slots may be blank, for the agent to ask about.
    #[serde(default)]
    pub(super) partial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum TaskDecider {
    /// As if there were no policy.
    Default,
    /// A person.
    Ask,
    /// The callback host.
    Callbacks,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RetryRule {
    /// The most attempts, the first included. By default 3.
    pub(super) attempts: Option<NonZeroU32>,
    /// The wait before the second attempt, doubled for each further one. By default 1 s.
    pub(super) backoff: Option<Period>,
    /// The longest wait. By default 30 s, or `backoff` if that is longer.
    pub(super) max_backoff: Option<Period>,
    /// Declares that doing the task twice does no harm. Otherwise it is sent again only when the
    /// agent provably did not take it.
    pub(super) safe_to_repeat: bool,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RouteRule {
    /// Selects by the condition's text.
    pub(super) condition: Option<Text>,
    /// Selects by the step that the edge leaves.
    pub(super) from: Option<Text>,
    /// Selects by the edge's target.
    pub(super) to: Option<Text>,
    /// A CEL expression. Unless it holds, the rule is passed over.
    pub(super) when: Option<String>,
    /// A CEL expression that allows the edge if it holds and denies it if not.
    pub(super) cel: Option<String>,
    /// A fixed answer, or who gives one.
    pub(super) decide: Option<RouteDecider>,
    /// With `allow` or `deny`, a template for the recorded reason.
    pub(super) reason: Option<String>,
    /// With `ask`, a template for the question.
    pub(super) question: Option<String>,
    /// With `model`, plain text that tells it how to judge.
    pub(super) guidance: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum RouteDecider {
    /// Follow the edge.
    Allow,
    /// Do not follow it.
    Deny,
    /// A person.
    Ask,
    /// The language model.
    Model,
    /// The callback host.
    Callbacks,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ProposalRule {
    /// Selects by what is proposed.
    pub(super) kind: Option<Kind>,
    /// Selects by the step's name.
    pub(super) step: Option<Text>,
    /// Selects by the agent's name.
    pub(super) agent: Option<Text>,
    /// Selects by the task's skill.
    pub(super) skill: Option<Text>,
    /// A CEL expression. Unless it holds, the rule is passed over.
    pub(super) when: Option<String>,
    /// A CEL expression that accepts the proposal if it holds and rejects it if not.
    pub(super) cel: Option<String>,
    /// A fixed answer, or who gives one.
    pub(super) decide: Option<ProposalDecider>,
    /// On accepting, a template for each item that the agent may ask for.
    pub(super) values: Option<IndexMap<String, String>>,
    /// On accepting, a template for the words that go with it.
    pub(super) text: Option<String>,
    /// On rejecting, aborting or stopping, a template for the reason.
    pub(super) reason: Option<String>,
    /// With `ask`, a template for the question.
    pub(super) question: Option<String>,
    /// With `model`, plain text that tells it how to judge.
    pub(super) guidance: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum ProposalDecider {
    /// Agree.
    Accept,
    /// Decline. The agent may propose again.
    Reject,
    /// Tell the agent that the negotiation is over. The task fails.
    Abort,
    /// Send nothing, fail the task and cancel it at the agent.
    Stop,
    /// A person.
    Ask,
    /// The language model.
    Model,
    /// The callback host.
    Callbacks,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AgentLimits {
    /// The most tasks in flight at the agent, over all runs of the process.
    pub(super) max_concurrent: Option<NonZeroUsize>,
}
