//! Follows one remote task to its end, through broken streams, and never sends a message twice.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{
    A2aError, CallContext, Delivery, ErrorKind, EventStream, GetTaskRequest, Metadata, Role,
    SendMessageRequest, StreamResponse, SubscribeToTaskRequest, TaskId, TaskState, TaskStatus,
    TraceContext,
};
use futures_util::{FutureExt, StreamExt, TryFutureExt, stream};
use tokio::time::{Instant, sleep, timeout};

use super::seen::Seen;
use crate::event::Chunk;
use crate::handler::BoxError;
use crate::record::{RemoteTask, Sent, Stray};
use crate::remotes::{CANCEL_TIMEOUT, Remote};
use crate::turn::Turn;

/// Dropping it cancels an unfinished remote task, unless the turn was stopped and its record names
/// that task: then whoever ends or takes over ours decides.
pub(super) struct RemoteCall<'a> {
    turn: &'a Turn,
    remote: &'a Arc<Remote>,
    trace: TraceContext,
    way: Way,
    stream: Option<EventStream>,
    received_any: bool,
    task_id: Option<TaskId>,
    /// The message that starts the task, until the remote has named that.
    sent: Option<Sent>,
    /// Whether the remote may have the message.
    in_doubt: bool,
    pub(super) seen: Seen,
    pending: VecDeque<Update>,
    pause: Duration,
    unreachable_since: Option<Instant>,
    settled: bool,
    /// Whether our stored task names the remote one, so that a cancellation finds it there, or has
    /// no need to.
    pub(super) recorded: bool,
}

pub(super) enum Update {
    /// The remote has named its task.
    Started(TaskId),
    Chunk(Chunk),
    /// The last one is terminal or suspended.
    Status(TaskStatus, Metadata),
}

/// How the next items are obtained.
enum Way {
    Stream(Box<SendMessageRequest>),
    /// For an agent that refuses to stream.
    Send(Box<SendMessageRequest>),
    Subscribe,
    Poll,
}

impl<'a> RemoteCall<'a> {
    pub(super) async fn send(
        turn: &'a Turn,
        remote: &'a Arc<Remote>,
        trace: &TraceContext,
        request: SendMessageRequest,
    ) -> Result<Self, BoxError> {
        let (task_id, message) = (request.message.task_id.clone(), &request.message);
        let sent = message.context_id.clone().filter(|_| task_id.is_none()).map(|context| Sent {
            agent: remote.name.clone(),
            context,
            message: message.message_id.clone(),
        });
        if let Some(sent) = &sent {
            turn.announce(sent).await?;
        }
        let mut call = Self::new(turn, remote, trace, Way::Stream(Box::new(request)), task_id);
        call.sent = sent;
        Ok(call)
    }

    pub(super) fn reattach(
        turn: &'a Turn,
        remote: &'a Arc<Remote>,
        trace: &TraceContext,
        id: TaskId,
    ) -> Self {
        Self::new(turn, remote, trace, Way::Subscribe, Some(id))
    }

    fn new(
        turn: &'a Turn,
        remote: &'a Arc<Remote>,
        trace: &TraceContext,
        way: Way,
        task_id: Option<TaskId>,
    ) -> Self {
        Self {
            turn,
            remote,
            trace: trace.clone(),
            way,
            stream: None,
            received_any: false,
            recorded: task_id.is_some(),
            task_id,
            sent: None,
            in_doubt: false,
            seen: Seen::default(),
            pending: VecDeque::new(),
            pause: Duration::ZERO,
            unreachable_since: None,
            settled: false,
        }
    }

    /// The next update, or the reason to give up in words for the caller.
    pub(super) async fn next(&mut self) -> Result<Update, String> {
        loop {
            if let Some(update) = self.pending.pop_front() {
                return Ok(update);
            }
            let stream = match self.stream.take() {
                Some(stream) => stream,
                None => self.open().await,
            };
            let error = match self.stream.insert(stream).next().await {
                Some(Ok(item)) => {
                    self.absorb(item);
                    continue;
                }
                Some(Err(error)) => Some(error),
                None => None,
            };
            self.stream = None;
            self.way = self.next_way(error).map_err(|error| self.explain(&error))?;
        }
    }

