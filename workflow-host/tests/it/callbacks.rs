use std::sync::Arc;

use a2a_transport::net::HttpClient;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use workflow_host::RemoteControl;

use crate::support::{
    Bench, CURIOUS_PROBE, Ended, INTENT, LOOK_AND_MEND, PROBE_AND_FIELD, assert_holds, serve,
};

/// Serves `answer`, which maps a call to an HTTP status and the reply's other members.
async fn host(answer: impl Fn(&Value) -> (u16, Value) + Send + Sync + 'static) -> RemoteControl {
    let answer = Arc::new(answer);
    let handle = async move |headers: HeaderMap, Json(call): Json<Value>| {
        assert_eq!(
            (&call["jsonrpc"], headers["authorization"].as_bytes()),
            (&json!("2.0"), &b"Bearer t"[..])
        );
        let (status, mut reply) = answer(&call);
        if reply.is_object() && reply.get("id").is_none() {
            reply["id"] = call["id"].clone();
        }
        (StatusCode::from_u16(status).expect("it is a status"), Json(reply))
    };
    let url = serve(Router::new().route("/host", post(handle))).await + "/host";
    RemoteControl::new(&url, HttpClient::new())
        .and_then(|it| it.with_token("t"))
        .expect("both are valid")
}

async fn with_on_task(status: u16, reply: Value) -> Ended {
    let bench = Bench::new(LOOK_AND_MEND, PROBE_AND_FIELD);
    let ended = bench.run(host(move |_| (status, reply.clone())).await).await;
    assert!(bench.sent("Probe").is_empty());
    ended
}

#[tokio::test]
async fn a_host_writes_messages_and_decides_edges() {
    let bench = Bench::new(LOOK_AND_MEND, PROBE_AND_FIELD);
    let control = host(|call| {
        let params = &call["params"];
        let result = match call["method"].as_str() {
            Some("onTask") => {
                let text = &params["workflowInput"]["runtimeIntent"];
                json!({"parts": [{"text": text}], "metadata": null, "extensions": null})
            }
            _ => {
                json!({"allowed": params["currentResults"][0]["outputs"][1]["fault"], "reason": null})
            }
        };
        (200, json!({"result": result, "error": null}))
    });
    assert_eq!(bench.run(control.await).await.steps(), ["look", "mend"]);
    assert_eq!(bench.mock.messages("Field")[0].text(), INTENT);
}

#[tokio::test]
async fn a_host_answers_proposals() {
    let bench = Bench::new(LOOK_AND_MEND, CURIOUS_PROBE);
    let control = host(|call| {
        let reason = &call["params"]["proposal"]["context"]["performative"];
        (200, json!({"result": {"send": null, "stop": {"code": "mine", "reason": reason}}}))
    });
    let control = bench.control("tasks: [{ decide: default }]").callbacks(control.await).build();
    assert_holds(&bench.run(control.unwrap()).await.failure(), "mine: PROPOSE");
}

#[tokio::test]
async fn a_host_can_ask_a_person() {
    let ended = with_on_task(200, json!({"result": {"ask": "Which line?"}})).await;
    assert_eq!(ended.question().prompt, "Which line?");
}

#[tokio::test]
async fn a_business_failure_keeps_its_code_and_details() {
    let error =
        json!({"code": 1, "message": "over", "data": {"code": "quota", "details": {"left": 0}}});
    let failure =
        with_on_task(500, json!({"error": error})).await.result().history[0].failure().unwrap();
    assert_eq!((&*failure.code, &*failure.message), ("quota", "over"));
    assert_eq!(failure.details.get("left").unwrap().get(), "0");
}

#[tokio::test]
async fn nothing_is_sent_on_a_bad_reply() {
    let content = json!({"parts": [{"text": "go"}]});
    let cases = [
        (200, json!({"error": {"code": -32601, "message": "no"}}), "onTask"),
        (
            200,
            json!({"error": {"code": -32603, "message": "password=hunter2"}}),
            "-32603: password=***",
        ),
        (503, json!({"result": content}), "HTTP 503"),
        (200, json!({"result": content, "id": 99}), "another call"),
        (200, json!({"result": null}), "without a result"),
        (200, json!({"result": {"text": "go"}}), "missing field `parts`"),
        (200, json!("<html>"), "did not answer in JSON-RPC"),
    ];
    for (status, reply, cause) in cases {
        assert_holds(&with_on_task(status, reply).await.failure(), cause);
    }
}

#[test]
fn a_url_must_be_http_and_hold_no_password() {
    for url in ["localhost:8700", "ftp://localhost/", "http://me:hunter2@localhost/", ""] {
        let problems = RemoteControl::new(url, HttpClient::new()).unwrap_err();
        assert!(!problems.to_string().contains("hunter2"));
    }
}
