//! The service between a local agent and a remote that both act out a recording.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2a_service::{Event, Events, Invocation, LocalAgent, Service, ServiceConfig};
use a2a_spec::{
    A2aApi, A2aError, AgentCard, CallContext, CancelTaskRequest, EventStream, GetTaskRequest,
    ListTasksRequest, Operation, SendMessageRequest, SendMessageResponse, Task, async_trait,
};
use a2a_transport::net::HttpClient;
use a2a_transport::{A2aService, Listener, MAX_MESSAGE_BYTES, Serving, sse};
use anyhow::Context;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Exchange;

pub(super) struct Stage {
    service: Service,
    serving: Serving,
    cast: Cast,
    remote: Serving,
}

/// What a replay brought, in the recording's terms.
#[derive(Default)]
pub(super) struct Seen {
    pub(super) response: Value,
    pub(super) agent_calls: Vec<Value>,
    pub(super) remote_calls: Vec<Value>,
}

impl Stage {
    pub(super) async fn start(folder: &Path) -> anyhow::Result<Self> {
        let (cast, anywhere) = (Cast::default(), ([127, 0, 0, 1], 0).into());
        let remote = A2aService::new(
            AgentCard::new("Remote", "Acts out a recording"),
            Arc::new(cast.clone()),
        );
        let remote = Listener::bind(anywhere).await?.spawn(remote);

        let mut config = ServiceConfig {
            routes: Some(folder.join("route_config.yaml")),
            channels: Some(folder.join("channels.yaml")),
            ..ServiceConfig::default()
        };
        config.card.name = Some("DPA Service".into());
        config.card.description =
            Some("EDPA 编排服务：规划并委托 VersatileAdapter 执行子任务".into());
        config.apply_env(&|name| match name {
            "VERSATILE_ADAPTER_URL" => Some(remote.url().into()),
            _ => RECORDED_WITH.iter().find(|it| it.0 == name).map(|it| it.1.into()),
        })?;
        let service = Service::builder(config).agent(cast.clone()).build().await?;
        Ok(Self {
            serving: Listener::bind(anywhere).await?.spawn(service.router()),
            service,
            cast,
            remote,
        })
    }

    pub(super) async fn play(&self, exchange: &Exchange) -> anyhow::Result<Seen> {
        let mut script = exchange.clone();
        let moved = json!(script.agent_calls)
            .to_string()
            .replace("http://localhost:8092", self.remote.url());
        script.agent_calls = serde_json::from_str(&moved)?;
        *self.cast.scene.lock() = (script, Seen::default());
        self.cast.frames_read.send_replace(0);

        let request = &exchange.request;
        if exchange.response["status"] == 429 {
            // The requests that filled the window were not recorded.
            for _ in 0..4 {
                let mut probe = request.clone();
                probe["body"] = json!({ "input": { "query": "flow-control-test:" } });
                self.fetch(&probe).await?;
            }
        }
        let cancel = async {
            if exchange.defect.as_deref() == Some("U5") {
                self.cast.frames_read.subscribe().wait_for(|read| *read > 0).await?;
                let path = format!("{}/cancel", request["path"].as_str().unwrap_or_default());
                self.fetch(&json!({ "method": "POST", "path": path })).await?;
            }
            Ok(())
        };
        let played =
            tokio::time::timeout(PATIENCE, async { tokio::try_join!(self.fetch(request), cancel) });
        let (response, ()) = played.await??;
        Ok(Seen { response, ..std::mem::take(&mut self.cast.scene.lock().1) })
    }

    pub(super) async fn newest_task(&self, context: &str) -> anyhow::Result<Value> {
        let request = ListTasksRequest { context_id: Some(context.into()), ..Default::default() };
        let tasks = self.service.api().list_tasks(CallContext::new(), request).await?.tasks;
        Ok(serde_json::to_value(tasks.first().context("no task is stored")?)?)
    }

