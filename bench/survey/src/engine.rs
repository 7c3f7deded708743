//! Loading, running and resuming a chain of local steps.

use std::sync::Arc;

use a2a_spec::Json;
use anyhow::{bail, ensure};
use bench_common::Cost;
use workflow_engine::psop::{CheckedWorkflow, Step, Subtask, Workflow};
use workflow_engine::{
    CallbackError, Callbacks, EngineClient, ExecutePsop, Outcome, Runs, TaskRequest, TaskResult,
};

use crate::Case;

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("engine, load N steps, JSON", 1000, |steps| load("json", steps)),
        Case::new("engine, load N steps, YAML", 1000, |steps| load("yaml", steps)),
        Case::new(r#"engine, run N steps with "*" context"#, 1000, |steps| run(steps, false)),
        Case::new("engine, run N steps with the journal", 1000, |steps| run(steps, true)),
        Case::new("engine, resume after N steps", 1000, resume),
    ]
}

/// Steps in a row, each with one task for the agent `echo`.
pub fn chain(steps: usize, step: fn(String) -> Step) -> Workflow {
    let link = |at: usize| {
        let step = step(format!("s{at}")).task(Subtask::new("echo", "work"));
        if at + 1 < steps { step.then(format!("s{}", at + 1)) } else { step }
    };
    (0..steps).map(link).fold(Workflow::new("survey"), Workflow::step)
}

async fn load(extension: &str, steps: usize) -> anyhow::Result<Cost> {
    let folder = bench_common::scratch()?;
    let path = folder.path().join("workflow").with_extension(extension);
    let json = serde_json::to_string_pretty(&chain(steps, Step::new))?;
    // Without its quotes, the text is YAML and not JSON.
    std::fs::write(
        &path,
        if extension == "json" { json } else { json.replace("\"name\"", "name") },
    )?;
    bench_common::measure(1, || {
        let path = path.clone();
        async move {
            ensure!(CheckedWorkflow::load(path)?.steps.len() == steps);
            Ok(1)
        }
    })
    .await
}

/// Every step may see all its ancestors. Each reads the nearest and, by name, the farthest. The
/// last reads them all.
async fn run(steps: usize, journaled: bool) -> anyhow::Result<Cost> {
    let workflow = chain(steps, |name| match &*name {
        "s0" => Step::self_loop(name),
        _ => Step::self_loop(name).context_from(["*"]),
    })
    .check()?;
    let last = format!("s{}", steps - 1);
    let control = Arc::new(Callbacks::new().on_self_task(move |request: TaskRequest| {
        let wanted = if request.step_name == *last { steps } else { 1 };
        let upstream = request.workflow_input.upstream_results;
        let seen = upstream.get("s0").map_or(0, |_| upstream.outputs().take(wanted).count());
        async move { Ok(TaskResult::success([Json::string(&seen.to_string())])) }
    }));
    let (client, folder) = (EngineClient::builder().build()?, bench_common::scratch()?);
    let runs = journaled.then(|| Runs::open(folder.path().join("state"))).transpose()?;
    bench_common::measure(1, || {
        let run = ExecutePsop::new(workflow.clone(), control.clone(), &client);
        let run = runs.iter().fold(run, ExecutePsop::journal);
        async move {
            let Outcome::Finished(result) = run.run().await? else { bail!("the run did not end") };
            let seen = [Json::string(&(steps - 1).to_string())];
            ensure!(result.success && result.history[steps - 1].outputs == seen);
            Ok(1)
        }
    })
    .await
}

/// The last step asks a person, so that each resumption reads the whole journal and parks again.
async fn resume(steps: usize) -> anyhow::Result<Cost> {
    let last = format!("s{}", steps - 1);
    let control = Arc::new(Callbacks::new().on_self_task(move |request: TaskRequest| {
        std::future::ready(if request.step_name == *last {
            Err(CallbackError::ask("Go on?"))
        } else {
            Ok(TaskResult::success([Json::string("done")]))
        })
    }));
    let (client, folder) = (EngineClient::builder().build()?, bench_common::scratch()?);
    let runs = Runs::open(folder.path().join("state"))?;
    let first = ExecutePsop::new(chain(steps, Step::self_loop).check()?, control.clone(), &client);
    first.journal(&runs).run_id("long").run().await?;
    bench_common::measure(1, || {
        let run = ExecutePsop::resume(&runs, "long", control.clone(), &client);
        async move {
            ensure!(matches!(run.run().await?, Outcome::Parked(asked) if asked.len() == 1));
            Ok(1)
        }
    })
    .await
}
