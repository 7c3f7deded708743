//! Runs that press on Temporal's limits.

use std::collections::HashSet;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Cluster, RUN};
use crate::project::{AGENTS, REPAIR};
use crate::support::{PATIENCE, Running};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn two_thousand_steps_complete_over_several_executions() {
    const STEPS: usize = 2_000;
    let script = "agents:
      - { name: Fixer, steps: [{ artifact: done }] }
      - { name: Watcher, steps: [{ hold: end }, { artifact: watched }] }";
    let mut steps = lanes(STEPS - 1, 40);
    steps
        .push(json!({ "name": "watch", "subtasks": [{ "agent": "Watcher", "description": "w" }] }));
    let cluster = Cluster::new(&json!({ "steps": steps }).to_string(), script).await;
    let _worker = cluster.worker("");

    let mut run = Running::start(&mut cluster.command(&format!("{RUN} --json")));
    let mut completed = 0;
    let last = loop {
        let event: Value = serde_json::from_str(&run.line().await).unwrap();
        completed += usize::from(event["type"] == "step_complete");
        if completed == STEPS - 1 {
            cluster.project.agents.release("end");
        }
        if ["complete", "error", "parked"].contains(&event["type"].as_str().unwrap()) {
            break event;
        }
    };

    assert_eq!((last["type"].as_str(), completed), (Some("complete"), STEPS), "{last}");
    let sent = cluster.project.agents.messages("Fixer");
    let distinct = HashSet::<_>::from_iter(sent.iter().map(a2a_spec::Message::text));
    assert_eq!((sent.len(), distinct.len()), (STEPS - 1, STEPS - 1));
    assert_eq!(cluster.project.received("Watcher"), 1);
    let about = &cluster.temporal("workflow describe -w r").await["workflowExecutionInfo"];
    assert_ne!(about["firstRunId"].as_str().unwrap(), about["execution"]["runId"]);
    let events: usize = about["historyLength"].as_str().unwrap().parse().unwrap();
    assert!(events < 10_240, "{about}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn what_is_too_large_for_temporal_is_refused_by_name() {
    let huge = "x".repeat(2_100_000);
    let script = json!({ "agents": [{ "name": "Fixer", "steps": [{ "artifact": huge }] }] });
    let cluster = Cluster::new(super::FIX, &script.to_string()).await;
    let wordy = json!([{ "name": "s", "subtasks": [{ "agent": "Fixer", "description": huge }] }]);
    for (steps, reason) in [(json!(lanes(10_001, 1)), "10001 subtasks"), (wordy, "bytes")] {
        cluster.project.write("large.json", json!({ "steps": steps }).to_string());
        assert!(cluster.a2at("run large.json").await.exits(2).stderr.contains(reason));
    }

    let _worker = cluster.worker("");
    // Just under the same limits a run begins, and then fails as the next one does.
    for (id, jobs, bytes) in [("many", 10_000, 1), ("wordy", 1, 1_990_000)] {
        let mut steps = lanes(jobs, 1);
        steps[0]["subtasks"][0]["description"] = "x".repeat(bytes).into();
        cluster.project.write("large.json", json!({ "steps": steps }).to_string());
        let mut run = cluster.command(&format!("run large.json --run-id {id} --json"));
        assert!(Running::start(&mut run).line().await.contains(r#""type":"start""#));
    }
    cluster.a2at(RUN).await.exits(1);
    let failure = &cluster.view().await["steps"][0]["tasks"][0]["failure"];
    assert_eq!(failure["code"], "temporal.limit", "{failure}");
    let sent = cluster.project.agents.messages("Fixer");
    assert_eq!(sent.iter().filter(|message| message.text() == "Fix").count(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn a_run_with_too_much_data_fails_by_itself_before_temporal_ends_it() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise = String::from_iter((0..600_000).map(|_| random.alphanumeric()));
    let script = json!({ "agents": [{ "name": "Fixer", "steps": [{ "artifact": noise }] }] });
    let workflow = json!({ "steps": lanes(40, 1) });
    let cluster = Cluster::new(&workflow.to_string(), &script.to_string()).await;
    let _worker = cluster.worker("");

    let failed = cluster.a2at(RUN).await.exits(1);

    assert!(failed.stderr.contains("more data than Temporal can keep"), "{}", failed.stderr);
    let about = &cluster.temporal("workflow describe -w r").await["workflowExecutionInfo"];
    assert_eq!(about["status"], "WORKFLOW_EXECUTION_STATUS_FAILED");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn results_that_come_together_never_pass_the_history_limit() {
    const TASKS: usize = 30;
    let mut random = fastrand::Rng::with_seed(1);
    let noise = String::from_iter((0..1_900_000).map(|_| random.alphanumeric()));
    let steps =
        json!([{ "chunks": { "texts": ["Begun"] } }, { "hold": "all" }, { "artifact": noise }]);
    let script = json!({ "agents": [{ "name": "Fixer", "steps": steps }] });
    let workflow = json!({ "steps": lanes(TASKS, TASKS) });
    let cluster = Cluster::new(&workflow.to_string(), &script.to_string()).await;
    let worker = cluster.worker("");
    let run = Running::start(&mut cluster.command(RUN));
    cluster.project.agents.wait_for_messages("Fixer", TASKS).await;
    run.stop(Signal::TERM).await;

    cluster.project.agents.release("all");
    let about = cluster.described_once(|it| !it["closeEvent"].is_null()).await;
    assert_eq!(about["workflowExecutionInfo"]["status"], "WORKFLOW_EXECUTION_STATUS_FAILED");

    // Reading it page by page from a worker would cost a replay for each page.
    worker.stop(Signal::KILL).await;
    let view = cluster.view().await;
    let steps = view["steps"].as_array().unwrap().iter();
    let (whole, refused): (Vec<_>, Vec<_>) =
        steps.map(|step| &step["tasks"][0]).partition(|task| task["failure"].is_null());
    assert!(whole.len() >= 20 && !refused.is_empty(), "{} tasks succeeded", whole.len());
    assert!(whole.iter().all(|task| task["outputs"] == json!(["Begun", noise])));
    for task in refused {
        assert_eq!(task["failure"]["code"], "temporal.limit", "{}", task["failure"]);
    }
    assert_eq!(cluster.project.received("Fixer"), TASKS);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn the_task_after_five_hundred_queues() {
    let script = "agents: [{ name: Fixer, steps: [{ progress: busy }, { hold: all }] }]";
    let cluster = Cluster::new(&json!({ "steps": lanes(501, 501) }).to_string(), script).await;
    let _worker = cluster.worker("");
    let mut run = cluster.command(RUN);
    let (finished, ()) = tokio::join!(tokio::time::timeout(4 * PATIENCE, run.output()), async {
        cluster.project.agents.wait_for_messages("Fixer", 500).await;
        let only_waits = |about: &Value| {
            let mut pending = about["pendingActivities"].as_array().into_iter().flatten();
            about["pendingWorkflowTask"].is_null()
                && pending.all(|activity| activity["activityType"]["name"] == "a2at.wait")
        };
        cluster.described_once(only_waits).await;
        assert_eq!(cluster.project.received("Fixer"), 500);
        cluster.project.agents.release("all");
    });

    assert!(finished.unwrap().unwrap().status.success());
    assert_eq!(cluster.project.received("Fixer"), 501);
}

#[tokio::test]
#[ignore = "needs temporal: cargo xtask temporal"]
async fn an_answer_has_a_bound_of_its_own() {
    let cluster = Cluster::new(REPAIR, AGENTS).await;
    let _worker = cluster.worker("");
    cluster.a2at(RUN).await.exits(3);
    let answer = |bytes| format!("answer r --allow --reason {}", "x".repeat(bytes));
    assert!(cluster.a2at(&answer(100_000)).await.exits(2).stderr.contains("at most 100000"));
    cluster.a2at(&answer(99_900)).await.exits(0);
}

/// `count` steps for `Fixer`, in `width` chains side by side.
fn lanes(count: usize, width: usize) -> Vec<Value> {
    let step = |at: usize| {
        let next = (at + width < count).then(|| json!({ "step": format!("s{}", at + width) }));
        let task = json!({ "agent": "Fixer", "description": format!("task {at}") });
        json!({ "name": format!("s{at}"), "subtasks": [task], "next": Vec::from_iter(next) })
    };
    (0..count).map(step).collect()
}
