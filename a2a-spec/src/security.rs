//! How a card asks its callers to authenticate.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Metadata;
use crate::proto_json::{is_default, or_default};
use crate::security_reader::preferred_flow;

/// Schemes that a caller must satisfy together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SecurityRequirement {
    /// The scopes needed, by the scheme's name in the card.
    #[serde(skip_serializing_if = "is_default")]
    pub schemes: BTreeMap<String, StringList>,
}

/// A list of scopes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct StringList {
    /// The scopes.
    #[serde(skip_serializing_if = "is_default")]
    pub list: Vec<String>,
}

/// One way to authenticate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub enum SecurityScheme {
    /// A key in a header, query parameter or cookie.
    #[serde(rename = "apiKeySecurityScheme")]
    ApiKey(ApiKeySecurityScheme),
    /// The `Authorization` header.
    #[serde(rename = "httpAuthSecurityScheme")]
    Http(HttpAuthSecurityScheme),
    /// OAuth 2.0.
    #[serde(rename = "oauth2SecurityScheme")]
    OAuth2(OAuth2SecurityScheme),
    /// OpenID Connect.
    #[serde(rename = "openIdConnectSecurityScheme")]
    OpenIdConnect(OpenIdConnectSecurityScheme),
    /// A client certificate.
    #[serde(rename = "mtlsSecurityScheme")]
    MutualTls(MutualTlsSecurityScheme),
    /// A scheme of none of these kinds, as the card states it.
    #[serde(untagged)]
    Other(Metadata),
}

/// Authentication by a key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ApiKeySecurityScheme {
    /// Notes for people.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub description: String,
    /// `header`, `query` or `cookie`.
    #[serde(alias = "in", deserialize_with = "or_default")]
    pub location: String,
    /// The name of that header, parameter or cookie.
    #[serde(deserialize_with = "or_default")]
    pub name: String,
}

/// Authentication by the `Authorization` header.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HttpAuthSecurityScheme {
    /// Notes for people.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub description: String,
    /// The HTTP authentication scheme, such as `Bearer`.
    #[serde(deserialize_with = "or_default")]
    pub scheme: String,
    /// A hint at the token's format, such as `JWT`.
    #[serde(
        alias = "bearer_format",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub bearer_format: String,
}

/// Authentication by OAuth 2.0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OAuth2SecurityScheme {
    /// Notes for people.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub description: String,
    /// How to get a token. Some cards give only the metadata URL. Of the several flows that a 0.3
    /// card may list, the one that needs the least help from a person is kept.
    #[serde(deserialize_with = "preferred_flow", skip_serializing_if = "Option::is_none")]
    pub flows: Option<OAuthFlows>,
    /// The authorization server's RFC 8414 metadata.
    #[serde(
        alias = "oauth2_metadata_url",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub oauth2_metadata_url: String,
}

/// Authentication by OpenID Connect.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OpenIdConnectSecurityScheme {
    /// Notes for people.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub description: String,
    /// The provider's discovery document.
    #[serde(alias = "open_id_connect_url", deserialize_with = "or_default")]
    pub open_id_connect_url: String,
}

/// Authentication by a client certificate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MutualTlsSecurityScheme {
    /// Notes for people.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub description: String,
}

/// How to get an OAuth 2.0 token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum OAuthFlows {
    /// A user consents in a browser.
    AuthorizationCode(AuthorizationCodeOAuthFlow),
    /// A program logs in as itself.
    ClientCredentials(ClientCredentialsOAuthFlow),
    /// Deprecated by the protocol.
    Implicit(ImplicitOAuthFlow),
    /// Deprecated by the protocol.
    Password(PasswordOAuthFlow),
    /// A user consents on another device.
    DeviceCode(DeviceCodeOAuthFlow),
}

/// The authorization code grant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AuthorizationCodeOAuthFlow {
    /// Where the user consents.
    #[serde(alias = "authorization_url", deserialize_with = "or_default")]
    pub authorization_url: String,
    /// Where tokens are issued.
    #[serde(alias = "token_url", deserialize_with = "or_default")]
    pub token_url: String,
    /// Where they are renewed.
    #[serde(
        alias = "refresh_url",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub refresh_url: String,
    /// The scopes on offer, each with its description.
    #[serde(deserialize_with = "or_default")]
    pub scopes: BTreeMap<String, String>,
    /// Whether the client must use PKCE.
    #[serde(
        alias = "pkce_required",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub pkce_required: bool,
}

/// The client credentials grant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ClientCredentialsOAuthFlow {
    /// Where tokens are issued.
    #[serde(alias = "token_url", deserialize_with = "or_default")]
    pub token_url: String,
    /// Where they are renewed.
    #[serde(
        alias = "refresh_url",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub refresh_url: String,
    /// The scopes on offer, each with its description.
    #[serde(deserialize_with = "or_default")]
    pub scopes: BTreeMap<String, String>,
}

/// The implicit grant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ImplicitOAuthFlow {
    /// Where the user consents.
    #[serde(
        alias = "authorization_url",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub authorization_url: String,
    /// Where tokens are renewed.
    #[serde(
        alias = "refresh_url",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub refresh_url: String,
    /// The scopes on offer, each with its description.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub scopes: BTreeMap<String, String>,
}

/// The resource owner password grant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PasswordOAuthFlow {
    /// Where tokens are issued.
    #[serde(
        alias = "token_url",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub token_url: String,
    /// Where they are renewed.
    #[serde(
        alias = "refresh_url",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub refresh_url: String,
    /// The scopes on offer, each with its description.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub scopes: BTreeMap<String, String>,
}

/// The device authorization grant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceCodeOAuthFlow {
    /// Where a device asks for a code.
    #[serde(alias = "device_authorization_url", deserialize_with = "or_default")]
    pub device_authorization_url: String,
    /// Where tokens are issued.
    #[serde(alias = "token_url", deserialize_with = "or_default")]
    pub token_url: String,
    /// Where they are renewed.
    #[serde(
        alias = "refresh_url",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub refresh_url: String,
    /// The scopes on offer, each with its description.
    #[serde(deserialize_with = "or_default")]
    pub scopes: BTreeMap<String, String>,
}
