//! The work that a run has under way, each piece on a task of its own.

use std::collections::{BTreeSet, HashMap};
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use a2a_spec::{CallContext, Text, TraceContext};
use futures_util::StreamExt;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::machine::{AgentCall, AgentOperation, CallError, Report, Scheduler, Ticket};
use crate::perform::Straggler;
use crate::places::Place;
use crate::{EngineClient, Failure, Moment, perform};

pub(crate) struct Operations {
    client: EngineClient,
    trace: Option<TraceContext>,
    /// By job.
    current: HashMap<usize, Operation>,
    deadlines: BTreeSet<(Moment, Ticket)>,
    /// Calls that wait for the next commit.
    held: Vec<(Ticket, AgentCall)>,
    /// By job, its place under its agent's cap.
    places: HashMap<usize, Place>,
    /// Sends that were given up before they named their task. It is cancelled if they ever do.
    stragglers: HashMap<Ticket, Operation>,
    sender: mpsc::Sender<News>,
    news: mpsc::Receiver<News>,
}

struct Operation {
    ticket: Ticket,
    deadline: Option<Moment>,
    task: Option<AbortOnDropHandle<()>>,
    /// For a send, how to cancel its task.
    cancel: Option<Straggler>,
    hurried: bool,
}

pub(super) enum News {
    Report(Ticket, Report),
    Place(Ticket, Option<Place>),
}

impl Operations {
    pub(crate) fn new(client: EngineClient, trace: Option<TraceContext>) -> Self {
        let (sender, news) = mpsc::channel(NEWS_QUEUE);
        Self {
            client,
            trace,
            current: HashMap::new(),
            deadlines: BTreeSet::new(),
            held: Vec::new(),
            places: HashMap::new(),
            stragglers: HashMap::new(),
            sender,
            news,
        }
    }

    pub(super) fn client(&self) -> &EngineClient {
        &self.client
    }

    pub(super) fn tickets(&self) -> impl Iterator<Item = Ticket> {
        self.current.values().map(|operation| operation.ticket)
    }

    pub(super) fn await_callback(
        &mut self,
        ticket: Ticket,
        call: impl Future<Output = Report> + Send + 'static,
        deadline: Option<Moment>,
    ) {
        let task = self.spawn(async move { News::Report(ticket, call.await) });
        self.begin(ticket, deadline).task = Some(task);
    }

    /// Tells whether the job may send at once. If not, news of its place follows.
    pub(super) fn queue_for_place(
        &mut self,
        ticket: Ticket,
        agent: &Text,
        delay: Duration,
    ) -> bool {
        if delay.is_zero() && self.try_place(ticket.job, agent) {
            return true;
        }
        self.places.remove(&ticket.job);
        let places = self.client.places(agent).cloned();
        let task = self.spawn(async move {
            if !delay.is_zero() {
                sleep(delay).await;
            }
            match places {
                Some(places) => News::Place(ticket, Some(places.take().await)),
                None => News::Place(ticket, None),
            }
        });
        self.begin(ticket, None).task = Some(task);
        false
    }

    fn try_place(&mut self, job: usize, agent: &str) -> bool {
        let Some(places) = self.client.places(agent) else { return true };
        self.places.contains_key(&job)
            || places.try_take().map(|place| self.places.insert(job, place)).is_some()
    }

    /// A resumed task is at its agent already, so it never queues.
    pub(super) fn occupy_place(&mut self, job: usize, agent: &str) {
        if let Some(places) = self.client.places(agent) {
            self.places.entry(job).or_insert_with(|| places.occupy());
        }
    }

    /// Keeps a call until [`launch`](Self::launch).
    pub(super) fn hold(&mut self, ticket: Ticket, call: AgentCall, deadline: Option<Moment>) {
        self.occupy_place(ticket.job, &call.agent);
        self.begin(ticket, deadline).cancel = Straggler::of(&call);
        self.held.push((ticket, call));
    }

    pub(super) fn launch(&mut self, scheduler: &Scheduler) {
        for (ticket, call) in self.held.drain(..) {
            let Some(operation) = self.current.get_mut(&ticket.job) else { continue };
            let is_wanted = match call.operation {
                AgentOperation::Send { .. } => scheduler.is_unanswered_send(ticket),
                _ => scheduler.is_current(ticket),
            };
            if !is_wanted {
                continue;
            }
            let (client, sender) = (self.client.clone(), self.sender.clone());
            let context = call_context(self.trace.as_ref());
            operation.task = Some(AbortOnDropHandle::new(tokio::spawn(async move {
                let reports = perform::agent_call(&client, call, context);
                let mut reports = AssertUnwindSafe(reports).catch_unwind();
                while let Some(report) = reports.next().await {
                    let panicked =
                        |_| Report::Failed(Failure::execution("the agent call panicked"));
                    let news = News::Report(ticket, report.unwrap_or_else(panicked));
                    if sender.send(news).await.is_err() {
                        return;
                    }
                }
            })));
        }
    }

