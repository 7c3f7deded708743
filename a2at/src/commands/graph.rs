//! `a2at graph`.

use std::path::PathBuf;

use workflow_engine::psop::CheckedWorkflow;

use crate::exit::{Exit, Failure, Outcome};
use crate::terminal::{plain, say, say_json};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A PSOP file, in JSON or YAML.
    workflow: PathBuf,
    /// Prints `{"mermaid": ...}`.
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Outcome {
    let mermaid = CheckedWorkflow::load(&args.workflow).map_err(Failure::bad_input)?.to_mermaid();
    if args.json {
        say_json(&serde_json::json!({ "mermaid": mermaid }))?;
    } else {
        say!("{}", plain(mermaid.trim_end()))?;
    }
    Ok(Exit::Success)
}
