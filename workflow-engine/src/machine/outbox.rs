//! Numbers events and holds them for the driver.

use std::collections::VecDeque;

use crate::{EventKind, Moment};

#[derive(Debug, Default)]
pub(super) struct Outbox {
    /// The number of the last event.
    pub(super) seq: u64,
    /// Without a reader, events are counted and never built.
    pub(super) wanted: bool,
    pub(super) queue: VecDeque<(u64, Moment, EventKind)>,
}

impl Outbox {
    pub(super) fn emit(&mut self, at: Moment, event: impl FnOnce() -> EventKind) {
        self.seq += 1;
        if self.wanted {
            self.queue.push_back((self.seq, at, event()));
        }
    }
}
