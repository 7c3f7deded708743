//! Layers 1 and 2: starting and resuming runs.

use std::fmt;
use std::sync::Arc;

use a2a_spec::{Caller, Json, Text, TraceContext};
use tokio::sync::{mpsc, oneshot};

use crate::driver::{Clock, Driver, Observers, Operations};
use crate::journal::Recorder;
use crate::machine::{Plan, Scheduler};
use crate::psop::CheckedWorkflow;
use crate::{
    ControlPoint, EngineClient, Event, ExecutionResult, Moment, Outcome, Run, RunError, RunHandle,
    RunStream, Runs,
};

/// Layer 2: starts or resumes a run, with its lifecycle events, questions and journal.
///
/// Runs are spawned on the current tokio runtime.
#[must_use]
pub struct ExecutePsop {
    source: Source,
    control: Arc<dyn ControlPoint>,
    client: EngineClient,
    observers: Observers,
    trace: Option<TraceContext>,
    setup: Option<Json>,
    waits_for_answers: bool,
    retries_failed: bool,
}

enum Source {
    New(Box<NewRun>),
    Stored(Runs, Text),
}

struct NewRun {
    plan: Plan,
    runs: Option<Runs>,
    caller: Option<Caller>,
    checks_agents: bool,
}

impl ExecutePsop {
    /// A new run of `workflow`.
    pub fn new(
        workflow: CheckedWorkflow,
        control: impl ControlPoint,
        client: &EngineClient,
    ) -> Self {
        let plan = Plan::new(workflow, &control, client.limits());
        let run = NewRun { plan, runs: None, caller: None, checks_agents: true };
        Self::from_source(Source::New(Box::new(run)), control, client)
    }

    /// Carries on a stored run that no live process owns.
    ///
    /// Its workflow, intent, language and limits are those it started with, so their setters
    /// have no effect. Commands [submitted](Runs::submit) meanwhile are applied first.
    pub fn resume(
        runs: &Runs,
        id: impl Into<Text>,
        control: impl ControlPoint,
        client: &EngineClient,
    ) -> Self {
        Self::from_source(Source::Stored(runs.clone(), id.into()), control, client)
    }

    fn from_source(source: Source, control: impl ControlPoint, client: &EngineClient) -> Self {
        Self {
            source,
            control: Arc::new(control),
            client: client.clone(),
            observers: Observers::default(),
            trace: None,
            setup: None,
            waits_for_answers: false,
            retries_failed: false,
        }
    }

    /// Says what the run is for. Callbacks get it unchanged.
    pub fn intent(self, intent: impl Into<Text>) -> Self {
        self.with_new(|run| run.plan.intent = intent.into())
    }

    /// Sets the language that callbacks get. The default is `zh`.
    pub fn language(self, language: impl Into<Text>) -> Self {
        self.with_new(|run| run.plan.language = language.into())
    }

    /// Names the run, in place of a random UUID.
    pub fn run_id(self, id: impl Into<Text>) -> Self {
        self.with_new(|run| run.plan.id = id.into())
    }

    /// Keeps a note in the run's plan, by which the host can tell later what the run belongs to.
    pub fn note(self, note: Option<Text>) -> Self {
        self.with_new(|run| run.plan.note = note)
    }

    /// Makes the run durable.
    pub fn journal(self, runs: &Runs) -> Self {
        self.with_new(|run| run.runs = Some(runs.clone()))
    }

    /// Says whose run it is, for [`Runs::for_caller`].
    pub fn caller(self, caller: Option<Caller>) -> Self {
        self.with_new(|run| run.caller = caller)
    }

    /// Stores what the host needs in order to resume the run. It must hold no secret. On a resumed
    /// run it replaces what was stored.
    pub fn setup(self, setup: Json) -> Self {
        Self { setup: Some(setup), ..self }
    }

    /// Has a resumed run try its failed tasks and edges again.
    pub fn retry_failed(self) -> Self {
        Self { retries_failed: true, ..self }
    }

    /// Keeps the run in this process while questions are open, for [`RunHandle::answer`].
    ///
    /// Otherwise a journaled run parks, and in any other a callback that asks has failed.
    pub fn wait_for_answers(self) -> Self {
        Self { waits_for_answers: true, ..self }
    }

    /// Places the calls to agents in a trace.
    pub fn trace(self, trace: TraceContext) -> Self {
        Self { trace: Some(trace), ..self }
    }

    /// Adds an observer of the events from here on. It must not block. A journaled run reports an
    /// event once it is durable.
    pub fn on_event(mut self, observer: impl FnMut(&Event) + Send + 'static) -> Self {
        self.observers.on_event.push(Box::new(observer));
        self
    }

    /// Replaces each event with any number of others, for the observers, the stream and
    /// `on_finish`. If `mapper` panics, the event passes unchanged. The journal is not affected.
    pub fn map_events<I: IntoIterator<Item = Event>>(
        mut self,
        mut mapper: impl FnMut(Event) -> I + Send + 'static,
    ) -> Self {
        self.observers.mapper = Some(Box::new(move |event| Vec::from_iter(mapper(event))));
        self
    }

