//! The places under one agent's concurrency cap.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

#[derive(Debug)]
pub(crate) struct Places {
    pub(crate) cap: usize,
    free: Semaphore,
    /// How many tasks are over the cap. As many places are not handed on when they are left.
    excess: Mutex<usize>,
}

impl Places {
    pub(crate) fn new(cap: usize) -> Arc<Self> {
        let free = Semaphore::new(cap.min(Semaphore::MAX_PERMITS));
        Arc::new(Self { cap, free, excess: Mutex::new(0) })
    }

    /// Queues for a place.
    pub(crate) async fn take(self: Arc<Self>) -> Place {
        self.free.acquire().await.expect("it is never closed").forget();
        Place(self)
    }

    pub(crate) fn try_take(self: &Arc<Self>) -> Option<Place> {
        self.free.try_acquire().ok()?.forget();
        Some(Place(Arc::clone(self)))
    }

    /// For a task that is at the agent already, and so counts whether or not there is room.
    pub(crate) fn occupy(self: &Arc<Self>) -> Place {
        let mut excess = self.excess.lock();
        self.try_take().unwrap_or_else(|| {
            *excess += 1;
            Place(Arc::clone(self))
        })
    }
}

#[derive(Debug)]
pub(crate) struct Place(Arc<Places>);

impl Drop for Place {
    fn drop(&mut self) {
        let mut excess = self.0.excess.lock();
        match excess.checked_sub(1) {
            Some(less) => *excess = less,
            None => self.0.free.add_permits(1),
        }
    }
}
