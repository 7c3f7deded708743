//! The scheduler as drivers see it.

use std::collections::VecDeque;
use std::sync::Arc;

use a2a_spec::{Artifact, Text};
use uuid::Uuid;

use super::interaction::Interaction;
use super::outbox::Outbox;
use super::plan::Setting;
use super::state::{Live, Progress, Slot, State};
use super::{Action, EdgeState, Fact, Plan, Refusal, Report, RunStatus, StepState, Ticket};
use crate::psop::StepIndex;
use crate::{Command, Event, EventKind, ExecutionResult, Moment, Question};

/// One run as a state machine. Each fact costs the same however large the workflow is.
#[derive(Debug)]
pub struct Scheduler {
    pub(super) setting: Arc<Setting>,
    pub(super) state: State,
    pub(super) outbox: Outbox,
    /// Work is built only when the driver takes it, so replaying builds none.
    pub(super) queue: VecDeque<Queued>,
    pub(super) result: Option<Arc<ExecutionResult>>,
    /// The time of the fact being applied.
    pub(super) now: Moment,
}

#[derive(Debug)]
pub(super) enum Queued {
    Start(Ticket),
    Hurry(Ticket),
    Stop(usize),
}

impl Scheduler {
    /// Starts a run. Without `events`, [`poll_event`](Self::poll_event) stays empty.
    pub fn start(plan: Plan, now: Moment, events: bool) -> Self {
        let setting = Setting::new(plan);
        let workflow = &setting.plan.workflow;
        let waiting =
            |step| Progress { undecided: workflow.predecessors(step).len(), ..Progress::default() };
        let state = State {
            steps: workflow.indices().map(waiting).collect(),
            slots: (0..setting.job_count()).map(|_| Slot::Idle).collect(),
            ready: workflow.roots().map(StepIndex::get).collect(),
            ..State::default()
        };
        let (workflow, steps) = (workflow.name.clone(), workflow.steps.len());
        let mut scheduler = Self {
            setting: Arc::new(setting),
            state,
            outbox: Outbox { wanted: events, ..Outbox::default() },
            queue: VecDeque::new(),
            result: None,
            now,
        };
        scheduler.emit(|| EventKind::Start { workflow, steps });
        scheduler.advance();
        scheduler
    }

    /// Takes in a fact.
    pub fn apply(&mut self, now: Moment, fact: Fact) -> Result<(), Refusal> {
        self.check(&fact)?;
        self.now = now;
        self.state.status = RunStatus::Running;
        let had_failed = self.has_failed();
        match fact {
            Fact::Report(ticket, report) => self.report(ticket.job, report),
            Fact::Command(Command::Answer { question, answer }) => self.answer(question, answer),
            Fact::Command(Command::Cancel) => self.cancel(),
            Fact::Command(Command::RetryFailed) => self.retry_failed(),
            Fact::Resume => self.resume(),
            Fact::Setup(_) => {}
            Fact::Park => {
                let questions = self.state.questions.len();
                self.emit(|| EventKind::Parked { questions });
                self.state.status = RunStatus::Parked;
            }
        }
        if self.has_failed() && !had_failed {
            self.withdraw_moot_questions(Vec::from_iter(self.state.questions.values().copied()));
        }
        self.advance();
        Ok(())
    }

    /// Tells whether [`apply`](Self::apply) would take the fact.
    pub fn check(&self, fact: &Fact) -> Result<(), Refusal> {
        let state = &self.state;
        match fact {
            Fact::Command(Command::RetryFailed) => {
                (self.has_failed() && !state.cancelled).then_some(()).ok_or(Refusal::NothingFailed)
            }
            _ if state.status.is_finished() => Err(Refusal::Finished),
            Fact::Report(ticket, _) => self.current(*ticket).map(drop).ok_or(Refusal::Stale),
            Fact::Command(Command::Answer { question, answer }) => {
                let live = state.questions.get(question).and_then(|job| self.live(*job));
                let live = live.ok_or(Refusal::NotOpen(*question))?;
                self.check_answer(live, answer).map_err(Refusal::Unfit)
            }
            Fact::Park if !self.only_waits_for_people() => Err(Refusal::Busy),
            Fact::Park | Fact::Resume | Fact::Setup(_) | Fact::Command(Command::Cancel) => Ok(()),
        }
    }

    /// The next thing to do. After [`Report::Cleared`] it is that job's send.
    pub fn poll_action(&mut self) -> Option<Action> {
        while let Some(queued) = self.queue.pop_front() {
            let action = match queued {
                Queued::Stop(job) => Some(Action::Stop { job }),
                Queued::Hurry(ticket) => (self.current(ticket).and_then(|live| live.deadline))
                    .map(|deadline| Action::Hurry { ticket, deadline }),
                Queued::Start(ticket) => self.current(ticket).and_then(|live| {
                    let work = self.work(ticket.job, live)?;
                    Some(Action::Start { ticket, work, deadline: live.deadline })
                }),
            };
            if action.is_some() {
                return action;
            }
        }
        None
    }

    /// The next event.
    pub fn poll_event(&mut self) -> Option<Event> {
        let (seq, at, kind) = self.outbox.queue.pop_front()?;
        Some(Event { seq, at, execution_id: self.plan().id.clone(), kind })
    }

    /// What the run was started with.
    pub fn plan(&self) -> &Plan {
        &self.setting.plan
    }

