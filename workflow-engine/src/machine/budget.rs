//! Time allowances.

use std::time::Duration;

use crate::Moment;

/// A job's time, which stands still while it queues or waits for a person.
#[derive(Clone, Copy, Debug)]
pub(super) enum Budget {
    Until(Moment),
    Paused(Duration),
}

impl Budget {
    pub(super) fn left(self, now: Moment) -> Duration {
        match self {
            Self::Until(deadline) => deadline.since(now),
            Self::Paused(left) => left,
        }
    }

    pub(super) fn pause(&mut self, now: Moment) {
        *self = Self::Paused(self.left(now));
    }

    /// Lets the time run, and returns when it ends.
    pub(super) fn run(&mut self, now: Moment) -> Moment {
        let deadline = now.after(self.left(now));
        *self = Self::Until(deadline);
        deadline
    }
}

/// `first`, doubled `tries` times, up to `max`.
pub(crate) fn backoff(first: Duration, tries: u32, max: Duration) -> Duration {
    first.saturating_mul(2_u32.saturating_pow(tries)).min(max)
}
