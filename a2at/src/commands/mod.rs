//! One module for each command.

mod answer;
mod cancel;
mod card;
mod check;
mod completions;
mod console;
mod graph;
mod init;
mod mock;
mod prune;
mod resume;
mod run;
mod runs;
mod search;
mod secret;
mod send;
mod serve;
mod show;
mod task;
#[cfg(feature = "temporal")]
mod worker;

use crate::exit::Outcome;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Runs a workflow against its agents.
    Run(Box<run::Args>),
    /// Finds every problem in workflows, without running them.
    Check(check::Args),
    /// Prints a workflow as a Mermaid diagram.
    Graph(graph::Args),
    /// Writes the example project.
    Init(init::Args),
    /// Lists stored runs.
    Runs(runs::Args),
    /// Shows what happened in a run, and why.
    Show(show::Args),
    /// Takes a stored run on from where it stopped.
    Resume(resume::Args),
    /// Answers a run's question, and takes the run on.
    Answer(answer::Args),
    /// Cancels a run and its remote tasks.
    Cancel(cancel::Args),
    /// Deletes old runs.
    Prune(prune::Args),
    /// Shows stored runs in a browser.
    Console(console::Args),
    /// Does the runs that `run --temporal` starts.
    #[cfg(feature = "temporal")]
    Worker(Box<worker::Args>),
    /// Shows an agent's card.
    Card(card::Args),
    /// Sends a message to an agent.
    Send(send::Args),
    /// Reads, follows or cancels an agent's tasks.
    Task(task::Args),
    /// Serves scripted agents.
    Mock(mock::Args),
    /// Runs the A2A service.
    Serve(Box<serve::Args>),
    /// Finds workflows in an orchestration center.
    Search(search::Args),
    /// Makes keys and encrypts values for a credentials file.
    Secret(secret::Args),
    /// Prints a completion script for a shell.
    Completions(completions::Args),
}

impl Command {
    pub(crate) async fn run(self) -> Outcome {
        match self {
            Self::Run(args) => run::run(*args).await,
            Self::Check(args) => check::run(args).await,
            Self::Graph(args) => graph::run(args),
            Self::Init(args) => init::run(args),
            Self::Runs(args) => runs::run(args).await,
            Self::Show(args) => show::run(args).await,
            Self::Resume(args) => resume::run(args).await,
            Self::Answer(args) => answer::run(args).await,
            Self::Cancel(args) => cancel::run(args).await,
            Self::Prune(args) => prune::run(args).await,
            Self::Console(args) => console::run(args).await,
            #[cfg(feature = "temporal")]
            Self::Worker(args) => worker::run(*args).await,
            Self::Card(args) => card::run(args).await,
            Self::Send(args) => send::run(args).await,
            Self::Task(args) => task::run(args).await,
            Self::Mock(args) => mock::run(args).await,
            Self::Serve(args) => serve::run(*args).await,
            Self::Search(args) => search::run(args).await,
            Self::Secret(args) => secret::run(args).await,
            Self::Completions(args) => completions::run(args),
        }
    }
}
