//! A replica among the others: its lease, and what it hears of theirs.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::future::join;
use redis::Script;
use tokio::sync::mpsc;

use super::{Replica, errand_of, key_of, millis, script};
use crate::background::Backoff;
use crate::store::{Notice, StoreError};

/// Keeps the lease and gathers notices until the replica leaves.
pub(super) fn start(replica: &Arc<Replica>) -> mpsc::Receiver<Notice> {
    let (notices, receiver) = mpsc::channel(QUEUED_NOTICES);
    let replica = Arc::clone(replica);
    tokio::spawn(async move {
        let present = join(replica.keep_beating(&notices), replica.keep_listening(&notices));
        replica.left.run_until_cancelled(present).await;
    });
    receiver
}

impl Replica {
    /// Gives up the lease, so that the others need not wait for it to run out.
    pub(super) async fn leave(&self) {
        self.left.cancel();
        let errands = self.errands.lock().clone();
        if let Err(error) = self.run::<()>(&LEAVE, |script| script.arg(errands)).await {
            tracing::warn!(%error, "this replica's tasks will be recovered once its lease ends");
        }
    }

    async fn keep_beating(&self, notices: &mpsc::Sender<Notice>) {
        let lease = self.options.lease;
        let mut up_since = Some(Instant::now());
        loop {
            // An outage ends every lease. The others get as long as a lease to renew theirs.
            let trusts_leases = up_since.is_some_and(|since| since.elapsed() >= lease);
            match self.beat(trusts_leases, notices).await {
                Ok(more_to_prune) => {
                    if up_since.is_none() {
                        tracing::info!("Redis answers again");
                        up_since = Some(Instant::now());
                    }
                    if more_to_prune {
                        continue;
                    }
                }
                Err(error) if up_since.take().is_some() => tracing::error!(%error, "Redis is down"),
                Err(_) => {}
            }
            tokio::time::sleep(lease / BEATS_PER_LEASE).await;
        }
    }

    async fn beat(
        &self,
        trusts_leases: bool,
        notices: &mpsc::Sender<Notice>,
    ) -> Result<bool, StoreError> {
        let locks = self.locks.lock().clone();
        let errands = self.errands.lock().clone();
        let (retention, max_tasks) = (millis(self.options.retention), self.options.max_tasks);
        let (orphans, owed, more_to_prune): (Vec<(String, u64)>, Vec<String>, bool) = self
            .run(&BEAT, |script| {
                script.arg(trusts_leases).arg(retention).arg(max_tasks);
                script.arg(errands.len()).arg(errands).arg(locks)
            })
            .await?;
        for (name, version) in orphans {
            // The lease must not wait for a slow server, and the next beat finds them again.
            let _ = notices.try_send(Notice::Orphaned { key: key_of(&name)?, version });
        }
        for name in owed {
            let (key, errand) = errand_of(&name)?;
            // One that is not renewed from now on is offered again.
            if let Ok(room) = notices.try_reserve()
                && self.errands.lock().insert(name)
            {
                room.send(Notice::Owed { key, errand });
            }
        }
        Ok(more_to_prune)
    }

    async fn keep_listening(&self, notices: &mpsc::Sender<Notice>) {
        loop {
            let mut backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(1));
            let subscription = loop {
                backoff.pause().await;
                // Catching up needs the other connection, which the same outage may have broken.
                if self.query::<()>(&redis::cmd("PING")).await.is_ok()
                    && let Ok(subscription) = self.link.subscribe(&self.key("news", "")).await
                {
                    break subscription;
                }
            };
            let mut news = subscription.into_on_message();
            let mut missed = true;
            loop {
                missed = missed && notices.try_send(Notice::Unknown).is_err();
                // Every beat is announced, so this much silence means a dead connection.
                let Ok(Some(message)) = tokio::time::timeout(self.options.lease, news.next()).await
                else {
                    break;
                };
                if let Some(notice) = self.read_news(message.get_payload_bytes()) {
                    missed |= notices.try_send(notice).is_err();
                }
            }
        }
    }

    /// News is a replica's id, then a space and the name of a task to which it has written.
    fn read_news(&self, news: &[u8]) -> Option<Notice> {
        let (writer, name) = str::from_utf8(news).ok()?.split_once(' ')?;
        (writer != self.id).then(|| key_of(name).ok().map(Notice::Appended))?
    }
}

static BEAT: LazyLock<Script> = script!("beat");
static LEAVE: LazyLock<Script> = script!("leave");

const BEATS_PER_LEASE: u32 = 5;
const QUEUED_NOTICES: usize = 10_000;
