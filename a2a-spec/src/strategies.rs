//! Generators of the protocol's types, for property tests.
//!
//! Every value survives every binding unchanged: optional strings are never empty, and numbers are
//! exact as doubles.

use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::{
    AgentCapabilities, AgentCard, AgentCardSignature, AgentExtension, AgentInterface,
    AgentProvider, AgentSkill, ApiKeySecurityScheme, Artifact, AuthenticationInfo,
    AuthorizationCodeOAuthFlow, ClientCredentialsOAuthFlow, Content, DeviceCodeOAuthFlow,
    HttpAuthSecurityScheme, ImplicitOAuthFlow, Json, Message, Metadata, MutualTlsSecurityScheme,
    OAuth2SecurityScheme, OAuthFlows, OpenIdConnectSecurityScheme, Part, PasswordOAuthFlow, Role,
    SecurityRequirement, SecurityScheme, SendMessageConfiguration, SendMessageRequest,
    StreamResponse, StringList, Task, TaskArtifactUpdateEvent, TaskPushNotificationConfig,
    TaskState, TaskStatus, TaskStatusUpdateEvent, Timestamp,
};

/// A strategy for a struct, from one for each of its fields.
macro_rules! fields {
    ($name:ident { $($field:ident: $strategy:expr),* $(,)? }) => {
        ($($strategy,)*).prop_map(|($($field,)*)| $name { $($field),* }).boxed()
    };
}

/// A quick run that tries the same values each time and writes no files.
pub fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(0xA2A),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Any JSON value.
pub fn json() -> BoxedStrategy<Json> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-(1_i64 << 53)..1 << 53).prop_map(Value::from),
        any::<i32>().prop_map(|whole| Value::from(f64::from(whole) + 0.25)),
        string().prop_map(Value::from),
    ];
    let nested = scalar.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            btree_map(string(), inner, 0..3).prop_map(Value::from_iter),
        ]
    });
    nested.prop_filter_map("too deep", |value| Json::try_from(value).ok()).boxed()
}

/// Metadata, often empty.
pub fn metadata() -> BoxedStrategy<Metadata> {
    vec((string(), json()), 0..3).prop_map(Metadata::from_iter).boxed()
}

/// A part of any kind.
pub fn part() -> BoxedStrategy<Part> {
    fields!(Part {
        content: prop_oneof![
            string().prop_map(|text| Content::Text(text.into())),
            vec(any::<u8>(), 0..200).prop_map(|bytes| Content::Raw(bytes.into())),
            word().prop_map(Content::Url),
            json().prop_map(Content::Data),
        ],
        metadata: metadata(),
        filename: option::of(word()),
        media_type: option::of(word()),
    })
}

/// A message that a server accepts.
pub fn message() -> BoxedStrategy<Message> {
    fields!(Message {
        message_id: word(),
        context_id: option::of(word()),
        task_id: option::of(word()),
        role: prop_oneof![Just(Role::User), Just(Role::Agent)],
        parts: vec(part(), 1..3),
        metadata: metadata(),
        extensions: vec(word(), 0..3),
        reference_task_ids: vec(word(), 0..3),
    })
}

/// An artifact.
pub fn artifact() -> BoxedStrategy<Artifact> {
    fields!(Artifact {
        artifact_id: word(),
        name: option::of(word()),
        description: option::of(word()),
        parts: vec(part(), 1..3),
        metadata: metadata(),
        extensions: vec(word(), 0..3),
    })
}

/// A task in any state.
pub fn task() -> BoxedStrategy<Task> {
    fields!(Task {
        id: word(),
        context_id: word(),
        status: status(),
        artifacts: vec(artifact(), 0..3),
        history: vec(message(), 0..3),
        metadata: metadata(),
    })
}

/// A stream item of any kind.
pub fn stream_response() -> BoxedStrategy<StreamResponse> {
    let status_update = fields!(TaskStatusUpdateEvent {
        task_id: word(),
        context_id: word(),
        status: status(),
        metadata: metadata(),
    });
    let artifact_update = fields!(TaskArtifactUpdateEvent {
        task_id: word(),
        context_id: word(),
        artifact: artifact(),
        append: any::<bool>(),
        last_chunk: any::<bool>(),
        metadata: metadata(),
    });
    prop_oneof![
        task().prop_map(StreamResponse::Task),
        message().prop_map(StreamResponse::Message),
        status_update.prop_map(StreamResponse::StatusUpdate),
        artifact_update.prop_map(StreamResponse::ArtifactUpdate),
    ]
    .boxed()
}

/// A send that a server accepts.
pub fn send_message_request() -> BoxedStrategy<SendMessageRequest> {
    fields!(SendMessageRequest {
        tenant: option::of(word()),
        message: message(),
        configuration: fields!(SendMessageConfiguration {
            accepted_output_modes: vec(word(), 0..3),
            task_push_notification_config: option::of(push_config().prop_map(Box::new)),
            history_length: option::of(0..3_u32),
            return_immediately: any::<bool>(),
        }),
        metadata: metadata(),
    })
}

/// A webhook.
pub fn push_config() -> BoxedStrategy<TaskPushNotificationConfig> {
    fields!(TaskPushNotificationConfig {
        tenant: option::of(word()),
        id: option::of(word()),
        task_id: option::of(word()),
        url: word(),
        token: option::of(word()),
        authentication: option::of(fields!(AuthenticationInfo {
            scheme: word(),
            credentials: option::of(word()),
        })),
    })
}

