//! Work that outlives the request that started it.

use std::task::{Context, Waker};
use std::time::Duration;

use futures_util::future::BoxFuture;

/// Runs `work` to its end, whatever becomes of the caller.
///
/// It starts right here and gets a task of its own only once it has to wait, which saves quick
/// work two trips through the scheduler.
pub(crate) fn detach(mut work: BoxFuture<'static, ()>) {
    if work.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
        tokio::spawn(work);
    }
}

/// Waits for the result of `work`, which is finished even if this future is dropped.
pub(crate) async fn uninterrupted<T: Send + 'static>(
    work: impl Future<Output = Result<T, a2a_spec::A2aError>> + Send + 'static,
) -> Result<T, a2a_spec::A2aError> {
    let (sender, result) = tokio::sync::oneshot::channel();
    detach(Box::pin(async move { drop(sender.send(work.await)) }));
    result.await.map_err(a2a_spec::A2aError::internal)?
}

/// Pauses that double up to a longest one.
#[derive(Debug)]
pub(crate) struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub(crate) const fn new(first: Duration, longest: Duration) -> Self {
        Self { next: first, longest }
    }

    /// Pauses between attempts to reach a store that is failing.
    pub(crate) const fn for_store() -> Self {
        Self::new(Duration::from_millis(100), Duration::from_secs(5))
    }

    pub(crate) async fn pause(&mut self) {
        self.pause_at_least(Duration::ZERO).await;
    }

    /// Pauses for as long as a peer has asked, within the longest pause.
    pub(crate) async fn pause_at_least(&mut self, asked: Duration) {
        tokio::time::sleep(self.next.max(asked.min(self.longest))).await;
        self.next = self.next.saturating_mul(2).min(self.longest);
    }
}
