//! Runs each example and looks at its answer. `cargo xtask interop` runs the Python host.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use tokio::process::Command;
use xshell::{Shell, cmd};

use super::markdown;
use crate::tools::{self, Peer};

pub(super) async fn run(a2at: &Path) -> anyhow::Result<()> {
    let shell = tools::shell()?;
    cmd!(shell, "cargo build --quiet --examples").run()?;
    cmd!(shell, "cargo build --quiet --bin sse-host").run()?;

    for source in cmd!(shell, "git ls-files :(glob)*/examples/*.rs").read()?.lines() {
        let name = Path::new(source).file_stem().and_then(|it| it.to_str()).context("no name")?;
        let example = a2at.with_file_name("examples").join(name);
        let start = async || Peer::start(&mut Command::new(&example)).await;
        match name {
            "authorize_and_subscribe" => {
                expect(name, &cmd!(shell, "{example}").read()?, r#""authorised":true"#)?;
            }
            "echo" | "conformance_agent" => {
                let agent = start().await?;
                let url = &agent.address;
                expect(name, &cmd!(shell, "{a2at} send {url} hello --json").read()?, "hello")?;
            }
            "second_front_end" => {
                let reply = post(&shell, &start().await?, "/chat/room-7", r#"{"say":"hello"}"#)?;
                expect(name, &reply, "HELLO")?;
            }
            _ => bail!("nothing runs {source}: add it to {}", file!()),
        }
    }

    let host = Peer::start(&mut Command::new(a2at.with_file_name("sse-host"))).await?;
    expect("sse-host", &post(&shell, &host, "/runs", r#""Line 7 is down""#)?, "event: complete")?;
    service_demo(&shell, a2at).await
}

/// Starts the demo on a free port, and makes the requests of its README.
async fn service_demo(shell: &Shell, a2at: &Path) -> anyhow::Result<()> {
    let folder = tools::root().join("examples/service");
    let state = shell.create_temp_dir()?;
    // The script stops its servers when it is asked to end, which the wrapper does once its stdin
    // closes. Killing the script would leave them running.
    let mut demo = Command::new("sh");
    demo.args(["-c", r#"exec 3<&0; ("$0" --listen 0 & read -r _ <&3; kill $!) & wait"#]);
    demo.arg(folder.join("demo.sh")).env("A2AT", a2at).env("A2AT_STATE", state.path());
    let demo = Peer::start(demo.stdin(std::process::Stdio::piped())).await?;

    let mut replies = String::new();
    for block in markdown::shell_blocks(&folder.join("README.md"))? {
        if block.starts_with("curl ") {
            let script = block.replace("localhost:8090", &demo.address);
            let script = script.replace("curl ", &format!("curl {} ", CURL.join(" ")));
            replies += &cmd!(shell, "sh -ec {script}").read()?;
        }
    }
    ["Which city?", "a window seat", "TASK_STATE_INPUT_REQUIRED", "TASK_STATE_CANCELED"]
        .into_iter()
        .try_for_each(|wanted| expect("demo.sh", &replies, wanted))
}

fn post(shell: &Shell, server: &Peer, path: &str, json: &str) -> anyhow::Result<String> {
    let url = &server.address;
    Ok(cmd!(shell, "curl {CURL...} {url}{path} --json {json}").read()?)
}

fn expect(example: &str, output: &str, wanted: &str) -> anyhow::Result<()> {
    ensure!(output.contains(wanted), "{example} did not say {wanted:?}:\n{output}");
    println!("{example} says {wanted}");
    Ok(())
}

const CURL: [&str; 4] = ["-sS", "--fail", "--max-time", "120"];
