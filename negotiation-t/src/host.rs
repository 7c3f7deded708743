//! The side that is asked.

use a2a_spec::{Message, Metadata, Task, TaskState, Text};
use a2a_t_core::TemplateUri;
use serde::{Deserialize, Serialize};

use crate::{Extension, Kind, NegotiationContext, Performative, Proposal};

/// The negotiations of one dispatched task, as its host sees them.
///
/// It decides which proposals are put to the business code and which replies may be sent. Its
/// driver waits, keeps the deadline, and cancels the remote task after an error. It never makes up
/// a reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Host {
    activated: bool,
    max_exchanges: u32,
    /// One entry for each exchange, so the budget bounds it.
    asked: Vec<(Mode, NegotiationContext)>,
    open: Option<Proposal>,
    aborted: bool,
}

impl Host {
    /// The budget of exchanges that hosts use unless configured otherwise.
    pub const DEFAULT_MAX_EXCHANGES: u32 = 3;

    /// A host whose first message activated `first_extensions`, and that answers at most
    /// `max_exchanges` proposals, whatever their ids.
    pub fn new(first_extensions: &[Text], max_exchanges: u32) -> Self {
        let activated = Extension::Negotiation.activated_in(first_extensions);
        Self { activated, max_exchanges, asked: Vec::new(), open: None, aborted: false }
    }

    /// Looks at a task. Only `INPUT_REQUIRED` can hold a proposal.
    pub fn observe_task(&mut self, task: &Task) -> Result<Observed, HostError> {
        if task.status.state != TaskState::InputRequired {
            return self.check_not_aborted().map(|()| Observed::Nothing);
        }
        let status = task.status.message.iter().map(|message| &message.metadata);
        let artifacts = task.artifacts.iter().map(|artifact| &artifact.metadata);
        self.observe(Mode::TaskBound, status.chain([&task.metadata]).chain(artifacts))
    }

    /// Looks at a message that came instead of a task.
    pub fn observe_message(&mut self, message: &Message) -> Result<Observed, HostError> {
        self.observe(Mode::TaskFree, [&message.metadata])
    }

    /// Looks at every level of metadata of a task in `INPUT_REQUIRED`, or of a bare message.
    pub fn observe<'a>(
        &mut self,
        mode: Mode,
        layers: impl IntoIterator<Item = &'a Metadata>,
    ) -> Result<Observed, HostError> {
        self.check_not_aborted()?;
        let proposal = match (Proposal::from_layers(layers).transpose(), mode) {
            (None, Mode::TaskFree) => return Ok(Observed::Nothing),
            (None, Mode::TaskBound) => return Err(HostError::UnsupportedInputRequired),
            (Some(_), _) if !self.activated => return Err(HostError::NotActivated),
            (Some(proposal), _) => proposal?,
        };
        let context = proposal.context();
        self.check_progression(context)?;
        if self.asked.iter().any(|(known_mode, known)| *known_mode == mode && known == context) {
            return match mode {
                Mode::TaskBound => Ok(Observed::AlreadyAnswered),
                Mode::TaskFree => Err(HostError::DuplicatePropose),
            };
        }
        if self.exchanges() >= self.max_exchanges {
            return Err(HostError::BudgetExhausted { max: self.max_exchanges });
        }
        self.asked.push((mode, context.clone()));
        self.open = Some(proposal.clone());
        Ok(Observed::Ask(proposal))
    }

    /// Checks a reply against the open proposal, and closes that. Send the reply once.
    pub fn reply(
        &mut self,
        extensions: &[Text],
        metadata: &Metadata,
    ) -> Result<Performative, HostError> {
        let checked = match &self.open {
            Some(proposal) => check_reply(proposal, extensions, metadata),
            None => Err("no proposal is waiting for one".to_owned()),
        };
        let performative = checked.map_err(HostError::InvalidReply)?;
        self.open = None;
        self.aborted = performative == Performative::Abort;
        Ok(performative)
    }

    /// How many proposals have been put to the business code.
    pub fn exchanges(&self) -> u32 {
        u32::try_from(self.asked.len()).unwrap_or(u32::MAX)
    }

    /// The proposal that waits for a reply.
    pub fn open_proposal(&self) -> Option<&Proposal> {
        self.open.as_ref()
    }

    /// Whether the reply was an Abort. The task has then failed, whatever the agent answers.
    pub fn is_aborted(&self) -> bool {
        self.aborted
    }

    fn check_not_aborted(&self) -> Result<(), HostError> {
        if self.aborted { Err(HostError::Aborted) } else { Ok(()) }
    }

    fn check_progression(&self, next: &NegotiationContext) -> Result<(), HostError> {
        let Some((_, last)) = self.asked.iter().rfind(|(_, known)| known.id == next.id) else {
            return Ok(());
        };
        let fault = if next.round < last.round {
            format!("round {} came after round {}", next.round, last.round)
        } else if next.max_rounds != last.max_rounds {
            format!("maxRounds changed from {} to {}", last.max_rounds, next.max_rounds)
        } else {
            return Ok(());
        };
        Err(HostError::InvalidProgression(fault))
    }
}

