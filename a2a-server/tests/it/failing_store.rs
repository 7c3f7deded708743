//! A store that fails never leaves a task hanging or a client misinformed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use a2a_server::store::*;
use a2a_server::{AgentServer, Echo, Stop, TurnError, async_trait};
use a2a_spec::*;
use futures_util::stream::BoxStream;

use crate::support::*;

#[tokio::test]
async fn one_failed_write_fails_the_task_and_stops_the_agent() {
    let store = Arc::new(Flaky::default());
    let mut stage = Stage::on(store.clone());
    let (mut turn, events) = stage.begin().await;
    store.fail_next(1);
    turn.artifact(chunk("lost")).await.unwrap();
    assert_eq!(turn.saved().await, Err(TurnError::Stopped(Stop::StoreFailed)));
    turn.dropped().await;
    let task = fold(events).await;
    assert_eq!((task.status.state, task.artifacts.len()), (TaskState::Failed, 0));
    assert_eq!(get(&stage.server, &task.id).await.unwrap(), task);
}

#[tokio::test(start_paused = true)]
async fn an_outage_ends_the_streams_at_once_and_the_task_afterwards() {
    let store = Arc::new(Flaky::default());
    let mut stage = Stage::on(store.clone());
    let (turn, events) = stage.begin().await;
    store.fail_next(5);
    turn.complete().await.unwrap();
    let error = failure(events).await;
    assert_eq!((error.kind(), error.delivery()), (ErrorKind::Unavailable, Delivery::Unknown));
    assert!(!error.message().contains("/var/tasks"));
    let has_failed = |task: &Task| task.status.state == TaskState::Failed;
    eventually(async || get(&stage.server, turn.task_id()).await.ok().filter(has_failed)).await;
    assert_eq!(&soon(stage.clean_ups.recv()).await.unwrap().id, turn.task_id());
}

#[tokio::test]
async fn a_task_that_was_never_stored_is_never_reported() {
    let store = Arc::new(Flaky::default());
    let server = AgentServer::builder(card(), Echo).store(store.clone()).build();
    store.fail_next(1);
    assert_eq!(
        kind(server.send_message(anyone(), saying("go")).await),
        Some(ErrorKind::Unavailable)
    );
    assert_eq!(send(&server, saying("go")).await.status.state, TaskState::Completed);
}

#[tokio::test]
async fn an_answer_that_was_not_stored_leaves_the_question_open() {
    let store = Arc::new(Flaky::default());
    let mut stage = Stage::on(store.clone());
    let id = stage.suspended().await;
    store.fail_next(1);
    let answered = stage.server.send_message(anyone(), answering(&id, "7")).await;
    assert_eq!(kind(answered), Some(ErrorKind::Unavailable));
    assert_eq!(get(&stage.server, &id).await.unwrap().status.state, TaskState::InputRequired);
}

#[derive(Default)]
struct Flaky {
    inner: MemoryStore,
    failures: AtomicUsize,
}

impl Flaky {
    fn fail_next(&self, writes: usize) {
        self.failures.store(writes, Ordering::SeqCst);
    }
}

type Outcome<T> = Result<T, StoreError>;

#[async_trait]
impl TaskStore for Flaky {
    async fn append(&self, write: Write<'_>) -> Outcome<Option<Receipt>> {
        match self.failures.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |it| it.checked_sub(1))
        {
            Ok(_) => Err(StoreError::unavailable("no space left in /var/tasks")),
            Err(_) => self.inner.append(write).await,
        }
    }

    async fn read(&self, key: &TaskKey, detail: Detail) -> Outcome<Option<Record>> {
        self.inner.read(key, detail).await
    }

    async fn events_after(&self, key: &TaskKey, at: u64) -> Outcome<Option<Vec<StreamResponse>>> {
        self.inner.events_after(key, at).await
    }

    async fn list(&self, query: &Query) -> Outcome<Page> {
        self.inner.list(query).await
    }

    async fn put_webhook(&self, key: &TaskKey, new: &Webhook, limit: usize) -> Outcome<WebhookPut> {
        self.inner.put_webhook(key, new, limit).await
    }

    async fn webhooks(&self, key: &TaskKey) -> Outcome<Option<Vec<Webhook>>> {
        self.inner.webhooks(key).await
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> Outcome<bool> {
        self.inner.delete_webhook(key, id).await
    }

    fn notices(&self) -> BoxStream<'static, Notice> {
        self.inner.notices()
    }

    fn is_durable(&self) -> bool {
        false
    }

    async fn ping(&self) -> Outcome<()> {
        Ok(())
    }

    async fn close(&self) {}
}