    /// Whether the end of the task is among what has arrived already.
    pub(super) fn has_ended(&mut self) -> bool {
        for _ in 0..LOOK_AHEAD {
            let open = self.stream.as_mut().filter(|_| !self.settled);
            match open.and_then(|stream| stream.next().now_or_never()) {
                Some(Some(Ok(item))) => self.absorb(item),
                Some(ending) => {
                    self.stream = Some(stream::iter(ending).boxed());
                    break;
                }
                None => break,
            }
        }
        matches!(self.pending.back(), Some(Update::Status(it, _)) if it.state.is_terminal())
    }

    async fn open(&mut self) -> EventStream {
        if matches!(self.way, Way::Subscribe | Way::Poll) {
            sleep(self.pause).await;
            self.pause = (self.pause * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        }
        self.received_any = false;
        let (remote, id) = (self.remote.clone(), self.task_id.clone().unwrap_or_default());
        let mut call = CallContext::new().with_trace(self.trace.clone());
        if self.turn.shared.forwards {
            call.extensions.clone_from(&self.turn.task.call().extensions);
        }
        self.in_doubt = true;
        match &self.way {
            Way::Stream(request) => {
                let request = (**request).clone();
                async move { remote.api().await?.send_streaming_message(call, request).await }
                    .try_flatten_stream()
                    .boxed()
            }
            Way::Send(request) => {
                let request = (**request).clone().returning_immediately();
                async move { Ok(remote.api().await?.send_message(call, request).await?.into()) }
                    .into_stream()
                    .boxed()
            }
            Way::Subscribe => {
                let request = SubscribeToTaskRequest::new(id);
                async move { remote.api().await?.subscribe_to_task(call, request).await }
                    .try_flatten_stream()
                    .boxed()
            }
            Way::Poll => {
                let request = GetTaskRequest { history_length: Some(0), ..GetTaskRequest::new(id) };
                async move {
                    remote.api().await?.get_task(call, request).await.map(StreamResponse::Task)
                }
                .into_stream()
                .boxed()
            }
        }
    }

    /// What to try now that a stream has ended before its task did.
    fn next_way(&mut self, error: Option<A2aError>) -> Result<Way, A2aError> {
        let way = std::mem::replace(&mut self.way, Way::Poll);
        let Some(error) = error else {
            return match way {
                _ if self.task_id.is_none() => {
                    let why = "its stream ended before it named a task";
                    Err(A2aError::new(ErrorKind::InvalidAgentResponse, why))
                }
                Way::Stream(_) | Way::Subscribe if self.received_any => Ok(Way::Subscribe),
                _ => Ok(Way::Poll),
            };
        };
        let not_taken = !self.received_any && error.delivery() != Delivery::Unknown;
        self.in_doubt = !not_taken;
        let passing = matches!(
            error.kind(),
            ErrorKind::Connection
                | ErrorKind::Unavailable
                | ErrorKind::DeadlineExceeded
                | ErrorKind::ResourceExhausted
        );
        let patience = self.turn.shared.limits.reconnect_timeout_seconds.get();
        let gone = self.unreachable_since.get_or_insert_with(Instant::now).elapsed() > patience;
        match way {
            Way::Stream(request)
                if not_taken && error.kind() == ErrorKind::UnsupportedOperation =>
            {
                Ok(Way::Send(request))
            }
            Way::Stream(_) | Way::Send(_) if not_taken || self.task_id.is_none() => Err(error),
            _ if gone => Err(error),
            Way::Stream(_) => Ok(Way::Subscribe),
            Way::Subscribe if passing => Ok(Way::Subscribe),
            Way::Poll if !passing => Err(error),
            Way::Send(_) | Way::Subscribe | Way::Poll => Ok(Way::Poll),
        }
    }

    fn absorb(&mut self, item: StreamResponse) {
        let is_first = !std::mem::replace(&mut self.received_any, true);
        let continues = self.task_id.is_some() && matches!(self.way, Way::Stream(_));
        self.unreachable_since = None;
        if self.task_id.is_none()
            && let Some(id) = item.task_id().filter(|id| !id.is_empty())
        {
            self.task_id = Some(id.clone());
            self.sent.take().inspect(|sent| self.turn.retract(sent));
            self.pending.push_back(Update::Started(id.clone()));
        }
        match item {
            StreamResponse::Task(task) => {
                for artifact in task.artifacts {
                    if let Some(chunk) = self.seen.news(artifact) {
                        self.push_chunk(chunk);
                    }
                }
                // Some servers open a continuation with the state that the message is about to end.
                let stale = is_first && continues && task.status.state.is_interrupted();
                if !stale && !task.status.state.is_active() {
                    self.push_status(task.status, task.metadata);
                }
            }
            StreamResponse::Message(reply) if reply.role != Role::User && is_first => {
                let status = TaskStatus::now(TaskState::Completed).with_message(reply);
                self.push_status(status, Metadata::new());
            }
            StreamResponse::Message(_) => {}
            StreamResponse::StatusUpdate(update) => {
                self.push_status(update.status, update.metadata)
            }
            StreamResponse::ArtifactUpdate(update) => {
                let (append, last) = (update.append, update.last_chunk);
                self.pause = Duration::ZERO;
                self.push_chunk(Chunk { artifact: update.artifact, append, last });
            }
        }
    }

    fn push_chunk(&mut self, chunk: Chunk) {
        self.seen.note(&chunk);
        self.pending.push_back(Update::Chunk(chunk));
    }

    fn push_status(&mut self, status: TaskStatus, metadata: Metadata) {
        if status.state != TaskState::Unspecified {
            self.settled = !status.state.is_active();
            self.pending.push_back(Update::Status(status, metadata));
        }
    }

    /// Addresses and library errors go to the log only.
    fn explain(&self, error: &A2aError) -> String {
        let name = &self.remote.name;
        tracing::warn!(task = %self.turn.task.task_id(), remote = ?name, error = error as &dyn std::error::Error, "a delegation failed");
        match (error.kind(), error.delivery()) {
            (ErrorKind::Connection, Delivery::NotSent) => {
                format!("remote agent {name:?} cannot be reached")
            }
            (ErrorKind::Connection, _) => format!("the connection to remote agent {name:?} broke"),
            _ => format!("remote agent {name:?} failed: {}", a2a_spec::redact(error.message())),
        }
    }
}

impl Drop for RemoteCall<'_> {
    fn drop(&mut self) {
        let sent = self.sent.take().inspect(|sent| self.turn.retract(sent));
        let looked_after =
            if self.turn.stop.get().is_some() { self.recorded } else { self.settled };
        if looked_after {
            return;
        }
        let agent = self.remote.name.clone();
        if let Some(id) = self.task_id.take() {
            self.turn.state().record.forget(&agent, &id);
            self.turn.abandon(Stray::Task(RemoteTask { agent, id }));
        } else if let Some(sent) = sent.filter(|_| self.in_doubt && !self.settled) {
            let stream = self.stream.take();
            self.turn.abandon_as(Stray::Message(sent.clone()), async move {
                // A message that is on its way has a task as soon as the remote answers.
                let named = async { stream?.next().await?.ok()?.task_id().cloned() };
                match timeout(CANCEL_TIMEOUT, named).await {
                    Ok(Some(id)) => Stray::Task(RemoteTask { agent, id }),
                    _ => Stray::Message(sent),
                }
            });
        }
    }
}

const LOOK_AHEAD: usize = 16;
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
