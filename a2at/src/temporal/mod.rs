//! Runs that are kept by Temporal and done by `a2at worker`.

mod follow;

use clap::builder::NonEmptyStringValueParser;
use workflow_temporal::{Error, Server, Temporal, TemporalRun};

pub(crate) use self::follow::Follower;
use crate::exit::Failure;
use crate::live::LiveOptions;
use crate::terminal::shell_word;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Temporal")]
pub(crate) struct TemporalOptions {
    /// The Temporal service: HOST:PORT, or https://HOST:PORT. A key is read from TEMPORAL_API_KEY.
    #[arg(long, value_name = "ADDR")]
    temporal: Option<String>,
    /// The namespace there.
    #[arg(long, value_name = "NAME", requires = "temporal", default_value = Server::NAMESPACE)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    namespace: String,
    /// Ties runs to the workers that have their agents and policy.
    #[arg(long, value_name = "NAME", requires = "temporal", default_value = Server::TASK_QUEUE)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    task_queue: String,
}

impl TemporalOptions {
    /// `None` without `--temporal`.
    pub(crate) async fn connect(&self) -> Result<Option<Remote>, Failure> {
        let Some(address) = &self.temporal else { return Ok(None) };
        let mut server = Server::at(address);
        (server.namespace, server.task_queue) = (self.namespace.clone(), self.task_queue.clone());
        let key = std::env::var("TEMPORAL_API_KEY").ok().filter(|key| !key.is_empty());
        server.api_key = key.map(Into::into);
        let mut as_options = format!(" --temporal {}", shell_word(address));
        if self.namespace != Server::NAMESPACE {
            as_options += &format!(" --namespace {}", shell_word(&self.namespace));
        }
        Ok(Some(Remote { temporal: server.connect().await.map_err(failure)?, as_options }))
    }
}

pub(crate) struct Remote {
    pub(crate) temporal: Temporal,
    /// How a later command names this service.
    as_options: String,
}

impl Remote {
    pub(crate) async fn read(&self, id: &str) -> Result<TemporalRun, Failure> {
        self.temporal.read(id).await.map_err(failure)
    }

    pub(crate) fn follower<'a>(
        &'a self,
        id: &'a str,
        options: LiveOptions,
    ) -> Result<Follower<'a>, Failure> {
        Follower::new(self, id, options)
    }
}

fn failure(error: Error) -> Failure {
    match error {
        Error::Setting(_) | Error::Refused(_) | Error::Run(_) => Failure::bad_input(error),
        error => error.into(),
    }
}
