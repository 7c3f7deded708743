//! What callbacks are given and what they answer.

use std::sync::Arc;
use std::time::Duration;

use a2a_spec::Text;
use negotiation_t::Proposal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Upstream;
use crate::content::or_default;
use crate::psop::TaskInput;
use crate::{MessageContent, ReceivedMessage, TaskExecutionResult};

/// One subtask to send or to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskRequest {
    /// The run's id.
    pub execution_id: Text,
    /// The local id of the task, the same each time that it is asked about.
    #[schemars(with = "String")]
    pub task_id: Uuid,
    /// The step's name.
    pub step_name: Text,
    /// The subtask's position in its step.
    #[serde(default)]
    pub subtask_index: usize,
    /// The agent's name.
    pub agent_name: Text,
    /// The subtask's skill.
    pub skill: Text,
    /// The subtask's description.
    pub instruction: Text,
    /// The run's language.
    pub language: Text,
    /// The subtask's input, or else its description as text.
    pub input: TaskInput,
    /// The intent, and the results that the step may see.
    pub workflow_input: WorkflowInput,
}

/// What a step knows of its run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowInput {
    /// What the run was started for.
    pub runtime_intent: Text,
    /// The results that the step's `context_from` selects.
    #[schemars(with = "Vec<super::StepResults>")]
    pub upstream_results: Upstream,
}

/// One conditional edge to decide.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteRequest {
    /// The run's id.
    pub execution_id: Text,
    /// The step that succeeded.
    pub step_name: Text,
    /// The edge's target.
    pub next_step: Text,
    /// The edge's condition, which the engine never interprets.
    pub condition: Text,
    /// What the step that succeeded was given.
    pub workflow_input: WorkflowInput,
    /// What it produced.
    pub current_results: Arc<[Arc<TaskExecutionResult>]>,
}

/// Whether an edge is followed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RouteDecision {
    /// Whether it is.
    pub allowed: bool,
    /// Why, for the record.
    #[serde(default, deserialize_with = "or_default")]
    pub reason: Text,
}

impl RouteDecision {
    /// Follows the edge.
    pub fn allow(reason: impl Into<Text>) -> Self {
        Self { allowed: true, reason: reason.into() }
    }

    /// Does not follow the edge.
    pub fn deny(reason: impl Into<Text>) -> Self {
        Self { allowed: false, reason: reason.into() }
    }
}

/// An agent's proposal to answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NegotiationRequest {
    /// The task under negotiation.
    pub task: TaskRequest,
    /// The first content sent for it.
    pub original_submission: MessageContent,
    /// What carried the proposal.
    pub received: ReceivedMessage,
    /// The proposal, from which a well-formed reply is built.
    pub proposal: Proposal,
    /// The earlier rounds of this negotiation.
    pub previous_exchanges: Vec<Exchange>,
    /// What is left of the task's time. In JSON, seconds.
    #[serde(with = "seconds")]
    #[schemars(with = "f64")]
    pub remaining_wait: Duration,
}

/// A proposal and the reply that was sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Exchange {
    /// What carried the proposal.
    pub received: ReceivedMessage,
    /// The reply.
    pub reply: MessageContent,
}

/// The host's answer to a proposal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum NegotiationReply {
    /// Sends an Accept, a Reject or an Abort for the same round.
    Send(MessageContent),
    /// Sends nothing, fails the task and cancels it at the agent.
    Stop {
        /// The task's error code.
        code: Text,
        /// The task's error.
        reason: Text,
    },
}

impl From<a2a_t_core::Prompt> for NegotiationReply {
    fn from(prompt: a2a_t_core::Prompt) -> Self {
        Self::Send(prompt.into())
    }
}

mod seconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer, de};

    pub(super) fn serialize<S: Serializer>(wait: &Duration, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_f64(wait.as_secs_f64())
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        Duration::try_from_secs_f64(f64::deserialize(from)?).map_err(de::Error::custom)
    }
}
