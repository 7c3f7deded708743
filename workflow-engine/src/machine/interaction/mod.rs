//! One remote task, from its first content to its result: send, wait, negotiate, settle, cancel.

mod ending;
mod negotiation;
mod receiving;

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{Artifact, ContextId, Message, MessageId, TaskId, Text};
use negotiation_t::Host;

use super::budget::Budget;
use super::outbox::Outbox;
use super::plan::Setting;
use super::{AgentCall, AgentOperation, Callback, Origin, Plan, Report, Work};
use crate::response::Response;
use crate::{
    Answer, Doubt, EventKind, Exchange, Failure, MessageContent, Moment, ReceivedMessage, TaskRef,
    TaskRequest, TaskResult,
};

#[derive(Debug)]
pub(super) struct Interaction {
    phase: Phase,
    attempt: u32,
    first: MessageContent,
    context_id: ContextId,
    task_id: Option<TaskId>,
    /// The id of the latest message: the last reply of `exchanges`, or else `first`.
    message_id: MessageId,
    /// Whether that message may have reached the agent, with no word of it since.
    unanswered: bool,
    /// Whether the task failed here and was not seen to stop at the agent, so that a person's retry
    /// looks for it before it sends anything.
    unsettled: bool,
    response: Response,
    /// The weight of all that the agent has sent in this conversation.
    received: usize,
    host: Host,
    /// Each with the id of its negotiation.
    exchanges: Vec<(Text, Exchange)>,
}

#[derive(Debug)]
enum Phase {
    /// The message waits for its backoff and its place at the agent.
    Clearing {
        delay: Duration,
    },
    Sending,
    Waiting {
        subscribe: bool,
        tries: u32,
    },
    /// The outcome of the send is unknown, and the agent is searched for it.
    Settling {
        cause: Failure,
        tries: u32,
    },
    /// The search found nothing, and a person must choose.
    Doubting {
        cause: Failure,
    },
    /// The host is asked about a proposal.
    Deciding {
        received: ReceivedMessage,
    },
    /// The task has failed here, and its send gets a moment to tell which task to cancel.
    Stopping(Ending),
    Cleaning(Ending),
}

#[derive(Debug)]
struct Ending {
    failure: Failure,
    /// Whether another attempt follows, if the task is safe to repeat.
    repeatable: bool,
}

/// What moves a job on.
pub(super) enum Input {
    Report(Report),
    Cancel,
    Resend,
    LookAgain,
}

impl Input {
    /// The failure of a job that got this instead of what it was waiting for.
    pub(super) fn into_failure(self, timeout: Duration) -> Failure {
        match self {
            Self::Cancel => Failure::cancelled(),
            Self::Report(Report::Failed(failure)) => failure,
            Self::Report(Report::Broke(error)) => error.failure,
            Self::Report(Report::Expired) => {
                Failure::new(Failure::TIMEOUT, format!("no result within {timeout:?}"))
            }
            _ => Failure::execution("the driver reported on work that was not asked for"),
        }
    }
}

/// What an input leads to.
pub(super) enum Next {
    /// The work goes on.
    Same,
    /// New work replaces it.
    Work,
    /// New work replaces it, with the task's time afresh.
    Attempt,
    /// The work goes on for at most this long.
    Hurry(Duration),
    /// The conversation is given up, and the task starts over at its callback.
    Restart,
    Ask(Text),
    Done(TaskResult),
}

/// How long the current work may take.
pub(super) enum Limit {
    Budget,
    Fixed(Duration),
    None,
}

/// The run around an interaction.
pub(super) struct Scope<'a> {
    pub(super) setting: &'a Setting,
    pub(super) outbox: &'a mut Outbox,
    pub(super) now: Moment,
    /// Differs between any two inputs that make ids.
    pub(super) turn: u64,
    pub(super) step: usize,
    pub(super) job: usize,
    pub(super) task: &'a Arc<TaskRef>,
    pub(super) budget: Budget,
    pub(super) cancelled: bool,
}

impl Scope<'_> {
    fn emit(&mut self, event: impl FnOnce(Arc<TaskRef>) -> EventKind) {
        self.outbox.emit(self.now, || event(Arc::clone(self.task)));
    }

    fn new_message_id(&self) -> MessageId {
        self.setting.wire_id(self.turn, b'm')
    }
}

impl Interaction {
    pub(super) fn new(first: MessageContent, scope: &Scope<'_>) -> Self {
        Self {
            phase: Phase::Clearing { delay: Duration::ZERO },
            attempt: 1,
            context_id: scope.setting.wire_id(scope.turn, b'c'),
            task_id: None,
            message_id: scope.new_message_id(),
            unanswered: false,
            unsettled: false,
            response: Response::default(),
            received: 0,
            host: Host::new(&first.extensions, scope.setting.plan.limits.max_negotiation_exchanges),
            exchanges: Vec::new(),
            first,
        }
    }

