//! Hosts and agents that are rebuilt from what the journal keeps of each run.

use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::time::{Duration, Instant};

use a2a_spec::{A2aError, ErrorKind, Text};
use async_trait::async_trait;
use futures_util::future::join_all;
use tokio::sync::Mutex;
use workflow_engine::Runs;
use workflow_engine::journal::{RunFilter, StoredRun};
use workflow_host::console::{AgentReport, Directory};
use workflow_host::{Host, Hosts};

use crate::exit::Failure;
use crate::host::{Setup, Started};
use crate::options::state::StateOptions;

type BoxError = Box<dyn Error + Send + Sync>;

/// Gives each run the host that it started with, and keeps its mock agents alive meanwhile.
pub(crate) struct StoredHosts {
    state: StateOptions,
    runs: Runs,
    own: Option<Host>,
    started: Mutex<HashMap<Text, (Started, Instant)>>,
}

impl StoredHosts {
    pub(crate) fn new(state: StateOptions, runs: Runs) -> Self {
        Self { state, runs, own: None, started: Mutex::default() }
    }

    /// Uses `host`, which is running already, for the runs that started with its setup.
    pub(crate) fn preferring(self, host: Host) -> Self {
        Self { own: Some(host), ..self }
    }

    fn own_for(&self, run: &StoredRun) -> Option<&Host> {
        self.own.as_ref().filter(|own| own.setup == *run.setup())
    }

    async fn release_idle(&self, started: &mut HashMap<Text, (Started, Instant)>) {
        let old = started.iter().filter(|(_, (_, used))| used.elapsed() > TIME_TO_CLAIM);
        for id in Vec::from_iter(old.map(|(id, _)| id.clone())) {
            let run = self.runs.summary(&id).await.ok();
            if !run.as_ref().is_some_and(|run| run.owned)
                && let Some((host, _)) = started.remove(&id)
                && run.is_some_and(|run| run.status.is_finished())
                && let Err(error) = host.forget_mock_tasks()
            {
                tracing::warn!(run = ?id, %error, "cannot delete the tasks of the mock agents");
            }
        }
    }
}

#[async_trait]
impl Hosts for StoredHosts {
    async fn host_of(&self, run: &StoredRun) -> Result<Host, BoxError> {
        if let Some(own) = self.own_for(run) {
            return Ok(own.clone());
        }
        let (id, mut started) = (&run.summary().id, self.started.lock().await);
        self.release_idle(&mut started).await;
        let known = started.remove(id).map(|(host, _)| host);
        let host = match known.or_else(|| started.values().find_map(|it| it.0.shared(run.setup())))
        {
            Some(host) => host,
            None => {
                let setup = Setup::of(run).map_err(boxed)?;
                setup.start(Some(&self.state.mock_state(id))).await.map_err(boxed)?
            }
        };
        Ok(started.entry(id.clone()).or_insert((host, Instant::now())).0.host.clone())
    }

    fn objection(&self, run: &StoredRun) -> Option<String> {
        if self.own_for(run).is_some() {
            return None;
        }
        Setup::of(run).ok()?.tie_to_service().map(Into::into)
    }
}

/// The agents of the latest runs. Of two with one name, the later run's is shown.
pub(crate) struct StoredAgents;

#[async_trait]
impl Directory for StoredAgents {
    async fn agents(&self, runs: &Runs) -> Result<Vec<AgentReport>, BoxError> {
        let (mut seen, mut setups) = (HashSet::new(), Vec::new());
        for run in
            runs.list(&RunFilter { limit: Some(LATEST_RUNS), ..RunFilter::default() }).await?
        {
            let run = runs.read(&run.id).await?;
            if seen.insert(run.setup().to_string()) {
                // A run that a program other than a2at started has left no cards that we can read.
                setups.extend(Setup::of(&run).ok());
            }
        }
        let probe = async |setup| {
            let setup = Setup { policy: None, callbacks: None, ..setup };
            match setup.start(None).await {
                Ok(started) => started.host.client.agents(runs).await,
                // A credentials file that has gone must not hide the agents of other runs.
                Err(failure) => {
                    let error = A2aError::new(ErrorKind::Connection, boxed(failure).to_string());
                    let report = |card| AgentReport::probe(card, Err(error.clone()));
                    Ok(join_all(setup.cards.into_iter().map(report)).await)
                }
            }
        };
        let (mut names, mut agents) = (HashSet::new(), Vec::new());
        for reports in join_all(setups.into_iter().map(probe)).await {
            agents.extend(reports?.into_iter().filter(|it| names.insert(it.card.name.clone())));
        }
        Ok(agents)
    }
}

fn boxed(failure: Failure) -> BoxError {
    format!("{:#}", failure.into_error()).into()
}

/// A host that was just handed out is in use, though its run has no owner yet.
const TIME_TO_CLAIM: Duration = Duration::from_mins(1);
const LATEST_RUNS: u32 = 20;
