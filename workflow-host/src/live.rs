//! The journaled runs that this process drives.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{Caller, Json, Text, TraceContext};
use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use workflow_engine::journal::{Handover, JournalError, RunSummary, StoredRun};
use workflow_engine::psop::CheckedWorkflow;
use workflow_engine::{Command, ControlPoint, EngineClient, ExecutePsop, Run, RunError, Runs};

/// Starts, resumes and steers journaled runs, and keeps them going whoever is watching.
///
/// Callers see only their own runs. To watch one, read it from [`LiveRuns::runs`]. Clones share
/// the runs.
#[derive(Clone)]
pub struct LiveRuns(Arc<Shared>);

impl LiveRuns {
    /// Drives runs of the journal `runs`, resuming them on what `hosts` supplies.
    pub fn new(runs: Runs, hosts: impl Hosts) -> Self {
        let (drivers, stopping) = (TaskTracker::new(), CancellationToken::new());
        Self(Arc::new(Shared {
            runs,
            hosts: Box::new(hosts),
            drivers,
            stopping,
            activity: Mutex::default(),
        }))
    }

    /// The journal, with every caller's runs.
    pub fn runs(&self) -> &Runs {
        &self.0.runs
    }

    /// Starts a run and returns its id.
    pub async fn start(&self, host: &Host, run: NewRun) -> Result<Text, LiveError> {
        let NewRun { workflow, intent, id, caller, note, language, trace } = run;
        let mut execute = ExecutePsop::new(workflow, Arc::clone(&host.control), &host.client)
            .intent(intent)
            .journal(&self.0.runs)
            .caller(caller)
            .note(note)
            .setup(host.setup.clone());
        if let Some(id) = id {
            execute = execute.run_id(id);
        }
        if let Some(language) = language {
            execute = execute.language(language);
        }
        if let Some(trace) = trace {
            execute = execute.trace(trace);
        }
        self.drive(execute).await
    }

    /// Answers, cancels or retries a run, which goes on here unless a live process owns it.
    pub async fn submit(
        &self,
        caller: Option<&Caller>,
        id: &str,
        command: Command,
    ) -> Result<(), LiveError> {
        let runs = self.0.runs.for_caller(caller.cloned());
        let cancels = command == Command::Cancel;
        if !cancels {
            self.admit(&runs.read(id).await?)?;
        }
        match runs.submit(id, command).await? {
            Handover::Applied | Handover::Queued => Ok(()),
            Handover::NeedsResume if cancels => {
                self.resume_on(self.host_for(&runs.read(id).await?).await?, id).await
            }
            Handover::NeedsResume => self.resume(caller, id).await,
        }
    }

    /// Makes sure that some process drives the run: this one, unless another already does.
    pub async fn resume(&self, caller: Option<&Caller>, id: &str) -> Result<(), LiveError> {
        self.resume_on(self.host_of(caller, id).await?, id).await
    }

    /// Resumes these runs and counts them, logging those that cannot be. None sends to an agent
    /// with a cap until the tasks that the others have there are counted.
    pub(crate) async fn resume_together(&self, runs: &[RunSummary]) -> usize {
        let (mut held, mut resumed) = (Vec::new(), 0);
        for run in runs {
            let resume = async {
                let host = self.host_of(run.caller.as_ref(), &run.id).await?;
                held.push(host.client.hold_places());
                self.resume_on(host, &run.id).await
            };
            match resume.await {
                Ok(()) => resumed += 1,
                Err(error) => tracing::error!(run = %run.id, %error, "cannot resume the run"),
            }
        }
        resumed
    }

    /// [`StoredRun::changed`], but without its delay for a run that this process drives.
    pub async fn changed(&self, run: &mut StoredRun) -> Result<(), JournalError> {
        loop {
            let activity = self.0.activity.lock().get(&run.summary().id).cloned();
            let Some(mut activity) = activity else { return run.changed().await };
            activity.mark_unchanged();
            if run.refresh().await? {
                return Ok(());
            }
            // An event can be signalled a moment before the journal has it.
            if let Ok(Err(_)) = tokio::time::timeout(RECHECK, activity.changed()).await {
                return run.changed().await;
            }
        }
    }

    /// Detaches every run and waits for that. Remote tasks go on, to be picked up on resuming.
    pub async fn shutdown(&self) {
        self.0.stopping.cancel();
        self.0.drivers.close();
        self.0.drivers.wait().await;
    }

    async fn host_of(&self, caller: Option<&Caller>, id: &str) -> Result<Host, LiveError> {
        let run = self.0.runs.for_caller(caller.cloned()).read(id).await?;
        self.admit(&run)?;
        self.host_for(&run).await
    }

    async fn host_for(&self, run: &StoredRun) -> Result<Host, LiveError> {
        self.0.hosts.host_of(run).await.map_err(LiveError::NoHost)
    }

    /// A run that a live process owns goes on there, whatever this one could do for it.
    fn admit(&self, run: &StoredRun) -> Result<(), LiveError> {
        let objection = self.0.hosts.objection(run).filter(|_| !run.summary().owned);
        objection.map_or(Ok(()), |why| Err(LiveError::Elsewhere(why)))
    }

