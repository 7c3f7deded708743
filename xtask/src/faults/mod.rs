//! The product under bad networks, bad clients and bad input.

pub(crate) mod fuzz;
pub(crate) mod limits;
pub(crate) mod network;
mod redis;
pub(crate) mod soak;
mod warnings;

use a2a_spec::{Binding, Message, Part, SendMessageRequest};
use a2a_transport::net::{HttpClient, Proxy};
use anyhow::Context;
use rustix::process::{Resource, Rlimit, setrlimit};
use workflow_engine::{RouteRequest, TaskRequest};

const BINDINGS: [Binding; 3] = [Binding::JsonRpc, Binding::Rest, Binding::Grpc];

/// A client with connections of its own, which takes no proxy from the environment.
fn direct_http() -> HttpClient {
    HttpClient::builder().proxy(Proxy::None).build()
}

/// A figure of memory use that Linux keeps for a process.
fn status_kib(process: impl std::fmt::Display, figure: &str) -> anyhow::Result<usize> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix(figure));
    let line = line.with_context(|| format!("process {process} has ended"))?;
    Ok(line.trim_matches(|it: char| !it.is_ascii_digit()).parse()?)
}

/// Ends this process or a later child when it asks for too much, before the machine suffers.
fn cap_memory() -> anyhow::Result<()> {
    let cap = Some(2 << 30);
    Ok(setrlimit(Resource::Data, Rlimit { current: cap, maximum: cap })?)
}

fn saying(text: &str) -> SendMessageRequest {
    SendMessageRequest::new(Message::user([Part::text(text)]))
}

fn route_request() -> serde_json::Result<RouteRequest> {
    serde_json::from_str(
        r#"{"executionId": "e", "stepName": "a", "nextStep": "b", "condition": "c",
        "workflowInput": {"runtimeIntent": "修复线路", "upstreamResults": []},
        "currentResults": []}"#,
    )
}

fn task_request() -> serde_json::Result<TaskRequest> {
    serde_json::from_str(
        r#"{"executionId": "e", "taskId": "00000000-0000-0000-0000-000000000000", "stepName": "a",
        "agentName": "A", "skill": "s", "instruction": "i", "language": "en", "subtaskIndex": 0,
        "workflowInput": {"runtimeIntent": "修复线路", "upstreamResults": []},
        "input": {"text": "t"}}"#,
    )
}