    /// Sets what to await when the run finishes, before `close`. It gets all earlier events.
    ///
    /// A journaled run whose process dies before this has returned is listed as interrupted, and
    /// resuming it calls this again.
    pub fn on_finish<F>(
        mut self,
        on_finish: impl FnOnce(Arc<ExecutionResult>, Vec<Event>) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.observers.on_finish =
            Some(Box::new(|result, events| Box::pin(on_finish(result, events))));
        self
    }

    /// Starts the run and waits for it to stop.
    pub async fn run(self) -> Result<Outcome, RunError> {
        self.start().await?.await
    }

    /// Starts the run as a stream of its events.
    pub async fn stream(self) -> Result<RunStream, RunError> {
        RunStream::start(self).await
    }

    /// Starts the run. After an error, nothing was sent.
    pub async fn start(self) -> Result<Run, RunError> {
        let Self { source, control, client, mut observers, mut setup, waits_for_answers, .. } =
            self;
        let is_resumed = matches!(source, Source::Stored(..));
        let (scheduler, recorder, now) = match source {
            Source::New(run) => {
                run.begin(&client, setup.take(), waits_for_answers, observers.want_events()).await?
            }
            Source::Stored(runs, id) => {
                let (recorder, replay) =
                    Recorder::claim(&runs, &id, observers.want_events()).await?;
                observers.recall(replay.events, recorder.has_concluded());
                setup.take_if(|setup| *setup == replay.setup);
                (replay.scheduler, Some(recorder), Moment::now().max(replay.last_at))
            }
        };
        let (orders, received) = mpsc::unbounded_channel();
        let handle = RunHandle { id: scheduler.plan().id.clone(), orders };
        let mut driver = Driver {
            scheduler,
            control,
            operations: Operations::new(client, self.trace),
            observers,
            recorder,
            clock: Clock::starting_at(now),
            orders: received,
            waits_for_answers,
            leaving: None,
            receipts: Vec::new(),
        };
        if is_resumed {
            driver.take_over(self.retries_failed, setup).await?;
        }
        let (reached, outcome) = oneshot::channel();
        tokio::spawn(driver.drive(reached));
        Ok(Run { handle, outcome })
    }

    fn with_new(mut self, change: impl FnOnce(&mut NewRun)) -> Self {
        if let Source::New(run) = &mut self.source {
            change(run);
        }
        self
    }
}

impl fmt::Debug for ExecutePsop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExecutePsop").finish_non_exhaustive()
    }
}

impl NewRun {
    async fn begin(
        self,
        client: &EngineClient,
        setup: Option<Json>,
        waits_for_answers: bool,
        events: bool,
    ) -> Result<(Scheduler, Option<Recorder>, Moment), RunError> {
        let Self { mut plan, runs, caller, checks_agents } = self;
        Plan::check_id(&plan.id)?;
        if checks_agents {
            plan.check_agents(client)?;
        }
        plan.can_ask = waits_for_answers || runs.is_some();
        let now = Moment::now();
        let recorder = match runs {
            Some(runs) => {
                Some(Recorder::create(&runs, &plan, caller, setup.unwrap_or_default(), now).await?)
            }
            None => None,
        };
        Ok((Scheduler::start(plan, now, events), recorder, now))
    }
}

/// Layer 1: walks a workflow once, in memory, and reports no lifecycle events.
///
/// An agent without a card fails its task when that is reached. Dropping the future of
/// [`run`](Self::run) cancels the run.
#[derive(Debug)]
#[must_use]
pub struct WorkflowExecutor(ExecutePsop);

impl WorkflowExecutor {
    /// A run of `workflow`.
    pub fn new(
        workflow: CheckedWorkflow,
        control: impl ControlPoint,
        client: &EngineClient,
    ) -> Self {
        Self(ExecutePsop::new(workflow, control, client).with_new(|run| run.checks_agents = false))
    }

    /// Says what the run is for. Callbacks get it unchanged.
    pub fn intent(self, intent: impl Into<Text>) -> Self {
        Self(self.0.intent(intent))
    }

    /// Sets the language that callbacks get. The default is `zh`.
    pub fn language(self, language: impl Into<Text>) -> Self {
        Self(self.0.language(language))
    }

    /// Adds an observer of the events. It must not block.
    pub fn on_event(self, mut observer: impl FnMut(&Event) + Send + 'static) -> Self {
        Self(self.0.on_event(move |event| {
            if !event.kind.is_lifecycle() {
                observer(event);
            }
        }))
    }

    /// Runs the workflow to its end.
    pub async fn run(self) -> ExecutionResult {
        match self.0.run().await {
            Ok(Outcome::Finished(result)) => Arc::unwrap_or_clone(result),
            // Only the runtime's shutdown stops such a run short of its end.
            _ => ExecutionResult {
                error: Some(RunError::Stopped.to_string().into()),
                ..ExecutionResult::default()
            },
        }
    }
}
