//! Two services that delegate to each other.

use std::sync::{Arc, Mutex, OnceLock};

use a2a_spec::{AgentCard, AgentInterface, Binding, TraceContext};
use a2a_transport::Listener;
use axum::routing::{get, post};
use axum::{Json, Router};
use http::HeaderMap;
use serde_json::{Value, json};

use super::Replica;

#[tokio::test]
async fn they_stop_at_the_depth_limit_within_one_trace() {
    let traces = Arc::<Mutex<Vec<TraceContext>>>::default();
    let seen = traces.clone();
    let passes_it_on = post(async move |headers: HeaderMap, Json(run): Json<Value>| {
        let mut event = json!({ "type": "final_answer_chunk", "data": { "content": "Sorry" } });
        if run["cascade_result"].is_null() {
            seen.lock().unwrap().push(headers["traceparent"].to_str().unwrap().parse().unwrap());
            event = json!({ "type": "delegate", "data": { "task_description": "you", "agent_key": "peer" } });
        }
        ([("content-type", "text/event-stream")], format!("data: {event}\n\n"))
    });
    // The first service must know the second before that has a port, so it is given a card's URL.
    let second_url = Arc::<OnceLock<String>>::default();
    let known = second_url.clone();
    let card = get(async move || {
        let interface =
            AgentInterface::new(Binding::JsonRpc, format!("{}/a2a/", known.get().unwrap()));
        Json(AgentCard::new("Second", "Passes it on").with_interface(interface))
    });
    let helper = Router::new().route("/agent", passes_it_on).route("/second.json", card);
    let helper = Listener::bind(([127, 0, 0, 1], 0).into()).await.unwrap().spawn(helper);

    let (folder, agent) = (tempfile::tempdir().unwrap(), format!("--agent={}/agent", helper.url()));
    let start = async |peer: String| {
        Replica::start(folder.path(), &[&agent, "--store=memory", &format!("--remote=peer={peer}")])
            .await
    };
    let first = start(format!("{}/second.json", helper.url())).await;
    let second = start(format!("{}/a2a/", first.url)).await;
    second_url.set(second.url.clone()).unwrap();

    let error = "delegation refused: max_cascade_depth (10) was reached";
    assert_eq!(
        first.ask("go").await.1,
        json!({ "success": false, "answer": "Sorry", "error": error })
    );
    assert_eq!((first.tasks().await.len(), second.tasks().await.len()), (6, 5));
    let traces = traces.lock().unwrap();
    assert_eq!(traces.len(), 11);
    assert!(traces.iter().all(|trace| trace.trace_id == traces[0].trace_id));
}
