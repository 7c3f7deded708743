//! An agent that will not stop its tasks.

use std::sync::Arc;

use a2a_spec::{
    A2aApi, A2aError, CallContext, CancelTaskRequest, ErrorKind, EventStream, GetTaskRequest,
    ListTasksRequest, ListTasksResponse, SendMessageRequest, SendMessageResponse,
    SubscribeToTaskRequest, Task,
};
use async_trait::async_trait;

use super::Diary;

pub(super) struct Stubborn {
    pub(super) agent: Arc<dyn A2aApi>,
    pub(super) defiance: Defiance,
    pub(super) diary: Diary,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Defiance {
    RefusesCancel,
    /// It answers with the task as it stands.
    IgnoresCancel,
}

#[async_trait]
impl A2aApi for Stubborn {
    async fn cancel_task(
        &self,
        call: CallContext,
        request: CancelTaskRequest,
    ) -> Result<Task, A2aError> {
        self.diary.note(format_args!("{:?}", self.defiance));
        match self.defiance {
            Defiance::RefusesCancel => Err(A2aError::new(ErrorKind::TaskNotCancelable, "not now")),
            Defiance::IgnoresCancel => self.get_task(call, GetTaskRequest::new(request.id)).await,
        }
    }

    async fn send_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        self.agent.send_message(call, request).await
    }

    async fn send_streaming_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<EventStream, A2aError> {
        self.agent.send_streaming_message(call, request).await
    }

    async fn get_task(&self, call: CallContext, request: GetTaskRequest) -> Result<Task, A2aError> {
        self.agent.get_task(call, request).await
    }

    async fn list_tasks(
        &self,
        call: CallContext,
        request: ListTasksRequest,
    ) -> Result<ListTasksResponse, A2aError> {
        self.agent.list_tasks(call, request).await
    }

    async fn subscribe_to_task(
        &self,
        call: CallContext,
        request: SubscribeToTaskRequest,
    ) -> Result<EventStream, A2aError> {
        self.agent.subscribe_to_task(call, request).await
    }
}
