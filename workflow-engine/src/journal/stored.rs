//! One stored run, as a reader sees it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{Json, StreamResponse, TaskId, TaskState};

use super::{JournalError, Replay, RunStatus, RunSummary, RunView, Runs, view};
use crate::machine::{Fact, Plan, Report};
use crate::psop::CheckedWorkflow;
use crate::{Command, Event, ExecutionResult, Question, Refusal};

/// A run as far as its journal had got when it was last read.
#[derive(Debug)]
pub struct StoredRun {
    runs: Runs,
    summary: RunSummary,
    cursor: u64,
    replay: Replay,
    commands: Vec<Command>,
    remote_tasks: RemoteTasks,
}

/// By job, the last that an agent said of its task.
pub(super) type RemoteTasks = HashMap<usize, (TaskId, Option<TaskState>)>;

impl StoredRun {
    pub(super) async fn read(runs: Runs, summary: RunSummary) -> Result<Self, JournalError> {
        let lines = runs.journal().read(&summary.id, 0).await?;
        let (replay, facts) = Replay::start(&lines.text, true)?;
        let (commands, remote_tasks) = Default::default();
        let mut run = Self { runs, summary, cursor: lines.cursor, replay, commands, remote_tasks };
        run.feed(facts)?;
        Ok(run)
    }

    /// Reads what was added since, and tells whether anything changed.
    pub async fn refresh(&mut self) -> Result<bool, JournalError> {
        let summary = self.runs.summary(&self.summary.id).await?;
        let lines = self.runs.journal().read(&summary.id, self.cursor).await?;
        let before = std::mem::replace(&mut self.summary, summary);
        self.cursor = lines.cursor;
        self.feed(&lines.text)?;
        Ok(!lines.text.is_empty() || self.summary != before)
    }

    /// Waits until the run changes, looking five times a second. It is safe to drop midway.
    pub async fn changed(&mut self) -> Result<(), JournalError> {
        while !self.refresh().await? {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Ok(())
    }

    /// Where the run stands.
    pub fn summary(&self) -> &RunSummary {
        &self.summary
    }

    /// What it was started with.
    pub fn plan(&self) -> &Plan {
        self.replay.scheduler.plan()
    }

    /// The workflow as it was then.
    pub fn workflow(&self) -> &CheckedWorkflow {
        &self.plan().workflow
    }

    /// What its host [pinned](crate::ExecutePsop::setup) in order to resume it.
    pub fn setup(&self) -> &Json {
        &self.replay.setup
    }

    /// The open questions, oldest first.
    pub fn questions(&self) -> Vec<Question> {
        self.replay.scheduler.questions()
    }

    /// The result, once it has finished.
    pub fn result(&self) -> Option<Arc<ExecutionResult>> {
        self.replay.scheduler.result().cloned()
    }

    /// The events after the one numbered `seq`; with 0, all.
    pub fn events_after(&self, seq: u64) -> &[Event] {
        self.replay.events_after(seq)
    }

    /// The whole run, step by step.
    pub fn view(&self) -> RunView {
        view::of(self.summary.clone(), &self.replay, &self.remote_tasks)
    }

    pub(super) fn check(&self, command: &Command) -> Result<(), Refusal> {
        self.replay.scheduler.check(&Fact::Command(command.clone()))
    }

    pub(super) fn commands(&self) -> &[Command] {
        &self.commands
    }

    fn feed(&mut self, lines: &str) -> Result<(), JournalError> {
        self.replay.feed(lines, |fact| match fact {
            Fact::Command(command) => self.commands.push(command.clone()),
            _ => note_remote_task(&mut self.remote_tasks, fact),
        })?;
        // The lines were read after the summary, so they may be ahead of it.
        let scheduler = &self.replay.scheduler;
        let status = match scheduler.status() {
            RunStatus::Running if self.summary.status == RunStatus::Interrupted => return Ok(()),
            status => status,
        };
        if status != self.summary.status {
            (self.summary.status, self.summary.updated_at) =
                (status, self.replay.last_at.timestamp());
        }
        self.summary.open_questions = scheduler.open_questions().try_into().unwrap_or(u32::MAX);
        Ok(())
    }
}

pub(super) fn note_remote_task(tasks: &mut RemoteTasks, fact: &Fact) {
    let (job, id, state) = match fact {
        Fact::Report(ticket, Report::Found(Some(task))) => {
            (ticket.job, &task.id, Some(task.status.state))
        }
        Fact::Report(ticket, Report::Item(item)) => match item.task_id() {
            Some(id) if !matches!(**item, StreamResponse::Message(_)) => {
                (ticket.job, id, item.state())
            }
            _ => return,
        },
        // The task is over, and how it ended was not read.
        Fact::Report(ticket, Report::Cleaned(None)) => {
            tasks.entry(ticket.job).and_modify(|known| known.1 = None);
            return;
        }
        _ => return,
    };
    let known = tasks.get(&job).and_then(|(_, state)| *state);
    tasks.insert(job, (id.clone(), state.or(known)));
}
