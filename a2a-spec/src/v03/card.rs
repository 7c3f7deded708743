//! A card that clients of both dialects can read.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::Forms;
use crate::{
    AgentCard, AgentInterface, Dialect, Json, JsonError, Metadata, SecurityRequirement,
    SecurityScheme,
};

impl Forms for AgentCard {
    fn write_v03<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let interfaces = self.supported_interfaces.iter();
        let older: Vec<_> = interfaces.filter(|it| it.dialect() == Some(Dialect::V03)).collect();
        match older.first() {
            None => self.serialize(serializer),
            Some(preferred) => in_both_dialects(self, preferred, &older)
                .map_err(serde::ser::Error::custom)?
                .serialize(serializer),
        }
    }
}

fn in_both_dialects(
    card: &AgentCard,
    preferred: &AgentInterface,
    interfaces: &[&AgentInterface],
) -> Result<Metadata, JsonError> {
    let interfaces = interfaces.iter();
    let interfaces =
        interfaces.map(|it| json!({ "url": it.url, "transport": it.protocol_binding }));
    let mut members = with_security(card, &card.security_requirements)?
        .with("protocolVersion", Json::string("0.3.0"))
        .with("url", Json::string(&preferred.url))
        .with("preferredTransport", Json::string(&preferred.protocol_binding))
        .with("additionalInterfaces", Value::from_iter(interfaces).try_into()?);
    if let Some(extended) = card.capabilities.extended_agent_card {
        members.insert("supportsAuthenticatedExtendedCard", Json::encode(&extended)?);
    }
    let skills = card.skills.iter().map(|skill| with_security(skill, &skill.security_requirements));
    members.insert("skills", Json::encode(&skills.collect::<Result<Vec<_>, _>>()?)?);
    if !card.security_schemes.is_empty() {
        let schemes = card.security_schemes.iter();
        let schemes = schemes.map(|(name, scheme)| Ok((name, with_flat_fields(scheme)?)));
        let schemes = schemes.collect::<Result<Metadata, JsonError>>()?;
        members.insert("securitySchemes", Json::encode(&schemes)?);
    }
    Ok(members)
}

/// The members of a card or skill, and its requirements again as 0.3 writes them.
fn with_security(
    owner: &impl Serialize,
    requirements: &[SecurityRequirement],
) -> Result<Metadata, JsonError> {
    let mut members: Metadata = Json::encode(owner)?.decode()?;
    if !requirements.is_empty() {
        let flat = requirements.iter().map(|requirement| {
            Value::from_iter(requirement.schemes.iter().map(|(name, it)| (name, it.list.clone())))
        });
        members.insert("security", Value::from_iter(flat).try_into()?);
    }
    Ok(members)
}

/// A scheme with its fields both under the 1.0 member and, as in OpenAPI, beside it.
fn with_flat_fields(scheme: &SecurityScheme) -> Result<Json, JsonError> {
    let (mut flat, openapi_type) = match scheme {
        SecurityScheme::ApiKey(key) => (
            json!({ "description": key.description, "in": key.location, "name": key.name }),
            "apiKey",
        ),
        SecurityScheme::Http(http) => (json!(http), "http"),
        SecurityScheme::OAuth2(oauth) => {
            let mut flat = json!(oauth);
            // 0.3 requires the flows, and the scopes of each.
            flat["flows"] = oauth.flows.as_ref().map_or_else(|| json!({}), |flows| json!(flows));
            for flow in flat["flows"].as_object_mut().into_iter().flat_map(|it| it.values_mut()) {
                if flow["scopes"].is_null() {
                    flow["scopes"] = json!({});
                }
            }
            (flat, "oauth2")
        }
        SecurityScheme::OpenIdConnect(open_id) => (json!(open_id), "openIdConnect"),
        SecurityScheme::MutualTls(tls) => (json!(tls), "mutualTLS"),
        SecurityScheme::Other(members) => return Json::encode(members),
    };
    flat["type"] = openapi_type.into();
    let mut members: Metadata = Json::encode(scheme)?.decode()?;
    members.merge(&Json::try_from(flat)?.decode()?);
    Json::encode(&members)
}
