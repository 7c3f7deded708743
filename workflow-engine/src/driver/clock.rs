//! A run's time.

use std::future::pending;
use std::pin::Pin;
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep_until};

use crate::Moment;

/// Starts at the system's time and follows tokio's, so that it never jumps.
pub(crate) struct Clock {
    start: (Moment, Instant),
    alarm: Option<Pin<Box<Sleep>>>,
}

impl Clock {
    pub(crate) fn starting_at(start: Moment) -> Self {
        Self { start: (start, Instant::now()), alarm: None }
    }

    pub(crate) fn now(&self) -> Moment {
        self.start.0.after(self.start.1.elapsed())
    }

    /// Returns at `moment` or earlier: an alarm that is already set is never put back, which
    /// spares the timer as tasks come and go.
    pub(super) async fn until(&mut self, moment: Option<Moment>) {
        let Some(moment) = moment else { return pending().await };
        let due = self.start.1 + moment.since(self.start.0).min(FURTHEST);
        let alarm = self.alarm.get_or_insert_with(|| Box::pin(sleep_until(due)));
        if due < alarm.deadline() {
            alarm.as_mut().reset(due);
        }
        alarm.await;
        self.alarm = None;
    }
}

/// A century, which every platform's `Instant` can hold.
const FURTHEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
