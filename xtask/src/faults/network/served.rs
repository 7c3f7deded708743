//! A workflow as the service's local agent, with the journal that the replicas share.

use std::sync::Arc;
use std::time::Duration;

use a2a_server::store::TaskStore;
use a2a_spec::{ContextId, Json, Task, TaskState};
use anyhow::{Context, ensure};
use tokio::time::timeout;
use workflow_engine::Runs;
use workflow_engine::journal::RunFilter;
use workflow_engine::psop::CheckedWorkflow;
use workflow_host::{Host, LiveRuns, WorkflowAgent};

use super::remote::{Job, Remote};
use super::{PATIENCE, engine};

pub(super) struct Served {
    workflow: CheckedWorkflow,
    first_tasks: usize,
    deadline: Duration,
    runs: Runs,
}

impl Served {
    pub(super) fn new(jobs: &[Job], deadline: Duration) -> anyhow::Result<Self> {
        let (workflow, runs) = (engine::workflow(jobs, false)?, Runs::in_memory()?);
        Ok(Self { workflow, first_tasks: jobs.len(), deadline, runs })
    }

    /// What one replica has of its own.
    pub(super) fn replica(&self, remote: &Remote) -> anyhow::Result<Driver> {
        let (client, control) = (engine::client(remote, self.deadline)?, engine::control(false));
        let host = Host { client, control: Arc::new(control), setup: Json::null() };
        let live = LiveRuns::new(self.runs.clone(), host.clone());
        Ok(Driver { workflow: self.workflow.clone(), host, live })
    }

    /// Fails unless the run ends now that its task has, and as well as the task says. Gives the
    /// conversations whose tasks it could not stop.
    pub(super) async fn check(
        &self,
        task: Option<&Task>,
        remote: &Remote,
    ) -> anyhow::Result<Vec<ContextId>> {
        let is_completed = task.is_some_and(|task| task.status.state == TaskState::Completed);
        let runs = self.runs.list(&RunFilter::default()).await?;
        ensure!(runs.len() <= 1, "duplicate send: {} runs", runs.len());
        let Some(run) = runs.first() else {
            ensure!(!is_completed, "false success: nothing ran");
            return Ok(Vec::new());
        };
        let mut run = self.runs.read(&run.id).await?;
        let result = loop {
            match run.result() {
                Some(result) => break result,
                None => timeout(PATIENCE / 2, run.changed())
                    .await
                    .context("a run outlives its task")??,
            }
        };
        ensure!(result.success || !is_completed, "false success: the run failed");
        engine::check_result(&result, self.first_tasks, false, remote).await?;
        Ok(run.events_after(0).iter().filter_map(engine::reported_in).collect())
    }
}

#[derive(Clone)]
pub(super) struct Driver {
    workflow: CheckedWorkflow,
    host: Host,
    pub(super) live: LiveRuns,
}

impl Driver {
    pub(super) fn agent(self, tasks: Arc<dyn TaskStore>) -> WorkflowAgent {
        WorkflowAgent::new(self.workflow, self.host, self.live, tasks)
    }
}
