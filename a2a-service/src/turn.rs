//! One message being worked on: what handlers read, and how they write.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use a2a_server::{Stop, TurnError};
use a2a_spec::{
    Artifact, ArtifactId, Json, Message, Metadata, Part, TaskArtifactUpdateEvent, TaskState, Text,
    TraceContext,
};
use parking_lot::{Mutex, MutexGuard};
use tokio::task::JoinHandle;

use crate::conversations::Origin;
use crate::dispatcher::{ContinuedTask, Target};
use crate::event::{Answer, Chunk, Event, NormalizedEvent, kind};
use crate::executor::Shared;
use crate::handler::{BoxError, Flow};
use crate::heartbeat::Heartbeat;
use crate::record::Record;
use crate::request::Request;
use crate::span::Span;

/// The context of a turn, shared by the handlers that work on it.
pub struct Turn {
    pub(crate) task: a2a_server::Turn,
    pub(crate) shared: Arc<Shared>,
    pub(crate) heartbeat: Heartbeat,
    pub(crate) span: Span,
    /// Why the turn was stopped from outside.
    pub(crate) stop: OnceLock<Stop>,
    request: Request,
    continued: Option<ContinuedTask>,
    state: Mutex<State>,
    /// How many parts each of the task's artifacts has. Held while writing, so that no append
    /// from a parallel branch overtakes the artifact's creation.
    pub(crate) artifacts: tokio::sync::Mutex<HashMap<ArtifactId, usize>>,
}

impl Turn {
    pub(crate) fn new(task: a2a_server::Turn, shared: Arc<Shared>) -> Self {
        let request = Request::read(task.message(), task.context_id(), task.call());
        let previous = task.previous();
        let record = previous.map(|task| Record::read(&task.metadata)).unwrap_or_default();
        let artifacts = previous.iter().flat_map(|task| &task.artifacts);
        let artifacts = artifacts.map(|it| (it.artifact_id.clone(), it.parts.len())).collect();
        Self {
            continued: previous.map(|task| ContinuedTask {
                state: task.status.state,
                waiting_remote: record.delegate.as_ref().map(|remote| remote.agent.clone()),
            }),
            heartbeat: Heartbeat::new(record.beating),
            span: shared.spans.server(&request),
            stop: OnceLock::new(),
            state: Mutex::new(State { stored: record.clone(), record, ..State::default() }),
            artifacts: tokio::sync::Mutex::new(artifacts),
            request,
            task,
            shared,
        }
    }

    /// What the caller asked.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The task, its message and the call that brought it.
    pub fn task(&self) -> &a2a_server::Turn {
        &self.task
    }

    /// The turn's place in its trace, for calls made on its behalf.
    pub fn trace(&self) -> &TraceContext {
        self.span.context()
    }

    /// Where the route config sends `event`.
    pub fn route(&self, event: &NormalizedEvent) -> Target {
        self.shared.dispatcher.route(event, self.continued.as_ref())
    }

    /// Gives `event` to the handler of its target.
    pub async fn dispatch(&self, event: NormalizedEvent) -> Result<Flow, BoxError> {
        let target = self.route(&event);
        self.deliver(event, &target).await
    }

    /// Shows the caller an event that is theirs, or returns any other as [`Flow::Next`].
    ///
    /// A handler that reads a stream calls this for each item and goes on while it gets
    /// [`Flow::Continue`]. So its stream is closed before the next agent starts.
    pub async fn relay(&self, event: NormalizedEvent) -> Result<Flow, BoxError> {
        match self.route(&event) {
            Target::Requester => self.deliver(event, &Target::Requester).await,
            Target::LocalAgent | Target::RemoteAgent(_) => Ok(Flow::Next(event)),
        }
    }

    /// Adds `event` to the task, in the artifact of its type.
    pub async fn emit(&self, event: &Event) -> Result<(), BoxError> {
        self.state().answer.observe(event);
        let artifact = Artifact::with_id(event.kind.as_str(), [Part::data(event.flat()?)]);
        let metadata = Metadata::new().with("type", Json::string(&event.kind));
        let artifact = Artifact { metadata, ..artifact };
        self.emit_chunk(Chunk { artifact, append: true, last: false }).await
    }

    /// Adds a chunk to the task. The first one with its id creates the artifact.
    pub async fn emit_chunk(&self, chunk: Chunk) -> Result<(), BoxError> {
        let Chunk { artifact, append, last } = chunk;
        let mut artifacts = self.artifacts.lock().await;
        let parts = artifacts.entry(artifact.artifact_id.clone()).or_default();
        let append = append && *parts > 0;
        *parts = artifact.parts.len() + if append { *parts } else { 0 };
        let update =
            TaskArtifactUpdateEvent { artifact, append, last_chunk: last, ..Default::default() };
        self.written(self.task.artifact_update(update).await)
    }

    /// Counts a step of the turn and tells the caller about it.
    pub async fn emit_step(&self, description: &str, tool: &str) -> Result<(), BoxError> {
        let step = {
            let mut state = self.state();
            state.steps += 1;
            state.steps
        };
        let text = format!("[执行轨迹] 正在执行步骤{step}: {description} (tool={tool})");
        self.emit(&Event::text(kind::STEP, &text)).await
    }

    pub(crate) async fn deliver(
        &self,
        event: NormalizedEvent,
        target: &Target,
    ) -> Result<Flow, BoxError> {
        self.shared.handlers.find(target.party(), event.source).handle(event, target, self).await
    }

    /// Writes a status, along with what has changed in the record.
    pub(crate) async fn set_status(
        &self,
        state: TaskState,
        message: Option<Message>,
    ) -> Result<(), BoxError> {
        let changes = {
            let State { record, stored, .. } = &mut *self.state();
            let changes = record.changes_since(stored)?;
            stored.clone_from(record);
            changes
        };
        if state == TaskState::Working && message.is_none() && changes.is_empty() {
            return Ok(());
        }
        self.written(self.task.status(state, message, changes).await)
    }

    /// Waits until the record is in the store, where other replicas see it.
    pub(crate) async fn save_record(&self) -> Result<(), BoxError> {
        self.set_status(TaskState::Working, None).await?;
        self.saved().await
    }

    pub(crate) async fn saved(&self) -> Result<(), BoxError> {
        self.written(self.task.saved().await)
    }

    /// The id by which openJiuwen agents correlate logs: the caller's, or else that of the trace.
    pub(crate) fn trace_id(&self) -> Text {
        self.request.trace_id.clone().unwrap_or_else(|| {
            let id = uuid::Uuid::from_u128(self.trace().trace_id.get());
            (&*id.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer())).into()
        })
    }

    pub(crate) fn origin(&self) -> &Origin {
        self.task.call().local.get().unwrap_or(&self.shared.standard_origin)
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    fn written(&self, result: Result<(), TurnError>) -> Result<(), BoxError> {
        if let Err(TurnError::Stopped(stop)) = &result {
            self.stop.get_or_init(|| *stop);
        }
        Ok(result?)
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn").field("task_id", self.task.task_id()).finish_non_exhaustive()
    }
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) record: Record,
    stored: Record,
    /// The cancelling of what this turn has given up.
    pub(crate) cancels: Vec<JoinHandle<()>>,
    steps: u32,
    pub(crate) delegations: u32,
    pub(crate) answer: Answer,
    /// Whether the message went to a waiting remote, so that it is no question for the local agent.
    pub(crate) resumed: bool,
    /// Why the last delegation failed, unless one has succeeded since.
    pub(crate) failure: Option<String>,
    /// Whether the local agent has had its one chance to word a fallback answer.
    pub(crate) fell_back: bool,
}
