//! Drives a scheduler from a Temporal workflow.
//!
//! Temporal stores a workflow task before it starts the activities that the task scheduled, so
//! every fact is durable before the traffic that follows from it.

use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use futures::FutureExt;
use temporalio_sdk::{WaitConditionOptions, WorkflowCancellationToken, WorkflowContext};
use workflow_engine::journal::Transcript;
use workflow_engine::machine::{
    Action, AgentCall, AgentOperation, CallError, Fact, Report, Ticket, Work,
};
use workflow_engine::{Command, ExecutionResult, Failure, Moment, RunStatus};

use super::flights::{Departure, Errand, Flights, Landing};
use super::places::Places;
use super::{Handover, LONGEST, PsopRun, now};
use crate::limits::{
    self, EVENT_BYTES, FULL_HISTORY, FULL_ROOM, History, LAST_HISTORY, LONG_HISTORY,
};
use crate::worker::HEARTBEAT_TIMEOUT;

pub(super) struct Driver<'a> {
    context: &'a WorkflowContext<PsopRun>,
    flights: Flights<'a>,
    places: Places,
    /// Traffic with agents that waits for room. It goes before callbacks.
    traffic: VecDeque<Departure>,
    callbacks: VecDeque<Departure>,
    /// When each job's latest callback was due. The scheduler only says that no time is left.
    due: BTreeMap<usize, Moment>,
    /// What this execution began with; `None` once the transcript has outgrown a payload.
    inherited: Option<Handover>,
    /// The length of the transcript that is not in this execution's history.
    inherited_length: usize,
    /// The payloads in this execution's history that are not in the transcript: its input, that of
    /// its activities, and results that came too late.
    other_bytes: usize,
    is_cancelled: bool,
}

/// How an execution ends.
pub(super) enum End {
    Finished(Arc<ExecutionResult>),
    Continued(Handover),
}

/// What becomes of new work, given the size of the history.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Intake {
    Open,
    /// It waits for the next execution.
    Held,
    /// It fails, since there can be no next execution.
    Closed,
}

impl<'a> Driver<'a> {
    pub(super) fn new(
        context: &'a WorkflowContext<PsopRun>,
        run: &Transcript,
        inherited: &Handover,
    ) -> Result<Self, String> {
        // The workflow of a new run was the input of the execution and of `prepare`.
        let workflow_bytes = if inherited.length() == 0 { 2 * run.lines().len() } else { 0 };
        Ok(Self {
            context,
            flights: Flights::new(context),
            places: Places::new(run.setup().decode().map_err(|error| error.to_string())?),
            traffic: VecDeque::new(),
            callbacks: VecDeque::new(),
            due: BTreeMap::new(),
            inherited: Some(inherited.clone()),
            inherited_length: inherited.length(),
            other_bytes: limits::size_of(inherited) + workflow_bytes,
            is_cancelled: false,
        })
    }

    pub(super) async fn drive(mut self) -> End {
        let mut landed = Vec::new();
        loop {
            if let Some(end) = self.context.state_mut(|run| self.turn(run.begun_mut(), landed)) {
                return end;
            }
            landed = self.news().await;
        }
    }

    /// Waits until a flight ends, a person answers or the run is to be cancelled.
    async fn news(&mut self) -> Vec<(Ticket, Landing)> {
        let context = self.context;
        let length = |run: &PsopRun| run.begun().lines().len();
        let before = context.state(length);
        let mut options = WaitConditionOptions::default();
        options.cancellation_token = self.is_cancelled.then(WorkflowCancellationToken::new);
        let mut told =
            pin!(context.wait_condition_with_options(|run| length(run) > before, options));
        poll_fn(|waker| match self.flights.poll(waker) {
            landed if landed.is_empty() => told.poll_unpin(waker).map(|_| landed),
            landed => Poll::Ready(landed),
        })
        .await
    }

