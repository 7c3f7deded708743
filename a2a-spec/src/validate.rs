//! The protocol's rules for requests, which reading alone does not enforce.

use crate::{
    A2aError, CancelTaskRequest, DeleteTaskPushNotificationConfigRequest,
    GetTaskPushNotificationConfigRequest, GetTaskRequest, ListTaskPushNotificationConfigsRequest,
    ListTasksRequest, Role, SendMessageRequest, SubscribeToTaskRequest, TaskPushNotificationConfig,
};

/// A request that a server checks before acting on it.
pub trait Validate {
    /// Fails with invalid params, naming the first field that breaks a rule.
    fn validate(&self) -> Result<(), A2aError>;
}

impl Validate for SendMessageRequest {
    fn validate(&self) -> Result<(), A2aError> {
        required("message.messageId", &self.message.message_id)?;
        check(self.message.role != Role::Unspecified, "message.role", "is required")?;
        check(!self.message.parts.is_empty(), "message.parts", "needs at least one part")?;
        match &self.configuration.task_push_notification_config {
            Some(config) => required("configuration.taskPushNotificationConfig.url", &config.url),
            None => Ok(()),
        }
    }
}

impl Validate for ListTasksRequest {
    fn validate(&self) -> Result<(), A2aError> {
        let in_range = self.page_size.is_none_or(|size| (1..=Self::MAX_PAGE_SIZE).contains(&size));
        check(in_range, "pageSize", "must be from 1 to 100")
    }
}

impl Validate for TaskPushNotificationConfig {
    fn validate(&self) -> Result<(), A2aError> {
        required("taskId", self.task_id.as_deref().unwrap_or_default())?;
        required("url", &self.url)
    }
}

macro_rules! requires {
    ($($request:ty { $($field:ident: $name:literal),* })*) => {$(
        impl Validate for $request {
            fn validate(&self) -> Result<(), A2aError> {
                $(required($name, &self.$field)?;)*
                Ok(())
            }
        }
    )*};
}

requires! {
    GetTaskRequest { id: "id" }
    CancelTaskRequest { id: "id" }
    SubscribeToTaskRequest { id: "id" }
    GetTaskPushNotificationConfigRequest { task_id: "taskId", id: "id" }
    DeleteTaskPushNotificationConfigRequest { task_id: "taskId", id: "id" }
    ListTaskPushNotificationConfigsRequest { task_id: "taskId" }
}

fn required(field: &str, value: &str) -> Result<(), A2aError> {
    check(!value.is_empty(), field, "is required")
}

fn check(holds: bool, field: &str, description: &str) -> Result<(), A2aError> {
    if holds { Ok(()) } else { Err(A2aError::invalid_field(field, description)) }
}
