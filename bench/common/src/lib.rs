//! What every contender shares: the allocator, the agent's script, and how a job is measured.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How a server is started.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Serve {
    #[arg(value_enum)]
    pub binding: Binding,
    #[arg(value_enum)]
    pub pace: Pace,
    /// How many times the agent repeats the message's parts, as chunks of one artifact.
    pub chunks: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Binding {
    Jsonrpc,
    Rest,
    Grpc,
}

/// What the agent does between WORKING and COMPLETED.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Pace {
    /// Emits its chunks without a pause.
    Burst,
    /// Lets the server run before each chunk, so that each is written alone.
    Paced,
    /// Never goes on.
    Idle,
}

impl Pace {
    pub async fn before_chunk(self) {
        match self {
            Self::Burst => {}
            Self::Paced => tokio::task::yield_now().await,
            Self::Idle => std::future::pending().await,
        }
    }
}

/// Runs `work` on a worker of tokio's default runtime, which has one worker on one core.
pub fn run(work: impl Future<Output = anyhow::Result<()>> + Send + 'static) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    runtime.block_on(runtime.spawn(work))?
}

/// Binds a free loopback port and prints its address for the driver.
pub async fn listen() -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    Ok(listener)
}

/// The 200 bytes of an ordinary message.
pub fn text() -> String {
    "Port 7 of site A is down. ".chars().cycle().take(200).collect()
}

/// A data part of about `kib` KiB, and the number of readings in it.
pub fn readings(kib: usize) -> (Value, usize) {
    let reading = |at: usize| {
        let port = format!("port-{at:06}");
        json!({ "port": port, "dBm": -31.5, "up": true, "errors": at % 1000 })
    };
    let count = kib * 1024 / (reading(999).to_string().len() + 1);
    (json!({ "readings": Vec::from_iter((0..count).map(reading)) }), count)
}

/// A folder beside the binaries, since the system's temporary one may be in memory.
pub fn scratch() -> std::io::Result<TempDir> {
    tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))
}

/// What a job cost.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cost {
    pub operations: u64,
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    /// Of a round, which for the engine is a whole run.
    pub p99_seconds: f64,
    pub resident_kib: u64,
}

impl Cost {
    /// Prints it for the driver, as one line of JSON.
    pub fn print(self) -> anyhow::Result<()> {
        println!("{}", serde_json::to_string(&self)?);
        Ok(())
    }
}

/// Repeats `round`, which returns how many operations it did, on `lanes` at once for about a
/// second after a warm-up.
pub async fn measure<F>(lanes: usize, round: impl Fn() -> F) -> anyhow::Result<Cost>
where
    F: Future<Output = anyhow::Result<u64>> + Send + 'static,
{
    repeat(lanes, Duration::from_millis(200), &round).await?;
    let (cpu, wall) = (cpu_time()?, Instant::now());
    let mut rounds = repeat(lanes, Duration::from_secs(1), &round).await?;
    let (cpu, wall) = (cpu_time()? - cpu, wall.elapsed());
    rounds.sort_unstable();
    Ok(Cost {
        operations: rounds.iter().map(|(_, operations)| operations).sum(),
        cpu_seconds: cpu.as_secs_f64(),
        wall_seconds: wall.as_secs_f64(),
        p99_seconds: rounds[rounds.len() * 99 / 100].0.as_secs_f64(),
        resident_kib: procfs::process::Process::myself()?.status()?.vmrss.unwrap_or_default(),
    })
}

/// The time and the operations of each round.
async fn repeat<F>(
    lanes: usize,
    period: Duration,
    round: &impl Fn() -> F,
) -> anyhow::Result<Vec<(Duration, u64)>>
where
    F: Future<Output = anyhow::Result<u64>> + Send + 'static,
{
    let end = Instant::now() + period;
    let lane = |_| async move {
        let (mut rounds, mut now) = (Vec::new(), Instant::now());
        while rounds.is_empty() || now < end {
            let operations = round().await?;
            let start = std::mem::replace(&mut now, Instant::now());
            rounds.push((now - start, operations));
        }
        anyhow::Ok(rounds)
    };
    Ok(try_join_all((0..lanes).map(lane)).await?.concat())
}

fn cpu_time() -> anyhow::Result<Duration> {
    Ok(clock_gettime(ClockId::ProcessCPUTime).try_into()?)
}
