//! What a driver tells the scheduler. A journal is a list of these.

use std::time::Duration;

use a2a_spec::{A2aError, Delivery, ErrorKind, Json, StreamResponse, Task, Text};
use serde::{Deserialize, Serialize};

use super::Ticket;
use crate::{Command, Failure, MessageContent, NegotiationReply, RouteDecision, TaskResult};

/// Something that happened to a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Fact {
    /// News of a piece of work.
    Report(Ticket, Report),
    /// A person told the run something.
    Command(Command),
    /// The driver lets go of a run that only waits for people.
    Park,
    /// A driver takes the run over. All work that was under way is [lost](Report::Lost).
    Resume,
    /// The host replaced what it [pinned](crate::ExecutePsop::setup). Only a journal has a use for it.
    Setup(Json),
}

/// News of a piece of work.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Report {
    /// `on_task` answered.
    Content(MessageContent),
    /// `on_self_task` answered.
    Result(TaskResult),
    /// `on_route` answered.
    Decision(RouteDecision),
    /// `on_negotiation` answered.
    Reply(NegotiationReply),
    /// A callback put the decision to a person.
    Ask(Text),
    /// A callback failed, or the driver could not do the work.
    Failed(Failure),
    /// The message may leave. This is the intent to send.
    Cleared,
    /// One item of a response, subscription or poll.
    Item(Box<StreamResponse>),
    /// The response, subscription or poll ended.
    Ended,
    /// It ended in an error.
    Broke(CallError),
    /// What looking for a task found.
    Found(Option<Box<Task>>),
    /// Cancelling is over. The text says why the task may have taken effect, or may yet.
    Cleaned(Option<Text>),
    /// The work's deadline passed.
    Expired,
    /// Whoever did the work is gone, and how far it got is unknown.
    Lost,
}

/// A failed call to an agent, reduced to what decisions need.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallError {
    /// What the task reports if it fails of this.
    pub failure: Failure,
    /// Whether the agent may have acted.
    pub delivery: Delivery,
    /// Whether it is trouble on the way, as opposed to the agent's verdict on the request.
    pub transient: bool,
    /// When the agent wants another attempt.
    pub retry_after: Option<Duration>,
}

impl CallError {
    /// A message that was held back on this side.
    pub fn not_sent(failure: Failure) -> Self {
        Self { failure, delivery: Delivery::NotSent, transient: false, retry_after: None }
    }
}

impl From<&A2aError> for CallError {
    fn from(error: &A2aError) -> Self {
        let transient = match error.kind() {
            ErrorKind::Connection
            | ErrorKind::DeadlineExceeded
            | ErrorKind::Unavailable
            | ErrorKind::ResourceExhausted
            | ErrorKind::InvalidAgentResponse => true,
            // A gateway's 5xx page has no body in the protocol's terms.
            ErrorKind::Internal | ErrorKind::Unknown => error.peer_report().is_some_and(|peer| {
                peer.reason.is_none() && peer.code.is_none() && peer.http_status >= Some(500)
            }),
            _ => false,
        };
        Self {
            failure: error.into(),
            delivery: error.delivery(),
            transient,
            retry_after: error.retry_after(),
        }
    }
}

/// Why a run does not take a [`Fact`]. The run is unchanged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The work was replaced or has ended.
    #[error("the work reported on is no longer under way")]
    Stale,
    /// The run has ended.
    #[error("the run has already finished")]
    Finished,
    /// No such question is open.
    #[error("question {0} is not open")]
    NotOpen(u32),
    /// The answer does not fit the question.
    #[error("the answer does not fit the question: {0}")]
    Unfit(Text),
    /// There is nothing to retry.
    #[error("only a run with a failed step or edge can be retried, and not once it is cancelled")]
    NothingFailed,
    /// The run has work under way.
    #[error("the run still has work under way")]
    Busy,
}
