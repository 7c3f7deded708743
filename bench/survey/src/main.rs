//! Times each feature on an ordinary input and on one ten times as large.

mod bindings;
mod command_line;
mod engine;
mod servers;
mod service;
mod stores;
mod templates;
mod webhooks;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use bench_common::Cost;
use clap::Parser;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

#[derive(Debug, Parser)]
struct Options {
    /// Runs only the cases whose name contains this.
    filter: Option<String>,
    /// The `a2at` binary.
    #[arg(long)]
    a2at: PathBuf,
}

fn main() -> anyhow::Result<()> {
    let Options { filter, a2at } = Options::parse();
    let a2at = std::path::absolute(a2at)?;
    let groups = [
        bindings::cases(),
        stores::cases(),
        webhooks::cases(),
        service::cases(),
        engine::cases(),
        templates::cases(),
        command_line::cases(&a2at),
        servers::cases(&a2at),
    ];
    let mut cases = Vec::from_iter(groups.into_iter().flatten());
    cases.retain(|case| case.name.contains(filter.as_deref().unwrap_or_default()));
    ensure!(!cases.is_empty(), "no case has that in its name");
    bench_common::run(async move {
        println!("Elapsed ms (and this process's CPU ms) for one operation at N, then at 10 N");
        for case in cases {
            case.report().await.context(case.name)?;
        }
        Ok(())
    })
}

/// Work whose amount depends on a size N.
struct Case {
    name: String,
    size: usize,
    measure: Box<dyn Fn(usize) -> BoxFuture<'static, anyhow::Result<Cost>> + Send + Sync>,
}

impl Case {
    fn new<F>(
        name: impl Into<String>,
        size: usize,
        measure: impl Fn(usize) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = anyhow::Result<Cost>> + Send + 'static,
    {
        Self { name: name.into(), size, measure: Box::new(move |size| measure(size).boxed()) }
    }

    async fn report(&self) -> anyhow::Result<()> {
        let each = |cost: Cost| {
            [cost.wall_seconds, cost.cpu_seconds].map(|all| all * 1e3 / cost.operations as f64)
        };
        let [small, small_cpu] = each((self.measure)(self.size).await?);
        let [large, large_cpu] = each((self.measure)(self.size * 10).await?);
        let growth = large / small;
        let verdict = if growth > MAX_GROWTH { "  GROWS FASTER THAN THE WORK" } else { "" };
        println!(
            "{:<50} N={:<6}{small:>9.3} ({small_cpu:>7.3}){large:>10.3} ({large_cpu:>8.3})\
             {growth:>6.1}x{verdict}",
            self.name, self.size
        );
        Ok(())
    }
}

/// Ten, with room for an input that no longer fits the processor's caches.
const MAX_GROWTH: f64 = 20.0;
