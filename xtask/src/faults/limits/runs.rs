//! The limits on the size of runs. Those on time, tries and streams are among the engine's tests.

use std::sync::Arc;

use a2a_spec::Json;
use a2a_transport::Listener;
use anyhow::ensure;
use serde_json::json;
use workflow_engine::psop::Workflow;
use workflow_engine::{
    Callbacks, ControlPoint, EngineClient, ExecutePsop, RunFilter, Runs, StepResults,
    TaskExecutionResult, TaskStatus,
};
use workflow_host::{DefaultControl, RemoteControl};
use xshell::{Shell, cmd};

use super::{Rig, edge};
use crate::faults::{direct_http, task_request};

pub(super) async fn all(rig: &Rig) -> anyhow::Result<()> {
    edge("bytes of upstream outputs", [MIB_16 - 64, MIB_16], "16 MiB", passed_on).await?;
    edge("bytes of a callback's reply", [MIB_16, MIB_16 + 1], "16777216", called_back).await?;
    pages().await?;
    if rig.all { full_disk(rig).await } else { Ok(()) }
}

async fn passed_on(bytes: usize) -> anyhow::Result<()> {
    let (status, outputs) = (TaskStatus::Success, vec![Json::string(&"x".repeat(bytes))]);
    let task = Arc::new(TaskExecutionResult { status, outputs, ..TaskExecutionResult::default() });
    let mut request = task_request()?;
    request.workflow_input.upstream_results =
        vec![StepResults { step_name: "a".into(), task_results: [task].into() }].into();
    DefaultControl::new([]).on_task(request).await?;
    Ok(())
}

async fn called_back(bytes: usize) -> anyhow::Result<()> {
    let reply = r#"{"jsonrpc": "2.0", "id": 1, "result": {"parts": [{"text": "go"}]}}"#;
    let reply = reply.to_owned() + &" ".repeat(bytes - reply.len());
    let host = Listener::bind(([127, 0, 0, 1], 0).into()).await?;
    let host = host.spawn(axum::Router::new().fallback(async move || reply));
    RemoteControl::new(host.url(), direct_http())?.on_task(task_request()?).await?;
    Ok(())
}

async fn pages() -> anyhow::Result<()> {
    let (runs, client) = (Runs::in_memory()?, EngineClient::builder().build()?);
    let workflow = Workflow::new("nothing").check()?;
    for _ in 0..1001 {
        ExecutePsop::new(workflow.clone(), Callbacks::new(), &client).journal(&runs).run().await?;
    }
    for (limit, expected) in [(None, [100, 100]), (Some(1000), [1000, 1]), (Some(1001), [1000, 1])]
    {
        let first = runs.list(&RunFilter { limit, ..RunFilter::default() }).await?;
        let before = first.last().map(|run| run.id.clone());
        let next = runs.list(&RunFilter { limit, before, ..RunFilter::default() }).await?;
        let sizes = [first.len(), next.len()];
        ensure!(sizes == expected, "pages of {limit:?} runs have {sizes:?}");
    }
    println!("runs on a page: 100 by default, 1000 at most");
    Ok(())
}

/// Runs a chain on a small file system of its own, which grows each time that it is full.
async fn full_disk(rig: &Rig) -> anyhow::Result<()> {
    const STEPS: usize = 8;
    let (shell, a2at) = (Shell::new()?, &rig.a2at);
    let script = json!([{ "name": "A", "steps": [{ "artifact": "x".repeat(200_000) }] }]);
    let script = a2a_mock::Script::from_yaml(&json!({ "agents": script }).to_string())?;
    let agents = a2a_mock::Mock::serve(script).await?;
    let step = |at: usize| {
        let next =
            Vec::from_iter((at + 1 < STEPS).then(|| json!({ "step": format!("s{}", at + 1) })));
        let task = json!({ "agent": "A", "description": at.to_string() });
        json!({ "name": format!("s{at}"), "subtasks": [task], "next": next, "context_from": [] })
    };
    let folder = shell.create_temp_dir()?;
    shell.change_dir(folder.path());
    shell.write_file(
        "w.json",
        json!({ "steps": Vec::from_iter((0..STEPS).map(step)) }).to_string(),
    )?;
    shell.write_file("cards.json", serde_json::to_string(&agents.cards())?)?;
    let session = r#"mkdir .a2at && mount -t tmpfs -o size=256k disk .a2at || exit
        "$0" run w.json --agents cards.json --run-id r
        for kib in $(seq 320 64 8192); do
            mount -o remount,size=${kib}k .a2at && "$0" resume r && exit
        done
        exit 1"#;
    let session = cmd!(shell, "unshare --map-root-user --mount sh -c {session} {a2at}");
    let output = session.quiet().ignore_status().output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    let (stops, sent) = (said.matches("disk is full").count(), agents.messages("A").len());
    ensure!(output.status.success() && stops >= STEPS, "on a full disk: {said:.2000}");
    ensure!(sent == STEPS, "on a full disk, {STEPS} steps sent {sent} messages");
    println!("a full disk: stopped the run {stops} times, and nothing was lost or sent twice");
    Ok(())
}

const MIB_16: usize = 16 << 20;
