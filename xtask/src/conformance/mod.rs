//! Runs outside corpora against the product.

mod cards;
mod engine;
mod psop;
mod service;
mod vectors;

use std::path::Path;

use anyhow::{Context, ensure};
use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Corpus {
    /// The engine's cases.
    Engine,
    /// The A2A-T vectors.
    Vectors,
    /// Real agent cards.
    Cards,
    /// Real workflows.
    Psop,
    /// Recorded exchanges with the upstream service.
    Service,
}

impl Corpus {
    fn file_name(self) -> &'static str {
        match self {
            Self::Engine => "engine-cases.jsonl",
            Self::Vectors => "a2a-t-vectors.jsonl",
            Self::Cards => "cards",
            Self::Psop => "psop",
            Self::Service => "service",
        }
    }

    async fn run(self, path: &Path, report: &mut Report) -> anyhow::Result<()> {
        match self {
            Self::Engine => engine::run(path, report).await,
            Self::Vectors => vectors::run(path, report).await,
            Self::Cards => cards::run(path, report).await,
            Self::Psop => psop::run(path, report).await,
            Self::Service => service::run(path, report).await,
        }
    }
}

pub(crate) async fn run(folder: &Path, only: Option<Corpus>) -> anyhow::Result<()> {
    let mut report = Report::default();
    for corpus in Corpus::value_variants().iter().filter(|it| only.is_none_or(|only| only == **it))
    {
        let (name, before) = (corpus.file_name(), report.passed + report.failed);
        let path = folder.join(name);
        if path.exists() {
            corpus.run(&path, &mut report).await.with_context(|| path.display().to_string())?;
            let cases = report.passed + report.failed - before;
            ensure!(cases > 0, "{} holds no cases", path.display());
            println!("{name}: {cases} cases");
        } else {
            println!("{name}: not in {}", folder.display());
        }
    }
    ensure!(report.passed + report.failed > 0, "{} holds no corpus", folder.display());
    report.finish()
}

/// Counts cases and lists the ones that fail.
#[derive(Debug, Default)]
pub(crate) struct Report {
    passed: usize,
    failed: usize,
}

impl Report {
    pub(crate) fn record(&mut self, case: &str, outcome: anyhow::Result<()>) {
        match outcome {
            Ok(()) => self.passed += 1,
            Err(error) => {
                self.failed += 1;
                println!("FAILED {case}: {error:#}");
            }
        }
    }

    /// Prints the totals as the last line of the output.
    pub(crate) fn finish(self) -> anyhow::Result<()> {
        println!("{} passed, {} failed", self.passed, self.failed);
        if self.failed > 0 {
            std::process::exit(1);
        }
        Ok(())
    }
}
