//! The default limits at their real size, just under and just over, with memory and time capped.
//!
//! Limits that can be set are also tried at a small size by the tests of their crates.

mod agents;
mod apart;
mod calling;
mod connections;
mod console;
mod content;
mod files;
mod listening;
mod logins;
mod requests;
mod runs;
mod service;
mod slow;
mod stores;
mod webhooks;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use clap::ValueEnum;
use rustix::process::{Resource, getrlimit, setrlimit};
use tempfile::TempDir;
use tokio::process::Command;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::{cap_memory, status_kib};
use crate::tools::{self, Peer};

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// Tries only these.
    areas: Vec<Area>,
    /// Also tries the limits that take minutes to reach. Needs `redis-server`.
    #[arg(long)]
    all: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Area {
    Listening,
    Wire,
    Calling,
    Files,
    Content,
    Agents,
    Stores,
    Runs,
    Logins,
    Service,
    Console,
}

pub(crate) async fn run(Options { areas, all }: Options) -> anyhow::Result<()> {
    let rig = Rig { a2at: tools::a2at()?, folder: tempfile::tempdir()?, all };
    cap_memory()?;
    let mut descriptors = getrlimit(Resource::Nofile);
    descriptors.current = descriptors.maximum;
    setrlimit(Resource::Nofile, descriptors)?;

    for area in if areas.is_empty() { Area::value_variants() } else { &areas } {
        match area {
            Area::Listening => listening::all().await?,
            Area::Wire => wire(&rig).await?,
            Area::Calling => calling::all().await?,
            Area::Files => files::all(&rig).await?,
            Area::Content => content::all().await?,
            Area::Agents => agents::all(&rig).await?,
            Area::Stores => stores::all(&rig).await?,
            Area::Runs => runs::all(&rig).await?,
            Area::Logins => logins::all().await?,
            Area::Service => service::all(&rig).await?,
            Area::Console => console::all(&rig).await?,
        }
    }
    if !rig.all {
        println!("The slowest limits were left out; --all tries them.");
    }
    Ok(())
}

async fn wire(rig: &Rig) -> anyhow::Result<()> {
    let script = "agents: [{name: Brief, steps: [{reply: ok}]}]";
    std::fs::write(rig.folder.path().join("agents.yaml"), script)?;
    let agent = rig.start("mock agents.yaml").await?;
    let crowded = rig.start("mock agents.yaml").await?;
    let serve = format!("serve --store memory --remote brief={}/", agent.address);
    let service = rig.start(&serve).await?;

    // It mostly waits, but must not wait for the others.
    let (runtime, url) = (tokio::runtime::Handle::current(), agent.address.clone());
    let slow = spawn_blocking(move || runtime.block_on(connections::slow_headers(&url)));
    requests::of_a2a(&agent.address).await?;
    requests::of_the_custom_entry(&service.address).await?;
    connections::too_many(&crowded.address).await?;
    slow.await??;
    [agent, crowded, service].iter().try_for_each(stayed_small)
}

/// What the trials share.
struct Rig {
    a2at: PathBuf,
    /// The working folder of the servers.
    folder: TempDir,
    /// Whether to try the slowest limits too.
    all: bool,
}

impl Rig {
    /// Starts `a2at` on a free port, with the soft limit on descriptors that most systems give.
    async fn start(&self, arguments: &str) -> anyhow::Result<Peer> {
        let mut command = Command::new("sh");
        command.current_dir(&self.folder).args(["-c", r#"ulimit -Sn 1024 && exec "$0" "$@""#]);
        command.arg(&self.a2at).args(arguments.split(' ')).args(["--listen", "127.0.0.1:0"]);
        Peer::start(&mut command).await
    }
}

fn stayed_small(server: &Peer) -> anyhow::Result<()> {
    let peak = status_kib(server.id().context("a server has ended")?, "VmHWM")?;
    ensure!(peak < MOST_MEMORY_KIB, "a server took {peak} KiB");
    println!("A server peaked at {} MiB.", peak >> 10);
    Ok(())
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
