//! Delivers each webhook's events in order.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use a2a_spec::{A2aError, Dialect, StreamResponse, Text};
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Push;
use super::post::post;
use crate::background::Backoff;
use crate::store::{
    Detail, Errand, Receipt, StoreError, TaskKey, TaskStore, Webhook, come_to_rest, settle,
};
use crate::weight::Weight;

/// A queue and a worker for each webhook that is owed something.
pub(crate) struct Courier {
    pub(crate) push: Push,
    store: Arc<dyn TaskStore>,
    workers: TaskTracker,
    queues: Mutex<Queues>,
    connections: Semaphore,
    /// Webhooks that are down get only a part of the queues and connections, so that they cannot
    /// crowd out the others.
    late_queues: Semaphore,
    late_connections: Semaphore,
    stopping: CancellationToken,
}

#[derive(Default)]
struct Queues {
    by_webhook: HashMap<Address, Queue>,
    weight: usize,
}

/// A task and the id of one of its webhooks.
type Address = (TaskKey, Text);

#[derive(Default)]
struct Queue {
    /// Each with the version of the task that it brought about.
    events: VecDeque<(u64, StreamResponse)>,
    weight: usize,
    /// Events were dropped or not delivered, so the whole task is owed in their place.
    has_gap: bool,
    debts: Vec<Arc<Debt>>,
}

/// An errand of the store, shared by a task's webhooks. The last to finish closes it.
struct Debt {
    errand: Errand,
    /// A webhook has not had its full chance, so the errand must not be settled.
    is_put_off: AtomicBool,
}

enum Parcel {
    Event(u64, Box<StreamResponse>),
    WholeTask,
}

impl Courier {
    pub(crate) fn new(
        push: Push,
        store: Arc<dyn TaskStore>,
        workers: TaskTracker,
        stopping: CancellationToken,
    ) -> Arc<Self> {
        Arc::new(Self {
            connections: Semaphore::new(MAX_CONNECTIONS),
            late_queues: Semaphore::new(push.max_behind.div_ceil(2).min(Semaphore::MAX_PERMITS)),
            late_connections: Semaphore::new(MAX_CONNECTIONS / 4),
            queues: Mutex::default(),
            push,
            store,
            workers,
            stopping,
        })
    }

    /// Queues events that were just stored.
    pub(crate) fn take(self: &Arc<Self>, key: &TaskKey, events: &[StreamResponse], after: Receipt) {
        if after.webhooks.is_empty() {
            return;
        }
        let first_version = after.version + 1 - events.len() as u64;
        let errand = come_to_rest(events).then_some(Errand::Delivery(after.version));
        self.enqueue(key, after.webhooks, errand, |queue| {
            for (version, event) in (first_version..).zip(events) {
                if !matches!(event, StreamResponse::Message(_)) {
                    queue.weight += event.weight();
                    queue.events.push_back((version, event.clone()));
                }
            }
        });
    }

    /// Sends the whole task in place of whatever an earlier process had queued up to `version`.
    pub(crate) async fn resume(
        self: &Arc<Self>,
        key: &TaskKey,
        version: u64,
    ) -> Result<(), StoreError> {
        let webhooks = self.store.webhooks(key).await?.unwrap_or_default();
        self.enqueue(key, webhooks, Some(Errand::Delivery(version)), |queue| queue.has_gap = true);
        Ok(())
    }

