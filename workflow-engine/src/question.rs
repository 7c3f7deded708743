//! What a run asks of people, and what they can tell it.

use a2a_spec::{Message, Text, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Failure, MessageContent, NegotiationReply, NegotiationRequest, RouteDecision, RouteRequest,
    TaskRequest, TaskResult,
};

/// Something that one branch of a run waits for a person to decide.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    /// Counts the run's questions from 1.
    pub id: u32,
    /// The step that waits.
    pub step: Text,
    /// The question in words.
    pub prompt: Text,
    /// When it was asked.
    pub asked_at: Timestamp,
    /// What is to be decided.
    pub subject: Subject,
}

/// What a [`Question`] is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Subject {
    /// What to send. Takes [`Answer::Content`].
    Task(TaskRequest),
    /// The result of a local task. Takes [`Answer::Result`].
    SelfTask(TaskRequest),
    /// Whether to follow an edge. Takes [`Answer::Route`].
    Route(RouteRequest),
    /// How to answer a proposal. Takes [`Answer::Negotiation`].
    Negotiation(Box<NegotiationRequest>),
    /// What became of a message. Takes [`Answer::LookAgain`], [`Answer::Resend`] or
    /// [`Answer::Result`].
    InDoubt(Box<Doubt>),
}

/// A message that the agent may have acted on, though it shows no trace of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Doubt {
    /// The task that sent it.
    pub task: TaskRequest,
    /// The message, with the ids to look for in the agent's own records.
    pub message: Message,
    /// Why its outcome is unknown.
    pub cause: Text,
}

/// A person's answer to a [`Question`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    /// Send this.
    Content(MessageContent),
    /// End the task with this result.
    Result(TaskResult),
    /// Allow or deny the edge.
    Route(RouteDecision),
    /// Answer the proposal.
    Negotiation(NegotiationReply),
    /// The agent did not act on the message: send it again.
    Resend,
    /// Look for the message at the agent once more.
    LookAgain,
    /// Fail the task or the routing. It fits every question.
    Fail(Failure),
}

/// What a person can tell a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Command {
    /// Answer an open question.
    Answer {
        /// The question's id.
        question: u32,
        /// The answer.
        answer: Answer,
    },
    /// Start nothing more, and cancel the remote tasks.
    Cancel,
    /// Run the failed tasks and routing again, keeping all that succeeded.
    RetryFailed,
}
