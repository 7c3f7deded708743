//! Our client, against the SDK's servers.

use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::signing::CardVerifier;
use a2a_spec::{
    A2aApi, A2aError, AgentCard, AuthenticationInfo, Binding, CallContext, CancelTaskRequest,
    Connector, DeleteTaskPushNotificationConfigRequest, Delivery, ErrorKind,
    GetTaskPushNotificationConfigRequest, GetTaskRequest, Json,
    ListTaskPushNotificationConfigsRequest, ListTasksRequest, Message, Part, SendMessageRequest,
    SendMessageResponse, StreamResponse, SubscribeToTaskRequest, Task, TaskFold,
    TaskPushNotificationConfig, TaskState,
};
use a2a_transport::net::HttpClient;
use a2a_transport::{CardResolver, Client, MAX_MESSAGE_BYTES};
use anyhow::{Context, Result, bail, ensure};
use futures_util::TryStreamExt;
use serde::Serialize;
use serde_json::json;

use super::{CHUNKS, fixture, script};
use crate::conformance::Report;
use crate::tools::Peer;

pub(super) async fn run(current: &Path, older: &Path, report: &mut Report) -> Result<()> {
    macro_rules! check {
        ($agent:ident, $label:expr; $($case:ident),*) => {$(
            report.record(&format!("{} {}", $label, stringify!($case)), $agent.$case().await);
        )*};
    }

    let server = Peer::start(&mut script(current, "server.py")).await?;
    for binding in Binding::ALL {
        let agent = Agent::connect(&server.address, "/agents/0", binding).await?;
        check!(agent, format!("SDK 1.0 server, {binding}");
            every_kind_of_part, direct_reply, streamed_chunks, second_turn, subscription, cancel,
            missing_task, listing, webhooks, signed_extended_card);
    }

    let server = Peer::start(&mut script(older, "server_v03.py")).await?;
    let agent = Agent::connect(&server.address, "", Binding::JsonRpc).await?;
    check!(agent, "SDK 0.3 server, JSONRPC";
        every_kind_of_part, direct_reply, streamed_chunks, second_turn, cancel, missing_task,
        webhooks, older_extended_card);
    Ok(())
}

struct Agent {
    api: Arc<dyn A2aApi>,
    origin: String,
    parts: Vec<Part>,
}

impl Agent {
    async fn connect(origin: &str, path: &str, binding: Binding) -> Result<Self> {
        let card = CardResolver::new(HttpClient::new()).resolve(&format!("{origin}{path}")).await?;
        let api = Client::default().require(binding).connect(&card)?;
        Ok(Self { api, origin: origin.into(), parts: fixture("parts.json")? })
    }

    async fn every_kind_of_part(&self) -> Result<()> {
        let task = self.send(self.request("")).await?;
        expect(task.status.state, TaskState::Completed)?;
        ensure!(task.status.timestamp.is_some(), "the status has no time");
        expect_json(Vec::from_iter(task.artifacts.iter().map(|it| &it.parts)), [&self.parts])
    }

    async fn direct_reply(&self) -> Result<()> {
        let reply = self.api.send_message(call(), self.request("reply")).await?;
        for events in [vec![reply.into()], self.stream(self.request("reply")).await?] {
            let [StreamResponse::Message(message)] = &events[..] else { bail!("got {events:?}") };
            expect(message.text(), "hello".into())?;
        }
        Ok(())
    }

    async fn streamed_chunks(&self) -> Result<()> {
        let task = fold(self.stream(self.request("chunks")).await?);
        expect(task.status.state, TaskState::Completed)?;
        let count: String = (0..CHUNKS).map(|n| format!("{n} ")).collect();
        expect(task.artifacts.iter().map(|artifact| artifact.text()).collect(), vec![count])
    }

    async fn second_turn(&self) -> Result<()> {
        let asked = fold(self.stream(self.request("ask")).await?);
        expect(asked.status.state, TaskState::InputRequired)?;
        expect(asked.status.message.as_ref().map(|it| it.text()), Some("Which port?".into()))?;
        let done = self.answer(&asked).await?;
        expect((&done.id, done.status.state), (&asked.id, TaskState::Completed))?;
        for length in [0, 1] {
            let request =
                GetTaskRequest { history_length: Some(length), ..GetTaskRequest::new(&done.id) };
            expect(self.api.get_task(call(), request).await?.history.len(), length as usize)?;
        }
        Ok(())
    }

    async fn subscription(&self) -> Result<()> {
        let asked = self.send(self.request("ask")).await?;
        let request = SubscribeToTaskRequest::new(&asked.id);
        let mut events = self.api.subscribe_to_task(call(), request).await?;
        let first = events.try_next().await?.context("the subscription is empty")?;
        expect(first.state(), Some(TaskState::InputRequired))?;
        let done = self.answer(&asked).await?;
        let followed = fold(events.try_collect().await?);
        expect((followed.status.state, followed.artifacts.len()), (done.status.state, 1))
    }

    async fn cancel(&self) -> Result<()> {
        let cancel = async |script| {
            let task = self.send(self.request(script)).await?;
            anyhow::Ok(self.api.cancel_task(call(), CancelTaskRequest::new(task.id)).await)
        };
        expect(cancel("ask").await??.status.state, TaskState::Canceled)?;
        expect_refusal(cancel("").await?, ErrorKind::TaskNotCancelable)
    }

