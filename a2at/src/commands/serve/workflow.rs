//! A workflow as the service's local agent.

use std::path::PathBuf;
use std::sync::Arc;

use a2a_files::Document;
use a2a_server::store::Store;
use a2a_service::ServiceConfig;
use anyhow::anyhow;
use clap::ArgGroup;
use workflow_host::{JournalLease, LiveRuns, ServeError, WorkflowAgent};

use crate::exit::Failure;
use crate::host::Started;
use crate::options::connect::ConnectOptions;
use crate::options::host::HostOptions;
use crate::options::state::StateOptions;
use crate::web::StoredHosts;

#[derive(Debug, clap::Args)]
#[command(group = ArgGroup::new("of_a_workflow").multiple(true).requires("workflow").args(NEED_ONE))]
pub(super) struct WorkflowOptions {
    /// A workflow as the local agent: each task is a run, with the message's text as its intent
    #[arg(long, value_name = "FILE", conflicts_with = "agent")]
    workflow: Option<PathBuf>,
    /// The language of the workflow's message content
    #[arg(long, default_value = "zh")]
    lang: String,
    #[command(flatten)]
    host: HostOptions,
}

impl WorkflowOptions {
    pub(super) async fn start(
        self,
        config: &ServiceConfig,
        state: &StateOptions,
        connect: &ConnectOptions,
    ) -> Result<Option<ServedWorkflow>, Failure> {
        let Some(file) = self.workflow else { return Ok(None) };
        let (workflow, mut setup) = self.host.prepare(Document::read(file), connect).await?;
        setup.served = true;
        let runs = state.runs()?;
        let store = config.open_store().await?;
        let _lease = join_replicas(config, &store, state).await?;
        let started = setup.start(Some(&state.mock_state("serve"))).await?;
        let hosts = StoredHosts::new(state.clone(), runs.clone()).preferring(started.host.clone());
        let live = LiveRuns::new(runs, hosts);
        let agent = WorkflowAgent::new(workflow, started.host.clone(), live.clone(), store.clone());
        let agent = agent.with_language(self.lang);
        Ok(Some(ServedWorkflow { agent, live, started, store, _lease }))
    }
}

pub(super) struct ServedWorkflow {
    pub(super) agent: WorkflowAgent,
    pub(super) live: LiveRuns,
    pub(super) started: Started,
    pub(super) store: Arc<dyn Store>,
    _lease: Option<JournalLease>,
}

async fn join_replicas(
    config: &ServiceConfig,
    store: &Arc<dyn Store>,
    state: &StateOptions,
) -> Result<Option<JournalLease>, Failure> {
    if !config.allows_replicas() {
        return Ok(None);
    }
    let lease = config.redis.lease_seconds.get();
    match JournalLease::take(store.clone(), &state.journal_id()?, lease).await {
        Err(cause @ ServeError::OtherJournal) => Err(Failure::bad_input(anyhow!(
            "{cause} than that in {}, so neither could cancel or answer the other's runs. Give both \
             one --state folder, or stop that replica first. A separate service needs its own \
             `redis.prefix`",
            state.state.display()
        ))),
        taken => Ok(Some(taken?)),
    }
}

const NEED_ONE: [&str; 7] =
    ["agents", "registry", "mock", "policy", "callbacks", "timeout", "max_negotiation_exchanges"];
