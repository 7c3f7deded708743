//! What applications keep beside their tasks: values, locks and rate counters.

use std::fmt;
use std::time::Duration;

use a2a_spec::Text;
use async_trait::async_trait;
use tokio::time::Instant;

use super::StoreError;
use crate::background::Backoff;

/// Small state that all replicas of an application see alike.
///
/// Values, locks and windows have separate keys. Keys are not scoped: put the caller in them.
#[async_trait]
pub trait SharedState: Send + Sync + 'static {
    /// The value under `key`, unless it has expired.
    async fn value(&self, key: &str) -> Result<Option<Text>, StoreError>;

    /// Keeps `value` under `key` for `ttl`.
    async fn set_value(&self, key: &str, value: Text, ttl: Duration) -> Result<(), StoreError>;

    /// Forgets the value under `key`.
    async fn remove_value(&self, key: &str) -> Result<(), StoreError>;

    /// Takes a lock unless it is held. It lasts until it is dropped or this process dies.
    async fn try_lock(&self, key: &str) -> Result<Option<Lock>, StoreError>;

    /// Takes a lock, unless it is still held after `patience`.
    async fn lock(&self, key: &str, patience: Duration) -> Result<Option<Lock>, StoreError> {
        let started = Instant::now();
        let mut backoff = Backoff::new(Duration::from_millis(1), Duration::from_millis(50));
        loop {
            match self.try_lock(key).await? {
                None if started.elapsed() < patience => backoff.pause().await,
                outcome => return Ok(outcome),
            }
        }
    }

    /// Counts a request in all of `windows`, or in none if one of them is full.
    async fn admit(&self, windows: &[Window<'_>]) -> Result<Admission, StoreError>;
}

/// A held lock. Dropping it lets go.
#[must_use]
pub struct Lock(Option<Box<dyn FnOnce() + Send + Sync>>);

impl Lock {
    /// A lock that calls `release` when it is dropped.
    pub fn new(release: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(release)))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Some(release) = self.0.take() {
            release();
        }
    }
}

impl fmt::Debug for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lock").finish_non_exhaustive()
    }
}

/// A rate limit over a sliding stretch of time.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a> {
    /// Names the counter.
    pub key: &'a str,
    /// How many requests it takes.
    pub limit: u32,
    /// How long each of them counts.
    pub period: Duration,
    /// Who asks. A member that is already counted passes even when the window is full.
    pub member: Option<&'a str>,
}

/// The outcome of [`SharedState::admit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// The request was counted.
    Admitted,
    /// The request was not counted.
    Refused {
        /// The position of the first window that is full.
        window: usize,
        /// How long until it has room.
        retry_after: Duration,
    },
}
