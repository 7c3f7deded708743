//! The JSON bindings' answers to requests written by hand, most of them bad.

use a2a_server::{AgentServer, Echo};
use a2a_spec::ErrorKind;
use serde_json::{Value, json};

use crate::support::*;

fn rpc(method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":7,"method":"{method}","params":{params}}}"#)
}

fn send(parts: &str) -> String {
    format!(r#"{{"message":{{"messageId":"m","role":"ROLE_USER","parts":{parts}}}}}"#)
}

async fn assert_no_task(rig: &Rig) {
    assert_eq!(rig.api.list_tasks(call(), Default::default()).await.expect("a page").total_size, 0);
}

#[tokio::test]
async fn bad_envelopes_get_their_codes_and_keep_their_ids() {
    let rig = Rig::new(Via::JsonRpc, Echo).await;
    let long_id =
        format!(r#"{{"jsonrpc":"2.0","id":"{}","method":"ListTasks"}}"#, "x".repeat(2000));
    let cases = [
        ("", -32700, Value::Null),
        (r#"{"jsonrpc":"2.0","id":7,"#, -32700, Value::Null),
        (r#"{"jsonrpc":"2.0","id":7,"method":"ListTasks"} x"#, -32700, Value::Null),
        (&"[".repeat(100_000), -32700, Value::Null),
        (&format!("[{}]", rpc("ListTasks", "{}")), -32600, Value::Null),
        ("7", -32600, Value::Null),
        (r#"{"id":7,"method":"ListTasks"}"#, -32600, json!(7)),
        (r#"{"jsonrpc":"1.0","id":7,"method":"ListTasks"}"#, -32600, json!(7)),
        (r#"{"jsonrpc":"2.0","id":7,"method":5}"#, -32600, json!(7)),
        (r#"{"jsonrpc":"2.0","id":{},"method":"ListTasks"}"#, -32600, Value::Null),
        (
            r#"{"jsonrpc":"2.0","id":7,"method":"ListTasks","method":"GetTask"}"#,
            -32600,
            Value::Null,
        ),
        (&long_id, -32600, Value::Null),
        (&rpc("Nothing", "{}"), -32601, json!(7)),
        (&rpc("GetTask", r#"["t"]"#), -32602, json!(7)),
    ];
    for (body, code, id) in cases {
        let response = rig.raw("POST /", &[], body.to_owned()).await;
        let reply = json_of(&response);
        assert_eq!(response.status(), 200);
        assert_eq!((&reply["error"]["code"], &reply["id"]), (&json!(code), &id), "{body:.80}");
    }
    let not_utf8 = json_of(&rig.raw("POST /", &[], &b"{\"id\":\"\xff\"}"[..]).await);
    assert_eq!(not_utf8["error"]["code"], -32700);
}

#[tokio::test]
async fn any_id_comes_back_as_it_was_written() {
    let rig = Rig::new(Via::JsonRpc, Echo).await;
    for id in ["-1", "1.50", "18446744073709551616", r#""a\"b""#, "null"] {
        let body =
            format!("\u{feff}{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"List\\u0054asks\"}}");
        let reply = rig.raw("POST /", &[], body).await;
        let expected = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":"#);
        assert!(reply.body().starts_with(expected.as_bytes()), "{reply:?}");
    }
}

#[tokio::test]
async fn bad_parameters_name_the_field_and_change_nothing() {
    let rig = Rig::new(Via::JsonRpc, Echo).await;
    let deep = |depth| format!(r#"[{{"data":{}{}}}]"#, "[".repeat(depth), "]".repeat(depth));
    let cases = [
        ("{}".into(), "message.messageId"),
        (send("[]"), "message.parts"),
        (send("[{}]"), "message.parts[0]"),
        (send(r#"[{"text":"a"},{"text":"a","url":"b"}]"#), "message.parts[1]"),
        (send(r#"[{"raw":"*"}]"#), "message.parts[0].raw"),
        (send(&deep(101)), "message.parts[0].data"),
        (send(&deep(100_000)), "message.parts[0].data"),
        (r#"{"configuration":{"historyLength":-1}}"#.into(), "configuration.historyLength"),
    ];
    for (params, field) in cases {
        let error = rig.rpc(rpc("SendMessage", &params)).await["error"].take();
        assert_eq!(error["code"], -32602);
        assert_eq!(error["data"][1]["fieldViolations"][0]["field"], field, "{error}");

        let response = rig.raw("POST /message:stream", &[], params).await;
        assert_eq!(response.status(), 400);
        assert_eq!(json_of(&response)["error"]["details"], error["data"]);
    }
    assert_no_task(&rig).await;
    let deepest = rig.raw("POST /message:send", &[], send(&deep(100))).await;
    assert_eq!(deepest.status(), 200);
}

#[tokio::test]
async fn errors_have_the_protocols_shape() {
    let rig = Rig::new(Via::JsonRpc, Echo).await;
    let message = "task \"t\" was not found";
    let info = json!([{
        "@type": "type.googleapis.com/google.rpc.ErrorInfo",
        "reason": "TASK_NOT_FOUND",
        "domain": "a2a-protocol.org",
        "metadata": {},
    }]);
    let error = json!({"code": -32001, "message": message, "data": info});
    let reply = rig.rpc(rpc("GetTask", r#"{"id":"t"}"#)).await;
    assert_eq!(reply, json!({"jsonrpc": "2.0", "id": 7, "error": error}));

    let response = rig.raw("GET /tasks/t", &[], "").await;
    let error = json!({"code": 404, "status": "NOT_FOUND", "message": message, "details": info});
    assert_eq!((response.status().as_u16(), json_of(&response)), (404, json!({"error": error})));
}

#[tokio::test]
async fn bad_rest_requests_get_their_reasons() {
    let rig = Rig::new(Via::Rest, Echo).await;
    let cases = [
        ("POST /message:send", "{", ErrorKind::Parse),
        ("POST /message:send", "[]", ErrorKind::InvalidParams),
        ("POST /message:send", "", ErrorKind::InvalidParams),
        ("POST /a/message:send", r#"{"tenant":"b"}"#, ErrorKind::InvalidParams),
        ("POST /tasks/a:cancel", r#"{"id":"b"}"#, ErrorKind::InvalidParams),
        ("GET /tasks?pageSize=many", "", ErrorKind::InvalidParams),
        ("GET /tasks?status=TIRED", "", ErrorKind::InvalidParams),
        ("GET /tasks?includeArtifacts=maybe", "", ErrorKind::InvalidParams),
        ("GET /tasks?statusTimestampAfter=noon", "", ErrorKind::InvalidParams),
        ("GET /tasks/t?historyLength=-1", "", ErrorKind::InvalidParams),
        ("GET /message:send", "", ErrorKind::MethodNotFound),
        ("GET /tasks/%ff", "", ErrorKind::MethodNotFound),
        ("DELETE /tasks/t", "", ErrorKind::MethodNotFound),
        ("GET /a/b/tasks", "", ErrorKind::MethodNotFound),
    ];
    for (request, body, kind) in cases {
        let response = rig.raw(request, &[], body).await;
        assert_eq!(response.status(), kind.http_status(), "{request}");
        assert_eq!(json_of(&response)["error"]["details"][0]["reason"], kind.reason(), "{request}");
    }
    assert_no_task(&rig).await;
    let lenient = "GET /tasks/?status=3&page_size=5&includeArtifacts=True&contextId=";
    assert_eq!(json_of(&rig.raw(lenient, &[], "").await)["pageSize"], 5);
}

#[tokio::test]
async fn what_a_web_page_could_post_is_refused() {
    let rig = Rig::new(Via::JsonRpc, Echo).await;
    let params = send(r#"[{"text":"hi"}]"#);
    for media_type in ["text/plain", "application/x-www-form-urlencoded", ""] {
        let headers = [("content-type", media_type), ("origin", "https://page.example")];
        let reply = json_of(&rig.raw("POST /", &headers, rpc("SendMessage", &params)).await);
        assert_eq!(reply["error"]["code"], -32005);
        assert_eq!(rig.raw("POST /message:send", &headers, params.clone()).await.status(), 415);
    }
    assert_no_task(&rig).await;
}

#[tokio::test]
async fn rest_answers_in_the_media_type_that_the_client_knows() {
    let rig = Rig::new(Via::Rest, Echo).await;
    let cases = [
        (("content-type", "Application/JSON; charset=utf-8"), "application/json"),
        (("content-type", "application/a2a+json"), "application/a2a+json"),
        (("accept", "application/a2a+json, */*"), "application/a2a+json"),
    ];
    for (header, expected) in cases {
        let response = rig.raw("POST /message:send", &[header], send(r#"[{"text":""}]"#)).await;
        assert_eq!(response.status(), 200);
        assert_eq!(response.headers()["content-type"], expected);
    }
}

#[tokio::test]
async fn the_version_must_fit_the_request() {
    let code = async |rig: &Rig, path: &str, version: &str, method: &str| {
        let body = rpc(method, r#"{"id":"t"}"#);
        let response = rig.raw(&format!("POST {path}"), &[("a2a-version", version)], body).await;
        json_of(&response)["error"]["code"].as_i64().unwrap()
    };
    let (served, refused) = (-32001, -32009);
    let rig = Rig::new(Via::JsonRpc, Echo).await;
    for (path, version, method, expected) in [
        ("/", "1.0.7", "GetTask", served),
        ("/?A2A-Version=1.0", "", "GetTask", served),
        ("/", "", "GetTask", refused),
        ("/", "2.0", "GetTask", refused),
        ("/", "", "tasks/get", served),
        ("/", "0.3", "tasks/get", served),
        ("/", "1.0", "tasks/get", refused),
    ] {
        assert_eq!(code(&rig, path, version, method).await, expected, "{version} {method}");
    }
    let rest = json_of(&rig.raw("GET /tasks", &[("a2a-version", "")], "").await);
    assert_eq!(rest["error"]["details"][0]["reason"], "VERSION_NOT_SUPPORTED");

    let api = AgentServer::new(card(), Echo).api();
    let rig = Rig::with(Via::JsonRpc, card(), api, |it| it.assume_v1(true).serve_v03(false)).await;
    assert_eq!(code(&rig, "/", "", "GetTask").await, served);
    assert_eq!(code(&rig, "/", "", "tasks/get").await, -32601);
}

#[tokio::test]
async fn activated_extensions_are_reported() {
    let card = card().with_extension("urn:a").with_extension("urn:b");
    let rig = Rig::of(Via::Rest, AgentServer::new(card, Echo)).await;
    let response = rig.raw("GET /tasks", &[("a2a-extensions", " urn:b ,urn:other,,")], "").await;
    assert_eq!(response.headers()["a2a-extensions"], "urn:b");

    let headers = [("a2a-version", ""), ("x-a2a-extensions", "urn:a")];
    let response = rig.raw("POST /", &headers, rpc("tasks/get", r#"{"id":"t"}"#)).await;
    assert_eq!(response.headers()["x-a2a-extensions"], "urn:a");

    let many = Vec::from_iter((0..200).map(|n| format!("urn:{n}"))).join(",");
    assert_eq!(rig.raw("GET /tasks", &[("a2a-extensions", &many)], "").await.status(), 400);
}

#[tokio::test]
async fn a_stranger_gets_a_challenge_and_the_public_card() {
    let rig = Rig::new(Via::JsonRpc, Echo).await;
    let stranger = [("x-user", "stranger")];
    for request in ["POST /", "GET /tasks", "GET /extendedAgentCard"] {
        let response = rig.raw(request, &stranger, "").await;
        assert_eq!(response.status(), 401);
        assert_eq!(response.headers()["www-authenticate"], "Name");
    }
    assert_eq!(rig.raw("GET /.well-known/agent-card.json", &stranger, "").await.status(), 200);
}

#[tokio::test]
async fn a_v03_stream_ends_with_its_final_event() {
    let rig = Rig::new(Via::V03, Echo).await;
    let message =
        r#"{"message":{"messageId":"m","role":"user","parts":[{"kind":"text","text":"a"}]}}"#;
    let response = rig.raw("POST /", &[("a2a-version", "")], rpc("message/stream", message)).await;
    let text = String::from_utf8_lossy(response.body());
    let lines = text.lines().filter_map(|line| line.strip_prefix("data: "));
    let events: Vec<Value> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();

    let (last, others) = events.split_last().unwrap();
    assert_eq!(others[0]["result"]["kind"], "task");
    assert!(others.iter().all(|event| event["result"]["final"] != true && event["id"] == 7));
    assert_eq!(last["result"]["final"], true);
}