    fn turn(&mut self, run: &mut Transcript, landed: Vec<(Ticket, Landing)>) -> Option<End> {
        for (ticket, landing) in landed {
            match landing {
                Landing::Reports(all) => {
                    for report in all {
                        if !run.scheduler().is_current(ticket) {
                            self.other_bytes += limits::size_of(&report);
                        }
                        self.report(run, ticket, report);
                    }
                }
                Landing::Overflowed(wait) => self.traffic.push_back(*wait),
                Landing::Rested(agent) if run.scheduler().is_current(ticket) => {
                    self.places.queue(ticket, agent);
                }
                Landing::Rested(_) => {}
                Landing::Unsent(send)
                    if run.scheduler().is_unanswered_send(ticket)
                        && send.false_starts < FALSE_STARTS =>
                {
                    self.traffic
                        .push_back(Departure { false_starts: send.false_starts + 1, ..*send });
                }
                Landing::Unsent(_) => self.report(run, ticket, held_back()),
            }
        }
        if !self.is_cancelled && self.context.cancellation_token().is_cancelled() {
            self.is_cancelled = true;
            self.apply(run, Fact::Command(Command::Cancel));
        }
        loop {
            while let Some(action) = run.poll_action() {
                self.act(run, action);
            }
            if let Some(result) = run.scheduler().result() {
                return Some(End::Finished(Arc::clone(result)));
            }
            if let Some(handover) = self.hand_over(run) {
                return Some(End::Continued(handover));
            }
            if !self.start_next(run) {
                break;
            }
        }
        if run.scheduler().status() != RunStatus::Parked {
            self.apply(run, Fact::Park);
        }
        None
    }

    fn act(&mut self, run: &mut Transcript, action: Action) {
        match action {
            Action::Stop { job } => {
                self.flights.recall(job);
                self.places.release(job);
            }
            // A worker hears of a cancellation at its next heartbeat, and that is the send's grace.
            Action::Hurry { ticket, .. } if self.flights.contains(ticket) => {
                self.flights.recall(ticket.job);
            }
            Action::Hurry { ticket, .. } => {
                let queued = self.traffic.iter().position(|it| it.ticket == ticket);
                let unsent = queued.and_then(|position| self.traffic.remove(position));
                self.report(run, ticket, unsent.map_or(Report::Expired, |_| held_back()));
            }
            // A callback that queued for long must not start work only to have it cancelled.
            Action::Start {
                ticket,
                work: Work::Agent(AgentCall { operation: AgentOperation::Send { .. }, .. }),
                deadline: Some(deadline),
            } if self.is_long_overdue(ticket, deadline, run.last_at()) => {
                let late = Failure::new(Failure::TIMEOUT, "its time ran out before it was sent");
                self.report(run, ticket, Report::Broke(CallError::not_sent(late)));
            }
            Action::Start { ticket, work, deadline } => {
                self.flights.recall(ticket.job);
                self.queue(ticket, work, deadline, run.last_at());
            }
        }
    }

    /// Allows for the time that the way through Temporal takes.
    fn is_long_overdue(&self, ticket: Ticket, deadline: Moment, at: Moment) -> bool {
        let due = self.due.get(&ticket.job);
        deadline <= at && due.is_some_and(|due| at.since(*due) > HEARTBEAT_TIMEOUT)
    }

    fn queue(&mut self, ticket: Ticket, work: Work, deadline: Option<Moment>, at: Moment) {
        let time_left = deadline.map_or(LONGEST, |deadline| deadline.since(at));
        let departure =
            |errand| Departure { ticket, errand, time_left, false_starts: 0, is_fetch: false };
        match work {
            Work::Callback(it) => {
                self.due.extend(deadline.map(|deadline| (ticket.job, deadline)));
                self.callbacks.push_back(departure(Errand::Callback(it)));
            }
            Work::Agent(call) => {
                self.places.occupy(ticket.job, &call.agent);
                match departure(Errand::Agent(call)) {
                    // It must not queue behind work that waits for room in the history.
                    cancel if cancel.errand.is_cancel() => self.traffic.push_front(cancel),
                    other => self.traffic.push_back(other),
                }
            }
            Work::Clear { agent, delay } if delay.is_zero() => self.places.queue(ticket, agent),
            Work::Clear { agent, delay } => {
                self.places.release(ticket.job);
                self.flights.rest(ticket, agent, delay);
            }
        }
    }

