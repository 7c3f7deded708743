//! An agent whose calls carry credentials.

use std::sync::Arc;

use a2a_spec::{
    A2aApi, A2aError, AgentCard, CallContext, CancelTaskRequest,
    DeleteTaskPushNotificationConfigRequest, Delivery, ErrorKind, EventStream,
    GetExtendedAgentCardRequest, GetTaskPushNotificationConfigRequest, GetTaskRequest,
    ListTaskPushNotificationConfigsRequest, ListTaskPushNotificationConfigsResponse,
    ListTasksRequest, ListTasksResponse, SendMessageRequest, SendMessageResponse,
    SubscribeToTaskRequest, Task, TaskPushNotificationConfig,
};
use a2a_transport::net::SentSecrets;
use async_trait::async_trait;
use futures_util::TryStreamExt;

use super::headers::{HeaderPlan, Presented};

pub(super) struct Authenticated {
    pub(super) inner: Arc<dyn A2aApi>,
    pub(super) plan: HeaderPlan,
}

impl Authenticated {
    /// Makes the call, and makes it once more if the agent refused a token that can be renewed.
    async fn call<R: Clone, T, F: Future<Output = Result<T, A2aError>>>(
        &self,
        mut call: CallContext,
        request: R,
        send: impl Fn(CallContext, R) -> F,
    ) -> Result<(T, SentSecrets), A2aError> {
        let own_headers = call.headers.clone();
        let mut presented = self.authenticate(&mut call).await?;
        if !presented.renewable.is_empty() {
            match send(call.clone(), request.clone()).await {
                Err(error) if is_unauthenticated(&error) => presented.forget(),
                outcome => return finish(outcome, presented.secrets),
            }
            call.headers = own_headers;
            presented = self.authenticate(&mut call).await?;
        }
        finish(send(call, request).await, presented.secrets)
    }

    async fn authenticate(&self, call: &mut CallContext) -> Result<Presented, A2aError> {
        let deadline = call.deadline;
        let applied = self.plan.apply(&mut call.headers);
        let Some(deadline) = deadline else { return applied.await };
        tokio::time::timeout_at(deadline.into(), applied).await.unwrap_or_else(|_| {
            Err(self.plan.refusal(ErrorKind::DeadlineExceeded, "the call's time ran out"))
        })
    }
}

macro_rules! operations {
    (
        unary { $($unary:ident($request:ty) -> $reply:ty;)* }
        streaming { $($streaming:ident($opening:ty);)* }
    ) => {
        #[async_trait]
        impl A2aApi for Authenticated {
            $(async fn $unary(&self, call: CallContext, request: $request) -> Result<$reply, A2aError> {
                Ok(self.call(call, request, |call, request| self.inner.$unary(call, request)).await?.0)
            })*

            $(async fn $streaming(&self, call: CallContext, request: $opening) -> Result<EventStream, A2aError> {
                let open = |call, request| self.inner.$streaming(call, request);
                let (events, secrets) = self.call(call, request, open).await?;
                Ok(Box::pin(events.map_err(move |error| mask(error, &secrets))))
            })*
        }
    };
}

operations! {
    unary {
        send_message(SendMessageRequest) -> SendMessageResponse;
        get_task(GetTaskRequest) -> Task;
        list_tasks(ListTasksRequest) -> ListTasksResponse;
        cancel_task(CancelTaskRequest) -> Task;
        create_push_config(TaskPushNotificationConfig) -> TaskPushNotificationConfig;
        get_push_config(GetTaskPushNotificationConfigRequest) -> TaskPushNotificationConfig;
        list_push_configs(ListTaskPushNotificationConfigsRequest) -> ListTaskPushNotificationConfigsResponse;
        delete_push_config(DeleteTaskPushNotificationConfigRequest) -> ();
        get_extended_agent_card(GetExtendedAgentCardRequest) -> AgentCard;
    }
    streaming {
        send_streaming_message(SendMessageRequest);
        subscribe_to_task(SubscribeToTaskRequest);
    }
}

/// A 401 that came instead of any work, so that the request is safe to repeat.
fn is_unauthenticated(error: &A2aError) -> bool {
    error.kind() == ErrorKind::Unauthenticated && error.delivery() == Delivery::Refused
}

fn finish<T>(
    outcome: Result<T, A2aError>,
    secrets: SentSecrets,
) -> Result<(T, SentSecrets), A2aError> {
    match outcome {
        Ok(reply) => Ok((reply, secrets)),
        Err(error) => Err(mask(error, &secrets)),
    }
}

/// Agents quote the tokens that they refuse, in the message or anywhere in the details.
fn mask(error: A2aError, secrets: &SentSecrets) -> A2aError {
    let whole = serde_json::to_string(&error).unwrap_or_default();
    let masked = secrets.mask(&whole);
    if masked == whole {
        return error;
    }
    serde_json::from_str(&masked).unwrap_or_else(|_| {
        A2aError::new(error.kind(), secrets.mask(error.message())).with_delivery(error.delivery())
    })
}
