//! A run that is under way.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use a2a_spec::Text;
use tokio::sync::{mpsc, oneshot};

use crate::driver::Order;
use crate::psop::Problems;
use crate::{Answer, Command, ExecutionResult, JournalError, Question, Refusal};

/// A run that is under way. It goes on whether or not it is awaited.
///
/// Dropping it cancels a run without a journal, remote tasks included. A journaled run
/// [detaches](RunHandle::detach) instead.
#[derive(Debug)]
#[must_use = "dropping a run stops it"]
pub struct Run {
    pub(crate) handle: RunHandle,
    pub(crate) outcome: oneshot::Receiver<Result<Outcome, RunError>>,
}

impl Run {
    /// The run's id.
    pub fn id(&self) -> &Text {
        self.handle.id()
    }

    /// A way to cancel the run or answer it from elsewhere.
    pub fn handle(&self) -> RunHandle {
        self.handle.clone()
    }
}

impl Future for Run {
    type Output = Result<Outcome, RunError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.outcome).poll(context).map(|sent| sent.unwrap_or(Err(RunError::Stopped)))
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.handle.detach();
    }
}

/// Steers a [`Run`] of this process. Once the run has stopped, it does nothing.
#[derive(Clone, Debug)]
pub struct RunHandle {
    pub(crate) id: Text,
    pub(crate) orders: mpsc::UnboundedSender<Order>,
}

impl RunHandle {
    /// The run's id.
    pub fn id(&self) -> &Text {
        &self.id
    }

    /// Starts nothing more and cancels the remote tasks. The run then finishes as cancelled.
    pub fn cancel(&self) {
        drop(self.orders.send(Order::Command(Command::Cancel, None)));
    }

    /// Lets go of a journaled run and leaves its remote tasks running, for a later resume. Sends
    /// under way first get 5 seconds to be answered. A run without a journal is cancelled.
    pub fn detach(&self) {
        drop(self.orders.send(Order::Leave));
    }

    /// Answers an open question. With a journal, the answer is durable when this returns.
    pub async fn answer(&self, question: u32, answer: Answer) -> Result<(), RunError> {
        let (receipt, received) = oneshot::channel();
        let command = Command::Answer { question, answer };
        drop(self.orders.send(Order::Command(command, Some(receipt))));
        Ok(received.await.map_err(|_| RunError::Stopped)??)
    }
}

/// How far a run got in this process.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// It succeeded, failed or was cancelled.
    Finished(Arc<ExecutionResult>),
    /// All that is left waits for answers to these. The run holds nothing but its journal.
    Parked(Vec<Question>),
    /// It was told to detach, and can be resumed.
    Detached,
}

/// Why a run could not start, go on or take a command. A workflow that fails is not an error.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The workflow names agents without a card.
    #[error(transparent)]
    UnknownAgents(Problems),
    /// The run's id is blank, longer than 256 bytes or has control characters.
    #[error("a run id must have 1 to 256 bytes and no control characters")]
    InvalidId,
    /// The journal failed. The run has stopped before its next send, and can be resumed.
    #[error(transparent)]
    Journal(#[from] JournalError),
    /// The run does not take the command.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The run is no longer under way in this process.
    #[error("the run has stopped")]
    Stopped,
}
