//! The places under one agent's concurrency cap.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

#[derive(Debug)]
pub(crate) struct Places {
    pub(crate) cap: usize,
    free: Semaphore,
    /// How many tasks are over the cap. As many places are not handed on when they are left.
    excess: Mutex<u64>,
}

impl Places {
    pub(crate) fn new(cap: usize) -> Arc<Self> {
        let free = Semaphore::new(cap.min(MOST));
        Arc::new(Self { cap, free, excess: Mutex::new(0) })
    }

    /// Queues for a place.
    pub(crate) async fn take(self: Arc<Self>) -> Place {
        self.free.acquire().await.expect("it is never closed").forget();
        Place { of: self, count: 1 }
    }

    pub(crate) fn try_take(self: &Arc<Self>) -> Option<Place> {
        self.free.try_acquire().ok()?.forget();
        Some(Place { of: Arc::clone(self), count: 1 })
    }

    /// For a task that is at the agent already, and so counts whether or not there is room.
    pub(crate) fn occupy(self: &Arc<Self>) -> Place {
        self.occupy_many(1)
    }

    /// Leaves no place free, however many tasks end meanwhile.
    pub(crate) fn occupy_all(self: &Arc<Self>) -> Place {
        self.occupy_many(self.cap.min(MOST))
    }

    fn occupy_many(self: &Arc<Self>, count: usize) -> Place {
        let mut excess = self.excess.lock();
        *excess += (count - self.free.forget_permits(count)) as u64;
        Place { of: Arc::clone(self), count }
    }
}

#[derive(Debug)]
pub(crate) struct Place {
    of: Arc<Places>,
    count: usize,
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut excess = self.of.excess.lock();
        let over = (*excess).min(self.count as u64);
        *excess -= over;
        self.of.free.add_permits(self.count - over as usize);
    }
}

/// What a semaphore holds on every platform.
const MOST: usize = 1 << 28;
