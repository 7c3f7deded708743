//! `a2at search`: finds workflows at the orchestration center.

use workflow_engine::centers::CenterError;

use crate::exit::{Exit, Failure, Outcome};
use crate::options::connect::{AgentOptions, CenterOptions};
use crate::terminal::{note, one_line, say, say_json};

#[derive(Debug, clap::Args)]
// The center is the only peer here, so its CA needs no prefix.
#[command(mut_arg("center-ca", |arg| arg.alias("ca")))]
pub(crate) struct Args {
    /// What the workflow should achieve
    intent: String,
    /// The orchestration center
    #[arg(long, value_name = "URL")]
    center: String,
    /// How many workflows to list, from 1 to 20
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: u8,
    /// Print each workflow as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: CenterOptions,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let center = args.connection.client(&args.center, &AgentOptions::default());
    let center = center.map_err(Failure::bad_input)?;
    let found = center.search(&args.intent, args.top).await.map_err(|error| match error {
        CenterError::InvalidInput(_) => Failure::bad_input(error),
        error => error.into(),
    })?;
    if found.is_empty() {
        note!("No workflow fits.");
    }
    for workflow in &found {
        if args.json {
            say_json(workflow)?;
            continue;
        }
        let (id, name) = (one_line(&workflow.workflow_id), one_line(&workflow.name));
        say!("{id}  {:.2}  {name}", workflow.score)?;
        if !workflow.description.is_empty() {
            say!("    {}", one_line(&workflow.description))?;
        }
    }
    Ok(Exit::Success)
}
