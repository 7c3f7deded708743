//! One trace through the chain.

use serde_json::json;

use crate::parallel::{sub_agents, workflows};
use crate::support::{PATH, Served, delegating};

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const TRACEPARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

async fn say_traced(served: &Served, query: &str) {
    let body = json!({ "input": { "query": query } }).to_string();
    served.post(PATH, &[("traceparent", TRACEPARENT)], &body).await;
}

#[tokio::test]
async fn every_outgoing_call_joins_the_callers_trace() {
    let (served, remote) = Served::with_remote("{}").await;
    for query in [delegating("a"), workflows(&["b"]), sub_agents(&remote.url(), &["c"])] {
        say_traced(&served, &query).await;
    }
    let calls = remote
        .seen
        .messages
        .reaches(3)
        .await
        .into_iter()
        .map(|(_, call)| call.trace.clone().unwrap());
    for trace in calls.chain(served.agent.runs.all().into_iter().map(|run| run.trace)) {
        assert_eq!(format!("{:032x}", trace.trace_id), TRACE);
    }
    assert_eq!(remote.data(2)["session_context"]["traceparent"], TRACEPARENT);
}

#[tokio::test]
async fn a_sub_agent_joins_the_trace_in_its_message() {
    let served = Served::with("{}").await;
    let data = json!({ "session_context": { "traceparent": TRACEPARENT, "sub_task_path": ["a"] } });
    let mut message = crate::support::text("hi");
    message.parts.push(a2a_spec::Part::data(data.try_into().unwrap()));
    served.send(message).await.unwrap();
    assert_eq!(served.agent.runs.all()[0].trace.to_string(), TRACEPARENT);
}

#[cfg(feature = "otlp")]
#[tokio::test]
async fn spans_reach_the_collector_as_a_chain_without_content() {
    use serde_json::Value;

    let exports = std::sync::Arc::<crate::support::Log<Value>>::default();
    let log = exports.clone();
    let collect = axum::routing::post(async move |axum::Json(export): axum::Json<Value>| {
        let spans = export["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().cloned();
        spans.into_iter().flatten().for_each(|span| log.push(span));
    });
    let collector =
        crate::support::listener().await.spawn(axum::Router::new().route("/v1/traces", collect));
    let (served, remote) =
        Served::with_remote(&format!("otlp: {{endpoint: '{}'}}", collector.url())).await;
    say_traced(&served, &delegating("private words")).await;
    served.service.drain().await;

    let spans = exports.all();
    let [client, server] = &spans[..] else { panic!("two spans, not {spans:?}") };
    assert_eq!((&server["name"], &server["traceId"]), (&json!("http.request"), &json!(TRACE)));
    assert_eq!(server["parentSpanId"], "b7ad6b7169203331");
    assert_eq!(client["parentSpanId"], server["spanId"]);
    let sent = remote.seen.messages.all().remove(0).1.trace.take().unwrap();
    assert_eq!(client["spanId"], format!("{:016x}", sent.span_id));
    let status = json!({ "key": "openjiuwen.va.status", "value": { "stringValue": "done" } });
    assert!(client["attributes"].as_array().unwrap().contains(&status));
    assert!(!json!(spans).to_string().contains("private words"));
}
