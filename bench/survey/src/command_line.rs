//! The binary, from its start to its exit.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use a2a_transport::Listener;
use anyhow::ensure;
use bench_common::Cost;
use tokio::process::Command;
use workflow_engine::psop::Step;

use crate::Case;

pub fn cases(a2at: &Path) -> Vec<Case> {
    let case = |name: &str, size, arguments| {
        let a2at = a2at.to_owned();
        Case::new(format!("a2at {name}"), size, move |size| run(a2at.clone(), arguments, size))
    };
    vec![
        case("--version (start-up, whatever N)", 1, "--version"),
        case("send, N KiB of text", 10, "send {url} {text}"),
        case("send --protocol grpc, N KiB", 10, "send {url} {text} --protocol grpc"),
        case("check, N steps", 1000, "check workflow.json"),
        case("graph, N steps", 1000, "graph workflow.json"),
        case(
            "run --no-journal, N remote steps",
            100,
            "run workflow.json --agents {url} --no-journal",
        ),
        case("run --json, N remote steps", 100, "run workflow.json --agents {url} --json"),
        case(
            "run --policy, N templates and conditions",
            100,
            "run conditional.json --agents {url} --policy policy.yaml",
        ),
        case("show, a run of N steps", 100, "show stored"),
    ]
}

async fn run(a2at: PathBuf, arguments: &str, size: usize) -> anyhow::Result<Cost> {
    let folder = bench_common::scratch()?;
    // An agent whose answer does not grow with what it is sent, as an echo's would along a chain.
    let agent = async |turn: a2a_server::Turn| -> a2a_server::AgentResult {
        Ok(turn.complete_with(bench_common::text()).await?)
    };
    let serving = crate::bindings::serve(Listener::builder(), agent).await?;
    write_project(folder.path(), size)?;
    let run = |arguments: &str| {
        let mut command = Command::new(&a2at);
        command.current_dir(folder.path()).stdin(Stdio::null());
        command.args(arguments.split(' ').map(|argument| match argument {
            "{url}" => serving.url().to_owned(),
            "{text}" => "a".repeat(size * 1024),
            argument => argument.to_owned(),
        }));
        async move {
            let output = command.output().await?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            Ok(1)
        }
    };
    if arguments.ends_with("stored") {
        run("run workflow.json --agents {url} --run-id stored").await?;
    }
    let cost = bench_common::measure(1, || run(arguments)).await;
    serving.shutdown().await;
    cost
}

fn write_project(folder: &Path, steps: usize) -> anyhow::Result<()> {
    let mut workflow = crate::engine::chain(steps, Step::new);
    std::fs::write(folder.join("workflow.json"), serde_json::to_vec_pretty(&workflow)?)?;
    for edge in workflow.steps.iter_mut().flat_map(|step| &mut step.next) {
        edge.condition = "the port is down".into();
    }
    std::fs::write(folder.join("conditional.json"), serde_json::to_vec_pretty(&workflow)?)?;
    Ok(std::fs::write(folder.join("policy.yaml"), POLICY)?)
}

const POLICY: &str = r#"
tasks:
  - text: "{{ instruction }}. So far: {{ upstream_text }}"
routes:
  - cel: text.contains("down")
"#;