    /// The run's stage; never [`RunStatus::Interrupted`], which only a journal can tell.
    pub fn status(&self) -> RunStatus {
        self.state.status
    }

    /// The result, once the run has finished.
    pub fn result(&self) -> Option<&Arc<ExecutionResult>> {
        self.result.as_ref()
    }

    /// The open questions, oldest first.
    pub fn questions(&self) -> Vec<Question> {
        let open = self.state.questions.values();
        open.filter_map(|job| self.question(*job, self.live(*job)?)).collect()
    }

    /// How many questions are open.
    pub fn open_questions(&self) -> usize {
        self.state.questions.len()
    }

    /// Whether this work is still wanted.
    pub fn is_current(&self, ticket: Ticket) -> bool {
        self.current(ticket).is_some()
    }

    /// Whether this is a send that nothing has answered yet, which losing would put in doubt.
    pub fn is_unanswered_send(&self, ticket: Ticket) -> bool {
        let interaction = self.current(ticket).and_then(|live| live.interaction.as_ref());
        interaction.is_some_and(|interaction| interaction.is_unanswered_send())
    }

    /// Whether the run may yet give an agent work.
    pub(crate) fn may_send(&self) -> bool {
        !self.state.cancelled && !self.status().is_finished()
    }

    /// The jobs whose tasks are at work at an agent, each with its name.
    pub(crate) fn at_agents(&self) -> impl Iterator<Item = (usize, &Text)> {
        (0..self.state.slots.len()).filter_map(|job| {
            let live = self.live(job).filter(|live| live.asked.is_none())?;
            let agent = &live.task.as_ref()?.agent;
            live.interaction.as_ref()?.is_at_agent().then_some((job, agent))
        })
    }

    /// The stage of the step at this position.
    pub(crate) fn step_state(&self, step: usize) -> StepState {
        let asks = |job| self.live(job).is_some_and(|live| live.asked.is_some());
        match self.state.steps[step].state {
            StepState::Running if self.setting.tasks_of(step).any(asks) => StepState::Waiting,
            state => state,
        }
    }

    /// The stage of each edge of a step, with its reason, until the step is routed.
    pub(crate) fn unrouted_edges(&self, step: usize) -> impl Iterator<Item = (EdgeState, Text)> {
        let dead = self.state.steps[step].state == StepState::Dead;
        self.state.slots[self.setting.edges_of(step)].iter().map(move |slot| match slot {
            Slot::Live(live) if live.asked.is_some() => (EdgeState::Waiting, Text::default()),
            Slot::Decided(it) if it.allowed => (EdgeState::Allowed, it.reason.clone()),
            Slot::Decided(it) => (EdgeState::Denied, it.reason.clone()),
            Slot::Undecidable(cause) => (EdgeState::Failed, cause.clone()),
            _ if dead => (EdgeState::Dead, Text::default()),
            _ => (EdgeState::Undecided, Text::default()),
        })
    }

    /// The job, the local id and the artifacts so far of each task of a step.
    pub(crate) fn tasks(&self, step: usize) -> impl Iterator<Item = (usize, Uuid, &[Artifact])> {
        self.setting.tasks_of(step).map(|job| {
            let artifacts = match &self.state.slots[job] {
                Slot::Live(live) => live.interaction.as_deref().map(Interaction::artifacts),
                Slot::Done(it) => it.received_messages.last().map(|it| &*it.artifacts),
                _ => None,
            };
            (job, self.setting.task_id(job), artifacts.unwrap_or_default())
        })
    }

    /// Drops the actions that replayed facts asked for, which were done long ago.
    pub(crate) fn forget_actions(&mut self) {
        self.queue.clear();
    }

    /// Asks again for the work under way, with the deadlines that it had. It is refused while a
    /// send is open, which must never be repeated.
    pub(crate) fn reissue(&mut self) -> Result<(), Refusal> {
        let tickets = self.work_under_way();
        let sends = |ticket: &Ticket| {
            let interaction = self.live(ticket.job).and_then(|live| live.interaction.as_ref());
            interaction.is_some_and(|interaction| interaction.has_open_send())
        };
        if tickets.iter().any(sends) {
            return Err(Refusal::Busy);
        }
        self.queue.extend(tickets.into_iter().map(Queued::Start));
        Ok(())
    }

    pub(super) fn emit(&mut self, event: impl FnOnce() -> EventKind) {
        self.outbox.emit(self.now, event);
    }

    pub(super) fn live(&self, job: usize) -> Option<&Live> {
        match self.state.slots.get(job)? {
            Slot::Live(live) => Some(live),
            _ => None,
        }
    }

    fn only_waits_for_people(&self) -> bool {
        self.state.live_jobs > 0 && self.state.live_jobs == self.state.questions.len()
    }

    fn current(&self, ticket: Ticket) -> Option<&Live> {
        self.live(ticket.job).filter(|live| live.turn == ticket.turn && live.asked.is_none())
    }

    /// The time without a driver does not count against a job.
    fn resume(&mut self) {
        self.emit(|| EventKind::Resumed {});
        for ticket in self.work_under_way() {
            // Ending one job can end or restart its peers.
            if self.is_current(ticket) {
                self.report(ticket.job, Report::Lost);
            }
        }
    }

    fn work_under_way(&self) -> Vec<Ticket> {
        let ticket = |job| Some(Ticket { job, turn: self.live(job)?.turn });
        (0..self.state.slots.len()).filter_map(ticket).filter(|it| self.is_current(*it)).collect()
    }
}
