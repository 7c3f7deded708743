//! Acts on what happens in the store behind this process's back.

use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{A2aError, CallContext, ErrorKind, Metadata, Role, SendMessageRequest, TaskState};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};

use super::Core;
use crate::Turn;
use crate::background::Backoff;
use crate::feed::Feed;
use crate::store::{Detail, Errand, Notice, Record, StoreError, TaskKey};
use crate::turn::driver::{Driver, Start};

pub(super) async fn run(core: Arc<Core>, notices: BoxStream<'static, Notice>) {
    // No store announces that a task has expired, and its subscribers must not wait for ever.
    let reviews = stream::repeat(Notice::Unknown).then(async |review| {
        tokio::time::sleep(REVIEW_INTERVAL).await;
        review
    });
    let handle = |notice| async {
        match notice {
            Notice::Appended(key) => {
                if let Some(feed) = core.ledger.feeds.find(&key) {
                    core.catch_up(feed).await;
                }
            }
            Notice::Unknown => {
                let feeds = stream::iter(core.ledger.feeds.all());
                feeds.for_each_concurrent(AT_ONCE, |feed| core.catch_up(feed)).await;
            }
            Notice::Orphaned { key, version } => core.recover(key, version).await,
            Notice::Owed { key, errand } => core.take_up(key, errand).await,
        }
    };
    let upkeep = stream::select(notices, reviews).for_each_concurrent(AT_ONCE, handle);
    core.stopping.run_until_cancelled(upkeep.boxed()).await;
}

impl Core {
    async fn catch_up(&self, feed: Arc<Feed>) {
        if let Err(error) = self.ledger.catch_up(&feed).await {
            feed.fail(error.into());
        }
    }

    /// Has the agent clean up after a task that was failed for it, once the store shows that task.
    pub(crate) fn abandon(self: &Arc<Self>, key: TaskKey) {
        let core = Arc::clone(self);
        self.errands.spawn(async move {
            core.stopping.run_until_cancelled(core.take_up(key, Errand::CleanUp)).await;
        });
    }

    async fn take_up(self: &Arc<Self>, key: TaskKey, errand: Errand) {
        let mut backoff = Backoff::for_store();
        while let Err(error) = self.try_take_up(&key, errand).await {
            tracing::warn!(task = %key.id, ?errand, %error, "an errand was not taken up");
            if !matches!(error, StoreError::Unavailable(_)) {
                return;
            }
            backoff.pause().await;
        }
    }

    async fn try_take_up(
        self: &Arc<Self>,
        key: &TaskKey,
        errand: Errand,
    ) -> Result<(), StoreError> {
        let store = &self.ledger.store;
        #[cfg(feature = "push")]
        if let (Errand::Delivery(version), Some(courier)) = (errand, &self.ledger.courier) {
            return courier.resume(key, version).await;
        }
        if errand == Errand::CleanUp
            && let Some(Record { task, .. }) = store.read(key, Detail::Whole).await?
        {
            self.errands.spawn(Arc::clone(self).clean_up(call_of(key), key.clone(), task));
            return Ok(());
        }
        store.settle(key, errand).await
    }

    async fn recover(self: &Arc<Self>, key: TaskKey, version: u64) {
        let feed = self.ledger.feeds.open(key);
        let mut backoff = Backoff::for_store();
        while let Err(error) = self.try_recover(&feed, version).await {
            tracing::warn!(task = %feed.key.id, %error, "an unfinished task was not recovered");
            if !matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::ResourceExhausted) {
                return;
            }
            backoff.pause().await;
        }
    }

    async fn try_recover(self: &Arc<Self>, feed: &Arc<Feed>, version: u64) -> Result<(), A2aError> {
        // Waits for a write in flight, which may be the start of a turn.
        drop(feed.version.lock().await);
        if self.turns.is_closed() || feed.turn.lock().is_some() {
            return Ok(());
        }
        let running = self.admit_turn()?;
        let (Record { task, .. }, _) = self.ledger.follow(feed).await?;
        let (call, tenant) = (call_of(&feed.key), feed.key.owner.tenant.clone());
        let mut from_client = task.history.iter().filter(|message| message.role == Role::User);
        let message = from_client.next_back().or(task.history.first()).cloned().unwrap_or_default();
        let request = SendMessageRequest { tenant, message, ..Default::default() };
        let turn = Turn::new(call, request, Some(task), self.limits.max_task_bytes);
        let events = vec![turn.status_event(TaskState::Working, None, Metadata::new())];
        let driver =
            Driver { core: Arc::clone(self), feed: Arc::clone(feed), turn, _running: running };
        if Self::take_over(driver, version, events, Start::Recovery).await? {
            tracing::info!(task = %feed.key.id, "recovering an unfinished task");
        }
        Ok(())
    }
}

/// Stands in for a call that ended with an earlier process.
fn call_of(key: &TaskKey) -> CallContext {
    let mut call = CallContext::new();
    call.caller.clone_from(&key.owner.caller);
    call
}

const REVIEW_INTERVAL: Duration = Duration::from_secs(60);
/// How many calls to the store the upkeep makes side by side.
const AT_ONCE: usize = 64;