/// How a proposal arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// On a task in `INPUT_REQUIRED`. The reply names the task.
    TaskBound,
    /// On a bare message, before any task exists. The reply names only the context.
    TaskFree,
}

/// What a response means for the negotiation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observed {
    /// It is no proposal: treat it as progress or as the result.
    Nothing,
    /// A new proposal. Put it to the business code, then pass the answer to [`Host::reply`].
    Ask(Proposal),
    /// The task still shows a proposal that was asked before. Wait for it to move on.
    AlreadyAnswered,
}

/// Why a host ends a task. Its driver then cancels the remote task, if there is one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum HostError {
    /// The first message did not permit negotiation.
    #[error(
        "the agent proposed a negotiation, but the first message did not activate Negotiation-T"
    )]
    NotActivated,
    /// The task wants input by other means than Negotiation-T.
    #[error("the agent asked for input without a Negotiation-T proposal")]
    UnsupportedInputRequired,
    /// The negotiation metadata is broken.
    #[error("the agent's proposal is invalid: {0}")]
    InvalidPropose(String),
    /// The proposal does not follow from the one before.
    #[error("the agent's proposal is out of order: {0}")]
    InvalidProgression(String),
    /// A task-free proposal came again, and there is no task to wait on.
    #[error("the agent repeated a proposal that was already answered")]
    DuplicatePropose,
    /// The agent proposed more often than the host allows.
    #[error("the agent proposed again after the limit of {max} negotiation exchanges")]
    BudgetExhausted {
        /// The limit.
        max: u32,
    },
    /// The business code's reply does not answer the proposal.
    #[error("the negotiation reply is invalid: {0}")]
    InvalidReply(String),
    /// The host sent Abort.
    #[error("the host aborted the negotiation")]
    Aborted,
}

impl HostError {
    /// A stable name for programs.
    pub fn name(&self) -> &'static str {
        match self {
            Self::NotActivated => "not_activated",
            Self::UnsupportedInputRequired => "unsupported_input_required",
            Self::InvalidPropose(_) => "invalid_propose",
            Self::InvalidProgression(_) => "invalid_progression",
            Self::DuplicatePropose => "duplicate_propose",
            Self::BudgetExhausted { .. } => "budget_exhausted",
            Self::InvalidReply(_) => "invalid_reply",
            Self::Aborted => "negotiation.aborted",
        }
    }
}

fn check_reply(
    proposal: &Proposal,
    extensions: &[Text],
    metadata: &Metadata,
) -> Result<Performative, String> {
    let describe = |error: a2a_t_core::Error| error.message().to_owned();
    if !Extension::Negotiation.activated_in(extensions) {
        return Err("it does not activate Negotiation-T".into());
    }
    Extension::Negotiation
        .text_in(metadata)
        .map_err(describe)?
        .ok_or("it has no Negotiation-T content")?;
    let context = NegotiationContext::from_metadata(metadata)
        .map_err(describe)?
        .ok_or("it has no negotiationContext")?;
    if context.performative == Performative::Propose {
        return Err("a host cannot answer with PROPOSE".into());
    }
    if context.stamped(Performative::Propose) != *proposal.context() {
        return Err("its id, round and maxRounds must be those of the proposal".into());
    }
    let template = TemplateUri::from_metadata(metadata).ok();
    match (template.as_ref().and_then(Kind::of_template), proposal.kind()) {
        (Some(replied), Some(proposed)) if replied != proposed => {
            Err(format!("it is about {replied}, and the proposal about {proposed}"))
        }
        _ => Ok(context.performative),
    }
}
