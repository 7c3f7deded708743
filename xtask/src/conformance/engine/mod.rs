//! The engine's cases, each run against scripted agents and callbacks.

mod case;
mod grammar;
mod stage;
#[cfg(all(test, feature = "temporal"))]
mod temporal;
mod verdict;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use a2a_files::Document;
use anyhow::{Context, ensure};
use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::Value;
use workflow_engine::psop::CheckedWorkflow;
use workflow_engine::{EngineClient, Event, ExecutePsop, RunError, Runs, WorkflowExecutor};

use self::case::Case;
use self::stage::Stage;
use super::Report;

pub(super) async fn run(path: &Path, report: &mut Report) -> anyhow::Result<()> {
    let state = tempfile::tempdir()?;
    run_on(&[&InMemory, &Journaled(Runs::open(state.path())?)], 16, path, report).await
}

/// A case passes if it does on every driver.
async fn run_on(
    drivers: &[&dyn Driver],
    at_once: usize,
    path: &Path,
    report: &mut Report,
) -> anyhow::Result<()> {
    let text = std::fs::read_to_string(path)?;
    let cases: Vec<Arc<Case>> = text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let on_all = |case: Arc<Case>| async move {
        let outcome = async {
            for driver in drivers {
                let played = tokio::time::timeout(PATIENCE, play(&case, *driver)).await;
                played.context("it never ended").flatten().context(driver.name())?;
            }
            Ok(())
        };
        (case.id.clone(), outcome.await)
    };
    let mut outcomes = stream::iter(cases).map(on_all).buffered(at_once);
    while let Some((id, outcome)) = outcomes.next().await {
        report.record(&id, outcome);
    }
    Ok(())
}

async fn play(case: &Arc<Case>, driver: &dyn Driver) -> anyhow::Result<()> {
    let document = Document::parse(format!("{}.json", case.id), case.workflow.get())?;
    let workflow = match (CheckedWorkflow::from_document(&document), case.invalid_reason()) {
        (Ok(workflow), None) => workflow,
        (Ok(_), Some(reason)) => anyhow::bail!("the workflow was not refused for {reason}"),
        (Err(problems), reason) => {
            ensure!(problems.iter().any(|it| Some(it.code) == reason), "refused: {problems}");
            return Ok(());
        }
    };
    let stage = Stage::new(Arc::clone(case));
    let trial = Trial {
        workflow: workflow.clone(),
        intent: case.runtime_intent.clone(),
        client: stage.client()?,
        control: Arc::clone(&stage),
    };
    let events = if workflow.check_agents(trial.client.cards()).has_errors() {
        trial.on_layer_one().await?
    } else {
        let events = driver.run(trial).await?;
        grammar::check(&workflow, &events).map_err(anyhow::Error::msg)?;
        events
    };
    verdict::check(&case.expect, &events, &stage)
}

/// A way of running workflows that the cases can be put to.
#[async_trait]
trait Driver: Sync {
    fn name(&self) -> &'static str;

    /// Runs the workflow to its end and returns its events as JSON.
    async fn run(&self, trial: Trial) -> anyhow::Result<Vec<Value>>;
}

struct Trial {
    workflow: CheckedWorkflow,
    intent: String,
    control: Arc<Stage>,
    client: EngineClient,
}

impl Trial {
    fn execute(&self) -> ExecutePsop {
        ExecutePsop::new(self.workflow.clone(), Arc::clone(&self.control), &self.client)
            .intent(&self.intent)
    }

    /// Only layer 1 starts a workflow that names an agent without a card.
    async fn on_layer_one(self) -> anyhow::Result<Vec<Value>> {
        let refused = matches!(self.execute().start().await, Err(RunError::UnknownAgents(_)));
        ensure!(refused, "layer 2 took an unknown agent");
        let events = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&events);
        let executor = WorkflowExecutor::new(self.workflow, self.control, &self.client);
        executor.intent(self.intent).on_event(move |it| seen.lock().push(it.clone())).run().await;
        as_json(&events.lock())
    }
}

struct InMemory;

#[async_trait]
impl Driver for InMemory {
    fn name(&self) -> &'static str {
        "in memory"
    }

    async fn run(&self, trial: Trial) -> anyhow::Result<Vec<Value>> {
        as_json(&trial.execute().stream().await?.collect::<Vec<_>>().await)
    }
}

/// Also holds the events that a reader of the journal gets to those of the live run.
struct Journaled(Runs);

#[async_trait]
impl Driver for Journaled {
    fn name(&self) -> &'static str {
        "journaled"
    }

    async fn run(&self, trial: Trial) -> anyhow::Result<Vec<Value>> {
        let run = trial.execute().journal(&self.0).stream().await?;
        let id = run.handle().id().clone();
        let live = as_json(&run.collect::<Vec<_>>().await)?;
        let stored = as_json(self.0.read(&id).await?.events_after(0))?;
        ensure!(live == stored, "the stored events differ from the live ones");
        Ok(stored)
    }
}

fn as_json(events: &[Event]) -> anyhow::Result<Vec<Value>> {
    Ok(serde_json::from_str(&serde_json::to_string(events)?)?)
}

const PATIENCE: Duration = Duration::from_secs(120);
