//! The runs of one journal.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{Caller, Text};
use tokio::time::{Instant, sleep};

use super::{Journal, JournalError, Mail, RunFilter, RunSummary, Scope, StoredRun};
use crate::{Command, Moment, Refusal, RunError};

/// The runs of one journal, or one caller's share of them. Clones share the journal.
#[derive(Clone)]
pub struct Runs {
    journal: Arc<dyn Journal>,
    scope: Scope,
}

impl Runs {
    /// Opens the SQLite journal in the folder `dir`, creating both if need be.
    #[cfg(feature = "sqlite")]
    pub fn open(dir: impl AsRef<std::path::Path>) -> Result<Self, JournalError> {
        super::SqliteJournal::open(dir.as_ref()).map(Self::new)
    }

    /// A journal that ends with this process. Runs can park in it and be read.
    #[cfg(feature = "sqlite")]
    pub fn in_memory() -> Result<Self, JournalError> {
        super::SqliteJournal::in_memory().map(Self::new)
    }

    /// The runs of any journal.
    pub fn new(journal: impl Journal) -> Self {
        Self { journal: Arc::new(journal), scope: Scope::All }
    }

    /// The runs of one caller. Those of others do not exist for it, and new ones are its own.
    #[must_use]
    pub fn for_caller(&self, caller: Option<Caller>) -> Self {
        Self { journal: Arc::clone(&self.journal), scope: Scope::Only(caller) }
    }

    /// One page of runs, newest first.
    pub async fn list(&self, filter: &RunFilter) -> Result<Vec<RunSummary>, JournalError> {
        self.journal.list(&self.scope, filter).await
    }

    /// Where a run stands, without reading it.
    pub async fn summary(&self, id: &str) -> Result<RunSummary, JournalError> {
        let summary = self.journal.summary(&id.into()).await?;
        match &self.scope {
            Scope::Only(caller) if *caller != summary.caller => {
                Err(JournalError::NotFound(id.into()))
            }
            _ => Ok(summary),
        }
    }

    /// Reads a run, whether or not a process owns it.
    pub async fn read(&self, id: &str) -> Result<StoredRun, JournalError> {
        StoredRun::read(self.clone(), self.summary(id).await?).await
    }

    /// Answers, cancels or retries a run, whichever process owns it. A command that the run would
    /// refuse is not stored.
    pub async fn submit(&self, id: &str, command: Command) -> Result<Handover, RunError> {
        // In this order, a command that an owner takes meanwhile shows in one or the other.
        let id = Text::from(id);
        let waiting = self.journal.mail(&id).await?;
        let mut run = self.read(&id).await?;
        run.check(&command)?;
        check_agreement(&command, &waiting)?;
        let seen = run.commands().len();
        let json = serde_json::to_string(&command).map_err(JournalError::storage)?;
        let posted = self.journal.post(&id, json).await?;
        let (handover, ahead) = self.await_owner(&id, posted).await?;

        // Someone else's command may have come first. It is now in the run, or still ahead of ours.
        run.refresh().await?;
        let verdict = if run.commands()[seen..].contains(&command) {
            Ok(Handover::Applied)
        } else if handover == Handover::Applied {
            run.check(&command).and(Err(Refusal::Stale))
        } else {
            run.check(&command).and(check_agreement(&command, &ahead)).map(|()| handover)
        };
        if handover != Handover::Applied && verdict != Ok(handover) {
            self.journal.withdraw(posted).await?;
        }
        Ok(verdict?)
    }

    /// Waits for the run's owner, if it has one, to take the mail `posted`. While that is not
    /// taken, also returns the mail ahead of it.
    async fn await_owner(
        &self,
        id: &Text,
        posted: u64,
    ) -> Result<(Handover, Vec<Mail>), JournalError> {
        let patience = Instant::now() + PATIENCE;
        loop {
            // In this order, an owner that took the mail and left is not mistaken for none.
            let owned = self.journal.summary(id).await?.owned;
            let mut mail = self.journal.mail(id).await?;
            let Some(ours) = mail.iter().position(|mail| mail.id == posted) else {
                return Ok((Handover::Applied, Vec::new()));
            };
            mail.truncate(ours);
            if !owned {
                return Ok((Handover::NeedsResume, mail));
            } else if Instant::now() >= patience {
                return Ok((Handover::Queued, mail));
            }
            sleep(RECHECK).await;
        }
    }

    /// Deletes the runs that finished longer ago than `older_than`, and counts them.
    pub async fn prune(&self, older_than: Duration) -> Result<u64, JournalError> {
        let age = Moment(0).after(older_than);
        self.journal.prune(&self.scope, Moment(0).after(Moment::now().since(age))).await
    }

    pub(super) fn journal(&self) -> &Arc<dyn Journal> {
        &self.journal
    }

    pub(super) fn owner_of_new_run(&self, named: Option<Caller>) -> Option<Caller> {
        match &self.scope {
            Scope::All => named,
            Scope::Only(caller) => caller.clone(),
        }
    }
}

impl fmt::Debug for Runs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runs").field("scope", &self.scope).finish_non_exhaustive()
    }
}

/// What became of a submitted command. In each case it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Handover {
    /// The process that owns the run has applied it.
    Applied,
    /// A process owns the run and has not taken the command in 10 seconds.
    Queued,
    /// No process owns the run. [Resume](crate::ExecutePsop::resume) it, which applies the command
    /// before anything else.
    NeedsResume,
}

/// Refuses a command that the run's next owner would refuse once it has taken the mail `ahead`.
fn check_agreement(command: &Command, ahead: &[Mail]) -> Result<(), Refusal> {
    let mut ahead = ahead.iter().filter_map(|mail| serde_json::from_str(&mail.command).ok());
    ahead.try_for_each(|earlier| match (command, earlier) {
        (
            Command::Answer { question, answer },
            Command::Answer { question: asked, answer: first },
        ) if *question == asked && *answer != first => Err(Refusal::NotOpen(asked)),
        (Command::Answer { question, .. }, Command::Cancel) => Err(Refusal::NotOpen(*question)),
        (Command::RetryFailed, Command::Cancel) => Err(Refusal::NothingFailed),
        _ => Ok(()),
    })
}

const PATIENCE: Duration = Duration::from_secs(10);
const RECHECK: Duration = Duration::from_millis(50);
