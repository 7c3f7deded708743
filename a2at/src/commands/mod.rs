//! One module for each command.

mod card;
mod mock;
mod search;
mod secret;
mod send;
mod serve;
mod task;

use crate::exit::Outcome;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Shows an agent's card.
    Card(card::Args),
    /// Sends a message to an agent.
    Send(send::Args),
    /// Reads, follows or cancels an agent's tasks.
    Task(task::Args),
    /// Serves scripted agents.
    Mock(mock::Args),
    /// Runs the A2A service.
    Serve(serve::Args),
    /// Finds workflows in an orchestration center.
    Search(search::Args),
    /// Makes keys and encrypts values for a credentials file.
    Secret(secret::Args),
}

impl Command {
    pub(crate) async fn run(self) -> Outcome {
        match self {
            Self::Card(args) => card::run(args).await,
            Self::Send(args) => send::run(args).await,
            Self::Task(args) => task::run(args).await,
            Self::Mock(args) => mock::run(args).await,
            Self::Serve(args) => serve::run(args).await,
            Self::Search(args) => search::run(args).await,
            Self::Secret(args) => secret::run(args).await,
        }
    }
}
