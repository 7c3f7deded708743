//! What an agent's answers, and the lack of them, mean.

use std::mem;
use std::sync::Arc;

use a2a_spec::{Delivery, StreamResponse, Task, TaskState};

use super::{Input, Interaction, MAX_RECEIVED_MIB, Next, Phase, SETTLE_TRIES, Scope};
use crate::machine::{CallError, Report};
use crate::response::{Response, weight};
use crate::{EventKind, Failure, TaskResult};

impl Interaction {
    /// Takes news of a send or a wait.
    pub(super) fn receive(&mut self, input: Input, scope: &mut Scope<'_>) -> Next {
        let sending = matches!(self.phase, Phase::Sending);
        match input {
            Input::Report(Report::Item(item)) => match self.take_item(*item, scope) {
                Ok(()) => Next::Same,
                Err(failure) => self.fail(failure, false, scope),
            },
            Input::Report(Report::Ended) if self.unanswered => {
                let failure = Failure::execution("the agent closed its response without an event");
                self.fail(failure, true, scope)
            }
            Input::Report(Report::Ended) => {
                let subscribe = matches!(self.phase, Phase::Waiting { subscribe: true, .. });
                self.conclude(subscribe, scope)
            }
            // The task is over at the agent, whatever happened here since.
            _ if self.has_ended_remotely() => self.conclude(false, scope),
            Input::Report(Report::Broke(error)) if self.unanswered => {
                self.send_failed(error, scope)
            }
            Input::Report(Report::Broke(error)) if sending && error.transient => {
                self.conclude(true, scope)
            }
            Input::Report(Report::Lost) if self.unanswered => {
                let cause = Failure::execution("the run was interrupted while it sent the message");
                self.enter(Phase::Settling { cause, tries: 0 })
            }
            Input::Report(Report::Lost) => self.conclude(true, scope),
            input => self.stop(input, scope),
        }
    }

    pub(super) fn take_item(
        &mut self,
        item: StreamResponse,
        scope: &mut Scope<'_>,
    ) -> Result<(), Failure> {
        self.check_identity(&item)?;
        self.unanswered = false;
        self.received += weight(&item);
        if self.received > MAX_RECEIVED_MIB << 20 {
            let message = format!("the agent sent more than {MAX_RECEIVED_MIB} MiB for one task");
            return Err(Failure::broken_rule("response_too_large", message));
        }
        // The first terminal state stands.
        if self.has_ended_remotely()
            && item.state().is_some_and(|it| Some(it) != self.response.state())
        {
            return Ok(());
        }
        if matches!((&self.phase, &item), (Phase::Waiting { .. }, StreamResponse::Task(_))) {
            self.response = Response::default();
        }
        announce(&item, scope);
        self.response.apply(item);
        Ok(())
    }

    fn check_identity(&mut self, item: &StreamResponse) -> Result<(), Failure> {
        let Some(id) = item.task_id().filter(|_| !matches!(item, StreamResponse::Message(_)))
        else {
            return Ok(());
        };
        let context = item.context_id().filter(|context| !context.is_empty());
        let fault = if id.trim().is_empty() {
            "the agent returned a task without an id"
        } else if context.is_some_and(|context| *context != self.context_id) {
            "the agent returned a task of another context"
        } else if self.task_id.get_or_insert_with(|| id.clone()) != id {
            "the agent returned another task than before"
        } else {
            return Ok(());
        };
        Err(Failure::broken_rule("identity_changed", fault))
    }

    pub(super) fn has_ended_remotely(&self) -> bool {
        self.response.state().is_some_and(TaskState::is_terminal)
    }

    /// Decides on a response that has ended or broken off.
    fn conclude(&mut self, subscribe: bool, scope: &mut Scope<'_>) -> Next {
        if self.host.is_aborted() {
            return self.fail(Failure::aborted(), false, scope);
        }
        match self.response.state() {
            Some(state) if state.is_terminal() => self.deliver(scope),
            Some(state) if state.is_active() => self.wait(subscribe),
            Some(TaskState::InputRequired) => self.consider_task(subscribe, scope),
            Some(state) => {
                let message = format!("the agent's task is in {state}, which is not supported");
                self.fail(Failure::broken_rule("a2a.unsupported_task_state", message), false, scope)
            }
            None if self.response.task().is_none() => self.consider_messages(scope),
            // Only artifacts came, so the task is yet to tell its state.
            None if matches!(self.phase, Phase::Sending) => self.wait(subscribe),
            None => {
                let message = "the agent's task has no state";
                self.fail(Failure::broken_rule("a2a.unsupported_task_state", message), false, scope)
            }
        }
    }

