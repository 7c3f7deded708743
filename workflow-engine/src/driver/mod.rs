//! Drives a scheduler on tokio.
//!
//! It works in turns: take in what has happened, commit it to the journal, and only then publish
//! the events and start the traffic that follow from it.

mod clock;
mod observers;
mod operations;

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use a2a_spec::{Json, Text};
use tokio::sync::{mpsc, oneshot};

pub(crate) use self::clock::Clock;
pub(crate) use self::observers::Observers;
use self::operations::News;
pub(crate) use self::operations::Operations;
use crate::journal::Recorder;
use crate::machine::{Action, Callback, Fact, Report, RunStatus, Scheduler, Ticket, Work};
use crate::{Command, ControlPoint, JournalError, Moment, Outcome, Refusal, RunError, perform};

pub(crate) struct Driver {
    pub(crate) scheduler: Scheduler,
    pub(crate) control: Arc<dyn ControlPoint>,
    pub(crate) operations: Operations,
    pub(crate) observers: Observers,
    pub(crate) recorder: Option<Recorder>,
    pub(crate) clock: Clock,
    pub(crate) orders: mpsc::UnboundedReceiver<Order>,
    /// Whether to stay when all that is left waits for people.
    pub(crate) waits_for_answers: bool,
    /// Set once the run is to detach: when to stop waiting for its open sends.
    pub(crate) leaving: Option<Moment>,
    /// Replies to commands, held until those are durable.
    pub(crate) receipts: Vec<Receipt>,
}

/// What the handles of a run tell its driver.
pub(crate) enum Order {
    Command(Command, Option<Receipt>),
    /// Detach if journaled, or else cancel.
    Leave,
}

pub(crate) type Receipt = oneshot::Sender<Result<(), Refusal>>;

impl Driver {
    /// Takes the run as far as this process will, and reports how far that was.
    pub(crate) async fn drive(mut self, outcome: oneshot::Sender<Result<Outcome, RunError>>) {
        let mut reached = self.take_turns().await;
        let owes_on_finish = self.owes_on_finish();
        let Self { scheduler, mut observers, operations, mut recorder, clock, .. } = self;
        drop((self.orders, self.receipts));
        let stragglers = operations.stop();
        if let Ok(Outcome::Finished(result)) = &reached {
            observers.finish(Arc::clone(result)).await;
            if let (true, Some(recorder)) = (owes_on_finish, &mut recorder) {
                let stored = recorder.commit(scheduler.status(), 0, clock.now(), true).await;
                reached = stored.and(reached);
            }
        }
        drop((scheduler, recorder));
        observers.close();
        drop(observers);
        // Nobody may be waiting any more.
        drop(outcome.send(reached.map_err(RunError::from)));
        stragglers.await;
    }

    /// Picks up a replayed run, and what people have told it since.
    pub(crate) async fn take_over(
        &mut self,
        retry_failed: bool,
        new_setup: Option<Json>,
    ) -> Result<(), RunError> {
        if !self.scheduler.status().is_finished() {
            self.apply(Fact::Resume)?;
        }
        if retry_failed {
            self.apply(Fact::Command(Command::RetryFailed))?;
        }
        self.read_mail().await?;
        for (job, agent) in self.scheduler.at_agents() {
            self.operations.occupy_place(job, agent);
        }
        if let Some(setup) = new_setup.filter(|_| self.scheduler.may_send()) {
            self.apply(Fact::Setup(setup))?;
        }
        if self.scheduler.may_send() {
            self.scheduler.plan().check_agents(self.operations.client())?;
        }
        Ok(())
    }

    async fn take_turns(&mut self) -> Result<Outcome, JournalError> {
        let closed = self.operations.client().closed().clone();
        let (mut on_close, mut is_closed) = (pin!(closed.cancelled()), false);
        let mut next_mail = self.clock.now().after(MAIL_INTERVAL);
        loop {
            if !is_closed && closed.is_cancelled() {
                is_closed = true;
                self.obey(Order::Leave);
            }
            let now = self.clock.now();
            if now >= next_mail {
                next_mail = now.after(MAIL_INTERVAL);
                self.read_mail().await?;
            }
            let is_idle = self.take_in();
            let outcome = self.outcome(is_idle);
            self.commit(outcome.is_some()).await?;
            if let Some(outcome) = outcome {
                return Ok(outcome);
            }
            // An order that came during the commit can still hold a message back.
            if self.orders.is_empty() {
                self.operations.launch(&self.scheduler);
            }
            if !is_idle {
                tokio::task::yield_now().await;
                continue;
            }
            let mail = self.recorder.as_ref().map(|_| next_mail);
            let alarm = [self.operations.next_deadline(), self.leaving, mail];
            tokio::select! {
                biased;
                Some(order) = self.orders.recv() => self.obey(order),
                Some(news) = self.operations.next_news() => self.hear(news),
                () = self.clock.until(alarm.into_iter().flatten().min()) => {}
                () = &mut on_close, if !is_closed => {}
            }
        }
    }

    /// Deals with what has happened, up to a limit, and tells whether that was all.
    fn take_in(&mut self) -> bool {
        while let Ok(order) = self.orders.try_recv() {
            self.obey(order);
        }
        let now = self.clock.now();
        while let Some(ticket) = self.operations.pop_expired(now) {
            self.report(ticket, Report::Expired);
        }
        for _ in 0..TURN {
            if self.recorder.is_none() {
                self.publish();
            }
            if let Some(action) = self.scheduler.poll_action() {
                self.act(action);
            } else if let Some(news) = self.operations.try_news() {
                self.hear(news);
            } else {
                return true;
            }
        }
        false
    }

