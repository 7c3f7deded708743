//! Runs a turn: the agent's work beside the storing of what it writes.

use std::any::Any;
use std::error::Error;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;

use a2a_spec::{A2aError, Delivery, Metadata, StreamResponse, TaskState, redact};
use futures_util::FutureExt;
use futures_util::future::{Either, join, select};
use tokio_util::task::task_tracker::TaskTrackerToken;
use tracing::Instrument;

use super::outbox::Next;
use super::{IntoMessage, Stop, Turn, TurnError};
use crate::AgentResult;
use crate::background::{Backoff, detach};
use crate::feed::{Feed, Item};
use crate::server::Core;
use crate::store::{Condition, StoreError, Webhook};

/// A turn with all that it needs to run.
pub(crate) struct Driver {
    pub(crate) core: Arc<Core>,
    pub(crate) feed: Arc<Feed>,
    pub(crate) turn: Turn,
    /// Counts the turn as running.
    pub(crate) _running: TaskTrackerToken,
}

/// Why a turn runs.
pub(crate) enum Start {
    /// For a message without a task, which may bring a webhook.
    NewTask(Option<Webhook>),
    /// For a message to a task, which has this version now that the message is recorded.
    FollowUp(u64),
    /// For an orphaned task, which has this version now that it is claimed.
    Recovery(u64),
}

impl Driver {
    pub(crate) fn start(self, start: Start) {
        // A shutdown may have looked for turns just before this one could be found.
        if self.core.stopping.is_cancelled() {
            self.turn.stop(Stop::Shutdown);
        }
        let span = tracing::debug_span!("turn", task = %self.turn.task_id()).or_current();
        let recovers = matches!(start, Start::Recovery(_));
        let first_write = match start {
            Start::NewTask(webhook) => Condition::New(webhook),
            Start::FollowUp(version) | Start::Recovery(version) => Condition::Continues(version),
        };
        let run = async move {
            join(self.work(recovers), self.record(first_write)).await;
        };
        detach(Box::pin(run.instrument(span)));
    }

    /// Makes sure that the task ends visibly, after a write whose outcome is unknown.
    pub(crate) async fn give_up(&self, error: StoreError) {
        tracing::error!(task = %self.turn.task_id(), %error, "a task could not be stored");
        self.turn.stop(Stop::StoreFailed);
        let outcome = self.abandon().await;
        if !matches!(outcome, Ok(true)) {
            self.feed.fail(A2aError::from(error).with_delivery(Delivery::Unknown));
        }
        if outcome.is_ok() {
            return;
        }
        let keep_trying = async {
            let mut backoff = Backoff::for_store();
            loop {
                backoff.pause().await;
                if self.abandon().await.is_ok() {
                    return;
                }
            }
        };
        self.core.stopping.run_until_cancelled(keep_trying).await;
    }

    async fn work(&self, recovers: bool) {
        let (agent, outbox) = (&self.core.agent, &self.turn.0.outbox);
        let work = pin!(contained(async {
            let turn = self.turn.clone();
            if recovers { agent.recover(turn) } else { agent.execute(turn) }.await
        }));
        match select(work, pin!(outbox.stopped())).await {
            Either::Left((outcome, _)) => self.conclude(&outcome),
            Either::Right((_, work)) if outbox.winds_down() => {
                let wound_down = Box::pin(tokio::time::timeout(self.core.limits.wind_down, work));
                self.conclude(&wound_down.await.unwrap_or_else(|late| Err(late.into())));
            }
            Either::Right(_) => {}
        }
    }

    /// Fails a task that the agent left hanging.
    fn conclude(&self, outcome: &AgentResult) {
        let task = self.turn.task_id();
        let turn_error = outcome.as_ref().err().and_then(|error| error.downcast_ref::<TurnError>());
        if let Err(error) = outcome
            && !matches!(turn_error, Some(TurnError::Stopped(_)))
        {
            tracing::error!(%task, error = %for_the_log(&**error), "the agent failed");
        }
        let last_word = |state: Option<TaskState>| match (outcome, turn_error) {
            (Ok(()), _) if state.is_some_and(TaskState::is_interrupted) => None,
            (Ok(()), _) => {
                tracing::error!(%task, "the agent returned without ending its task");
                Some(self.failure("The agent stopped without finishing this task."))
            }
            (_, Some(limit @ TurnError::TooLarge { .. })) => Some(self.failure(limit.to_string())),
            (Err(_), _) => Some(self.failure("The agent failed with an internal error.")),
        };
        self.turn.0.outbox.close(last_word, || self.turn.new_task());
    }

    async fn record(&self, mut condition: Condition) {
        let outbox = &self.turn.0.outbox;
        loop {
            let events = match outbox.next().await {
                Next::Store(events) => events,
                Next::Answer(Ok(reply)) => {
                    return self.feed.publish([Item::Event(StreamResponse::Message(*reply))]);
                }
                Next::Answer(Err(refusal)) => return self.feed.fail(refusal),
                Next::Finish(Some(TaskState::AuthRequired), None) => {
                    return self.feed.publish([Item::TurnOver]);
                }
                Next::Finish(Some(state), Some(Stop::Shutdown)) if state.is_active() => {
                    return Box::pin(self.leave_unfinished()).await;
                }
                Next::Finish(..) => return,
            };
            let count = events.len();
            let version = if let Condition::Continues(version) = condition { version } else { 0 };
            let next = Condition::Continues(version + count as u64);
            let condition = std::mem::replace(&mut condition, next);
            match self.core.ledger.append(&self.feed, Some(&self.turn), condition, events).await {
                Ok(true) => outbox.mark_saved(count),
                Ok(false) => return outbox.stop(Stop::Superseded),
                Err(error) => return Box::pin(self.give_up(error)).await,
            }
        }
    }

    /// Leaves the task to `recover`, if the store will still have it then. Stopping is not
    /// cancelling, so either way the agent is not asked to clean up.
    async fn leave_unfinished(&self) {
        if !self.core.ledger.store.is_durable()
            && let Err(error) = self.record_failure("The agent was shut down.").await
        {
            tracing::error!(task = %self.turn.task_id(), %error, "a task could not be stored");
        }
    }

    /// Fails the task for its store, and has the agent clean up.
    async fn abandon(&self) -> Result<bool, StoreError> {
        let has_failed = self.record_failure(STORE_FAILED).await?;
        if has_failed {
            self.core.abandon(self.feed.key.clone());
        }
        Ok(has_failed)
    }

    async fn record_failure(&self, reason: &str) -> Result<bool, StoreError> {
        let events = vec![self.failure(reason)];
        self.core.ledger.append(&self.feed, Some(&self.turn), Condition::SameWriter, events).await
    }

    fn failure(&self, reason: impl IntoMessage) -> StreamResponse {
        self.turn.status_event(TaskState::Failed, Some(reason.into_message()), Metadata::new())
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.feed.turn.lock().take_if(|turn| turn.is(&self.turn));
    }
}

/// Runs an agent's code, turning a panic into an error.
pub(crate) fn contained(
    work: impl Future<Output = AgentResult>,
) -> impl Future<Output = AgentResult> {
    // The panic hook has already reported the message and the place.
    let panicked = |_: Box<dyn Any + Send>| Err("the agent panicked".into());
    AssertUnwindSafe(work).catch_unwind().map(move |outcome| outcome.unwrap_or_else(panicked))
}

/// An agent's error with its causes, and without the secrets that they may quote.
pub(crate) fn for_the_log(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    redact(&Vec::from_iter(causes.map(ToString::to_string)).join(": ")).into_owned()
}

const STORE_FAILED: &str = "The task failed because it could not be stored.";
