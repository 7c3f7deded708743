//! An agent's way from an incomplete request to a complete one.

use std::sync::{Mutex, PoisonError};

use a2a_spec::{
    CallContext, Caller, ContextId, Json, Message, Part, Task, TaskId, TaskState, Timestamp,
};
use a2a_t_core::{Code, Error, Reading, Slot, Slots, Template, TemplateUri, Templates};
use serde::{Deserialize, Serialize};

use crate::{
    AgentError, Item, Language, Negotiation, NegotiationContext, OpenNegotiations, Propose,
    Received, Reply, Terms,
};

/// Reads A2A-T requests for an agent. It turns missing required slots into a proposal, and merges
/// the values that the host accepts with.
///
/// Make one for the agent, and give it each message until it says [`Step::Ready`].
#[derive(Debug)]
pub struct Intake {
    templates: Templates,
    served: Vec<TemplateUri>,
    terms: Terms,
    open: Mutex<OpenNegotiations<(Option<Caller>, ContextId), Message>>,
}

impl Intake {
    /// For an agent that takes requests made from the templates in `served`, and no others.
    pub fn new(templates: Templates, served: impl IntoIterator<Item = TemplateUri>) -> Self {
        let terms = Terms { gate: templates.gate(), ..Terms::default() };
        Self { templates, served: served.into_iter().collect(), terms, open: Mutex::default() }
    }

    /// Sets how it negotiates. Proposals are always in the language of the request.
    #[must_use]
    pub fn with_terms(self, terms: Terms) -> Self {
        Self { terms, ..self }
    }

    /// Sets how many task-free negotiations may be open, and for how long each.
    #[must_use]
    pub fn with_open_limit(self, capacity: usize, lifetime: std::time::Duration) -> Self {
        Self { open: Mutex::new(OpenNegotiations::new(capacity, lifetime)), ..self }
    }

    /// Negotiates on the task that `message` names. Send a [`Step::Ask`] as `INPUT_REQUIRED`.
    ///
    /// `previous` is that task as it stood before the message. Its status holds the whole state,
    /// so the negotiation outlives a restart and any replica can go on with it.
    pub fn on_task(&self, call: &CallContext, message: &Message, previous: Option<&Task>) -> Step {
        let waiting = previous.filter(|task| task.status.state == TaskState::InputRequired);
        let proposal = waiting.and_then(|task| task.status.message.as_deref());
        let step = match proposal.filter(|proposal| proposal.metadata.contains_key(DRAFT_KEY)) {
            Some(proposal) => self.go_on(proposal, message),
            None => self.begin(call, message, message.task_id.clone()),
        };
        step.unwrap_or_else(Step::refusing)
    }

    /// Negotiates before any task exists. Send a [`Step::Ask`] as a bare message.
    ///
    /// Open proposals are kept in this process, by caller and context. A task id in `message` is
    /// ignored, as servers fill one in before they know whether a task will be needed.
    pub fn before_task(&self, call: &CallContext, message: &Message, now: Timestamp) -> Step {
        let key = (call.caller.clone(), message.context_id.clone().unwrap_or_default());
        let message = Message { task_id: None, ..message.clone() };
        // Held throughout, so that of two copies of a reply only one finds the proposal.
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let is_reply = message.metadata.contains_key(NegotiationContext::KEY);
        let step = match is_reply.then(|| open.take(&key, now)).flatten() {
            Some(proposal) => self.go_on(&proposal, &message),
            None => self.begin(call, &message, None),
        };
        let kept = step.and_then(|step| match &step {
            Step::Ask(proposal) => open.insert(key, proposal.clone(), now).map(|()| step),
            _ => Ok(step),
        });
        kept.unwrap_or_else(Step::refusing)
    }

    fn begin(
        &self,
        call: &CallContext,
        message: &Message,
        task_id: Option<TaskId>,
    ) -> Result<Step, AgentError> {
        if message.metadata.contains_key(NegotiationContext::KEY) {
            return Err(AgentError::NoOpenProposal);
        }
        let uri = TemplateUri::from_metadata(&message.metadata)?;
        let extension =
            uri.extension().filter(|_| self.served.contains(&uri)).ok_or_else(|| {
                let message = format!("this agent does not serve the template {:?}", uri.as_str());
                Error::new(Code::TemplateNotFound, message).with_fact("template_uri", &uri)
            })?;
        let Reading { template, language, slots } =
            self.templates.read(extension, &message.metadata)?;
        let request = Request { template, language, slots, extra: Vec::new() };
        let activated = [call.extensions.as_slice(), &message.extensions].concat();
        let context_id = message.context_id.clone().ok_or(AgentError::Mismatch("contextId"))?;
        self.advance(
            request,
            Negotiation::new(&activated, context_id, task_id, Terms { language, ..self.terms }),
        )
    }