    pub(super) fn wait(&mut self, subscribe: bool) -> Next {
        let tries = match self.phase {
            Phase::Waiting { tries, .. } => tries.saturating_add(1),
            _ => 0,
        };
        self.enter(Phase::Waiting { subscribe, tries })
    }

    /// Ends the attempt with the agent's final response.
    pub(super) fn deliver(&mut self, scope: &mut Scope<'_>) -> Next {
        let response = Arc::new(mem::take(&mut self.response).into_result());
        scope.emit(|task| EventKind::AgentResponse { task, response: Arc::clone(&response) });
        let result = match &response.failure {
            // A task that was rejected, or that someone cancelled, is not to be forced through.
            Some(failure)
                if response.task_state() == Some(TaskState::Failed)
                    && let Some(next) = self.repeat(failure, scope) =>
            {
                return next;
            }
            Some(failure) => failure.clone().into(),
            None => TaskResult::success([]),
        };
        let received_messages = Arc::clone(&response.received_messages);
        Next::Done(TaskResult { outputs: response.outputs.clone(), received_messages, ..result })
    }

    /// Takes the error of a send that nothing had answered.
    fn send_failed(&mut self, error: CallError, scope: &mut Scope<'_>) -> Next {
        let CallError { failure, delivery, transient, retry_after } = error;
        let taken = delivery == Delivery::Unknown;
        if taken && transient && !self.host.is_aborted() {
            return self.enter(Phase::Settling { cause: failure, tries: 0 });
        }
        // An agent's own error does not say how far it got, so its task is looked for and stopped.
        self.unanswered = taken && !self.host.is_aborted();
        if !taken
            && transient
            && let Some(delay) = self.next_attempt(&failure, scope)
        {
            self.enter(Phase::Clearing { delay: delay.max(retry_after.unwrap_or_default()) });
            return Next::Attempt;
        }
        self.fail(failure, taken, scope)
    }

    /// Takes what a search found. Finding nothing proves nothing, so it never permits a resend.
    pub(super) fn settle(&mut self, found: Option<Box<Task>>, scope: &mut Scope<'_>) -> Next {
        if let Some(task) = found.filter(|task| self.shows_message(task)) {
            let state = task.status.state;
            if mem::take(&mut self.unsettled) && !state.is_active() && state != TaskState::Completed
            {
                return Next::Restart;
            }
            return match self.take_item(StreamResponse::Task(*task), scope) {
                Ok(()) => self.conclude(true, scope),
                Err(failure) => self.fail(failure, false, scope),
            };
        }
        let Phase::Settling { cause, tries } = self.leave() else { return Next::Same };
        if tries + 1 < SETTLE_TRIES {
            self.enter(Phase::Settling { cause, tries: tries + 1 })
        } else if scope.setting.plan.can_ask && !self.host.is_aborted() && !self.may_repeat(scope) {
            let prompt = format!(
                "A message may have reached {}, which shows no trace of it: {cause}",
                scope.task.agent
            );
            self.phase = Phase::Doubting { cause };
            Next::Ask(prompt.into())
        } else {
            self.fail(cause, true, scope)
        }
    }

    /// A task proves that the message which created it arrived. A later message is proved only by
    /// its id, or by the task having moved on from the proposal that it answered.
    fn shows_message(&self, task: &Task) -> bool {
        self.task_id.is_none()
            || !self.unanswered
            || task.status.state != TaskState::InputRequired
            || task.history.iter().any(|message| message.message_id == self.message_id)
            || self.holds_new_proposal(task)
    }
}

/// Whole-task snapshots are no updates, and give no event.
fn announce(item: &StreamResponse, scope: &mut Scope<'_>) {
    match item {
        StreamResponse::Task(_) => {}
        StreamResponse::Message(message) => scope.emit(|task| EventKind::AgentMessageEvent {
            task,
            role: message.role,
            text: message.text(),
            metadata: message.metadata.clone(),
        }),
        StreamResponse::StatusUpdate(update) => scope.emit(|task| EventKind::AgentStatusUpdate {
            task,
            remote_task_id: update.task_id.clone(),
            event_kind: "status",
            state: update.status.state,
            is_final: update.status.state.is_terminal(),
            text: update.status.message.as_ref().map(|message| message.text()).unwrap_or_default(),
            metadata: update.metadata.clone(),
        }),
        StreamResponse::ArtifactUpdate(update) => {
            scope.emit(|task| EventKind::AgentArtifactUpdate {
                task,
                remote_task_id: update.task_id.clone(),
                event_kind: "artifact",
                artifact_id: update.artifact.artifact_id.clone(),
                artifact_name: update.artifact.name.clone().unwrap_or_default(),
                text: update.artifact.text(),
                append: update.append,
                last_chunk: update.last_chunk,
                metadata: update.artifact.metadata.clone(),
            })
        }
    }
}
