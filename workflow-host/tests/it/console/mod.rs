//! The console's API, called over HTTP.

mod guard;
mod layout;
mod runs;

use std::sync::Arc;

use a2a_spec::{A2aError, Caller, ErrorKind, Json};
use a2a_transport::auth::Authenticator;
use a2a_transport::net::HttpClient;
use a2a_transport::sse;
use async_trait::async_trait;
use axum::Router;
use axum::routing::get;
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http::request::{Builder, Parts};
use http::{Request, Response};
use serde_json::{Value, json};
use workflow_engine::Runs;
use workflow_host::console::Console;
use workflow_host::{Host, LiveRuns, WorkflowAgent};

use crate::support::{Bench, INTENT, serve, soon};

/// A served console, as one caller sees it.
#[derive(Clone)]
struct Visit {
    origin: String,
    caller: &'static str,
}

impl Visit {
    async fn start(bench: &Bench, policy: &str) -> Self {
        Self::start_with(bench, policy, |console| console).await
    }

    async fn start_with(bench: &Bench, policy: &str, adjust: impl Fn(Console) -> Console) -> Self {
        let control = Arc::new(bench.control(policy).build().expect("the policy needs nothing"));
        let host = Host { client: bench.client.clone(), control, setup: Json::null() };
        let live = LiveRuns::new(Runs::in_memory().expect("a journal opens"), host.clone());
        let tasks = Arc::new(a2a_server::store::MemoryStore::new());
        let agent = WorkflowAgent::new(bench.workflow.clone(), host, live.clone(), tasks);
        let console = Console::new(live, bench.client.clone()).workflow(agent);
        let page = Router::new().route("/console/", get("the page"));
        let router = adjust(console.authenticator(Arc::new(NamedInHeader))).router(page);
        Self { origin: serve(router).await, caller: "alice" }
    }

    fn request(&self, method: &str, path: &str) -> Builder {
        let request = Request::builder().method(method).header("content-type", "application/json");
        request.uri(format!("{}/console/api/{path}", self.origin)).header("caller", self.caller)
    }

    async fn get(&self, path: &str) -> (u16, Value) {
        call(self.request("GET", path), &Value::Null).await
    }

    async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        call(self.request("POST", path), &body).await
    }

    /// Starts a run, and returns its path.
    async fn launch(&self) -> String {
        let (status, run) = self.post("runs", json!({ "intent": INTENT })).await;
        assert_eq!(status, 201, "{run}");
        format!("runs/{}", run["id"].as_str().expect("a run has an id"))
    }

    async fn stream(
        &self,
        path: &str,
        after: &str,
    ) -> impl Stream<Item = sse::Event> + Unpin + use<> {
        let request = self.request("GET", path).header("last-event-id", after);
        let request = request.body(Bytes::new()).expect("the request is valid");
        let response = HttpClient::new().send(request, None).await.expect("the console answers");
        assert_eq!(response.status(), 200);
        let events = sse::Reader::new(response.into_body(), 1 << 24);
        Box::pin(events.map(|event| event.expect("the stream is whole")))
    }

    /// The first progress of `run` that `is_wanted`.
    async fn progress(&self, run: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let mut stream = self.stream(&format!("{run}/events?progress=true"), "").await;
        loop {
            let event = soon(stream.next()).await.expect("progress has no end");
            let data = serde_json::from_slice(&event.data).expect("events are JSON");
            if event.name.as_deref() == Some("progress") && is_wanted(&data) {
                return data;
            }
        }
    }

    async fn reaches(&self, run: &str, status: &str) -> Value {
        self.progress(run, |progress| progress["summary"]["status"] == status).await
    }
}

async fn send(request: Builder, body: &Value) -> Response<Bytes> {
    let body = if body.is_null() { Bytes::new() } else { body.to_string().into() };
    let request = request.body(body).expect("the request is valid");
    let response = soon(HttpClient::new().send(request, None)).await.expect("the console answers");
    let (head, body) = response.into_parts();
    Response::from_parts(head, soon(body.bytes(1 << 24)).await.expect("the body is whole"))
}

async fn call(request: Builder, body: &Value) -> (u16, Value) {
    let response = send(request, body).await;
    (response.status().as_u16(), serde_json::from_slice(response.body()).unwrap_or_default())
}

struct NamedInHeader;

#[async_trait]
impl Authenticator for NamedInHeader {
    async fn authenticate(&self, request: &Parts) -> Result<Caller, A2aError> {
        let name = request.headers.get("caller").and_then(|name| name.to_str().ok());
        let name = name.filter(|name| !name.is_empty());
        name.map(Caller::from).ok_or_else(|| A2aError::new(ErrorKind::Unauthenticated, "who?"))
    }
}
