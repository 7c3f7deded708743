//! What the scheduler asks of its driver.

use std::time::Duration;

use a2a_spec::{ContextId, Message, TaskId, Text};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Moment, NegotiationRequest, RouteRequest, TaskRequest};

/// One thing for the driver to do.
#[derive(Clone, Debug)]
pub enum Action {
    /// Drop the job's current work, if any, and do this instead.
    Start {
        /// What to report under.
        ticket: Ticket,
        /// The work.
        work: Work,
        /// When to report [`Expired`](super::Report::Expired).
        deadline: Option<Moment>,
    },
    /// Let a send go on until an earlier deadline, only to learn which task to cancel.
    Hurry {
        /// The send.
        ticket: Ticket,
        /// The new deadline.
        deadline: Moment,
    },
    /// The job has ended or waits for a person. Drop its work and its place at the agent.
    Stop {
        /// The job.
        job: usize,
    },
}

/// Names one piece of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ticket {
    /// The subtask or edge that it is for.
    pub job: usize,
    /// Tells it from the job's earlier and later work.
    pub turn: u64,
}

/// What a job waits for.
#[derive(Clone, Debug)]
pub enum Work {
    /// [`perform::callback`](crate::perform::callback).
    Callback(Callback),
    /// Wait for `delay`, then for a place under the agent's concurrency cap, and report
    /// [`Cleared`](super::Report::Cleared). The job keeps the place until it stops.
    Clear {
        /// The agent's name.
        agent: Text,
        /// A retry's backoff, or zero.
        delay: Duration,
    },
    /// [`perform::agent_call`](crate::perform::agent_call).
    Agent(AgentCall),
}

/// A call of the control point.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Callback {
    /// `on_task`.
    Task(TaskRequest),
    /// `on_self_task`.
    SelfTask(TaskRequest),
    /// `on_route`.
    Route(RouteRequest),
    /// `on_negotiation`.
    Negotiation(Box<NegotiationRequest>),
}

/// Traffic with an agent about one conversation.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentCall {
    /// The agent's name.
    pub agent: Text,
    /// The conversation.
    pub context_id: ContextId,
    /// Its task, once known.
    pub task_id: Option<TaskId>,
    /// What to do.
    pub operation: AgentOperation,
    /// What it is for.
    pub origin: Origin,
}

/// Ties an [`AgentCall`] to its run in logs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    /// The run's id.
    pub execution_id: Text,
    /// The local id of the task.
    pub task_id: Uuid,
    /// Counts the task's attempts from 1.
    pub attempt: u32,
}

/// What an [`AgentCall`] does. All but `Send` are safe to repeat.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum AgentOperation {
    /// Send a message, once, and report the response.
    Send {
        /// The message.
        message: Box<Message>,
        /// Whether it opens the conversation.
        first: bool,
    },
    /// Follow the task until it ends or needs input.
    Wait {
        /// Whether to try a subscription before polling.
        subscribe: bool,
        /// How many waits came before, for the backoff.
        tries: u32,
        /// The longest pause between polls.
        poll_interval: Duration,
    },
    /// Look for the task of a send whose outcome is unknown.
    Settle {
        /// How long to wait first.
        delay: Duration,
    },
    /// Cancel the task, looking for it first if its id is unknown.
    Cancel,
}
