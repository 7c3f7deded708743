//! Tasks in Redis.

use std::sync::LazyLock;

use a2a_spec::{ContextId, StreamResponse, Task, TaskFold, TaskState};
use async_trait::async_trait;
use futures_util::stream::{self, BoxStream};
use redis::Script;

use super::log::{Slice, log_for};
use super::{RedisStore, name_of, name_of_errand, script};
use crate::store::encoding::is_artifact;
use crate::store::{
    Condition, Detail, Errand, Notice, Owner, Page, Position, Query, Receipt, Record, StoreError,
    TaskKey, TaskStore, Webhook, WebhookPut, Write,
};

#[async_trait]
impl TaskStore for RedisStore {
    async fn append(&self, write: Write<'_>) -> Result<Option<Receipt>, StoreError> {
        let Write { key, writer, events, .. } = write;
        // Whether the task must be new, whether it must have the same writer, and its version.
        let condition = match write.condition {
            Condition::New(_) => (true, false, String::new()),
            Condition::SameWriter => (false, true, String::new()),
            Condition::Continues(version) => (false, true, version.to_string()),
            Condition::Version(version) => (false, false, version.to_string()),
            Condition::Any => (false, false, String::new()),
        };
        let status = write.status().map_or_else(Default::default, |status| {
            let micros = Position::micros_of(status);
            [(status.state as i32).to_string(), phase(status.state).into(), rank(micros, &key.id)]
        });
        let context = events.first().and_then(StreamResponse::context_id);
        let listings = [listing(&key.owner, None), listing(&key.owner, context)];
        let webhook = match &write.condition {
            Condition::New(Some(webhook)) => [&*webhook.id, &*webhook.sealed],
            _ => ["", ""],
        };
        let events = events.iter().map(|it| Ok((is_artifact(it), serde_json::to_string(it)?)));
        let events: Vec<_> =
            events.collect::<serde_json::Result<_>>().map_err(StoreError::corrupt)?;
        if events.iter().any(|(_, event)| event.len() > MAX_EVENT_BYTES) {
            return Err(StoreError::Full("an event in Redis can have 64 MiB of JSON"));
        }
        let written: Option<(u64, Vec<(String, String)>)> = self
            .replica
            .run(&APPEND, |script| {
                script.arg(name_of(key)).arg(writer.0).arg(condition).arg(&status[..]);
                script.arg(&listings[..]).arg(&webhook[..]).arg(write.overrules()).arg(events)
            })
            .await?;
        let Some((version, pairs)) = written else { return Ok(None) };
        let delivery = (write.rests() && !pairs.is_empty()).then_some(Errand::Delivery(version));
        for errand in delivery.into_iter().chain(write.overrules().then_some(Errand::CleanUp)) {
            self.replica.errands.lock().insert(name_of_errand(key, errand));
        }
        Ok(Some(Receipt { version, webhooks: webhooks(pairs) }))
    }

    async fn read(&self, key: &TaskKey, detail: Detail) -> Result<Option<Record>, StoreError> {
        match self.replica.slice(name_of(key), detail, 0).await? {
            (0, _) => Ok(None),
            (version, slice) => Ok(Some(Record { task: self.fold(slice).await?, version })),
        }
    }

    async fn events_after(
        &self,
        key: &TaskKey,
        version: u64,
    ) -> Result<Option<Vec<StreamResponse>>, StoreError> {
        let (latest, slice) = self.replica.slice(name_of(key), Detail::Whole, version).await?;
        // A log that has shrunk comes from a Redis that restarted without its last writes.
        if latest < version.max(1) {
            return Ok(None);
        }
        let mut events = Vec::new();
        self.replica.read_on(slice, |event| events.push(event)).await?;
        Ok(Some(events))
    }

    async fn list(&self, query: &Query) -> Result<Page, StoreError> {
        type Listed = (String, u64, Vec<String>);
        let mut listing = listing(&query.owner, query.context_id.as_ref());
        listing.extend(query.state.map(|state| (state as i32).to_string()));
        let newest =
            query.before.as_ref().map_or("+".into(), |at| format!("({}", rank(at.micros, &at.id)));
        let oldest = format!("[{}", rank(query.since, ""));
        // Lua's numbers are floats.
        let limit = u32::try_from(query.limit).unwrap_or(u32::MAX);
        let (total, has_more, listed): (usize, bool, Vec<Listed>) = self
            .replica
            .run(&LIST, |script| {
                script.arg(listing).arg(newest).arg(oldest).arg(limit).arg(query.max_bytes);
                script.arg(query.owner.encode()).arg(log_for(query.detail))
            })
            .await?;
        let mut tasks = Vec::new();
        for (name, length, events) in listed {
            let slice = Slice { name, detail: query.detail, start: 0, events, length };
            tasks.push(self.fold(slice).await?);
        }
        Ok(Page { tasks, total, has_more })
    }

