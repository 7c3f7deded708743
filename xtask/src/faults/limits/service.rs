//! The limits of the service.

use std::io;
use std::sync::Arc;

use a2a_server::{Agent, AgentResult, AgentServer, Turn};
use a2a_service::{Event, Invocation, Service, ServiceBuilder, ServiceConfig};
use a2a_spec::{
    A2aApi, A2aError, AgentCard, CallContext, CancelTaskRequest, ErrorKind, EventStream,
    GetTaskRequest, Json, Part, SendMessageRequest, SendMessageResponse, Task, TaskState,
    async_trait,
};
use a2a_transport::{A2aService, Listener};
use anyhow::ensure;
use axum::body::Body;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::time::{Instant, pause, sleep};
use tracing_subscriber::util::SubscriberInitExt;

use super::Rig;
use super::agents::{last_words, send, server};
use super::apart::{MOMENT, edge, seconds, skip};
use crate::faults::warnings::Warnings;
use crate::faults::{direct_http, saying};

pub(super) async fn all(_: &Rig) -> anyhow::Result<()> {
    const SUB_AGENTS: &str = "sub_agent_dispatch";
    const WORKFLOWS: &str = "multi_delegate";
    let lasting = |form| move |lasts| turn(delegating(form, 1, lasts));
    edge("seconds of a delegate", [1799, 1801], "within 1800 s", lasting("delegate")).await?;
    edge("seconds of a sub-agent", [1799, 1801], "sub agent timeout", lasting(SUB_AGENTS)).await?;
    edge("seconds of a parallel workflow", [899, 901], "workflow timeout", lasting(WORKFLOWS))
        .await?;
    let wide = |form| move |count| turn(delegating(form, count, 1));
    edge("sub-agents at once", [3, 4], r#""reason":"concurrency_limit""#, wide(SUB_AGENTS)).await?;
    edge("parallel workflows", [3, 4], "4 > 3", wide(WORKFLOWS)).await?;
    edge("depth of sub-agents", [3, 4], "max_call_depth", |depth| async move {
        let mut request = delegating(SUB_AGENTS, 1, 1);
        let above = json!({ "session_context": { "sub_task_path": vec!["a"; depth - 1] } });
        request.message.parts.push(Part::data(Json::encode(&above)?));
        turn(request).await
    })
    .await?;
    edge("depth of delegation", [10, 11], "max_cascade_depth (10)", |depth| async move {
        let mut request = delegating("delegate", 1, 1);
        request.message.metadata.insert("cascade_depth", Json::encode(&(depth - 1))?);
        turn(request).await
    })
    .await?;
    edge("seconds of a remote's outage", [56, 63], "away", outage).await?;
    edge("seconds to cancel a remote task", [8, 11], "cannot cancel", slow_cancel).await?;
    edge("seconds of the local agent's silence", [1790, 1801], "agent failed", silence).await?;
    edge("seconds of heartbeats", [1795, 1805], "timeout", heartbeats).await?;
    edge("seconds of a turn at a drain", [24, 26], "shut down", drain).await?;
    edge("idle hours", [30 * 24 - 1, 30 * 24 + 1], "not found", idle).await
}

/// A message that has the planner delegate so many jobs, each of so many seconds.
fn delegating(form: &str, count: usize, lasts: usize) -> SendMessageRequest {
    let job =
        json!({ "query": format!("work {lasts}"), "task_description": format!("work {lasts}") });
    let data = match form {
        "delegate" => job,
        _ => json!({ "specs": vec![&job; count], "workflows": vec![&job; count] }),
    };
    saying(&json!({ "type": form, "data": data }).to_string())
}

/// A service whose agent takes its question for an event, and answers with the result.
fn planner(remote: Arc<dyn A2aApi>) -> ServiceBuilder {
    let agent = |run: Invocation| {
        stream::iter([match run.cascade_result {
            None => serde_json::from_str(&run.query).map_err(Into::into),
            Some(result) => Ok(Event::answer(result.get())),
        }])
    };
    Service::builder(ServiceConfig::default()).agent(agent).remote(REMOTE, remote)
}

/// Fails unless the task completes, and every branch of it.
async fn turn(request: SendMessageRequest) -> anyhow::Result<()> {
    pause();
    let service = planner(server().build().api()).build().await?;
    let result: Value = serde_json::from_str(&last_words(&send(&*service.api(), request).await?)?)?;
    let lists = result.as_object().into_iter().flatten().filter_map(|(_, list)| list.as_array());
    ensure!(lists.flatten().all(|branch| branch["status"] == "done"), "{result}");
    Ok(())
}

async fn outage(lasts: usize) -> anyhow::Result<()> {
    pause();
    let remote = Away { remote: server().build(), until: Instant::now() + seconds(lasts) };
    let service = planner(Arc::new(remote)).build().await?;
    last_words(&send(&*service.api(), delegating("delegate", 1, 1)).await?).map(drop)
}

async fn slow_cancel(wait: usize) -> anyhow::Result<()> {
    let (card, warnings) = (AgentCard::new("Stubborn", "Takes no cancel"), Warnings::default());
    let _collecting = warnings.subscriber("cannot cancel").set_default();
    let remote = A2aService::new(card.clone(), AgentServer::new(card, Stubborn).api());
    let remote = Listener::bind(([127, 0, 0, 1], 0).into()).await?.spawn(remote);
    let mut config = ServiceConfig::default();
    config.remotes.insert(REMOTE.into(), remote.url().parse()?);
    let service = Service::builder(config).http(direct_http()).build().await?.api();
    let id = send(&*service, saying("hi")).await?.id;
    service.cancel_task(CallContext::new(), CancelTaskRequest::new(id)).await?;
    skip(wait).await;
    warnings.expect_none()
}

async fn silence(wait: usize) -> anyhow::Result<()> {
    let silent = axum::Router::new().fallback(async || {
        let first = stream::iter([io::Result::Ok("data: {\"type\": \"thought\"}\n\n")]);
        ([("content-type", "text/event-stream")], Body::from_stream(first.chain(stream::pending())))
    });
    let agent = Listener::bind(([127, 0, 0, 1], 0).into()).await?.spawn(silent);
    let config = ServiceConfig { agent: Some(agent.url().parse()?), ..ServiceConfig::default() };
    let service = Service::builder(config).http(direct_http()).build().await?.api();
    let id = send(&*service, saying("hi").returning_immediately()).await?.id;
    let get = || service.get_task(CallContext::new(), GetTaskRequest::new(&id));
    while get().await?.artifacts.is_empty() {
        sleep(MOMENT).await;
    }
    skip(wait).await;
    let status = get().await?.status;
    ensure!(status.state == TaskState::Working, "{status:?}");
    Ok(())
}

async fn heartbeats(lasts: usize) -> anyhow::Result<()> {
    pause();
    let agent = move |_| {
        let initial = Event::new("heartbeat").with_text("heartbeat_type", "initial");
        let answer = async move {
            sleep(seconds(lasts)).await;
            Ok(Event::answer("done"))
        };
        stream::iter([Ok(initial)]).chain(stream::once(answer))
    };
    let service = Service::builder(ServiceConfig::default()).agent(agent).build().await?;
    let beats = &send(&*service.api(), saying("hi")).await?.artifacts[0].parts;
    ensure!(beats.len() == 1 + lasts / 15, "{} heartbeats", beats.len());
    let last = json!(beats.last()).to_string();
    ensure!(last.contains("processing"), "{last}");
    Ok(())
}

async fn drain(lasts: usize) -> anyhow::Result<()> {
    pause();
    let service = planner(server().build().api()).build().await?;
    let api = service.api();
    let id = send(&*api, delegating("delegate", 1, lasts).returning_immediately()).await?.id;
    service.drain().await;
    last_words(&api.get_task(CallContext::new(), GetTaskRequest::new(id)).await?).map(drop)
}

async fn idle(hours: usize) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("tasks.db");
    super::stores::write_idle_task(&path, hours).await?;
    let store = Some(path.display().to_string().into());
    let service = Service::builder(ServiceConfig { store, ..ServiceConfig::default() });
    let service = service.remote(REMOTE, server().build().api()).build().await?;
    Ok(service.api().get_task(CallContext::new(), GetTaskRequest::new("0")).await.map(drop)?)
}

