//! Reads a card of either dialect into the 1.0 shape.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use crate::proto_json::unless_default;
use crate::security_reader::Requirements;
use crate::{
    AgentCapabilities, AgentCard, AgentCardSignature, AgentInterface, AgentProvider, AgentSkill,
    Binding, Dialect, SecurityScheme,
};

impl<'de> Deserialize<'de> for AgentCard {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut card = CardMembers::deserialize(deserializer)?;
        let supported_interfaces = card.take_interfaces();
        let mut capabilities = card.capabilities.unwrap_or_default();
        capabilities.extended_agent_card =
            capabilities.extended_agent_card.or(card.supports_authenticated_extended_card);
        Ok(Self {
            name: card.name.unwrap_or_default(),
            description: card.description.unwrap_or_default(),
            supported_interfaces,
            provider: card.provider,
            version: card.version.unwrap_or_default(),
            documentation_url: card.documentation_url,
            capabilities,
            security_schemes: card.security_schemes.unwrap_or_default(),
            security_requirements: card.security_requirements.or(card.security),
            default_input_modes: card.default_input_modes.unwrap_or_default(),
            default_output_modes: card.default_output_modes.unwrap_or_default(),
            skills: card.skills.unwrap_or_default(),
            signatures: card.signatures.unwrap_or_default(),
            icon_url: card.icon_url,
        })
    }
}

impl<'de> Deserialize<'de> for AgentSkill {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let skill = SkillMembers::deserialize(deserializer)?;
        Ok(Self {
            id: skill.id.unwrap_or_default(),
            name: skill.name.unwrap_or_default(),
            description: skill.description.unwrap_or_default(),
            tags: skill.tags.unwrap_or_default(),
            examples: skill.examples.unwrap_or_default(),
            input_modes: skill.input_modes.unwrap_or_default(),
            output_modes: skill.output_modes.unwrap_or_default(),
            security_requirements: skill.security_requirements.or(skill.security),
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an agent card", rename_all = "camelCase")]
struct CardMembers {
    name: Option<String>,
    description: Option<String>,
    #[serde(alias = "supported_interfaces", deserialize_with = "unless_default")]
    supported_interfaces: Option<Vec<AgentInterface>>,
    provider: Option<AgentProvider>,
    version: Option<String>,
    #[serde(alias = "documentation_url")]
    documentation_url: Option<String>,
    capabilities: Option<AgentCapabilities>,
    #[serde(alias = "security_schemes")]
    security_schemes: Option<BTreeMap<String, SecurityScheme>>,
    #[serde(alias = "security_requirements")]
    security_requirements: Requirements,
    #[serde(alias = "default_input_modes")]
    default_input_modes: Option<Vec<String>>,
    #[serde(alias = "default_output_modes")]
    default_output_modes: Option<Vec<String>>,
    skills: Option<Vec<AgentSkill>>,
    signatures: Option<Vec<AgentCardSignature>>,
    #[serde(alias = "icon_url")]
    icon_url: Option<String>,

    // The members of 0.3.
    #[serde(deserialize_with = "unless_default")]
    url: Option<String>,
    #[serde(alias = "preferred_transport", deserialize_with = "unless_default")]
    preferred_transport: Option<String>,
    #[serde(alias = "additional_interfaces")]
    additional_interfaces: Option<Vec<AdditionalInterface>>,
    #[serde(alias = "protocol_version", deserialize_with = "unless_default")]
    protocol_version: Option<String>,
    security: Requirements,
    #[serde(alias = "supports_authenticated_extended_card")]
    supports_authenticated_extended_card: Option<bool>,
}

impl CardMembers {
    fn take_interfaces(&mut self) -> Vec<AgentInterface> {
        if let Some(interfaces) = self.supported_interfaces.take() {
            return interfaces;
        }
        // Cards of 0.2 have the shape and the methods of 0.3.
        let version = self.protocol_version.take().filter(|version| !version.starts_with("0."));
        let version = version.unwrap_or_else(|| Dialect::V03.version().into());
        let preferred = self.url.take().map(|url| (url, self.preferred_transport.take()));
        let additional = self.additional_interfaces.take().into_iter().flatten();
        let additional = additional.map(|interface| (interface.url, interface.transport));
        let mut interfaces =
            preferred.into_iter().chain(additional).map(|(url, binding)| AgentInterface {
                url,
                protocol_binding: binding.unwrap_or_else(|| Binding::JsonRpc.name().into()),
                tenant: None,
                protocol_version: version.clone(),
            });
        // The additional interfaces are meant to repeat the preferred one.
        let first = interfaces.next();
        let others = interfaces.filter(|other| Some(other) != first.as_ref());
        first.clone().into_iter().chain(others).collect()
    }
}

#[derive(Deserialize)]
struct AdditionalInterface {
    url: String,
    transport: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a skill", rename_all = "camelCase")]
struct SkillMembers {
    id: Option<String>,
    name: Option<String>,
    description: Option<String>,
    tags: Option<Vec<String>>,
    examples: Option<Vec<String>>,
    #[serde(alias = "input_modes")]
    input_modes: Option<Vec<String>>,
    #[serde(alias = "output_modes")]
    output_modes: Option<Vec<String>>,
    #[serde(alias = "security_requirements")]
    security_requirements: Requirements,
    security: Requirements,
}
