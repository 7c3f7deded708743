//! `a2at serve` under clients that read slowly, stop reading or vanish.

mod visitors;

use std::sync::Arc;
use std::time::Duration;

use a2a_mock::{Mock, Script};
use anyhow::{Context, ensure};
use serde_json::json;
use tokio::process::Command;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use self::visitors::{Site, Visitor};
use super::status_kib;
use crate::tools::{self, Peer};

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// How long clients keep coming.
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(4..))]
    minutes: u64,
    /// New clients a second.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
}

pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    let steps = json!([{ "chunks": { "texts": ["a", "b", "c"], "every": "300ms" } }]);
    let script = json!({ "agents": [{ "name": "Remote", "steps": steps }] });
    let remote = Mock::serve(serde_json::from_str::<Script>(&script.to_string())?).await?;
    // The service keeps its tasks in SQLite there, so that what it retains is not in its memory.
    let folder = tempfile::tempdir()?;
    let mut command = Command::new(tools::a2at()?);
    command.current_dir(&folder).args(["serve", "--listen", "127.0.0.1:0", "--remote"]);
    command.arg(format!("remote={}", remote.cards()[0].supported_interfaces[0].url));
    let server = Peer::start(&mut command).await?;
    let site = Arc::new(Site::prepare(&server.address).await?);
    let at_rest = Usage::of(&server)?;

    let (began, mut rng) = (Instant::now(), fastrand::Rng::with_seed(0));
    let mut arrivals = interval(Duration::from_secs(1) / options.rate);
    arrivals.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let (mut reports, mut samples) = (interval(Duration::from_mins(1)), Vec::new());
    let (mut visits, mut count) = (JoinSet::new(), 0);
    while began.elapsed() < Duration::from_mins(options.minutes) {
        tokio::select! {
            Some(visit) = visits.join_next() => visit??,
            _ = reports.tick() => {
                let minute = began.elapsed().as_secs() / 60;
                println!("{minute:>3} min: {:?} after {count} clients", Usage::of(&server)?);
            }
            _ = arrivals.tick() => {
                count += 1;
                visits.spawn(Arc::clone(&site).visit(Visitor::pick(&mut rng), rng.fork()));
                if began.elapsed() > LONGEST_STAY {
                    samples.push(Usage::of(&server)?);
                }
            }
        }
    }

    let (earlier, later) = samples.split_at(samples.len() / 2);
    let (earlier, later) = (Usage::median(earlier)?, Usage::median(later)?);
    println!("Medians after the warm-up: first half {earlier:?}, second half {later:?}");
    ensure!(later.resident_kib <= earlier.resident_kib * 11 / 10, "memory grew by over a tenth");
    ensure!(later.descriptors <= earlier.descriptors * 5 / 4 + SLACK, "descriptors grew");

    // Those who stopped reading or writing are still there, so it is the server that must let go.
    let deadline = Instant::now() + LONGEST_STAY;
    while Usage::of(&server)?.descriptors > at_rest.descriptors + SLACK {
        ensure!(Instant::now() < deadline, "{:?} is left of {at_rest:?}", Usage::of(&server)?);
        sleep(Duration::from_secs(1)).await;
    }
    println!("At rest: {at_rest:?} before {count} clients, {:?} after", Usage::of(&server)?);
    Ok(())
}

#[derive(Clone, Copy, Debug)]
struct Usage {
    resident_kib: usize,
    descriptors: usize,
}

impl Usage {
    fn of(server: &Peer) -> anyhow::Result<Self> {
        let process = server.id().context("the server has ended")?;
        let descriptors = std::fs::read_dir(format!("/proc/{process}/fd"))?.count();
        Ok(Self { resident_kib: status_kib(process, "VmRSS")?, descriptors })
    }

    fn median(samples: &[Self]) -> anyhow::Result<Self> {
        let median = |figure: fn(&Self) -> usize| {
            let mut figures = Vec::from_iter(samples.iter().map(figure));
            figures.sort_unstable();
            figures.get(figures.len() / 2).copied().context("no samples")
        };
        Ok(Self {
            resident_kib: median(|usage| usage.resident_kib)?,
            descriptors: median(|usage| usage.descriptors)?,
        })
    }
}

/// The listener's default timeouts have closed a useless connection by then.
const LONGEST_STAY: Duration = Duration::from_secs(150);
/// Descriptors that pools may keep.
const SLACK: usize = 4;
