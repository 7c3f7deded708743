//! The store that lives and dies with the process.

mod entry;
mod index;
mod tasks;

use std::fmt;
use std::time::Duration;

use a2a_spec::{StreamResponse, Text};
use async_trait::async_trait;
use futures_util::stream::{self, BoxStream};
use parking_lot::Mutex;

use self::tasks::Tasks;
use super::local::{Expiring, Locks, Windows};
use super::{
    Admission, Detail, Lock, Notice, Page, Query, Receipt, Record, SharedState, StoreError,
    TaskKey, TaskStore, Webhook, WebhookPut, Window, Write,
};

/// A bounded store in memory.
///
/// When it is full it forgets the tasks that ended first. Tasks that wait for their client go only
/// once they fill half of it, and tasks that are being worked on never do.
pub struct MemoryStore {
    tasks: Mutex<Tasks>,
    values: Mutex<Expiring<Text>>,
    locks: Locks,
    windows: Windows,
}

/// The bounds of a [`MemoryStore`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryOptions {
    /// How many tasks it keeps. 100,000 by default.
    pub max_tasks: usize,
    /// Roughly how much memory they may take. 1 GiB by default.
    pub max_bytes: usize,
}

impl Default for MemoryOptions {
    fn default() -> Self {
        Self { max_tasks: 100_000, max_bytes: 1 << 30 }
    }
}

impl MemoryStore {
    /// An empty store with the default bounds.
    pub fn new() -> Self {
        Self::with(MemoryOptions::default())
    }

    /// An empty store with other bounds.
    pub fn with(options: MemoryOptions) -> Self {
        Self {
            tasks: Mutex::new(Tasks::new(options)),
            values: Mutex::default(),
            locks: Locks::default(),
            windows: Windows::default(),
        }
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

#[async_trait]
impl TaskStore for MemoryStore {
    async fn append(&self, write: Write<'_>) -> Result<Option<Receipt>, StoreError> {
        self.tasks.lock().append(write)
    }

    async fn read(&self, key: &TaskKey, detail: Detail) -> Result<Option<Record>, StoreError> {
        Ok(self.tasks.lock().find(key).map(|entry| entry.record(detail)))
    }

    async fn events_after(
        &self,
        key: &TaskKey,
        version: u64,
    ) -> Result<Option<Vec<StreamResponse>>, StoreError> {
        match self.tasks.lock().find(key) {
            Some(entry) if entry.version > version => {
                Err(StoreError::unavailable("a memory store cannot be shared by two servers"))
            }
            entry => Ok(entry.map(|_| Vec::new())),
        }
    }

    async fn list(&self, query: &Query) -> Result<Page, StoreError> {
        Ok(self.tasks.lock().list(query))
    }

    async fn put_webhook(
        &self,
        key: &TaskKey,
        webhook: &Webhook,
        limit: usize,
    ) -> Result<WebhookPut, StoreError> {
        Ok(self.tasks.lock().put_webhook(key, webhook, limit))
    }

    async fn webhooks(&self, key: &TaskKey) -> Result<Option<Vec<Webhook>>, StoreError> {
        let tasks = self.tasks.lock();
        Ok(tasks.find(key).map(|_| tasks.webhooks_of(&key.id)))
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> Result<bool, StoreError> {
        Ok(self.tasks.lock().delete_webhook(key, id))
    }

    fn notices(&self) -> BoxStream<'static, Notice> {
        Box::pin(stream::empty())
    }

    fn is_durable(&self) -> bool {
        false
    }

    async fn ping(&self) -> Result<(), StoreError> {
        Ok(())
    }

    async fn close(&self) {}
}

#[async_trait]
impl SharedState for MemoryStore {
    async fn value(&self, key: &str) -> Result<Option<Text>, StoreError> {
        Ok(self.values.lock().get_mut(key).cloned())
    }

    async fn set_value(&self, key: &str, value: Text, ttl: Duration) -> Result<(), StoreError> {
        self.values.lock().insert(key, value, ttl)
    }

    async fn remove_value(&self, key: &str) -> Result<(), StoreError> {
        self.values.lock().remove(key);
        Ok(())
    }

    async fn try_lock(&self, key: &str) -> Result<Option<Lock>, StoreError> {
        Ok(self.locks.try_lock(key))
    }

    async fn admit(&self, windows: &[Window<'_>]) -> Result<Admission, StoreError> {
        self.windows.admit(windows)
    }
}
