//! The agents of a workflow, and who takes its decisions.

use std::path::PathBuf;
use std::time::Duration;

use a2a_files::{Document, Problems};
use a2a_spec::AgentCard;
use a2a_transport::CardResolver;
use anyhow::Context;
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use workflow_engine::psop::CheckedWorkflow;

use super::connect::ConnectOptions;
use crate::exit::Failure;
use crate::host::{Callbacks, PinnedFile, Setup, may_hold_secret};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Agents and decisions")]
pub(crate) struct HostOptions {
    #[command(flatten)]
    pub(crate) agents: CardOptions,
    #[command(flatten)]
    pub(crate) decisions: DecisionOptions,
    /// Seconds that one task may take, negotiation included [default: 600].
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// How many proposals one task may make [default: 3].
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_negotiation_exchanges: Option<u32>,
}

#[derive(Clone, Debug, clap::Args)]
pub(crate) struct CardOptions {
    /// A card file, a file that lists cards, a folder of them, or an agent's URL. Repeatable.
    #[arg(long, value_name = "PATH|URL")]
    agents: Vec<String>,
    /// A registry center to take cards from. A card from --agents or --mock wins over its namesake.
    #[arg(long, value_name = "URL")]
    registry: Option<String>,
    /// Serves the scripted agents of this file on loopback, and uses them.
    #[arg(long, value_name = "FILE")]
    mock: Option<PathBuf>,
}

#[derive(Clone, Debug, clap::Args)]
pub(crate) struct DecisionOptions {
    /// Rules for message content, conditions and proposals.
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// A host that answers callbacks over JSON-RPC.
    #[arg(long, value_name = "URL")]
    callbacks: Option<String>,
}

impl HostOptions {
    /// Reads the files and fetches the cards, and checks the workflow against them.
    pub(crate) async fn prepare(
        &self,
        workflow: Result<Document, Problems>,
        connect: &ConnectOptions,
    ) -> Result<(CheckedWorkflow, Setup), Failure> {
        let mut problems = Problems::new();
        let mut setup = self.setup(connect, &mut problems).await?;
        Ok((setup.workflow(workflow, true, problems)?, setup))
    }

    /// What is wrong inside the files goes to `problems`, to be reported with the rest.
    pub(crate) async fn setup(
        &self,
        connect: &ConnectOptions,
        problems: &mut Problems,
    ) -> Result<Setup, Failure> {
        let mut setup = self.agents.setup(connect, problems).await?;
        setup.task_timeout = self.timeout;
        setup.max_negotiation_exchanges = self.max_negotiation_exchanges;
        self.decisions.apply(&mut setup, problems);
        Ok(setup)
    }
}

impl CardOptions {
    pub(crate) fn is_empty(&self) -> bool {
        self.agents.is_empty() && self.registry.is_none() && self.mock.is_none()
    }

    /// What is wrong inside the files goes to `problems`, to be reported with the rest.
    pub(crate) async fn setup(
        &self,
        connect: &ConnectOptions,
        problems: &mut Problems,
    ) -> Result<Setup, Failure> {
        let sources = CardSources { agents: self.agents.clone(), registry: self.registry.clone() };
        let (cards, registered) =
            sources.read(connect, problems).await.map_err(Failure::bad_input)?;
        let mock = self.mock.as_deref().and_then(|path| PinnedFile::read(path, problems));
        let (sources, connect) = (sources.storable(), connect.clone());
        Ok(Setup { cards, sources, registered, mock, connect, ..Setup::default() })
    }
}

/// Where cards come from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CardSources {
    agents: Vec<String>,
    registry: Option<String>,
}

impl CardSources {
    /// The cards of `--agents`, and the registry's.
    pub(crate) async fn read(
        &self,
        connect: &ConnectOptions,
        problems: &mut Problems,
    ) -> anyhow::Result<(Vec<AgentCard>, Vec<AgentCard>)> {
        let (urls, paths): (Vec<_>, Vec<_>) = self.agents.iter().partition(|it| is_url(it));
        let cards = workflow_host::load_cards(paths);
        let mut cards = cards.map_err(|found| problems.append(found)).unwrap_or_default();
        let (discovered, registered) =
            tokio::try_join!(discover(&urls, connect), self.registered(connect))?;
        cards.extend(discovered);
        Ok((cards, registered))
    }

    async fn registered(&self, connect: &ConnectOptions) -> anyhow::Result<Vec<AgentCard>> {
        let Some(url) = &self.registry else { return Ok(Vec::new()) };
        connect.registry(url)?.cards().await.context("cannot read the registry")
    }

    /// With paths that work from any folder, and without URLs that may hold a secret.
    fn storable(self) -> Self {
        let storable = |source: String| {
            if is_url(&source) {
                (!may_hold_secret(&source)).then_some(source)
            } else {
                std::path::absolute(source).ok()?.into_os_string().into_string().ok()
            }
        };
        let agents = self.agents.into_iter().filter_map(storable).collect();
        Self { agents, registry: self.registry.and_then(storable) }
    }
}

fn is_url(source: &str) -> bool {
    source.contains("://")
}

impl DecisionOptions {
    #[cfg(feature = "temporal")]
    pub(crate) fn is_empty(&self) -> bool {
        self.policy.is_none() && self.callbacks.is_none()
    }

    /// Puts the options that were given in place of what `setup` holds.
    pub(crate) fn apply(&self, setup: &mut Setup, problems: &mut Problems) {
        if let Some(path) = &self.policy {
            setup.policy = PinnedFile::read(path, problems);
        }
        if let Some(url) = &self.callbacks {
            setup.callbacks = Some(Callbacks::at(url));
        }
    }
}

async fn discover(urls: &[&String], connect: &ConnectOptions) -> anyhow::Result<Vec<AgentCard>> {
    let resolver = CardResolver::new(connect.http()?);
    try_join_all(urls.iter().map(async |url| {
        let card = resolver.resolve(url).await;
        card.with_context(|| format!("cannot get the card of {}", a2a_spec::redact(url)))
    }))
    .await
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above 0")
}
