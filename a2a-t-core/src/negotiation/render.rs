//! Negotiation content to text.

use super::headings::Heading;
use super::items;
use crate::sections::{apparent_headings, is_blank, is_line_break};
use crate::{
    Code, Error, Extension, Gate, Item, Language, NegotiationContent, NegotiationContext,
    Performative, Prompt, Propose, Reply,
};

impl NegotiationContent {
    /// The prompt for this content, with the id and rounds of `context`.
    ///
    /// # Errors
    ///
    /// `negotiation.content_invalid` for a field that is blank or would forge a section,
    /// `negotiation.invalid_input` for fields that exclude each other, `input.text_too_long`.
    pub fn render(
        &self,
        context: &NegotiationContext,
        language: Language,
    ) -> Result<Prompt, Error> {
        let performative = self.performative();
        let mut page = Page { text: String::new(), language };
        let (conclusion, result) = Heading::of_ending(self.kind());
        if performative != Performative::Propose {
            page.add(conclusion, "content.conclusion", performative.word())?;
        }
        match self {
            Self::Propose(propose) => page.propose(propose, context.round)?,
            Self::Accept(Reply::Information(items)) | Self::Reject(Reply::Information(items)) => {
                page.require(result, "items", &page.list("items", items)?)?;
            }
            Self::Accept(Reply::Target(intent)) => {
                page.require(result, "content.confirmedIntent", intent)?;
            }
            Self::Reject(Reply::Target(reason)) => {
                page.require(result, "content.failureReason", reason)?;
            }
            Self::Accept(Reply::Feasibility(text)) | Self::Reject(Reply::Feasibility(text)) => {
                page.require(result, "content.feasibilitySummary", text)?;
            }
            Self::Abort(reason) => page.require(result, "content.terminationReason", reason)?,
        }
        Gate::default().check_sendable(&page.text)?;
        Ok(Prompt {
            extension: Extension::Negotiation,
            template: self.template(),
            text: page.text,
            context: Some(context.stamped(performative)),
        })
    }
}

struct Page {
    text: String,
    language: Language,
}

impl Page {
    fn propose(&mut self, propose: &Propose, round: u32) -> Result<(), Error> {
        match propose {
            Propose::Information { items, relationship } => {
                self.information(items, filled(relationship))
            }
            Propose::Target { description, understanding, clarify, alignment, confirm } => {
                self.require(Heading::Target, "content.targetNegotiationDescription", description)?;
                if let Some(confirm) = filled(confirm) {
                    check_alone(&[understanding, clarify, alignment])?;
                    return self.add(
                        Heading::TargetConfirm,
                        "content.targetConfirmRequest",
                        confirm,
                    );
                }
                if round == 1 {
                    let field = "content.intentUnderstanding";
                    self.add_list(Heading::Understanding, field, understanding)?;
                }
                self.add_list(Heading::Clarify, "content.requestForClarification", clarify)?;
                if round > 1 {
                    let field = "content.alignmentAndClarification";
                    self.add_list(Heading::Alignment, field, alignment)?;
                }
                Ok(())
            }
            Propose::Feasibility { description, evaluate, alternative, confirm } => {
                let field = "content.feasibilityNegotiationDescription";
                self.require(Heading::Feasibility, field, description)?;
                self.feasibility(evaluate, alternative, filled(confirm))
            }
        }
    }

    fn information(&mut self, items: &[Item], relationship: Option<&str>) -> Result<(), Error> {
        let request = self.language.pick(
            "The task cannot start until the items listed below are supplied.",
            "任务需要下列信息才能开始，请逐项提供。",
        );
        self.add(Heading::Information, "items", request)?;
        self.require(Heading::RequiredItems, "items", &self.list("items", items)?)?;
        if let Some(relationship) = relationship.map(str::trim) {
            if relationship.contains(is_line_break) {
                return Err(invalid("content.relationship", "has more than one line"));
            }
            self.text.extend(["\n", items::relationship_label(self.language), relationship]);
        }
        Ok(())
    }

    fn feasibility(
        &mut self,
        evaluate: &[Item],
        alternative: &[Item],
        confirm: Option<&str>,
    ) -> Result<(), Error> {
        if let Some(confirm) = confirm {
            check_alone(&[evaluate, alternative])?;
            self.add(Heading::FeasibilityConfirm, "content.feasibilityConfirmRequest", confirm)
        } else if alternative.is_empty() {
            let field = "content.contentsToEvaluate";
            self.require(Heading::Evaluate, field, &self.list(field, evaluate)?)
        } else if evaluate.is_empty() {
            self.add_list(Heading::Alternative, ALTERNATIVE_FIELD, alternative)
        } else {
            Err(Error::invalid_input(
                "a proposal cannot both ask to evaluate and offer an alternative",
            ))
        }
    }

    fn list(&self, field: &str, items: &[Item]) -> Result<String, Error> {
        match items.iter().find(|item| !item.has_sound_name()) {
            Some(Item { name, .. }) => Err(invalid(
                field,
                &format!("has the name {name:?}, which is blank or holds a colon or a line break"),
            )),
            None => Ok(items::render(items, self.language)),
        }
    }

    fn add_list(&mut self, heading: Heading, field: &str, items: &[Item]) -> Result<(), Error> {
        self.add(heading, field, &self.list(field, items)?)
    }

    fn require(&mut self, heading: Heading, field: &str, body: &str) -> Result<(), Error> {
        if is_blank(body) {
            Err(invalid(field, "is empty"))
        } else {
            self.add(heading, field, body)
        }
    }

    /// Adds a section, unless its body is blank.
    fn add(&mut self, heading: Heading, field: &str, body: &str) -> Result<(), Error> {
        if apparent_headings(body).next().is_some() {
            return Err(invalid(field, "has a line that starts with `## `, which opens a section"));
        }
        if !is_blank(body) {
            let gap = if self.text.is_empty() { "" } else { "\n\n" };
            self.text.extend([gap, "## ", heading.text(self.language), "\n", body.trim()]);
        }
        Ok(())
    }
}

fn check_alone(lists: &[&[Item]]) -> Result<(), Error> {
    if lists.iter().all(|list| list.is_empty()) {
        Ok(())
    } else {
        Err(Error::invalid_input("a confirmation request cannot come with a list of items"))
    }
}

pub(super) fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !is_blank(text))
}

pub(super) fn invalid(field: &str, reason: &str) -> Error {
    Error::new(Code::NegotiationContentInvalid, format!("{field} {reason}"))
        .with_fact("field", field)
        .with_fact("reason", reason)
}

pub(super) const ALTERNATIVE_FIELD: &str = "content.infeasibilityDetailsAndProposal";
