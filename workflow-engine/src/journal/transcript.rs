//! A run's lines, for a driver that keeps them somewhere other than in a [`Journal`](super::Journal).

use a2a_spec::Json;

use super::record::{corrupt, first_line, just_begun, write_fact};
use super::stored::{RemoteTasks, note_remote_task};
use super::{JournalError, Replay, RunStatus, RunSummary, RunView, view};
use crate::machine::{Action, Fact, Plan, Scheduler};
use crate::{Event, Moment, Refusal};

/// A scheduler that writes down each fact that it takes.
#[derive(Debug)]
pub struct Transcript {
    scheduler: Scheduler,
    setup: Json,
    lines: Vec<u8>,
    last_at: Moment,
}

impl Transcript {
    /// Starts a run. `setup` is kept for the driver, and must hold no secret.
    pub fn start(plan: Plan, setup: Json, at: Moment) -> Self {
        let lines = first_line(&plan, setup.clone(), at).into_bytes();
        Self { scheduler: Scheduler::start(plan, at, false), setup, lines, last_at: at }
    }

    /// Goes on from `lines`, and asks again for the work that was under way, with its deadlines.
    ///
    /// Lines that end during a send are refused, since a send must not be repeated.
    pub fn reopen(lines: String) -> Result<Self, JournalError> {
        let (mut replay, facts) = Replay::start(&lines, false)?;
        replay.feed(facts, |_| {})?;
        let Replay { mut scheduler, setup, last_at, .. } = replay;
        scheduler.reissue().map_err(corrupt)?;
        Ok(Self { scheduler, setup, lines: lines.into_bytes(), last_at })
    }

    /// [`Scheduler::apply`]. A fact that is refused is not written.
    pub fn apply(&mut self, at: Moment, fact: Fact) -> Result<(), Refusal> {
        self.scheduler.check(&fact)?;
        self.last_at = self.last_at.max(at);
        write_fact(&mut self.lines, self.last_at, &fact);
        self.scheduler.apply(self.last_at, fact)
    }

    /// [`Scheduler::poll_action`].
    pub fn poll_action(&mut self) -> Option<Action> {
        self.scheduler.poll_action()
    }

    /// Where the run stands.
    pub fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    /// What [`start`](Self::start) was given.
    pub fn setup(&self) -> &Json {
        &self.setup
    }

    /// The time of the latest fact.
    pub fn last_at(&self) -> Moment {
        self.last_at
    }

    /// All lines so far, in UTF-8. They are only ever added to.
    pub fn lines(&self) -> &[u8] {
        &self.lines
    }
}

/// A run as far as the lines of its [`Transcript`] have been read.
#[derive(Debug)]
pub struct Playback {
    replay: Replay,
    remote_tasks: RemoteTasks,
    started_at: Moment,
}

impl Playback {
    /// Reads whole lines from the start of a transcript.
    pub fn start(lines: &str) -> Result<Self, JournalError> {
        let (replay, facts) = Replay::start(lines, true)?;
        let mut run = Self { started_at: replay.last_at, replay, remote_tasks: RemoteTasks::new() };
        run.feed(facts)?;
        Ok(run)
    }

    /// Reads the whole lines that come next.
    pub fn feed(&mut self, lines: &str) -> Result<(), JournalError> {
        self.replay.feed(lines, |fact| note_remote_task(&mut self.remote_tasks, fact))
    }

    /// The run's status, questions and result.
    pub fn scheduler(&self) -> &Scheduler {
        &self.replay.scheduler
    }

    /// The events after the one numbered `seq`; with 0, all.
    pub fn events_after(&self, seq: u64) -> &[Event] {
        self.replay.events_after(seq)
    }

    /// The whole run, step by step. `owned` says whether its driver still has it.
    pub fn view(&self, owned: bool) -> RunView {
        let scheduler = self.scheduler();
        let status = match scheduler.status() {
            status if owned || status.is_finished() => status,
            _ => RunStatus::Interrupted,
        };
        let summary = RunSummary {
            status,
            open_questions: scheduler.open_questions().try_into().unwrap_or(u32::MAX),
            owned: owned && !status.is_finished(),
            updated_at: self.replay.last_at.timestamp(),
            ..just_begun(scheduler.plan(), self.started_at)
        };
        view::of(summary, &self.replay, &self.remote_tasks)
    }
}
