//! Negotiation text back to content.

use a2a_spec::Metadata;

use super::headings::{Heading, Phase};
use super::items;
use crate::{
    Code, Error, Extension, Gate, Item, Kind, Language, NegotiationContent, NegotiationContext,
    Performative, Propose, Reply, Sections, TemplateUri,
};

/// A received negotiation message that passed the gate and makes sense.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NegotiationMessage {
    /// Its place in the negotiation.
    pub context: NegotiationContext,
    /// The language of its headings.
    pub language: Language,
    /// What it says.
    pub content: NegotiationContent,
}

impl NegotiationMessage {
    /// Runs the gate on the metadata of a message, then parses its text.
    pub fn read(metadata: &Metadata, gate: Gate) -> Result<Self, Error> {
        let text = Extension::Negotiation.text_in(metadata)?.unwrap_or_default();
        let context =
            NegotiationContext::from_metadata(metadata)?.ok_or_else(NegotiationContext::missing)?;
        let (template, performative) =
            (TemplateUri::from_metadata(metadata)?, context.performative);
        gate.check_negotiation(performative, &template, &text, Some(&context))?;
        let (content, language) = NegotiationContent::parse(&text, &template, performative)?;
        Ok(Self { context, language, content })
    }
}

impl NegotiationContent {
    /// Reads the text of a message, and tells its language.
    ///
    /// # Errors
    ///
    /// When the headings belong to another template, the conclusion differs from the
    /// performative, a needed section is absent, or sections exclude each other.
    pub fn parse(
        text: &str,
        template: &TemplateUri,
        performative: Performative,
    ) -> Result<(Self, Language), Error> {
        let kind = Kind::for_message(template, performative)?;
        let sections = Sections::parse(text)?;
        let page = Page::new(&sections)?;
        let content = match (kind, performative) {
            (Some(kind), Performative::Propose) => Self::Propose(page.propose(kind)?),
            (Some(kind), _) => {
                page.check_home(Some(kind), Phase::Reply)?;
                let result = page.result(Some(kind), performative)?;
                let reply = match kind {
                    Kind::Information => Reply::Information(items::parse(result).0),
                    Kind::Target => Reply::Target(result.to_owned()),
                    Kind::Feasibility => Reply::Feasibility(result.to_owned()),
                };
                if performative == Performative::Accept {
                    Self::Accept(reply)
                } else {
                    Self::Reject(reply)
                }
            }
            (None, _) => {
                page.check_home(None, Phase::Abort)?;
                Self::Abort(page.result(None, performative)?.to_owned())
            }
        };
        Ok((content, page.language))
    }

    /// The kind and language that the first known heading of `text` belongs to.
    pub fn recognize(text: &str) -> Option<(Option<Kind>, Language)> {
        let sections = Sections::parse(text).ok()?;
        let (heading, language) = sections.iter().find_map(|(text, _)| Heading::recognize(text))?;
        Some((heading.home().0, language))
    }
}

impl Propose {
    /// Reads the text of a proposal of this kind.
    pub fn parse(text: &str, kind: Kind) -> Result<Self, Error> {
        Page::new(&Sections::parse(text)?)?.propose(kind)
    }
}

/// The sections whose headings are known. Others are ignored.
struct Page<'a> {
    sections: Vec<(Heading, &'a str)>,
    language: Language,
}

impl<'a> Page<'a> {
    fn new(all: &'a Sections) -> Result<Self, Error> {
        let mut page = Self { sections: Vec::new(), language: Language::default() };
        for (text, body) in all.iter() {
            let Some((heading, language)) = Heading::recognize(text) else { continue };
            if page.sections.iter().any(|(seen, _)| *seen == heading) {
                let reason = format!("the section {text:?} comes in both languages");
                return Err(Error::because(Code::ContentFormatError, reason)
                    .with_fact("section_label", text));
            }
            page.language = language;
            page.sections.push((heading, body));
        }
        Ok(page)
    }