    fn go_on(&self, proposal: &Message, message: &Message) -> Result<Step, AgentError> {
        let mut negotiation = Negotiation::resume(proposal, self.terms)?;
        let draft = proposal.metadata.get(DRAFT_KEY).and_then(|draft| draft.decode().ok());
        let mut request: Request = draft.ok_or(AgentError::NoOpenProposal)?;
        let again = negotiation.open_proposal().ok_or(AgentError::NoOpenProposal)?;
        let ask_again = |why: &str| {
            let parts = vec![Part::text(format!("The reply was not taken: {why}"))];
            Ok(Step::Ask(Message { parts, ..again.clone() }))
        };
        match negotiation.receive(message) {
            Ok(Received::Accepted(reply)) => match self.merge(&mut request, reply, message) {
                Ok(()) => self.advance(request, Ok(negotiation)),
                Err(error) => ask_again(&error.to_string()),
            },
            Ok(Received::Rejected(reply)) => {
                Ok(Step::Refuse(format!("the host withheld what the task needs: {reply}")))
            }
            Ok(Received::Aborted { reason }) => {
                Ok(Step::Aborted(format!("the host aborted the negotiation: {reason}")))
            }
            Ok(Received::Duplicate) => ask_again("it came before"),
            Err(error) => ask_again(&error.to_string()),
        }
    }

    /// Takes the values of a corrected prompt beside the Accept, then those of the Accept.
    fn merge(&self, request: &mut Request, reply: Reply, message: &Message) -> Result<(), Error> {
        let template = self.templates.get(&request.template, request.language)?;
        if let Some(extension) = request.template.extension()
            && let Some(text) = extension.text_in(&message.metadata)?
        {
            let corrected = self.templates.parse(extension, &request.template, &text)?;
            if corrected.language != request.language {
                let reason = "the corrected prompt is in another language than the first";
                return Err(Error::new(Code::ContentFormatError, reason));
            }
            request.slots.extend(corrected.slots.iter());
        }
        let Reply::Information(items) = reply else { return Ok(()) };
        for item in items {
            match (template.slot_labelled(&item.name), item.filled()) {
                (Some(slot), Some(value)) => request.slots.insert(&slot.name, value),
                (Some(_), None) => {}
                (None, _) => request.extra.push(item),
            }
        }
        Ok(())
    }

    /// Hands over a complete request, or proposes if the host permits that and a round is left.
    fn advance(
        &self,
        request: Request,
        negotiation: Result<Negotiation, AgentError>,
    ) -> Result<Step, AgentError> {
        let template = self.templates.get(&request.template, request.language)?;
        let Err(incomplete) = template.check_complete(&request.slots) else {
            return Ok(Step::Ready(request));
        };
        let items =
            template.missing(&request.slots).into_iter().map(|slot| item_for(slot, template));
        let content = Propose::information(items);
        Ok(match negotiation.and_then(|mut negotiation| negotiation.propose(&content)) {
            Ok(mut proposal) => {
                let draft = Json::encode(&request).expect("a request has a JSON form");
                proposal.metadata.insert(DRAFT_KEY, draft);
                Step::Ask(proposal)
            }
            Err(cause) => Step::Refuse(format!("{incomplete}, and the agent cannot ask: {cause}")),
        })
    }
}

/// What the agent does next.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Step {
    /// Do the work.
    Ready(Request),
    /// Send this proposal and end the turn.
    Ask(Message),
    /// End the task as `REJECTED`, for this reason.
    Refuse(String),
    /// The host sent Abort. End the task as `FAILED`, for this reason.
    Aborted(String),
}

impl Step {
    fn refusing(error: AgentError) -> Self {
        Self::Refuse(error.to_string())
    }
}

/// A request with all that its host has supplied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// The template that it was made from.
    pub template: TemplateUri,
    /// The language of the request, and so of the slot names.
    pub language: Language,
    /// The values. In [`Step::Ready`], no required one is blank.
    pub slots: Slots,
    /// Accepted items that name no slot.
    pub extra: Vec<Item>,
}

/// Named by its heading, which peers know, where that can be an item's name.
fn item_for(slot: &Slot, template: Template<'_>) -> Item {
    let heading = template.heading_of(&slot.name).filter(|heading| !heading.contains([':', '：']));
    // A hint on one line cannot hold a heading.
    let hint =
        slot.description.as_ref().map(|hint| Vec::from_iter(hint.split_whitespace()).join(" "));
    Item { name: heading.unwrap_or(&slot.name).to_owned(), value: hint }
}

/// Where a proposal keeps the request so far. Only the agent's own copy is ever read.
const DRAFT_KEY: &str = "a2at.request";
