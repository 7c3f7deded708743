//! The events that a turn has written and the store has yet to take.

use std::collections::HashSet;
use std::mem;

use a2a_spec::{A2aError, ArtifactId, Message, StreamResponse, Task, TaskState};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Stop, TurnError};
use crate::weight::Weight;

/// Checks a turn's writes against the task's life cycle and gathers them into batches.
pub(super) struct Outbox {
    state: Mutex<State>,
    changed: Notify,
    max_task_bytes: usize,
}

#[derive(Default)]
struct State {
    /// As of the last event written; `None` while there is no task.
    task_state: Option<TaskState>,
    task_weight: usize,
    artifacts: Artifacts,
    batch: Vec<StreamResponse>,
    batch_weight: usize,
    written: usize,
    saved: usize,
    answer: Option<Result<Box<Message>, A2aError>>,
    /// Nothing more will be written.
    closed: bool,
    stop: Option<Stop>,
    winds_down: bool,
}

/// What the driver is to do next.
pub(super) enum Next {
    Store(Vec<StreamResponse>),
    Answer(Result<Box<Message>, A2aError>),
    /// Nothing more comes. Holds the state in which the turn left the task.
    Finish(Option<TaskState>, Option<Stop>),
}

impl Outbox {
    pub(super) fn new(previous: Option<&Task>, message: &Message, max_task_bytes: usize) -> Self {
        let mut state = State { task_weight: message.weight(), ..State::default() };
        if let Some(task) = previous {
            state.task_state = Some(TaskState::Working);
            state.task_weight += task.weight();
            task.artifacts.iter().for_each(|artifact| state.artifacts.add(&artifact.artifact_id));
        }
        Self { state: Mutex::new(state), changed: Notify::new(), max_task_bytes }
    }

    /// Queues `event`, after `new_task` if there is no task yet. Tells whether the batch is full.
    pub(super) fn push(
        &self,
        event: StreamResponse,
        new_task: impl FnOnce() -> Task,
    ) -> Result<bool, TurnError> {
        let weight = event.weight();
        let mut state = self.state.lock();
        state.check_open()?;
        // A task that is too large can still be ended.
        let ends = event.state().is_some_and(TaskState::is_terminal);
        if !ends && state.task_weight.saturating_add(weight) > self.max_task_bytes {
            return Err(TurnError::TooLarge { limit: self.max_task_bytes });
        }
        if let StreamResponse::ArtifactUpdate(update) = &event {
            let id = &update.artifact.artifact_id;
            if !update.append {
                state.artifacts.add(id);
            } else if !state.artifacts.contains(id) {
                return Err(TurnError::UnknownArtifact(id.clone()));
            }
        }
        let starts_batch = state.batch.is_empty();
        state.queue(event, weight, new_task);
        let is_full = state.batch_is_full();
        drop(state);
        if starts_batch {
            self.changed.notify_waiters();
        }
        Ok(is_full)
    }

    /// Ends the turn with `answer` in place of a task. Tells whether that was still possible.
    pub(super) fn answer(&self, answer: Result<Message, A2aError>) -> Result<bool, TurnError> {
        self.change(|state| {
            state.check_open()?;
            if state.task_state.is_none() {
                state.answer = Some(answer.map(Box::new));
                state.closed = true;
            }
            Ok(state.closed)
        })
    }

    /// Ends the turn. Unless it was stopped or has ended the task, `last_word` is told the task's
    /// state and may add one more event.
    pub(super) fn close(
        &self,
        last_word: impl FnOnce(Option<TaskState>) -> Option<StreamResponse>,
        new_task: impl FnOnce() -> Task,
    ) {
        self.change(|state| {
            if state.check_open().is_ok()
                && let Some(event) = last_word(state.task_state)
            {
                state.queue(event, 0, new_task);
            }
            state.closed = true;
        });
    }

