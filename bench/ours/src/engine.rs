//! The workflow engine.

use std::sync::Arc;

use a2a_spec::{Json, Text};
use anyhow::{bail, ensure};
use workflow_engine::psop::{CheckedWorkflow, Step, Subtask, Workflow};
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

pub async fn local(graph: Graph, steps: usize) -> anyhow::Result<()> {
    let step = |at: usize| {
        let successors = match graph {
            Graph::Chain => at + 1..steps.min(at + 2),
            Graph::Fan if at == 0 => 1..steps,
            Graph::Fan => 0..0,
        };
        let step = Step::self_loop(format!("s{at}")).task(Subtask::new("echo", "work"));
        successors.fold(step, |step, next| step.then(format!("s{next}")))
    };
    let workflow = (0..steps).map(step).fold(Workflow::new("bench"), Workflow::step).check()?;
    let control = Callbacks::new()
        .on_self_task(|_| async { Ok(TaskResult::success([Json::string("done")])) });
    measure(1, workflow, control, EngineClient::builder().build()?, None, "done").await
}

pub async fn remote(url: &str, steps: usize, runs: usize, journal: bool) -> anyhow::Result<()> {
    let (card, connector) = crate::stack::discover(url).await?;
    let client = EngineClient::builder().cards([card], &connector).build()?;
    let step = |at| Step::new(format!("s{at}")).task(Subtask::new("echo", "work"));
    let workflow = (0..steps).map(step).fold(Workflow::new("bench"), Workflow::step).check()?;
    let text = Text::from(bench_common::text());
    let control =
        Callbacks::new().on_task(move |_| std::future::ready(Ok(MessageContent::text(&text))));
    // Beside the binaries, since the system's temporary folder may be in memory.
    let folder = tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))?;
    let journal = journal.then(|| Runs::open(folder.path().join("state"))).transpose()?;
    measure(runs, workflow, control, client, journal, &bench_common::text()).await
}

async fn measure(
    runs: usize,
    workflow: CheckedWorkflow,
    control: impl ControlPoint,
    client: EngineClient,
    journal: Option<Runs>,
    output: &str,
) -> anyhow::Result<()> {
    let (control, output, steps) = (Arc::new(control), Json::string(output), workflow.steps.len());
    bench_common::measure(runs, || {
        let mut run = ExecutePsop::new(workflow.clone(), control.clone(), &client);
        if let Some(journal) = &journal {
            run = run.journal(journal);
        }
        let outputs = [output.clone()];
        async move {
            let Outcome::Finished(result) = run.run().await? else { bail!("the run did not end") };
            ensure!(result.success && result.history.len() == steps, "{:?}", result.error);
            ensure!(result.history.iter().all(|task| task.outputs == outputs));
            Ok(steps as u64)
        }
    })
    .await
}
