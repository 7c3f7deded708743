//! A proposal as its host received it.

use a2a_spec::{Metadata, Text};
use a2a_t_core::{Code, Error, NegotiationContent, TemplateUri};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Extension, HostError, Kind, Language, NegotiationContext, Performative, Propose};

/// An agent's proposal. It holds all that a reply needs, so it can be stored and answered later.
///
/// Its context is valid. Its text is whatever the agent wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proposal {
    context: NegotiationContext,
    template_uri: Option<TemplateUri>,
    text: Text,
}

impl Proposal {
    /// Finds the proposal in the metadata of a status message, a task and its artifacts, or of a
    /// bare message. It is `None` when no level says anything of negotiation.
    ///
    /// # Errors
    ///
    /// When the context is absent, malformed, exhausted, not `PROPOSE`, or differs between levels.
    pub fn from_layers<'a>(
        layers: impl IntoIterator<Item = &'a Metadata>,
    ) -> Result<Option<Self>, HostError> {
        let invalid = |reason: &str| HostError::InvalidPropose(reason.to_owned());
        let (mut content, mut context) = (None, None);
        for layer in layers {
            if content.is_none() {
                let text =
                    Extension::Negotiation.text_in(layer).map_err(|e| invalid(e.message()))?;
                content =
                    text.map(|text| (Text::from(&*text), TemplateUri::from_metadata(layer).ok()));
            }
            let found =
                NegotiationContext::from_metadata(layer).map_err(|e| invalid(e.message()))?;
            match (&context, found) {
                (None, found) => context = found,
                (Some(first), Some(other)) if *first != other => {
                    return Err(invalid("its levels of metadata hold different contexts"));
                }
                _ => {}
            }
        }
        match (content, context) {
            (None, None) => Ok(None),
            (None, Some(_)) => {
                Err(invalid("it has a negotiationContext but no Negotiation-T content"))
            }
            (Some(_), None) => Err(invalid("it has no negotiationContext")),
            (_, Some(context)) if context.performative != Performative::Propose => {
                Err(invalid(&format!("an agent cannot ask with {}", context.performative)))
            }
            (_, Some(context)) if context.is_exhausted() => Err(invalid(&format!(
                "round {} is past the last round, {}",
                context.round, context.max_rounds
            ))),
            (Some((text, template_uri)), Some(context)) => {
                Ok(Some(Self { context, template_uri, text }))
            }
        }
    }

    /// Its place in the negotiation.
    pub fn context(&self) -> &NegotiationContext {
        &self.context
    }

    /// The agent's Markdown.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What it is about, by its template or else by its headings.
    pub fn kind(&self) -> Option<Kind> {
        let declared = self.template_uri.as_ref().and_then(Kind::of_template);
        declared.or_else(|| NegotiationContent::recognize(&self.text)?.0)
    }

    /// The language of its headings.
    pub fn language(&self) -> Language {
        NegotiationContent::recognize(&self.text).map(|(_, language)| language).unwrap_or_default()
    }

    /// What it asks, if its text follows its template.
    pub fn content(&self) -> Result<Propose, Error> {
        Propose::parse(&self.text, self.known_kind()?)
    }

    pub(crate) fn known_kind(&self) -> Result<Kind, Error> {
        self.kind().ok_or_else(|| {
            let reason = "neither the proposal's templateUri nor its headings tell its type, \
                          so it can only be aborted";
            Error::new(Code::NegotiationInvalidInput, reason).with_fact("reason", reason)
        })
    }
}
