//! The parameters of the operations on messages, tasks and cards.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::proto_json::{count, is_default, optional_count, or_default, unless_default};
use crate::{
    ContextId, Message, Metadata, Task, TaskId, TaskPushNotificationConfig, TaskState, Text,
    Timestamp,
};

/// The parameters of both kinds of send.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SendMessageRequest {
    /// The routing key of the chosen interface.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Text>,
    /// What to say.
    #[serde(deserialize_with = "or_default")]
    pub message: Message,
    /// How to answer.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub configuration: SendMessageConfiguration,
    /// Data about this request alone.
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
}

impl SendMessageRequest {
    /// A blocking send of `message`.
    pub fn new(message: Message) -> Self {
        Self { message, ..Self::default() }
    }

    /// Asks for the task as soon as it exists.
    #[must_use]
    pub fn returning_immediately(mut self) -> Self {
        self.configuration.return_immediately = true;
        self
    }
}

/// How an agent should answer a send.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SendMessageConfiguration {
    /// The media types that the client can read.
    #[serde(
        alias = "accepted_output_modes",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub accepted_output_modes: Vec<Text>,
    /// A webhook for the task's events.
    #[serde(alias = "task_push_notification_config", skip_serializing_if = "Option::is_none")]
    pub task_push_notification_config: Option<Box<TaskPushNotificationConfig>>,
    /// How many of the newest messages to return; unset for all.
    #[serde(
        alias = "history_length",
        deserialize_with = "optional_count",
        skip_serializing_if = "Option::is_none"
    )]
    pub history_length: Option<u32>,
    /// Whether to return once the task exists instead of once it ends or waits.
    #[serde(
        alias = "return_immediately",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub return_immediately: bool,
}

/// The parameters of `GetTask`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GetTaskRequest {
    /// The routing key of the chosen interface.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Text>,
    /// The task to read.
    #[serde(deserialize_with = "or_default")]
    pub id: TaskId,
    /// How many of the newest messages to return; unset for all.
    #[serde(
        alias = "history_length",
        deserialize_with = "optional_count",
        skip_serializing_if = "Option::is_none"
    )]
    pub history_length: Option<u32>,
}

/// The parameters of `CancelTask`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CancelTaskRequest {
    /// The routing key of the chosen interface.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Text>,
    /// The task to cancel.
    #[serde(deserialize_with = "or_default")]
    pub id: TaskId,
    /// Data about this request alone.
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
}

/// The parameters of `SubscribeToTask`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SubscribeToTaskRequest {
    /// The routing key of the chosen interface.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Text>,
    /// The task to follow.
    #[serde(deserialize_with = "or_default")]
    pub id: TaskId,
}

macro_rules! addressed_to_a_task {
    ($($request:ident),*) => {$(
        impl $request {
            /// A request for the task `id`, with no options.
            pub fn new(id: impl Into<TaskId>) -> Self {
                Self { id: id.into(), ..Self::default() }
            }
        }
    )*};
}

addressed_to_a_task!(GetTaskRequest, CancelTaskRequest, SubscribeToTaskRequest);

/// The parameters of `ListTasks`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ListTasksRequest {
    /// The routing key of the chosen interface.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Text>,
    /// Only tasks of this conversation.
    #[serde(
        alias = "context_id",
        deserialize_with = "unless_default",
        skip_serializing_if = "Option::is_none"
    )]
    pub context_id: Option<ContextId>,
    /// Only tasks in this state.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub status: Option<TaskState>,
    /// From 1 to 100; unset for 50.
    #[serde(
        alias = "page_size",
        deserialize_with = "optional_count",
        skip_serializing_if = "Option::is_none"
    )]
    pub page_size: Option<u32>,
    /// The `nextPageToken` of the page before.
    #[serde(
        alias = "page_token",
        deserialize_with = "unless_default",
        skip_serializing_if = "Option::is_none"
    )]
    pub page_token: Option<Text>,
    /// How many of each task's newest messages to return; unset for all.
    #[serde(
        alias = "history_length",
        deserialize_with = "optional_count",
        skip_serializing_if = "Option::is_none"
    )]
    pub history_length: Option<u32>,
    /// Only tasks whose status was reached at or after this time.
    #[serde(alias = "status_timestamp_after", skip_serializing_if = "Option::is_none")]
    pub status_timestamp_after: Option<Timestamp>,
    /// Whether to return artifacts.
    #[serde(
        alias = "include_artifacts",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub include_artifacts: bool,
}

impl ListTasksRequest {
    /// The page size of a request that names none.
    pub const DEFAULT_PAGE_SIZE: u32 = 50;
    /// The largest page that may be asked for.
    pub const MAX_PAGE_SIZE: u32 = 100;
}

/// One page of tasks, most recently updated first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ListTasksResponse {
    /// The page.
    #[serde(deserialize_with = "or_default")]
    pub tasks: Vec<Task>,
    /// Leads to the next page; empty on the last.
    #[serde(alias = "next_page_token", deserialize_with = "or_default")]
    pub next_page_token: Text,
    /// The page size that was applied.
    #[serde(alias = "page_size", deserialize_with = "count")]
    pub page_size: u32,
    /// How many tasks match, over all pages.
    #[serde(alias = "total_size", deserialize_with = "count")]
    pub total_size: u32,
}

/// The parameters of `GetExtendedAgentCard`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GetExtendedAgentCardRequest {
    /// The routing key of the chosen interface.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Text>,
}
