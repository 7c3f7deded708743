//! The parameters of the 0.3 methods, and webhooks.

use serde::{Deserialize, Serialize};

use super::data::Object;
use crate::proto_json::{is_default, optional_count, or_default, unless_default};
use crate::{
    AuthenticationInfo, CancelTaskRequest, DeleteTaskPushNotificationConfigRequest,
    GetExtendedAgentCardRequest, GetTaskPushNotificationConfigRequest, GetTaskRequest,
    ListTaskPushNotificationConfigsRequest, ListTaskPushNotificationConfigsResponse, Metadata,
    SendMessageConfiguration, SendMessageRequest, SubscribeToTaskRequest, TaskId,
    TaskPushNotificationConfig, Text,
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Send {
    message: Object,
    #[serde(deserialize_with = "or_default")]
    configuration: Configuration,
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    metadata: Metadata,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Configuration {
    // Written even when empty, because servers of 0.2 require it.
    #[serde(alias = "accepted_output_modes", deserialize_with = "or_default")]
    accepted_output_modes: Vec<Text>,
    #[serde(alias = "push_notification_config", skip_serializing_if = "Option::is_none")]
    push_notification_config: Option<Webhook>,
    #[serde(
        alias = "history_length",
        deserialize_with = "optional_count",
        skip_serializing_if = "Option::is_none"
    )]
    history_length: Option<u32>,
    blocking: Option<bool>,
}

impl From<&SendMessageRequest> for Send {
    fn from(request: &SendMessageRequest) -> Self {
        let asked = &request.configuration;
        let configuration = Configuration {
            accepted_output_modes: asked.accepted_output_modes.clone(),
            push_notification_config: asked
                .task_push_notification_config
                .as_deref()
                .map(Into::into),
            history_length: limit(asked.history_length),
            blocking: Some(!asked.return_immediately),
        };
        Self {
            message: (&request.message).into(),
            configuration,
            metadata: request.metadata.clone(),
        }
    }
}

impl From<Send> for SendMessageRequest {
    fn from(Send { message, configuration: asked, metadata }: Send) -> Self {
        let webhook = asked.push_notification_config;
        let configuration = SendMessageConfiguration {
            accepted_output_modes: asked.accepted_output_modes,
            task_push_notification_config: webhook.map(|webhook| Box::new(webhook.of_task(None))),
            history_length: limit(asked.history_length),
            return_immediately: asked.blocking == Some(false),
        };
        Self { tenant: None, message: message.into(), configuration, metadata }
    }
}

/// The parameters of every method that names a task by `id`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct TaskParams {
    #[serde(deserialize_with = "or_default")]
    id: TaskId,
    #[serde(
        alias = "history_length",
        deserialize_with = "optional_count",
        skip_serializing_if = "Option::is_none"
    )]
    history_length: Option<u32>,
    #[serde(
        alias = "push_notification_config_id",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    push_notification_config_id: Text,
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    metadata: Metadata,
}

impl From<&GetTaskRequest> for TaskParams {
    fn from(request: &GetTaskRequest) -> Self {
        let history_length = limit(request.history_length);
        Self { id: request.id.clone(), history_length, ..Self::default() }
    }
}

impl From<TaskParams> for GetTaskRequest {
    fn from(params: TaskParams) -> Self {
        Self { tenant: None, id: params.id, history_length: limit(params.history_length) }
    }
}

/// Pairs a request's fields with those of [`TaskParams`].
macro_rules! task_params {
    ($($request:ident { $($field:ident <=> $param:ident),* })*) => {$(
        impl From<&$request> for TaskParams {
            fn from(request: &$request) -> Self {
                Self { $($param: request.$field.clone(),)* ..Self::default() }
            }
        }

        impl From<TaskParams> for $request {
            fn from(params: TaskParams) -> Self {
                Self { $($field: params.$param,)* ..Self::default() }
            }
        }
    )*};
}

task_params! {
    CancelTaskRequest { id <=> id, metadata <=> metadata }
    SubscribeToTaskRequest { id <=> id }
    GetTaskPushNotificationConfigRequest { task_id <=> id, id <=> push_notification_config_id }
    DeleteTaskPushNotificationConfigRequest { task_id <=> id, id <=> push_notification_config_id }
    ListTaskPushNotificationConfigsRequest { task_id <=> id }
}

#[derive(Serialize, Deserialize)]
pub(super) struct NoParams {}

impl From<&GetExtendedAgentCardRequest> for NoParams {
    fn from(_: &GetExtendedAgentCardRequest) -> Self {
        Self {}
    }
}

impl From<NoParams> for GetExtendedAgentCardRequest {
    fn from(_: NoParams) -> Self {
        Self::default()
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct TaskWebhooks(Vec<TaskWebhook>);

impl From<&ListTaskPushNotificationConfigsResponse> for TaskWebhooks {
    fn from(page: &ListTaskPushNotificationConfigsResponse) -> Self {
        Self(page.configs.iter().map(Into::into).collect())
    }
}

impl From<TaskWebhooks> for ListTaskPushNotificationConfigsResponse {
    fn from(webhooks: TaskWebhooks) -> Self {
        Self { configs: webhooks.0.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct TaskWebhook {
    #[serde(alias = "task_id", deserialize_with = "unless_default")]
    task_id: Option<TaskId>,
    #[serde(alias = "push_notification_config")]
    push_notification_config: Webhook,
}

impl From<&TaskPushNotificationConfig> for TaskWebhook {
    fn from(config: &TaskPushNotificationConfig) -> Self {
        Self { task_id: config.task_id.clone(), push_notification_config: config.into() }
    }
}

impl From<TaskWebhook> for TaskPushNotificationConfig {
    fn from(webhook: TaskWebhook) -> Self {
        webhook.push_notification_config.of_task(webhook.task_id)
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Webhook {
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    id: Option<Text>,
    url: Text,
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    token: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    authentication: Option<Authentication>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Authentication {
    #[serde(deserialize_with = "or_default")]
    schemes: Vec<Text>,
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    credentials: Option<Text>,
}

impl Webhook {
    fn of_task(self, task_id: Option<TaskId>) -> TaskPushNotificationConfig {
        let Self { id, url, token, authentication } = self;
        let authentication =
            authentication.map(|Authentication { schemes, credentials }| AuthenticationInfo {
                scheme: schemes.into_iter().next().unwrap_or_default(),
                credentials,
            });
        TaskPushNotificationConfig { tenant: None, id, task_id, url, token, authentication }
    }
}

impl From<&TaskPushNotificationConfig> for Webhook {
    fn from(config: &TaskPushNotificationConfig) -> Self {
        let TaskPushNotificationConfig { id, url, token, authentication, .. } = config.clone();
        let authentication = authentication.map(|AuthenticationInfo { scheme, credentials }| {
            Authentication { schemes: vec![scheme], credentials }
        });
        Self { id, url, token, authentication }
    }
}

/// A `historyLength` of 0 means no limit in 0.3 and no history in 1.0, so it does not carry over.
fn limit(history_length: Option<u32>) -> Option<u32> {
    history_length.filter(|length| *length > 0)
}