    async fn resume_on(&self, host: Host, id: &str) -> Result<(), LiveError> {
        match self.drive(ExecutePsop::resume(&self.0.runs, id, host.control, &host.client)).await {
            Ok(_) | Err(LiveError::Run(RunError::Journal(JournalError::Owned(_)))) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// The run starts in its own task, so a caller that gives up cannot leave it half started.
    async fn drive(&self, execute: ExecutePsop) -> Result<Text, LiveError> {
        if self.0.stopping.is_cancelled() {
            return Err(LiveError::Stopping);
        }
        let (report, started) = oneshot::channel();
        let (activity, watcher) = watch::channel(());
        let (on_event, shared) = (activity.clone(), Arc::clone(&self.0));
        let execute = execute.on_event(move |_| on_event.send_replace(()));
        self.0.drivers.spawn(async move {
            match execute.start().await {
                Err(error) => drop(report.send(Err(error))),
                Ok(run) => {
                    let id = run.id().clone();
                    shared.activity.lock().insert(id.clone(), watcher.clone());
                    drop(report.send(Ok(id.clone())));
                    shared.see_through(run).await;
                    // The run may have been resumed already.
                    if let Entry::Occupied(entry) = shared.activity.lock().entry(id)
                        && entry.get().same_channel(&watcher)
                    {
                        entry.remove();
                    }
                    activity.send_replace(());
                }
            }
        });
        Ok(started.await.map_err(|_| LiveError::Stopping)??)
    }
}

impl fmt::Debug for LiveRuns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveRuns").field("live", &self.0.drivers.len()).finish_non_exhaustive()
    }
}

struct Shared {
    runs: Runs,
    hosts: Box<dyn Hosts>,
    drivers: TaskTracker,
    stopping: CancellationToken,
    /// For each run driven here, a signal of its events and of its end.
    activity: Mutex<HashMap<Text, watch::Receiver<()>>>,
}

impl Shared {
    async fn see_through(&self, mut run: Run) {
        let id = run.id().clone();
        let outcome = match self.stopping.run_until_cancelled(&mut run).await {
            Some(outcome) => outcome,
            None => {
                run.handle().detach();
                run.await
            }
        };
        if let Err(error) = outcome {
            tracing::error!(run = %id, %error, "the run has stopped and must be resumed");
        }
    }
}

/// A run to start.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewRun {
    /// What to run.
    pub workflow: CheckedWorkflow,
    /// What for.
    pub intent: Text,
    /// Its id, if not a new UUID.
    pub id: Option<Text>,
    /// Whom it belongs to.
    pub caller: Option<Caller>,
    /// What to [note](ExecutePsop::note) about it.
    pub note: Option<Text>,
    /// The language handed to callbacks, if not the engine's default.
    pub language: Option<Text>,
    /// The trace that its calls continue.
    pub trace: Option<TraceContext>,
}

impl NewRun {
    /// A run that belongs to no caller.
    pub fn new(workflow: CheckedWorkflow, intent: impl Into<Text>) -> Self {
        Self {
            workflow,
            intent: intent.into(),
            id: None,
            caller: None,
            note: None,
            language: None,
            trace: None,
        }
    }
}

/// What a run needs besides its workflow.
#[derive(Clone)]
pub struct Host {
    /// Reaches the agents.
    pub client: EngineClient,
    /// Makes the decisions.
    pub control: Arc<dyn ControlPoint>,
    /// What is kept with each run so that [`Hosts`] can build this host again. It holds no secret.
    pub setup: Json,
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").finish_non_exhaustive()
    }
}

/// Supplies the host on which a stored run goes on.
#[async_trait]
pub trait Hosts: Send + Sync + 'static {
    /// The host for `run`, or why this process should not drive it.
    async fn host_of(&self, run: &StoredRun) -> Result<Host, Box<dyn Error + Send + Sync>>;

    /// Why this process may only cancel `run`, and where it can go on. It is asked before an answer
    /// is stored, so that the question stays open.
    fn objection(&self, _run: &StoredRun) -> Option<String> {
        None
    }
}

/// One host takes the runs that were started with its setup. Any other was meant for other agents.
#[async_trait]
impl Hosts for Host {
    async fn host_of(&self, run: &StoredRun) -> Result<Host, Box<dyn Error + Send + Sync>> {
        let is_ours = *run.setup() == self.setup;
        is_ours.then(|| self.clone()).ok_or_else(|| "it was started with other settings".into())
    }
}

/// Why a run was not started or steered.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LiveError {
    /// The engine or its journal refused.
    #[error(transparent)]
    Run(#[from] RunError),
    /// [`Hosts`] has no host for the run. A submitted command stays stored.
    #[error("the run cannot go on in this process: {0}")]
    NoHost(Box<dyn Error + Send + Sync>),
    /// [`Hosts`] has an [objection](Hosts::objection).
    #[error("{0}")]
    Elsewhere(String),
    /// [`LiveRuns::shutdown`] has been called.
    #[error("the process is stopping")]
    Stopping,
}

impl From<JournalError> for LiveError {
    fn from(error: JournalError) -> Self {
        RunError::Journal(error).into()
    }
}

const RECHECK: Duration = Duration::from_millis(200);
