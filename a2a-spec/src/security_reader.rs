//! Reads a card's security in the 1.0 form, the OpenAPI form of 0.3, and the mixtures that other
//! stacks write.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::{
    AuthorizationCodeOAuthFlow, ClientCredentialsOAuthFlow, DeviceCodeOAuthFlow, ImplicitOAuthFlow,
    Json, Metadata, OAuthFlows, PasswordOAuthFlow, SecurityRequirement, SecurityScheme, StringList,
};

impl<'de> Deserialize<'de> for SecurityScheme {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let members = Metadata::deserialize(deserializer)?;
        let mut wrapped = KINDS.iter().filter_map(|kind| Some((kind, kind.wrapped_in(&members)?)));
        let (kind, fields) = match (wrapped.next(), wrapped.next(), Kind::of_flat(&members)) {
            (Some(_), Some(_), _) => {
                return Err(D::Error::custom("a security scheme must be of one kind"));
            }
            (Some((kind, fields)), ..) => (kind, fields.clone()),
            (None, _, Some(kind)) => (kind, Json::encode(&members).map_err(D::Error::custom)?),
            (None, _, None) => return Ok(Self::Other(members)),
        };
        (kind.read)(&fields).map_err(|error| nested(kind.member, &error))
    }
}

/// One kind of scheme, and the names that cards give it.
struct Kind {
    member: &'static str,
    proto_member: &'static str,
    openapi_type: &'static str,
    read: fn(&Json) -> serde_json::Result<SecurityScheme>,
}

impl Kind {
    fn wrapped_in<'a>(&self, members: &'a Metadata) -> Option<&'a Json> {
        let names = [self.member, self.proto_member, self.openapi_type];
        names.into_iter().filter_map(|name| members.get(name)).find(|fields| !fields.is_null())
    }

    /// The kind of a scheme whose fields lie directly in `members`.
    fn of_flat(members: &Metadata) -> Option<&'static Self> {
        let string = |name| members.get(name).and_then(Json::as_string);
        let name = string("scheme").map(|_| "http".into()).or_else(|| string("type"))?;
        KINDS.iter().find(|kind| kind.openapi_type.eq_ignore_ascii_case(&name))
    }
}

static KINDS: [Kind; 5] = [
    Kind {
        member: "apiKeySecurityScheme",
        proto_member: "api_key_security_scheme",
        openapi_type: "apiKey",
        read: |fields| fields.decode().map(SecurityScheme::ApiKey),
    },
    Kind {
        member: "httpAuthSecurityScheme",
        proto_member: "http_auth_security_scheme",
        openapi_type: "http",
        read: |fields| fields.decode().map(SecurityScheme::Http),
    },
    Kind {
        member: "oauth2SecurityScheme",
        proto_member: "oauth2_security_scheme",
        openapi_type: "oauth2",
        read: |fields| fields.decode().map(SecurityScheme::OAuth2),
    },
    Kind {
        member: "openIdConnectSecurityScheme",
        proto_member: "open_id_connect_security_scheme",
        openapi_type: "openIdConnect",
        read: |fields| fields.decode().map(SecurityScheme::OpenIdConnect),
    },
    Kind {
        member: "mtlsSecurityScheme",
        proto_member: "mtls_security_scheme",
        openapi_type: "mutualTLS",
        read: |fields| fields.decode().map(SecurityScheme::MutualTls),
    },
];

impl<'de> Deserialize<'de> for OAuthFlows {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        preferred_flow(deserializer)?.ok_or_else(|| D::Error::custom("expected an OAuth flow"))
    }
}

pub(crate) fn preferred_flow<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<OAuthFlows>, D::Error> {
    #[derive(Deserialize)]
    #[serde(expecting = "OAuth flows", rename_all = "camelCase")]
    struct Flows {
        #[serde(alias = "client_credentials")]
        client_credentials: Option<ClientCredentialsOAuthFlow>,
        #[serde(alias = "device_code")]
        device_code: Option<DeviceCodeOAuthFlow>,
        #[serde(alias = "authorization_code")]
        authorization_code: Option<AuthorizationCodeOAuthFlow>,
        password: Option<PasswordOAuthFlow>,
        implicit: Option<ImplicitOAuthFlow>,
    }

    Ok(Option::<Flows>::deserialize(deserializer)?.and_then(|flows| {
        (flows.client_credentials.map(OAuthFlows::ClientCredentials))
            .or(flows.password.map(OAuthFlows::Password))
            .or(flows.device_code.map(OAuthFlows::DeviceCode))
            .or(flows.authorization_code.map(OAuthFlows::AuthorizationCode))
            .or(flows.implicit.map(OAuthFlows::Implicit))
    }))
}

/// A list of requirements. Whatever stands in place of the list, or of an object in it, names no
/// scheme and is skipped.
#[derive(Default)]
pub(crate) struct Requirements(Vec<SecurityRequirement>);

impl Requirements {
    /// These, or the `older` spelling's when there are none.
    pub(crate) fn or(self, older: Self) -> Vec<SecurityRequirement> {
        if self.0.is_empty() { older.0 } else { self.0 }
    }
}

impl<'de> Deserialize<'de> for Requirements {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items: Vec<Json> = Json::deserialize(deserializer)?.decode().unwrap_or_default();
        let requirements = items.iter().filter(|item| item.is_object()).map(Json::decode);
        let requirements = requirements.collect::<Result<_, _>>();
        requirements.map(Self).map_err(|error| nested("security requirement", &error))
    }
}

impl<'de> Deserialize<'de> for SecurityRequirement {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected the names of schemes, each with its scopes")]
        enum Form {
            Scoped { schemes: BTreeMap<String, StringList> },
            Named { schemes: Vec<String> },
            Unset { schemes: () },
            Flat(BTreeMap<String, StringList>),
        }

        let schemes = match Form::deserialize(deserializer)? {
            Form::Scoped { schemes } | Form::Flat(schemes) => schemes,
            Form::Named { schemes } => {
                schemes.into_iter().map(|name| (name, StringList::default())).collect()
            }
            Form::Unset { schemes: () } => BTreeMap::new(),
        };
        Ok(Self { schemes })
    }
}

impl<'de> Deserialize<'de> for StringList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a list of scopes")]
        enum Form {
            Bare(Option<Vec<String>>),
            Wrapped { list: Option<Vec<String>> },
        }

        let (Form::Bare(list) | Form::Wrapped { list }) = Form::deserialize(deserializer)?;
        Ok(Self { list: list.unwrap_or_default() })
    }
}

/// An error from a second pass over a fragment, without its position in that fragment.
fn nested<E: Error>(what: &str, error: &serde_json::Error) -> E {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
    E::custom(format_args!("{what}: {cause}"))
}