    pub(super) fn handle(&mut self, input: Input, scope: &mut Scope<'_>) -> Next {
        use Input::Report as Told;
        match (&self.phase, input) {
            (Phase::Stopping(_) | Phase::Cleaning(_), input) => self.wind_down(input, scope),
            (Phase::Clearing { .. }, Told(Report::Cleared)) => self.send(scope),
            (Phase::Sending | Phase::Waiting { .. }, input) => self.receive(input, scope),
            (Phase::Settling { .. }, Told(Report::Found(task))) => self.settle(task, scope),
            (Phase::Deciding { .. }, Told(Report::Reply(reply))) => self.reply(reply, scope),
            (Phase::Doubting { .. }, Input::Resend) if self.unsettled => Next::Restart,
            (Phase::Doubting { .. }, Input::Resend) => {
                self.enter(Phase::Clearing { delay: Duration::ZERO });
                Next::Attempt
            }
            (Phase::Doubting { cause }, Input::LookAgain) => {
                self.enter(Phase::Settling { cause: cause.clone(), tries: 0 });
                Next::Attempt
            }
            (Phase::Doubting { .. }, Told(Report::Result(result))) => {
                self.unsettled = false;
                Next::Done(result)
            }
            (_, Told(Report::Lost)) => Next::Work,
            (_, input) => self.stop(input, scope),
        }
    }

    /// The work of the current phase. A doubt has none, and stopping only lets the send go on.
    pub(super) fn work(
        &self,
        task: &TaskRef,
        plan: &Plan,
        request: impl FnOnce() -> TaskRequest,
        time_left: Duration,
    ) -> Option<Work> {
        let operation = match self.phase {
            Phase::Clearing { delay } => {
                return Some(Work::Clear { agent: task.agent.clone(), delay });
            }
            Phase::Deciding { .. } => {
                let request = self.negotiation_request(request(), time_left)?;
                return Some(Work::Callback(Callback::Negotiation(Box::new(request))));
            }
            Phase::Doubting { .. } | Phase::Stopping(_) => return None,
            Phase::Sending => AgentOperation::Send {
                message: Box::new(self.message()),
                first: self.exchanges.is_empty(),
            },
            Phase::Waiting { subscribe, tries } => {
                AgentOperation::Wait { subscribe, tries, poll_interval: plan.limits.poll_interval }
            }
            Phase::Settling { tries, .. } => AgentOperation::Settle { delay: SETTLE_PAUSE * tries },
            Phase::Cleaning(_) => AgentOperation::Cancel,
        };
        Some(Work::Agent(AgentCall {
            agent: task.agent.clone(),
            context_id: self.context_id.clone(),
            task_id: self.task_id.clone(),
            operation,
            origin: Origin {
                execution_id: plan.id.clone(),
                task_id: task.task_id,
                attempt: self.attempt,
            },
        }))
    }

    pub(super) fn limit(&self) -> Limit {
        match self.phase {
            Phase::Clearing { .. } => Limit::None,
            Phase::Cleaning(_) => Limit::Fixed(CLEANUP_TIME),
            _ => Limit::Budget,
        }
    }

    pub(super) fn is_unanswered_send(&self) -> bool {
        self.unanswered && matches!(self.phase, Phase::Sending)
    }

    pub(super) fn has_open_send(&self) -> bool {
        matches!(self.phase, Phase::Sending | Phase::Stopping(_))
    }

    /// Whether it holds a place under the agent's cap, and does not queue for one.
    pub(super) fn is_at_agent(&self) -> bool {
        !matches!(self.phase, Phase::Clearing { .. })
    }

    pub(super) fn is_unsettled(&self) -> bool {
        self.unsettled
    }

    pub(super) fn artifacts(&self) -> &[Artifact] {
        self.response.task().map_or(&[], |task| &task.artifacts)
    }

    pub(super) fn doubt(&self, task: TaskRequest) -> Option<Doubt> {
        let Phase::Doubting { cause } = &self.phase else { return None };
        Some(Doubt { task, message: self.message(), cause: cause.message.clone() })
    }

    pub(super) fn check_answer(&self, answer: &Answer) -> Result<(), Text> {
        match (&self.phase, answer) {
            (Phase::Doubting { .. }, Answer::Resend | Answer::LookAgain | Answer::Result(_)) => {
                Ok(())
            }
            (Phase::Doubting { .. }, _) => Err("it asks what became of a message".into()),
            (_, Answer::Negotiation(reply)) => self.check_reply(reply),
            _ => Err("it asks for the reply to a proposal".into()),
        }
    }

    fn send(&mut self, scope: &mut Scope<'_>) -> Next {
        self.response = Response::default();
        self.unanswered = true;
        scope.emit(|task| EventKind::AgentRequest {
            task,
            content: self.content().clone(),
            context_id: self.context_id.clone(),
            message_id: self.message_id.clone(),
        });
        self.enter(Phase::Sending)
    }

    fn enter(&mut self, phase: Phase) -> Next {
        self.phase = phase;
        Next::Work
    }

    /// Takes the phase's data, for a caller that sets the next phase.
    fn leave(&mut self) -> Phase {
        mem::replace(&mut self.phase, Phase::Clearing { delay: Duration::ZERO })
    }

    fn content(&self) -> &MessageContent {
        self.exchanges.last().map_or(&self.first, |(_, exchange)| &exchange.reply)
    }

    fn message(&self) -> Message {
        let (message_id, context_id) = (self.message_id.clone(), self.context_id.clone());
        self.content().to_message(message_id, context_id, self.task_id.clone())
    }
}

/// How long a send may take to name its task once the task is to be cancelled.
const STOP_GRACE: Duration = Duration::from_secs(1);
const CLEANUP_TIME: Duration = Duration::from_secs(5);
/// An agent may still be taking a message in, so it is searched this often, this far apart.
const SETTLE_TRIES: u32 = 3;
const SETTLE_PAUSE: Duration = Duration::from_millis(200);
/// Stops an endless stream before it fills the memory or the journal.
const MAX_RECEIVED_MIB: usize = 256;
