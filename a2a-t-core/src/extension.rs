//! The four extensions and their URIs.

use std::fmt;

use a2a_spec::{AgentCard, Json, Metadata, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! uri {
    ($tail:literal) => {
        concat!("https://projects.tmforum.org/a2aproject/telecommunication/extensions/", $tail)
    };
}

/// One of the A2A-T extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Extension {
    /// A structured task request and its result.
    #[serde(rename = "Task-T")]
    Task,
    /// Settles missing data, intent or feasibility.
    #[serde(rename = "Negotiation-T")]
    Negotiation,
    /// Subscribes to network events.
    #[serde(rename = "Notification-T")]
    Notification,
    /// Manages the list of network operations that are approved in advance.
    #[serde(rename = "Authorization-T")]
    Authorization,
}

impl Extension {
    /// All four.
    pub const ALL: [Self; 4] =
        [Self::Task, Self::Notification, Self::Authorization, Self::Negotiation];

    /// The name that template URIs start with, such as `Task-T`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Task => "Task-T",
            Self::Negotiation => "Negotiation-T",
            Self::Notification => "Notification-T",
            Self::Authorization => "Authorization-T",
        }
    }

    /// The canonical URI.
    pub const fn uri(self) -> &'static str {
        match self {
            Self::Task => uri!("Task-T/v1"),
            Self::Negotiation => uri!("Negotiation-T/v1"),
            Self::Notification => uri!("Notification-T/v1"),
            Self::Authorization => uri!("Authorization-T/v1"),
        }
    }

    /// The URIs that older peers use for the same extension.
    pub const fn aliases(self) -> &'static [&'static str] {
        match self {
            Self::Task => &[uri!("Task-T/NL/v1")],
            Self::Negotiation => &[uri!("Negotiation-T/NL/v1"), uri!("NEGOTIATION-T")],
            Self::Notification => &[uri!("Notification-T/NL/v1")],
            Self::Authorization => &[],
        }
    }

    /// The extension of this [name](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|extension| extension.name() == name)
    }

    /// The extension with this canonical URI or alias.
    pub fn from_uri(uri: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|extension| extension.has_uri(uri))
    }

    /// Whether the card declares the extension, under any of its URIs.
    pub fn declared_by(self, card: &AgentCard) -> bool {
        card.capabilities.extensions.iter().any(|declared| self.has_uri(&declared.uri))
    }

    /// Whether the extension is among the `extensions` of a message or call.
    pub fn activated_in(self, extensions: &[Text]) -> bool {
        extensions.iter().any(|uri| self.has_uri(uri))
    }

    /// What `metadata` holds for the extension. The canonical URI wins over an alias.
    pub fn content_in(self, metadata: &Metadata) -> Option<&Json> {
        metadata
            .get(self.uri())
            .or_else(|| self.aliases().iter().find_map(|alias| metadata.get(alias)))
    }

    fn has_uri(self, uri: &str) -> bool {
        uri == self.uri() || self.aliases().contains(&uri)
    }
}

impl fmt::Display for Extension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