    async fn fetch(&self, recorded: &Value) -> anyhow::Result<Value> {
        let text = |name| recorded[name].as_str().unwrap_or_default();
        let url = format!("{}{}", self.serving.url(), text("path"));
        let mut request = http::Request::builder().method(text("method")).uri(url);
        for (name, value) in recorded["headers"].as_object().into_iter().flatten() {
            request = request.header(name, value.as_str().unwrap_or_default());
        }
        let body = recorded.get("body").map_or_else(|| text("raw_body").into(), Value::to_string);
        let sent = HttpClient::new()
            .send(request.body(body.into())?, Some(Instant::now() + PATIENCE))
            .await?;

        let (head, body) = sent.into_parts();
        let mut response = json!({ "status": head.status.as_u16() });
        for (name, value) in &head.headers {
            response["headers"][name.as_str()] = value.to_str()?.into();
        }
        if !sse::is_event_stream(&head.headers) {
            response["body"] = serde_json::from_slice(&body.bytes(MAX_MESSAGE_BYTES).await?)?;
            return Ok(response);
        }
        let (mut reader, mut frames) =
            (sse::Reader::new(body, MAX_MESSAGE_BYTES), Vec::<Value>::new());
        while let Some(event) = reader.next().await {
            frames.push(serde_json::from_slice(&event?.data)?);
            self.cast.frames_read.send_replace(frames.len());
        }
        response["frames"] = frames.into();
        Ok(response)
    }
}

#[derive(Clone, Default)]
struct Cast {
    scene: Arc<Mutex<(Exchange, Seen)>>,
    frames_read: watch::Sender<usize>,
}

impl LocalAgent for Cast {
    fn run(&self, run: Invocation) -> Events {
        let (script, seen) = &mut *self.scene.lock();
        let recorded =
            script.agent_calls.get(seen.agent_calls.len()).map(|call| call["events"].to_string());
        let events: Vec<Event> =
            recorded.and_then(|events| serde_json::from_str(&events).ok()).unwrap_or_default();
        seen.agent_calls.push(json!({
            "query": run.query, "conv_id": run.conv_id, "cascade_result": run.cascade_result,
            "is_sub_agent": run.context.is_sub_agent, "events": null,
        }));

        // The recorded agent paused after its first event: for heartbeats, or to be cancelled.
        let frames = script.response["frames"].as_array().cloned().unwrap_or_default();
        let beats = frames
            .iter()
            .filter(|frame| frame["custom_rsp_data"]["data"]["heartbeat_type"] == "normal");
        let resumes_at = match (script.defect.as_deref(), beats.count()) {
            (Some("U5"), _) => usize::MAX,
            (_, 0) => 0,
            (_, beats) => 1 + beats,
        };
        let frames_read = self.frames_read.clone();
        let paced = stream::iter(events).enumerate().then(move |(at, event)| {
            let mut frames_read = frames_read.subscribe();
            async move {
                frames_read.wait_for(|read| at == 0 || *read >= resumes_at).await?;
                Ok(event)
            }
        });
        let crash =
            (script.defect.as_deref() == Some("U7")).then(|| Err("the agent crashed".into()));
        paced.chain(stream::iter(crash)).boxed()
    }
}

#[async_trait]
impl A2aApi for Cast {
    async fn send_message(
        &self,
        _: CallContext,
        _: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        Err(Operation::SendMessage.unsupported())
    }

    async fn send_streaming_message(
        &self,
        _: CallContext,
        request: SendMessageRequest,
    ) -> Result<EventStream, A2aError> {
        let (script, seen) = &mut *self.scene.lock();
        seen.remote_calls.push(json!(request.message));
        let text = request.message.text();
        let call = script
            .remote_calls
            .iter()
            .find(|call| call["request"]["params"]["message"]["parts"][0]["text"] == text);
        let responses = call.map(|call| call["responses"].to_string()).unwrap_or_default();
        let responses: Vec<_> = serde_json::from_str(&responses).map_err(A2aError::internal)?;
        Ok(stream::iter(responses).map(Ok).boxed())
    }

    async fn get_task(&self, _: CallContext, request: GetTaskRequest) -> Result<Task, A2aError> {
        Err(A2aError::task_not_found(&request.id))
    }

    async fn cancel_task(
        &self,
        _: CallContext,
        request: CancelTaskRequest,
    ) -> Result<Task, A2aError> {
        Err(A2aError::task_not_found(&request.id))
    }
}

const RECORDED_WITH: [(&str, &str); 5] = [
    ("HEARTBEAT_INTERVAL_SECONDS", "1"),
    ("MAX_CONCURRENT_SUB_AGENTS", "2"),
    ("RATE_LIMIT_MAX_REQUESTS", "4"),
    ("RATE_LIMIT_WINDOW_SECONDS", "120"),
    ("GLOBAL_RATE_LIMIT_MAX_REQUESTS", "1000"),
];
const PATIENCE: Duration = Duration::from_secs(60);
