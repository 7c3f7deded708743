//! Heartbeats and keep-alives, in this process and on a paused clock.

use a2a_service::{Event, Service};
use axum::body::{Body, to_bytes};
use serde_json::json;
use tower_service::Service as _;

use crate::support::{PATH, Puppet, Reply, event, parsed, script};

async fn service() -> Service {
    let config = parsed("heartbeat: {interval_seconds: 10, timeout_seconds: 35}");
    Service::builder(config).agent(Puppet::default()).build().await.expect("a service")
}

async fn say(service: &Service, query: &str) -> Reply {
    let body = Body::from(json!({ "input": { "query": query } }).to_string());
    let request = http::Request::post(PATH).header("content-type", "application/json").body(body);
    let response = service.router().call(request.expect("a request")).await.expect("a response");
    let bytes = to_bytes(response.into_body(), usize::MAX).await.expect("a body");
    Reply { status: 200, text: String::from_utf8_lossy(&bytes).into() }
}

fn beats(reply: &Reply) -> Vec<String> {
    let frames = reply.frames().into_iter().map(|mut frame| frame["custom_rsp_data"].take());
    let beats =
        frames.filter(|frame| frame["event"] == "heartbeat").map(|mut frame| frame["data"].take());
    beats
        .map(|it| {
            format!("{} {} {}", it["seq"], it["heartbeat_type"], it["status"]).replace('"', "")
        })
        .collect()
}

fn initial() -> Event {
    event("heartbeat", json!({ "data": { "heartbeat_type": "initial", "status": "processing" } }))
}

fn end() -> Event {
    event("heartbeat", json!({ "heartbeat_type": "end", "status": "completed" }))
}

#[tokio::test(start_paused = true)]
async fn each_initial_gets_one_end_and_every_frame_a_number() {
    let (service, pause) = (service().await, Event::text("sleep", "15"));
    let query = script([&[initial(), pause.clone(), end(), end(), pause, initial(), end()]]);
    let expected = [
        "1 initial processing",
        "2 normal processing",
        "3 end completed",
        "4 initial processing",
        "5 end completed",
    ];
    assert_eq!(beats(&say(&service, &query).await), expected);
    assert_eq!(beats(&say(&service, &script([&[initial()]])).await), ["6 initial processing"]);
}

#[tokio::test(start_paused = true)]
async fn heartbeats_time_out_without_ending_the_task() {
    let query = script([&[initial(), Event::text("sleep", "100"), end(), Event::answer("done")]]);
    let reply = say(&service().await, &query).await;
    assert_eq!(beats(&reply)[3..], ["4 normal processing", "5 end timeout"]);
    assert_eq!(reply.shown().last().unwrap(), "final_answer_chunk: done");
}

#[tokio::test(start_paused = true)]
async fn heartbeats_go_on_after_a_suspension() {
    let service = service().await;
    let query = script([&[initial(), Event::new("input_required")], &[Event::text("sleep", "15")]]);
    say(&service, &query).await;
    assert_eq!(beats(&say(&service, &query).await), ["2 normal processing"]);
}

#[tokio::test(start_paused = true)]
async fn a_silent_agents_stream_gets_comments() {
    let reply = say(&service().await, &script([&[Event::text("sleep", "60")]])).await;
    assert!(reply.text.lines().any(|line| line.starts_with(':')), "{reply:?}");
    assert!(reply.frames().is_empty());
}
