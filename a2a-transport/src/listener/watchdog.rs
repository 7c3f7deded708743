//! Ends the connections that are of no more use: their peer asks for nothing, or takes nothing.
//!
//! One timer serves them all, so a request sets none and a connection holds none.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::{self, AbortHandle, JoinSet};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval};

use super::ListenerBuilder;
use super::traffic::Traffic;

/// The connections that a listener serves.
pub(super) struct Watchdog {
    tasks: JoinSet<()>,
    watched: HashMap<task::Id, Watched>,
    rounds: Interval,
    idle_timeout: Duration,
    write_timeout: Duration,
}

/// Ends when a connection is to finish what is under way and close.
pub(super) type Closing = oneshot::Receiver<Infallible>;

impl Watchdog {
    pub(super) fn new(settings: &ListenerBuilder) -> Self {
        let (idle_timeout, write_timeout) = (settings.header_timeout, settings.write_timeout);
        let period = idle_timeout.min(write_timeout) / ROUNDS_PER_LIMIT;
        let mut rounds = interval(period.clamp(Duration::from_millis(5), Duration::from_secs(1)));
        rounds.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { tasks: JoinSet::new(), watched: HashMap::new(), rounds, idle_timeout, write_timeout }
    }

    pub(super) fn len(&self) -> usize {
        self.tasks.len()
    }

    pub(super) fn spawn<F>(&mut self, serve: impl FnOnce(Arc<Traffic>, Closing) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (traffic, (keep_open, closing)) = (Arc::<Traffic>::default(), oneshot::channel());
        let task = self.tasks.spawn(serve(Arc::clone(&traffic), closing));
        let (idle, stalled) = Default::default();
        let watched = Watched { traffic, task, keep_open: Some(keep_open), idle, stalled };
        self.watched.insert(watched.task.id(), watched);
    }

    /// Forgets a connection that has ended, or looks at all of them. May be cancelled.
    pub(super) async fn tend(&mut self) {
        tokio::select! {
            biased;
            Some(ended) = self.tasks.join_next_with_id() => {
                self.watched.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
            }
            _ = self.rounds.tick(), if !self.watched.is_empty() => {
                let now = Instant::now();
                for watched in self.watched.values_mut() {
                    watched.check(now, self.idle_timeout, self.write_timeout);
                }
            }
            else => std::future::pending().await,
        }
    }

    /// Asks every connection to close, and waits until they have.
    pub(super) async fn close_all(&mut self) {
        self.watched.values_mut().for_each(|watched| watched.keep_open = None);
        while self.len() > 0 {
            self.tend().await;
        }
    }

    pub(super) async fn abort_all(mut self) {
        self.tasks.shutdown().await;
    }
}

struct Watched {
    traffic: Arc<Traffic>,
    task: AbortHandle,
    keep_open: Option<oneshot::Sender<Infallible>>,
    idle: Standstill,
    stalled: Standstill,
}

impl Watched {
    fn check(&mut self, now: Instant, idle_timeout: Duration, write_timeout: Duration) {
        if self.stalled.lasted(self.traffic.waiting_at(), now) > write_timeout {
            tracing::debug!("closing a connection whose peer stopped reading");
            return self.task.abort();
        }
        let idle = self.idle.lasted(self.traffic.idle_at(), now);
        if idle <= idle_timeout || self.keep_open.take().is_some() {
            return;
        }
        // On HTTP/2 a request that is already on its way is still served.
        if !self.traffic.is_multiplexed() || idle > idle_timeout.saturating_mul(2) {
            tracing::debug!("closing a connection whose peer ignored the request to close");
            self.task.abort();
        }
    }
}

/// A count, and since when it has not moved.
#[derive(Default)]
struct Standstill(Option<(usize, Instant)>);

impl Standstill {
    fn lasted(&mut self, count: Option<usize>, now: Instant) -> Duration {
        if self.0.map(|(last, _)| last) != count {
            self.0 = count.map(|count| (count, now));
        }
        self.0.map_or(Duration::ZERO, |(_, since)| now - since)
    }
}

const ROUNDS_PER_LIMIT: u32 = 100;