    /// Whether the run stops here, and how.
    fn outcome(&mut self, is_idle: bool) -> Option<Outcome> {
        if let Some(result) = self.scheduler.result() {
            return Some(Outcome::Finished(Arc::clone(result)));
        }
        let may_park = self.leaving.is_some() || !self.waits_for_answers;
        if is_idle && may_park && self.apply(Fact::Park).is_ok() {
            return Some(Outcome::Parked(self.scheduler.questions()));
        }
        let is_late = self.leaving? <= self.clock.now();
        let is_sending = self.operations.tickets().any(|it| self.scheduler.is_unanswered_send(it));
        (is_late || !is_sending).then_some(Outcome::Detached)
    }

    async fn commit(&mut self, release: bool) -> Result<(), JournalError> {
        // Until `on_finish` has returned the run is listed as unfinished, so a crash cannot skip it.
        let (status, release) = if self.owes_on_finish() {
            (RunStatus::Running, false)
        } else {
            (self.scheduler.status(), release)
        };
        if let Some(recorder) = &mut self.recorder {
            let questions = self.scheduler.open_questions();
            recorder.commit(status, questions, self.clock.now(), release).await?;
        }
        self.publish();
        self.receipts.drain(..).for_each(|receipt| drop(receipt.send(Ok(()))));
        Ok(())
    }

    fn owes_on_finish(&self) -> bool {
        self.scheduler.status().is_finished()
            && self.observers.on_finish.is_some()
            && self.recorder.as_ref().is_some_and(|recorder| !recorder.has_concluded())
    }

    fn publish(&mut self) {
        while let Some(event) = self.scheduler.poll_event() {
            self.observers.publish(event);
        }
    }

    async fn read_mail(&mut self) -> Result<(), JournalError> {
        if let Some(recorder) = &mut self.recorder {
            for command in recorder.take_mail().await? {
                self.obey(Order::Command(command, None));
            }
        }
        Ok(())
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Leave if self.recorder.is_some() => {
                self.leaving.get_or_insert(self.clock.now().after(DETACH_GRACE));
            }
            Order::Leave => self.obey(Order::Command(Command::Cancel, None)),
            Order::Command(command, receipt) => match (self.apply(Fact::Command(command)), receipt)
            {
                (Ok(()), receipt) => self.receipts.extend(receipt),
                (refused, Some(receipt)) => drop(receipt.send(refused)),
                (_, None) => {}
            },
        }
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::Stop { job } => self.operations.end_job(job),
            Action::Hurry { ticket, deadline } => {
                if let Some(held_back) = self.operations.hurry(ticket, deadline) {
                    self.report(ticket, held_back);
                }
            }
            Action::Start { ticket, work, deadline } => {
                self.operations.drop_work(ticket.job);
                match work {
                    Work::Agent(call) => self.operations.hold(ticket, call, deadline),
                    // Whoever resumes the run is asked for these again.
                    _ if self.leaving.is_some() => {}
                    Work::Callback(callback) => self.call(ticket, callback, deadline),
                    Work::Clear { agent, delay } => self.clear(ticket, &agent, delay),
                }
            }
        }
    }

    /// Most callbacks answer at once, and then cost no task and no timer.
    fn call(&mut self, ticket: Ticket, callback: Callback, deadline: Option<Moment>) {
        let control = Arc::clone(&self.control);
        let mut call = Box::pin(async move { perform::callback(&*control, callback).await });
        match call.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(report) => self.report(ticket, report),
            Poll::Pending => self.operations.await_callback(ticket, call, deadline),
        }
    }

    fn clear(&mut self, ticket: Ticket, agent: &Text, delay: Duration) {
        if self.operations.queue_for_place(ticket, agent, delay) {
            self.report(ticket, Report::Cleared);
        }
    }

    fn hear(&mut self, news: News) {
        match self.operations.sort(news, &self.scheduler) {
            Some((_, Report::Cleared)) if self.leaving.is_some() => {}
            Some((ticket, report)) => self.report(ticket, report),
            None => {}
        }
    }

    fn report(&mut self, ticket: Ticket, report: Report) {
        let is_intent = matches!(report, Report::Cleared);
        // A report on work that was replaced is refused, and of no interest.
        if self.apply(Fact::Report(ticket, report)).is_ok()
            && is_intent
            && let Some(send) = self.scheduler.poll_action()
        {
            self.act(send);
        }
    }

    fn apply(&mut self, fact: Fact) -> Result<(), Refusal> {
        self.scheduler.check(&fact)?;
        let now = self.clock.now();
        if let Some(recorder) = &mut self.recorder {
            recorder.record(now, &fact);
        }
        self.scheduler.apply(now, fact)
    }
}

/// How many actions and reports make a turn, so that a busy run shares its thread.
const TURN: usize = 1024;
const MAIL_INTERVAL: Duration = Duration::from_millis(200);
/// How long a detaching run waits for its sends to be answered, which keeps them out of doubt.
const DETACH_GRACE: Duration = Duration::from_secs(5);
