//! Requests, frames, errors and probes.

use a2a_service::Event;
use a2a_spec::{
    A2aApi, CallContext, ErrorKind, GetTaskRequest, SendMessageRequest, StreamResponse, TaskState,
};
use a2a_transport::net::HttpClient;
use a2a_transport::{CardResolver, Client};
use futures_util::TryStreamExt;
use serde_json::json;

use crate::support::{PATH, Served, event, said, script, text};

#[tokio::test]
async fn a_turn_streams_each_event_in_its_envelope() {
    let served = Served::with("{}").await;
    let tool =
        event("tool_start", json!({ "content": "查询", "plugin": "search", "args": { "n": 3 } }));
    let reply = served.say(&script([&[tool, Event::answer("Hi")]])).await;

    let mut frames = reply.frames();
    for frame in &mut frames {
        assert!(frame["execution_time"].take().is_f64());
        assert!(frame["custom_rsp_data"]["createdTime"].take().is_u64());
    }
    let step = "[执行轨迹] 正在执行步骤1: 查询 (tool=search)";
    assert_eq!(
        (&frames[0]["custom_rsp_data"]["content"], &frames[0]["error_code"]),
        (&json!(step), &json!(""))
    );
    let expected = json!({
        "success": true, "agent_id": "a", "conversation_id": "c", "output": "", "error": "",
        "execution_time": null,
        "custom_rsp_data": {
            "data": { "args": { "n": 3 } }, "event": "tool_start", "content": "查询",
            "createdTime": null, "latency": "", "plugin": "search",
        },
    });
    assert_eq!(frames[1], expected);
    assert_eq!(reply.shown(), ["tool_start: 查询", "final_answer_chunk: Hi"]);
    assert!(reply.text.contains("查询"), "text is not escaped");
}

