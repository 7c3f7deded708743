//! `a2at check`.

use std::path::PathBuf;

use a2a_files::{Document, Problems};

use crate::exit::{Exit, Outcome};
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
    let mut failed = args.print(&problems)?;
    for path in &args.workflows {
        let (_, problems) = checker.check(Document::read(path));
        if args.print(&problems)? {
            failed = true;
        } else if !args.json {
            say!("{}: ok", one_line(&path.to_string_lossy()))?;
        }
    }
    Ok(if failed { Exit::BadInput } else { Exit::Success })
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
