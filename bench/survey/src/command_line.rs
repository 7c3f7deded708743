//! The binary, from its start to its exit.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use a2a_server::{AgentResult, Turn};
use a2a_transport::{Listener, Serving};
use anyhow::ensure;
use axum::{Json, Router};
use bench_common::Cost;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;
use workflow_engine::psop::Step;

use crate::Case;

/// Each case has a name, its N, its arguments, and what its output must hold.
pub fn cases(a2at: &Path) -> Vec<Case> {
    let cases = [
        ("--version (start-up, whatever N)", 1, "--version", "a2at"),
        ("send, N KiB of text", 10, "send {url} {text}", DOWN),
        ("send --protocol grpc, N KiB", 10, "send {url} {text} --protocol grpc", DOWN),
        ("check, N steps", 1000, "check workflow.json", "ok"),
        ("graph, N steps", 1000, "graph workflow.json", "{last}"),
        (
            "run --no-journal, N remote steps",
            100,
            "run workflow.json --agents {url} --no-journal",
            DOWN,
        ),
        ("run --json, N remote steps", 100, "run workflow.json --agents {url} --json", "{last}"),
        (
            "run --policy, N templates and conditions",
            100,
            "run conditional.json --agents {url} --policy policy.yaml",
            DOWN,
        ),
        (
            "run --callbacks, N tasks and conditions",
            100,
            "run conditional.json --agents {url} --callbacks {host}",
            DOWN,
        ),
        (
            "run --mock, N negotiations",
            100,
            "run workflow.json --mock agents.yaml --policy accept.yaml",
            DOWN,
        ),
        ("show, a run of N steps", 100, "show stored", "{last}"),
    ];
    Vec::from(cases.map(|(name, size, arguments, expected)| {
        let a2at = a2at.to_owned();
        Case::new(format!("a2at {name}"), size, move |size| {
            run(a2at.clone(), arguments, expected, size)
        })
    }))
}

async fn run(
    a2at: PathBuf,
    arguments: &'static str,
    expected: &str,
    size: usize,
) -> anyhow::Result<Cost> {
    let project = Project::new(a2at, size).await?;
    if arguments.ends_with("stored") {
        project.store_a_run().await?;
    }
    let expected = expected.replace("{last}", &format!("s{}", size - 1));
    bench_common::measure(1, || {
        let (project, expected) = (project.clone(), expected.clone());
        async move { project.run(arguments, &expected).await.map(|()| 1) }
    })
    .await
}

/// A folder of files for N steps, an agent and a callback host.
#[derive(Clone)]
pub struct Project {
    a2at: PathBuf,
    size: usize,
    folder: Arc<TempDir>,
    agent: Arc<Serving>,
    host: Arc<Serving>,
}

impl Project {
    pub async fn new(a2at: PathBuf, size: usize) -> anyhow::Result<Self> {
        let folder = bench_common::scratch()?;
        write_files(folder.path(), size)?;
        // An echo would return each step's upstream results, and so grow from step to step.
        let agent = async |turn: Turn| -> AgentResult {
            Ok(turn.complete_with(bench_common::text()).await?)
        };
        let agent = crate::bindings::serve(Listener::builder(), agent).await?;
        let host = Listener::bind(([127, 0, 0, 1], 0).into()).await?;
        let host = host.spawn(Router::new().fallback(decide));
        Ok(Self { a2at, size, folder: folder.into(), agent: agent.into(), host: host.into() })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let arguments =
            arguments.replace("{url}", self.agent.url()).replace("{host}", self.host.url());
        let mut command = Command::new(&self.a2at);
        command.current_dir(self.path()).stdin(Stdio::null());
        command.args(arguments.split(' ').map(|argument| match argument {
            "{text}" => "a".repeat(self.size * 1024),
            argument => argument.to_owned(),
        }));
        command
    }

    pub async fn store_a_run(&self) -> anyhow::Result<()> {
        self.run("run workflow.json --agents {url} --run-id stored", DOWN).await
    }

    async fn run(&self, arguments: &str, expected: &str) -> anyhow::Result<()> {
        let output = self.command(arguments).output().await?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        ensure!(str::from_utf8(&output.stdout)?.contains(expected), "no {expected:?} was printed");
        Ok(())
    }
}

async fn decide(Json(call): Json<Value>) -> Json<Value> {
    let result = match call["method"].as_str() {
        Some("onRoute") => json!({ "allowed": true }),
        _ => json!({ "parts": [{ "text": call["params"]["instruction"] }] }),
    };
    Json(json!({ "jsonrpc": "2.0", "id": call["id"], "result": result }))
}

fn write_files(folder: &Path, steps: usize) -> anyhow::Result<()> {
    let mut workflow = crate::engine::chain(steps, Step::new);
    std::fs::write(folder.join("workflow.json"), serde_json::to_vec_pretty(&workflow)?)?;
    for edge in workflow.steps.iter_mut().flat_map(|step| &mut step.next) {
        edge.condition = "the port is down".into();
    }
    std::fs::write(folder.join("conditional.json"), serde_json::to_vec_pretty(&workflow)?)?;
    for (name, text) in [("policy.yaml", POLICY), ("agents.yaml", AGENTS), ("accept.yaml", ACCEPT)]
    {
        std::fs::write(folder.join(name), text)?;
    }
    Ok(())
}

const DOWN: &str = "site A is down";
const POLICY: &str = r#"
tasks:
  - text: "{{ instruction }}. So far: {{ upstream_text }}"
routes:
  - cel: text.contains("down")
"#;
const AGENTS: &str = "
agents:
  - name: echo
    extensions: [Negotiation-T]
    steps:
      - propose: { information: { items: [{ name: Access port }] } }
      - artifact: Port 7 of site A is down
";
const ACCEPT: &str = "
proposals:
  - kind: information
    decide: accept
    values: { Access port: W-7 }
";
