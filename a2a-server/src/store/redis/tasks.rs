//! Tasks in Redis.

use std::sync::LazyLock;

use a2a_spec::{ContextId, StreamResponse, TaskState};
use async_trait::async_trait;
use futures_util::stream::{self, BoxStream};
use redis::Script;

use super::{RedisStore, name_of, script};
use crate::store::encoding::{fold, is_artifact};
use crate::store::{
    Condition, Detail, Notice, Owner, Page, Position, Query, Receipt, Record, StoreError, TaskKey,
    TaskStore, Webhook, WebhookPut, Write,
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
        let written: Option<(u64, Vec<(String, String)>)> = self
            .replica
            .run(&APPEND, |script| {
                script.arg(name_of(key)).arg(writer.0).arg(condition).arg(&status[..]);
                script.arg(&listings[..]).arg(&webhook[..]).arg(events)
            })
            .await?;
        Ok(written.map(|(version, pairs)| Receipt { version, webhooks: webhooks(pairs) }))
    }

    async fn read(&self, key: &TaskKey, detail: Detail) -> Result<Option<Record>, StoreError> {
        let (version, events) = self.log(key, log_for(detail), 0).await?;
        (version > 0).then(|| Ok(Record { task: fold(parse(&events))?, version })).transpose()
    }

    async fn events_after(
        &self,
        key: &TaskKey,
        version: u64,
    ) -> Result<Option<Vec<StreamResponse>>, StoreError> {
        let (latest, events) = self.log(key, log_for(Detail::Whole), version).await?;
        // A log that has shrunk comes from a Redis that restarted without its last writes.
        let events = (latest >= version.max(1)).then(|| parse(&events).collect());
        events.transpose().map_err(|error: serde_json::Error| StoreError::corrupt(error))
    }

    async fn list(&self, query: &Query) -> Result<Page, StoreError> {
        let mut listing = listing(&query.owner, query.context_id.as_ref());
        listing.extend(query.state.map(|state| (state as i32).to_string()));
        let newest =
            query.before.as_ref().map_or("+".into(), |at| format!("({}", rank(at.micros, &at.id)));
        let oldest = format!("[{}", rank(query.since, ""));
        let (total, logs): (usize, Vec<Vec<String>>) = self
            .replica
            .run(&LIST, |script| {
                script.arg(listing).arg(newest).arg(oldest).arg(query.limit);
                script.arg(query.owner.encode()).arg(log_for(query.detail))
            })
            .await?;
        let tasks = logs.iter().map(|events| fold(parse(events)));
        Ok(Page { tasks: tasks.collect::<Result<_, _>>()?, total })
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
    /// The task's version, which is 0 if it is missing, and the entries of `log` from `start` on.
    async fn log(
        &self,
        key: &TaskKey,
        log: &str,
        start: u64,
    ) -> Result<(u64, Vec<String>), StoreError> {
        let (replica, name) = (&self.replica, name_of(key));
        let mut both = redis::pipe();
        both.atomic().cmd("LLEN").arg(replica.key(log_for(Detail::Whole), &name));
        both.cmd("LRANGE").arg(replica.key(log, &name)).arg(start).arg(-1);
        replica.link.call(|mut redis| async move { both.query_async(&mut redis).await }).await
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

fn log_for(detail: Detail) -> &'static str {
    match detail {
        Detail::Whole => "log",
        Detail::WithoutArtifacts => "dialogue",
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

fn parse(events: &[String]) -> impl Iterator<Item = serde_json::Result<StreamResponse>> {
    events.iter().map(|event| serde_json::from_str(event))
}

fn webhooks(pairs: Vec<(String, String)>) -> Vec<Webhook> {
    pairs.into_iter().map(|(id, sealed)| Webhook { id: id.into(), sealed: sealed.into() }).collect()
}

static APPEND: LazyLock<Script> = script!("append");
static LIST: LazyLock<Script> = script!("list");
static WEBHOOKS: LazyLock<Script> = script!("webhooks");