/// A card with security of any known kind.
pub fn card() -> BoxedStrategy<AgentCard> {
    let described = (string(), string(), string(), option::of(string()), option::of(string()));
    let interface = fields!(AgentInterface {
        url: string(),
        protocol_binding: string(),
        tenant: option::of(word()),
        protocol_version: prop_oneof!["1\\.0", "0\\.3"],
    });
    let provider = fields!(AgentProvider { url: string(), organization: string() });
    let signature =
        fields!(AgentCardSignature { protected: word(), signature: word(), header: metadata() });
    let security = (btree_map(string(), scheme(), 0..4), requirements(), vec(signature, 0..2));
    let offer = (capabilities(), strings(), strings(), vec(skill(), 0..3));
    (described, vec(interface, 0..3), option::of(provider), security, offer)
        .prop_map(|(described, supported_interfaces, provider, security, offer)| AgentCard {
            name: described.0,
            description: described.1,
            version: described.2,
            documentation_url: described.3,
            icon_url: described.4,
            supported_interfaces,
            provider,
            security_schemes: security.0,
            security_requirements: security.1,
            signatures: security.2,
            capabilities: offer.0,
            default_input_modes: offer.1,
            default_output_modes: offer.2,
            skills: offer.3,
        })
        .boxed()
}

fn status() -> BoxedStrategy<TaskStatus> {
    let instant = (-62_000_000_000..250_000_000_000_i64, 0..1_000_000_000)
        .prop_filter_map("out of range", |(seconds, nanos)| {
            Timestamp::from_unix(seconds, nanos).ok()
        });
    fields!(TaskStatus {
        state: proptest::sample::select(TaskState::ALL),
        message: option::of(message().prop_map(Box::new)),
        timestamp: option::of(instant),
    })
}

fn capabilities() -> BoxedStrategy<AgentCapabilities> {
    let extension = fields!(AgentExtension {
        uri: string(),
        description: string(),
        required: any::<bool>(),
        params: metadata(),
    });
    fields!(AgentCapabilities {
        streaming: any::<Option<bool>>(),
        push_notifications: any::<Option<bool>>(),
        extensions: vec(extension, 0..3),
        extended_agent_card: any::<Option<bool>>(),
    })
}

fn skill() -> BoxedStrategy<AgentSkill> {
    fields!(AgentSkill {
        id: string(),
        name: string(),
        description: string(),
        tags: strings(),
        examples: strings(),
        input_modes: strings(),
        output_modes: strings(),
        security_requirements: requirements(),
    })
}

fn requirements() -> BoxedStrategy<Vec<SecurityRequirement>> {
    let schemes = btree_map(string(), fields!(StringList { list: strings() }), 0..3);
    vec(fields!(SecurityRequirement { schemes: schemes }), 0..3).boxed()
}

fn scheme() -> BoxedStrategy<SecurityScheme> {
    prop_oneof![
        fields!(ApiKeySecurityScheme { description: string(), location: string(), name: string() })
            .prop_map(SecurityScheme::ApiKey),
        fields!(HttpAuthSecurityScheme {
            description: string(),
            scheme: string(),
            bearer_format: string(),
        })
        .prop_map(SecurityScheme::Http),
        fields!(OAuth2SecurityScheme {
            description: string(),
            flows: option::of(flow()),
            oauth2_metadata_url: string(),
        })
        .prop_map(SecurityScheme::OAuth2),
        fields!(OpenIdConnectSecurityScheme {
            description: string(),
            open_id_connect_url: string()
        })
        .prop_map(SecurityScheme::OpenIdConnect),
        fields!(MutualTlsSecurityScheme { description: string() })
            .prop_map(SecurityScheme::MutualTls),
    ]
    .boxed()
}

fn flow() -> BoxedStrategy<OAuthFlows> {
    macro_rules! flow {
        ($variant:ident, $name:ident { $($field:ident: $strategy:expr),* }) => {
            fields!($name {
                $($field: $strategy,)*
                refresh_url: string(),
                scopes: btree_map(string(), string(), 0..3),
            })
            .prop_map(OAuthFlows::$variant)
        };
    }

    prop_oneof![
        flow!(
            AuthorizationCode,
            AuthorizationCodeOAuthFlow {
                authorization_url: string(),
                token_url: string(),
                pkce_required: any::<bool>()
            }
        ),
        flow!(ClientCredentials, ClientCredentialsOAuthFlow { token_url: string() }),
        flow!(Implicit, ImplicitOAuthFlow { authorization_url: string() }),
        flow!(Password, PasswordOAuthFlow { token_url: string() }),
        flow!(
            DeviceCode,
            DeviceCodeOAuthFlow { device_authorization_url: string(), token_url: string() }
        ),
    ]
    .boxed()
}

fn strings() -> impl Strategy<Value = Vec<String>> {
    vec(string(), 0..3)
}

fn string() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..6).prop_map(String::from_iter)
}

/// A string that is not empty.
fn word<T: From<String> + std::fmt::Debug>() -> impl Strategy<Value = T> {
    vec(any::<char>(), 1..6).prop_map(|letters| String::from_iter(letters).into())
}
