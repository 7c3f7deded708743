//! Keeps a value that is fetched from afar, and fetches it once for all who wait.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::Instant;

/// Callers that overlap a fetch share its outcome, even one that is already stale. If the caller
/// that fetches goes away, the next takes over.
pub(crate) struct Cache<T>(Mutex<Arc<OnceCell<Lease<T>>>>);

pub(crate) struct Lease<T> {
    pub(crate) value: T,
    pub(crate) until: Instant,
}

impl<T: Clone> Cache<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(crate) async fn get<F: Future<Output = Lease<T>>>(&self, fetch: impl FnOnce() -> F) -> T {
        let cell = {
            let mut current = self.0.lock();
            match current.get() {
                Some(lease) if Instant::now() < lease.until => return lease.value.clone(),
                Some(_) => *current = Arc::default(),
                None => {}
            }
            Arc::clone(&current)
        };
        // Boxed, so that callers who hit the cache do not carry the state of a fetch.
        cell.get_or_init(|| Box::pin(fetch())).await.value.clone()
    }

    #[cfg(feature = "jwt")]
    pub(crate) fn is_fetching(&self) -> bool {
        let current = self.0.lock();
        !current.initialized() && Arc::strong_count(&current) > 1
    }

    pub(crate) fn forget_if(&self, is_bad: impl FnOnce(&T) -> bool) {
        let mut current = self.0.lock();
        if current.get().is_some_and(|lease| is_bad(&lease.value)) {
            *current = Arc::default();
        }
    }
}
