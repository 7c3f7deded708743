//! The store in one file.

mod file;
mod listing;
mod rows;
mod upkeep;
mod values;
mod worker;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use a2a_spec::{StreamResponse, Text};
use async_trait::async_trait;
use futures_util::stream::{self, BoxStream};
use parking_lot::Mutex;

use self::listing::StoredPage;
use self::rows::{NewRows, StoredTask};
use self::worker::Worker;
use super::local::{Locks, Windows};
use super::{
    Admission, Detail, Errand, Lock, Notice, Page, Query, Receipt, Record, SharedState, StoreError,
    TaskKey, TaskStore, Webhook, WebhookPut, Window, Write,
};

type Result<T, E = StoreError> = std::result::Result<T, E>;

/// A store that survives a restart, or a power cut: a write returns once it is on the disk.
///
/// Only its owner can read the file, and only one process at a time can open it. Locks and rate
/// counters are kept in memory.
pub struct SqliteStore {
    path: PathBuf,
    worker: Worker,
    /// What was being worked on when the file was last closed.
    undone: Mutex<Vec<Notice>>,
    locks: Locks,
    windows: Windows,
}

/// What an [`SqliteStore`] keeps. It checks when it is opened and then once a minute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SqliteOptions {
    /// How long a task that has ended, or waits for its client, is kept. 30 days by default.
    pub retention: Duration,
    /// Past this many tasks, the oldest that have ended go early. 1,000,000 by default.
    pub max_tasks: usize,
}

impl Default for SqliteOptions {
    fn default() -> Self {
        Self { retention: Duration::from_hours(30 * 24), max_tasks: 1_000_000 }
    }
}

impl SqliteStore {
    /// Opens the file at `path`, creating it and its folder if need be.
    ///
    /// # Errors
    ///
    /// A file that is in use, is no task store or has a newer format is refused and left as it is.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        Self::open_with(path, SqliteOptions::default()).await
    }

    /// Like [`open`](Self::open), with other bounds.
    pub async fn open_with(
        path: impl AsRef<Path>,
        options: SqliteOptions,
    ) -> Result<Self, StoreError> {
        let path = path.as_ref().to_owned();
        let worker = Worker::start(path.clone(), options).await?;
        let undone = Mutex::new(worker.run(upkeep::left_undone).await?);
        Ok(Self { path, worker, undone, locks: Locks::default(), windows: Windows::default() })
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqliteStore").field("path", &self.path).finish_non_exhaustive()
    }
}

#[async_trait]
impl TaskStore for SqliteStore {
    async fn append(&self, write: Write<'_>) -> Result<Option<Receipt>, StoreError> {
        let new = NewRows::encode(write)?;
        self.worker.run(move |db| new.append(db)).await
    }

    async fn read(&self, key: &TaskKey, detail: Detail) -> Result<Option<Record>, StoreError> {
        let key = key.clone();
        let stored = self.worker.run(move |db| rows::read(db, &key, detail)).await?;
        stored.map(StoredTask::decode).transpose()
    }

    async fn events_after(
        &self,
        key: &TaskKey,
        version: u64,
    ) -> Result<Option<Vec<StreamResponse>>, StoreError> {
        let key = key.clone();
        match self.worker.run(move |db| rows::find(db, &key)).await? {
            Some(task) if task.version > version => {
                Err(StoreError::unavailable("a write that seemed to fail was stored"))
            }
            task => Ok(task.map(|_| Vec::new())),
        }
    }

    async fn list(&self, query: &Query) -> Result<Page, StoreError> {
        let query = query.clone();
        self.worker.run(move |db| StoredPage::load(db, &query)).await?.decode()
    }

    async fn put_webhook(
        &self,
        key: &TaskKey,
        webhook: &Webhook,
        limit: usize,
    ) -> Result<WebhookPut, StoreError> {
        let (key, webhook) = (key.clone(), webhook.clone());
        let put = move |db: &_| {
            let Some(task) = rows::find(db, &key)? else { return Ok(WebhookPut::NoTask) };
            if task.webhooks(db)?.iter().filter(|other| other.id != webhook.id).count() >= limit {
                return Ok(WebhookPut::TooMany);
            }
            task.put_webhook(db, &webhook).map(|()| WebhookPut::Stored)
        };
        self.worker.run(put).await
    }

    async fn webhooks(&self, key: &TaskKey) -> Result<Option<Vec<Webhook>>, StoreError> {
        let key = key.clone();
        self.worker.run(move |db| rows::find(db, &key)?.map(|it| it.webhooks(db)).transpose()).await
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> Result<bool, StoreError> {
        let (key, id) = (key.clone(), id.to_owned());
        let delete = move |db: &_| match rows::find(db, &key)? {
            Some(task) => task.delete_webhook(db, &id).map(|()| true),
            None => Ok(false),
        };
        self.worker.run(delete).await
    }

    async fn settle(&self, key: &TaskKey, errand: Errand) -> Result<(), StoreError> {
        let key = key.clone();
        self.worker
            .run(move |db| rows::find(db, &key)?.map_or(Ok(()), |it| it.settle(db, errand)))
            .await
    }

    fn notices(&self) -> BoxStream<'static, Notice> {
        Box::pin(stream::iter(std::mem::take(&mut *self.undone.lock())))
    }

    fn is_durable(&self) -> bool {
        true
    }

    async fn ping(&self) -> Result<(), StoreError> {
        self.value("").await.map(drop)
    }

    async fn close(&self) {
        self.worker.close().await;
    }
}

#[async_trait]
impl SharedState for SqliteStore {
    async fn value(&self, key: &str) -> Result<Option<Text>, StoreError> {
        let key = key.to_owned();
        self.worker.run(move |db| values::get(db, &key)).await
    }

    async fn set_value(&self, key: &str, value: Text, ttl: Duration) -> Result<(), StoreError> {
        let key = key.to_owned();
        self.worker.run(move |db| values::set(db, &key, &value, ttl)).await
    }

    async fn remove_value(&self, key: &str) -> Result<(), StoreError> {
        let key = key.to_owned();
        self.worker.run(move |db| values::remove(db, &key)).await
    }

    async fn try_lock(&self, key: &str) -> Result<Option<Lock>, StoreError> {
        Ok(self.locks.try_lock(key))
    }

    async fn admit(&self, windows: &[Window<'_>]) -> Result<Admission, StoreError> {
        self.windows.admit(windows)
    }
}
