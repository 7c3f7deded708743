//! A folder with a workflow, and agents in this process that count what they receive.

use std::path::Path;

use a2a_mock::{Mock, Script};
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use crate::support::{Finished, a2at};

pub(crate) struct Project {
    folder: TempDir,
    pub(crate) agents: Mock,
}

impl Project {
    /// Writes `workflow.yaml`, and `cards.json` for the agents of `script`.
    pub(crate) async fn new(workflow: &str, script: &str) -> Self {
        let script = Script::from_yaml(script).expect("a valid script");
        let agents = Mock::serve(script).await.expect("a free port");
        let project = Self { folder: tempfile::tempdir().expect("a folder"), agents };
        project.write("workflow.yaml", workflow);
        project.write("cards.json", serde_json::to_vec(&project.agents.cards()).expect("JSON"));
        project
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path().join(name), content).expect("a writable folder");
    }

    /// The binary, with arguments that hold no spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        a2at(self.path(), &Vec::from_iter(arguments.split_whitespace()))
    }

    pub(crate) async fn a2at(&self, arguments: &str) -> Finished {
        Finished::of(&mut self.command(arguments)).await
    }

    pub(crate) async fn view(&self, run: &str) -> Value {
        self.a2at(&format!("show {run} --json")).await.exits(0).json_lines().remove(0)
    }

    pub(crate) fn received(&self, agent: &str) -> usize {
        self.agents.messages(agent).len()
    }
}

/// Starts the project's workflow as run `r`.
pub(crate) const RUN: &str = "run workflow.yaml --agents cards.json --run-id r";

/// A diagnosis, then a repair on a condition.
pub(crate) const REPAIR: &str = "
name: line
steps:
  - name: diagnose
    subtasks: [{ agent: Probe, description: Look }]
    next: [{ step: repair, condition: 诊断出网络侧故障 }]
  - name: repair
    subtasks: [{ agent: Fixer, description: Fix }]
";

pub(crate) const AGENTS: &str = "
agents:
  - { name: Probe, steps: [{ data: { fault: true, dBm: -31.50 } }] }
  - { name: Fixer, steps: [{ artifact: Repaired }] }
";

pub(crate) const ALLOW: &str = "routes: [{ to: repair, decide: allow }]";
