//! Failing on this side: cancel what runs at the agent, then report or try again.

use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{Delivery, Json, TaskState, Text};

use super::{Ending, Input, Interaction, Next, Phase, STOP_GRACE, Scope};
use crate::machine::{Report, backoff};
use crate::perform::ALREADY_COMPLETED;
use crate::response::outputs;
use crate::{EventKind, Failure, TaskResult};

impl Interaction {
    /// Fails because of a timeout, a cancellation or a failed callback.
    pub(super) fn stop(&mut self, input: Input, scope: &mut Scope<'_>) -> Next {
        let agent_was_late = matches!(input, Input::Report(Report::Expired))
            && !matches!(self.phase, Phase::Deciding { .. });
        let send_goes_on = self.is_unanswered_send()
            && matches!(input, Input::Cancel | Input::Report(Report::Expired));
        let failure = input.into_failure(scope.setting.timeout(scope.job));
        if send_goes_on && self.task_id.is_none() {
            self.phase = Phase::Stopping(self.ending(failure, agent_was_late));
            return Next::Hurry(STOP_GRACE);
        }
        self.fail(failure, agent_was_late, scope)
    }

    pub(super) fn fail(
        &mut self,
        failure: Failure,
        repeatable: bool,
        scope: &mut Scope<'_>,
    ) -> Next {
        let ending = self.ending(failure, repeatable);
        self.clean_up(ending, scope)
    }

    /// After an Abort, nothing that the agent does changes the outcome.
    fn ending(&self, failure: Failure, repeatable: bool) -> Ending {
        if self.host.is_aborted() && failure.code != Failure::CANCELLED {
            Ending { failure: Failure::aborted(), repeatable: false }
        } else {
            Ending { failure, repeatable }
        }
    }

    fn clean_up(&mut self, ending: Ending, scope: &mut Scope<'_>) -> Next {
        if !self.has_ended_remotely() && (self.task_id.is_some() || self.unanswered) {
            self.enter(Phase::Cleaning(ending))
        } else {
            let is_done = self.response.state() == Some(TaskState::Completed);
            let too_late = is_done && !self.host.is_aborted();
            self.report_failure(ending, too_late.then(|| ALREADY_COMPLETED.into()), scope)
        }
    }

    /// Takes an input while stopping or cleaning. The first failure is the one reported.
    pub(super) fn wind_down(&mut self, input: Input, scope: &mut Scope<'_>) -> Next {
        if matches!(input, Input::Cancel) {
            return Next::Same;
        }
        match (self.leave(), input) {
            (Phase::Stopping(ending), input) => {
                match input {
                    // An item of some other task leaves ours to be looked for.
                    Input::Report(Report::Item(item)) => drop(self.take_item(*item, scope)),
                    Input::Report(Report::Broke(error)) => {
                        self.unanswered = error.delivery == Delivery::Unknown;
                    }
                    _ => {}
                }
                self.clean_up(ending, scope)
            }
            (Phase::Cleaning(ending), Input::Report(Report::Cleaned(error))) => {
                self.report_failure(ending, error, scope)
            }
            (Phase::Cleaning(ending), Input::Report(Report::Expired | Report::Failed(_))) => {
                self.report_failure(ending, Some("the agent did not confirm it".into()), scope)
            }
            (phase, _) => self.enter(phase),
        }
    }

    fn report_failure(
        &mut self,
        Ending { mut failure, repeatable }: Ending,
        cleanup_error: Option<Text>,
        scope: &mut Scope<'_>,
    ) -> Next {
        let retry = scope.setting.options(scope.job).retry;
        self.unsettled = cleanup_error.is_some()
            && !self.host.is_aborted()
            && !retry.is_some_and(|retry| retry.safe_to_repeat);
        if let Some(error) = cleanup_error {
            failure.details.insert("cleanupError", Json::string(&error));
            scope.emit(|task| EventKind::CleanupFailed {
                task,
                context_id: self.context_id.clone(),
                remote_task_id: self.task_id.clone(),
                error,
            });
        }
        if let exchange @ 1.. = self.host.exchanges() {
            let error_type = failure.code.clone();
            scope.emit(|task| EventKind::NegotiationFailed { task, exchange, error_type });
        }
        if repeatable && let Some(next) = self.repeat(&failure, scope) {
            return next;
        }
        let received_messages: Arc<[_]> = self.response.received().collect();
        let outputs = outputs(&received_messages, false);
        if self.unsettled {
            (self.response, self.received) = Default::default();
            self.phase = Phase::Settling { cause: failure.clone(), tries: 0 };
        }
        Next::Done(TaskResult { outputs, received_messages, ..failure.into() })
    }

    pub(super) fn may_repeat(&self, scope: &Scope<'_>) -> bool {
        let retry = scope.setting.options(scope.job).retry;
        !scope.cancelled
            && retry.is_some_and(|retry| retry.safe_to_repeat && self.attempt < retry.attempts)
    }

    /// Starts the task over in a new conversation, if it is declared safe to repeat.
    pub(super) fn repeat(&mut self, cause: &Failure, scope: &mut Scope<'_>) -> Option<Next> {
        let delay = self.may_repeat(scope).then(|| self.next_attempt(cause, scope))??;
        let phase = Phase::Clearing { delay };
        *self = Self { phase, attempt: self.attempt, ..Self::new(self.first.clone(), scope) };
        Some(Next::Attempt)
    }

    /// Spends an attempt, if one is left, and returns the wait before it.
    pub(super) fn next_attempt(
        &mut self,
        cause: &Failure,
        scope: &mut Scope<'_>,
    ) -> Option<Duration> {
        let retry = scope.setting.options(scope.job).retry?;
        (self.attempt < retry.attempts).then(|| {
            let delay = backoff(retry.backoff, self.attempt - 1, retry.max_backoff);
            self.attempt += 1;
            let attempt = self.attempt;
            scope.emit(|task| EventKind::TaskRetry { task, attempt, cause: cause.clone() });
            delay
        })
    }
}
