//! Webhooks for a task's events.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::proto_json::{count, is_default, or_default, unless_default};
use crate::{TaskId, Text};

/// A webhook to which a task's events are posted.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TaskPushNotificationConfig {
    /// The routing key of the chosen interface.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Text>,
    /// Unique within the task. The server assigns a missing one.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub id: Option<Text>,
    /// The task; unset inside a send.
    #[serde(
        alias = "task_id",
        deserialize_with = "unless_default",
        skip_serializing_if = "Option::is_none"
    )]
    pub task_id: Option<TaskId>,
    /// Where to post.
    #[serde(deserialize_with = "or_default")]
    pub url: Text,
    /// A secret sent back with each delivery.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub token: Option<Text>,
    /// The `Authorization` header of each delivery.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authentication: Option<AuthenticationInfo>,
}

/// Leaves out the token, and the URL, which often embeds one.
impl fmt::Debug for TaskPushNotificationConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskPushNotificationConfig")
            .field("tenant", &self.tenant)
            .field("id", &self.id)
            .field("task_id", &self.task_id)
            .field("authentication", &self.authentication)
            .finish_non_exhaustive()
    }
}

/// How an agent authenticates to a webhook.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AuthenticationInfo {
    /// An HTTP authentication scheme, such as `Bearer`.
    #[serde(deserialize_with = "or_default")]
    pub scheme: Text,
    /// What follows the scheme in the header.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub credentials: Option<Text>,
}

/// Leaves out the credentials.
impl fmt::Debug for AuthenticationInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AuthenticationInfo").field("scheme", &self.scheme).finish_non_exhaustive()
    }
}

/// The parameters of `GetTaskPushNotificationConfig`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GetTaskPushNotificationConfigRequest {
    /// The routing key of the chosen interface.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Text>,
    /// The task.
    #[serde(alias = "task_id", deserialize_with = "or_default")]
    pub task_id: TaskId,
    /// The webhook to read.
    #[serde(deserialize_with = "or_default")]
    pub id: Text,
}

/// The parameters of `DeleteTaskPushNotificationConfig`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DeleteTaskPushNotificationConfigRequest {
    /// The routing key of the chosen interface.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Text>,
    /// The task.
    #[serde(alias = "task_id", deserialize_with = "or_default")]
    pub task_id: TaskId,
    /// The webhook to remove.
    #[serde(deserialize_with = "or_default")]
    pub id: Text,
}

/// The parameters of `ListTaskPushNotificationConfigs`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ListTaskPushNotificationConfigsRequest {
    /// The routing key of the chosen interface.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Text>,
    /// The task.
    #[serde(alias = "task_id", deserialize_with = "or_default")]
    pub task_id: TaskId,
    /// The most webhooks to return; 0 leaves it to the server.
    #[serde(alias = "page_size", deserialize_with = "count", skip_serializing_if = "is_default")]
    pub page_size: u32,
    /// The `nextPageToken` of the page before.
    #[serde(
        alias = "page_token",
        deserialize_with = "unless_default",
        skip_serializing_if = "Option::is_none"
    )]
    pub page_token: Option<Text>,
}

/// One page of a task's webhooks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ListTaskPushNotificationConfigsResponse {
    /// The page.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub configs: Vec<TaskPushNotificationConfig>,
    /// Leads to the next page; empty on the last.
    #[serde(
        alias = "next_page_token",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub next_page_token: Text,
}
