//! The traffic of one conversation with one agent: sending, waiting, looking and cancelling.

use std::time::Duration;

use a2a_spec::{
    A2aError, CallContext, CancelTaskRequest, ContextId, ErrorKind, EventStream, GetTaskRequest,
    ListTasksRequest, Message, SendMessageRequest, StreamResponse, SubscribeToTaskRequest, Task,
    TaskId, TaskState, Text,
};
use async_stream::stream;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, Stream, StreamExt};
use tokio::time::{sleep, timeout};

use crate::client::Agent;
use crate::machine::{AgentCall, AgentOperation, CallError, Report, backoff};
use crate::{EngineClient, Failure, MessageContent};

pub(super) fn reports(
    client: &EngineClient,
    call: AgentCall,
    context: CallContext,
) -> BoxStream<'_, Report> {
    let AgentCall { agent, context_id, task_id, operation, .. } = call;
    let agent = match client.agent(&agent) {
        Ok(agent) => agent,
        Err(failure) => return not_sent(failure),
    };
    let remote = Remote { agent, context, context_id };
    match (operation, task_id) {
        (AgentOperation::Send { message, first }, _) => remote.send(*message, first),
        (AgentOperation::Wait { subscribe, tries, poll_interval }, Some(id)) => {
            remote.wait(id, subscribe, tries, poll_interval).boxed()
        }
        (AgentOperation::Wait { .. }, None) => not_sent(Failure::execution("no task to wait for")),
        (AgentOperation::Settle { delay }, id) => remote.settle(id, delay).into_stream().boxed(),
        (AgentOperation::Cancel, id) => {
            remote.cancel(id).map(|done| Report::Cleaned(done.err())).into_stream().boxed()
        }
    }
}

/// One conversation at one agent.
struct Remote<'a> {
    agent: &'a Agent,
    context: CallContext,
    context_id: ContextId,
}

