//! Rendered content and its place in a message.

use std::borrow::Cow;

use a2a_spec::{Artifact, Json, Message, MessageId, Metadata, Part, Role, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Extension, NegotiationContext, TemplateUri};

/// One rendered prompt, ready to travel in the metadata of a message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Prompt {
    /// The extension under whose URI it travels.
    pub extension: Extension,
    /// The template it came from.
    pub template: TemplateUri,
    /// The Markdown.
    pub text: String,
    /// Where it stands in a negotiation. Other extensions have none.
    pub context: Option<NegotiationContext>,
}

impl Prompt {
    /// A message with a new id that carries the prompt and activates its extension.
    pub fn to_message(&self, role: Role) -> Message {
        Message {
            message_id: MessageId::random(),
            role,
            parts: self.parts(),
            metadata: self.metadata(),
            extensions: self.extensions(),
            ..Message::default()
        }
    }

    /// The one part that A2A requires: a short label. Receivers read the metadata.
    pub fn parts(&self) -> Vec<Part> {
        let subject = match &self.context {
            Some(context) => context.performative.word(),
            None => self.template.path().next_back().unwrap_or_default(),
        };
        vec![Part::text(format!("{}: {subject}", self.extension))]
    }

    /// The text under the extension's URI, `templateUri` and any `negotiationContext`.
    pub fn metadata(&self) -> Metadata {
        let mut metadata = Metadata::new()
            .with(self.extension.uri(), Json::string(&self.text))
            .with(TemplateUri::KEY, Json::string(self.template.as_str()));
        metadata.extend(self.context.iter().map(|it| (NegotiationContext::KEY, it.to_json())));
        metadata
    }

    /// The URIs to activate, in the message and in the `A2A-Extensions` header.
    pub fn extensions(&self) -> Vec<Text> {
        vec![self.extension.uri().into()]
    }

    /// Adds the prompt to a message that may carry another, such as a corrected task beside an
    /// Accept. A message has one `templateUri`, and a negotiation's wins.
    pub fn attach_to(&self, message: &mut Message) {
        let mut added = self.metadata();
        if self.context.is_none() && message.metadata.contains_key(NegotiationContext::KEY) {
            added.remove(TemplateUri::KEY);
        }
        message.metadata.merge(&added);
        activate(message, self.extension.uri());
    }

    /// Repeats the prompt under its extension's legacy URIs, for a peer that knows no other.
    pub fn attach_aliases_to(&self, message: &mut Message) {
        for &alias in self.extension.aliases() {
            message.metadata.insert(alias, Json::string(&self.text));
            activate(message, alias);
        }
    }
}

impl Extension {
    /// The prompt that `metadata` carries for this extension, if any.
    pub fn text_in(self, metadata: &Metadata) -> Result<Option<Cow<'_, str>>, Error> {
        let Some(content) = self.content_in(metadata) else { return Ok(None) };
        match content.as_string() {
            Some(text) => Ok(Some(text)),
            None if self == Self::Negotiation && content.is_object() => Err(Error::invalid_input(
                "the peer speaks the older, stateful negotiation protocol, which is not supported",
            )),
            None => Err(Error::invalid_input(format!("the {self} content is not a string"))),
        }
    }

    /// An agent's report on a request of this extension: a text part, repeated under the URI.
    pub fn report(self, text: &str) -> Artifact {
        self.artifact(Part::text(text), text)
    }

    /// An event of a subscription: a data part, repeated as a string under the URI.
    pub fn event(self, data: &Json) -> Artifact {
        self.artifact(Part::data(data.clone()), data.get())
    }

    fn artifact(self, part: Part, text: &str) -> Artifact {
        Artifact {
            metadata: Metadata::new().with(self.uri(), Json::string(text)),
            extensions: vec![self.uri().into()],
            ..Artifact::new([part])
        }
    }
}

fn activate(message: &mut Message, uri: &str) {
    if !message.extensions.iter().any(|active| active == uri) {
        message.extensions.push(uri.into());
    }
}
