//! Chores of the workspace: `cargo xtask --help`.

mod conformance;
mod interop;
mod tools;

use std::path::PathBuf;

use clap::Parser;

#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Runs the corpora found in a folder.
    Conformance {
        /// The folder that holds the corpora.
        folder: PathBuf,
        /// Runs only this corpus.
        #[arg(long)]
        only: Option<conformance::Corpus>,
    },
    /// Runs us against Python peers. Needs `python3` with `venv`.
    Interop {
        /// Runs only this suite.
        only: Option<interop::Suite>,
    },
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Conformance { folder, only } => conformance::run(&folder, only).await,
        Chore::Interop { only } => interop::run(only).await,
    }
}
