//! One message's worth of an agent's work.

pub(crate) mod driver;
mod into_message;
mod outbox;

use std::fmt;
use std::future::{Ready, ready};
use std::sync::Arc;

use a2a_spec::{
    A2aError, Artifact, ArtifactId, CallContext, ContextId, Message, Metadata, Role,
    SendMessageRequest, StreamResponse, Task, TaskArtifactUpdateEvent, TaskId, TaskState,
    TaskStatus, TaskStatusUpdateEvent,
};
use futures_util::future::{BoxFuture, Either};

pub use self::into_message::IntoMessage;
use self::outbox::Outbox;
use crate::store::WriterId;

/// The message that an agent is to handle, and the means to answer it.
///
/// A new task exists from the first write, so call [`working`](Self::working) before anything
/// slow. Writes are queued in order, stored in batches and only then streamed; they never wait for
/// a client. Clones write to the same task until the agent returns.
#[derive(Clone)]
pub struct Turn(Arc<Shared>);

struct Shared {
    task_id: TaskId,
    context_id: ContextId,
    call: CallContext,
    request: SendMessageRequest,
    previous: Option<Box<Task>>,
    writer: WriterId,
    outbox: Outbox,
}

/// The outcome of a write, which waits only while its batch is full.
type Queued<'a> = Either<Ready<Result<(), TurnError>>, BoxFuture<'a, Result<(), TurnError>>>;

impl Turn {
    pub(crate) fn new(
        call: CallContext,
        mut request: SendMessageRequest,
        previous: Option<Task>,
        max_task_bytes: usize,
    ) -> Self {
        let message = &mut request.message;
        let (task_id, context_id) = match &previous {
            Some(task) => (task.id.clone(), task.context_id.clone()),
            None => (TaskId::random(), message.context_id.take().unwrap_or_else(ContextId::random)),
        };
        message.task_id = Some(task_id.clone());
        message.context_id = Some(context_id.clone());
        let outbox = Outbox::new(previous.as_ref(), message, max_task_bytes);
        let (previous, writer) = (previous.map(Box::new), WriterId::random());
        Self(Arc::new(Shared { task_id, context_id, call, request, previous, writer, outbox }))
    }

    /// The message, with its task and context ids filled in. When recovering, the client's last.
    pub fn message(&self) -> &Message {
        &self.0.request.message
    }

    /// The request that brought the message.
    pub fn request(&self) -> &SendMessageRequest {
        &self.0.request
    }

    /// Who is calling, with which extensions and in which trace.
    pub fn call(&self) -> &CallContext {
        &self.0.call
    }

    /// The task's id.
    pub fn task_id(&self) -> &TaskId {
        &self.0.task_id
    }

    /// The conversation's id.
    pub fn context_id(&self) -> &ContextId {
        &self.0.context_id
    }

    /// The task as it stood before this turn, unless the message starts a new one.
    pub fn previous(&self) -> Option<&Task> {
        self.0.previous.as_deref()
    }

    /// Reports that the work is under way.
    pub async fn working(&self) -> Result<(), TurnError> {
        self.set_status(TaskState::Working, None).await
    }

    /// Reports that the work is under way, and how far it has come.
    pub async fn progress(&self, news: impl IntoMessage) -> Result<(), TurnError> {
        self.set_status(TaskState::Working, Some(news.into_message())).await
    }

    /// Adds an artifact, or replaces the one with its id.
    pub async fn artifact(&self, artifact: Artifact) -> Result<(), TurnError> {
        self.chunk(artifact, false, false).await
    }

    /// Adds the parts of `chunk` to the artifact with its id.
    pub async fn append(&self, chunk: Artifact) -> Result<(), TurnError> {
        self.chunk(chunk, true, false).await
    }

    /// Adds the parts of `chunk` to the artifact with its id, and marks that as complete.
    pub async fn append_last(&self, chunk: Artifact) -> Result<(), TurnError> {
        self.chunk(chunk, true, true).await
    }

    /// Writes an artifact event, such as another agent's, under this task's ids.
    pub async fn artifact_update(&self, update: TaskArtifactUpdateEvent) -> Result<(), TurnError> {
        self.write_artifact(update).await
    }

    /// Ends the task well.
    pub async fn complete(&self) -> Result<(), TurnError> {
        self.set_status(TaskState::Completed, None).await
    }

    /// Ends the task well, with a last word.
    pub async fn complete_with(&self, answer: impl IntoMessage) -> Result<(), TurnError> {
        self.set_status(TaskState::Completed, Some(answer.into_message())).await
    }

    /// Ends the task as failed, for a reason that the caller may read.
    pub async fn fail(&self, reason: impl IntoMessage) -> Result<(), TurnError> {
        self.set_status(TaskState::Failed, Some(reason.into_message())).await
    }

    /// Declines the task.
    pub async fn reject(&self, reason: impl IntoMessage) -> Result<(), TurnError> {
        self.set_status(TaskState::Rejected, Some(reason.into_message())).await
    }

    /// Asks the client. Return afterwards: the answer starts a new turn.
    pub async fn require_input(&self, question: impl IntoMessage) -> Result<(), TurnError> {
        self.set_status(TaskState::InputRequired, Some(question.into_message())).await
    }

    /// Asks for credentials. Either return, or wait for them to arrive some other way and go on.
    pub async fn require_auth(&self, wanted: impl IntoMessage) -> Result<(), TurnError> {
        self.set_status(TaskState::AuthRequired, Some(wanted.into_message())).await
    }

