//! From what the command line names to a client and a control point, now or days later.

mod masked_cards;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use a2a_files::{Document, Problem, Problems};
use a2a_mock::{Mock, Script};
use a2a_spec::{AgentCard, Json};
use anyhow::{Context, anyhow};
use serde::{Deserialize, Serialize};
use workflow_engine::EngineClient;
use workflow_engine::journal::StoredRun;
use workflow_engine::psop::CheckedWorkflow;
use workflow_host::{Host, Policy};

use crate::exit::Failure;
use crate::options::connect::ConnectOptions;
use crate::options::host::CardSources;
use crate::terminal::{note, plain};

/// Everything that a run needs besides its workflow. The journal keeps it, so it holds no secret.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Setup {
    #[serde(serialize_with = "masked_cards::serialize")]
    pub(crate) cards: Vec<AgentCard>,
    pub(crate) sources: CardSources,
    /// The registry's cards, until the workflow has picked its own.
    #[serde(skip)]
    pub(crate) registered: Vec<AgentCard>,
    pub(crate) mock: Option<PinnedFile>,
    pub(crate) policy: Option<PinnedFile>,
    pub(crate) callbacks: Option<Callbacks>,
    pub(crate) task_timeout: Option<Duration>,
    pub(crate) max_negotiation_exchanges: Option<u32>,
    pub(crate) connect: ConnectOptions,
    /// Served runs share their mock agents' tasks, so the same options are not the same host.
    pub(crate) served: bool,
}

impl Setup {
    pub(crate) fn of(run: &StoredRun) -> Result<Self, Failure> {
        let setup = run.setup().decode().context("the run was not started by a2at");
        setup.map_err(Failure::bad_input)
    }

    /// Why only the service that began a run with this setup can go on with it.
    pub(crate) fn tie_to_service(&self) -> Option<&'static str> {
        (self.served && self.mock.is_some()).then_some(
            "the run's --mock agents live in the `a2at serve` that began it; with that service \
             running on the same options, answer in its console or send a message to the task",
        )
    }

    /// Checks the workflow against the agents and the policy, failing with all that is wrong in
    /// them and in `problems`, and takes the cards that it needs from the registry's.
    pub(crate) fn workflow(
        &mut self,
        document: Result<Document, Problems>,
        with_agents: bool,
        mut problems: Problems,
    ) -> Result<CheckedWorkflow, Failure> {
        let checker = self.checker(with_agents, &mut problems);
        let (workflow, found) = checker.check(document);
        // What no rule covers is asked when it comes up, which needs no warning now.
        problems.extend(found.iter().filter(|problem| problem.code != UNCOVERED).cloned());
        let Some(workflow) = workflow.filter(|_| !problems.has_errors()) else {
            return Err(Failure::bad_input(problems));
        };
        if !problems.is_empty() {
            note!("{}", plain(&problems.to_string()));
        }
        self.cards.extend(checker.registered_for(&workflow).cloned());
        Ok(workflow)
    }

    /// For a host that does not know its workflows: takes all of the registry's cards.
    #[cfg(feature = "temporal")]
    pub(crate) fn for_any_workflow(mut self, mut problems: Problems) -> Result<Self, Failure> {
        let checker = self.checker(true, &mut problems);
        self.cards.extend(checker.registered);
        problems.or(self).map_err(Failure::bad_input)
    }

    pub(crate) fn checker(&self, with_agents: bool, problems: &mut Problems) -> Checker {
        let script = self.script().map_err(|found| problems.append(found)).ok().flatten();
        let mut cards = self.cards.clone();
        cards.extend(script.iter().flat_map(Script::cards));
        let given = HashSet::<String>::from_iter(cards.iter().map(|card| card.name.to_string()));
        let mut registered = self.registered.clone();
        registered.retain(|card| !given.contains(&*card.name));
        cards.extend(registered.iter().cloned());
        // An agent whose card did not load is not also reported as unknown.
        let cards = (with_agents && !problems.has_errors()).then_some(cards);
        let policy = self.policy().map_err(|found| problems.append(found)).ok().flatten();
        Checker { cards, registered, policy }
    }

    /// Starts the mock agents, which keep their tasks in `mock_state` if it is given.
    pub(crate) async fn start(&self, mock_state: Option<&Path>) -> Result<Started, Failure> {
        self.try_start(mock_state).await.map_err(Failure::bad_input)
    }

    async fn try_start(&self, mock_state: Option<&Path>) -> anyhow::Result<Started> {
        let mock = match (self.script()?, mock_state) {
            (Some(script), Some(folder)) => Some(Mock::serve_stored(script, folder).await?),
            (Some(script), None) => Some(Mock::serve(script).await?),
            (None, _) => None,
        };
        let mut cards = masked_cards::restore(self).await?;
        cards.extend(mock.iter().flat_map(Mock::cards));

        let policy = self.policy()?;
        let mut client = EngineClient::builder().cards(cards.clone(), &*self.connect.connector()?);
        if let Some(timeout) = self.task_timeout {
            client = client.task_timeout(timeout);
        }
        if let Some(exchanges) = self.max_negotiation_exchanges {
            client = client.max_negotiation_exchanges(exchanges);
        }
        if let Some(policy) = &policy {
            client = policy.limit(client);
        }
        let callbacks = self.callbacks.as_ref().map(|it| self.connect.callbacks(it.url()?));
        let host = Host {
            control: workflow_host::control_point(
                policy,
                callbacks.transpose()?,
                &cards,
                &self.connect.http()?,
            )?,
            client: client.build()?,
            setup: Json::encode(self)?,
        };
        let mock_state = mock_state.filter(|_| mock.is_some()).map(Path::to_owned);
        Ok(Started { host, mock, mock_state })
    }

    fn script(&self) -> Result<Option<Script>, Problems> {
        self.mock.as_ref().map(|file| Script::from_document(&file.document()?)).transpose()
    }

    fn policy(&self) -> Result<Option<Policy>, Problems> {
        let load = |file: &PinnedFile| Policy::from_document(file.document()?, &file.folder);
        self.policy.as_ref().map(load).transpose()
    }
}

