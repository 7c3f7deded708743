//! The one agent behind both entries. It builds an event and dispatches; it never picks a target.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2a_server::store::{Detail, Owner, Store, TaskKey};
use a2a_server::{Agent, AgentResult, Stop, TurnError};
use a2a_spec::{CallContext, Json, Message, Metadata, Part, Task, TaskState, async_trait};
use futures_util::future::join_all;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use crate::channel::ALREADY_SHOWN;
use crate::config::{HeartbeatConfig, Limits};
use crate::conversations::{Claim, Origin};
use crate::dispatcher::{RouteDispatcher, Target, state_name};
use crate::event::{Event, NormalizedEvent, Party, kind};
use crate::handler::{BoxError, Flow, Handlers};
use crate::metrics::Metrics;
use crate::record::Record;
use crate::remotes::Remotes;
use crate::span::Spans;
use crate::turn::Turn;

/// What all turns share.
pub(crate) struct Shared {
    /// The metadata of a new task.
    pub(crate) task_metadata: Metadata,
    pub(crate) standard_origin: Origin,
    pub(crate) dispatcher: RouteDispatcher,
    pub(crate) handlers: Handlers,
    pub(crate) remotes: Remotes,
    /// A local agent that writes to the task itself, and has its own hooks.
    pub(crate) hosted: Option<Arc<dyn Agent>>,
    /// Whether there is no local agent, so that messages go on as they came.
    pub(crate) forwards: bool,
    pub(crate) limits: Limits,
    pub(crate) heartbeat: HeartbeatConfig,
    pub(crate) retention: Duration,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) metrics: Metrics,
    pub(crate) spans: Spans,
    /// The cancelling of remote tasks, which may outlast a turn that was stopped, but not a drain.
    pub(crate) cancels: TaskTracker,
}

pub(crate) struct Executor(pub(crate) Arc<Shared>);

#[async_trait]
impl Agent for Executor {
    async fn execute(&self, task: a2a_server::Turn) -> AgentResult {
        let shared = &self.0;
        let noted = Claim::note(&task, shared).await;
        // For a continuation the note is only a renewal, which is not worth the task.
        if task.previous().is_none() {
            if let Err(error) = noted {
                return Ok(task.refuse(error.into()).await?);
            }
            task.status(TaskState::Working, None, shared.task_metadata.clone()).await?;
        }
        let turn = Turn::new(task, shared.clone());
        let event = NormalizedEvent::new(Party::Requester, Event::new(kind::REQUEST));
        let target = turn.route(&event);
        run(&turn, event, target).await
    }

    async fn recover(&self, task: a2a_server::Turn) -> AgentResult {
        if let Some(agent) = &self.0.hosted {
            return agent.recover(task).await;
        }
        let turn = Turn::new(task, self.0.clone());
        turn.abandon_inherited();
        let delegate = turn.state().record.delegate.clone();
        let Some(remote) = delegate else {
            let why = "the service stopped during this turn, which cannot be taken up again";
            return finish(&turn, Flow::failed(why)).await.map(drop);
        };
        let event = NormalizedEvent::new(Party::Requester, Event::new(kind::RECOVER));
        run(&turn, event, Target::RemoteAgent(remote.agent)).await
    }

    async fn canceling(&self, call: &CallContext, task: &Task) -> AgentResult {
        match &self.0.hosted {
            Some(agent) => agent.canceling(call, task).await,
            None => Ok(()),
        }
    }

    async fn canceled(&self, call: CallContext, task: Task) -> AgentResult {
        self.cancel_remotes(&call, &task).await;
        match &self.0.hosted {
            Some(agent) => agent.canceled(call, task).await,
            None => Ok(()),
        }
    }

    async fn abandoned(&self, call: CallContext, task: Task) -> AgentResult {
        self.cancel_remotes(&call, &task).await;
        match &self.0.hosted {
            Some(agent) => agent.abandoned(call, task).await,
            None => Ok(()),
        }
    }
}

impl Executor {
    /// Cancels all that the record of an ended task still names.
    async fn cancel_remotes(&self, call: &CallContext, task: &Task) {
        let mut record = Record::read(&task.metadata);
        let strays = record.take_unfinished().into_iter().chain(record.strays);
        join_all(strays.map(|stray| self.0.remotes.cancel(stray, call.trace.clone()))).await;
    }
}

