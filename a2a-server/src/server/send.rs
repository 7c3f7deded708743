//! From a message to a running turn.

use std::error::Error;
use std::sync::Arc;
use std::time::Instant;

use a2a_spec::{
    A2aError, CallContext, Delivery, ErrorKind, Metadata, SendMessageRequest, StreamResponse, Task,
    TaskFold, TaskId, TaskState,
};
use futures_util::TryStreamExt;

use super::{Core, admission};
use crate::background::{detach, uninterrupted};
use crate::feed::{Feed, Reader};
use crate::store::{Condition, Owner, Record, TaskKey, Webhook, WebhookPut};
use crate::turn::driver::{Driver, Start};
use crate::turn::{Turn, TurnError};
use crate::updates::{Until, Updates};
use crate::weight::Weight;

/// Whether a send was refused because its task is still working on an earlier message.
pub fn is_busy(error: &A2aError) -> bool {
    error.source().is_some_and(|source| source.is::<Busy>())
}

#[derive(Debug, thiserror::Error)]
#[error("the task is still working on an earlier message")]
struct Busy;

impl Core {
    /// Starts a turn. The updates begin with the task or the direct reply, which is returned apart.
    pub(super) async fn send(
        self: &Arc<Self>,
        call: CallContext,
        mut request: SendMessageRequest,
        until: Until,
    ) -> Result<(StreamResponse, Updates), A2aError> {
        admission::check(&self.card, &call, &request)?;
        let (deadline, history_length) = (call.deadline, request.configuration.history_length);
        // Taken out, so that its credentials do not reach the agent.
        let webhook = match request.configuration.task_push_notification_config.take() {
            #[cfg(feature = "push")]
            Some(mut config) => Some(self.register_webhook(&call, &mut config)?),
            #[cfg(not(feature = "push"))]
            Some(_) => return Err(a2a_spec::Operation::CreatePushConfig.unsupported()),
            None => None,
        };
        let owner = Owner::of(&call, request.tenant.clone());
        let (mut first, updates) = if let Some(id) = request.message.task_id.clone() {
            let feed = self.ledger.feeds.open(TaskKey { id, owner });
            let (task, reader) = Box::pin(self.follow_up(feed, call, request, webhook)).await?;
            (StreamResponse::Task(task), Updates::new(reader, until, deadline))
        } else {
            let reader = self.start_task(owner, call, request, webhook)?;
            let mut updates = Updates::new(reader, until, deadline);
            let first = updates.try_next().await?;
            (first.ok_or_else(|| A2aError::internal("a turn ended without an event"))?, updates)
        };
        if let StreamResponse::Task(task) = &mut first {
            task.limit_history(history_length);
        }
        Ok((first, updates))
    }

    /// Records `events` as the start of the driver's turn and runs it, unless the task has moved on
    /// from `version`.
    pub(super) async fn take_over(
        driver: Driver,
        version: u64,
        events: Vec<StreamResponse>,
        start: fn(u64) -> Start,
    ) -> Result<bool, A2aError> {
        let start = start(version + events.len() as u64);
        uninterrupted(async move {
            let (ledger, condition) = (&driver.core.ledger, Condition::Version(version));
            match ledger.append(&driver.feed, Some(&driver.turn), condition, events).await {
                Ok(false) => Ok(false),
                Ok(true) => {
                    driver.start(start);
                    Ok(true)
                }
                Err(error) => {
                    let unavailable = A2aError::from(error.clone());
                    detach(Box::pin(async move { driver.give_up(error).await }));
                    Err(unavailable)
                }
            }
        })
        .await
    }

    fn start_task(
        self: &Arc<Self>,
        owner: Owner,
        call: CallContext,
        request: SendMessageRequest,
        webhook: Option<Webhook>,
    ) -> Result<Reader, A2aError> {
        let running = self.admit_turn()?;
        let turn = Turn::new(call, request, None, self.limits.max_task_bytes);
        let feed = self.ledger.feeds.open(TaskKey { id: turn.task_id().clone(), owner });
        *feed.turn.lock() = Some(turn.clone());
        let reader = feed.join()?;
        let driver = Driver { core: Arc::clone(self), feed, turn, _running: running };
        driver.start(Start::NewTask(webhook));
        Ok(reader)
    }

