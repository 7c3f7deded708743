//! The side that asks.

use a2a_spec::{ContextId, Message, MessageId, Role, TaskId, Text};
use a2a_t_core::{Error, Gate, NegotiationContent, NegotiationMessage};
use serde::{Deserialize, Serialize};

use crate::{Extension, Kind, Language, NegotiationContext, Prompt, Propose, Reply};

/// One negotiation, as the agent that leads it sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Negotiation {
    context_id: ContextId,
    task_id: Option<TaskId>,
    terms: Terms,
    /// Of the latest proposal, or of the first one while there is none.
    context: NegotiationContext,
    state: State,
    /// As it was on the wire, to know a repetition.
    last_reply: Option<NegotiationContext>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum State {
    Idle,
    Proposed { kind: Kind, message: Box<Message> },
    Answered { accepted: bool },
    Closed(Outcome),
}

impl Negotiation {
    /// A negotiation about the task `task_id`, or before any task if that is `None`.
    ///
    /// # Errors
    ///
    /// When the host's `activated` extensions do not permit one. Reject the task instead.
    pub fn new(
        activated: &[Text],
        context_id: ContextId,
        task_id: Option<TaskId>,
        terms: Terms,
    ) -> Result<Self, AgentError> {
        if !Extension::Negotiation.activated_in(activated) {
            return Err(AgentError::NotActivated);
        }
        let context = NegotiationContext::first(terms.max_rounds);
        Ok(Self { context_id, task_id, terms, context, state: State::Idle, last_reply: None })
    }

    /// The negotiation in which `proposal` is open. A task keeps its proposal, so an agent that
    /// negotiates on tasks needs no store of its own.
    pub fn resume(proposal: &Message, terms: Terms) -> Result<Self, AgentError> {
        let read = NegotiationMessage::read(&proposal.metadata, terms.gate)?;
        let (NegotiationContent::Propose(propose), Some(context_id), Role::Agent) =
            (read.content, proposal.context_id.clone(), proposal.role)
        else {
            return Err(AgentError::NoOpenProposal);
        };
        Ok(Self {
            context_id,
            task_id: proposal.task_id.clone(),
            terms: Terms { language: read.language, max_rounds: read.context.max_rounds, ..terms },
            context: read.context,
            state: State::Proposed { kind: propose.kind(), message: Box::new(proposal.clone()) },
            last_reply: None,
        })
    }

    /// Opens the next round. Send the message as the status of `INPUT_REQUIRED`, or bare.
    pub fn propose(&mut self, content: &Propose) -> Result<Message, AgentError> {
        let answered = match self.state {
            State::Idle => 0,
            State::Answered { .. } => self.context.round,
            State::Proposed { .. } => return Err(AgentError::ProposalOpen),
            State::Closed(_) => return Err(AgentError::Closed),
        };
        let context =
            NegotiationContext { round: answered.saturating_add(1), ..self.context.clone() };
        context
            .check_rules()
            .map_err(|broken| broken.details().first().cloned().unwrap_or(broken))?;
        let prompt =
            NegotiationContent::Propose(content.clone()).render(&context, self.terms.language)?;
        let message = self.address(&prompt);
        self.context = context;
        self.state = State::Proposed { kind: content.kind(), message: Box::new(message.clone()) };
        Ok(message)
    }

    /// Takes the host's reply. After an error nothing has changed, and the proposal stays open.
    pub fn receive(&mut self, message: &Message) -> Result<Received, AgentError> {
        // A2A lets a message that names its task leave the context out.
        let context_fits = match &message.context_id {
            Some(context_id) => *context_id == self.context_id,
            None => self.task_id.is_some(),
        };
        if !context_fits {
            return Err(AgentError::Mismatch("contextId"));
        }
        if message.task_id != self.task_id {
            return Err(AgentError::Mismatch("taskId"));
        }
        let on_wire = NegotiationContext::from_metadata(&message.metadata)?;
        if on_wire.is_some() && on_wire == self.last_reply {
            return Ok(Received::Duplicate);
        }
        let kind = match self.state {
            State::Proposed { kind, .. } => kind,
            State::Idle | State::Answered { .. } => return Err(AgentError::NoOpenProposal),
            State::Closed(_) => return Err(AgentError::Closed),
        };
        let mut metadata = message.metadata.clone();
        if let Some(on_wire) = &on_wire {
            self.check_place(on_wire)?;
            // The gate must see the round that is answered, not a tolerated later one.
            let answered = self.context.stamped(on_wire.performative);
            metadata.insert(NegotiationContext::KEY, answered.to_json());
        }
        let content = NegotiationMessage::read(&metadata, self.terms.gate)?.content;
        if content.kind().is_some_and(|replied| replied != kind) {
            return Err(AgentError::Mismatch("type"));
        }
        let (state, received) = match content {
            NegotiationContent::Propose(_) => return Err(AgentError::HostProposed),
            NegotiationContent::Accept(reply) => {
                (State::Answered { accepted: true }, Received::Accepted(reply))
            }
            NegotiationContent::Reject(reply) => {
                (State::Answered { accepted: false }, Received::Rejected(reply))
            }
            NegotiationContent::Abort(reason) => {
                (State::Closed(Outcome::Aborted), Received::Aborted { reason })
            }
        };
        (self.state, self.last_reply) = (state, on_wire);
        Ok(received)
    }

