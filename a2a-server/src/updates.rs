//! What one call sees of a task's feed.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use a2a_spec::{A2aError, ErrorKind, StreamResponse, TaskState};
use futures_util::Stream;
use tokio::time::Sleep;

use crate::feed::{Item, Reader};

/// A task's events up to the point where the call is over. An error is the last item.
pub(crate) struct Updates {
    /// Goes out before anything from the feed.
    pub(crate) first: Option<StreamResponse>,
    /// Dropped at the end, so that a finished stream holds no backlog.
    reader: Option<Reader>,
    until: Until,
    deadline: Option<Instant>,
    timer: Option<Pin<Box<Sleep>>>,
}

/// Where a stream ends, besides at a terminal state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Until {
    /// Nowhere else: a subscription.
    Ended,
    /// At a question, or when the agent's turn is over: a streaming send.
    TurnOver,
    /// At any state that waits for the client: a blocking send.
    Interrupted,
}

impl Updates {
    pub(crate) fn new(reader: Reader, until: Until, deadline: Option<Instant>) -> Self {
        Self { first: None, reader: Some(reader), until, deadline, timer: None }
    }

    pub(crate) fn starting_with(self, first: StreamResponse) -> Self {
        Self { first: Some(first), ..self }
    }

    fn ends_with(&self, event: &StreamResponse) -> bool {
        match event.state() {
            None => matches!(event, StreamResponse::Message(_)),
            Some(TaskState::InputRequired) => self.until != Until::Ended,
            Some(TaskState::AuthRequired) => self.until == Until::Interrupted,
            Some(state) => state.is_terminal(),
        }
    }

    fn poll_deadline(&mut self, cx: &mut Context<'_>) -> Poll<A2aError> {
        let Some(deadline) = self.deadline else { return Poll::Pending };
        let sleep = || Box::pin(tokio::time::sleep_until(deadline.into()));
        ready!(self.timer.get_or_insert_with(sleep).as_mut().poll(cx));
        Poll::Ready(A2aError::new(ErrorKind::DeadlineExceeded, "the call's deadline has passed"))
    }
}

impl Stream for Updates {
    type Item = Result<StreamResponse, A2aError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if let Some(first) = self.first.take() {
            return Poll::Ready(Some(Ok(first)));
        }
        let last = loop {
            let Some(reader) = &mut self.reader else { break None };
            match reader.poll_item(cx) {
                Poll::Pending => break Some(Err(ready!(self.poll_deadline(cx)))),
                Poll::Ready(Item::Event(event)) if self.ends_with(&event) => break Some(Ok(event)),
                Poll::Ready(Item::Event(event)) => return Poll::Ready(Some(Ok(event))),
                Poll::Ready(Item::Failure(error)) => break Some(Err(error)),
                Poll::Ready(Item::TurnOver) if self.until == Until::TurnOver => break None,
                Poll::Ready(Item::TurnOver) => {}
            }
        };
        self.reader = None;
        Poll::Ready(last)
    }
}
