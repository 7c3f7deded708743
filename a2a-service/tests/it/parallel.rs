//! `sub_agent_dispatch` and `multi_delegate`.

use a2a_service::Service;
use serde_json::{Value, json};

use crate::support::{Remote, Served, event, parsed, script};

pub(crate) fn sub_agents(url: &str, queries: &[&str]) -> String {
    let spec = |(at, query)| json!({ "entity_id": format!("e{at}"), "entity_name": "E", "query": query, "url": url });
    let specs = Vec::from_iter(queries.iter().enumerate().map(spec));
    script([&[event("sub_agent_dispatch", json!({ "specs": specs }))]])
}

pub(crate) fn workflows(descriptions: &[&str]) -> String {
    let spec =
        |(at, text)| json!({ "id": format!("w{at}"), "intent": "book", "task_description": text });
    let specs = Vec::from_iter(descriptions.iter().enumerate().map(spec));
    script([&[event("multi_delegate", json!({ "workflows": specs }))]])
}

fn column(rows: &Value, name: &str) -> Value {
    rows.as_array().expect("a list").iter().map(|row| row[name].clone()).collect()
}

#[tokio::test]
async fn sub_agents_report_in_request_order_and_the_surplus_is_skipped() {
    let (served, remote) = Served::with_remote("limits: {max_concurrent_sub_agents: 2}").await;
    let reply = served.say(&sub_agents(&remote.url(), &["Oslo", "fail", "Rome"])).await;

    let result = served.last_result();
    let rows = &result["sub_agent_results"];
    assert_eq!(column(rows, "status"), json!(["done", "failed"]));
    assert_eq!(column(rows, "content"), json!(["booked Oslo", ""]));
    assert_eq!(column(rows, "error"), json!(["", "no seats"]));
    let skipped = json!([{ "entity_id": "e2", "entity_name": "E", "reason": "concurrency_limit" }]);
    assert_eq!(result["skipped_entities"], skipped);

    let frames = reply.frames().into_iter().map(|mut frame| frame["custom_rsp_data"].take());
    let first = frames
        .filter(|frame| frame["sub_task_path"] == json!(["e0"]))
        .map(|frame| frame["data"].clone());
    assert_eq!(column(&first.collect(), "event"), json!(["node_start", "thought", "node_end"]));
}

#[tokio::test]
async fn a_form_is_known_in_any_spelling() {
    let (served, _remote) = Served::with_remote("{}").await;
    served.say(&workflows(&["Oslo"]).replace("multi_delegate", "MultiDelegate")).await;
    assert_eq!(column(&served.last_result()["workflow_results"], "status"), json!(["done"]));
}

#[tokio::test]
async fn a_sub_agent_that_asks_or_declines_has_failed() {
    let (served, remote) = Served::with_remote("{}").await;
    served.say(&sub_agents(&remote.url(), &["ask", "reject"])).await;
    let rows = &served.last_result()["sub_agent_results"];
    assert_eq!(column(rows, "status"), json!(["failed", "failed"]));
    let errors = [
        "sub agent ended as INPUT_REQUIRED: Which city?",
        "sub agent ended as REJECTED: not my job",
    ];
    assert_eq!(column(rows, "error"), json!(errors));
    assert_eq!(remote.seen.cancels.reaches(1).await.len(), 1, "nobody will answer its question");
}

#[tokio::test]
async fn branches_past_their_deadline_are_cancelled() {
    let limits = "limits: {sub_agent_timeout_seconds: 0.2, workflow_timeout_seconds: 0.2}";
    let (served, remote) = Served::with_remote(limits).await;
    served.say(&sub_agents(&remote.url(), &["hold"])).await;
    assert_eq!(served.last_result()["sub_agent_results"][0]["error"], "sub agent timeout");
    served.say(&workflows(&["hold"])).await;
    assert_eq!(served.last_result()["workflow_results"][0]["status"], "timeout");
    remote.seen.cancels.reaches(2).await;
}

#[tokio::test]
async fn workflows_run_side_by_side_or_not_at_all() {
    let (served, remote) = Served::with_remote("{}").await;
    let release = async {
        remote.seen.messages.reaches(3).await;
        remote.seen.gate.push(());
    };
    let query = workflows(&["hold", "hold", "ask"]);
    tokio::join!(served.say(&query), release);
    let rows = &served.last_result()["workflow_results"];
    assert_eq!(column(rows, "status"), json!(["done", "done", "failed"]));
    assert_eq!(rows[0]["result"], json!({ "workflow_result": "booked hold" }));

    let reply = served.say(&workflows(&["a", "b", "c", "d"])).await;
    let error = &served.last_result()["workflow_results"][3]["error"];
    assert_eq!(error, "parallel workflow limit exceeded: 4 > 3");
    assert_eq!((reply.frames().len(), remote.seen.messages.all().len()), (1, 3));
}

#[tokio::test]
async fn nested_sub_agents_keep_their_paths_up_to_the_call_depth() {
    for (depth, reached) in [(2, 1), (1, 0)] {
        let leaf = Remote::start().await;
        let yaml =
            format!("{{limits: {{max_call_depth: {depth}}}, remotes: {{leaf: '{}'}}}}", leaf.url());
        let middle = Served::with(&yaml).await;
        let url = format!("{}/a2a/", middle.url());
        let root =
            Served::puppet(Service::builder(parsed(&format!("remotes: {{middle: '{url}'}}"))))
                .await;
        let reply = root.say(&sub_agents(&url, &[&sub_agents(&leaf.url(), &["Oslo"])])).await;

        let run = &middle.agent.runs.all()[0];
        assert_eq!((run.conv_id.as_str(), run.context.is_sub_agent), ("c-sub-e0", true));
        assert_eq!(leaf.seen.messages.all().len(), reached);
        if reached == 0 {
            assert_eq!(middle.last_result()["skipped_entities"][0]["reason"], "max_call_depth");
            continue;
        }
        assert_eq!(leaf.data(0)["session_context"]["session_id"], "c");
        let nested =
            |frame: &&Value| frame["custom_rsp_data"]["sub_task_path"] == json!(["e0", "e0"]);
        assert_eq!(reply.frames().iter().filter(nested).count(), 3);
    }
}

#[tokio::test]
async fn a_malformed_list_is_a_failure_with_its_cause() {
    let served = Served::with("{}").await;
    let query = script([&[event("sub_agent_dispatch", json!({ "specs": "all" }))]]);
    assert_eq!(
        served.ask(&query).await["error"],
        "delegation refused: specs is not a list of objects"
    );
}
