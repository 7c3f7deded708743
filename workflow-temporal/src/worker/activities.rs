//! The activities. Each runs once, keeps its own deadline, and returns what to tell the scheduler.

use std::sync::Arc;
use std::time::Duration;

use temporalio_client::ActivityIdentifier;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError, activities};
use tokio::time::{interval, sleep};
use tokio_util::sync::CancellationToken;
use workflow_engine::machine::{AgentCall, Callback, Plan, Report};
use workflow_engine::{ControlPoint, EngineClient, perform};

use super::listening;
use crate::verbatim::Verbatim;
use crate::wire::{Prepared, Timed};
use crate::{NewRun, limits};

pub(crate) struct Activities {
    pub(super) control: Arc<dyn ControlPoint>,
    pub(super) client: EngineClient,
    /// Cancelled when the worker begins to shut down.
    pub(super) stopping: CancellationToken,
}

#[activities]
impl Activities {
    /// Fixes what the run's decisions depend on, or refuses it before anything is sent.
    #[activity(name = "a2at.prepare")]
    pub(crate) async fn prepare(
        self: Arc<Self>,
        _context: ActivityContext,
        run: Verbatim<NewRun>,
    ) -> Result<Verbatim<Prepared>, ActivityError> {
        let Verbatim(run) = run;
        let mut plan = Plan::new(run.workflow, &*self.control, self.client.limits());
        plan.check_agents(&self.client).map_err(|it| refusal(format!("on the worker: {it}")))?;
        (plan.id, plan.intent, plan.can_ask) = (run.id, run.intent, true);
        plan.language = run.language.unwrap_or(plan.language);
        let limits = &mut plan.limits;
        limits.task_timeout = run.task_timeout.unwrap_or(limits.task_timeout);
        limits.max_negotiation_exchanges =
            run.max_negotiation_exchanges.unwrap_or(limits.max_negotiation_exchanges);
        let caps = self.client.cards().filter_map(|card| {
            let places = self.client.max_concurrent(&card.name)?;
            Some((card.name.as_str().into(), places))
        });
        let prepared = Prepared { plan, caps: caps.collect() };
        limits::check_size("the workflow", &prepared).map_err(|it| refusal(it.to_string()))?;
        Ok(Verbatim(prepared))
    }

    #[activity(name = "a2at.callback")]
    pub(crate) async fn callback(
        self: Arc<Self>,
        context: ActivityContext,
        callback: Verbatim<Timed<Callback>>,
    ) -> Result<Verbatim<Vec<Report>>, ActivityError> {
        let report = tokio::select! {
            biased;
            report = perform::callback(&*self.control, callback.0.work) => report,
            report = self.interruption(&context, callback.0.heartbeat, callback.0.time_left) => report,
        };
        let too_large = limits::check_size("the callback's answer", &report).err();
        Ok(Verbatim(vec![too_large.map_or(report, Report::Failed)]))
    }

    /// Returns no report if, and only if, the message did not leave.
    #[activity(name = "a2at.send")]
    pub(crate) async fn send(
        self: Arc<Self>,
        context: ActivityContext,
        call: Verbatim<Timed<AgentCall>>,
    ) -> Result<Verbatim<Vec<Report>>, ActivityError> {
        if !declare_intent(&context).await {
            return Ok(Verbatim(Vec::new()));
        }
        // A stopping worker lets a send go on, until the SDK's grace ends in a cancellation.
        let interruption = async {
            heartbeat(&context, call.0.heartbeat, call.0.time_left.max(SHORTEST_CALL)).await;
            if self.stopping.is_cancelled() { Report::Lost } else { Report::Expired }
        };
        Ok(Verbatim(listening::send(&self.client, call.0.work, interruption).await))
    }

    /// Returns no report if, and only if, what it heard does not fit its room.
    #[activity(name = "a2at.wait")]
    pub(crate) async fn wait(
        self: Arc<Self>,
        context: ActivityContext,
        call: Verbatim<Timed<AgentCall>>,
    ) -> Result<Verbatim<Vec<Report>>, ActivityError> {
        let interruption =
            self.interruption(&context, call.0.heartbeat, call.0.time_left.max(SHORTEST_CALL));
        let mut reports = listening::repeatable(&self.client, call.0.work, interruption).await;
        if limits::size_of(&reports) > call.0.room {
            reports.retain(|report| matches!(report, Report::Lost));
        }
        Ok(Verbatim(reports))
    }

    /// Looks for the task of a send in doubt, or cancels a task.
    #[activity(name = "a2at.settle")]
    pub(crate) async fn settle(
        self: Arc<Self>,
        context: ActivityContext,
        call: Verbatim<Timed<AgentCall>>,
    ) -> Result<Verbatim<Vec<Report>>, ActivityError> {
        let interruption = self.interruption(&context, call.0.heartbeat, call.0.time_left);
        let mut reports = listening::repeatable(&self.client, call.0.work, interruption).await;
        if limits::size_of(&reports) > call.0.room {
            reports = vec![Report::Failed(limits::exceeded("the agent's response is too large"))];
        }
        Ok(Verbatim(reports))
    }
}

impl Activities {
    /// Why work that another worker can repeat must end here.
    async fn interruption(
        &self,
        context: &ActivityContext,
        every: Duration,
        time_left: Duration,
    ) -> Report {
        match self.stopping.run_until_cancelled(heartbeat(context, every, time_left)).await {
            Some(()) if !context.is_cancelled() => Report::Expired,
            _ => Report::Lost,
        }
    }
}

/// Has Temporal store that a send begins, and tells whether it may.
///
/// Temporal can lose an activity on its way to a worker, and takes no heartbeat once it has given
/// one up. So a send that times out without a heartbeat provably never left.
async fn declare_intent(context: &ActivityContext) -> bool {
    let activity = ActivityIdentifier::from_task_token(context.info().task_token.clone().into());
    let activity = context.client().get_async_activity_handle(activity);
    let reply = activity.heartbeat(Some(BEGUN), Default::default()).await;
    reply.is_ok_and(|reply| !reply.cancel_requested)
}

/// Shows that the worker lives, until the time is up or the activity is cancelled.
async fn heartbeat(context: &ActivityContext, every: Duration, time_left: Duration) {
    let beat = async {
        let mut ticks = interval(every);
        // The first tick is at once, and brief work needs none.
        ticks.tick().await;
        loop {
            ticks.tick().await;
            context.record_heartbeat(BEGUN).await.expect("a flag has a payload");
        }
    };
    tokio::select! {
        () = sleep(time_left) => {}
        () = context.cancelled() => {}
        () = beat => {}
    }
}

fn refusal(reason: String) -> ActivityError {
    ApplicationFailure::non_retryable(reason).into()
}

/// What every heartbeat holds, so that a later one never erases a send's intent.
const BEGUN: bool = true;
/// The way through Temporal may have used up a task's time, yet a send must still get to name its
/// task, and a wait to see whether the task has ended.
const SHORTEST_CALL: Duration = Duration::from_secs(1);
