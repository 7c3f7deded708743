//! The default limits at their real size, just under and just over, with memory and time capped.
//!
//! Limits that can be set are also tried at a small size by the tests of their crates.

mod connections;
mod files;
mod requests;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::process::Command;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::{cap_memory, status_kib};
use crate::tools::{self, Peer};

pub(crate) async fn run() -> anyhow::Result<()> {
    let a2at = tools::a2at()?;
    cap_memory()?;
    let mut descriptors = getrlimit(Resource::Nofile);
    descriptors.current = descriptors.maximum;
    setrlimit(Resource::Nofile, descriptors)?;

    let folder = tempfile::tempdir()?;
    let script = "agents: [{name: Brief, steps: [{reply: ok}]}]";
    std::fs::write(folder.path().join("agents.yaml"), script)?;
    let start = async |arguments: &str| start(&a2at, folder.path(), arguments).await;
    let (agent, crowded) = (start("mock agents.yaml").await?, start("mock agents.yaml").await?);
    let service = start(&format!("serve --store memory --remote brief={}/", agent.address)).await?;

    // It mostly waits, but must not wait for the others.
    let (runtime, url) = (tokio::runtime::Handle::current(), agent.address.clone());
    let slow = spawn_blocking(move || runtime.block_on(connections::slow_headers(&url)));
    requests::of_a2a(&agent.address).await?;
    requests::of_the_custom_entry(&service.address).await?;
    files::all().await?;
    connections::too_many(&crowded.address).await?;
    slow.await??;
    for server in [agent, crowded, service] {
        let peak = status_kib(server.id().context("a server has ended")?, "VmHWM")?;
        ensure!(peak < MOST_MEMORY_KIB, "a server took {peak} KiB");
        println!("A server peaked at {} MiB.", peak >> 10);
    }
    Ok(())
}

/// With the soft limit on descriptors that most systems give a process.
async fn start(a2at: &Path, folder: &Path, arguments: &str) -> anyhow::Result<Peer> {
    let mut command = Command::new("sh");
    command.current_dir(folder).args(["-c", r#"ulimit -Sn 1024 && exec "$0" "$@""#]).arg(a2at);
    Peer::start(command.args(arguments.split(' ')).args(["--listen", "127.0.0.1:0"])).await
}

/// `attempt` must work at the first size, and at the second be refused with `words`.
async fn edge(
    name: &str,
    [under, over]: [usize; 2],
    words: &str,
    attempt: impl AsyncFn(usize) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let in_time = async |size| {
        timeout(MOST_TIME, attempt(size)).await.map_err(|_| anyhow!("{name}: {size} hangs"))
    };
    in_time(under).await?.with_context(|| format!("{name}: {under} is refused"))?;
    let refusal = in_time(over).await?.err().with_context(|| format!("{name}: {over} passes"))?;
    let refusal = format!("{refusal:#}");
    ensure!(refusal.contains(words), "{name}: {over} is refused without {words:?}: {refusal:.500}");
    println!("{name}: {under} passes, {over} is refused");
    Ok(())
}

const MOST_TIME: Duration = Duration::from_mins(2);
const MOST_MEMORY_KIB: usize = 768 << 10;
