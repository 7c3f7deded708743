//! Seeded runs over a faulty network, each of which must end in a true state.
//!
//! A seed fixes the work and the faults, not the timing. So what is checked holds at any pace.

mod engine;
mod gateway;
mod planner;
mod process;
mod proxy;
mod remote;
mod served;
mod service;
mod stubborn;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Display, Write};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{anyhow, ensure};
use fastrand::Rng;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::time::timeout;
use tracing_subscriber::util::SubscriberInitExt;

use super::warnings::Warnings;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// How many runs to make.
    #[arg(long, default_value_t = 300)]
    runs: u64,
    /// The seed of the first run. The others count up from it.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How far apart the seeds are. The service gets those that 5 divides, the engine the rest.
    #[arg(long, default_value_t = 1)]
    step: u64,
    /// How many go on at once.
    #[arg(long, default_value_t = 24, value_parser = clap::value_parser!(u16).range(1..))]
    at_once: u16,
}

pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    crate::suites::require("redis-server")?;
    WARNINGS.subscriber("cannot cancel").init();
    let seeds =
        (0..options.runs).map(|run| options.seed.wrapping_add(run.wrapping_mul(options.step)));
    let runs = stream::iter(seeds).map(|seed| tokio::spawn(one(seed)));
    let mut runs = runs.buffer_unordered(options.at_once.into()).enumerate();
    let (mut tally, mut untrue) = (BTreeMap::<String, u64>::new(), 0);
    while let Some((done, run)) = runs.next().await {
        match run? {
            Ok(notes) => notes.into_iter().for_each(|note| *tally.entry(note).or_default() += 1),
            Err(error) => {
                untrue += 1;
                println!("{error:#}\n");
            }
        }
        if done % 1000 == 999 {
            println!("{} runs, {untrue} untrue", done + 1);
        }
    }
    tally.iter().for_each(|(note, runs)| println!("{runs:>7}  {note}"));
    ensure!(untrue == 0, "{untrue} of {} runs ended in an untrue state", options.runs);
    // Failing everything would be true too.
    for needed in ["engine: succeeded", "service: succeeded"] {
        let is_fair = options.runs >= 200 && options.step == 1;
        ensure!(!is_fair || tally.contains_key(needed), "no run ended as {needed:?}");
    }
    println!("All {} runs ended in a true state.", options.runs);
    Ok(())
}

/// Gives the faults that struck, and how the run ended.
async fn one(seed: u64) -> anyhow::Result<BTreeSet<String>> {
    let (rng, diary) = (Rng::with_seed(seed), Diary::default());
    let run = async {
        if seed.is_multiple_of(5) {
            service::run(rng, &diary).await
        } else {
            engine::run(rng, &diary).await
        }
    };
    let verdict = timeout(PATIENCE * 3, run).await.unwrap_or_else(|_| Err(anyhow!("hang")));
    let Pages { notes, story } = std::mem::take(&mut *diary.0.lock());
    verdict.map(|()| notes).map_err(|error| anyhow!("--seed {seed}: {error:#}\n  {story}"))
}

/// What happened in one run.
#[derive(Clone, Default)]
struct Diary(Arc<Mutex<Pages>>);

#[derive(Default)]
struct Pages {
    notes: BTreeSet<String>,
    story: String,
}

impl Diary {
    /// Records a fault or an ending, for the tally.
    fn note(&self, what: impl Display) {
        self.tell(&what);
        self.0.lock().notes.insert(what.to_string());
    }

    /// Records what only matters if the run ends untrue.
    fn tell(&self, what: impl Display) {
        let _ = write!(self.0.lock().story, "{what}; ");
    }

    fn has(&self, note: &str) -> bool {
        self.0.lock().notes.contains(note)
    }

    fn is_blank(&self) -> bool {
        self.0.lock().notes.is_empty()
    }
}

/// Those of all runs.
static WARNINGS: LazyLock<Warnings> = LazyLock::new(Warnings::default);

/// The deadline of a task that may never be heard of again.
const SHORT_DEADLINE: Duration = Duration::from_secs(2);
/// Longer than anything takes that is not stuck.
const PATIENCE: Duration = Duration::from_secs(60);
