//! One task outside any workflow.

use std::fmt;
use std::sync::Arc;

use a2a_spec::Text;
use futures_util::future::BoxFuture;

use crate::psop::{Step, Subtask, Workflow};
use crate::{
    CallbackError, Callbacks, EngineClient, Event, EventKind, Failure, MessageContent,
    NegotiationReply, NegotiationRequest, SendMessageResult, TaskOptions, WorkflowExecutor,
};

/// A task to send, from [`EngineClient::send_task`]. Await it for the agent's final response.
///
/// A task that the agent failed is a response, with its `failure` set; the error is for failures on
/// this side. Dropping the future cancels the remote task.
#[must_use = "nothing is sent until this is awaited"]
pub struct SendTask {
    client: EngineClient,
    agent: Text,
    callbacks: Callbacks,
    observer: Box<dyn FnMut(&Event) + Send>,
}

impl SendTask {
    pub(crate) fn new(client: EngineClient, agent: Text, content: MessageContent) -> Self {
        let callbacks = Callbacks::new().on_task(move |_| std::future::ready(Ok(content.clone())));
        Self { client, agent, callbacks, observer: Box::new(|_| {}) }
    }

    /// Answers the agent's proposals. The content must activate Negotiation-T.
    pub fn negotiate<F>(
        self,
        answer: impl Fn(NegotiationRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<NegotiationReply, CallbackError>> + Send + 'static,
    {
        Self { callbacks: self.callbacks.on_negotiation(answer), ..self }
    }

    /// Sets the task's timeout and retries.
    pub fn options(self, options: TaskOptions) -> Self {
        Self { callbacks: self.callbacks.task_options(move |_, _| options), ..self }
    }

    /// Sets the observer of the events about the agent. It must not block.
    pub fn on_event(self, observer: impl FnMut(&Event) + Send + 'static) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// It is a run of one step, so that no rule can differ from a workflow's.
    async fn send(self) -> Result<SendMessageResult, Failure> {
        let Self { client, agent, callbacks, mut observer } = self;
        client.agent(&agent)?;
        let step = Step::new("task").task(Subtask::new(agent, "task"));
        let workflow = Workflow::new("task").step(step).check().map_err(Failure::execution)?;
        let slot = Arc::new(parking_lot::Mutex::new(None));
        let last_response = Arc::clone(&slot);
        let run = WorkflowExecutor::new(workflow, callbacks, &client).on_event(move |event| {
            match &event.kind {
                EventKind::AgentResponse { response, .. } => {
                    *slot.lock() = Some(Arc::clone(response))
                }
                EventKind::TaskRetry { .. } => *slot.lock() = None,
                EventKind::StepStart { .. }
                | EventKind::TaskRequest { .. }
                | EventKind::TaskStatusChanged { .. }
                | EventKind::TaskResponse { .. }
                | EventKind::StepComplete { .. }
                | EventKind::StepFailed { .. }
                | EventKind::WorkflowComplete { .. } => return,
                _ => {}
            }
            observer(event);
        });
        let result = run.run().await;
        let failure = || result.history.first().and_then(|entry| entry.failure());
        let response = last_response.lock().take().map(Arc::unwrap_or_clone);
        response.ok_or_else(|| failure().unwrap_or_else(Failure::cancelled))
    }
}

impl IntoFuture for SendTask {
    type Output = Result<SendMessageResult, Failure>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.send())
    }
}

impl fmt::Debug for SendTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SendTask").field("agent", &self.agent).finish_non_exhaustive()
    }
}
