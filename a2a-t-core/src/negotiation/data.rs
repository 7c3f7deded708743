//! Negotiation content as the flat object that other A2A-T libraries and models write.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::render::{ALTERNATIVE_FIELD, filled, invalid};
use crate::{
    Error, Item, Kind, Language, NegotiationContent, NegotiationContext, Performative, Prompt,
    Propose, Reply, TemplateUri,
};

/// The fields of every negotiation message in one object, for content that arrives as data.
///
/// The template, round, action and conclusion select the fields that count. In Rust code
/// [`NegotiationContent`] says the same and cannot mismatch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NegotiationData {
    /// In a reply, `Accept` or `Reject`.
    pub conclusion: Option<String>,
    /// Information: what is asked for, supplied or withheld.
    pub items: Option<Vec<Item>>,
    /// Information proposal: `AND` if all items are needed, `OR` if one is enough.
    pub relationship: Option<String>,
    /// Target proposal: what it is about.
    pub target_negotiation_description: Option<String>,
    /// Target proposal, round 1: how the request was understood.
    pub intent_understanding: Option<Vec<Item>>,
    /// Target proposal: the open questions.
    pub request_for_clarification: Option<Vec<Item>>,
    /// Target proposal, later rounds: what is settled.
    pub alignment_and_clarification: Option<Vec<Item>>,
    /// Target proposal without lists: asks whether to proceed.
    pub target_confirm_request: Option<String>,
    /// Target Accept: the confirmed intent.
    pub confirmed_intent: Option<String>,
    /// Target Reject: why.
    pub failure_reason: Option<String>,
    /// Feasibility proposal: what it is about.
    pub feasibility_negotiation_description: Option<String>,
    /// Feasibility proposal: which list counts.
    pub action: Option<FeasibilityAction>,
    /// Feasibility proposal: what to assess.
    pub contents_to_evaluate: Option<Vec<Item>>,
    /// Feasibility proposal: why it cannot be done, and the alternative.
    pub infeasibility_details_and_proposal: Option<Vec<Item>>,
    /// Feasibility proposal without lists: asks whether to proceed.
    pub feasibility_confirm_request: Option<String>,
    /// Feasibility reply: the outcome of the assessment.
    pub feasibility_summary: Option<String>,
    /// Abort: why.
    pub termination_reason: Option<String>,
}

impl NegotiationData {
    /// The prompt of a message that does what the performative of `context` says.
    pub fn render(
        self,
        template: &TemplateUri,
        context: &NegotiationContext,
        language: Language,
    ) -> Result<Prompt, Error> {
        self.into_content(template, context.performative)?.render(context, language)
    }

    fn into_content(
        self,
        template: &TemplateUri,
        performative: Performative,
    ) -> Result<NegotiationContent, Error> {
        let Some(kind) = Kind::for_message(template, performative)? else {
            return Ok(NegotiationContent::Abort(self.termination_reason.unwrap_or_default()));
        };
        if performative == Performative::Propose {
            return self.into_propose(kind).map(NegotiationContent::Propose);
        }
        performative.check_conclusion(self.conclusion.as_deref().unwrap_or_default())?;
        let accepts = performative == Performative::Accept;
        let reply = match kind {
            Kind::Information => Reply::Information(self.items.unwrap_or_default()),
            Kind::Target if accepts => Reply::Target(self.confirmed_intent.unwrap_or_default()),
            Kind::Target => Reply::Target(self.failure_reason.unwrap_or_default()),
            Kind::Feasibility => Reply::Feasibility(self.feasibility_summary.unwrap_or_default()),
        };
        Ok(if accepts {
            NegotiationContent::Accept(reply)
        } else {
            NegotiationContent::Reject(reply)
        })
    }

    fn into_propose(self, kind: Kind) -> Result<Propose, Error> {
        match kind {
            Kind::Information => Ok(Propose::Information {
                items: self.items.unwrap_or_default(),
                relationship: self.relationship,
            }),
            Kind::Target => Ok(Propose::Target {
                description: self.target_negotiation_description.unwrap_or_default(),
                understanding: self.intent_understanding.unwrap_or_default(),
                clarify: self.request_for_clarification.unwrap_or_default(),
                alignment: self.alignment_and_clarification.unwrap_or_default(),
                confirm: self.target_confirm_request,
            }),
            Kind::Feasibility => self.into_feasibility(),
        }
    }

    fn into_feasibility(self) -> Result<Propose, Error> {
        let description = self.feasibility_negotiation_description;
        if filled(&description).is_none() {
            return Err(invalid("content.feasibilityNegotiationDescription", "is empty"));
        }
        let confirm = self.feasibility_confirm_request;
        let mut evaluate = self.contents_to_evaluate.unwrap_or_default();
        let mut alternative = self.infeasibility_details_and_proposal.unwrap_or_default();
        let offers_alternative =
            self.action == Some(FeasibilityAction::ProposeAlternativeOnFailure);
        match (filled(&confirm).is_some(), offers_alternative) {
            (true, true) => {
                return Err(Error::invalid_input(
                    "a confirmation request cannot offer an alternative",
                ));
            }
            (true, false) => {}
            (false, true) if alternative.is_empty() => {
                return Err(invalid(ALTERNATIVE_FIELD, "is empty"));
            }
            (false, true) => evaluate.clear(),
            (false, false) => alternative.clear(),
        }
        let description = description.unwrap_or_default();
        Ok(Propose::Feasibility { description, evaluate, alternative, confirm })
    }
}

/// What a feasibility proposal does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum FeasibilityAction {
    /// It asks for an assessment, or for confirmation of one.
    RequestFeasibilityEvaluation,
    /// It reports that the request cannot be met, and offers something else.
    ProposeAlternativeOnFailure,
}
