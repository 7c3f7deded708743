//! A run on Temporal, seen from outside.

use std::sync::Arc;
use std::time::Duration;

use temporalio_client::errors::{WorkflowQueryError, WorkflowUpdateError};
use tokio::time::{sleep, timeout};
use tonic::Code;
use workflow_engine::journal::{Playback, RunView};
use workflow_engine::machine::Fact;
use workflow_engine::{Answer, Event, Outcome, Question, Refusal, RunStatus};

use crate::client::Execution;
use crate::verbatim::Verbatim;
use crate::wire::{Page, Reply};
use crate::workflow::PsopRun;
use crate::{Error, history, limits};

/// A run as far as it had got when it was last read. Dropping this leaves the run alone.
#[derive(Debug)]
pub struct TemporalRun {
    reader: Reader,
    playback: Playback,
}

impl TemporalRun {
    pub(crate) async fn read(execution: Execution) -> Result<Self, Error> {
        let unread = String::new();
        let mut reader = Reader { execution, is_open: true, has_history: false, offset: 0, unread };
        let playback = Playback::start(&reader.wait_for_lines().await?)?;
        Ok(Self { reader, playback })
    }

    /// Waits until the run changes, looking five times a second. It is safe to drop midway, and to
    /// call again after an error that [is passing](Error::is_passing). A run that has finished is refused.
    pub async fn changed(&mut self) -> Result<(), Error> {
        if self.playback.scheduler().status().is_finished() {
            return Err(Error::Refused(Refusal::Finished.to_string()));
        }
        sleep(PAUSE).await;
        Ok(self.playback.feed(&self.reader.wait_for_lines().await?)?)
    }

    /// Waits until the run has finished or only waits for people, however long workers or the
    /// service are away.
    pub async fn outcome(&mut self) -> Result<Outcome, Error> {
        loop {
            if let Some(outcome) = self.reached() {
                return Ok(outcome);
            }
            match self.changed().await {
                Err(error) if !error.is_passing() => return Err(error),
                _ => {}
            }
        }
    }

    /// Answers an open question, and reads what followed at once.
    ///
    /// After a passing error the answer may yet be taken. A question takes only one.
    pub async fn answer(&mut self, question: u32, answer: Answer) -> Result<(), Error> {
        let reply = Reply { question, answer };
        let size = limits::check_within(limits::ANSWER_BYTES, "the answer", &reply);
        size.map_err(|failure| Error::Refused(failure.to_string()))?;
        let fits = self.playback.scheduler().check(&Fact::Command(reply.clone().into()));
        fits.map_err(|refusal| Error::Refused(refusal.to_string()))?;
        let handle = &self.reader.execution.handle;
        let update = handle.execute_update(PsopRun::answer, Verbatim(reply), Default::default());
        timeout(PATIENCE, update).await.map_err(|_| Error::NoWorker)?.map_err(|it| match it {
            WorkflowUpdateError::Failed(failure) => Error::Refused(failure.message),
            WorkflowUpdateError::NotFound(_) => Error::Refused(Refusal::Finished.to_string()),
            // Such as the limit on an execution's updates.
            WorkflowUpdateError::Rpc(status) if status.code() == Code::FailedPrecondition => {
                Error::of_service(&status)
            }
            WorkflowUpdateError::Rpc(status) => Error::of_worker(&status),
            error => Error::service(error),
        })?;
        Ok(self.playback.feed(&self.reader.wait_for_lines().await?)?)
    }

    /// The result or the open questions, if the run has finished or parked.
    pub fn reached(&self) -> Option<Outcome> {
        let scheduler = self.playback.scheduler();
        match scheduler.result() {
            Some(result) => Some(Outcome::Finished(Arc::clone(result))),
            None if self.reader.is_open && scheduler.status() == RunStatus::Parked => {
                Some(Outcome::Parked(scheduler.questions()))
            }
            None => None,
        }
    }

    /// The open questions, oldest first.
    pub fn questions(&self) -> Vec<Question> {
        self.playback.scheduler().questions()
    }

    /// The events after the one numbered `seq`; with 0, all.
    pub fn events_after(&self, seq: u64) -> &[Event] {
        self.playback.events_after(seq)
    }

    /// The whole run, step by step.
    pub fn view(&self) -> RunView {
        self.playback.view(self.reader.is_open)
    }
}

/// Reads a run's transcript, whose offsets hold from one execution to the next: what there is from
/// the history, and what follows from a worker.
#[derive(Debug)]
struct Reader {
    execution: Execution,
    is_open: bool,
    has_history: bool,
    offset: usize,
    unread: String,
}

impl Reader {
    /// All whole lines that are new, once there are any.
    async fn wait_for_lines(&mut self) -> Result<String, Error> {
        loop {
            while self.read_page().await? {}
            if !self.unread.is_empty() {
                return Ok(std::mem::take(&mut self.unread));
            }
            if !self.is_open {
                return Err(Error::Terminated(self.execution.id.clone()));
            }
            sleep(PAUSE).await;
        }
    }

    /// Tells whether more follows.
    async fn read_page(&mut self) -> Result<bool, Error> {
        // Asked first, so that a closed execution has no lines left after the page.
        self.is_open = self.execution.is_open().await?;
        let (page, known) = if self.is_open && self.has_history {
            (self.query().await?, 0)
        } else {
            (history::transcript(self.execution.history().await?).await?, self.offset)
        };
        self.has_history = true;
        match page {
            Page::Text { text, more } => {
                let new = text.get(known..).unwrap_or_default();
                self.offset += new.len();
                self.unread += new;
                Ok(more)
            }
            Page::Refused(reason) => Err(Error::Refused(reason)),
        }
    }

    async fn query(&self) -> Result<Page, Error> {
        let query =
            self.execution.handle.query(PsopRun::transcript, self.offset, Default::default());
        timeout(PATIENCE, query).await.map_err(|_| Error::NoWorker)?.map_err(|error| match error {
            WorkflowQueryError::Rpc(status) => Error::of_worker(&status),
            error => Error::service(error),
        })
    }
}

const PAUSE: Duration = Duration::from_millis(200);
/// Longer than it takes to replace a dead worker.
const PATIENCE: Duration = Duration::from_secs(20);