/// A host whose mock agents run for as long as it lives.
pub(crate) struct Started {
    pub(crate) host: Host,
    mock: Option<Mock>,
    mock_state: Option<PathBuf>,
}

impl Started {
    /// The same host for another run with this setup, so that the two share their agents' caps.
    /// Mock agents belong to one run.
    pub(crate) fn shared(&self, setup: &Json) -> Option<Self> {
        let fits = self.mock.is_none() && self.host.setup == *setup;
        fits.then(|| Self { host: self.host.clone(), mock: None, mock_state: None })
    }

    /// For when the run has ended, and no later process will ask the mock agents about a task.
    pub(crate) fn forget_mock_tasks(&self) -> std::io::Result<()> {
        self.mock_state.as_ref().map_or(Ok(()), std::fs::remove_dir_all)
    }
}

/// Finds what is wrong with workflows, given their agents and policy.
pub(crate) struct Checker {
    cards: Option<Vec<AgentCard>>,
    registered: Vec<AgentCard>,
    policy: Option<Policy>,
}

impl Checker {
    /// The registry's cards that `workflow` needs.
    pub(crate) fn registered_for(
        &self,
        workflow: &CheckedWorkflow,
    ) -> impl Iterator<Item = &AgentCard> {
        let tasks = workflow.steps.iter().flat_map(|step| &step.subtasks);
        let named = HashSet::<&str>::from_iter(tasks.map(|task| &*task.agent));
        self.registered.iter().filter(move |card| named.contains(&*card.name))
    }

    pub(crate) fn check(
        &self,
        document: Result<Document, Problems>,
    ) -> (Option<CheckedWorkflow>, Problems) {
        let checked = document.and_then(|document| match &self.cards {
            Some(cards) => CheckedWorkflow::from_document_with_cards(&document, cards),
            None => Ok((CheckedWorkflow::from_document(&document)?, Problems::new())),
        });
        let (workflow, mut problems) = match checked {
            Ok(checked) => checked,
            Err(problems) => return (None, problems),
        };
        if let Some(policy) = &self.policy {
            problems.append(policy.check(&workflow, self.cards.as_deref().unwrap_or_default()));
        }
        (Some(workflow), problems)
    }
}

/// A file as it was when the run started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PinnedFile {
    name: String,
    /// What the paths inside it are relative to.
    folder: PathBuf,
    text: String,
}

impl PinnedFile {
    pub(crate) fn read(path: &Path, problems: &mut Problems) -> Option<Self> {
        let name = path.display().to_string();
        let file = a2a_files::read_text(path).and_then(|text| {
            let absolute = std::path::absolute(path)
                .map_err(|error| Problem::new("unreadable", error.to_string()).in_file(&name))?;
            Ok(Self { name, folder: absolute.with_file_name(""), text })
        });
        file.map_err(|found| problems.append(found)).ok()
    }

    fn document(&self) -> Result<Document, Problems> {
        Document::parse(&self.name, self.text.as_str())
    }
}

/// The URL of a host that answers callbacks. Its user part and query may be secrets, so a URL
/// that has either is not stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Callbacks {
    #[serde(default, skip_serializing_if = "is_not_stored")]
    url: Option<String>,
}

impl Callbacks {
    pub(crate) fn at(url: &str) -> Self {
        Self { url: Some(url.to_owned()) }
    }

    fn url(&self) -> anyhow::Result<&str> {
        let unstored =
            "the run's --callbacks URL may hold a secret and was not stored; give it again";
        self.url.as_deref().ok_or_else(|| anyhow!(unstored))
    }
}

fn is_not_stored(url: &Option<String>) -> bool {
    url.as_deref().is_none_or(may_hold_secret)
}

pub(crate) fn may_hold_secret(url: &str) -> bool {
    url.contains(['@', '?'])
}

const UNCOVERED: &str = "uncovered_condition";