    /// Sets any status, and merges `metadata` into the task's.
    pub async fn status(
        &self,
        state: TaskState,
        message: Option<Message>,
        metadata: Metadata,
    ) -> Result<(), TurnError> {
        if state == TaskState::Unspecified {
            return Err(TurnError::Invalid("a status needs a state"));
        }
        self.write(self.status_event(state, message, metadata)).await
    }

    /// Answers with a message and no task. If there already is a task, completes it with `answer`.
    pub async fn reply(&self, answer: impl IntoMessage) -> Result<(), TurnError> {
        let answer = Message { task_id: None, ..self.own(answer.into_message()) };
        if self.0.outbox.answer(Ok(answer.clone()))? {
            return Ok(());
        }
        self.complete_with(answer).await
    }

    /// Answers with a protocol error and no task. If there already is a task, rejects it.
    pub async fn refuse(&self, error: A2aError) -> Result<(), TurnError> {
        if self.0.outbox.answer(Err(error.clone()))? {
            return Ok(());
        }
        self.reject(error.message()).await
    }

    /// Waits until all that was written so far is in the store.
    pub async fn saved(&self) -> Result<(), TurnError> {
        self.0.outbox.saved().await
    }

    /// Waits until the task is taken from this turn.
    ///
    /// A stopped turn is dropped at once, unless it has awaited this: then it has
    /// [`Limits::wind_down`](crate::Limits::wind_down) to return by itself.
    pub async fn stopped(&self) -> Stop {
        self.0.outbox.expect_to_wind_down();
        self.0.outbox.stopped().await
    }

    pub(crate) fn writer(&self) -> WriterId {
        self.0.writer
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn stop(&self, why: Stop) {
        self.0.outbox.stop(why);
    }

    pub(crate) fn status_event(
        &self,
        state: TaskState,
        message: Option<Message>,
        metadata: Metadata,
    ) -> StreamResponse {
        let message = message.map(|message| Box::new(self.own(message)));
        StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
            task_id: self.0.task_id.clone(),
            context_id: self.0.context_id.clone(),
            status: TaskStatus { message, ..TaskStatus::now(state) },
            metadata,
        })
    }

    // These queue their event at once, so that no agent's future needs room for one.

    fn set_status(&self, state: TaskState, message: Option<Message>) -> Queued<'_> {
        self.write(self.status_event(state, message, Metadata::new()))
    }

    fn chunk(&self, artifact: Artifact, append: bool, last_chunk: bool) -> Queued<'_> {
        let update = TaskArtifactUpdateEvent { artifact, append, last_chunk, ..Default::default() };
        self.write_artifact(update)
    }

    fn write_artifact(&self, mut update: TaskArtifactUpdateEvent) -> Queued<'_> {
        if update.artifact.artifact_id.is_empty() {
            return Either::Left(ready(Err(TurnError::Invalid("an artifact needs an id"))));
        }
        update.task_id = self.0.task_id.clone();
        update.context_id = self.0.context_id.clone();
        self.write(StreamResponse::ArtifactUpdate(update))
    }

    fn write(&self, event: StreamResponse) -> Queued<'_> {
        match self.0.outbox.push(event, || self.new_task()) {
            Ok(true) => Either::Right(Box::pin(self.0.outbox.taken())),
            outcome => Either::Left(ready(outcome.map(drop))),
        }
    }

    fn new_task(&self) -> Task {
        Task {
            id: self.0.task_id.clone(),
            context_id: self.0.context_id.clone(),
            status: TaskStatus::now(TaskState::Submitted),
            history: vec![self.message().clone()],
            ..Task::default()
        }
    }

    fn own(&self, mut message: Message) -> Message {
        if message.message_id.is_empty() {
            message.message_id = a2a_spec::MessageId::random();
        }
        message.role = Role::Agent;
        message.with_task(&self.0.task_id).with_context(&self.0.context_id)
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn")
            .field("task_id", &self.0.task_id)
            .field("context_id", &self.0.context_id)
            .finish_non_exhaustive()
    }
}

/// Why a task was taken from a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Stop {
    /// The client canceled the task.
    #[error("the task was canceled")]
    Canceled,
    /// A newer message, or another replica, took the task over.
    #[error("another turn took the task over")]
    Superseded,
    /// The server is shutting down. A durable store keeps the task for
    /// [`recover`](crate::Agent::recover), so leave remote work running.
    #[error("the server is shutting down")]
    Shutdown,
    /// The task's events could not be stored.
    #[error("the task could not be stored")]
    StoreFailed,
}

/// Why a turn could not write.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TurnError {
    /// The task was taken from this turn.
    #[error(transparent)]
    Stopped(Stop),
    /// The turn has already ended the task, answered without one, or returned.
    #[error("the turn has already ended")]
    Ended,
    /// A chunk has nothing to extend.
    #[error("cannot append to artifact {0:?}, which was never created")]
    UnknownArtifact(ArtifactId),
    /// The task has outgrown [`Limits::max_task_bytes`](crate::Limits::max_task_bytes).
    #[error("the task has grown past its limit of {limit} bytes")]
    TooLarge {
        /// The limit in force.
        limit: usize,
    },
    /// The event breaks a rule of the protocol.
    #[error("{0}")]
    Invalid(&'static str),
}
