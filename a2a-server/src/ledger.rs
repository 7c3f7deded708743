//! The one path of every event: into the store, then to readers and webhooks.

use std::sync::Arc;

use a2a_spec::{A2aError, StreamResponse, TaskState};

use crate::feed::{Feed, Feeds, Item, Reader};
use crate::store::{Condition, Detail, Record, StoreError, TaskKey, TaskStore, Write, WriterId};
use crate::turn::{Stop, Turn};

/// Keeps the feeds of this process in step with the store.
pub(crate) struct Ledger {
    pub(crate) store: Arc<dyn TaskStore>,
    pub(crate) feeds: Arc<Feeds>,
    #[cfg(feature = "push")]
    pub(crate) courier: Option<Arc<crate::push::Courier>>,
}

impl Ledger {
    /// Stores and publishes `events`, unless the condition fails. `author` becomes the task's one
    /// writer, and any other turn of the task is stopped.
    pub(crate) async fn append(
        &self,
        feed: &Feed,
        author: Option<&Turn>,
        condition: Condition,
        events: Vec<StreamResponse>,
    ) -> Result<bool, StoreError> {
        let writer = author.map_or_else(WriterId::random, Turn::writer);
        let mut published = feed.version.lock().await;
        let write = Write { key: &feed.key, writer, condition, events: &events };
        let Some(receipt) = self.store.append(write).await? else {
            self.publish_missed(feed, &mut published, u64::MAX).await?;
            return Ok(false);
        };
        let before = receipt.version - events.len() as u64;
        if published.is_some_and(|published| published < before)
            && let Err(error) = self.publish_missed(feed, &mut published, before).await
        {
            feed.fail(error.into());
        }
        *published = Some(receipt.version);
        #[cfg(feature = "push")]
        if let Some(courier) = &self.courier {
            courier.take(&feed.key, &events, receipt);
        }
        publish(feed, author, events);
        Ok(true)
    }

    /// The task as it stands, and a reader of exactly the events that come after.
    pub(crate) async fn follow(&self, feed: &Arc<Feed>) -> Result<(Record, Reader), A2aError> {
        let mut published = feed.version.lock().await;
        let record = self.read(&feed.key, Detail::Whole).await?;
        if published.is_some_and(|published| published < record.version) {
            self.publish_missed(feed, &mut published, record.version).await?;
        }
        *published = Some(record.version);
        Ok((record, feed.join()?))
    }

    /// Publishes what other processes have appended.
    pub(crate) async fn catch_up(&self, feed: &Feed) -> Result<(), StoreError> {
        self.publish_missed(feed, &mut *feed.version.lock().await, u64::MAX).await
    }

    pub(crate) async fn read(&self, key: &TaskKey, detail: Detail) -> Result<Record, A2aError> {
        self.store.read(key, detail).await?.ok_or_else(|| A2aError::task_not_found(&key.id))
    }

    async fn publish_missed(
        &self,
        feed: &Feed,
        published: &mut Option<u64>,
        up_to: u64,
    ) -> Result<(), StoreError> {
        let Some(version) = published else { return Ok(()) };
        match self.store.events_after(&feed.key, *version).await? {
            Some(events) if events.is_empty() => {}
            Some(mut events) => {
                events.truncate(usize::try_from(up_to - *version).unwrap_or(usize::MAX));
                *version += events.len() as u64;
                publish(feed, None, events);
            }
            None => {
                *published = None;
                feed.hand_over(None, Stop::StoreFailed);
                let gone = A2aError::task_not_found(&feed.key.id);
                feed.fail(gone.with_delivery(a2a_spec::Delivery::Unknown));
            }
        }
        Ok(())
    }
}

fn publish(feed: &Feed, author: Option<&Turn>, events: Vec<StreamResponse>) {
    let canceled = events.last().and_then(StreamResponse::state) == Some(TaskState::Canceled);
    feed.hand_over(author, if canceled { Stop::Canceled } else { Stop::Superseded });
    // The client's messages are logged for the history; in a stream they would read as replies.
    let updates = events.into_iter().filter(|event| !matches!(event, StreamResponse::Message(_)));
    feed.publish(updates.map(Item::Event));
}
