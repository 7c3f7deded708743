//! The workflow engine.

use std::sync::Arc;

use a2a_spec::{Json, Text};
use anyhow::{bail, ensure};
use bench_common::Cost;
use workflow_engine::psop::{Step, Subtask, Workflow};
use workflow_engine::{
    Callbacks, ControlPoint, EngineClient, ExecutePsop, MessageContent, Outcome, Runs, TaskResult,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Graph {
    /// Each step follows the one before.
    Chain,
    /// One step starts all the others.
    Fan,
}

pub async fn local(graph: Graph, steps: usize) -> anyhow::Result<Cost> {
    let step = |at: usize| {
        let successors = match graph {
            Graph::Chain => at + 1..steps.min(at + 2),
            Graph::Fan if at == 0 => 1..steps,
            Graph::Fan => 0..0,
        };
        let step = Step::self_loop(format!("s{at}")).task(Subtask::new("echo", "work"));
        successors.fold(step, |step, next| step.then(format!("s{next}")))
    };
    let workflow = (0..steps).map(step).fold(Workflow::new("bench"), Workflow::step);
    let control = Callbacks::new()
        .on_self_task(|_| async { Ok(TaskResult::success([Json::string("done")])) });
    measure(1, workflow, control, EngineClient::builder().build()?, None, "done").await
}

pub async fn remote(url: &str, steps: usize, runs: usize, journal: bool) -> anyhow::Result<Cost> {
    let (card, connector) = crate::stack::discover(url).await?;
    let client = EngineClient::builder().cards([card], &connector).build()?;
    let step = |at| Step::new(format!("s{at}")).task(Subtask::new("echo", "work"));
    let workflow = (0..steps).map(step).fold(Workflow::new("bench"), Workflow::step);
    let text = Text::from(bench_common::text());
    let control =
        Callbacks::new().on_task(move |_| std::future::ready(Ok(MessageContent::text(&text))));
    let folder = bench_common::scratch()?;
    let journal = journal.then(|| Runs::open(folder.path().join("state"))).transpose()?;
    measure(runs, workflow, control, client, journal, &bench_common::text()).await
}

/// Each run also copies and checks the workflow, as the upstream engine validates it for each.
async fn measure(
    runs: usize,
    workflow: Workflow,
    control: impl ControlPoint,
    client: EngineClient,
    journal: Option<Runs>,
    output: &str,
) -> anyhow::Result<Cost> {
    let (control, output, steps) = (Arc::new(control), Json::string(output), workflow.steps.len());
    bench_common::measure(runs, || {
        let run = workflow.clone().check().map(|checked| {
            let run = ExecutePsop::new(checked, control.clone(), &client);
            journal.iter().fold(run, ExecutePsop::journal)
        });
        let outputs = [output.clone()];
        async move {
            let Outcome::Finished(result) = run?.run().await? else { bail!("the run did not end") };
            ensure!(result.success && result.history.len() == steps, "{:?}", result.error);
            ensure!(result.history.iter().all(|task| task.outputs == outputs));
            Ok(steps as u64)
        }
    })
    .await
}
