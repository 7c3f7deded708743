//! `a2at completions`.

use std::io::Write;

use clap::CommandFactory;

use crate::exit::{Exit, Outcome};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

pub(crate) fn run(args: Args) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "a2at", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(Exit::Success)
}
