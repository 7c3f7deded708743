//! Running a workflow with the binary, against agents that echo.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::process::Command;
use workflow_engine::psop::{CheckedWorkflow, Step, StepType};

use crate::tools::{self, Peer};

pub(crate) const PROTOCOLS: [&str; 3] = ["jsonrpc", "rest", "grpc"];

/// Runs the workflow to its success and returns its `step_outputs`.
pub(crate) async fn run(
    workflow: &Path,
    policy: &Value,
    agents: &[String],
) -> anyhow::Result<Value> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("policy.json"), policy.to_string())?;
    let mut command = Command::new(tools::a2at()?);
    command.current_dir(&folder).arg("run").arg(workflow).args(agents);
    let output =
        command.args(["--policy", "policy.json", "--json", "--timeout", "120"]).output().await?;
    let (stdout, stderr) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
    let last = stdout.lines().nth_back(1).unwrap_or_default();
    ensure!(output.status.success(), "{}: {stderr}{last}", output.status);
    Ok(serde_json::from_str::<Value>(last)?["data"]["step_outputs"].take())
}

pub(crate) fn is_remote(step: &Step) -> bool {
    step.step_type != StepType::SelfLoop
}

/// The name and skills of each agent that the workflow sends to.
pub(crate) fn agents_of(workflow: &CheckedWorkflow) -> Vec<Value> {
    let mut agents = BTreeMap::<&str, BTreeSet<&str>>::new();
    for task in workflow.steps.iter().filter(|step| is_remote(step)).flat_map(|step| &step.subtasks)
    {
        agents.entry(&task.agent).or_default().insert(&task.skill);
    }
    agents.iter().map(|(name, skills)| json!({ "name": name, "skills": skills })).collect()
}

/// The agents of a workflow, on the official Python SDK.
pub(crate) struct PythonAgents {
    server: Peer,
    count: usize,
}

impl PythonAgents {
    pub(crate) async fn for_workflow(path: &Path) -> anyhow::Result<Self> {
        let (agents, file) = (agents_of(&CheckedWorkflow::load(path)?), NamedTempFile::new()?);
        serde_json::to_writer(&file, &agents)?;
        let mut command = Command::new(tools::python("sdk")?);
        command.arg(tools::root().join("interop/sdk/server.py")).arg("--agents").arg(file.path());
        let server = Peer::start(&mut command).await.context("cannot start the Python agents")?;
        Ok(Self { server, count: agents.len() })
    }

    pub(crate) fn options(&self, protocol: &str) -> Vec<String> {
        let agents =
            (0..self.count).map(|at| format!("--agents={}/agents/{at}", self.server.address));
        agents.chain([format!("--protocol={protocol}")]).collect()
    }
}
