//! One job's life: its callback, its questions, its deadline and its interaction with an agent.

use std::mem;
use std::sync::Arc;

use a2a_spec::Text;

use super::budget::Budget;
use super::interaction::{Input, Interaction, Limit, Next, Scope};
use super::scheduler::Queued;
use super::state::{Asked, Live, Slot};
use super::{Callback, Report, Scheduler, Ticket, Work};
use crate::psop::StepType;
use crate::{Answer, EventKind, Failure, Question, Subject, TaskRef};

impl Scheduler {
    pub(super) fn open_job(&mut self, step: usize, job: usize, task: Option<Arc<TaskRef>>) {
        self.state.steps[step].open += 1;
        self.state.live_jobs += 1;
        let live = Live {
            step,
            turn: 0,
            budget: Budget::Paused(self.setting.timeout(job)),
            deadline: None,
            asked: None,
            cancelled: false,
            task,
            interaction: self.state.unsettled.remove(&job),
        };
        self.follow(job, Box::new(live), Next::Work);
    }

    pub(super) fn report(&mut self, job: usize, report: Report) {
        let Some(mut live) = self.take_live(job) else { return };
        if matches!(report, Report::Lost) {
            live.budget = Budget::Paused(self.setting.timeout(job));
        }
        self.feed(job, live, Input::Report(report));
    }

    pub(super) fn answer(&mut self, question: u32, answer: Answer) {
        let Some(job) = self.state.questions.remove(&question) else { return };
        let Some(mut live) = self.take_live(job) else { return };
        live.asked = None;
        self.emit(|| EventKind::QuestionAnswered { question, answer: Box::new(answer.clone()) });
        let input = match answer {
            Answer::Content(content) => Input::Report(Report::Content(content)),
            Answer::Result(result) => Input::Report(Report::Result(result)),
            Answer::Route(decision) => Input::Report(Report::Decision(decision)),
            Answer::Negotiation(reply) => Input::Report(Report::Reply(reply)),
            Answer::Fail(failure) => Input::Report(Report::Failed(failure)),
            Answer::Resend => Input::Resend,
            Answer::LookAgain => Input::LookAgain,
        };
        self.feed(job, live, input);
    }

    pub(super) fn cancel_job(&mut self, job: usize) {
        let Some(mut live) = self.take_live(job) else { return };
        live.cancelled = true;
        if let Some(Asked { id: question, .. }) = live.asked.take() {
            self.state.questions.remove(&question);
            self.emit(|| EventKind::QuestionWithdrawn { question });
        }
        self.feed(job, live, Input::Cancel);
    }

    /// Withdraws the questions of these jobs that no answer could act on. A retry asks again.
    pub(super) fn withdraw_moot_questions(&mut self, jobs: impl IntoIterator<Item = usize>) {
        for job in jobs {
            if self.live(job).is_some_and(|live| live.asked.is_some() && self.is_moot(live)) {
                self.cancel_job(job);
            }
        }
    }

    /// Whether this is an edge that can start nothing, however it is decided.
    fn is_moot(&self, live: &Live) -> bool {
        live.task.is_none() && (self.has_failed() || self.state.steps[live.step].undecidable)
    }

    fn feed(&mut self, job: usize, mut live: Box<Live>, input: Input) {
        let input = match input {
            Input::Report(Report::Ask(_)) if self.setting.plan.can_ask && self.is_moot(&live) => {
                Input::Cancel
            }
            Input::Report(Report::Ask(prompt)) if self.setting.plan.can_ask => {
                return self.follow(job, live, Next::Ask(prompt));
            }
            Input::Report(Report::Ask(prompt)) => Input::Report(Report::Failed(
                Failure::execution(format_args!("this run has nobody to ask: {prompt}")),
            )),
            input => input,
        };
        let local = self.is_local(&live);
        let Some(task) = &live.task else { return self.feed_edge(job, live, input) };
        let mut scope = Scope {
            setting: &self.setting,
            outbox: &mut self.outbox,
            now: self.now,
            turn: self.state.turns,
            step: live.step,
            job,
            task,
            budget: live.budget,
            cancelled: live.cancelled,
        };
        let next = match (&mut live.interaction, input) {
            (Some(interaction), input) => interaction.handle(input, &mut scope),
            (None, Input::Report(Report::Lost)) => Next::Work,
            (None, Input::Report(Report::Result(result))) if local => Next::Done(result),
            (None, Input::Report(Report::Content(content))) if !local => match content.check() {
                Ok(()) => {
                    live.interaction = Some(Box::new(Interaction::new(content, &scope)));
                    Next::Work
                }
                Err(failure) => Next::Done(failure.into()),
            },
            (None, input) => Next::Done(input.into_failure(self.setting.timeout(job)).into()),
        };
        self.follow(job, live, next);
    }

    fn feed_edge(&mut self, job: usize, live: Box<Live>, input: Input) {
        let slot = match input {
            Input::Report(Report::Lost) => return self.follow(job, live, Next::Work),
            Input::Report(Report::Decision(decision)) => Slot::Decided(decision),
            Input::Cancel => Slot::Idle,
            input => Slot::Undecidable(input.into_failure(self.setting.timeout(job)).message),
        };
        self.close_job(job);
        self.end_edge((live.step, job), slot);
    }

