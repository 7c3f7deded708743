//! From a task's events to the task, the same way on clients, servers and stores.

use std::collections::{HashMap, HashSet};

use crate::{
    Artifact, ArtifactId, Message, Metadata, StreamResponse, Task, TaskState, TaskStatus, Text,
};

/// A task that is being built from its events. An event costs the same however large the task is.
///
/// ```
/// use a2a_spec::{Artifact, Part, StreamResponse, TaskArtifactUpdateEvent, TaskFold};
///
/// let mut fold = TaskFold::default();
/// for (text, append) in [("Port 7 ", false), ("is down", true)] {
///     let artifact = Artifact::with_id("report", [Part::text(text)]);
///     let update = TaskArtifactUpdateEvent { artifact, append, ..Default::default() };
///     fold.apply(StreamResponse::ArtifactUpdate(update));
/// }
/// assert_eq!(fold.task().artifacts[0].text(), "Port 7 is down");
/// ```
#[derive(Clone, Debug, Default)]
pub struct TaskFold {
    task: Task,
    /// Most tasks never need any.
    indexes: Option<Box<Indexes>>,
}

impl TaskFold {
    /// Starts from a snapshot.
    pub fn new(task: Task) -> Self {
        let indexed = task.artifacts.iter().enumerate().skip(SCANNED);
        let indexed = indexed.map(|(at, artifact)| (artifact.artifact_id.clone(), at));
        let indexes = (task.artifacts.len() > SCANNED)
            .then(|| Box::new(Indexes { positions: indexed.collect(), ..Indexes::default() }));
        Self { task, indexes }
    }

    /// Tells whether a server may record `event`. Clients take whatever they are sent.
    pub fn check(&self, event: &StreamResponse) -> Result<(), FoldError> {
        let state = self.task.status.state;
        match event {
            _ if state.is_terminal() => Err(FoldError::Ended(state)),
            StreamResponse::ArtifactUpdate(update)
                if update.append && self.position(&update.artifact.artifact_id).is_none() =>
            {
                Err(FoldError::UnknownArtifact(update.artifact.artifact_id.clone()))
            }
            _ => Ok(()),
        }
    }

    /// Takes in one event.
    ///
    /// A snapshot replaces everything. A status replaces the status and merges its metadata into
    /// the task's. A message joins the history. Both first move the previous status message there.
    /// An artifact replaces the one with its id, or extends it when appending.
    pub fn apply(&mut self, event: StreamResponse) {
        match event {
            StreamResponse::Task(task) => *self = Self::new(task),
            StreamResponse::Message(message) => {
                self.retire_status_message();
                self.push_history(message);
            }
            StreamResponse::StatusUpdate(update) => {
                self.apply_status(update.status, &update.metadata)
            }
            StreamResponse::ArtifactUpdate(update) => {
                self.apply_artifact(update.artifact, update.append);
            }
        }
    }

    /// Like [`apply`](Self::apply), cloning only what the task keeps of the event.
    pub fn apply_borrowed(&mut self, event: &StreamResponse) {
        match event {
            StreamResponse::StatusUpdate(update) => {
                self.apply_status(update.status.clone(), &update.metadata);
            }
            StreamResponse::ArtifactUpdate(update) => {
                self.apply_artifact(update.artifact.clone(), update.append);
            }
            StreamResponse::Task(_) | StreamResponse::Message(_) => self.apply(event.clone()),
        }
    }

    /// The task so far.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// Ends the fold.
    pub fn into_task(self) -> Task {
        self.task
    }

    fn apply_status(&mut self, status: TaskStatus, metadata: &Metadata) {
        self.retire_status_message();
        self.task.status = status;
        self.task.metadata.merge(metadata);
    }

    fn retire_status_message(&mut self) {
        if let Some(message) = self.task.status.message.take() {
            self.push_history(*message);
        }
    }

    fn push_history(&mut self, message: Message) {
        push_lean(&mut self.task.history, message);
    }

    fn apply_artifact(&mut self, artifact: Artifact, append: bool) {
        let Some(position) = self.position(&artifact.artifact_id) else {
            let position = self.task.artifacts.len();
            if position >= SCANNED {
                let positions = &mut self.indexes.get_or_insert_default().positions;
                positions.insert(artifact.artifact_id.clone(), position);
            }
            return push_lean(&mut self.task.artifacts, artifact);
        };
        let stored = &mut self.task.artifacts[position];
        if !append {
            *stored = artifact;
            if let Some(indexes) = &mut self.indexes {
                indexes.extensions.remove(&position);
            }
            return;
        }
        stored.parts.extend(artifact.parts);
        stored.metadata.merge(&artifact.metadata);
        stored.name = artifact.name.or(stored.name.take());
        stored.description = artifact.description.or(stored.description.take());
        if !artifact.extensions.is_empty() && artifact.extensions != stored.extensions {
            let known = self.indexes.get_or_insert_default().extensions.entry(position);
            let known = known.or_insert_with(|| stored.extensions.iter().cloned().collect());
            let unknown = artifact.extensions.into_iter().filter(|uri| known.insert(uri.clone()));
            stored.extensions.extend(unknown);
        }
    }

    fn position(&self, id: &ArtifactId) -> Option<usize> {
        let mut scanned = self.task.artifacts.iter().take(SCANNED);
        scanned
            .position(|artifact| artifact.artifact_id == *id)
            .or_else(|| self.indexes.as_ref()?.positions.get(id).copied())
    }
}

impl From<Task> for TaskFold {
    fn from(task: Task) -> Self {
        Self::new(task)
    }
}

#[derive(Clone, Debug, Default)]
struct Indexes {
    /// Of the artifacts after the first [`SCANNED`].
    positions: HashMap<ArtifactId, usize>,
    /// By position, those of each artifact to which a chunk has brought other ones.
    extensions: HashMap<usize, HashSet<Text>>,
}

/// Why a server must not record an event.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FoldError {
    /// The first terminal state wins.
    #[error("the task has already ended as {0}")]
    Ended(TaskState),
    /// The chunk has nothing to extend.
    #[error("cannot append to artifact {0:?}, which was never created")]
    UnknownArtifact(ArtifactId),
}

/// Most tasks have one artifact and one message, and `Vec` would reserve room for four of each.
fn push_lean<T>(items: &mut Vec<T>, item: T) {
    if items.is_empty() {
        items.reserve_exact(1);
    }
    items.push(item);
}

/// Up to this many artifacts, a scan is cheaper than an index.
const SCANNED: usize = 8;
