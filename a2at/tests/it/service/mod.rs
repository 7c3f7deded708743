//! `a2at serve`, as real processes.

mod cancelling;
mod chain;
mod process;
mod python;
mod redis;
mod workflow;

use std::sync::Arc;
use std::time::{Duration, Instant};

use a2a_mock::{Mock, MockAgent, Rule, Script, Step};
use a2a_spec::{A2aApi, AgentInterface, Binding, CallContext, ListTasksRequest, Task};
use a2a_transport::Client;
use a2a_transport::net::HttpClient;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::{PATIENCE, Running, a2at};

const CONVERSATION: &str = "/v1/p/agents/a/conversations/c";

/// A running `a2at serve`.
struct Replica {
    process: Running,
    url: String,
}

impl Replica {
    fn command(folder: &std::path::Path, args: &[&str]) -> Command {
        let mut command = a2at(folder, &["serve", "--listen", "127.0.0.1:0"]);
        command.args(args).env_clear();
        command
    }

    async fn start(folder: &std::path::Path, args: &[&str]) -> Self {
        Self::of(&mut Self::command(folder, args)).await
    }

    async fn of(command: &mut Command) -> Self {
        let mut process = Running::start(command);
        Self { url: process.line().await, process }
    }

    /// The status and body of a turn that is not streamed.
    async fn ask(&self, query: &str) -> (u16, Value) {
        self.post(CONVERSATION, &json!({ "input": { "query": query }, "stream": false })).await
    }

    async fn post(&self, path: &str, body: &Value) -> (u16, Value) {
        let request = http::Request::post(format!("{}{path}", self.url));
        fetch(request.header("content-type", "application/json"), &body.to_string()).await
    }

    async fn get(&self, path: &str) -> (u16, Value) {
        fetch(http::Request::get(format!("{}{path}", self.url)), "").await
    }

    /// Starts a streamed turn and hangs up once it is under way.
    async fn begin(&self, query: &str) {
        let request = http::Request::post(format!("{}{CONVERSATION}", self.url))
            .header("content-type", "application/json")
            .body(json!({ "input": { "query": query } }).to_string().into());
        let sent = HttpClient::new().send(request.expect("a request"), None).await;
        assert_eq!(sent.expect("a response").status(), 200);
    }

    fn api(&self) -> Arc<dyn A2aApi> {
        let interface = AgentInterface::new(Binding::JsonRpc, format!("{}/a2a/", self.url));
        Client::new(HttpClient::new()).connect_to(&interface).expect("a client")
    }

    async fn tasks(&self) -> Vec<Task> {
        let request = ListTasksRequest { include_artifacts: true, ..Default::default() };
        self.api().list_tasks(CallContext::new(), request).await.expect("a list").tasks
    }

    /// The newest task, once `condition` holds for it.
    async fn task_when(&self, condition: impl Fn(&Task) -> bool) -> Task {
        eventually(async || self.tasks().await.into_iter().next().filter(&condition)).await
    }
}

async fn fetch(request: http::request::Builder, body: &str) -> (u16, Value) {
    let request = request.body(body.to_owned().into()).expect("a request");
    let reply = HttpClient::new()
        .fetch(request, 1 << 20, Some(Instant::now() + PATIENCE))
        .await
        .expect("a reply");
    let body = (!reply.body().is_empty()).then(|| serde_json::from_slice(reply.body()));
    (reply.status().as_u16(), body.transpose().expect("JSON").unwrap_or_default())
}

async fn eventually<T>(attempt: impl AsyncFn() -> Option<T>) -> T {
    let found = async {
        loop {
            match attempt().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(25)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, found).await.expect("the condition to come true")
}

/// A remote that asks a question about a `trip`, and works on anything else until it is released.
async fn travel() -> (Mock, String) {
    let trip = Rule::new([Step::ask("Which city?"), Step::complete("Booked")]).when_text("trip");
    let slow = [
        Step::artifact("Looking"),
        Step::hold("gate"),
        Step::artifact("Found"),
        Step::complete("Done"),
    ];
    let mock = Mock::serve(Script::new([MockAgent::new("Travel").rule(trip).steps(slow)]))
        .await
        .expect("a mock");
    let option = format!("--remote=travel={}", mock.url());
    (mock, option)
}

fn is_delegating(task: &Task) -> bool {
    !task.artifacts.is_empty()
}
