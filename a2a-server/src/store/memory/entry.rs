//! One task of a memory store.

use std::mem;

use a2a_spec::{
    Artifact, ContextId, Message, Metadata, StreamResponse, Task, TaskFold, TaskId, TaskState,
    TaskStatus,
};

use crate::store::{Condition, Detail, Owner, Position, Record, WriterId};
use crate::weight::Weight;

/// Sized to fit an allocation of 128 bytes.
pub(super) struct Entry {
    pub(super) owner: Owner,
    pub(super) version: u64,
    /// Of its events and its webhooks.
    pub(super) weight: usize,
    body: Body,
}

/// Most retained tasks have ended, and need nothing that serves writing.
enum Body {
    Open(Box<TaskFold>, WriterId),
    Ended(Ended),
}

/// A [`Task`] without room to grow.
#[derive(Default)]
struct Ended {
    id: TaskId,
    context_id: ContextId,
    status: TaskStatus,
    artifacts: Box<[Artifact]>,
    history: Box<[Message]>,
    metadata: Metadata,
}

/// A task in either form.
pub(super) struct View<'a> {
    id: &'a TaskId,
    pub(super) context_id: &'a ContextId,
    status: &'a TaskStatus,
    artifacts: &'a [Artifact],
    history: &'a [Message],
    metadata: &'a Metadata,
}

impl Entry {
    /// Has no task until its first events.
    pub(super) fn new(owner: Owner) -> Self {
        Self { owner, version: 0, weight: 0, body: Body::Ended(Ended::default()) }
    }

    pub(super) fn takes(&self, owner: &Owner, writer: WriterId, condition: &Condition) -> bool {
        let Body::Open(_, last_writer) = self.body else { return false };
        self.owner == *owner && condition.holds(writer, last_writer, self.version)
    }

    /// For an entry that is new or [takes](Self::takes) the write.
    pub(super) fn append(&mut self, writer: WriterId, events: &[StreamResponse]) {
        let mut fold = match &mut self.body {
            Body::Open(fold, _) => mem::take(&mut **fold),
            Body::Ended(_) => TaskFold::default(),
        };
        events.iter().for_each(|event| fold.apply_borrowed(event));
        self.body = if fold.task().status.state.is_terminal() {
            let Task { id, context_id, status, artifacts, history, metadata } = fold.into_task();
            let (artifacts, history) = (artifacts.into(), history.into());
            Body::Ended(Ended { id, context_id, status, artifacts, history, metadata })
        } else {
            Body::Open(Box::new(fold), writer)
        };
        self.version += events.len() as u64;
        self.weight += events.weight();
    }

    pub(super) fn record(&self, detail: Detail) -> Record {
        let task = self.task();
        let task = Task {
            id: task.id.clone(),
            context_id: task.context_id.clone(),
            status: task.status.clone(),
            artifacts: if detail == Detail::Whole { task.artifacts.to_vec() } else { Vec::new() },
            history: task.history.to_vec(),
            metadata: task.metadata.clone(),
        };
        Record { task, version: self.version }
    }

    pub(super) fn task(&self) -> View<'_> {
        match &self.body {
            Body::Open(fold, _) => {
                let Task { id, context_id, status, artifacts, history, metadata } = fold.task();
                View { id, context_id, status, artifacts, history, metadata }
            }
            Body::Ended(Ended { id, context_id, status, artifacts, history, metadata }) => {
                View { id, context_id, status, artifacts, history, metadata }
            }
        }
    }
}

impl View<'_> {
    pub(super) fn state(&self) -> TaskState {
        self.status.state
    }

    pub(super) fn position(&self) -> Position {
        Position { micros: Position::micros_of(self.status), id: self.id.clone() }
    }
}

const _: () = assert!(size_of::<Entry>() <= 128);
