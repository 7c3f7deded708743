//! One measurement of one contender, in a fresh process.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Context;
use bench_common::{Binding, Cost};

use crate::call::{Call, Shape};
use crate::load::{self, Lane};
use crate::process::{Core, Invocation, Process, Program, Programs};

#[derive(Clone, Debug)]
pub enum Trial {
    /// A server under load.
    Server { server: Invocation, binding: Binding, shape: Shape, gauge: Gauge, bare: bool },
    /// A program that measures itself, in CPU time or else in elapsed time.
    Job { job: Invocation, elapsed: bool },
    /// The sum of several costs.
    Sum(Vec<Trial>),
}

#[derive(Clone, Copy, Debug)]
pub enum Gauge {
    /// Microseconds for each call, with this many in flight.
    Cpu(usize),
    /// Microseconds for each chunk of a stream, one stream at a time.
    CpuPerChunk(usize),
    /// KiB for each open stream.
    IdleStream,
    /// KiB for each finished task.
    RetainedTask,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub cost: f64,
    per_second: Option<f64>,
    p99: Option<Duration>,
    resident_kib: Option<f64>,
}

impl Trial {
    pub async fn run(&self, programs: &Programs) -> anyhow::Result<Sample> {
        let agent = Invocation(Program::Ours, "server jsonrpc burst 1".into());
        let agent = programs.start(&agent, Core::Load, "").await?;
        let url = format!("http://{}/", agent.endpoint().0);
        tokio::time::timeout(PATIENCE, self.sample(programs, &url)).await.context("too slow")?
    }

    async fn sample(&self, programs: &Programs, url: &str) -> anyhow::Result<Sample> {
        match self {
            Self::Server { server, binding, shape, gauge, bare } => {
                let server = programs.start(server, Core::Measured, url).await?;
                let call = Call::new(*binding, *shape, *bare);
                let sample = match *gauge {
                    Gauge::Cpu(lanes) => cpu(&server, &call, lanes).await?,
                    Gauge::CpuPerChunk(chunks) => {
                        let stream = cpu(&server, &call, 1).await?;
                        Sample { cost: stream.cost / chunks as f64, ..stream }
                    }
                    Gauge::IdleStream => idle_stream(&server, &call).await?,
                    Gauge::RetainedTask => retained_task(&server, &call).await?,
                };
                Ok(Sample { resident_kib: Some(server.resident_kib()?), ..sample })
            }
            Self::Job { job, elapsed } => {
                let job = programs.start(job, Core::Measured, url).await?;
                let Cost { operations, cpu_seconds, wall_seconds, p99_seconds, resident_kib } =
                    serde_json::from_str(&job.first_line)?;
                let seconds = if *elapsed { wall_seconds } else { cpu_seconds };
                let per_second = Some(operations as f64 / wall_seconds);
                Ok(Sample {
                    cost: seconds * 1e6 / operations as f64,
                    per_second,
                    p99: Some(Duration::from_secs_f64(p99_seconds)),
                    resident_kib: Some(resident_kib as f64),
                })
            }
            Self::Sum(trials) => {
                let mut sum = Sample::default();
                for trial in trials {
                    sum.cost += Box::pin(trial.sample(programs, url)).await?.cost;
                }
                Ok(sum)
            }
        }
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>11.2}", self.cost)?;
        if let Some(per_second) = self.per_second {
            write!(f, "{per_second:>11.0}/s")?;
        }
        if let Some(p99) = self.p99 {
            write!(f, "  p99{:>9.2} ms", p99.as_secs_f64() * 1e3)?;
        }
        match self.resident_kib {
            Some(kib) => write!(f, "{:>8.0} MiB", kib / 1024.0),
            None => Ok(()),
        }
    }
}

async fn cpu(server: &Process, call: &Call, lanes: usize) -> anyhow::Result<Sample> {
    let mut lanes = Lane::open(server, call, lanes).await?;
    lanes[0].check_in_full().await?;
    let warming = Instant::now();
    load::repeat(&mut lanes, |_| warming.elapsed() < Duration::from_millis(300)).await?;
    let (cpu, start) = (server.cpu_seconds()?, Instant::now());
    let latencies =
        load::repeat(&mut lanes, |_| start.elapsed() < Duration::from_millis(1500)).await?;
    let calls = latencies.len() as f64;
    Ok(Sample {
        cost: (server.cpu_seconds()? - cpu) * 1e6 / calls,
        per_second: Some(calls / start.elapsed().as_secs_f64()),
        p99: Some(latencies[latencies.len() * 99 / 100]),
        resident_kib: None,
    })
}

async fn idle_stream(server: &Process, call: &Call) -> anyhow::Result<Sample> {
    let mut held = Vec::new();
    let mut resident = Vec::new();
    // The first batch pays for what is set up once. One peer refuses more than 1,024 streams.
    for batch in [100, 900] {
        for mut lane in Lane::open(server, call, batch).await? {
            held.push((lane.hold_stream().await?, lane));
        }
        resident.push(server.resident_kib()?);
    }
    Ok(Sample { cost: (resident[1] - resident[0]) / 900.0, ..Sample::default() })
}

async fn retained_task(server: &Process, call: &Call) -> anyhow::Result<Sample> {
    let mut lanes = Lane::open(server, call, 4).await?;
    // Together below every contender's default bound on retained tasks.
    load::repeat(&mut lanes, |calls| calls < 250).await?;
    let before = server.resident_kib()?;
    let tasks = load::repeat(&mut lanes, |calls| calls < 2000).await?.len();
    Ok(Sample { cost: (server.resident_kib()? - before) / tasks as f64, ..Sample::default() })
}

const PATIENCE: Duration = Duration::from_secs(60);
