//! Locks, counters and expiring values for stores that only one process can open.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::Text;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{Admission, Lock, StoreError, Window};

#[derive(Default)]
pub(super) struct Locks(Arc<Mutex<HashSet<Text>>>);

impl Locks {
    pub(super) fn try_lock(&self, key: &str) -> Option<Lock> {
        let (held, key) = (Arc::clone(&self.0), Text::from(key));
        let is_ours = held.lock().insert(key.clone());
        is_ours.then(|| Lock::new(move || drop(held.lock().take(&key))))
    }
}

#[derive(Default)]
pub(super) struct Windows(Mutex<Expiring<Counter>>);

#[derive(Default)]
struct Counter {
    /// When each request came and from which member, oldest first.
    requests: VecDeque<(Instant, Option<Text>)>,
    /// When each member last came.
    members: HashMap<Text, Instant>,
}

impl Windows {
    pub(super) fn admit(&self, windows: &[Window<'_>]) -> Result<Admission, StoreError> {
        let mut counters = self.0.lock();
        let now = Instant::now();
        for (position, window) in windows.iter().enumerate() {
            let mut unused = Counter::default();
            let counter = counters.get_mut(window.key).unwrap_or(&mut unused);
            if let Some(retry_after) = counter.wait(window, now) {
                return Ok(Admission::Refused { window: position, retry_after });
            }
        }
        for window in windows {
            let mut counter = counters.remove(window.key).unwrap_or_default();
            let member = window.member.map(Text::from);
            counter.members.extend(member.clone().map(|member| (member, now)));
            counter.requests.push_back((now, member));
            counters.insert(window.key, counter, window.period)?;
        }
        Ok(Admission::Admitted)
    }
}

impl Counter {
    /// How long until the window has room, if it has none now.
    fn wait(&mut self, window: &Window<'_>, now: Instant) -> Option<Duration> {
        let is_over = |(at, _): &mut (Instant, _)| now - *at >= window.period;
        while let Some((at, member)) = self.requests.pop_front_if(is_over) {
            if let Some(member) = member.filter(|member| self.members.get(member) == Some(&at)) {
                self.members.remove(&member);
            }
        }
        let excess = self.requests.len().checked_sub(window.limit as usize)?;
        if window.member.is_some_and(|member| self.members.contains_key(member)) {
            return None;
        }
        let age = self.requests.get(excess).map_or(Duration::ZERO, |(at, _)| now - *at);
        Some(window.period - age)
    }
}

/// A bounded map whose entries expire. They are swept out whenever it has doubled in size.
pub(super) struct Expiring<V> {
    entries: HashMap<Box<str>, (V, Option<Instant>)>,
    sweep_at: usize,
    swept: Instant,
}

impl<V> Expiring<V> {
    pub(super) fn get_mut(&mut self, key: &str) -> Option<&mut V> {
        let (value, expiry) = self.entries.get_mut(key)?;
        expiry.is_none_or(|expiry| Instant::now() < expiry).then_some(value)
    }

    pub(super) fn insert(&mut self, key: &str, value: V, ttl: Duration) -> Result<(), StoreError> {
        let now = Instant::now();
        if let Some(entry) = self.entries.get_mut(key) {
            *entry = (value, now.checked_add(ttl));
            return Ok(());
        }
        let is_full = |entries: &HashMap<_, _>| entries.len() >= MAX_KEYS;
        if self.entries.len() >= self.sweep_at
            || is_full(&self.entries) && now - self.swept > Duration::from_secs(1)
        {
            self.entries.retain(|_, (_, expiry)| expiry.is_none_or(|expiry| now < expiry));
            (self.sweep_at, self.swept) = (FIRST_SWEEP.max(self.entries.len() * 2), now);
        }
        if is_full(&self.entries) {
            return Err(StoreError::Full("it holds 1,000,000 keys of shared state"));
        }
        self.entries.insert(key.into(), (value, now.checked_add(ttl)));
        Ok(())
    }

    pub(super) fn remove(&mut self, key: &str) -> Option<V> {
        self.get_mut(key)?;
        self.entries.remove(key).map(|(value, _)| value)
    }
}

impl<V> Default for Expiring<V> {
    fn default() -> Self {
        Self { entries: HashMap::new(), sweep_at: FIRST_SWEEP, swept: Instant::now() }
    }
}

const FIRST_SWEEP: usize = 1024;
const MAX_KEYS: usize = 1_000_000;
