//! `a2at prune`.

use std::time::Duration;

use crate::exit::{Exit, Outcome};
use crate::options::state::StateOptions;
use crate::terminal::{say, say_json};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Deletes the finished runs that ended longer ago than this, such as `30d` or `12h`.
    #[arg(long, value_name = "AGE", default_value = "30d", value_parser = humantime::parse_duration)]
    older_than: Duration,
    #[command(flatten)]
    state: StateOptions,
    /// Prints `{"pruned": N}`.
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let pruned = args.state.existing_runs()?.prune(args.older_than).await?;
    if args.json {
        say_json(&serde_json::json!({ "pruned": pruned }))?;
    } else {
        say!("Finished runs deleted: {pruned}")?;
    }
    Ok(Exit::Success)
}
