//! `a2at cancel`.

use workflow_engine::Command;
use workflow_engine::journal::RunStatus;

use super::resume::Continuation;
use crate::exit::{Exit, Outcome};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    stored: Continuation,
    #[cfg(feature = "temporal")]
    #[command(flatten)]
    temporal: crate::temporal::TemporalOptions,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let run = args.stored;
    #[cfg(feature = "temporal")]
    if let Some(remote) = args.temporal.connect().await? {
        return run.on_temporal(&remote)?.cancel().await;
    }
    let (runs, mut stored) = run.read().await?;
    let exit = run.go_on(&runs, &stored, Some(Command::Cancel)).await?;
    stored.refresh().await?;
    // To this command a cancelled run is the success.
    Ok(if stored.summary().status == RunStatus::Cancelled { Exit::Success } else { exit })
}
