//! The card in which an agent describes itself.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::proto_json::{is_default, or_default, unless_default};
use crate::{Metadata, SecurityRequirement, SecurityScheme};

/// What an agent is, can do, and how to reach it.
///
/// It is written in the 1.0 shape. It is read from that shape, from the 0.3 one, or from both in
/// one object, where the 1.0 members win. Security is read in every form that cards in use have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentCard {
    /// The name by which people and workflows refer to the agent.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Where it listens, in its order of preference.
    pub supported_interfaces: Vec<AgentInterface>,
    /// Who runs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<AgentProvider>,
    /// The agent's own version.
    pub version: String,
    /// Where to read more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub documentation_url: Option<String>,
    /// The optional parts of the protocol that it supports.
    pub capabilities: AgentCapabilities,
    /// The ways to authenticate, by name.
    #[serde(skip_serializing_if = "is_default")]
    pub security_schemes: BTreeMap<String, SecurityScheme>,
    /// Alternatives, of which a caller must meet one.
    #[serde(skip_serializing_if = "is_default")]
    pub security_requirements: Vec<SecurityRequirement>,
    /// The media types that it reads.
    pub default_input_modes: Vec<String>,
    /// The media types that it writes.
    pub default_output_modes: Vec<String>,
    /// What it can do.
    pub skills: Vec<AgentSkill>,
    /// Signatures over the rest of the card.
    #[serde(skip_serializing_if = "is_default")]
    pub signatures: Vec<AgentCardSignature>,
    /// A picture of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub icon_url: Option<String>,
}

impl AgentCard {
    /// The card of a streaming agent that reads and writes any media type, without interfaces.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            version: "1.0.0".into(),
            capabilities: AgentCapabilities { streaming: Some(true), ..Default::default() },
            default_input_modes: vec!["*/*".into()],
            default_output_modes: vec!["*/*".into()],
            ..Self::default()
        }
    }

    /// Adds an interface, preferred less than those before it.
    #[must_use]
    pub fn with_interface(mut self, interface: AgentInterface) -> Self {
        self.supported_interfaces.push(interface);
        self
    }

    /// Adds a skill.
    #[must_use]
    pub fn with_skill(mut self, skill: AgentSkill) -> Self {
        self.skills.push(skill);
        self
    }

    /// Declares an optional extension.
    #[must_use]
    pub fn with_extension(mut self, uri: impl Into<String>) -> Self {
        self.capabilities.extensions.push(AgentExtension { uri: uri.into(), ..Default::default() });
        self
    }

    /// Whether the agent streams.
    pub fn streams(&self) -> bool {
        self.capabilities.streaming == Some(true)
    }
}

/// One address at which an agent speaks one binding and version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentInterface {
    /// The address. For gRPC it may be a bare `host:port`.
    #[serde(deserialize_with = "or_default")]
    pub url: String,
    /// `JSONRPC`, `HTTP+JSON`, `GRPC`, or the URI of a custom binding.
    #[serde(alias = "protocol_binding", deserialize_with = "or_default")]
    pub protocol_binding: String,
    /// A routing key that every request must carry.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    /// The protocol version, such as `1.0`.
    #[serde(alias = "protocol_version", deserialize_with = "or_default")]
    pub protocol_version: String,
}

impl AgentInterface {
    /// An A2A 1.0 interface.
    pub fn new(binding: Binding, url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            protocol_binding: binding.name().into(),
            tenant: None,
            protocol_version: Dialect::V1.version().into(),
        }
    }

    /// The binding, unless it is a custom one.
    pub fn binding(&self) -> Option<Binding> {
        Binding::from_name(&self.protocol_binding)
    }

    /// The dialect, if the version is a known one. Cards that leave it out mean 1.0.
    pub fn dialect(&self) -> Option<Dialect> {
        match self.protocol_version.trim() {
            "" => Some(Dialect::V1),
            version => Dialect::from_version(version),
        }
    }
}