    fn check_home(&self, kind: Option<Kind>, phase: Phase) -> Result<(), Error> {
        for (heading, _) in &self.sections {
            let (code, implied, declared) = match (heading.home(), kind) {
                ((Some(implied), _), Some(kind)) if implied != kind => {
                    (Code::NegotiationTypeMismatch, implied.to_string(), kind.to_string())
                }
                ((_, implied), _) if implied != phase => {
                    (Code::NegotiationPhaseMismatch, implied.name().into(), phase.name().into())
                }
                _ => continue,
            };
            let label = heading.text(self.language);
            let message = format!("the section {label:?} belongs to {implied}, not to {declared}");
            return Err(Error::new(code, message)
                .with_fact("implied", implied)
                .with_fact("declared", declared));
        }
        Ok(())
    }

    fn propose(&self, kind: Kind) -> Result<Propose, Error> {
        self.check_home(Some(kind), Phase::Propose)?;
        Ok(match kind {
            Kind::Information => {
                let (items, relationship) = items::parse(self.required(Heading::RequiredItems)?);
                Propose::Information { items, relationship }
            }
            Kind::Target => {
                for list in [Heading::Understanding, Heading::Clarify, Heading::Alignment] {
                    self.check_apart(&[list, Heading::TargetConfirm])?;
                }
                Propose::Target {
                    description: self.required(Heading::Target)?.to_owned(),
                    understanding: self.list(Heading::Understanding),
                    clarify: self.list(Heading::Clarify),
                    alignment: self.list(Heading::Alignment),
                    confirm: self.body(Heading::TargetConfirm).map(str::to_owned),
                }
            }
            Kind::Feasibility => {
                let cases = [Heading::Evaluate, Heading::Alternative, Heading::FeasibilityConfirm];
                self.check_apart(&cases)?;
                if cases.iter().all(|&case| self.body(case).is_none()) {
                    self.required(Heading::Evaluate)?;
                }
                Propose::Feasibility {
                    description: self.required(Heading::Feasibility)?.to_owned(),
                    evaluate: self.list(Heading::Evaluate),
                    alternative: self.list(Heading::Alternative),
                    confirm: self.body(Heading::FeasibilityConfirm).map(str::to_owned),
                }
            }
        })
    }

    fn result(&self, kind: Option<Kind>, performative: Performative) -> Result<&'a str, Error> {
        let (conclusion, result) = Heading::of_ending(kind);
        performative.check_conclusion(self.required(conclusion)?)?;
        self.body(result).ok_or_else(|| {
            let label = result.text(self.language);
            let message = format!("the section {label:?} is absent or empty");
            Error::new(Code::NegotiationMissingResultContent, message)
                .with_fact("section_label", label)
        })
    }

    fn check_apart(&self, headings: &[Heading]) -> Result<(), Error> {
        let present = headings.iter().filter(|&&heading| self.body(heading).is_some());
        let labels: Vec<_> = present.map(|heading| heading.text(self.language)).collect();
        if labels.len() < 2 {
            return Ok(());
        }
        let message = format!("the sections {labels:?} exclude each other");
        Err(Error::new(Code::NegotiationMutuallyExclusiveSections, message)
            .with_fact("sections", labels.join(", ")))
    }

    fn list(&self, heading: Heading) -> Vec<Item> {
        items::parse(self.body(heading).unwrap_or_default()).0
    }

    fn required(&self, heading: Heading) -> Result<&'a str, Error> {
        self.body(heading).ok_or_else(|| {
            let label = heading.text(self.language);
            let message = format!("the section {label:?} is absent or empty");
            Error::new(Code::NegotiationFieldMissing, message).with_fact("field", label)
        })
    }

    fn body(&self, heading: Heading) -> Option<&'a str> {
        let (_, body) = self.sections.iter().find(|(known, _)| *known == heading)?;
        Some(*body).filter(|body| !body.is_empty())
    }
}