    /// Refuses further writes. What was written before a shutdown is still stored.
    pub(super) fn stop(&self, why: Stop) {
        self.change(|state| {
            if matches!(state.stop, None | Some(Stop::Shutdown)) {
                state.stop = Some(why);
            }
        });
    }

    pub(super) fn expect_to_wind_down(&self) {
        self.state.lock().winds_down = true;
    }

    /// Whether a stopped turn should be left to return by itself. One that has asked a question is
    /// only tidying up, and a quick answer must not cut that short.
    pub(super) fn winds_down(&self) -> bool {
        let state = self.state.lock();
        state.winds_down || state.task_state == Some(TaskState::InputRequired)
    }

    pub(super) fn mark_saved(&self, events: usize) {
        self.change(|state| state.saved += events);
    }

    pub(super) async fn next(&self) -> Next {
        self.until(|state| {
            if !state.batch.is_empty() && state.stop.is_none_or(|why| why == Stop::Shutdown) {
                if state.batch_is_full() {
                    self.changed.notify_waiters();
                }
                state.batch_weight = 0;
                return Some(Next::Store(mem::take(&mut state.batch)));
            }
            if let Some(answer) = state.answer.take() {
                return Some(Next::Answer(answer));
            }
            (state.closed || state.stop.is_some())
                .then_some(Next::Finish(state.task_state, state.stop))
        })
        .await
    }

    /// Waits for the driver to take a full batch.
    pub(super) async fn taken(&self) -> Result<(), TurnError> {
        self.until(|state| match state.stop {
            Some(why) => Some(Err(TurnError::Stopped(why))),
            None => (!state.batch_is_full()).then_some(Ok(())),
        })
        .await
    }

    pub(super) async fn saved(&self) -> Result<(), TurnError> {
        let written = self.state.lock().written;
        self.until(|state| match state.stop {
            _ if state.saved >= written => Some(Ok(())),
            stop => stop.map(|why| Err(TurnError::Stopped(why))),
        })
        .await
    }

    pub(super) async fn stopped(&self) -> Stop {
        self.until(|state| state.stop).await
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.changed.notify_waiters();
        result
    }

    async fn until<T>(&self, mut check: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = check(&mut self.state.lock()) {
                return found;
            }
            changed.await;
        }
    }
}

impl State {
    fn check_open(&self) -> Result<(), TurnError> {
        match self.stop {
            Some(why) => Err(TurnError::Stopped(why)),
            None if self.closed || self.task_state.is_some_and(TaskState::is_terminal) => {
                Err(TurnError::Ended)
            }
            None => Ok(()),
        }
    }

    fn queue(&mut self, event: StreamResponse, weight: usize, new_task: impl FnOnce() -> Task) {
        if self.task_state.is_none() {
            self.task_state = Some(TaskState::Submitted);
            self.batch.push(StreamResponse::Task(new_task()));
            self.written += 1;
        }
        self.task_state = event.state().or(self.task_state);
        self.task_weight += weight;
        self.batch_weight += weight;
        self.batch.push(event);
        self.written += 1;
    }

    fn batch_is_full(&self) -> bool {
        self.batch.len() >= BATCH_EVENTS || self.batch_weight >= BATCH_BYTES
    }
}

/// The ids of a task's artifacts. Most writes name the newest, which needs no hashing.
#[derive(Default)]
struct Artifacts {
    newest: Option<ArtifactId>,
    older: Option<HashSet<ArtifactId>>,
}

impl Artifacts {
    fn add(&mut self, id: &ArtifactId) {
        if let Some(previous) = self.newest.replace(id.clone()) {
            self.older.get_or_insert_default().insert(previous);
        }
    }

    fn contains(&self, id: &ArtifactId) -> bool {
        self.newest.as_ref() == Some(id) || self.older.as_ref().is_some_and(|it| it.contains(id))
    }
}

const BATCH_EVENTS: usize = 256;
const BATCH_BYTES: usize = 1 << 20;
