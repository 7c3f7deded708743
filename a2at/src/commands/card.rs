//! `a2at card`.

use crate::exit::Outcome;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) async fn run(_args: Args) -> Outcome {
    Err(anyhow::anyhow!("`a2at card` is not built yet").into())
}
