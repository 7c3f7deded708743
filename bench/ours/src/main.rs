//! Our side of each comparison, with default settings and through the public API.

mod engine;
mod stack;

use bench_common::Serve;
use clap::Parser;

#[derive(Debug, Parser)]
enum Contender {
    Server(Serve),
    /// Serves the A2A service, which hands every message to the agent at `url`.
    Service {
        url: String,
    },
    Client {
        url: String,
        #[arg(long)]
        stream: bool,
    },
    /// Runs a workflow of local steps.
    Local {
        #[arg(value_enum)]
        graph: engine::Graph,
        steps: usize,
    },
    /// Runs several workflows at once, each of parallel remote tasks.
    Remote {
        url: String,
        steps: usize,
        runs: usize,
        #[arg(long)]
        journal: bool,
    },
}

fn main() -> anyhow::Result<()> {
    let contender = Contender::parse();
    bench_common::run(async move {
        match contender {
            Contender::Server(serve) => stack::serve(serve).await,
            Contender::Service { url } => stack::delegate(&url).await,
            Contender::Client { url, stream } => stack::call(&url, stream).await,
            Contender::Local { graph, steps } => engine::local(graph, steps).await?.print(),
            Contender::Remote { url, steps, runs, journal } => {
                engine::remote(&url, steps, runs, journal).await?.print()
            }
        }
    })
}
