//! What a storage must do to be a journal. It never looks inside the lines that it keeps.

use a2a_spec::{Caller, Text, Timestamp};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{JournalError, RunStatus};
use crate::Moment;

/// Durable storage for runs. A write is atomic, and survives a power cut once it has returned.
#[async_trait]
pub trait Journal: Send + Sync + 'static {
    /// Stores a new run with its first line, owned by the returned lease.
    async fn create(&self, run: RunSummary, line: String) -> Result<Box<dyn Lease>, JournalError>;

    /// Takes a run that no live lease owns.
    async fn claim(&self, id: &Text) -> Result<Box<dyn Lease>, JournalError>;

    /// Where a run stands.
    async fn summary(&self, id: &Text) -> Result<RunSummary, JournalError>;

    /// The runs that match, newest first.
    async fn list(
        &self,
        scope: &Scope,
        filter: &RunFilter,
    ) -> Result<Vec<RunSummary>, JournalError>;

    /// A run's lines after `cursor`, which is 0 or comes from an earlier read.
    async fn read(&self, id: &Text, cursor: u64) -> Result<Lines, JournalError>;

    /// Leaves a command for whoever owns the run now or next, and returns its id.
    async fn post(&self, id: &Text, command: String) -> Result<u64, JournalError>;

    /// Deletes the command with this id, unless an owner has taken it.
    async fn withdraw(&self, mail: u64) -> Result<(), JournalError>;

    /// The commands that no owner has taken yet, oldest first.
    async fn mail(&self, id: &Text) -> Result<Vec<Mail>, JournalError>;

    /// Deletes the runs that finished before `before` and have no owner or mail, and counts them.
    async fn prune(&self, scope: &Scope, before: Moment) -> Result<u64, JournalError>;
}

/// The sole right to add to one run. It ends when it is dropped or its process dies.
#[async_trait]
pub trait Lease: Send + Sync {
    /// Adds to the run.
    async fn append(&mut self, append: Append) -> Result<(), JournalError>;
}

/// One atomic addition to a run.
#[derive(Clone, Debug)]
pub struct Append {
    /// Whole lines, each ending in a line feed; perhaps none.
    pub lines: String,
    /// The run's new standing, if it changed.
    pub standing: Option<Standing>,
    /// The ids of the mail that the lines deal with, which is to be deleted.
    pub mail_taken: Vec<u64>,
    /// Whether the lease ends with this.
    pub release: bool,
}

/// What lists show of a run's progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    /// Its stage.
    pub status: RunStatus,
    /// How many of its questions are open.
    pub open_questions: u32,
    /// Since when.
    pub at: Moment,
}

/// A stretch of a run's lines.
#[derive(Clone, Debug, Default)]
pub struct Lines {
    /// Whole lines, each ending in a line feed.
    pub text: String,
    /// Where to read on.
    pub cursor: u64,
}

/// A command that waits for a run's owner.
#[derive(Clone, Debug)]
pub struct Mail {
    /// Never used again.
    pub id: u64,
    /// A [`Command`](crate::Command) as JSON.
    pub command: String,
}

/// Whose runs are meant.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    /// Everyone's.
    #[default]
    All,
    /// One caller's; with `None`, those of anonymous callers.
    Only(Option<Caller>),
}

/// Which runs to list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RunFilter {
    /// Only runs at this stage.
    pub status: Option<RunStatus>,
    /// Only runs of the workflow with this name.
    pub workflow: Option<Text>,
    /// Only runs with open questions.
    pub with_questions: bool,
    /// Only runs older than the one with this id: the last of the page before.
    pub before: Option<Text>,
    /// How many at most: 100 by default, and never more than 1,000.
    pub limit: Option<u32>,
}

impl RunFilter {
    /// The size of the page.
    pub fn page_size(&self) -> usize {
        self.limit.unwrap_or(100).min(1000) as usize
    }
}

/// A run as lists show it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunSummary {
    /// The run's id.
    pub id: Text,
    /// The workflow's name.
    pub workflow: Text,
    /// What it was started for.
    pub intent: Text,
    /// Who started it.
    pub caller: Option<Caller>,
    /// Its stage.
    pub status: RunStatus,
    /// How many of its questions are open.
    pub open_questions: u32,
    /// Whether a live process owns it.
    pub owned: bool,
    /// When it started.
    pub started_at: Timestamp,
    /// When its stage or its questions last changed. For a finished run, when it ended.
    pub updated_at: Timestamp,
}
