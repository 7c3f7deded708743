//! Runs on Temporal, with a real server and workers in processes of their own.

mod failover;
mod server;
mod size;
mod usage;

use std::time::Duration;

use serde_json::Value;
use tokio::process::Command;

use self::server::DevServer;
use crate::project::Project;
use crate::support::{Finished, PATIENCE, Running};

/// A project whose commands all go to one server.
struct Cluster {
    project: Project,
    server: DevServer,
}

impl Cluster {
    async fn new(workflow: &str, script: &str) -> Self {
        Self { project: Project::new(workflow, script).await, server: DevServer::start().await }
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.project.command(arguments);
        command.args(["--temporal", &self.server.address]).env_remove("TEMPORAL_API_KEY");
        command
    }

    async fn a2at(&self, arguments: &str) -> Finished {
        Finished::of(&mut self.command(arguments)).await
    }

    fn worker(&self, options: &str) -> Running {
        Running::start(&mut self.command(&format!("worker --agents cards.json {options}")))
    }

    async fn view(&self) -> Value {
        self.a2at("show r --json").await.exits(0).json_lines().remove(0)
    }

    /// What Temporal's own command line says.
    async fn temporal(&self, arguments: &str) -> Value {
        let mut command = Command::new("temporal");
        command.args(arguments.split(' ')).args(["-o", "json", "--address", &self.server.address]);
        serde_json::from_str(&Finished::of(&mut command).await.exits(0).stdout).expect("JSON")
    }

    /// Waits until a worker has started an activity of run `r`, and returns its process id.
    async fn worker_doing(&self, activity: &str) -> u32 {
        let find = async {
            loop {
                let about = self.temporal("workflow describe -w r").await;
                let pending = about["pendingActivities"].as_array().into_iter().flatten();
                let worker =
                    pending.filter(|it| it["activityType"]["name"] == activity).find_map(|it| {
                        it["lastWorkerIdentity"].as_str()?.split('@').next()?.parse().ok()
                    });
                if let Some(worker) = worker {
                    return worker;
                }
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        };
        tokio::time::timeout(PATIENCE, find).await.expect("the activity in time")
    }
}

/// Starts the project's workflow as run `r`.
const RUN: &str = "run workflow.yaml --run-id r";

const FIX: &str = "steps: [{ name: repair, subtasks: [{ agent: Fixer, description: Fix }] }]";

/// The repair goes on until the test releases it.
const SLOW_AGENTS: &str = "
agents:
  - { name: Probe, steps: [{ artifact: Fault }] }
  - { name: Fixer, steps: [{ chunks: { texts: [Begun] } }, { hold: repair }, { artifact: Repaired }] }
";