    /// Deals with one piece of queued work, and tells whether there was one that could go.
    fn start_next(&mut self, run: &mut Transcript) -> bool {
        if let Some(departure) = self.traffic.pop_front() {
            return self.launch(run, departure).map(|it| self.traffic.push_front(it)).is_none();
        }
        match self.intake(run) {
            Intake::Held => false,
            Intake::Closed => {
                let callback = self.callbacks.pop_front().map(|it| it.ticket);
                let Some(ticket) = callback.or_else(|| self.places.turn_away()) else {
                    return false;
                };
                self.report(run, ticket, Report::Failed(limits::exceeded(HISTORY_IS_FULL)));
                true
            }
            // A task's time stands still only until it is given a place.
            Intake::Open if !self.fits(run, FULL_ROOM) && self.flights.will_free_room() => false,
            Intake::Open => {
                if let Some(ticket) = self.places.grant(|it| run.scheduler().is_current(it)) {
                    self.report(run, ticket, Report::Cleared);
                    return true;
                }
                let Some(departure) = self.callbacks.pop_front() else { return false };
                self.launch(run, departure).map(|it| self.callbacks.push_front(it)).is_none()
            }
        }
    }

    /// Gives the departure back if it has to wait for room.
    fn launch(&mut self, run: &mut Transcript, departure: Departure) -> Option<Departure> {
        if !run.scheduler().is_current(departure.ticket) {
            return None;
        }
        if !self.flights.has_slot_for(&departure.errand) {
            return Some(departure);
        }
        let (errand, room) = (&departure.errand, self.flights.room_for(&departure));
        let failure = match errand.size() {
            Ok(bytes) if !self.flights.has_room_for(bytes) => return Some(departure),
            Ok(bytes) if errand.is_cancel() || self.fits(run, bytes + room) => {
                self.other_bytes += bytes;
                self.flights.launch(departure, bytes);
                return None;
            }
            Ok(_) if self.flights.will_free_room() => return Some(departure),
            Ok(_) => limits::exceeded(HISTORY_IS_FULL),
            Err(too_large) => too_large,
        };
        self.report(run, departure.ticket, errand.refusal(failure));
        None
    }

    /// Whether the history can take `bytes` more, whatever the work under way returns.
    fn fits(&self, run: &Transcript, bytes: usize) -> bool {
        let mut history = self.history(run);
        history.bytes += history.events as usize * EVENT_BYTES + self.flights.reserved() + bytes;
        !history.reaches(LAST_HISTORY)
    }

    /// Continues as new when that is due and only waits are under way, which are taken up again.
    fn hand_over(&mut self, run: &Transcript) -> Option<Handover> {
        let is_due = self.context.continue_as_new_suggested() || self.intake(run) == Intake::Held;
        if !is_due
            || self.flights.has_calls()
            || !self.traffic.iter().all(|departure| departure.errand.is_wait())
        {
            return None;
        }
        self.inherited.take()?.extended(run)
    }

    fn history(&self, run: &Transcript) -> History {
        let bytes = self.other_bytes + run.lines().len() - self.inherited_length;
        History { events: self.context.history_length(), bytes }
    }

    fn intake(&self, run: &Transcript) -> Intake {
        let history = self.history(run);
        match self.inherited {
            Some(_) if history.reaches(LONG_HISTORY) => Intake::Held,
            None if history.reaches(FULL_HISTORY) => Intake::Closed,
            _ => Intake::Open,
        }
    }

    fn report(&self, run: &mut Transcript, ticket: Ticket, report: Report) {
        self.apply(run, Fact::Report(ticket, report));
    }

    /// What is refused is of no interest: news of work that was replaced, or parking a busy run.
    fn apply(&self, run: &mut Transcript, fact: Fact) {
        drop(run.apply(now(self.context), fact));
    }
}

fn held_back() -> Report {
    Report::Broke(CallError::not_sent(Failure::execution("no worker could begin the send")))
}

/// How often a send that never left is scheduled again.
const FALSE_STARTS: u32 = 5;
const HISTORY_IS_FULL: &str = "the run has more data than Temporal can keep for it: have agents \
    return references to large results, or use the embedded driver";
