//! Real workflows, run by the binary with only a policy: on mock agents, and on agents built on
//! the official Python SDK.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::ensure;
use serde_json::{Value, json};
use workflow_engine::psop::CheckedWorkflow;

use super::Report;
use crate::runs::{self, PythonAgents};

pub(super) async fn run(folder: &Path, report: &mut Report) -> anyhow::Result<()> {
    for entry in folder.read_dir()? {
        let path = std::path::absolute(entry?.path())?;
        if path.extension().is_none_or(|extension| extension != "json") {
            continue;
        }
        let (name, workflow) = (path.display(), CheckedWorkflow::load(&path)?);
        let scratch = tempfile::tempdir()?;
        let script = scratch.path().join("agents.json");
        std::fs::write(&script, json!({ "agents": runs::agents_of(&workflow) }).to_string())?;
        let mocks = ["--mock".into(), script.display().to_string()];
        report.record(
            &format!("{name} on mock agents"),
            run_every_step(&path, &workflow, &mocks).await,
        );

        let agents = PythonAgents::for_workflow(&path).await?;
        for protocol in runs::PROTOCOLS {
            let outcome = run_every_step(&path, &workflow, &agents.options(protocol)).await;
            report.record(&format!("{name} on Python agents over {protocol}"), outcome);
        }
    }
    Ok(())
}

/// Allows each condition by its text, so that every step must run.
async fn run_every_step(
    path: &Path,
    workflow: &CheckedWorkflow,
    agents: &[String],
) -> anyhow::Result<()> {
    let edges = workflow.steps.iter().flat_map(|step| &step.next);
    let conditions = edges.filter(|edge| edge.is_conditional()).map(|edge| &edge.condition);
    let routes = BTreeSet::from_iter(conditions)
        .into_iter()
        .map(|condition| json!({ "condition": condition, "decide": "allow" }));
    // Echoing upstream results too would double a message with each step.
    let remote = workflow.steps.iter().filter(|step| runs::is_remote(step));
    let tasks =
        remote.clone().map(|step| json!({ "step": step.name, "text": "{{ instruction }}" }));
    let local = workflow.steps.iter().filter(|step| !runs::is_remote(step));
    let tasks = tasks
        .chain(local.map(|step| json!({ "step": step.name, "outputs": ["{{ instruction }}"] })));
    let policy = json!({ "tasks": Value::from_iter(tasks), "routes": Value::from_iter(routes) });

    let outputs = runs::run(path, &policy, agents).await?;
    for step in &workflow.steps {
        let echoed = outputs[&*step.name].as_object().into_iter().flat_map(|tasks| tasks.values());
        let mut echoed = Vec::from_iter(echoed.map(Value::to_string));
        let mut sent =
            Vec::from_iter(step.subtasks.iter().map(|task| json!([task.description]).to_string()));
        echoed.sort();
        sent.sort();
        ensure!(echoed == sent, "step {} gave {echoed:?}", step.name);
    }
    Ok(())
}