#[tokio::test]
async fn the_question_is_found_wherever_the_front_end_puts_it() {
    let served = Served::with("{}").await;
    for (body, answer) in [
        (r#"{"stream":0,"input":{"query":""},"custom_data":{"inputs":{"query":"b"}}}"#, "b"),
        (r#"{"stream":null,"input":{"query":17}}"#, "17"),
        ("\u{feff}{\"stream\":\"\",\"input\":null,\"custom_data\":null}", ""),
    ] {
        let reply = served.post(PATH, &[], body).await;
        assert_eq!(reply.json(), json!({ "success": true, "answer": answer }), "{body}");
    }
}

#[tokio::test]
async fn bad_requests_get_named_errors() {
    let served = Served::with("{}").await;
    let (long, json) = (format!("{PATH}{}", "c".repeat(1024)), "Application/JSON; charset=utf-8");
    for (path, media_type, body, status, error) in [
        ("/v1/nope", json, "{}", 404, "channel_route_not_found"),
        ("/v1/nope/cancel", json, "", 404, "channel_route_not_found"),
        (PATH, "text/plain", "hi", 415, "unsupported_media_type"),
        (PATH, "text/plain; a=application/json", "{}", 415, "unsupported_media_type"),
        (PATH, json, "{", 400, "invalid_json"),
        (PATH, json, "[1]", 400, "invalid_body"),
        (&long, json, "{}", 400, "invalid_request"),
    ] {
        let reply = served.post(path, &[("content-type", media_type)], body).await;
        let found = (reply.status, &reply.json()["error"], &reply.json()["success"]);
        assert_eq!(found, (status, &json!(error), &json!(false)), "{reply:?}");
    }
    assert_eq!(served.get(PATH, &[]).await.status, 405);
    assert!(served.agent.runs.all().is_empty());
}

#[tokio::test]
async fn numbers_keep_their_spelling() {
    let served = Served::with("{}").await;
    let readings = r#"[[{"type":"reading","data":{"id":9007199254740993,"dBm":-31.50}}]]"#;
    assert!(served.say(readings).await.text.contains(r#"{"id":9007199254740993,"dBm":-31.50}"#));
}

#[tokio::test]
async fn a_refused_stream_gets_a_whole_frame_and_both_entries_are_limited() {
    let limits = "rate_limit: {conversation: {max_requests: 1, window_seconds: 3600}}";
    let served = Served::with(limits).await;
    let probe = served.ask("flow-control-test:1").await;
    assert_eq!(probe["answer"], "flow-control-test-ok");

    let refused = served.say("hi").await;
    assert_eq!((refused.status, &refused.frames()[0]["error_code"]), (429, &json!("100001")));
    assert!(refused.text.ends_with("}\n\n"));
    assert!(served.agent.runs.all().is_empty());

    let task = served.send(text("hi").with_context("d")).await.unwrap();
    let error = served.send(text("hi").with_context("d")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ResourceExhausted);
    served.client().get_task(CallContext::new(), GetTaskRequest::new(task.id)).await.unwrap();
}

#[tokio::test]
async fn a_full_agent_window_still_lets_its_own_conversations_in() {
    let served = Served::with("rate_limit: {agent: {max_requests: 1, window_seconds: 3600}}").await;
    let mut statuses = Vec::new();
    for path in ["a/conversations/1", "a/conversations/2", "a/conversations/1", "b/conversations/2"]
    {
        statuses.push(served.post(&format!("/v1/p/agents/{path}"), &[], "{}").await.status);
    }
    assert_eq!(statuses, [200, 429, 200, 200]);
}

#[tokio::test]
async fn a_turn_of_the_custom_entry_is_stored_whole() {
    let served = Served::with("card: {name: Planner}").await;
    served.say("hello").await;

    let request = GetTaskRequest::new(&served.tasks().await[0].id);
    let task = served.client().get_task(CallContext::new(), request).await.unwrap();
    assert_eq!((task.status.state, said(&task).as_str()), (TaskState::Completed, "hello"));
    assert_eq!(task.history[0].text(), "hello");
    let part = task.artifacts[0].parts[0].as_data().unwrap();
    assert_eq!(part.get(), r#"{"type":"final_answer_chunk","content":"hello"}"#);
    assert_eq!(task.metadata.get("source_agent").unwrap().get(), r#""Planner""#);
}

#[tokio::test]
async fn every_binding_on_the_card_streams_the_task_first() {
    let served = Served::with("{}").await;
    let card = CardResolver::new(HttpClient::new())
        .resolve(&format!("{}/a2a", served.url()))
        .await
        .unwrap();
    let mut interfaces = card.supported_interfaces.clone();
    assert!(interfaces.len() >= 2);
    for spelling in ["/a2a", "/a2a/"] {
        interfaces.push(a2a_spec::AgentInterface {
            url: format!("{}{spelling}", served.url()),
            ..interfaces[0].clone()
        });
    }
    for interface in &interfaces {
        let client: std::sync::Arc<dyn A2aApi> =
            Client::new(HttpClient::new()).connect_to(interface).unwrap();
        let stream =
            client.send_streaming_message(CallContext::new(), SendMessageRequest::new(text("hi")));
        let items: Vec<_> = stream.await.unwrap().try_collect().await.unwrap();
        assert!(matches!(items[0], StreamResponse::Task(_)), "{interface:?}");
        assert_eq!(items.last().unwrap().state(), Some(TaskState::Completed), "{interface:?}");
    }
}

#[tokio::test]
async fn probes_and_metrics_report_the_service() {
    let served = Served::with("name: Desk").await;
    served.say("hi").await;
    assert_eq!(
        served.get("/health", &[]).await.json(),
        json!({ "status": "healthy", "service": "Desk" })
    );
    assert_eq!(served.get("/health?success=ok", &[]).await.json(), "ok");
    assert_eq!(served.get("/ready", &[]).await.status, 200);

    served.service.drain().await;
    let metrics = served.get("/metrics", &[]).await.text;
    assert!(metrics.contains("a2a_service_turns_total{state=\"COMPLETED\"} 1\n"), "{metrics}");
    assert_eq!(served.get("/ready", &[]).await.status, 503);
    assert_eq!(served.say("hi").await.status, 503);
}

#[tokio::test]
async fn a_webhook_is_refused_by_name_and_not_ignored() {
    let served = Served::with("{}").await;
    assert_ne!(served.service.card().capabilities.push_notifications, Some(true));
    let request = json!({
        "message": text("hi"),
        "configuration": { "taskPushNotificationConfig": { "url": format!("{}/hook", served.url()) } },
    });
    let request = serde_json::from_str(&request.to_string()).unwrap();
    let refusal = served.client().send_message(CallContext::new(), request).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::PushNotificationNotSupported);
    assert!(served.agent.runs.all().is_empty());
}
