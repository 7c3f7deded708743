//! A turn of the service's local agent, through each entry.

use std::sync::Arc;

use a2a_server::Echo;
use a2a_server::store::MemoryStore;
use a2a_service::{Event, Invocation, Service, ServiceConfig};
use a2a_spec::{AgentInterface, Binding, ContextId, Json, Message, Part};
use a2a_transport::net::{HttpClient, MAX_BODY_BYTES};
use a2a_transport::{Client, Listener, Serving};
use anyhow::ensure;
use bench_common::Cost;
use futures_util::stream;
use serde_json::json;

use crate::Case;

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("service, N events, standard entry", 100, standard),
        Case::new("service, N events, custom entry", 100, custom),
        Case::new("service, N delegations at once", 10, parallel),
    ]
}

async fn standard(events: usize) -> anyhow::Result<Cost> {
    let serving = serve(events).await?;
    let interface = AgentInterface::new(Binding::JsonRpc, format!("{}/a2a", serving.url()));
    let agent = Client::new(HttpClient::new()).connect_to(&interface)?;
    bench_common::measure(1, || {
        let agent = agent.clone();
        async move {
            let task =
                crate::bindings::complete(&*agent, Message::user([Part::text("Go")])).await?;
            ensure!(task.artifacts[0].parts.len() == events);
            Ok(1)
        }
    })
    .await
}

async fn custom(events: usize) -> anyhow::Result<Cost> {
    let (serving, http) = (serve(events).await?, HttpClient::new());
    bench_common::measure(1, || {
        let conversation = ContextId::random();
        let url = format!("{}/v1/p/agents/a/conversations/{conversation}", serving.url());
        let request = http::Request::post(url).header("content-type", "application/json");
        let (request, http) = (request.body(QUESTION.into()), http.clone());
        async move {
            let frames = http.fetch(request?, MAX_BODY_BYTES, None).await?.into_body();
            ensure!(str::from_utf8(&frames)?.matches(THOUGHT).count() == events);
            Ok(1)
        }
    })
    .await
}

async fn parallel(branches: usize) -> anyhow::Result<Cost> {
    let remote = crate::bindings::serve(Listener::builder(), Echo).await?;
    let mut config = ServiceConfig::default();
    config.remotes.insert("versatile_adapter".into(), remote.url().parse()?);
    config.limits.max_parallel_workflows = branches;
    let workflow = |at| json!({ "workflow_id": format!("w{at}"), "task_description": THOUGHT });
    let workflows = Json::encode(&Vec::from_iter((0..branches).map(workflow)))?;
    let agent = move |invocation: Invocation| {
        let event = match invocation.cascade_result {
            None => Event::new("multi_delegate").with("workflows", workflows.clone()),
            Some(results) => {
                Event::answer(&results.to_string().matches(r#""done""#).count().to_string())
            }
        };
        stream::iter([Ok(event)])
    };
    let service = Service::builder(config).store(Arc::new(MemoryStore::new()));
    let agent = service.agent(agent).build().await?.api();
    bench_common::measure(1, || {
        let agent = agent.clone();
        async move {
            let task =
                crate::bindings::complete(&*agent, Message::user([Part::text("Go")])).await?;
            let done = task.status.message.map(|answer| answer.text());
            ensure!(done == Some(branches.to_string()), "{done:?} of {branches} are done");
            Ok(1)
        }
    })
    .await
}

async fn serve(events: usize) -> anyhow::Result<Serving> {
    let agent = move |_: Invocation| {
        stream::iter((0..events).map(|_| Ok(Event::text("think_chunk", THOUGHT))))
    };
    let service = Service::builder(ServiceConfig::default()).store(Arc::new(MemoryStore::new()));
    let service = service.agent(agent).build().await?;
    Ok(Listener::bind(([127, 0, 0, 1], 0).into()).await?.spawn(service.router()))
}

const QUESTION: &str = r#"{"input": {"query": "Go"}, "stream": true}"#;
const THOUGHT: &str = "Looking at port 7 of site A";
