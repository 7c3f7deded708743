//! The graph's rules: when steps start, end and route, and when the run is over.

use std::mem;
use std::sync::Arc;

use a2a_spec::Text;

use super::state::Slot;
use super::{RunStatus, Scheduler, StepState};
use crate::psop::StepType;
use crate::result::step_outputs;
use crate::{
    EventKind, ExecutionResult, Failure, HistoryEntry, RouteDecision, TaskExecutionResult, TaskRef,
    TaskResult, TaskStatus,
};

impl Scheduler {
    /// Starts the steps that are ready, and finishes the run if nothing is left.
    pub(super) fn advance(&mut self) {
        while !self.has_failed()
            && !self.state.cancelled
            && let Some(step) = self.state.ready.pop_front()
        {
            self.start_step(step);
        }
        if self.state.live_jobs == 0 {
            self.finish();
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        !self.state.failed_steps.is_empty() || !self.state.failed_routes.is_empty()
    }

    /// Starts the tasks that have no result yet.
    fn start_step(&mut self, step: usize) {
        let setting = Arc::clone(&self.setting);
        let definition = &setting.steps()[step];
        self.state.steps[step].state = StepState::Running;
        self.emit(|| EventKind::StepStart { step: definition.name.clone() });
        for (subtask_index, job) in setting.tasks_of(step).enumerate() {
            if matches!(self.state.slots[job], Slot::Done(_)) {
                continue;
            }
            let subtask = &definition.subtasks[subtask_index];
            let task = Arc::new(TaskRef {
                step: definition.name.clone(),
                agent: subtask.agent.clone(),
                task: subtask.description.clone(),
                subtask_index,
                task_id: setting.task_id(job),
            });
            self.emit(|| EventKind::TaskRequest { task: Arc::clone(&task) });
            let status = TaskStatus::Running;
            self.emit(|| EventKind::TaskStatusChanged { task: Arc::clone(&task), status });
            self.open_job(step, job, Some(task));
        }
        if self.state.steps[step].open == 0 {
            self.end_step(step);
        }
    }

    pub(super) fn end_task(
        &mut self,
        (step, job): (usize, usize),
        task: Arc<TaskRef>,
        result: TaskResult,
        cancelled: bool,
    ) {
        let mut record = record(result, cancelled);
        self.setting.describe(step, job, &mut record);
        let status = record.status;
        let success = status == TaskStatus::Success;
        self.emit(|| EventKind::TaskStatusChanged { task: Arc::clone(&task), status });
        self.emit(|| EventKind::TaskResponse {
            entry: HistoryEntry::new(&task.step, &record),
            success,
        });

        let won_before = self.state.steps[step].won;
        let lost_the_race = won_before && status == TaskStatus::Cancelled;
        if !lost_the_race {
            self.state.slots[job] = Slot::Done(Arc::new(record));
            self.state.history.push((step, job));
        }
        if success && !won_before && self.setting.steps()[step].step_type == StepType::AnySuccess {
            self.state.steps[step].won = true;
            self.setting.tasks_of(step).for_each(|peer| self.cancel_job(peer));
        }
        self.state.steps[step].open -= 1;
        if self.state.steps[step].open == 0 {
            self.end_step(step);
        }
    }

    fn end_step(&mut self, step: usize) {
        let results = self.results_of(step);
        let progress = &mut self.state.steps[step];
        let any = |status| results.iter().any(|result| result.status == status);
        if any(TaskStatus::Cancelled) && !progress.won {
            progress.state = StepState::Cancelled;
            return;
        }
        let name = &self.setting.steps()[step].name;
        self.state.ended.push(step);
        if any(TaskStatus::Failed) && !progress.won {
            progress.state = StepState::Failed;
            self.state.failed_steps.push(step);
            return self.outbox.emit(self.now, || EventKind::StepFailed {
                step: name.clone(),
                results: step_outputs(&results),
                error: STEP_FAILED.into(),
                error_code: Failure::STEP_FAILED.into(),
            });
        }
        progress.state = StepState::Succeeded;
        self.outbox.emit(self.now, || EventKind::StepComplete {
            step: name.clone(),
            results: step_outputs(&results),
        });
        self.setting.board.post(step, results);
        if !self.state.cancelled {
            self.start_routing(step);
        }
    }

    /// Asks about the conditional edges that have no decision yet.
    fn start_routing(&mut self, step: usize) {
        self.state.steps[step].undecidable = false;
        for (position, job) in self.setting.edges_of(step).enumerate() {
            if self.setting.steps()[step].next[position].is_conditional()
                && !matches!(self.state.slots[job], Slot::Decided(_))
            {
                self.open_job(step, job, None);
            }
        }
        if self.state.steps[step].open == 0 {
            self.end_routing(step);
        }
    }

    pub(super) fn end_edge(&mut self, (step, job): (usize, usize), slot: Slot) {
        let has_failed = matches!(slot, Slot::Undecidable(_));
        self.state.slots[job] = slot;
        if has_failed && !mem::replace(&mut self.state.steps[step].undecidable, true) {
            self.withdraw_moot_questions(self.setting.edges_of(step));
        }
        self.state.steps[step].open -= 1;
        if self.state.steps[step].open == 0 && !self.state.cancelled {
            self.end_routing(step);
        }
    }

    /// No edge of a step takes effect unless all of them were decided.
    fn end_routing(&mut self, step: usize) {
        let setting = Arc::clone(&self.setting);
        let source = &setting.steps()[step];
        let edges = || source.next.iter().zip(setting.edges_of(step));
        for (edge, job) in edges() {
            if let Slot::Undecidable(cause) = &self.state.slots[job] {
                let error =
                    format!("onRoute failed for edge {} -> {}: {cause}", source.name, edge.step);
                return self.state.failed_routes.push((step, error.into()));
            }
        }
        let is_open = |job: usize| matches!(self.state.slots[job], Slot::Idle);
        if edges().any(|(edge, job)| edge.is_conditional() && is_open(job)) {
            // A retry may have come while the step's other edges were being decided.
            return if self.has_failed() {
                self.state.unrouted.push(step);
            } else {
                self.start_routing(step);
            };
        }
        for ((edge, job), target) in edges().zip(setting.targets(step)) {
            let decision = match mem::take(&mut self.state.slots[job]) {
                Slot::Decided(decision) => Some(decision),
                _ => None,
            };
            let allowed = decision.as_ref().is_none_or(|decision| decision.allowed);
            self.emit(|| EventKind::RouteDecision {
                step: source.name.clone(),
                next: edge.step.clone(),
                condition: edge.condition.clone(),
                conditional: decision.is_some(),
                allowed,
                reason: decision
                    .unwrap_or_else(|| RouteDecision::allow("unconditional edge"))
                    .reason,
            });
            if let Some(target) = target {
                self.decide_edge_into(target, allowed);
            }
        }
    }

    /// A step whose last incoming edge is decided becomes ready, or dies and passes that on.
    fn decide_edge_into(&mut self, target: usize, allowed: bool) {
        self.state.steps[target].allowed |= allowed;
        let mut dead_ends = Vec::new();
        let mut next = Some(target);
        while let Some(step) = next {
            let progress = &mut self.state.steps[step];
            progress.undecided -= 1;
            if progress.undecided == 0 {
                if mem::take(&mut progress.allowed) {
                    self.state.ready.push_back(step);
                } else {
                    progress.state = StepState::Dead;
                    dead_ends.extend(self.setting.targets(step).flatten());
                }
            }
            next = dead_ends.pop();
        }
    }

    pub(super) fn cancel(&mut self) {
        self.state.cancelled = true;
        (0..self.state.slots.len()).for_each(|job| self.cancel_job(job));
    }

    pub(super) fn retry_failed(&mut self) {
        self.emit(|| EventKind::RetryFailed {});
        self.result = None;
        let state = &mut self.state;
        for step in mem::take(&mut state.failed_steps) {
            for slot in &mut state.slots[self.setting.tasks_of(step)] {
                if matches!(slot, Slot::Done(it) if it.status != TaskStatus::Success) {
                    *slot = Slot::Idle;
                }
            }
            state.steps[step].state = StepState::Pending;
            state.ready.push_front(step);
        }
        state.history.retain(|(_, job)| matches!(state.slots[*job], Slot::Done(_)));
        state.ended.retain(|step| state.steps[*step].state == StepState::Succeeded);
        let failed = mem::take(&mut state.failed_routes).into_iter().map(|(step, _)| step);
        for step in failed.chain(mem::take(&mut state.unrouted)) {
            self.start_routing(step);
        }
    }

    fn finish(&mut self) {
        let result = Arc::new(self.gather_result());
        let shared = || Arc::clone(&result);
        self.state.status = match (&result.error, result.cancelled) {
            (_, true) => RunStatus::Cancelled,
            (Some(_), _) => RunStatus::Failed,
            (None, _) => RunStatus::Succeeded,
        };
        if !result.cancelled {
            match self.state.failed_routes.first().cloned() {
                Some((_, error)) => self.emit(|| EventKind::RouteFailed { error }),
                None => self.emit(|| EventKind::WorkflowComplete { result: shared() }),
            }
        }
        if result.success {
            self.emit(|| EventKind::Complete { result: shared() });
        } else {
            self.emit(|| EventKind::Failed { result: shared() });
        }
        self.emit(|| EventKind::Close {});
        self.result = Some(result);
    }

    fn gather_result(&self) -> ExecutionResult {
        let state = &self.state;
        let name = |step: usize| &self.setting.steps()[step].name;
        let error: Option<Text> = match state.failed_routes.first() {
            _ if state.cancelled => Some("Workflow execution cancelled".into()),
            Some((_, error)) => Some(error.clone()),
            None => self.has_failed().then(|| STEP_FAILED.into()),
        };
        let entry = |(step, job): &(usize, usize)| {
            Some(HistoryEntry::new(name(*step), self.result_of(*job)?))
        };
        let outputs = |step: &usize| {
            let outputs = match self.setting.board.get(*step) {
                Some(posted) => step_outputs(&posted.task_results),
                None => step_outputs(&self.results_of(*step)),
            };
            (name(*step).clone(), outputs)
        };
        ExecutionResult {
            success: error.is_none(),
            error,
            history: state.history.iter().filter_map(entry).collect(),
            step_outputs: state.ended.iter().map(outputs).collect(),
            cancelled: state.cancelled,
        }
    }

    fn results_of(&self, step: usize) -> Arc<[Arc<TaskExecutionResult>]> {
        self.setting.tasks_of(step).filter_map(|job| self.result_of(job).cloned()).collect()
    }

    fn result_of(&self, job: usize) -> Option<&Arc<TaskExecutionResult>> {
        match &self.state.slots[job] {
            Slot::Done(result) => Some(result),
            _ => None,
        }
    }
}

/// A failure always has a code and a message, and a success neither.
fn record(result: TaskResult, cancelled: bool) -> TaskExecutionResult {
    let TaskResult { success, outputs, received_messages, error, error_code, error_details } =
        result;
    let evidence =
        TaskExecutionResult { outputs, received_messages, ..TaskExecutionResult::default() };
    if success {
        return TaskExecutionResult { status: TaskStatus::Success, ..evidence };
    }
    let message = error.unwrap_or_else(|| "the task failed".into());
    let Failure { code, message, .. } = Failure::new(error_code.unwrap_or_default(), message);
    let cancelled = cancelled && code == Failure::CANCELLED;
    TaskExecutionResult {
        status: if cancelled { TaskStatus::Cancelled } else { TaskStatus::Failed },
        error: Some(message),
        error_code: Some(code),
        error_details,
        ..evidence
    }
}

const STEP_FAILED: &str = "Step execution failed";