impl<'a> Remote<'a> {
    fn send(mut self, message: Message, first: bool) -> BoxStream<'a, Report> {
        if first {
            let (metadata, extensions) = (message.metadata.clone(), message.extensions.clone());
            let content = MessageContent { parts: Vec::new(), metadata, extensions };
            if let Err(failure) = content.check_for(&self.agent.card) {
                return not_sent(failure);
            }
        }
        self.context.extensions.clone_from(&message.extensions);
        let (api, request) = (&self.agent.api, SendMessageRequest::new(message));
        let response = async move {
            if self.agent.card.streams() {
                return api.send_streaming_message(self.context, request).await;
            }
            // A blocking send would hide the task's id, without which it cannot be cancelled.
            let response = api.send_message(self.context, request.returning_immediately()).await?;
            Ok(stream::iter([Ok(response.into())]).boxed())
        };
        Box::pin(stream! {
            let mut items = match response.await {
                Ok(events) => Items { events, settled: false, stale_snapshot: !first },
                Err(error) => return yield Report::Broke((&error).into()),
            };
            while let Some(item) = items.next().await {
                match item {
                    Ok(item) => yield Report::Item(Box::new(item)),
                    Err(error) => return yield Report::Broke((&error).into()),
                }
            }
            yield Report::Ended;
        })
    }

    fn wait(
        self,
        id: TaskId,
        subscribe: bool,
        tries: u32,
        poll_interval: Duration,
    ) -> impl Stream<Item = Report> + 'a {
        stream! {
            if subscribe && self.agent.card.streams() {
                if tries > 0 {
                    sleep(backoff(FIRST_POLL, tries - 1, poll_interval)).await;
                }
                if let Some((snapshot, mut items)) = self.subscribe(&id).await {
                    yield Report::Item(Box::new(snapshot));
                    while let Some(Ok(item)) = items.next().await {
                        yield Report::Item(Box::new(item));
                    }
                    return yield Report::Ended;
                }
            }
            match self.poll(&id, tries, poll_interval).await {
                Ok(task) => {
                    yield Report::Item(Box::new(StreamResponse::Task(task)));
                    yield Report::Ended;
                }
                Err(error) => yield Report::Broke(error),
            }
        }
    }

    /// A subscription counts only if it opens with the whole task, so that no chunk is missed.
    async fn subscribe(&self, id: &TaskId) -> Option<(StreamResponse, Items)> {
        let request = SubscribeToTaskRequest::new(id);
        let events = self.agent.api.subscribe_to_task(self.context.clone(), request).await.ok()?;
        let mut items = Items { events, settled: false, stale_snapshot: false };
        let first = items.next().await?.ok()?;
        matches!(first, StreamResponse::Task(_)).then_some((first, items))
    }

    /// Reads the task until it is no longer at work. An outage is outlasted.
    async fn poll(
        &self,
        id: &TaskId,
        mut tries: u32,
        interval: Duration,
    ) -> Result<Task, CallError> {
        let (mut faults, mut retry_after) = (0, None);
        loop {
            let pause = backoff(FIRST_POLL, tries, interval);
            sleep(pause.max(retry_after.take().unwrap_or_default())).await;
            tries = tries.saturating_add(1);
            let error = match self.get(id, Some(0)).await {
                Ok(task) if task.status.state.is_active() && task.id == *id => {
                    faults = 0;
                    continue;
                }
                Ok(task) => return Ok(task),
                Err(error) => error,
            };
            let report = CallError::from(&error);
            let outlasted = match error.kind() {
                ErrorKind::Internal | ErrorKind::InvalidAgentResponse => {
                    faults += 1;
                    faults <= TOLERATED_FAULTS
                }
                _ => report.transient,
            };
            if !outlasted {
                return Err(report);
            }
            tracing::warn!(agent = self.agent.card.name, cause = %report.failure, "a poll failed");
            retry_after = report.retry_after;
        }
    }

    async fn settle(self, id: Option<TaskId>, delay: Duration) -> Report {
        if !delay.is_zero() {
            sleep(delay).await;
        }
        let id = match id {
            Some(id) => id,
            None => match self.find().await {
                Ok(Some(listed)) => listed.id,
                Ok(None) | Err(_) => return Report::Found(None),
            },
        };
        Report::Found(self.get(&id, None).await.ok().map(Box::new))
    }

    /// The error says why the task may have taken effect, or may yet.
    async fn cancel(self, id: Option<TaskId>) -> Result<(), Text> {
        let describe = |error: A2aError| Failure::from(error).message;
        let id = match id {
            Some(id) => id,
            None => match self.find().await.map_err(describe)? {
                Some(task) if task.status.state.is_terminal() => return has_stopped(&task),
                Some(task) => task.id,
                None => return Err("the agent shows no task for the message yet".into()),
            },
        };
        let request = CancelTaskRequest::new(&id);
        let error = match self.agent.api.cancel_task(self.context.clone(), request).await {
            Ok(task) => return has_stopped(&task),
            Err(error) => error,
        };
        match error.kind() {
            ErrorKind::TaskNotFound => Err("the agent no longer knows the task".into()),
            // The task has ended, or the agent will not stop it.
            ErrorKind::TaskNotCancelable => match self.get(&id, Some(0)).await {
                Ok(task) if task.status.state.is_terminal() => has_stopped(&task),
                _ => Err(describe(error)),
            },
            _ => Err(describe(error)),
        }
    }

    /// The conversation's task. An agent may ignore the filter, so the answer is checked.
    async fn find(&self) -> Result<Option<Task>, A2aError> {
        let context_id = Some(self.context_id.clone());
        let request =
            ListTasksRequest { context_id, history_length: Some(0), ..Default::default() };
        let page = self.agent.api.list_tasks(self.context.clone(), request).await?;
        Ok(page.tasks.into_iter().find(|task| task.context_id == self.context_id))
    }

    async fn get(&self, id: &TaskId, history_length: Option<u32>) -> Result<Task, A2aError> {
        let request = GetTaskRequest { history_length, ..GetTaskRequest::new(id) };
        self.agent.api.get_task(self.context.clone(), request).await
    }
}

/// A response that ends soon after its task ends or needs input, even if the agent holds it open.
/// Reading on to its real end lets the connection be used again.
struct Items {
    events: EventStream,
    settled: bool,
    /// Whether the first item may be the task as it stood before the message arrived.
    stale_snapshot: bool,
}

impl Items {
    async fn next(&mut self) -> Option<Result<StreamResponse, A2aError>> {
        let item = if self.settled {
            let linger = if self.stale_snapshot { LINGER * 20 } else { LINGER };
            timeout(linger, self.events.next()).await.ok()??
        } else {
            self.events.next().await?
        };
        if let Ok(item) = &item
            && let Some(state) = item.state()
        {
            self.settled = state.is_terminal() || state.is_interrupted();
            self.stale_snapshot &=
                state == TaskState::InputRequired && matches!(item, StreamResponse::Task(_));
        }
        Some(item)
    }
}

fn has_stopped(task: &Task) -> Result<(), Text> {
    match task.status.state {
        TaskState::Completed => Err(ALREADY_COMPLETED.into()),
        state if state.is_active() => Err("the agent took the cancel and is still at work".into()),
        state if state.is_interrupted() => {
            Err("the agent took the cancel and still waits for an answer".into())
        }
        _ => Ok(()),
    }
}

fn not_sent(failure: Failure) -> BoxStream<'static, Report> {
    stream::iter([Report::Broke(CallError::not_sent(failure))]).boxed()
}

pub(crate) const ALREADY_COMPLETED: &str = "the agent had already completed the task";
/// The pause before the first poll.
pub(crate) const FIRST_POLL: Duration = Duration::from_millis(100);
const LINGER: Duration = Duration::from_millis(250);
/// How many polls in a row may meet a fault of the agent itself.
const TOLERATED_FAULTS: u32 = 3;