    fn enqueue(
        self: &Arc<Self>,
        key: &TaskKey,
        webhooks: Vec<Webhook>,
        errand: Option<Errand>,
        add: impl Fn(&mut Queue),
    ) {
        let debt = errand.map(|errand| Arc::new(Debt { errand, is_put_off: false.into() }));
        let limit = self.push.max_behind;
        for webhook in webhooks {
            let Queues { by_webhook, weight: total } = &mut *self.queues.lock();
            let has_room = by_webhook.len() < limit;
            let queue = match by_webhook.entry((key.clone(), webhook.id.clone())) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) if has_room => {
                    self.workers.spawn(Arc::clone(self).work(new.key().clone(), webhook));
                    new.insert(Queue::default())
                }
                Entry::Vacant(_) => {
                    tracing::warn!(task = %key.id, "{limit} webhooks are behind; skipping one");
                    debt.iter().for_each(|debt| debt.put_off());
                    continue;
                }
            };
            queue.debts.extend(debt.clone());
            *total -= queue.weight;
            add(queue);
            *total += queue.weight;
            if queue.weight > MAX_QUEUE_BYTES || *total > MAX_TOTAL_BYTES {
                *total -= queue.collapse();
            }
        }
        if let Some(debt) = debt.and_then(Arc::into_inner) {
            let (courier, key) = (Arc::clone(self), key.clone());
            self.workers.spawn(async move { courier.close(&key, debt).await });
        }
    }

    async fn work(self: Arc<Self>, address: Address, mut webhook: Webhook) {
        let mut delivered = 0;
        let debts = loop {
            let parcel = match self.next(&address, delivered) {
                ControlFlow::Continue(parcel) => parcel,
                ControlFlow::Break(debts) => break debts,
            };
            let is_event = matches!(parcel, Parcel::Event(..));
            let Some(outcome) = self.deliver(&address.0, &mut webhook, parcel).await else {
                tracing::warn!(task = %address.0.id, "putting off a webhook that is down");
                break self.put_off(&address);
            };
            match outcome {
                Ok(version) => delivered = delivered.max(version),
                Err(error) => {
                    let (task, error) = (&address.0.id, &error as &dyn std::error::Error);
                    tracing::warn!(%task, error, "giving up on a delivery to a webhook");
                    let Queues { by_webhook, weight } = &mut *self.queues.lock();
                    // The events that follow would not add up without this one.
                    if let Some(queue) = by_webhook.get_mut(&address).filter(|_| is_event) {
                        *weight -= queue.collapse();
                    }
                }
            }
        };
        for debt in debts.into_iter().filter_map(Arc::into_inner) {
            self.close(&address.0, debt).await;
        }
    }

    async fn close(&self, key: &TaskKey, debt: Debt) {
        if !debt.is_put_off.into_inner() {
            settle(&*self.store, key, debt.errand).await;
        } else if !self.stopping.is_cancelled() {
            // A store that closes hands over what it still holds, which is quicker.
            self.store.release(key, debt.errand);
        }
    }

    /// Drops a queue whose debts are not paid.
    fn put_off(&self, address: &Address) -> Vec<Arc<Debt>> {
        let Queues { by_webhook, weight } = &mut *self.queues.lock();
        let queue = by_webhook.remove(address).unwrap_or_default();
        *weight -= queue.weight;
        queue.debts.iter().for_each(|debt| debt.put_off());
        queue.debts
    }

    /// What is owed beyond version `delivered`. If that is nothing, the queue is gone, and its
    /// debts are paid.
    fn next(&self, address: &Address, delivered: u64) -> ControlFlow<Vec<Arc<Debt>>, Parcel> {
        let Queues { by_webhook, weight } = &mut *self.queues.lock();
        let Some(queue) = by_webhook.get_mut(address) else {
            return ControlFlow::Break(Vec::new());
        };
        if std::mem::take(&mut queue.has_gap) {
            return ControlFlow::Continue(Parcel::WholeTask);
        }
        while let Some((version, event)) = queue.events.pop_front() {
            *weight -= event.weight();
            queue.weight -= event.weight();
            if version > delivered {
                return ControlFlow::Continue(Parcel::Event(version, Box::new(event)));
            }
        }
        ControlFlow::Break(by_webhook.remove(address).unwrap_or_default().debts)
    }

    /// Gives the version of the task up to which the webhook is owed nothing more, or `None` if the
    /// tries were cut short by a shutdown or for lack of room.
    async fn deliver(
        &self,
        key: &TaskKey,
        webhook: &mut Webhook,
        parcel: Parcel,
    ) -> Option<Result<u64, A2aError>> {
        // A pause of nothing would never grow.
        let first_pause = self.push.first_pause.max(Duration::from_millis(1));
        let mut backoff = Backoff::new(first_pause, LONGEST_PAUSE);
        let mut attempts = 0;
        let (error, mut asked) = loop {
            let outcome = self.attempt(key, webhook, &parcel).await;
            attempts += 1;
            match (outcome.as_ref().err().and_then(A2aError::retry_after), outcome) {
                (Some(asked), _) if attempts < self.push.attempts => {
                    backoff.pause_at_least(asked).await;
                }
                (Some(asked), Err(error)) if matches!(parcel, Parcel::WholeTask) => {
                    break (error, asked);
                }
                (_, outcome) => return Some(outcome),
            }
        };
        // Nothing stands in for the whole task, so it waits for the webhook to come back.
        let _place = self.late_queues.try_acquire().ok()?;
        let late = tokio::time::timeout(self.push.patience, async {
            loop {
                backoff.pause_at_least(asked).await;
                let _turn = self.late_connections.acquire().await;
                let outcome = self.attempt(key, webhook, &parcel).await;
                match outcome.as_ref().err().and_then(A2aError::retry_after) {
                    Some(pause) => asked = pause,
                    None => return outcome,
                }
            }
        });
        Some(Box::pin(self.stopping.run_until_cancelled(late)).await?.unwrap_or(Err(error)))
    }

    async fn attempt(
        &self,
        key: &TaskKey,
        webhook: &mut Webhook,
        parcel: &Parcel,
    ) -> Result<u64, A2aError> {
        // Any replica may have changed it. If the store cannot say, the last word stands.
        if let Ok(Some(webhooks)) = self.store.webhooks(key).await {
            match webhooks.into_iter().find(|current| current.id == webhook.id) {
                Some(current) => *webhook = current,
                None => return Ok(0),
            }
        }
        let to = self.push.unseal(webhook)?;
        let _connection = self.connections.acquire().await.map_err(A2aError::internal)?;
        let (version, body) = match (parcel, to.dialect) {
            (Parcel::Event(version, event), Dialect::V1) => (*version, serde_json::to_vec(event)),
            (_, dialect) => {
                let read = self.store.read(key, Detail::Whole).await;
                let read =
                    read.map_err(|it| A2aError::from(it).with_retry_after(Duration::ZERO))?;
                let record = read.ok_or_else(|| A2aError::task_not_found(&key.id))?;
                let whole = StreamResponse::Task(record.task);
                (record.version, serde_json::to_vec(&dialect.wire(&whole)))
            }
        };
        post(&self.push, &to, Bytes::from(body.map_err(A2aError::internal)?)).await?;
        Ok(version)
    }
}

impl Debt {
    fn put_off(&self) {
        self.is_put_off.store(true, Ordering::Relaxed);
    }
}

impl Queue {
    /// Replaces the events with the whole task, and returns the weight that this frees.
    fn collapse(&mut self) -> usize {
        (self.events, self.has_gap) = (VecDeque::new(), true);
        std::mem::take(&mut self.weight)
    }
}

const MAX_CONNECTIONS: usize = 256;
const MAX_QUEUE_BYTES: usize = 16 << 20;
const MAX_TOTAL_BYTES: usize = 256 << 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
