//! The stored format: writing a run's lines, and replaying them.

use std::fmt::Display;
use std::mem;
use std::sync::Arc;

use a2a_spec::{Caller, Json, Text};
use serde::{Deserialize, Serialize};

use super::{
    Append, FORMAT_VERSION, Journal, JournalError, Lease, RunStatus, RunSummary, Runs, Standing,
};
use crate::machine::{Fact, Plan, Scheduler};
use crate::{Command, Event, Moment};

/// A run's first line. Each later one is `[moment, fact]`.
#[derive(Serialize, Deserialize)]
struct Header<P> {
    version: u32,
    at: Moment,
    setup: Json,
    plan: P,
}

pub(super) fn first_line(plan: &Plan, setup: Json, at: Moment) -> String {
    let header = Header { version: FORMAT_VERSION, at, setup, plan };
    serde_json::to_string(&header).expect("every plan has a JSON form") + "\n"
}

pub(super) fn write_fact(lines: &mut Vec<u8>, at: Moment, fact: &Fact) {
    serde_json::to_writer(&mut *lines, &(at, fact)).expect("every fact has a JSON form");
    lines.push(b'\n');
}

pub(super) fn just_begun(plan: &Plan, at: Moment) -> RunSummary {
    RunSummary {
        id: plan.id.clone(),
        workflow: plan.workflow.name.clone(),
        intent: plan.intent.clone(),
        caller: None,
        status: RunStatus::Running,
        open_questions: 0,
        owned: true,
        started_at: at.timestamp(),
        updated_at: at.timestamp(),
    }
}

/// Writes the facts of a run that this process owns.
pub(crate) struct Recorder {
    journal: Arc<dyn Journal>,
    id: Text,
    lease: Box<dyn Lease>,
    lines: Vec<u8>,
    mail_taken: Vec<u64>,
    stored: Option<(RunStatus, usize)>,
}

impl Recorder {
    pub(crate) async fn create(
        runs: &Runs,
        plan: &Plan,
        caller: Option<Caller>,
        setup: Json,
        at: Moment,
    ) -> Result<Self, JournalError> {
        let summary = RunSummary { caller: runs.owner_of_new_run(caller), ..just_begun(plan, at) };
        let lease = runs.journal().create(summary, first_line(plan, setup, at)).await?;
        Ok(Self { stored: Some((RunStatus::Running, 0)), ..Self::new(runs, &plan.id, lease) })
    }

    /// Takes a run over and replays it.
    pub(crate) async fn claim(
        runs: &Runs,
        id: &Text,
        events: bool,
    ) -> Result<(Self, Replay), JournalError> {
        runs.summary(id).await?;
        let lease = runs.journal().claim(id).await?;
        let lines = runs.journal().read(id, 0).await?;
        let (mut replay, facts) = Replay::start(&lines.text, events)?;
        replay.feed(facts, |_| {})?;
        let summary = runs.summary(id).await?;
        let stored = Some((summary.status, summary.open_questions as usize));
        Ok((Self { stored, ..Self::new(runs, id, lease) }, replay))
    }

    fn new(runs: &Runs, id: &Text, lease: Box<dyn Lease>) -> Self {
        let (journal, id) = (Arc::clone(runs.journal()), id.clone());
        Self { journal, id, lease, lines: Vec::new(), mail_taken: Vec::new(), stored: None }
    }

    pub(crate) fn record(&mut self, at: Moment, fact: &Fact) {
        write_fact(&mut self.lines, at, fact);
    }

    /// The commands that were left for this run. They leave the mail with the next commit.
    pub(crate) async fn take_mail(&mut self) -> Result<Vec<Command>, JournalError> {
        let mut commands = Vec::new();
        for mail in self.journal.mail(&self.id).await? {
            if !self.mail_taken.contains(&mail.id) {
                commands.push(serde_json::from_str(&mail.command).map_err(corrupt)?);
                self.mail_taken.push(mail.id);
            }
        }
        Ok(commands)
    }

    /// Whether the run is listed as finished, and nothing has happened since.
    pub(crate) fn has_concluded(&self) -> bool {
        self.lines.is_empty() && self.stored.is_some_and(|(status, _)| status.is_finished())
    }

    /// Makes all that was recorded durable.
    pub(crate) async fn commit(
        &mut self,
        status: RunStatus,
        questions: usize,
        at: Moment,
        release: bool,
    ) -> Result<(), JournalError> {
        let changed = self.stored.replace((status, questions)) != Some((status, questions));
        if self.lines.is_empty() && self.mail_taken.is_empty() && !changed && !release {
            return Ok(());
        }
        let open_questions = questions.try_into().unwrap_or(u32::MAX);
        // A retry can fail again within one commit, which moves the end of the run.
        let moved = changed || (status.is_finished() && !self.lines.is_empty());
        let append = Append {
            lines: String::from_utf8(mem::take(&mut self.lines)).map_err(JournalError::storage)?,
            standing: moved.then_some(Standing { status, open_questions, at }),
            mail_taken: mem::take(&mut self.mail_taken),
            release,
        };
        self.lease.append(append).await
    }
}

/// A scheduler that is fed a run's stored lines.
#[derive(Debug)]
pub(crate) struct Replay {
    pub(crate) scheduler: Scheduler,
    pub(crate) setup: Json,
    pub(crate) events: Vec<Event>,
    pub(crate) last_at: Moment,
}

impl Replay {
    /// Reads the first line, and returns the rest.
    pub(super) fn start(text: &str, events: bool) -> Result<(Self, &str), JournalError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let (line, facts) = text.split_once('\n').ok_or_else(|| corrupt("a run has no plan"))?;
        let Versioned { version } = serde_json::from_str(line).map_err(corrupt)?;
        JournalError::check_version(version)?;
        let Header { at, setup, plan, .. } = serde_json::from_str(line).map_err(corrupt)?;
        let scheduler = Scheduler::start(plan, at, events);
        Ok((Self { scheduler, setup, events: Vec::new(), last_at: at }, facts))
    }

    pub(super) fn feed(
        &mut self,
        text: &str,
        mut see: impl FnMut(&Fact),
    ) -> Result<(), JournalError> {
        for line in text.lines() {
            let (at, fact) = serde_json::from_str(line).map_err(corrupt)?;
            see(&fact);
            if let Fact::Setup(setup) = &fact {
                self.setup = setup.clone();
            }
            self.scheduler.apply(at, fact).map_err(corrupt)?;
            self.last_at = at;
        }
        self.scheduler.forget_actions();
        self.events.extend(std::iter::from_fn(|| self.scheduler.poll_event()));
        Ok(())
    }

    pub(super) fn events_after(&self, seq: u64) -> &[Event] {
        &self.events[self.events.partition_point(|event| event.seq <= seq)..]
    }
}

pub(super) fn corrupt(cause: impl Display) -> JournalError {
    JournalError::Corrupt(cause.to_string())
}
