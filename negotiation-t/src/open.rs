//! Where an agent keeps negotiations that have no task.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::time::Duration;

use a2a_spec::Timestamp;

use crate::AgentError;

/// A bounded store whose entries expire, since a task-free host that gives up sends nothing.
///
/// Key it by caller and context, so that no caller can answer another's proposal.
#[derive(Clone, Debug)]
pub struct OpenNegotiations<K, V> {
    capacity: usize,
    lifetime: Duration,
    entries: HashMap<K, (Ticket, V)>,
    by_expiry: BTreeMap<Ticket, K>,
    issued: u64,
}

/// When an entry expires, in nanoseconds since the epoch, and a serial number to break ties.
type Ticket = (i128, u64);

impl<K: Clone + Eq + Hash, V> OpenNegotiations<K, V> {
    /// Holds at most `capacity` entries, each for `lifetime`.
    pub fn new(capacity: usize, lifetime: Duration) -> Self {
        Self { capacity, lifetime, entries: HashMap::new(), by_expiry: BTreeMap::new(), issued: 0 }
    }

    /// Adds or replaces an entry. A full store refuses a new one and drops no other.
    pub fn insert(&mut self, key: K, value: V, now: Timestamp) -> Result<(), AgentError> {
        self.take(&key, now);
        if self.entries.len() >= self.capacity {
            return Err(AgentError::TooManyOpen(self.capacity));
        }
        self.issued += 1;
        let ticket = (nanos(now).saturating_add_unsigned(self.lifetime.as_nanos()), self.issued);
        self.by_expiry.insert(ticket, key.clone());
        self.entries.insert(key, (ticket, value));
        Ok(())
    }

    /// The entry, unless it has expired.
    pub fn get(&mut self, key: &K, now: Timestamp) -> Option<&V> {
        self.expire(now);
        self.entries.get(key).map(|(_, value)| value)
    }

    /// Removes the entry and returns it, unless it has expired.
    pub fn take(&mut self, key: &K, now: Timestamp) -> Option<V> {
        self.expire(now);
        let (ticket, value) = self.entries.remove(key)?;
        self.by_expiry.remove(&ticket);
        Some(value)
    }

    fn expire(&mut self, now: Timestamp) {
        while let Some(oldest) = self.by_expiry.first_entry().filter(|it| it.key().0 <= nanos(now))
        {
            self.entries.remove(&oldest.remove());
        }
    }
}

/// Holds 10,000 entries for a day each, which leaves a person time to answer.
impl<K: Clone + Eq + Hash, V> Default for OpenNegotiations<K, V> {
    fn default() -> Self {
        Self::new(10_000, Duration::from_hours(24))
    }
}

fn nanos(time: Timestamp) -> i128 {
    let (seconds, nanos) = time.to_unix();
    i128::from(seconds) * 1_000_000_000 + i128::from(nanos)
}
