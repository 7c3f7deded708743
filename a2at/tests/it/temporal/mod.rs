//! Runs on Temporal, with a real server and workers in processes of their own.

mod failover;
mod front;
mod server;
mod service;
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
        self.command_at(&self.server.address, arguments)
    }

    fn command_at(&self, address: &str, arguments: &str) -> Command {
        let mut command = self.project.command(arguments);
        command.args(["--temporal", address]).env_remove("TEMPORAL_API_KEY");
        command
    }

    async fn a2at(&self, arguments: &str) -> Finished {
        Finished::of(&mut self.command(arguments)).await
    }

    fn worker(&self, options: &str) -> Running {
        Running::start(&mut self.command(&format!("{WORKER} {options}")))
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

    /// Temporal's description of run `r`, once it meets `condition`.
    async fn described_once(&self, condition: impl Fn(&Value) -> bool) -> Value {
        let find = async {
            loop {
                let about = self.temporal("workflow describe -w r").await;
                if condition(&about) {
                    return about;
                }
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        };
        tokio::time::timeout(3 * PATIENCE, find).await.expect("the condition in time")
    }

    /// Waits until a worker has started an activity of run `r`, and returns its process id.
    async fn worker_doing(&self, activity: &str) -> u32 {
        let worker = |about: &Value| {
            let pending = about["pendingActivities"].as_array().into_iter().flatten();
            let mut doing = pending.filter(|it| it["activityType"]["name"] == activity);
            doing.find_map(|it| it["lastWorkerIdentity"].as_str()?.split('@').next()?.parse().ok())
        };
        worker(&self.described_once(|about| worker(about).is_some()).await).expect("a worker")
    }

    /// Each time that run `r` scheduled this activity.
    async fn scheduled(&self, activity: &str) -> Vec<Value> {
        let history = self.temporal("workflow show -w r").await;
        let events = history["events"].as_array().expect("events").iter();
        let scheduled = events.map(|event| &event["activityTaskScheduledEventAttributes"]);
        scheduled.filter(|it| it["activityType"]["name"] == activity).cloned().collect()
    }
}

const WORKER: &str = "worker --agents cards.json";

/// Starts the project's workflow as run `r`.
const RUN: &str = "run workflow.yaml --run-id r";

const FIX: &str = "steps: [{ name: repair, subtasks: [{ agent: Fixer, description: Fix }] }]";

/// The repair goes on until the test releases it.
const SLOW_AGENTS: &str = "
agents:
  - { name: Probe, steps: [{ artifact: Fault }] }
  - { name: Fixer, steps: [{ chunks: { texts: [Begun] } }, { hold: repair }, { artifact: Repaired }] }
";
