//! The activities and timers that a run has under way.

use std::collections::BTreeMap;
use std::task::{Context, Poll};
use std::time::Duration;

use a2a_spec::Text;
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use temporalio_common::RetryPolicy;
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, TimerOptions,
    WorkflowCancellationToken, WorkflowContext,
};
use workflow_engine::Failure;
use workflow_engine::machine::{AgentCall, AgentOperation, CallError, Callback, Report, Ticket};

use super::{LONGEST, PsopRun};
use crate::limits::{CALLS, PENDING_ACTIVITIES, PENDING_BYTES, check_size};
use crate::verbatim::Verbatim;
use crate::wire::Timed;
use crate::worker::{Activities, HEARTBEAT_TIMEOUT};

pub(super) struct Flights<'a> {
    context: &'a WorkflowContext<PsopRun>,
    /// Ordered, so that a replay polls them alike. One that is cancelled stays until it has ended.
    under_way: BTreeMap<Ticket, Flight<'a>>,
    calls: usize,
    bytes: usize,
}

struct Flight<'a> {
    landing: LocalBoxFuture<'a, Landing>,
    token: WorkflowCancellationToken,
    /// Whether the next execution cannot simply start it again.
    is_call: bool,
    bytes: usize,
}

/// How a flight ended.
pub(super) enum Landing {
    Reports(Vec<Report>),
    /// The backoff before a send to this agent is over.
    Rested(Text),
    /// A send that provably never left.
    Unsent(Box<Departure>),
}

/// An activity to schedule.
#[derive(Clone)]
pub(super) struct Departure {
    pub(super) ticket: Ticket,
    pub(super) errand: Errand,
    pub(super) time_left: Duration,
    /// How often it was scheduled and never began.
    pub(super) false_starts: u32,
}

#[derive(Clone)]
pub(super) enum Errand {
    Callback(Callback),
    Agent(AgentCall),
}

impl Errand {
    pub(super) fn is_wait(&self) -> bool {
        matches!(self, Self::Agent(AgentCall { operation: AgentOperation::Wait { .. }, .. }))
    }

    fn is_send(&self) -> bool {
        matches!(self, Self::Agent(AgentCall { operation: AgentOperation::Send { .. }, .. }))
    }

    /// Its size as a payload, or what to report because it is too large.
    pub(super) fn size(&self) -> Result<usize, Box<Report>> {
        match self {
            Self::Callback(it) => check_size("the callback's request", it).map_err(Report::Failed),
            Self::Agent(it) => check_size("the message", it)
                .map_err(|failure| Report::Broke(CallError::not_sent(failure))),
        }
        .map_err(Box::new)
    }
}

impl<'a> Flights<'a> {
    pub(super) fn new(context: &'a WorkflowContext<PsopRun>) -> Self {
        Self { context, under_way: BTreeMap::new(), calls: 0, bytes: 0 }
    }

    pub(super) fn has_slot_for(&self, errand: &Errand) -> bool {
        self.under_way.len() < PENDING_ACTIVITIES && (errand.is_wait() || self.calls < CALLS)
    }

    pub(super) fn has_room_for(&self, bytes: usize) -> bool {
        self.bytes + bytes <= PENDING_BYTES
    }

    pub(super) fn has_calls(&self) -> bool {
        self.calls > 0
    }

    pub(super) fn launch(&mut self, departure: Departure, bytes: usize) {
        let send = departure.errand.is_send().then(|| Box::new(departure.clone()));
        let Departure { ticket, errand, time_left, .. } = departure;
        let (context, is_call) = (self.context, !errand.is_wait());
        let token = WorkflowCancellationToken::new();
        // The activity keeps the deadline itself, so that it can say what it had heard by then.
        let longest = time_left.min(LONGEST) + HEARTBEAT_TIMEOUT;
        let options = ActivityOptions::with_start_to_close_timeout(longest)
            .heartbeat_timeout(HEARTBEAT_TIMEOUT)
            .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            .cancellation_token(token.clone())
            .build();
        let result = match errand {
            Errand::Callback(work) => {
                let input = Verbatim(Timed { work, time_left });
                context.execute_activity(Activities::callback, input, options).boxed_local()
            }
            Errand::Agent(work) => {
                let input = Verbatim(Timed { work, time_left });
                match input.0.work.operation {
                    AgentOperation::Send { .. } => {
                        context.execute_activity(Activities::send, input, options).boxed_local()
                    }
                    AgentOperation::Wait { .. } => {
                        context.execute_activity(Activities::wait, input, options).boxed_local()
                    }
                    AgentOperation::Settle { .. } | AgentOperation::Cancel => {
                        context.execute_activity(Activities::settle, input, options).boxed_local()
                    }
                }
            }
        };
        let landing = result.map(|result| landing(result.map(|it| it.0), send)).boxed_local();
        self.calls += usize::from(is_call);
        self.bytes += bytes;
        self.under_way.insert(ticket, Flight { landing, token, is_call, bytes });
    }

    pub(super) fn rest(&mut self, ticket: Ticket, agent: Text, delay: Duration) {
        let token = WorkflowCancellationToken::new();
        let mut options = TimerOptions::from(delay.min(LONGEST));
        options.cancellation_token = Some(token.clone());
        let landing = self.context.timer(options).map(|_| Landing::Rested(agent)).boxed_local();
        self.under_way.insert(ticket, Flight { landing, token, is_call: false, bytes: 0 });
    }

    /// Asks all that the job has under way to end.
    pub(super) fn recall(&self, job: usize) {
        let tickets = Ticket { job, turn: 0 }..=Ticket { job, turn: u64::MAX };
        self.under_way.range(tickets).for_each(|(_, flight)| flight.token.cancel());
    }

    pub(super) fn contains(&self, ticket: Ticket) -> bool {
        self.under_way.contains_key(&ticket)
    }

    /// Takes out the flights that have ended.
    pub(super) fn poll(&mut self, waker: &mut Context<'_>) -> Vec<(Ticket, Landing)> {
        let mut landed = Vec::new();
        self.under_way.retain(|ticket, flight| {
            let Poll::Ready(landing) = flight.landing.poll_unpin(waker) else { return true };
            self.calls -= usize::from(flight.is_call);
            self.bytes -= flight.bytes;
            landed.push((*ticket, landing));
            false
        });
        landed
    }
}

/// An activity that has begun always returns, unless its worker is lost or it panics.
fn landing(
    result: Result<Vec<Report>, ActivityExecutionError>,
    send: Option<Box<Departure>>,
) -> Landing {
    let never_began = match &result {
        Ok(reports) => reports.is_empty(),
        Err(error) => match error.as_timeout() {
            Some(timeout) => timeout.raw_last_heartbeat_details().is_none_or(<[_]>::is_empty),
            None => error.as_cancelled().is_some(),
        },
    };
    match (result, send) {
        (_, Some(send)) if never_began => Landing::Unsent(send),
        (Ok(reports), _) => Landing::Reports(reports),
        (Err(error), _) if never_began || error.as_timeout().is_some() => {
            Landing::Reports(vec![Report::Lost])
        }
        (Err(error), _) => {
            Landing::Reports(vec![Report::Failed(Failure::execution(cause_of(&error)))])
        }
    }
}

pub(super) fn cause_of(error: &ActivityExecutionError) -> String {
    error.cause().map_or_else(|| error.to_string(), |cause| cause.failure().message.clone())
}
