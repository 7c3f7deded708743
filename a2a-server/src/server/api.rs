//! The operations of the protocol.

use std::sync::Arc;

use a2a_spec::{
    A2aApi, A2aError, AgentCard, CallContext, CancelTaskRequest, ErrorKind, EventStream,
    GetExtendedAgentCardRequest, GetTaskRequest, ListTasksRequest, ListTasksResponse, Operation,
    SendMessageRequest, SendMessageResponse, StreamResponse, SubscribeToTaskRequest, Task,
    TaskFold, TaskState, TaskStatus, TaskStatusUpdateEvent, Validate,
};
use async_trait::async_trait;
use futures_util::TryStreamExt;

use super::send::has_ended;
use super::{AgentServer, Core, shutting_down};
use crate::background::uninterrupted;
use crate::store::{
    Condition, Detail, Errand, Owner, Position, Query, TaskKey, micros_at_or_after, settle,
};
use crate::turn::driver::{contained, for_the_log};
use crate::updates::{Until, Updates};
use crate::weight::Weight;

#[async_trait]
impl A2aApi for AgentServer {
    async fn send_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        let history_length = request.configuration.history_length;
        let waits = !request.configuration.return_immediately;
        let (first, mut updates) = self.core.send(call, request, Until::Interrupted).await?;
        if let StreamResponse::Message(reply) = first {
            return Ok(SendMessageResponse::Message(reply));
        }
        let mut fold = TaskFold::default();
        fold.apply(first);
        while waits && let Some(event) = updates.try_next().await? {
            fold.apply(event);
        }
        let mut task = fold.into_task();
        task.limit_history(history_length);
        Ok(SendMessageResponse::Task(task))
    }

    async fn send_streaming_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<EventStream, A2aError> {
        self.core.check_streaming(Operation::SendStreamingMessage)?;
        let (first, updates) = self.core.send(call, request, Until::TurnOver).await?;
        Ok(Box::pin(updates.starting_with(first)))
    }

    async fn get_task(&self, call: CallContext, request: GetTaskRequest) -> Result<Task, A2aError> {
        request.validate()?;
        let key = TaskKey { id: request.id, owner: Owner::of(&call, request.tenant) };
        let mut task = self.core.ledger.read(&key, Detail::Whole).await?.task;
        task.limit_history(request.history_length);
        Ok(task)
    }

    async fn list_tasks(
        &self,
        call: CallContext,
        request: ListTasksRequest,
    ) -> Result<ListTasksResponse, A2aError> {
        request.validate()?;
        let page_size = request.page_size.unwrap_or(ListTasksRequest::DEFAULT_PAGE_SIZE);
        let query = Query {
            owner: Owner::of(&call, request.tenant),
            context_id: request.context_id,
            state: request.status.filter(|state| *state != TaskState::Unspecified),
            since: request.status_timestamp_after.map_or(i64::MIN, micros_at_or_after),
            before: request.page_token.as_deref().map(read_page_token).transpose()?,
            limit: page_size as usize,
            // Stores count whole histories, and events rather than what they add up to.
            max_bytes: 4 * MAX_PAGE_BYTES,
            detail: if request.include_artifacts {
                Detail::Whole
            } else {
                Detail::WithoutArtifacts
            },
        };
        let mut page = self.core.ledger.store.list(&query).await?;
        let found = page.tasks.len();
        page.tasks.iter_mut().for_each(|task| task.limit_history(request.history_length));
        page.tasks.truncate(fitting_a_page(&page.tasks));
        let last = page
            .tasks
            .last()
            .filter(|_| page.has_more || page.tasks.len() < found)
            .map(Position::of);
        Ok(ListTasksResponse {
            next_page_token: last
                .map(|at| format!("{}.{}", at.micros, at.id))
                .unwrap_or_default()
                .into(),
            tasks: page.tasks,
            page_size,
            total_size: page.total.try_into().unwrap_or(i32::MAX).unsigned_abs(),
        })
    }

    async fn cancel_task(
        &self,
        call: CallContext,
        request: CancelTaskRequest,
    ) -> Result<Task, A2aError> {
        request.validate()?;
        let key = TaskKey { id: request.id, owner: Owner::of(&call, request.tenant) };
        let task = uninterrupted(Arc::clone(&self.core).cancel(call, key)).await?;
        match task.status.state {
            TaskState::Canceled => Ok(task),
            state => {
                let ended = has_ended(&task.id, state);
                Err(A2aError::new(ErrorKind::TaskNotCancelable, ended.message()))
            }
        }
    }

    async fn subscribe_to_task(
        &self,
        call: CallContext,
        request: SubscribeToTaskRequest,
    ) -> Result<EventStream, A2aError> {
        self.core.check_streaming(Operation::SubscribeToTask)?;
        request.validate()?;
        let ledger = &self.core.ledger;
        let key = TaskKey { id: request.id, owner: Owner::of(&call, request.tenant) };
        let (record, reader) = ledger.follow(&ledger.feeds.open(key)).await?;
        // Checked after joining, so that a shutdown either ends the stream or is seen here.
        if self.core.stopping.is_cancelled() {
            return Err(shutting_down());
        }
        if record.task.status.state.is_terminal() {
            return Err(has_ended(&record.task.id, record.task.status.state));
        }
        let updates = Updates::new(reader, Until::Ended, call.deadline);
        Ok(Box::pin(updates.starting_with(StreamResponse::Task(record.task))))
    }

    #[cfg(feature = "push")]
    async fn create_push_config(
        &self,
        call: CallContext,
        config: a2a_spec::TaskPushNotificationConfig,
    ) -> Result<a2a_spec::TaskPushNotificationConfig, A2aError> {
        self.core.create_webhook(call, config).await
    }

    #[cfg(feature = "push")]
    async fn get_push_config(
        &self,
        call: CallContext,
        request: a2a_spec::GetTaskPushNotificationConfigRequest,
    ) -> Result<a2a_spec::TaskPushNotificationConfig, A2aError> {
        self.core.get_webhook(call, request).await
    }

    #[cfg(feature = "push")]
    async fn list_push_configs(
        &self,
        call: CallContext,
        request: a2a_spec::ListTaskPushNotificationConfigsRequest,
    ) -> Result<a2a_spec::ListTaskPushNotificationConfigsResponse, A2aError> {
        self.core.list_webhooks(call, request).await
    }

    #[cfg(feature = "push")]
    async fn delete_push_config(
        &self,
        call: CallContext,
        request: a2a_spec::DeleteTaskPushNotificationConfigRequest,
    ) -> Result<(), A2aError> {
        self.core.delete_webhook(call, request).await
    }

    async fn get_extended_agent_card(
        &self,
        _call: CallContext,
        _request: GetExtendedAgentCardRequest,
    ) -> Result<AgentCard, A2aError> {
        if self.core.card.capabilities.extended_agent_card != Some(true) {
            return Err(Operation::GetExtendedAgentCard.unsupported());
        }
        self.core.extended_card.clone().ok_or_else(|| {
            let message = "this agent declares an extended card and has none";
            A2aError::new(ErrorKind::ExtendedAgentCardNotConfigured, message)
        })
    }
}

