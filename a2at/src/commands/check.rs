//! `a2at check`.

use std::path::PathBuf;

use a2a_files::{Document, Problem, Problems};
use a2a_spec::{AgentCard, Connector};

use crate::exit::{Exit, Failure, Outcome};
use crate::host::PinnedFile;
use crate::options::connect::ConnectOptions;
use crate::options::host::CardOptions;
use crate::terminal::{note, one_line, plain, say, say_json_lines};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// PSOP files, in JSON or YAML.
    #[arg(required = true)]
    workflows: Vec<PathBuf>,
    /// Also finds bad rules in this policy, and conditions that it does not cover.
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Prints one JSON line for each problem.
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "To check agent names and skills too")]
    agents: CardOptions,
    #[command(flatten)]
    connect: ConnectOptions,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let mut problems = Problems::new();
    let mut setup = args.agents.setup(&args.connect, &mut problems).await?;
    setup.policy = args.policy.as_deref().and_then(|path| PinnedFile::read(path, &mut problems));
    let checker = setup.checker(!args.agents.is_empty(), &mut problems);
    let connector = args.connect.connector().map_err(Failure::bad_input)?;
    problems.extend(setup.cards.iter().filter_map(|card| obstacle(card, &*connector)));
    let mut failed = args.print(&problems)?;
    for path in &args.workflows {
        let (workflow, mut problems) = checker.check(Document::read(path));
        let registered = workflow.iter().flat_map(|workflow| checker.registered_for(workflow));
        problems.extend(registered.filter_map(|card| obstacle(card, &*connector)));
        if args.print(&problems)? {
            failed = true;
        } else if !args.json {
            say!("{}: ok", one_line(&path.to_string_lossy()))?;
        }
    }
    Ok(if failed { Exit::BadInput } else { Exit::Success })
}

/// Why `run` could not call the agent. Connecting opens no connection yet.
fn obstacle(card: &AgentCard, connector: &dyn Connector) -> Option<Problem> {
    let error = connector.connect(card).err()?;
    Some(Problem::new("unusable_card", format!("cannot use agent `{}`: {error}", card.name)))
}

impl Args {
    /// Returns whether any of the problems is an error.
    fn print(&self, problems: &Problems) -> std::io::Result<bool> {
        if self.json {
            say_json_lines(problems.iter())?;
        } else if !problems.is_empty() {
            note!("{}", plain(&problems.to_string()));
        }
        Ok(problems.has_errors())
    }
}
