//! [`A2aApi`] on top of any binding: tenant, headers, time limits, tracing and checks of replies.

use std::future::ready;
use std::time::{Duration, Instant};

use a2a_spec::{
    A2aApi, A2aError, AgentCard, Binding, CallContext, CancelTaskRequest,
    DeleteTaskPushNotificationConfigRequest, Dialect, ErrorKind, EventStream,
    GetExtendedAgentCardRequest, GetTaskPushNotificationConfigRequest, GetTaskRequest,
    ListTaskPushNotificationConfigsRequest, ListTaskPushNotificationConfigsResponse,
    ListTasksRequest, ListTasksResponse, OnActivity, SendMessageRequest, SendMessageResponse,
    StreamResponse, SubscribeToTaskRequest, Task, TaskId, TaskPushNotificationConfig, Text,
    async_trait,
};
use futures_util::{FutureExt, TryStreamExt};
use http::{HeaderMap, HeaderValue};
use tracing::Instrument;

use super::events::{Watch, check_task};
use super::{Timeouts, invalid_reply, not_sent, unsendable};
use crate::headers;
use crate::operation::{Reply, Request};

/// The client half of a binding.
pub(crate) trait Wire: Send + Sync + 'static {
    fn call(
        &self,
        head: Outgoing,
        request: Request,
    ) -> impl Future<Output = Result<Reply, A2aError>> + Send;
}

/// What goes out beside a request.
#[derive(Clone)]
pub(crate) struct Outgoing {
    pub headers: HeaderMap,
    /// When the reply must be whole, or the stream open. The binding enforces it, because only
    /// the connection knows whether the request had left by then.
    pub answer_by: Option<Instant>,
    /// The caller's own deadline, for a binding that tells the server.
    #[cfg(feature = "grpc")]
    pub deadline: Option<Instant>,
    /// To be told whenever a stream receives bytes.
    pub on_activity: Option<OnActivity>,
}

impl Outgoing {
    fn new(
        call: CallContext,
        dialect: Dialect,
        answer_by: Option<Instant>,
        on_activity: Option<OnActivity>,
    ) -> Result<Self, A2aError> {
        if call.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            let message = "the deadline passed before the request was sent";
            return Err(not_sent(ErrorKind::DeadlineExceeded, message));
        }
        Ok(Self {
            answer_by,
            #[cfg(feature = "grpc")]
            deadline: call.deadline,
            on_activity,
            headers: request_headers(call, dialect)?,
        })
    }
}

pub(super) struct Remote<W> {
    pub wire: W,
    pub binding: Binding,
    pub dialect: Dialect,
    pub tenant: Option<Text>,
    pub timeouts: Timeouts,
}

/// Takes the variant of [`Reply`] that the operation returns.
macro_rules! take {
    ($reply:expr, $variant:pat => $value:expr) => {
        match $reply {
            $variant => Ok($value),
            _ => Err(invalid_reply("it belongs to another operation")),
        }
    };
}

impl<W: Wire> Remote<W> {
    fn unary(
        &self,
        call: CallContext,
        request: Request,
        timeout: Duration,
    ) -> impl Future<Output = Result<Reply, A2aError>> {
        let answer_by = call.deadline.or_else(|| Instant::now().checked_add(timeout));
        self.call(call, request, answer_by, None)
    }

    async fn task(
        &self,
        call: CallContext,
        id: TaskId,
        request: Request,
    ) -> Result<Task, A2aError> {
        let reply = self.unary(call, request, self.timeouts.unary).await?;
        let task = take!(reply, Reply::Task(task) => task)?;
        check_task(&task.id, Some(&id))?;
        Ok(task)
    }

    async fn stream(
        &self,
        mut call: CallContext,
        task: Option<TaskId>,
        request: Request,
    ) -> Result<EventStream, A2aError> {
        let idle = call.idle_timeout.unwrap_or(self.timeouts.stream_idle);
        let watch = Watch::new(idle, call.deadline, task);
        let on_activity = watch.on_activity(call.on_activity.take());
        let reply = self.call(call, request, watch.next_limit(), Some(on_activity)).await?;
        take!(reply, Reply::Events(events) => watch.guard(events))
    }

    // An `async fn` would store the context and the request twice, and every call pays for that.
    fn call(
        &self,
        call: CallContext,
        mut request: Request,
        answer_by: Option<Instant>,
        on_activity: Option<OnActivity>,
    ) -> impl Future<Output = Result<Reply, A2aError>> {
        if self.tenant.is_some() {
            request.tenant_mut().clone_from(&self.tenant);
        }
        let span = tracing::info_span!(
            "a2a.client",
            operation = request.operation().name(),
            binding = self.binding.name(),
            traceparent = call.trace.as_ref().map(tracing::field::display),
        );
        match Outgoing::new(call, self.dialect, answer_by, on_activity) {
            // Boxed, or each future that awaits this one would carry and copy its 2 KiB.
            Ok(head) => Box::pin(self.wire.call(head, request).instrument(span)).left_future(),
            Err(error) => ready(Err(error)).right_future(),
        }
    }
}

