//! Runs us against Python peers.

mod negotiation;
mod sdk;
mod secrets;
mod workflow;

use clap::ValueEnum;

use crate::conformance::Report;
use crate::suites;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Suite {
    /// The official Python SDK as client and server, in 1.0 and 0.3.
    Sdk,
    /// A workflow against agents built on the official Python SDK.
    Workflow,
    /// Negotiation-T with the upstream Python engine and SDK.
    Negotiation,
    /// Encrypted values, read by the upstream Python engine.
    Secrets,
    /// The example of a host in Python, on `--callbacks`.
    Callbacks,
}

pub(crate) async fn run(only: Option<Suite>) -> anyhow::Result<()> {
    let mut report = Report::default();
    for suite in Suite::value_variants().iter().filter(|it| only.is_none_or(|only| only == **it)) {
        match suite {
            Suite::Sdk => sdk::run(&mut report).await?,
            Suite::Workflow => workflow::run(&mut report).await?,
            Suite::Negotiation => negotiation::run(&mut report).await?,
            Suite::Secrets => secrets::run(&mut report).await?,
            Suite::Callbacks => {
                report.record("the Python host", suites::run("python", "python3", &[]))
            }
        }
    }
    report.finish()
}