    async fn missing_task(&self) -> Result<()> {
        let read = self.api.get_task(call(), GetTaskRequest::new("missing")).await;
        expect_refusal(read, ErrorKind::TaskNotFound)?;
        let followed = async {
            let request = SubscribeToTaskRequest::new("missing");
            self.api.subscribe_to_task(call(), request).await?.try_next().await
        };
        expect_refusal(followed.await, ErrorKind::TaskNotFound)
    }

    async fn listing(&self) -> Result<()> {
        let task = self.send(self.request("")).await?;
        let request = ListTasksRequest {
            context_id: Some(task.context_id.clone()),
            status: Some(TaskState::Completed),
            status_timestamp_after: task.status.timestamp,
            page_size: Some(7),
            include_artifacts: true,
            ..ListTasksRequest::default()
        };
        let page = self.api.list_tasks(call(), request).await?;
        expect_json((page.tasks, page.page_size, page.total_size), ([task], 7, 1))
    }

    async fn webhooks(&self) -> Result<()> {
        let (api, task_id) = (&self.api, self.send(self.request("")).await?.id);
        let config = TaskPushNotificationConfig {
            tenant: None,
            id: Some("hook".into()),
            task_id: Some(task_id.clone()),
            url: format!("{}/hook", self.origin).into(),
            token: Some("token".into()),
            authentication: Some(AuthenticationInfo {
                scheme: "Bearer".into(),
                credentials: Some("key".into()),
            }),
        };
        expect_json(api.create_push_config(call(), config.clone()).await?, &config)?;
        let get = GetTaskPushNotificationConfigRequest {
            tenant: None,
            task_id: task_id.clone(),
            id: "hook".into(),
        };
        expect_json(api.get_push_config(call(), get).await?, &config)?;
        let list = ListTaskPushNotificationConfigsRequest {
            task_id: task_id.clone(),
            ..Default::default()
        };
        expect_json(api.list_push_configs(call(), list.clone()).await?.configs, [config])?;
        let delete =
            DeleteTaskPushNotificationConfigRequest { tenant: None, task_id, id: "hook".into() };
        api.delete_push_config(call(), delete).await?;
        expect(api.list_push_configs(call(), list).await?.configs, Vec::new())
    }

    async fn signed_extended_card(&self) -> Result<()> {
        let request =
            http::Request::get(format!("{}/keys", self.origin)).body(Default::default())?;
        let keys = HttpClient::new().fetch(request, MAX_MESSAGE_BYTES, call().deadline).await?;
        let mut card = self.api.get_extended_agent_card(call(), Default::default()).await?;
        let verified = CardVerifier::from_key_set(str::from_utf8(keys.body())?)?.verify(&card)?;
        expect(&*verified.key_id, "python")?;
        card.signatures.clear();
        expect_json(card, fixture::<AgentCard>("card.json")?)
    }

    async fn older_extended_card(&self) -> Result<()> {
        let card = self.api.get_extended_agent_card(call(), Default::default()).await?;
        expect_json(
            card.security_requirements,
            json!([{ "schemes": { "sso": { "list": ["openid"] } } }]),
        )
    }

    fn request(&self, script: &str) -> SendMessageRequest {
        let mut message = Message::user(self.parts.clone());
        message.metadata.insert("script", Json::string(script));
        SendMessageRequest::new(message)
    }

    async fn answer(&self, asked: &Task) -> Result<Task> {
        let message = self.request("").message.with_task(&asked.id).with_context(&asked.context_id);
        self.send(SendMessageRequest::new(message)).await
    }

    async fn send(&self, request: SendMessageRequest) -> Result<Task> {
        match self.api.send_message(call(), request).await? {
            SendMessageResponse::Task(task) => Ok(task),
            other => bail!("expected a task, got {other:?}"),
        }
    }

    async fn stream(&self, request: SendMessageRequest) -> Result<Vec<StreamResponse>> {
        Ok(self.api.send_streaming_message(call(), request).await?.try_collect().await?)
    }
}

fn call() -> CallContext {
    CallContext::new().with_timeout(Duration::from_mins(2))
}

fn fold(events: Vec<StreamResponse>) -> Task {
    let mut fold = TaskFold::default();
    events.into_iter().for_each(|event| fold.apply(event));
    fold.into_task()
}

fn expect<T: PartialEq + Debug>(actual: T, expected: T) -> Result<()> {
    ensure!(actual == expected, "expected {expected:?}, got {actual:?}");
    Ok(())
}

/// Compares as canonical JSON, because the SDK reorders keys and writes `7` as `7.0`.
fn expect_json(actual: impl Serialize, expected: impl Serialize) -> Result<()> {
    use serde_json_canonicalizer::to_string;
    expect(to_string(&json!(actual))?, to_string(&json!(expected))?)
}

fn expect_refusal<T: Debug>(outcome: Result<T, A2aError>, kind: ErrorKind) -> Result<()> {
    match outcome {
        Ok(value) => bail!("expected {kind:?}, got {value:?}"),
        Err(error) => {
            expect((error.kind(), error.delivery()), (kind, Delivery::Refused)).context(error)
        }
    }
}
