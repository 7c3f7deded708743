//! The journal on SQLite.

mod database;
mod owners;
mod worker;

use std::path::Path;
use std::sync::Arc;

use a2a_spec::Text;
use async_trait::async_trait;

use self::database::Database;
use self::owners::Hold;
use self::worker::Worker;
use super::{Append, Journal, JournalError, Lease, Lines, Mail, RunFilter, RunSummary, Scope};
use crate::Moment;

/// A journal in `journal.db` of a folder on a local disk, which any number of processes may share.
///
/// One thread does all the work, so the writes of concurrent runs share their commits.
#[derive(Debug)]
pub struct SqliteJournal(Arc<Worker>);

impl SqliteJournal {
    /// Opens the journal in `dir`. What it creates is readable by its owner only.
    pub fn open(dir: &Path) -> Result<Self, JournalError> {
        let in_dir = |error| match error {
            JournalError::Storage(cause) => {
                JournalError::storage(format!("{}: {cause}", dir.display()))
            }
            error => error,
        };
        Ok(Self(Worker::spawn(Database::open(dir).map_err(in_dir)?)?))
    }

    /// A journal that ends with this value.
    pub fn in_memory() -> Result<Self, JournalError> {
        Ok(Self(Worker::spawn(Database::in_memory()?)?))
    }

    fn lease(&self, hold: Hold) -> Box<dyn Lease> {
        Box::new(SqliteLease { worker: Arc::clone(&self.0), key: hold.key(), hold: Some(hold) })
    }
}

#[async_trait]
impl Journal for SqliteJournal {
    async fn create(&self, run: RunSummary, line: String) -> Result<Box<dyn Lease>, JournalError> {
        Ok(self.lease(self.0.write(move |db| db.create(&run, &line)).await?))
    }

    async fn claim(&self, id: &Text) -> Result<Box<dyn Lease>, JournalError> {
        let id = id.clone();
        Ok(self.lease(self.0.write(move |db| db.claim(&id)).await?))
    }

    async fn summary(&self, id: &Text) -> Result<RunSummary, JournalError> {
        let id = id.clone();
        self.0.read(move |db| db.summary(&id).map(|(_, summary)| summary)).await
    }

    async fn list(
        &self,
        scope: &Scope,
        filter: &RunFilter,
    ) -> Result<Vec<RunSummary>, JournalError> {
        let (scope, filter) = (scope.clone(), filter.clone());
        self.0.read(move |db| db.list(&scope, &filter)).await
    }

    async fn read(&self, id: &Text, cursor: u64) -> Result<Lines, JournalError> {
        let id = id.clone();
        self.0.read(move |db| db.read(&id, cursor)).await
    }

    async fn post(&self, id: &Text, command: String) -> Result<u64, JournalError> {
        let id = id.clone();
        self.0.write(move |db| db.post(&id, &command)).await
    }

    async fn withdraw(&self, mail: u64) -> Result<(), JournalError> {
        self.0.write(move |db| db.delete_mail(mail)).await
    }

    async fn mail(&self, id: &Text) -> Result<Vec<Mail>, JournalError> {
        let id = id.clone();
        self.0.read(move |db| db.mail(&id)).await
    }

    async fn prune(&self, scope: &Scope, before: Moment) -> Result<u64, JournalError> {
        let mut pruned = 0;
        // Short transactions let live runs commit in between.
        loop {
            let scope = scope.clone();
            match self.0.write(move |db| db.prune_some(&scope, before)).await? {
                0 => return Ok(pruned),
                some => pruned += some,
            }
        }
    }
}

struct SqliteLease {
    worker: Arc<Worker>,
    key: i64,
    hold: Option<Hold>,
}

#[async_trait]
impl Lease for SqliteLease {
    async fn append(&mut self, append: Append) -> Result<(), JournalError> {
        let (key, release) = (self.key, append.release);
        self.worker.write(move |db| db.append(key, &append)).await?;
        self.hold.take_if(|_| release);
        Ok(())
    }
}

impl Drop for SqliteLease {
    fn drop(&mut self) {
        if self.hold.take().is_some() {
            let key = self.key;
            // Nobody waits for this. If it fails, others get the run when this process ends.
            drop(self.worker.write(move |db| db.release_if_dropped(key)));
        }
    }
}

impl From<rusqlite::Error> for JournalError {
    fn from(error: rusqlite::Error) -> Self {
        Self::storage(error)
    }
}
