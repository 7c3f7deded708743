//! The host's side of a run: what to send, what local tasks return, which edges to follow.

mod closures;
mod options;
mod request;
mod upstream;

use std::fmt;
use std::sync::Arc;

use a2a_spec::Text;
use async_trait::async_trait;

pub use self::closures::Callbacks;
pub use self::options::{Retry, TaskOptions};
pub use self::request::{
    Exchange, NegotiationReply, NegotiationRequest, RouteDecision, RouteRequest, TaskRequest,
    WorkflowInput,
};
pub(crate) use self::upstream::Board;
pub use self::upstream::{StepResults, Upstream};
use crate::psop::{Step, Subtask};
use crate::{Failure, MessageContent, TaskResult};

/// The decisions that a run leaves to its host. [`Callbacks`] builds one from closures.
///
/// Methods are called concurrently, and only those that a run reaches need to exist. A missing,
/// failing or late one is a failure: nothing allows an edge or accepts a proposal by default. A
/// call whose answer was not yet journaled when the process died is made again on resuming.
#[async_trait]
pub trait ControlPoint: Send + Sync + 'static {
    /// Says what to send for a remote task. The engine does the sending.
    async fn on_task(&self, _request: TaskRequest) -> Result<MessageContent, CallbackError> {
        Err(CallbackError::Missing)
    }

    /// Does a task of a `SelfLoop` step.
    async fn on_self_task(&self, _request: TaskRequest) -> Result<TaskResult, CallbackError> {
        Err(CallbackError::Missing)
    }

    /// Decides one conditional edge.
    async fn on_route(&self, _request: RouteRequest) -> Result<RouteDecision, CallbackError> {
        Err(CallbackError::Missing)
    }

    /// Answers an agent's proposal.
    async fn on_negotiation(
        &self,
        _request: NegotiationRequest,
    ) -> Result<NegotiationReply, CallbackError> {
        Err(CallbackError::Missing)
    }

    /// Sets a subtask's timeout and retries. It is asked once, when the run starts.
    fn task_options(&self, _step: &Step, _subtask: &Subtask) -> TaskOptions {
        TaskOptions::default()
    }
}

#[async_trait]
impl<C: ControlPoint + ?Sized> ControlPoint for Arc<C> {
    async fn on_task(&self, request: TaskRequest) -> Result<MessageContent, CallbackError> {
        C::on_task(self, request).await
    }

    async fn on_self_task(&self, request: TaskRequest) -> Result<TaskResult, CallbackError> {
        C::on_self_task(self, request).await
    }

    async fn on_route(&self, request: RouteRequest) -> Result<RouteDecision, CallbackError> {
        C::on_route(self, request).await
    }

    async fn on_negotiation(
        &self,
        request: NegotiationRequest,
    ) -> Result<NegotiationReply, CallbackError> {
        C::on_negotiation(self, request).await
    }

    fn task_options(&self, step: &Step, subtask: &Subtask) -> TaskOptions {
        C::task_options(self, step, subtask)
    }
}

/// Why a callback gives no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallbackError {
    /// A person must decide. This branch waits without a deadline while the others go on.
    #[error("a person must decide: {0}")]
    Ask(Text),
    /// The host does not implement the callback.
    #[error("the callback is not implemented")]
    Missing,
    /// The callback failed.
    #[error(transparent)]
    Failed(#[from] Failure),
}

impl CallbackError {
    /// Puts the decision to a person, in these words.
    pub fn ask(prompt: impl Into<Text>) -> Self {
        Self::Ask(prompt.into())
    }

    /// A failure with the host's own code.
    pub fn business(code: impl Into<Text>, message: impl Into<Text>) -> Self {
        Failure::new(code, message).into()
    }

    /// Any other failure. Its text is stored and shown, so it must hold no secret.
    pub fn other(error: impl fmt::Display) -> Self {
        Failure::execution(error).into()
    }
}

impl From<a2a_t_core::Error> for CallbackError {
    fn from(error: a2a_t_core::Error) -> Self {
        Self::business(error.code().as_str(), error.to_string())
    }
}