impl Core {
    fn check_streaming(&self, operation: Operation) -> Result<(), A2aError> {
        if self.card.streams() { Ok(()) } else { Err(operation.unsupported()) }
    }

    /// Cancels the task unless it has ended, and returns it either way.
    async fn cancel(self: Arc<Self>, call: CallContext, key: TaskKey) -> Result<Task, A2aError> {
        let ledger = &self.ledger;
        let before = ledger.read(&key, Detail::WithoutArtifacts).await?.task;
        if !before.status.state.is_terminal()
            && let Err(error) = contained(self.agent.canceling(&call, &before)).await
        {
            let error = for_the_log(&*error);
            tracing::error!(task = %before.id, %error, "the agent failed to take a cancel");
            return Err(A2aError::new(ErrorKind::Unavailable, "the task cannot be canceled now"));
        }
        let canceled = StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
            task_id: before.id.clone(),
            context_id: before.context_id.clone(),
            status: TaskStatus::now(TaskState::Canceled),
            ..TaskStatusUpdateEvent::default()
        });
        let feed = ledger.feeds.open(key);
        let ended_it = ledger.append(&feed, None, Condition::Any, vec![canceled.clone()]).await?;
        let after = ledger.read(&feed.key, Detail::Whole).await.map(|record| record.task);
        if ended_it {
            let task = after.clone().unwrap_or_else(|_| {
                let mut fold = TaskFold::new(before);
                fold.apply(canceled);
                fold.into_task()
            });
            self.errands.spawn(Arc::clone(&self).clean_up(call, feed.key.clone(), task));
        }
        after
    }

    pub(super) async fn clean_up(self: Arc<Self>, call: CallContext, key: TaskKey, task: Task) {
        let hook = async {
            match task.status.state {
                TaskState::Canceled => self.agent.canceled(call, task).await,
                _ => self.agent.abandoned(call, task).await,
            }
        };
        if let Err(error) = contained(hook).await {
            let error = for_the_log(&*error);
            tracing::error!(task = %key.id, %error, "the agent failed to clean up");
        }
        settle(&*self.ledger.store, &key, Errand::CleanUp).await;
    }
}

/// How many of `tasks` make a page that clients can read. The first always goes.
fn fitting_a_page(tasks: &[Task]) -> usize {
    let mut bytes = 0;
    let fitting = tasks.iter().take_while(|task| {
        // Messages share the context id in memory, but each spells it out.
        bytes += task.weight() + task.history.len() * task.context_id.len();
        bytes <= MAX_PAGE_BYTES
    });
    fitting.count().max(1)
}

fn read_page_token(token: &str) -> Result<Position, A2aError> {
    token
        .split_once('.')
        .and_then(|(micros, id)| Some(Position { micros: micros.parse().ok()?, id: id.into() }))
        .ok_or_else(|| A2aError::invalid_field("pageToken", "is not a token of this agent"))
}

/// Escapes in JSON and numbers in protobuf take up to six times as much, and clients read 16 MiB.
const MAX_PAGE_BYTES: usize = 2 << 20;
