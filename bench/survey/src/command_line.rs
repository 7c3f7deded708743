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
        case("check, N steps", 1000, "check workflow.json"),
        case("graph, N steps", 1000, "graph workflow.json"),
        case(
            "run --no-journal, N remote steps",
            100,
            "run workflow.json --agents {url} --no-journal",
        ),
        case("run --json, N remote steps", 100, "run workflow.json --agents {url} --json"),
    ]
}

async fn run(a2at: PathBuf, arguments: &str, size: usize) -> anyhow::Result<Cost> {
    let folder = bench_common::scratch()?;
    // An agent whose answer does not grow with what it is sent, as an echo's would along a chain.
    let agent = async |turn: a2a_server::Turn| -> a2a_server::AgentResult {
        Ok(turn.complete_with(bench_common::text()).await?)
    };
    let serving = crate::bindings::serve(Listener::builder(), agent).await?;
    let workflow = serde_json::to_vec_pretty(&crate::engine::chain(size, Step::new))?;
    std::fs::write(folder.path().join("workflow.json"), workflow)?;
    let arguments = Vec::from_iter(arguments.split(' ').map(|argument| match argument {
        "{url}" => serving.url().to_owned(),
        "{text}" => "a".repeat(size * 1024),
        argument => argument.to_owned(),
    }));
    let cost = bench_common::measure(1, || {
        let mut command = Command::new(&a2at);
        command.args(&arguments).current_dir(folder.path()).stdin(Stdio::null());
        async move {
            let output = command.output().await?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            Ok(1)
        }
    })
    .await;
    serving.shutdown().await;
    cost
}
