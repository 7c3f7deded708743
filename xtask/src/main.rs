//! Chores of the workspace: `cargo xtask --help`.

mod bench;
mod browser;
mod conformance;
mod faults;
mod features;
mod interop;
mod licenses;
mod lint;
mod packages;
mod readme;
mod runs;
mod schemas;
mod suites;
mod temporal;
mod tools;

use std::path::PathBuf;

use clap::Parser;

#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Writes the JSON Schemas in `schemas/`.
    Schemas {
        /// Writes nothing, and fails if they are stale.
        #[arg(long)]
        check: bool,
    },
    /// Runs the corpora found in a folder.
    Conformance {
        /// The folder that holds the corpora.
        folder: PathBuf,
        /// Runs only this corpus.
        #[arg(long)]
        only: Option<conformance::Corpus>,
    },
    /// Runs us against Python peers. Needs `python3`, 3.12 or newer.
    Interop {
        /// Runs only this suite.
        only: Option<interop::Suite>,
    },
    /// Runs the tests that need `redis-server`.
    Redis,
    /// Runs the tests that need `temporal`.
    Temporal {
        /// A folder of corpora, whose engine cases are then run too.
        folder: Option<PathBuf>,
    },
    /// Drives the web console in a browser. Needs `chromium` and `npm`.
    Browser,
    /// Runs the engine and the service over a faulty network. Needs `redis-server`.
    Faults(faults::network::Options),
    /// Feeds the parsers with mutated input.
    Fuzz(faults::fuzz::Options),
    /// Tries the default limits just under and just over.
    Limits(faults::limits::Options),
    /// Serves slow readers and vanishing clients, and checks that memory and descriptors stay flat.
    Soak(faults::soak::Options),
    /// Lints and type-checks the code that is not Rust. Needs `python3` and `npm`.
    Lint,
    /// Builds each Cargo feature alone.
    Features,
    /// Runs the README's commands and the examples, and follows the manual's links. Needs `curl`
    /// and `python3`.
    Readme,
    /// Packages the crates, and builds on the packages as users would.
    Packages {
        /// What to do after packaging.
        trials: Vec<packages::Trial>,
    },
    /// Checks the licences of all dependencies. Needs `cargo-deny`.
    Licenses,
    /// Measures us beside other stacks. Needs Linux, two cores and `python3`, 3.12 or newer.
    ///
    /// `bench survey` times each feature at two sizes instead, and needs `redis-server`.
    Bench {
        /// Part of the name of the rows to run, and `--rounds N`.
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Schemas { check } => schemas::run(check),
        Chore::Conformance { folder, only } => conformance::run(&folder, only).await,
        Chore::Interop { only } => interop::run(only).await,
        Chore::Redis => suites::run("redis", "redis-server", &[]),
        Chore::Temporal { folder } => temporal::run(folder.as_deref()),
        Chore::Browser => browser::run(),
        Chore::Faults(options) => faults::network::run(options).await,
        Chore::Fuzz(options) => faults::fuzz::run(options),
        Chore::Limits(options) => faults::limits::run(options).await,
        Chore::Soak(options) => faults::soak::run(options).await,
        Chore::Lint => lint::run(),
        Chore::Features => features::run(),
        Chore::Readme => readme::run().await,
        Chore::Packages { trials } => packages::run(&trials).await,
        Chore::Licenses => licenses::run(),
        Chore::Bench { arguments } => bench::run(&arguments),
    }
}
