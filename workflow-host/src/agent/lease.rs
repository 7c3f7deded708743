//! Keeps the replicas that share a task store on one journal.

use std::sync::Arc;
use std::time::Duration;

use a2a_server::store::{SharedState, StoreError};
use a2a_spec::{TaskId, Text};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::ServeError;

/// Tells the other replicas of a [`WorkflowAgent`](crate::WorkflowAgent) which journal has the runs.
///
/// A replica with another journal would take cancels and answers for runs that it cannot reach.
/// So each takes this lease before it serves, and keeps it for as long as it does.
#[derive(Debug)]
#[must_use]
pub struct JournalLease {
    _renewing: AbortOnDropHandle<()>,
}

impl JournalLease {
    /// Joins the replicas on the journal with the id `journal`, or fails if those alive use another.
    ///
    /// The lease of replicas that are gone is waited out, which takes up to `lease`.
    pub async fn take(
        store: Arc<dyn SharedState>,
        journal: &str,
        lease: Duration,
    ) -> Result<Self, ServeError> {
        let holder = Holder { store, journal: journal.into(), lease };
        holder.join().await?;
        Ok(Self { _renewing: AbortOnDropHandle::new(tokio::spawn(holder.keep_renewing())) })
    }
}

struct Holder {
    store: Arc<dyn SharedState>,
    journal: Text,
    lease: Duration,
}

impl Holder {
    async fn join(&self) -> Result<(), ServeError> {
        let mut first_seen = None;
        loop {
            // Of replicas that start together, one comes first.
            if let Some(_alone) = self.store.try_lock(KEY).await? {
                match (self.renew().await?, &first_seen) {
                    (None, _) => return Ok(()),
                    (Some(rival), Some(first)) if rival != *first => {
                        return Err(ServeError::OtherJournal);
                    }
                    (Some(_), Some(_)) => {}
                    (rival, None) => {
                        tracing::warn!("waiting for the lease of another journal to run out");
                        first_seen = rival;
                    }
                }
            }
            sleep(RECHECK).await;
        }
    }

    async fn keep_renewing(self) {
        loop {
            sleep(self.lease / RENEWALS_PER_LEASE).await;
            // The store reports its own outages.
            if let Ok(Some(_)) = self.renew().await {
                tracing::error!("{}: stop one of the two", ServeError::OtherJournal);
            }
        }
    }

    /// Writes the journal's id with a new stamp, unless another's entry is there: gives that then.
    async fn renew(&self) -> Result<Option<Text>, StoreError> {
        let is_ours =
            |entry: &Text| entry.rsplit_once(' ').is_some_and(|it| *it.0 == *self.journal);
        let rival = self.store.value(KEY).await?.filter(|entry| !is_ours(entry));
        if rival.is_none() {
            let entry = format!("{} {}", self.journal, TaskId::random());
            self.store.set_value(KEY, entry.into(), self.lease).await?;
        }
        Ok(rival)
    }
}

const KEY: &str = "workflow-journal";
const RECHECK: Duration = Duration::from_millis(100);
const RENEWALS_PER_LEASE: u32 = 5;
