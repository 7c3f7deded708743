//! The one seam between callers, bindings and agents.

use std::pin::Pin;
use std::sync::Arc;

use async_trait::async_trait;
use futures_core::Stream;

use crate::{
    A2aError, AgentCard, CallContext, CancelTaskRequest, DeleteTaskPushNotificationConfigRequest,
    ErrorKind, GetExtendedAgentCardRequest, GetTaskPushNotificationConfigRequest, GetTaskRequest,
    ListTaskPushNotificationConfigsRequest, ListTaskPushNotificationConfigsResponse,
    ListTasksRequest, ListTasksResponse, SendMessageRequest, SendMessageResponse, StreamResponse,
    SubscribeToTaskRequest, Task, TaskPushNotificationConfig,
};

/// The eleven operations of A2A.
///
/// Every client binding implements it and every server binding serves it, so a caller cannot tell
/// an agent in this process from a remote one. Optional operations default to the error that the
/// protocol prescribes for a missing capability.
#[async_trait]
pub trait A2aApi: Send + Sync + 'static {
    /// Sends a message and, by default, waits until its task ends or needs the caller.
    async fn send_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError>;

    /// Sends a message and streams one reply, or the task and then its updates.
    async fn send_streaming_message(
        &self,
        _call: CallContext,
        _request: SendMessageRequest,
    ) -> Result<EventStream, A2aError> {
        Err(Operation::SendStreamingMessage.unsupported())
    }

    /// Reads a task.
    async fn get_task(&self, call: CallContext, request: GetTaskRequest) -> Result<Task, A2aError>;

    /// Lists the caller's tasks, most recently updated first.
    async fn list_tasks(
        &self,
        _call: CallContext,
        _request: ListTasksRequest,
    ) -> Result<ListTasksResponse, A2aError> {
        Err(Operation::ListTasks.unsupported())
    }

    /// Cancels a task and returns it.
    async fn cancel_task(
        &self,
        call: CallContext,
        request: CancelTaskRequest,
    ) -> Result<Task, A2aError>;

    /// Streams an unfinished task as it stands, then its updates.
    async fn subscribe_to_task(
        &self,
        _call: CallContext,
        _request: SubscribeToTaskRequest,
    ) -> Result<EventStream, A2aError> {
        Err(Operation::SubscribeToTask.unsupported())
    }

    /// Adds a webhook to a task.
    async fn create_push_config(
        &self,
        _call: CallContext,
        _config: TaskPushNotificationConfig,
    ) -> Result<TaskPushNotificationConfig, A2aError> {
        Err(Operation::CreatePushConfig.unsupported())
    }

    /// Reads a webhook.
    async fn get_push_config(
        &self,
        _call: CallContext,
        _request: GetTaskPushNotificationConfigRequest,
    ) -> Result<TaskPushNotificationConfig, A2aError> {
        Err(Operation::GetPushConfig.unsupported())
    }

    /// Lists a task's webhooks.
    async fn list_push_configs(
        &self,
        _call: CallContext,
        _request: ListTaskPushNotificationConfigsRequest,
    ) -> Result<ListTaskPushNotificationConfigsResponse, A2aError> {
        Err(Operation::ListPushConfigs.unsupported())
    }

    /// Removes a webhook. Removing one that is gone succeeds.
    async fn delete_push_config(
        &self,
        _call: CallContext,
        _request: DeleteTaskPushNotificationConfigRequest,
    ) -> Result<(), A2aError> {
        Err(Operation::DeletePushConfig.unsupported())
    }

    /// Reads the card that the agent shows to authenticated callers.
    async fn get_extended_agent_card(
        &self,
        _call: CallContext,
        _request: GetExtendedAgentCardRequest,
    ) -> Result<AgentCard, A2aError> {
        Err(Operation::GetExtendedAgentCard.unsupported())
    }
}

/// The events of a streaming operation. An error is its last item. Dropping it hangs up, which
/// does not cancel the task.
pub type EventStream = Pin<Box<dyn Stream<Item = Result<StreamResponse, A2aError>> + Send>>;

/// Turns a card into a way to call its agent.
///
/// Any `Fn(&AgentCard) -> Result<Arc<dyn A2aApi>, A2aError>` is one.
pub trait Connector: Send + Sync + 'static {
    /// Picks an interface of `card`. It does no I/O: connections open on first use.
    fn connect(&self, card: &AgentCard) -> Result<Arc<dyn A2aApi>, A2aError>;
}

impl<F> Connector for F
where
    F: Fn(&AgentCard) -> Result<Arc<dyn A2aApi>, A2aError> + Send + Sync + 'static,
{
    fn connect(&self, card: &AgentCard) -> Result<Arc<dyn A2aApi>, A2aError> {
        self(card)
    }
}

macro_rules! operations {
    ($($operation:ident = $name:literal,)*) => {
        /// Names a method of [`A2aApi`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Operation {
            $(#[doc = concat!("`", $name, "`.")] $operation,)*
        }

        impl Operation {
            /// All eleven.
            pub const ALL: [Self; 11] = [$(Self::$operation),*];

            /// The method's name on JSON-RPC and gRPC.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$operation => $name,)* }
            }

            /// The operation with this name on JSON-RPC and gRPC.
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$operation),)* _ => None }
            }
        }
    };
}

operations! {
    SendMessage = "SendMessage",
    SendStreamingMessage = "SendStreamingMessage",
    GetTask = "GetTask",
    ListTasks = "ListTasks",
    CancelTask = "CancelTask",
    SubscribeToTask = "SubscribeToTask",
    CreatePushConfig = "CreateTaskPushNotificationConfig",
    GetPushConfig = "GetTaskPushNotificationConfig",
    ListPushConfigs = "ListTaskPushNotificationConfigs",
    DeletePushConfig = "DeleteTaskPushNotificationConfig",
    GetExtendedAgentCard = "GetExtendedAgentCard",
}

impl Operation {
    /// The error of an agent that lacks the operation.
    pub fn unsupported(self) -> A2aError {
        let kind = match self {
            Self::CreatePushConfig
            | Self::GetPushConfig
            | Self::ListPushConfigs
            | Self::DeletePushConfig => ErrorKind::PushNotificationNotSupported,
            _ => ErrorKind::UnsupportedOperation,
        };
        A2aError::new(kind, format!("this agent does not support {}", self.name()))
    }
}