/// `historyLength` is applied again to what comes back, since 0.3 cannot ask for no history.
#[async_trait]
impl<W: Wire> A2aApi for Remote<W> {
    async fn send_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        let waits = !request.configuration.return_immediately;
        let timeout = if waits { self.timeouts.blocking_send } else { self.timeouts.unary };
        let history_length = request.configuration.history_length;
        let reply = self.unary(call, Request::SendMessage(request), timeout).await?;
        let mut response = take!(reply, Reply::Sent(response) => response)?;
        if let SendMessageResponse::Task(task) = &mut response {
            check_task(&task.id, None)?;
            task.limit_history(history_length);
        }
        Ok(response)
    }

    async fn send_streaming_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<EventStream, A2aError> {
        let history_length = request.configuration.history_length;
        let events = self.stream(call, None, Request::SendStreamingMessage(request)).await?;
        if history_length.is_none() {
            return Ok(events);
        }
        Ok(Box::pin(events.map_ok(move |mut event| {
            if let StreamResponse::Task(task) = &mut event {
                task.limit_history(history_length);
            }
            event
        })))
    }

    async fn get_task(&self, call: CallContext, request: GetTaskRequest) -> Result<Task, A2aError> {
        let history_length = request.history_length;
        let mut task = self.task(call, request.id.clone(), Request::GetTask(request)).await?;
        task.limit_history(history_length);
        Ok(task)
    }

    async fn list_tasks(
        &self,
        call: CallContext,
        request: ListTasksRequest,
    ) -> Result<ListTasksResponse, A2aError> {
        let reply = self.unary(call, Request::ListTasks(request), self.timeouts.unary).await?;
        let page = take!(reply, Reply::Tasks(page) => page)?;
        page.tasks.iter().try_for_each(|task| check_task(&task.id, None))?;
        Ok(page)
    }

    async fn cancel_task(
        &self,
        call: CallContext,
        request: CancelTaskRequest,
    ) -> Result<Task, A2aError> {
        self.task(call, request.id.clone(), Request::CancelTask(request)).await
    }

    async fn subscribe_to_task(
        &self,
        call: CallContext,
        request: SubscribeToTaskRequest,
    ) -> Result<EventStream, A2aError> {
        self.stream(call, Some(request.id.clone()), Request::SubscribeToTask(request)).await
    }

    async fn create_push_config(
        &self,
        call: CallContext,
        config: TaskPushNotificationConfig,
    ) -> Result<TaskPushNotificationConfig, A2aError> {
        let reply =
            self.unary(call, Request::CreatePushConfig(config), self.timeouts.unary).await?;
        take!(reply, Reply::PushConfig(config) => config)
    }

    async fn get_push_config(
        &self,
        call: CallContext,
        request: GetTaskPushNotificationConfigRequest,
    ) -> Result<TaskPushNotificationConfig, A2aError> {
        let reply = self.unary(call, Request::GetPushConfig(request), self.timeouts.unary).await?;
        take!(reply, Reply::PushConfig(config) => config)
    }

    async fn list_push_configs(
        &self,
        call: CallContext,
        request: ListTaskPushNotificationConfigsRequest,
    ) -> Result<ListTaskPushNotificationConfigsResponse, A2aError> {
        let reply =
            self.unary(call, Request::ListPushConfigs(request), self.timeouts.unary).await?;
        take!(reply, Reply::PushConfigs(page) => page)
    }

    async fn delete_push_config(
        &self,
        call: CallContext,
        request: DeleteTaskPushNotificationConfigRequest,
    ) -> Result<(), A2aError> {
        let request = Request::DeletePushConfig(request);
        take!(self.unary(call, request, self.timeouts.unary).await?, Reply::Empty => ())
    }

    async fn get_extended_agent_card(
        &self,
        call: CallContext,
        request: GetExtendedAgentCardRequest,
    ) -> Result<AgentCard, A2aError> {
        let request = Request::GetExtendedAgentCard(request);
        take!(self.unary(call, request, self.timeouts.unary).await?, Reply::Card(card) => *card)
    }
}

fn request_headers(mut call: CallContext, dialect: Dialect) -> Result<HeaderMap, A2aError> {
    let mut map = std::mem::take(&mut call.headers);
    map.insert(headers::VERSION, HeaderValue::from_static(dialect.version()));
    if !call.extensions.is_empty() {
        let unfit = |uri: &&Text| uri.bytes().any(|byte| byte == b',' || !byte.is_ascii_graphic());
        if let Some(uri) = call.extensions.iter().find(unfit) {
            return Err(unsendable(format_args!("{uri:?} is not an extension's URI")));
        }
        let list = HeaderValue::try_from(call.extensions.join(",")).map_err(unsendable)?;
        map.append(headers::extensions(dialect), list);
    }
    if let Some(trace) = &call.trace {
        map.insert(headers::TRACEPARENT, trace.to_string().try_into().map_err(unsendable)?);
        if let Some(state) = &trace.state {
            map.insert(headers::TRACESTATE, state.as_str().try_into().map_err(unsendable)?);
        }
    }
    Ok(map)
}