    /// Moves a send's deadline. If it has not left yet, returns the report that it never will.
    pub(super) fn hurry(&mut self, ticket: Ticket, deadline: Moment) -> Option<Report> {
        let operation = self.current.get_mut(&ticket.job)?;
        if operation.task.is_none() {
            return Some(Report::Broke(CallError::not_sent(Failure::cancelled())));
        }
        if let Some(old) = operation.deadline.replace(deadline) {
            self.deadlines.remove(&(old, ticket));
        }
        operation.hurried = true;
        self.deadlines.insert((deadline, ticket));
        None
    }

    pub(super) fn drop_work(&mut self, job: usize) {
        if let Some(Operation { ticket, deadline: Some(deadline), .. }) = self.current.remove(&job)
        {
            self.deadlines.remove(&(deadline, ticket));
        }
    }

    pub(super) fn end_job(&mut self, job: usize) {
        self.drop_work(job);
        self.places.remove(&job);
    }

    pub(super) fn next_deadline(&self) -> Option<Moment> {
        self.deadlines.first().map(|(deadline, _)| *deadline)
    }

    pub(super) fn pop_expired(&mut self, now: Moment) -> Option<Ticket> {
        self.next_deadline().filter(|deadline| *deadline <= now)?;
        let (_, ticket) = self.deadlines.pop_first()?;
        if self.current.get(&ticket.job).is_some_and(|operation| operation.hurried) {
            self.stragglers.extend(self.current.remove(&ticket.job).map(|send| (ticket, send)));
        }
        Some(ticket)
    }

    pub(super) fn try_news(&mut self) -> Option<News> {
        self.news.try_recv().ok()
    }

    pub(super) async fn next_news(&mut self) -> Option<News> {
        self.news.recv().await
    }

    /// What the scheduler should be told of some news.
    pub(super) fn sort(&mut self, news: News, scheduler: &Scheduler) -> Option<(Ticket, Report)> {
        match news {
            News::Place(ticket, place) => scheduler.is_current(ticket).then(|| {
                self.places.extend(place.map(|place| (ticket.job, place)));
                (ticket, Report::Cleared)
            }),
            News::Report(ticket, report) if self.stragglers.contains_key(&ticket) => {
                self.cancel_straggler(ticket, report);
                None
            }
            News::Report(ticket, report) => Some((ticket, report)),
        }
    }

    fn cancel_straggler(&mut self, ticket: Ticket, report: Report) {
        let cancel = self.stragglers.remove(&ticket).and_then(|send| send.cancel);
        if let Some(straggler) = cancel {
            let (client, context) = (self.client.clone(), call_context(self.trace.as_ref()));
            tokio::spawn(async move { straggler.cancel(report, &client, context).await });
        }
    }

    /// Drops all work at once, but for the stragglers, which the returned future sees to.
    pub(super) fn stop(mut self) -> impl Future<Output = ()> {
        self.current.clear();
        self.places.clear();
        async move {
            if self.stragglers.is_empty() {
                return;
            }
            let closed = self.client.closed().clone();
            let watch = async {
                while !self.stragglers.is_empty()
                    && let Some(news) = self.news.recv().await
                {
                    if let News::Report(ticket, report) = news {
                        self.cancel_straggler(ticket, report);
                    }
                }
            };
            closed.run_until_cancelled(timeout(Straggler::PATIENCE, watch)).await;
        }
    }

    fn begin(&mut self, ticket: Ticket, deadline: Option<Moment>) -> &mut Operation {
        self.deadlines.extend(deadline.map(|deadline| (deadline, ticket)));
        let operation = Operation { ticket, deadline, task: None, cancel: None, hurried: false };
        self.current.entry(ticket.job).insert_entry(operation).into_mut()
    }

    fn spawn(&self, work: impl Future<Output = News> + Send + 'static) -> AbortOnDropHandle<()> {
        let sender = self.sender.clone();
        AbortOnDropHandle::new(tokio::spawn(async move { drop(sender.send(work.await).await) }))
    }
}

fn call_context(trace: Option<&TraceContext>) -> CallContext {
    let mut context = CallContext::new();
    context.trace = trace.map(TraceContext::child);
    context
}

const NEWS_QUEUE: usize = 1024;