/// A remote that takes a message, and then cannot be reached for a while.
struct Away {
    remote: AgentServer,
    until: Instant,
}

impl Away {
    fn reach(&self) -> Result<&AgentServer, A2aError> {
        let is_back = Instant::now() >= self.until;
        is_back.then_some(&self.remote).ok_or_else(|| A2aError::new(ErrorKind::Unavailable, "away"))
    }
}

#[async_trait]
impl A2aApi for Away {
    async fn send_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        self.remote.send_message(call, request).await
    }

    async fn send_streaming_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<EventStream, A2aError> {
        Ok(self.remote.send_streaming_message(call, request).await?.take(1).boxed())
    }

    async fn get_task(&self, call: CallContext, request: GetTaskRequest) -> Result<Task, A2aError> {
        self.reach()?.get_task(call, request).await
    }

    async fn cancel_task(
        &self,
        call: CallContext,
        request: CancelTaskRequest,
    ) -> Result<Task, A2aError> {
        self.reach()?.cancel_task(call, request).await
    }
}

/// Asks a question, and never answers a cancel.
struct Stubborn;

#[async_trait]
impl Agent for Stubborn {
    async fn execute(&self, turn: Turn) -> AgentResult {
        Ok(turn.require_input("Well?").await?)
    }

    async fn canceling(&self, _: &CallContext, _: &Task) -> AgentResult {
        std::future::pending().await
    }
}

const REMOTE: &str = "versatile_adapter";