    /// Does what a job's last input led to.
    fn follow(&mut self, job: usize, mut live: Box<Live>, next: Next) {
        match next {
            Next::Same => {}
            Next::Work => self.start_work(job, &mut live),
            Next::Attempt => {
                live.budget = Budget::Paused(self.setting.timeout(job));
                self.start_work(job, &mut live);
            }
            Next::Restart => {
                live.interaction = None;
                return self.follow(job, live, Next::Attempt);
            }
            Next::Hurry(grace) => {
                live.deadline = Some(self.now.after(grace));
                self.queue.push_back(Queued::Hurry(Ticket { job, turn: live.turn }));
            }
            Next::Ask(prompt) => self.ask(job, &mut live, prompt),
            Next::Done(result) => {
                self.close_job(job);
                let unsettled = live.interaction.filter(|it| it.is_unsettled() && !live.cancelled);
                self.state.unsettled.extend(unsettled.map(|interaction| (job, interaction)));
                if let Some(task) = live.task {
                    self.end_task((live.step, job), task, result, live.cancelled);
                }
                return;
            }
        }
        self.state.slots[job] = Slot::Live(live);
    }

    fn start_work(&mut self, job: usize, live: &mut Live) {
        self.state.turns += 1;
        live.turn = self.state.turns;
        let interaction = live.interaction.as_deref();
        live.deadline = match interaction.map_or(Limit::Budget, Interaction::limit) {
            Limit::Budget => Some(live.budget.run(self.now)),
            Limit::Fixed(time) => Some(self.now.after(time)),
            Limit::None => {
                live.budget.pause(self.now);
                None
            }
        };
        let start = Queued::Start(Ticket { job, turn: live.turn });
        // A send follows its intent at once, which keeps short the time in which it can be lost.
        if interaction.is_some_and(Interaction::is_unanswered_send) {
            self.queue.push_front(start);
        } else {
            self.queue.push_back(start);
        }
    }

    fn ask(&mut self, job: usize, live: &mut Live, prompt: Text) {
        self.state.questions_asked += 1;
        let id = self.state.questions_asked;
        self.state.questions.insert(id, job);
        live.budget.pause(self.now);
        live.asked = Some(Asked { id, prompt, at: self.now });
        self.queue.push_back(Queued::Stop(job));
        if let Some(question) = self.question(job, live) {
            self.emit(|| EventKind::QuestionAsked { question: Arc::new(question) });
        }
    }

    fn close_job(&mut self, job: usize) {
        self.state.live_jobs -= 1;
        self.queue.push_back(Queued::Stop(job));
    }

    pub(super) fn work(&self, job: usize, live: &Live) -> Option<Work> {
        let (setting, step) = (&self.setting, live.step);
        Some(Work::Callback(match (&live.task, &live.interaction) {
            (Some(task), Some(interaction)) => {
                let request = || setting.task_request(step, job);
                let left = live.budget.left(self.now);
                return interaction.work(task, &setting.plan, request, left);
            }
            (Some(_), None) if self.is_local(live) => {
                Callback::SelfTask(setting.task_request(step, job))
            }
            (Some(_), None) => Callback::Task(setting.task_request(step, job)),
            (None, _) => Callback::Route(setting.route_request(step, job)),
        }))
    }

    pub(super) fn question(&self, job: usize, live: &Live) -> Option<Question> {
        let asked = live.asked.as_ref()?;
        let subject = match self.work(job, live) {
            Some(Work::Callback(Callback::Task(request))) => Subject::Task(request),
            Some(Work::Callback(Callback::SelfTask(request))) => Subject::SelfTask(request),
            Some(Work::Callback(Callback::Route(request))) => Subject::Route(request),
            Some(Work::Callback(Callback::Negotiation(request))) => Subject::Negotiation(request),
            _ => {
                let request = self.setting.task_request(live.step, job);
                Subject::InDoubt(Box::new(live.interaction.as_ref()?.doubt(request)?))
            }
        };
        Some(Question {
            id: asked.id,
            step: self.setting.steps()[live.step].name.clone(),
            prompt: asked.prompt.clone(),
            asked_at: asked.at.timestamp(),
            subject,
        })
    }

    /// A person's slip is refused and leaves the question open, where a callback's fails the task.
    pub(super) fn check_answer(&self, live: &Live, answer: &Answer) -> Result<(), Text> {
        match (&live.task, &live.interaction, answer) {
            (_, _, Answer::Fail(_)) | (None, _, Answer::Route(_)) => Ok(()),
            (None, _, _) => Err("it asks whether to allow an edge".into()),
            (_, Some(interaction), _) => interaction.check_answer(answer),
            (_, None, Answer::Result(_)) if self.is_local(live) => Ok(()),
            _ if self.is_local(live) => Err("it asks for the result of a local task".into()),
            (_, None, Answer::Content(content)) => content.check().map_err(|it| it.message),
            _ => Err("it asks for the content to send".into()),
        }
    }

    fn is_local(&self, live: &Live) -> bool {
        self.setting.steps()[live.step].step_type == StepType::SelfLoop
    }

    fn take_live(&mut self, job: usize) -> Option<Box<Live>> {
        match mem::take(&mut self.state.slots[job]) {
            Slot::Live(live) => Some(live),
            other => {
                self.state.slots[job] = other;
                None
            }
        }
    }
}
