//! Runs every contender on the same work, alternately, and prints the ratios.
//!
//! The contender under test has the first core to itself. Its load, or its remote agent, has the
//! second.

mod call;
mod load;
mod process;
mod rows;
mod trial;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Parser;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::process::Programs;
use crate::rows::Row;
use crate::trial::Sample;

#[derive(Debug, Parser)]
struct Options {
    /// Runs only the rows whose name contains this.
    filter: Option<String>,
    /// How many samples to take the median of.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// An interpreter that has the Python peers.
    #[arg(long)]
    python: PathBuf,
    /// Runs our contender alone, for a profiler to watch.
    #[arg(long)]
    alone: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let programs = Programs::new(options.python)?;
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;
    // Huge pages would round memory to 2 MiB, and stall a virtual machine. Children inherit this.
    rustix::thread::disable_transparent_huge_pages(true)?;

    let mut rows = rows::all();
    rows.retain(|row| row.name.contains(options.filter.as_deref().unwrap_or_default()));
    ensure!(!rows.is_empty(), "no row has that in its name");
    for mut row in rows {
        if options.alone {
            (row.rivals, row.floor) = (Vec::new(), None);
        }
        compare(&row, &programs, options.rounds).await.context(row.name)?;
    }
    Ok(())
}

async fn compare(row: &Row, programs: &Programs, rounds: u8) -> anyhow::Result<()> {
    let contenders = Vec::from_iter([&row.ours].into_iter().chain(&row.rivals).chain(&row.floor));
    let mut samples = Vec::from_iter(contenders.iter().map(|_| anyhow::Ok(Vec::new())));
    for _ in 0..rounds {
        for (contender, taken) in contenders.iter().zip(&mut samples) {
            let Ok(so_far) = taken else { continue };
            match contender.trial.run(programs).await {
                Ok(sample) => so_far.push(sample),
                Err(error) => *taken = Err(error),
            }
        }
    }

    println!("\n{} ({})", row.name, row.unit);
    let medians = Vec::from_iter(samples.into_iter().map(|taken| taken.map(median)));
    for (contender, median) in contenders.iter().zip(&medians) {
        match median {
            Ok(sample) => println!("  {:<28}{sample}", contender.name),
            Err(error) => println!("  {:<28}failed: {error:#}", contender.name),
        }
    }

    let cost = |at: usize| Some(medians.get(at)?.as_ref().ok()?.cost);
    let ours = cost(0).context("our own run failed")?;
    let rivals = (1..=row.rivals.len()).filter_map(|at| Some((cost(at)?, contenders[at].name)));
    let Some((best, rival)) = rivals.min_by(|left, right| left.0.total_cmp(&right.0)) else {
        println!("  no rival finished the work");
        return Ok(());
    };
    let floor = if row.above_floor { cost(contenders.len() - 1).context("no floor")? } else { 0.0 };
    let verdict = if (best - floor) >= row.target * (ours - floor) { "met" } else { "MISSED" };
    // Differences and not their ratio, since ours may be nothing or less.
    let above = format!(", {:.2} against {:.2} above the floor", ours - floor, best - floor);
    let above = if row.above_floor { &*above } else { "" };
    println!("  ratio {:.2}x to {rival}{above}, target {:.2}x: {verdict}", best / ours, row.target);
    Ok(())
}

fn median(mut samples: Vec<Sample>) -> Sample {
    samples.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    samples[samples.len() / 2]
}
