//! Whenever a process dies, the next one finds the remote tasks that it left, and cancels them.

use std::future::pending;
use std::sync::Arc;

use a2a_server::store::{SqliteStore, TaskStore};
use a2a_service::{Service, ServiceConfig};
use a2a_spec::{
    A2aApi, A2aError, CallContext, CancelTaskRequest, EventStream, GetTaskRequest,
    SendMessageRequest, SendMessageResponse, Task, TaskState, async_trait,
};
use tempfile::TempDir;

use crate::parallel::workflows;
use crate::support::{Remote, Served, config, delegating, text};

#[tokio::test]
async fn just_after_a_cancel_is_stored() {
    for (query, named_in) in
        [(delegating("hold"), "remote_task_id"), (workflows(&["hold"]), "running_branches")]
    {
        let doomed = Doomed::start("{}", &query, true).await;
        doomed.served.task_when(|task| task.metadata.contains_key(named_in)).await;
        doomed.served.cancel().await;
        doomed.crash_and_expect(TaskState::Canceled).await;
    }
}

#[tokio::test]
async fn before_the_remote_has_named_its_task() {
    for query in [delegating("hold"), workflows(&["hold"])] {
        Doomed::start("{}", &query, false).await.crash_and_expect(TaskState::Failed).await;
    }
}

#[tokio::test]
async fn while_a_delegation_that_timed_out_is_being_cancelled() {
    let doomed =
        Doomed::start("limits: {delegate_timeout_seconds: 1}", &delegating("hold"), true).await;
    doomed.served.agent.runs.reaches(2).await;
    doomed.crash_and_expect(TaskState::Failed).await;
}

/// A service whose message has reached the remote, and whose cancels never will.
struct Doomed {
    served: Served,
    remote: Remote,
    config: ServiceConfig,
    store: Arc<SqliteStore>,
    _folder: TempDir,
}

impl Doomed {
    async fn start(yaml: &str, query: &str, hears_replies: bool) -> Self {
        let (remote, folder) = (Remote::start().await, TempDir::new().expect("a folder"));
        let (mut config, path) = (config(yaml, &remote), folder.path().join("tasks.db"));
        config.store = Some(path.display().to_string().into());
        let store = Arc::new(SqliteStore::open(path).await.expect("a store"));
        let stuck = Arc::new(Stuck { remote: remote.client(), hears_replies });
        let builder = Service::builder(config.clone()).store(store.clone());
        let served = Served::puppet(builder.remote("versatile_adapter", stuck)).await;
        let request = SendMessageRequest::new(text(query).with_context("c"));
        let sent =
            served.client().send_message(CallContext::new(), request.returning_immediately()).await;
        sent.expect("a task");
        remote.seen.messages.reaches(1).await;
        Self { served, remote, config, store, _folder: folder }
    }

    async fn crash_and_expect(self, state: TaskState) {
        self.store.close().await;
        let next = Served::puppet(Service::builder(self.config)).await;
        self.remote.seen.cancels.reaches(1).await;
        next.task_when(|task| task.status.state == state).await;
        assert_eq!(self.remote.seen.messages.all().len(), 1);
    }
}

struct Stuck {
    remote: Arc<dyn A2aApi>,
    hears_replies: bool,
}

#[async_trait]
impl A2aApi for Stuck {
    async fn send_streaming_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<EventStream, A2aError> {
        let reply = self.remote.send_streaming_message(call, request).await;
        if self.hears_replies { reply } else { pending().await }
    }

    async fn send_message(
        &self,
        _: CallContext,
        _: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        pending().await
    }

    async fn get_task(&self, _: CallContext, _: GetTaskRequest) -> Result<Task, A2aError> {
        pending().await
    }

    async fn cancel_task(&self, _: CallContext, _: CancelTaskRequest) -> Result<Task, A2aError> {
        pending().await
    }
}
