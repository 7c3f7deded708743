//! The agent at this node.

mod process;

use a2a_spec::{Caller, ContextId, Json, Metadata, TaskId, Text, TraceContext};
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::process::ProcessAgent;
use crate::{BoxError, Event};

/// An agent that answers with a stream of events, and keeps its own memory by `conv_id`.
///
/// An event that delegates ends the stream: when the result is in, the agent runs again with it.
/// Any `Fn(Invocation) -> impl Stream<Item = Result<Event, BoxError>>` is one.
pub trait LocalAgent: Send + Sync + 'static {
    /// Starts one run. The stream is dropped if the task is cancelled, and an error fails the task.
    fn run(&self, invocation: Invocation) -> Events;
}

impl<F, S> LocalAgent for F
where
    F: Fn(Invocation) -> S + Send + Sync + 'static,
    S: Stream<Item = Result<Event, BoxError>> + Send + 'static,
{
    fn run(&self, invocation: Invocation) -> Events {
        self(invocation).boxed()
    }
}

/// The events of one run.
pub type Events = BoxStream<'static, Result<Event, BoxError>>;

/// The input of one run. An agent in another process receives it as JSON.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Invocation {
    /// The caller's question. It is empty when their message went to a waiting remote.
    pub query: Text,
    /// The conversation's id, with a suffix for an authenticated caller.
    pub conv_id: ContextId,
    /// The result of the agent's last delegation, or null for a new message.
    pub cascade_result: Option<Json>,
    /// The rest of the request.
    pub context: InvocationContext,
    /// The turn's place in its trace. Another process gets it as the `traceparent` header.
    #[serde(skip)]
    pub trace: TraceContext,
}

/// What an agent may want to know beside the question.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct InvocationContext {
    /// The body of the front end's request.
    pub body: Metadata,
    /// Whether another agent started this one as a sub-agent.
    pub is_sub_agent: bool,
    /// The request headers that are listed in `forward_headers`.
    pub headers: Metadata,
    /// The query parameters.
    pub params: Metadata,
    /// Who is calling, if the service authenticates.
    pub caller: Option<Caller>,
    /// The project in the custom entry's path.
    pub project_id: Text,
    /// The agent id in the custom entry's path, or else the configured one.
    pub agent_id: Text,
    /// The task.
    pub task_id: TaskId,
}