    async fn follow_up(
        self: &Arc<Self>,
        feed: Arc<Feed>,
        call: CallContext,
        request: SendMessageRequest,
        webhook: Option<Webhook>,
    ) -> Result<(Task, Reader), A2aError> {
        let patience = Instant::now().checked_add(self.limits.busy_wait);
        let patience = patience.into_iter().chain(call.deadline).min();
        loop {
            let (Record { task, version }, reader) =
                self.await_interruption(&feed, &request, patience).await.map_err(not_taken)?;
            let running = self.admit_turn()?;
            if let Some(webhook) = &webhook {
                self.put_webhook(&feed.key, webhook).await.map_err(not_taken)?;
            }
            let max_bytes = self.limits.max_task_bytes;
            let turn = Turn::new(call.clone(), request.clone(), Some(task.clone()), max_bytes);
            let events = vec![
                StreamResponse::Message(turn.message().clone()),
                turn.status_event(TaskState::Working, None, Metadata::new()),
            ];
            let mut fold = TaskFold::new(task);
            events.iter().for_each(|event| fold.apply_borrowed(event));
            let (core, feed) = (Arc::clone(self), Arc::clone(&feed));
            let driver = Driver { core, feed, turn, _running: running };
            if Self::take_over(driver, version, events, Start::FollowUp).await? {
                return Ok((fold.into_task(), reader));
            }
        }
    }

    pub(super) async fn put_webhook(&self, key: &TaskKey, new: &Webhook) -> Result<(), A2aError> {
        match self.ledger.store.put_webhook(key, new, MAX_WEBHOOKS).await? {
            WebhookPut::Stored => Ok(()),
            WebhookPut::NoTask => Err(A2aError::task_not_found(&key.id)),
            WebhookPut::TooMany => {
                let message = format!("a task can have {MAX_WEBHOOKS} webhooks");
                Err(A2aError::new(ErrorKind::ResourceExhausted, message))
            }
        }
    }

    /// The task, once it waits for a message and can take this one.
    async fn await_interruption(
        &self,
        feed: &Arc<Feed>,
        request: &SendMessageRequest,
        patience: Option<Instant>,
    ) -> Result<(Record, Reader), A2aError> {
        loop {
            let (record, reader) = self.ledger.follow(feed).await?;
            let (task, message) = (&record.task, &request.message);
            if message.context_id.as_ref().is_some_and(|id| *id != task.context_id) {
                let problem = "is not the context of the task";
                return Err(A2aError::invalid_field("message.contextId", problem));
            }
            if task.status.state.is_terminal() {
                return Err(has_ended(&task.id, task.status.state));
            }
            let limit = self.limits.max_task_bytes;
            if task.weight() + message.weight() > limit {
                let message = TurnError::TooLarge { limit }.to_string();
                return Err(A2aError::new(ErrorKind::ResourceExhausted, message));
            }
            if task.status.state.is_interrupted() {
                return Ok((record, reader));
            }
            let updates = Updates::new(reader, Until::Interrupted, patience);
            match updates.try_for_each(async |_| Ok(())).await {
                Err(error) if error.kind() == ErrorKind::DeadlineExceeded => {
                    let busy = A2aError::new(ErrorKind::UnsupportedOperation, Busy.to_string());
                    return Err(busy.with_source(Busy));
                }
                waited => waited?,
            }
        }
    }
}

pub(super) fn has_ended(id: &TaskId, state: TaskState) -> A2aError {
    A2aError::new(ErrorKind::UnsupportedOperation, format!("task {id:?} has ended as {state}"))
}

/// Marks a failure from before the message was recorded, so that the client may send it again.
fn not_taken(error: A2aError) -> A2aError {
    error.with_delivery(Delivery::Refused)
}

const MAX_WEBHOOKS: usize = 10;
