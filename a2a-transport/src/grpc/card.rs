//! The protobuf messages of an agent's card.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::convert::{Proto, Unfit, messages, oneof};

messages! {
    AgentCard {
        1 name: String = [string],
        2 description: String = [string],
        3 supported_interfaces: Vec<AgentInterface> = [message, repeated],
        4 provider: Option<AgentProvider> = [message, optional],
        5 version: String = [string],
        6 documentation_url: Option<String> = [string, optional],
        7 capabilities: AgentCapabilities = [message, required],
        8 security_schemes: BTreeMap<String, SecurityScheme> = [btree_map = "string, message"],
        9 security_requirements: Vec<SecurityRequirement> = [message, repeated],
        10 default_input_modes: Vec<String> = [string, repeated],
        11 default_output_modes: Vec<String> = [string, repeated],
        12 skills: Vec<AgentSkill> = [message, repeated],
        13 signatures: Vec<AgentCardSignature> = [message, repeated],
        14 icon_url: Option<String> = [string, optional],
    }
    AgentInterface {
        1 url: String = [string],
        2 protocol_binding: String = [string],
        3 tenant: String = [string],
        4 protocol_version: String = [string],
    }
    AgentProvider {
        1 url: String = [string],
        2 organization: String = [string],
    }
    AgentCapabilities {
        1 streaming: Option<bool> = [bool, optional],
        2 push_notifications: Option<bool> = [bool, optional],
        3 extensions: Vec<AgentExtension> = [message, repeated],
        4 extended_agent_card: Option<bool> = [bool, optional],
    }
    AgentExtension {
        1 uri: String = [string],
        2 description: String = [string],
        3 required: bool = [bool],
        4 params: Bytes = [bytes = "bytes"],
    }
    AgentSkill {
        1 id: String = [string],
        2 name: String = [string],
        3 description: String = [string],
        4 tags: Vec<String> = [string, repeated],
        5 examples: Vec<String> = [string, repeated],
        6 input_modes: Vec<String> = [string, repeated],
        7 output_modes: Vec<String> = [string, repeated],
        8 security_requirements: Vec<SecurityRequirement> = [message, repeated],
    }
    AgentCardSignature {
        1 protected: String = [string],
        2 signature: String = [string],
        3 header: Bytes = [bytes = "bytes"],
    }
    SecurityRequirement {
        1 schemes: BTreeMap<String, StringList> = [btree_map = "string, message"],
    }
    StringList {
        1 list: Vec<String> = [string, repeated],
    }
    ApiKeySecurityScheme {
        1 description: String = [string],
        2 location: String = [string],
        3 name: String = [string],
    }
    HttpAuthSecurityScheme {
        1 description: String = [string],
        2 scheme: String = [string],
        3 bearer_format: String = [string],
    }
    OAuth2SecurityScheme {
        1 description: String = [string],
        2 flows: OAuthFlows = [message, required],
        3 oauth2_metadata_url: String = [string],
    }
    OpenIdConnectSecurityScheme {
        1 description: String = [string],
        2 open_id_connect_url: String = [string],
    }
    MutualTlsSecurityScheme {
        1 description: String = [string],
    }
    AuthorizationCodeOAuthFlow {
        1 authorization_url: String = [string],
        2 token_url: String = [string],
        3 refresh_url: String = [string],
        4 scopes: BTreeMap<String, String> = [btree_map = "string, string"],
        5 pkce_required: bool = [bool],
    }
    ClientCredentialsOAuthFlow {
        1 token_url: String = [string],
        2 refresh_url: String = [string],
        3 scopes: BTreeMap<String, String> = [btree_map = "string, string"],
    }
    ImplicitOAuthFlow {
        1 authorization_url: String = [string],
        2 refresh_url: String = [string],
        3 scopes: BTreeMap<String, String> = [btree_map = "string, string"],
    }
    PasswordOAuthFlow {
        1 token_url: String = [string],
        2 refresh_url: String = [string],
        3 scopes: BTreeMap<String, String> = [btree_map = "string, string"],
    }
    DeviceCodeOAuthFlow {
        1 device_authorization_url: String = [string],
        2 token_url: String = [string],
        3 refresh_url: String = [string],
        4 scopes: BTreeMap<String, String> = [btree_map = "string, string"],
    }
}

oneof!(SecurityScheme(Scheme = "Scheme", "1, 2, 3, 4, 5") {
    1 ApiKey: ApiKeySecurityScheme,
    2 Http: HttpAuthSecurityScheme,
    3 OAuth2: OAuth2SecurityScheme,
    4 OpenIdConnect: OpenIdConnectSecurityScheme,
    5 MutualTls: MutualTlsSecurityScheme,
});

/// A scheme of an unknown kind has no field here. It keeps its name, for the requirements' sake.
impl Proto<a2a_spec::SecurityScheme> for SecurityScheme {
    fn of(scheme: &a2a_spec::SecurityScheme) -> Result<Self, Unfit> {
        Self::with_member(scheme)
    }

    fn read(self) -> Result<a2a_spec::SecurityScheme, Unfit> {
        let unknown = a2a_spec::SecurityScheme::Other(a2a_spec::Metadata::new());
        Ok(self.into_member()?.unwrap_or(unknown))
    }
}

oneof!(OAuthFlows(Flow = "Flow", "1, 2, 3, 4, 5") {
    1 AuthorizationCode: AuthorizationCodeOAuthFlow,
    2 ClientCredentials: ClientCredentialsOAuthFlow,
    3 Implicit: ImplicitOAuthFlow,
    4 Password: PasswordOAuthFlow,
    5 DeviceCode: DeviceCodeOAuthFlow,
});

impl Proto<Option<a2a_spec::OAuthFlows>> for OAuthFlows {
    fn of(flows: &Option<a2a_spec::OAuthFlows>) -> Result<Self, Unfit> {
        flows.as_ref().map_or(Ok(Self::default()), Self::with_member)
    }

    fn read(self) -> Result<Option<a2a_spec::OAuthFlows>, Unfit> {
        self.into_member()
    }
}
