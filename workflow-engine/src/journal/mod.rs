//! Stored runs: keeping them, reading them and telling them things, from any process.
//!
//! A run is stored as lines of JSON: its [`Plan`](crate::machine::Plan), then each
//! [`Fact`](crate::machine::Fact) that its scheduler took. Resuming and reading both feed those
//! lines to a new scheduler. [`Runs`] is the way in, and [`Journal`] is the storage under it.

mod record;
mod runs;
#[cfg(feature = "sqlite")]
mod sqlite;
mod storage;
mod stored;
mod transcript;
mod view;

use std::error::Error;
use std::sync::Arc;

use a2a_spec::Text;

pub(crate) use self::record::{Recorder, Replay};
pub use self::runs::{Handover, Runs};
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteJournal;
pub use self::storage::{
    Append, Journal, Lease, Lines, Mail, RunFilter, RunSummary, Scope, Standing,
};
pub use self::stored::StoredRun;
pub use self::transcript::{Playback, Transcript};
pub use self::view::{EdgeView, Round, RunView, StepView, TaskView};
pub use crate::machine::{EdgeState, RunStatus, StepState};

/// The version of the stored format. A journal or run of a later one is refused untouched.
pub const FORMAT_VERSION: u32 = 1;

/// Why the journal cannot do what was asked.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JournalError {
    /// No such run, or not this caller's.
    #[error("there is no run {0:?}")]
    NotFound(Text),
    /// The id is taken.
    #[error("a run {0:?} already exists")]
    Exists(Text),
    /// A live process is working on the run.
    #[error("run {0:?} is owned by a process that is still running")]
    Owned(Text),
    /// A later release wrote the journal.
    #[error("the journal has format {found} and this program reads up to {supported}: upgrade it")]
    Newer {
        /// The stored version.
        found: u32,
        /// [`FORMAT_VERSION`].
        supported: u32,
    },
    /// What is stored does not make a run.
    #[error("the journal is damaged: {0}")]
    Corrupt(String),
    /// The storage failed, as on a full disk.
    #[error("cannot use the journal: {0}")]
    Storage(Arc<dyn Error + Send + Sync>),
}

impl JournalError {
    /// A failure of the storage.
    pub fn storage(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Storage(cause.into().into())
    }

    fn check_version(found: u32) -> Result<(), Self> {
        let supported = FORMAT_VERSION;
        if found > supported { Err(Self::Newer { found, supported }) } else { Ok(()) }
    }
}
