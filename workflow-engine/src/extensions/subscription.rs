//! The host's handle on a Notification-T stream.

use std::sync::Arc;
use std::time::Duration;

use a2a_spec::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::SetOnce;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{Failure, SendMessageResult};

/// One subscription. Clones are handles on the same stream.
#[derive(Clone, Debug)]
pub struct Subscription(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    closed: CancellationToken,
    acknowledgement: SetOnce<Result<SendMessageResult, Failure>>,
    completion: SetOnce<Result<(), Failure>>,
    /// The instant is that of the last activity, on a clock that never steps.
    pulse: Mutex<(Heartbeat, Option<Instant>)>,
}

impl Subscription {
    /// Waits for the first event that has a task state, and returns the task as it then stood.
    ///
    /// # Errors
    ///
    /// When that state is a failure or asks for input, when the stream ends first, or when time
    /// runs out. The stream is then closed.
    pub async fn acknowledgement(&self) -> Result<SendMessageResult, Failure> {
        self.0.acknowledgement.wait().await.clone()
    }

    /// Waits until the stream has ended. The listener is not called after that.
    ///
    /// # Errors
    ///
    /// When the stream broke, went idle or was not acknowledged, and when the agent went from
    /// `SUBMITTED` straight to a failure.
    pub async fn completion(&self) -> Result<(), Failure> {
        self.0.completion.wait().await.clone()
    }

    /// Hangs up. The agent's task is not cancelled; the acknowledgement has its id for that.
    pub fn close(&self) {
        self.0.closed.cancel();
    }

    /// Whether it is neither closed nor ended.
    pub fn is_active(&self) -> bool {
        !self.0.closed.is_cancelled() && !self.0.completion.initialized()
    }

    /// Whether it is active and has received anything, keep-alives included, within `max_idle`.
    pub fn is_healthy(&self, max_idle: Duration) -> bool {
        self.is_active() && self.last_activity().is_some_and(|at| at.elapsed() <= max_idle)
    }

    /// Its signs of life so far.
    pub fn heartbeat(&self) -> Heartbeat {
        self.0.pulse.lock().0
    }

    pub(super) fn new(closed: CancellationToken) -> Self {
        let heartbeat = Heartbeat {
            opened_at: Timestamp::now(),
            last_activity: None,
            last_event: None,
            events: 0,
        };
        let (acknowledgement, completion) = (SetOnce::new(), SetOnce::new());
        Self(Arc::new(Shared {
            closed,
            acknowledgement,
            completion,
            pulse: Mutex::new((heartbeat, None)),
        }))
    }

    pub(super) fn closed(&self) -> &CancellationToken {
        &self.0.closed
    }

    pub(super) fn last_activity(&self) -> Option<Instant> {
        self.0.pulse.lock().1
    }

    pub(super) fn note_activity(&self) {
        let (heartbeat, at) = &mut *self.0.pulse.lock();
        (heartbeat.last_activity, *at) = (Some(Timestamp::now()), Some(Instant::now()));
    }

    pub(super) fn note_event(&self) {
        self.note_activity();
        let (heartbeat, _) = &mut *self.0.pulse.lock();
        heartbeat.last_event = heartbeat.last_activity;
        heartbeat.events += 1;
    }

    pub(super) fn is_acknowledged(&self) -> bool {
        self.0.acknowledgement.initialized()
    }

    /// Only the first outcome counts.
    pub(super) fn acknowledge(&self, outcome: Result<SendMessageResult, Failure>) {
        let _ = self.0.acknowledgement.set(outcome);
    }

    pub(super) fn end(&self, outcome: Result<(), Failure>) {
        self.acknowledge(Err(match &outcome {
            Err(failure) => failure.clone(),
            Ok(()) if self.0.closed.is_cancelled() => Failure::new(
                Failure::CANCELLED,
                "the subscription was closed before it was acknowledged",
            ),
            Ok(()) => Failure::execution("the agent ended the stream without an acknowledgement"),
        }));
        let _ = self.0.completion.set(outcome);
    }
}

/// The signs of life of a subscription.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Heartbeat {
    /// When it was opened.
    pub opened_at: Timestamp,
    /// When any bytes last arrived, keep-alives included.
    pub last_activity: Option<Timestamp>,
    /// When an event last arrived.
    pub last_event: Option<Timestamp>,
    /// How many events have arrived.
    pub events: u64,
}