    async fn put_webhook(
        &self,
        key: &TaskKey,
        webhook: &Webhook,
        limit: usize,
    ) -> Result<WebhookPut, StoreError> {
        let limit = limit.to_string();
        Ok(
            match self.change_webhooks(key, &["put", &webhook.id, &webhook.sealed, &limit]).await? {
                Some(now) if now.contains(webhook) => WebhookPut::Stored,
                Some(_) => WebhookPut::TooMany,
                None => WebhookPut::NoTask,
            },
        )
    }

    async fn webhooks(&self, key: &TaskKey) -> Result<Option<Vec<Webhook>>, StoreError> {
        self.change_webhooks(key, &[]).await
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> Result<bool, StoreError> {
        Ok(self.change_webhooks(key, &["delete", id]).await?.is_some())
    }

    async fn settle(&self, key: &TaskKey, errand: Errand) -> Result<(), StoreError> {
        let name = name_of_errand(key, errand);
        self.replica.errands.lock().remove(&name);
        self.replica.query(redis::cmd("ZREM").arg(self.replica.key("errands", "")).arg(name)).await
    }

    fn release(&self, key: &TaskKey, errand: Errand) {
        self.replica.errands.lock().remove(&name_of_errand(key, errand));
    }

    fn notices(&self) -> BoxStream<'static, Notice> {
        let mut notices = self.notices.lock().take();
        Box::pin(stream::poll_fn(move |cx| match &mut notices {
            Some(notices) => notices.poll_recv(cx),
            None => None.into(),
        }))
    }

    fn is_durable(&self) -> bool {
        true
    }

    async fn ping(&self) -> Result<(), StoreError> {
        // A write, because a Redis that is full or read-only still answers PING.
        let key = self.replica.key("ping", "");
        self.replica.query(redis::cmd("SET").arg(key).arg("").arg("EX").arg(1)).await
    }

    async fn close(&self) {
        self.replica.leave().await;
    }
}

impl RedisStore {
    async fn fold(&self, from: Slice) -> Result<Task, StoreError> {
        let mut fold = TaskFold::default();
        self.replica.read_on(from, |event| fold.apply(event)).await?;
        Ok(fold.into_task())
    }

    /// The task's webhooks after `change`, unless the task is missing.
    async fn change_webhooks(
        &self,
        key: &TaskKey,
        change: &[&str],
    ) -> Result<Option<Vec<Webhook>>, StoreError> {
        let pairs = self.replica.run(&WEBHOOKS, |script| script.arg(name_of(key)).arg(change));
        pairs.await.map(|pairs: Option<_>| pairs.map(webhooks))
    }
}

fn phase(state: TaskState) -> &'static str {
    if state.is_terminal() {
        "ended"
    } else if state.is_interrupted() {
        "waiting"
    } else {
        "running"
    }
}

/// A [`Position`] as text that sorts the same way.
fn rank(micros: i64, id: &str) -> String {
    format!("{:019}.{id}", micros.max(0))
}

/// Ends where its JSON does, so that the number of a state can follow.
fn listing(owner: &Owner, context: Option<&ContextId>) -> String {
    format!("{}{}", owner.encode(), serde_json::json!([context]))
}

fn webhooks(pairs: Vec<(String, String)>) -> Vec<Webhook> {
    pairs.into_iter().map(|(id, sealed)| Webhook { id: id.into(), sealed: sealed.into() }).collect()
}

static APPEND: LazyLock<Script> = script!("append");
static LIST: LazyLock<Script> = script!("list");
static WEBHOOKS: LazyLock<Script> = script!("webhooks");

/// Redis hangs up on a value over 512 MiB, and a far smaller one holds up the calls behind it.
const MAX_EVENT_BYTES: usize = 64 << 20;