async fn run(turn: &Turn, event: NormalizedEvent, target: Target) -> AgentResult {
    let (started, request) = (Instant::now(), turn.request());
    describe(turn);
    let log = tracing::info_span!(
        "turn",
        task = ?turn.task.task_id(),
        conversation = ?turn.task.context_id(),
        user = ?request.headers.get("x-user-id").or(request.headers.get("cust-userid")),
        trace = %format_args!("{:032x}", turn.trace().trace_id),
    );
    let outcome = {
        // Pinned here, so that its remote calls are dropped only once the reason to stop is known.
        let mut work = pin!(work(turn, event, target).instrument(log));
        tokio::select! {
            biased;
            // A hosted agent decides for itself whether it winds down or is dropped.
            stop = turn.task.stopped(), if turn.shared.hosted.is_none() => {
                turn.stop.get_or_init(|| stop);
                Ok(None)
            }
            outcome = &mut work => outcome,
        }
    };
    let state = match (turn.stop.get(), &outcome) {
        (Some(Stop::Canceled), _) => Some(TaskState::Canceled),
        (Some(Stop::StoreFailed), _) => Some(TaskState::Failed),
        (Some(Stop::Shutdown), _) if !turn.shared.store.is_durable() => Some(TaskState::Failed),
        (Some(_), _) => None,
        (None, Ok(Some(state))) => Some(*state),
        (None, Ok(None)) => stored_state(turn).await,
        (None, Err(_)) => Some(TaskState::Failed),
    };
    if state == Some(TaskState::Failed) {
        // No later turn will take these up.
        turn.abandon_unfinished();
        if turn.stop.get().is_none() {
            turn.cancels_done().await;
        }
    }
    let label = state.filter(|state| !state.is_active()).map_or("STOPPED", state_name);
    turn.span.set("a2a.task.state", || label);
    turn.shared.metrics.turn_ended(label, started.elapsed());
    if state.is_some_and(TaskState::is_terminal)
        && let Err(error) = Claim::release(&turn.task, &turn.shared).await
    {
        tracing::debug!(%error, "a conversation is left to expire");
    }
    match turn.stop.get() {
        Some(stop) => Err(TurnError::Stopped(*stop).into()),
        None => outcome.map(drop),
    }
}

async fn work(
    turn: &Turn,
    event: NormalizedEvent,
    target: Target,
) -> Result<Option<TaskState>, BoxError> {
    let dispatching = async {
        let mut flow = turn.deliver(event, &target).await?;
        while let Flow::Next(event) = flow {
            flow = turn.dispatch(event).await?;
        }
        Ok(flow)
    };
    let flow = tokio::select! {
        biased;
        flow = dispatching => flow,
        error = turn.heartbeat.keep_beating(turn) => Err(error),
    };
    finish(turn, flow?).await
}

/// Writes the state in which the turn ends, unless its handler has.
async fn finish(turn: &Turn, flow: Flow) -> Result<Option<TaskState>, BoxError> {
    let say = |text: String| Message::agent([Part::text(text)]);
    let failure = turn.state().failure.take();
    let (state, message) = match (flow, failure) {
        (Flow::Ended, _) => return Ok(None),
        (Flow::End { state, message }, _) => (state, message.map(|message| *message)),
        (_, Some(why)) => {
            let metadata = Metadata::new().with(ALREADY_SHOWN, Json::encode(&true)?);
            (TaskState::Failed, Some(Message { metadata, ..say(why) }))
        }
        (_, None) => (TaskState::Completed, turn.state().answer.take().map(say)),
    };
    turn.state().record.beating = state.is_interrupted() && turn.heartbeat.is_running();
    if state.is_terminal() {
        turn.abandon_unfinished();
    }
    turn.cancels_done().await;
    turn.set_status(state, message).await?;
    if turn.state().record.delegate.is_some() {
        // If this is not stored, nobody can answer the remote's question.
        turn.saved().await?;
    }
    Ok(Some(state))
}

/// The state in which a handler has left the task.
async fn stored_state(turn: &Turn) -> Option<TaskState> {
    let task = &turn.task;
    task.saved().await.ok()?;
    let owner = Owner::of(task.call(), task.request().tenant.clone());
    let key = TaskKey { id: task.task_id().clone(), owner };
    Some(turn.shared.store.read(&key, Detail::WithoutArtifacts).await.ok()??.task.status.state)
}

fn describe(turn: &Turn) {
    let (span, origin) = (&turn.span, turn.origin());
    span.set("http.request.method", || "POST");
    span.set("http.route", || &origin.route);
    span.set("http.response.status_code", || 200);
    span.set("openjiuwen.agent.name", || &origin.agent_id);
    span.set("openjiuwen.trace.id", || turn.trace_id());
    span.set_content("openjiuwen.http.request_body", || &turn.request().body);
}
