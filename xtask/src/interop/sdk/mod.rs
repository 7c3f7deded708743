//! The official Python SDK as client and server, in 1.0 and 0.3.
//!
//! `interop/sdk/common.py` describes the agent that both sides run.

mod as_client;
mod as_server;

use std::path::Path;

use serde::de::DeserializeOwned;
use tokio::process::Command;

use crate::conformance::Report;
use crate::tools;

pub(super) async fn run(report: &mut Report) -> anyhow::Result<()> {
    let (current, older) = (tools::python("sdk")?, tools::python("sdk-v03")?);
    as_server::run(&current, &older, report).await?;
    as_client::run(&current, &older, report).await
}

fn script(python: &Path, name: &str) -> Command {
    let mut command = Command::new(python);
    command.arg("-B").arg(tools::root().join("interop/sdk").join(name)).kill_on_drop(true);
    command
}

fn fixture<T: DeserializeOwned>(name: &str) -> anyhow::Result<T> {
    Ok(serde_json::from_slice(&std::fs::read(tools::root().join("interop/sdk").join(name))?)?)
}

/// The pieces of the `chunks` script, as in `common.py`.
const CHUNKS: usize = 200;
