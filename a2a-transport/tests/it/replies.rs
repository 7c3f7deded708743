//! The client against peers that answer oddly, badly or not at all.

use std::time::Duration;

use a2a_spec::{
    AgentInterface, Binding, Connector, DeleteTaskPushNotificationConfigRequest, Delivery, Dialect,
    ErrorKind, GetTaskRequest, StreamResponse, SubscribeToTaskRequest, Task,
};
use a2a_transport::Client;

use crate::support::*;

run_on!(json:
    a_reply_that_is_not_a_task_is_an_error,
    a_status_without_a_protocol_error_says_what_it_proves,
    a_connection_that_breaks_leaves_the_outcome_unknown,
    a_stream_must_keep_to_its_task,
    a_stream_may_be_answered_by_one_plain_result,
    an_empty_result_has_many_forms,
);

fn task(id: &str) -> StreamResponse {
    StreamResponse::Task(Task { id: id.into(), ..Task::default() })
}

async fn a_reply_that_is_not_a_task_is_an_error(via: Via) {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let results = [
        "{}",
        "null",
        r#"["t"]"#,
        r#"{"kind":"task","id":"another","status":{}}"#,
        r#"{"kind":"task","id":"t","status":7}"#,
        &format!(r#"{{"kind":"task","id":"t","status":{{}},"metadata":{{"a":{deep}}}}}"#),
    ];
    let bodies = ["", "<html>", "{\"id\":", "{}"].map(String::from);
    for body in results.map(|result| via.wrap(result)).into_iter().chain(bodies) {
        let peer = Peer::new([answer(200, "", &body)]).await;
        let error =
            peer.api(via).get_task(call(), GetTaskRequest::new("t")).await.expect_err(&body);
        assert_eq!(error.kind(), ErrorKind::InvalidAgentResponse, "{body:.80}: {error}");
        assert_eq!(error.delivery(), Delivery::Unknown);
    }
}

async fn a_status_without_a_protocol_error_says_what_it_proves(via: Via) {
    let flood = "x".repeat(100_000);
    let cases = [
        (
            307,
            "location: /moved?key=hush\r\n",
            "",
            ErrorKind::InvalidRequest,
            Delivery::Refused,
            "/moved",
        ),
        (303, "location: /done\r\n", "", ErrorKind::Unknown, Delivery::Unknown, "/done"),
        (
            403,
            "",
            r#"{"detail":"no entry"}"#,
            ErrorKind::PermissionDenied,
            Delivery::Refused,
            "no entry",
        ),
        (404, "", "<html>", ErrorKind::MethodNotFound, Delivery::Refused, "404"),
        (
            429,
            "retry-after: 3\r\n",
            r#"{"error":"slow"}"#,
            ErrorKind::ResourceExhausted,
            Delivery::Refused,
            "slow",
        ),
        (
            500,
            "content-type: text/plain\r\n",
            &flood,
            ErrorKind::Internal,
            Delivery::Unknown,
            "xxx",
        ),
        (502, "", "", ErrorKind::Connection, Delivery::Unknown, "502"),
        (503, "", "[]", ErrorKind::Unavailable, Delivery::Unknown, "503"),
        (504, "", "", ErrorKind::DeadlineExceeded, Delivery::Unknown, "504"),
    ];
    for (status, headers, body, kind, delivery, said) in cases {
        let mut peer = Peer::new([answer(status, headers, body)]).await;
        let error = peer.api(via).send_message(call(), say("hi")).await.expect_err("an error");
        assert_eq!((error.kind(), error.delivery()), (kind, delivery), "{status}");
        let message = error.message();
        assert!(
            message.contains(said) && !message.contains("hush") && message.len() < 3000,
            "{error}"
        );
        assert_eq!(error.peer_report().and_then(|report| report.http_status), Some(status));
        assert_eq!(error.retry_after(), (status == 429).then_some(Duration::from_secs(3)));
        assert_eq!(peer.requests().len(), 1, "nothing is sent again");
    }
}

async fn a_connection_that_breaks_leaves_the_outcome_unknown(via: Via) {
    let event = format!("data: {}\n\n", via.event(&task("t")));
    let chunked =
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked";
    let answers = [
        String::new(),
        "HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\n{".into(),
        format!("{chunked}\r\n\r\n{:x}\r\n{event}\r\n", event.len()),
    ];
    for answer in answers {
        let mut peer = Peer::new([answer.clone(), answer]).await;
        let unary = peer.api(via).send_message(call(), say("hi")).await.expect_err("a break");
        let opened = peer.api(via).send_streaming_message(call(), say("hi")).await;
        for error in [unary, stream_error(opened).await] {
            assert_eq!(
                (error.kind(), error.delivery()),
                (ErrorKind::Connection, Delivery::Unknown)
            );
        }
        assert_eq!(peer.requests().len(), 2, "nothing is sent again");
    }
}

async fn a_stream_must_keep_to_its_task(via: Via) {
    for second in [via.event(&task("another")), via.wrap("{}"), "[DONE".into()] {
        let body = format!("data: {}\n\ndata: {second}\n\n", via.event(&task("t")));
        let peer = Peer::new([events_head() + &body]).await;
        let opened =
            peer.api(via).subscribe_to_task(call(), SubscribeToTaskRequest::new("t")).await;
        assert_eq!(stream_error(opened).await.kind(), ErrorKind::InvalidAgentResponse);
    }
}

async fn a_stream_may_be_answered_by_one_plain_result(via: Via) {
    let peer = Peer::new([answer(200, "", &via.event(&task("t")))]).await;
    let events = peer.api(via).send_streaming_message(call(), say("hi")).await.expect("a stream");
    assert_eq!(all(events).await, [task("t")]);
}

async fn an_empty_result_has_many_forms(via: Via) {
    let forms = [via.wrap("null"), via.wrap("{}"), r#"{"id":1,"jsonrpc":"2.0"}"#.into()];
    for (status, body) in forms.map(|body| (200, body)).into_iter().chain([(204, String::new())]) {
        let peer = Peer::new([answer(status, "", &body)]).await;
        let request = DeleteTaskPushNotificationConfigRequest {
            tenant: None,
            task_id: "t".into(),
            id: "a".into(),
        };
        peer.api(via).delete_push_config(call(), request).await.expect(&body);
    }
}

#[tokio::test]
async fn the_id_of_a_reply_may_change_its_spelling_but_not_its_value() {
    for (id, accepted) in
        [("\"1\"", true), ("1.0", true), ("null", true), ("2", false), ("[]", false)]
    {
        let body = format!(r#"{{"id":{id},"result":{{"id":"t"}},"error":null}}"#);
        let peer = Peer::new([answer(200, "", &body)]).await;
        let reply = peer.api(Via::JsonRpc).get_task(call(), GetTaskRequest::new("t")).await;
        assert_eq!(reply.is_ok(), accepted, "{id}");
    }
}

#[tokio::test]
async fn the_reason_names_an_error_whatever_its_status() {
    let info =
        r#"{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":"TASK_NOT_CANCELABLE"}"#;
    let body = format!(r#"{{"error":{{"code":409,"message":"ended","details":[7,{info}]}}}}"#);
    let peer = Peer::new([answer(409, "", &body)]).await;
    let error = peer.api(Via::Rest).get_task(call(), GetTaskRequest::new("t")).await.unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::TaskNotCancelable, "ended"));
}

#[tokio::test]
async fn the_interfaces_url_and_tenant_are_used_as_given() {
    let cases = [
        (
            Via::JsonRpc,
            "POST /base/?key=1 ",
            r#""params":{"tenant":"north","id":"t","historyLength":0}"#,
        ),
        (Via::Rest, "GET /base/north/tasks/t?key=1&historyLength=0 ", "a2a-version: 1.0"),
    ];
    for (via, line, part) in cases {
        let mut peer = Peer::new([answer(200, "", &via.wrap(r#"{"id":"t"}"#))]).await;
        let url = format!("{}/base/?key=1", peer.url);
        let interface = AgentInterface { url, tenant: Some("north".into()), ..peer.interface(via) };
        let request = GetTaskRequest { history_length: Some(0), ..GetTaskRequest::new("t") };
        via.client().connect_to(&interface).unwrap().get_task(call(), request).await.unwrap();
        let request = peer.requests().remove(0);
        assert!(request.starts_with(line) && request.contains(part), "{request}");
    }
}

#[tokio::test]
async fn the_callers_accept_header_is_kept() {
    let mut peer = Peer::new([answer(200, "", r#"{"id":"t"}"#)]).await;
    let call = call().with_header(http::header::ACCEPT, "application/x-own".parse().unwrap());
    peer.api(Via::Rest).get_task(call, GetTaskRequest::new("t")).await.unwrap();
    let request = peer.requests().remove(0);
    let accepted = Vec::from_iter(request.lines().filter(|line| line.starts_with("accept:")));
    assert_eq!(accepted, ["accept: application/x-own"]);
}

#[tokio::test]
async fn what_has_no_form_on_the_wire_is_not_sent() {
    let mut peer = Peer::new([""]).await;
    let get = async |call, id| peer.api(Via::Rest).get_task(call, GetTaskRequest::new(id)).await;
    let errors = [
        get(call(), "").await.unwrap_err(),
        get(call(), "..").await.unwrap_err(),
        get(call().with_extension("urn:a,urn:b"), "t").await.unwrap_err(),
        get(call().with_extension("urn:a\r\nx: y"), "t").await.unwrap_err(),
        peer.api(Via::V03).list_tasks(call(), Default::default()).await.unwrap_err(),
    ];
    assert_eq!(errors.map(|error| error.delivery()), [Delivery::NotSent; 5]);
    assert!(peer.requests().is_empty());
}

#[test]
fn the_interface_is_chosen_by_card_and_preference() {
    let offer = |binding: &str, version: &str| AgentInterface {
        protocol_binding: binding.into(),
        protocol_version: version.into(),
        ..Default::default()
    };
    let mut card = card();
    card.supported_interfaces = vec![
        offer("urn:pigeon", "1.0"),
        offer("GRPC", "0.3"),
        offer("JSONRPC", "0.3.0"),
        offer("JSONRPC", "2.0"),
        offer("http+json", "1.0"),
        offer("JSONRPC", "1.0"),
    ];
    let client = || Client::new(http());
    for (client, expected) in [
        (client(), 4),
        (client().prefer(Binding::JsonRpc), 5),
        (client().prefer(Binding::Grpc), 4),
        (client().pin_dialect(Dialect::V03), 2),
    ] {
        assert_eq!(client.select(&card).unwrap(), &card.supported_interfaces[expected]);
    }
    let error = client().require(Binding::Grpc).select(&card).unwrap_err();
    assert_eq!(error.delivery(), Delivery::NotSent);
    assert!(error.message().contains("GRPC in A2A 0.3") && error.message().contains("pigeon"));
}

#[test]
fn a_bad_url_is_refused_without_being_quoted() {
    for url in ["", "hush", "ftp://hush.example", "http://me:hush@agent.example", "http://[hush"] {
        for binding in [Binding::JsonRpc, Binding::Rest] {
            let card = card().with_interface(AgentInterface::new(binding, url));
            let error = Client::new(http()).connect(&card).map(drop).unwrap_err();
            assert_eq!(error.delivery(), Delivery::NotSent);
            assert!(!format!("{error:?}").contains("hush"), "{error}");
        }
    }
}
