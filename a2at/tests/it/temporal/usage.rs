//! Everyday use and everyday mistakes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Cluster, FIX, RUN, SLOW_AGENTS};
use crate::project::{AGENTS, ALLOW, REPAIR};
use crate::support::{Finished, Running};

#[tokio::test]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn a_run_gives_the_events_of_an_embedded_one_and_mistakes_send_nothing() {
    let cluster = Cluster::new(REPAIR, AGENTS).await;
    cluster.project.write("policy.yaml", ALLOW);
    cluster.project.write("typo.yaml", REPAIR.replace("Fixer", "Fixxer"));
    let _worker = cluster.worker("--policy policy.yaml");
    for (mistake, reason) in [
        ("run typo.yaml", "Fixxer"),
        ("run typo.yaml --agents cards.json", "typo.yaml"),
        ("run workflow.yaml --policy policy.yaml", "a2at worker"),
        ("show nothing", "there is no run"),
        ("cancel nothing", "there is no run"),
    ] {
        let refused = cluster.a2at(mistake).await.exits(2);
        assert!(refused.stderr.contains(reason), "{refused:?}");
    }
    assert_eq!(cluster.project.received("Probe"), 0);
    assert!(cluster.a2at("show r --namespace nowhere").await.exits(1).stderr.contains("nowhere"));

    let run = cluster.a2at(&format!("{RUN} --json")).await.exits(0);
    assert!(run.stdout.contains(r#""dBm":-31.50"#), "{run:?}");
    assert_eq!(cluster.a2at("show r --events").await.exits(0).stdout, run.stdout);
    assert!(cluster.a2at(RUN).await.exits(2).stderr.contains("already exists"));
    assert_eq!(cluster.project.received("Fixer"), 1);

    let embedded = "run workflow.yaml --agents cards.json --policy policy.yaml --json";
    let embedded = cluster.project.a2at(embedded).await.exits(0);
    // A task that outlasts its send is read again as a whole, without the updates in between.
    let types = |events: Vec<Value>| {
        let types = events.into_iter().map(|event| event["type"].to_string());
        Vec::from_iter(types.filter(|name| !name.contains("_update")))
    };
    assert_eq!(types(run.json_lines()), types(embedded.json_lines()));
}

#[tokio::test]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn ctrl_c_cancels_the_remote_task_and_history_holds_no_secret() {
    const SECRET: &str = "s3cret-of-the-worker";
    let cluster = Cluster::new(FIX, SLOW_AGENTS).await;
    // With this card nothing is sent unless the token goes with it.
    let mut card = serde_json::to_value(cluster.project.agents.card("Fixer")).unwrap();
    card["securitySchemes"] =
        json!({ "key": { "httpAuthSecurityScheme": { "scheme": "Bearer" } } });
    card["securityRequirements"] = json!([{ "schemes": { "key": { "list": [] } } }]);
    cluster.project.write("cards.json", card.to_string());
    let credentials = json!({ "Fixer": { "key": { "token": SECRET } } });
    cluster.project.write("credentials.json", credentials.to_string());
    let _worker = cluster.worker("--credentials credentials.json");
    let run = Running::start(&mut cluster.command(RUN));
    cluster.project.agents.wait_for_messages("Fixer", 1).await;

    assert_eq!(run.stop(Signal::INT).await, Some(130));
    assert_eq!(cluster.project.agents.cancels("Fixer").len(), 1);
    let history = readable(&cluster.temporal("workflow show -w r").await);
    assert!(history.contains("Fixer") && !history.contains(SECRET), "{history}");
}

#[tokio::test]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn a_terminated_run_is_told_and_can_still_be_shown() {
    let cluster = Cluster::new(FIX, SLOW_AGENTS).await;
    let _worker = cluster.worker("");
    let mut run = cluster.command(RUN);
    let (ended, _) = tokio::join!(Finished::of(&mut run), async {
        cluster.project.agents.wait_for_messages("Fixer", 1).await;
        cluster.worker_doing("a2at.wait").await;
        let mut terminate = tokio::process::Command::new("temporal");
        terminate.args(["workflow", "terminate", "-w", "r", "--address", &cluster.server.address]);
        Finished::of(&mut terminate).await.exits(0)
    });

    assert!(ended.exits(1).stderr.contains("was terminated in Temporal"));
    let view = cluster.view().await;
    assert_eq!(view["summary"]["status"], "interrupted");
    assert!(view["steps"][0]["tasks"][0]["remoteTaskId"].is_string());
}

#[tokio::test]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn an_agents_cap_holds_and_a_timeout_cancels_its_task() {
    let two = FIX.replace("Fix }", "Fix }, { agent: Fixer, description: Again }");
    let cluster = Cluster::new(&two, SLOW_AGENTS).await;
    cluster.project.write("policy.yaml", "agents: { Fixer: { max_concurrent: 1 } }");
    let _worker = cluster.worker("--policy policy.yaml");

    let events = cluster.a2at(&format!("{RUN} --timeout 5 --json")).await.exits(1).json_lines();

    let ends = ["agent_request", "task_response"];
    let events =
        Vec::from_iter(events.iter().filter(|it| ends.iter().any(|end| it["type"] == *end)));
    assert_eq!(Vec::from_iter(events.iter().map(|it| &it["type"])), [ends, ends].concat());
    assert_eq!(events[1]["data"]["errorCode"], "workflow.timeout");
    assert_eq!(cluster.project.agents.cancels("Fixer").len(), 2);
}

#[tokio::test]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn a_message_whose_callback_queued_past_its_time_is_not_sent() {
    let tasks = vec![json!({ "agent": "Fixer", "description": "Fix" }); 180];
    let workflow = json!({ "steps": [{ "name": "fix", "subtasks": tasks }] });
    let cluster = Cluster::new(&workflow.to_string(), "agents: [{ name: Fixer }]").await;
    // Each is in time by itself, but only about 20 are under way at once.
    let slow_host = axum::Router::new().fallback(async |call: axum::Json<Value>| {
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        let result = json!({ "parts": [{ "text": "Fix" }] });
        axum::Json(json!({ "jsonrpc": "2.0", "id": call["id"], "result": result }))
    });
    let host = a2a_transport::Listener::bind(([127, 0, 0, 1], 0).into()).await.unwrap();
    let host = host.spawn(slow_host);
    let _worker = cluster.worker(&format!("--callbacks {}", host.url()));

    let run = cluster.a2at(&format!("{RUN} --timeout 6 --json")).await.exits(1);

    let events = run.json_lines();
    let is_unsent = |event: &&Value| {
        event["type"] == "task_response"
            && event["data"]["error"] == "its time ran out before it was sent"
    };
    let unsent = events.iter().filter(is_unsent).count();
    assert!(unsent > 0 && cluster.project.received("Fixer") + unsent <= 180, "{unsent} unsent");
}

/// All strings of a history, with its payloads decoded.
fn readable(history: &Value) -> String {
    match history {
        Value::Object(members) => members.values().map(readable).collect(),
        Value::Array(items) => items.iter().map(readable).collect(),
        Value::String(text) => {
            text.clone() + &String::from_utf8_lossy(&STANDARD.decode(text).unwrap_or_default())
        }
        _ => String::new(),
    }
}
