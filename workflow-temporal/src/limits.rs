//! The bounds that keep a run inside the default limits of a Temporal service.

use std::{fmt, io};

use serde::Serialize;
use workflow_engine::Failure;

/// The code of a task or decision that failed because it would have passed a limit.
pub const FAILURE_CODE: &str = "temporal.limit";

/// The most JSON in a workflow, a callback's request or answer, a message, or an agent's response.
/// Temporal refuses a payload over 2 MiB.
pub const PAYLOAD_BYTES: usize = 2_000_000;

/// The most JSON in a person's answer.
pub const ANSWER_BYTES: usize = 100_000;

/// The most subtasks and conditional edges in a workflow. A run's transcript goes from one
/// execution to the next in a single payload, and that of more would not fit.
pub const JOBS: usize = 10_000;

/// How many tasks of one run are at agents at a time. The others queue, and their time does not run.
pub const REMOTE_TASKS: usize = 500;

/// The most callbacks, sends and cancels of one run that are under way at a time. All but cancels
/// also need room in the history for the largest answer, which about 20 can have.
pub const CALLS: usize = 100;

/// Activities that are being cancelled count too. Temporal allows 2,000.
pub(crate) const PENDING_ACTIVITIES: usize = 1_500;

/// The input of all pending calls. The message that ends a workflow task may schedule them all, and
/// also repeats up to ten answers and holds the replies to queries. Past 4 MiB it is refused.
pub(crate) const PENDING_BYTES: usize = 2_400_000;

/// How much of the transcript a query returns. Escaping can double it.
pub(crate) const PAGE_BYTES: usize = 128 << 10;

/// From here on, new work waits so that the run can continue as new.
pub(crate) const LONG_HISTORY: History = History { events: 8_000, bytes: 8 << 20 };

/// From here on, a run that cannot continue as new fails its new work. Temporal terminates it at
/// 51,200 events or 50 MiB, and the rest is room for the work under way to end.
pub(crate) const FULL_HISTORY: History = History { events: 40_000, bytes: 32 << 20 };

/// No activity but a cancel starts if the history could reach this, with the largest result that
/// each one under way may return. The rest is for cancels and a handover.
pub(crate) const LAST_HISTORY: History = History { events: 45_000, bytes: 44 << 20 };

/// What Temporal adds to the history for an event, on average and rounded up.
pub(crate) const EVENT_BYTES: usize = 200;

/// The room for a result of any size that Temporal takes.
pub(crate) const FULL_ROOM: usize = 2 << 20;

/// The room for the result of a cancel, which at most says why it failed.
pub(crate) const CANCEL_ROOM: usize = 4 << 10;

/// The size of one execution's history.
#[derive(Clone, Copy, Debug)]
pub(crate) struct History {
    pub(crate) events: u32,
    pub(crate) bytes: usize,
}

impl History {
    pub(crate) fn reaches(self, bound: Self) -> bool {
        self.events >= bound.events || self.bytes >= bound.bytes
    }
}

/// The length of `value` as a payload.
pub(crate) fn size_of(value: &impl Serialize) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).expect("every payload has a JSON form");
    counter.0
}

/// The size of `value`, or the failure that says that `what` is too large.
pub(crate) fn check_size(
    what: impl fmt::Display,
    value: &impl Serialize,
) -> Result<usize, Failure> {
    check_within(PAYLOAD_BYTES, what, value)
}

pub(crate) fn check_within(
    most: usize,
    what: impl fmt::Display,
    value: &impl Serialize,
) -> Result<usize, Failure> {
    match size_of(value) {
        size if size <= most => Ok(size),
        size => Err(exceeded(format_args!(
            "{what} has {size} bytes, and a run on Temporal takes at most {most}"
        ))),
    }
}

pub(crate) fn exceeded(message: impl fmt::Display) -> Failure {
    Failure::new(FAILURE_CODE, message.to_string())
}