/// A standard way to carry A2A.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Binding {
    /// JSON-RPC 2.0 over HTTP.
    #[serde(rename = "JSONRPC")]
    JsonRpc,
    /// HTTP with JSON bodies.
    #[serde(rename = "HTTP+JSON")]
    Rest,
    /// gRPC.
    #[serde(rename = "GRPC")]
    Grpc,
}

impl Binding {
    /// All three.
    pub const ALL: [Self; 3] = [Self::JsonRpc, Self::Rest, Self::Grpc];

    /// The name in a card.
    pub const fn name(self) -> &'static str {
        match self {
            Self::JsonRpc => "JSONRPC",
            Self::Rest => "HTTP+JSON",
            Self::Grpc => "GRPC",
        }
    }

    /// The binding with this name in a card, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|binding| binding.name().eq_ignore_ascii_case(name.trim()))
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A generation of the protocol's wire format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Dialect {
    /// A2A 1.0.
    #[default]
    #[serde(rename = "1.0")]
    V1,
    /// A2A 0.3.
    #[serde(rename = "0.3")]
    V03,
}

impl Dialect {
    /// The value of the `A2A-Version` header.
    pub const fn version(self) -> &'static str {
        match self {
            Self::V1 => "1.0",
            Self::V03 => "0.3",
        }
    }

    /// The dialect of `Major.Minor`. A patch part is ignored.
    pub fn from_version(version: &str) -> Option<Self> {
        let mut numbers = version.trim().split('.');
        match (numbers.next()?, numbers.next()) {
            ("1", Some("0") | None) => Some(Self::V1),
            ("0", Some("3")) => Some(Self::V03),
            _ => None,
        }
    }
}

/// Who runs an agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentProvider {
    /// Their website.
    #[serde(deserialize_with = "or_default")]
    pub url: String,
    /// Their name.
    #[serde(deserialize_with = "or_default")]
    pub organization: String,
}

/// The optional parts of the protocol that an agent supports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentCapabilities {
    /// Streaming sends and subscriptions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub streaming: Option<bool>,
    /// Webhooks.
    #[serde(alias = "push_notifications", skip_serializing_if = "Option::is_none")]
    pub push_notifications: Option<bool>,
    /// Protocol extensions.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub extensions: Vec<AgentExtension>,
    /// A fuller card for authenticated callers.
    #[serde(alias = "extended_agent_card", skip_serializing_if = "Option::is_none")]
    pub extended_agent_card: Option<bool>,
}

/// A protocol extension that an agent supports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentExtension {
    /// Names the extension and its version.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub uri: String,
    /// How the agent uses it.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub description: String,
    /// Whether every request must activate it.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub required: bool,
    /// Its settings.
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub params: Metadata,
}

/// One thing that an agent can do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentSkill {
    /// Unique within the card.
    pub id: String,
    /// A label for people.
    pub name: String,
    /// What it does.
    pub description: String,
    /// Keywords.
    pub tags: Vec<String>,
    /// Sample requests.
    #[serde(skip_serializing_if = "is_default")]
    pub examples: Vec<String>,
    /// The media types that it reads, if not the card's.
    #[serde(skip_serializing_if = "is_default")]
    pub input_modes: Vec<String>,
    /// The media types that it writes, if not the card's.
    #[serde(skip_serializing_if = "is_default")]
    pub output_modes: Vec<String>,
    /// Alternatives, of which a caller must meet one to use it.
    #[serde(skip_serializing_if = "is_default")]
    pub security_requirements: Vec<SecurityRequirement>,
}

impl AgentSkill {
    /// A skill that is named and tagged after its id.
    pub fn new(id: impl Into<String>, description: impl Into<String>) -> Self {
        let (id, description) = (id.into(), description.into());
        Self { name: id.clone(), tags: vec![id.clone()], id, description, ..Self::default() }
    }
}

/// A JSON Web Signature over a card, with the payload detached.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentCardSignature {
    /// The protected header, in base64url.
    #[serde(deserialize_with = "or_default")]
    pub protected: String,
    /// The signature, in base64url.
    #[serde(deserialize_with = "or_default")]
    pub signature: String,
    /// The unprotected header.
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub header: Metadata,
}