    /// The proposal that waits for a reply, as a new message to answer a wrong or repeated reply.
    pub fn open_proposal(&self) -> Option<Message> {
        let State::Proposed { message, .. } = &self.state else { return None };
        Some(Message { message_id: MessageId::random(), ..(**message).clone() })
    }

    /// Ends the negotiation with the last answer.
    pub fn conclude(&mut self) -> Result<Outcome, AgentError> {
        let outcome = match self.state {
            State::Answered { accepted: true } => Outcome::Agreed,
            State::Answered { accepted: false } => Outcome::Rejected,
            State::Proposed { .. } => return Err(AgentError::ProposalOpen),
            State::Idle => return Err(AgentError::NoOpenProposal),
            State::Closed(_) => return Err(AgentError::Closed),
        };
        self.state = State::Closed(outcome);
        Ok(outcome)
    }

    /// Gives up. Returns an Abort for the task's terminal status, unless nothing was under way
    /// or `reason` cannot be rendered. Hosts take an Abort anywhere else for a fault.
    pub fn abandon(&mut self, reason: &str) -> Option<Message> {
        if self.outcome().is_some() {
            return None;
        }
        let before = std::mem::replace(&mut self.state, State::Closed(Outcome::Abandoned));
        let abort = NegotiationContent::Abort(reason.to_owned());
        let prompt = abort.render(&self.context, self.terms.language).ok()?;
        (before != State::Idle).then(|| self.address(&prompt))
    }

    /// How it ended, if it has.
    pub fn outcome(&self) -> Option<Outcome> {
        match self.state {
            State::Closed(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// The id and the latest round.
    pub fn context(&self) -> &NegotiationContext {
        &self.context
    }

    fn check_place(&self, reply: &NegotiationContext) -> Result<(), AgentError> {
        let ahead = reply.round.checked_sub(self.context.round);
        if reply.id != self.context.id {
            Err(AgentError::Mismatch("id"))
        } else if !(ahead == Some(0) || (ahead == Some(1) && self.terms.tolerate_next_round)) {
            Err(AgentError::Mismatch("round"))
        } else if reply.max_rounds != self.context.max_rounds {
            Err(AgentError::Mismatch("maxRounds"))
        } else {
            Ok(())
        }
    }

    fn address(&self, prompt: &Prompt) -> Message {
        let (context_id, task_id) = (Some(self.context_id.clone()), self.task_id.clone());
        Message { context_id, task_id, ..prompt.to_message(Role::Agent) }
    }
}

/// How an agent negotiates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Terms {
    /// The language of its proposals.
    pub language: Language,
    /// How often it may propose.
    pub max_rounds: u32,
    /// Takes a reply that counts the round up by one, as some clients do.
    pub tolerate_next_round: bool,
    /// The gate that replies pass.
    pub gate: Gate,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            language: Language::default(),
            max_rounds: NegotiationContext::DEFAULT_MAX_ROUNDS,
            tolerate_next_round: false,
            gate: Gate::default(),
        }
    }
}

/// What the host replied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Received {
    /// It agreed. Conclude, or propose again.
    Accepted(Reply),
    /// It declined. Conclude, or propose again.
    Rejected(Reply),
    /// It ended the negotiation. Do not execute.
    Aborted {
        /// Why.
        reason: String,
    },
    /// It sent its last reply again, which has no second effect.
    Duplicate,
}

/// How a negotiation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    /// The host accepted the last proposal.
    Agreed,
    /// The host rejected the last proposal.
    Rejected,
    /// The host sent Abort.
    Aborted,
    /// The agent gave up.
    Abandoned,
}

/// Why a step of an agent's negotiation is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AgentError {
    /// The host did not permit negotiation.
    #[error("the request does not activate Negotiation-T")]
    NotActivated,
    /// Nothing waits for a reply.
    #[error("no proposal is open")]
    NoOpenProposal,
    /// The last proposal has no answer yet.
    #[error("a proposal is still open")]
    ProposalOpen,
    /// The negotiation has ended.
    #[error("the negotiation has ended")]
    Closed,
    /// The reply differs from the proposal in this respect.
    #[error("the reply's {0} is not that of the open proposal")]
    Mismatch(&'static str),
    /// The host sent a proposal instead of a reply.
    #[error("a host cannot answer with PROPOSE")]
    HostProposed,
    /// The store of open negotiations is full.
    #[error("the limit of {0} open negotiations is reached")]
    TooManyOpen(usize),
    /// The content breaks a rule, or the rounds are used up.
    #[error(transparent)]
    Content(#[from] Error),
}
