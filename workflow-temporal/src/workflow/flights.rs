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

use super::{LONGEST, PsopRun, now};
use crate::limits::{CALLS, CANCEL_ROOM, FULL_ROOM, PENDING_ACTIVITIES, PENDING_BYTES, check_size};
use crate::verbatim::Verbatim;
use crate::wire::Timed;
use crate::worker::{Activities, HEARTBEAT, HEARTBEAT_TIMEOUT};

pub(super) struct Flights<'a> {
    context: &'a WorkflowContext<PsopRun>,
    /// Ordered, so that a replay polls them alike. One that is cancelled stays until it has ended.
    under_way: BTreeMap<Ticket, Flight<'a>>,
    calls: usize,
    bytes: usize,
    /// The room of them all.
    reserved: usize,
}

struct Flight<'a> {
    landing: LocalBoxFuture<'a, Landing>,
    token: WorkflowCancellationToken,
    /// Whether the next execution cannot simply start it again.
    is_call: bool,
    bytes: usize,
    /// The bytes of history that are kept free for its result.
    room: usize,
    /// Whether it is a wait that only has to fetch a result.
    is_fetch: bool,
}

/// How a flight ended.
pub(super) enum Landing {
    Reports(Vec<Report>),
    /// The backoff before a send to this agent is over.
    Rested(Text),
    /// A send that provably never left.
    Unsent(Box<Departure>),
    /// A wait that heard more than its room, to be made again.
    Overflowed(Box<Departure>),
}

/// An activity to schedule.
#[derive(Clone)]
pub(super) struct Departure {
    pub(super) ticket: Ticket,
    pub(super) errand: Errand,
    pub(super) time_left: Duration,
    /// How often it was scheduled and never began.
    pub(super) false_starts: u32,
    /// Whether it is a wait that has [overflowed](Landing::Overflowed).
    pub(super) is_fetch: bool,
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

    pub(super) fn is_cancel(&self) -> bool {
        matches!(self, Self::Agent(AgentCall { operation: AgentOperation::Cancel, .. }))
    }

    /// Its size as a payload, unless it is too large.
    pub(super) fn size(&self) -> Result<usize, Failure> {
        match self {
            Self::Callback(it) => check_size("the callback's request", it),
            Self::Agent(it) => check_size("the message", it),
        }
    }

    /// What to report when it cannot be scheduled.
    pub(super) fn refusal(&self, failure: Failure) -> Report {
        if self.is_send() {
            Report::Broke(CallError::not_sent(failure))
        } else {
            Report::Failed(failure)
        }
    }
}

impl<'a> Flights<'a> {
    pub(super) fn new(context: &'a WorkflowContext<PsopRun>) -> Self {
        Self { context, under_way: BTreeMap::new(), calls: 0, bytes: 0, reserved: 0 }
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

    pub(super) fn reserved(&self) -> usize {
        self.reserved
    }

    /// Whether room is held by work that does not last as long as a remote task.
    pub(super) fn will_free_room(&self) -> bool {
        self.has_calls() || self.under_way.values().any(|flight| flight.is_fetch)
    }

    /// The bytes of history to keep free for the result of `departure`.
    ///
    /// A send or a callback gets all that it could need, since its answer cannot be had again. Waits
    /// are many, and the n-th gets an n-th of that, which is 14 MiB for 500.
    pub(super) fn room_for(&self, departure: &Departure) -> usize {
        match &departure.errand {
            errand if errand.is_cancel() => CANCEL_ROOM,
            errand if errand.is_wait() && !departure.is_fetch => FULL_ROOM / (self.waits() + 1),
            _ => FULL_ROOM,
        }
    }

    /// Temporal stores a run's heartbeats one at a time, and hundreds a second leave it no time
    /// for the run. So each ten waits beat slower than the ten before: 45 times a second for 500.
    fn heartbeat_for(&self, errand: &Errand) -> Duration {
        let slower = if errand.is_wait() { self.waits() / 10 } else { 0 };
        HEARTBEAT * (1 + slower as u32)
    }

    fn waits(&self) -> usize {
        self.under_way.len() - self.calls
    }

    pub(super) fn launch(&mut self, departure: Departure, bytes: usize) {
        let (room, heartbeat) = (self.room_for(&departure), self.heartbeat_for(&departure.errand));
        let send = departure.errand.is_send().then(|| Box::new(departure.clone()));
        let wait = departure.errand.is_wait().then(|| departure.clone());
        let Departure { ticket, errand, time_left, is_fetch, .. } = departure;
        let (context, is_call) = (self.context, !errand.is_wait());
        let token = WorkflowCancellationToken::new();
        // The activity keeps the deadline itself, so that it can say what it had heard by then.
        let longest = time_left.min(LONGEST) + HEARTBEAT_TIMEOUT;
        let options = ActivityOptions::with_start_to_close_timeout(longest)
            .heartbeat_timeout(HEARTBEAT_TIMEOUT + 2 * (heartbeat - HEARTBEAT))
            .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            .cancellation_token(token.clone())
            .build();
        let result = match errand {
            Errand::Callback(work) => {
                let input = Verbatim(Timed { work, time_left, room, heartbeat });
                context.execute_activity(Activities::callback, input, options).boxed_local()
            }
            Errand::Agent(work) => {
                let input = Verbatim(Timed { work, time_left, room, heartbeat });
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
        let launched = now(context);
        let landing = result.map(move |result| match (result.map(|it| it.0), wait) {
            (Ok(reports), Some(wait)) if reports.is_empty() => {
                let time_left = time_left.saturating_sub(now(context).since(launched));
                let time_left = time_left.max(SHORTEST_FETCH);
                Landing::Overflowed(Box::new(Departure { time_left, is_fetch: true, ..wait }))
            }
            // No worker was there for longer than the task had. A loss gives it its time afresh,
            // and since the agent has answered, it leads to the same wait as the broken response.
            (Ok(mut reports), _) if now(context).since(launched) > longest => {
                if let [Report::Item(_), .., last] = &mut reports[..]
                    && matches!(last, Report::Broke(error) if error.transient)
                {
                    *last = Report::Lost;
                }
                landing(Ok(reports), send)
            }
            (result, _) => landing(result, send),
        });
        let landing = landing.boxed_local();
        self.calls += usize::from(is_call);
        self.bytes += bytes;
        self.reserved += room;
        self.under_way.insert(ticket, Flight { landing, token, is_call, bytes, room, is_fetch });
    }

    pub(super) fn rest(&mut self, ticket: Ticket, agent: Text, delay: Duration) {
        let token = WorkflowCancellationToken::new();
        let mut options = TimerOptions::from(delay.min(LONGEST));
        options.cancellation_token = Some(token.clone());
        let landing = self.context.timer(options).map(|_| Landing::Rested(agent)).boxed_local();
        let flight = Flight { landing, token, is_call: false, bytes: 0, room: 0, is_fetch: false };
        self.under_way.insert(ticket, flight);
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
            self.reserved -= flight.room;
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

/// A task that ended just in time must not time out while its result is fetched.
const SHORTEST_FETCH: Duration = Duration::from_secs(8);
