//! `a2at console`.

use crate::exit::Outcome;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) async fn run(_args: Args) -> Outcome {
    Err(anyhow::anyhow!("`a2at console` is not built yet").into())
}
