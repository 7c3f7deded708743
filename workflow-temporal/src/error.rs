//! What can go wrong between a caller and Temporal. A workflow that fails is not an error.

use a2a_spec::Text;
use tonic::{Code, Status};
use workflow_engine::JournalError;

/// Why Temporal or a run on it did not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address or the API key cannot be used, or not together.
    #[error("{0}")]
    Setting(&'static str),
    /// The service cannot be reached.
    #[error("cannot reach Temporal at {address}")]
    Connect {
        /// Where it was looked for.
        address: String,
        /// What happened.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    /// The run or the answer was not taken, and nothing was sent to an agent because of it.
    #[error("{0}")]
    Refused(String),
    /// No worker answered in time. The run is unharmed, and goes on when one does.
    #[error("no worker answers for the run: start one on its task queue")]
    NoWorker,
    /// The service is down or turns requests away for now. Its runs are unharmed.
    #[error("Temporal is unavailable: {0}")]
    Unavailable(String),
    /// The execution was ended from outside before the run had finished.
    #[error("run {0:?} was terminated in Temporal; its remote tasks may still be running")]
    Terminated(Text),
    /// The run is missing, is there already, or cannot be read.
    #[error(transparent)]
    Run(#[from] JournalError),
    /// The service or its SDK failed.
    #[error("Temporal failed: {0}")]
    Service(String),
}

impl Error {
    /// Whether it says nothing about the run, so that asking again later may work.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::NoWorker | Self::Unavailable(_))
    }

    pub(crate) fn service(cause: impl ToString) -> Self {
        Self::Service(cause.to_string())
    }

    /// For a request that the service answers by itself.
    pub(crate) fn of_service(status: &Status) -> Self {
        let cause = format!("{} ({:?})", status.message(), status.code());
        match status.code() {
            // The SDK has retried these for ten seconds. A broken connection is `Unknown`.
            Code::Unavailable | Code::ResourceExhausted => Self::Unavailable(cause),
            Code::Unknown if std::error::Error::source(status).is_some() => {
                Self::Unavailable(cause)
            }
            Code::Cancelled | Code::DeadlineExceeded => Self::Unavailable(cause),
            _ => Self::Service(cause),
        }
    }

    /// For a request that the service passes to a worker.
    pub(crate) fn of_worker(status: &Status) -> Self {
        match status.code() {
            Code::Cancelled | Code::DeadlineExceeded | Code::FailedPrecondition => Self::NoWorker,
            _ => Self::of_service(status),
        }
    }
}
