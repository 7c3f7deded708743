//! The types of the A2A 1.0 protocol and [`A2aApi`], the trait of its eleven operations.
//!
//! This crate opens no socket and needs no runtime.
//!
//! ```
//! use a2a_spec::{Json, Message, Part, SendMessageRequest};
//!
//! let reading = Json::from_text(r#"{ "port": 7, "dBm": -31.50 }"#)?;
//! let request = SendMessageRequest::new(Message::user([Part::text("Diagnose"), Part::data(reading)]));
//!
//! // Key order and number spelling reach the wire as they were written.
//! let wire = serde_json::to_string(&request)?;
//! assert!(wire.contains(r#"{"data":{"port":7,"dBm":-31.50}}"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Reading and writing
//!
//! Types follow ProtoJSON. Reading is lenient, as peers require: `snake_case` names, `null` or
//! nothing for a default, enum numbers and unknown members are all accepted. Servers then apply
//! the protocol's stricter rules with [`Validate`].
//!
//! [`Json`] and [`Metadata`] hold raw JSON, so they work with `serde_json` only, and not under
//! serde's `flatten`, `untagged` or `tag` attributes.
//!
//! Reading an [`AgentCard`] also converts 0.3 cards and older ways to state security. The rest of
//! the 0.3 dialect is in [`v03`].
//!
//! # Features
//!
//! - `signing`: signs and verifies cards, in the module of that name.
//! - `proptest`: generators of these types for property tests, in `strategies`.

mod api;
mod card;
mod card_reader;
mod context;
mod error;
mod event;
mod fold;
mod json;
mod message;
mod metadata;
mod part;
mod proto_json;
mod push;
mod redact;
mod request;
mod security;
mod security_reader;
#[cfg(feature = "signing")]
pub mod signing;
#[cfg(feature = "proptest")]
pub mod strategies;
mod task;
mod text;
mod timestamp;
mod trace;
pub mod v03;
mod validate;

pub use api::{A2aApi, Connector, EventStream, Operation};
/// Needed to implement [`A2aApi`].
pub use async_trait::async_trait;
pub use card::{
    AgentCapabilities, AgentCard, AgentCardSignature, AgentExtension, AgentInterface,
    AgentProvider, AgentSkill, Binding, Dialect,
};
pub use context::{CallContext, CallFields, OnActivity};
pub use error::{A2aError, Delivery, ErrorKind, FieldViolation, PeerReport};
pub use event::{
    SendMessageResponse, StreamResponse, TaskArtifactUpdateEvent, TaskStatusUpdateEvent,
};
pub use fold::{FoldError, TaskFold};
pub use json::{Json, JsonError, MAX_JSON_DEPTH};
pub use message::{Message, Role};
pub use metadata::Metadata;
pub use part::{Content, Part};
pub use push::{
    AuthenticationInfo, DeleteTaskPushNotificationConfigRequest,
    GetTaskPushNotificationConfigRequest, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, TaskPushNotificationConfig,
};
pub use redact::{MASK, is_sensitive_name, redact};
pub use request::{
    CancelTaskRequest, GetExtendedAgentCardRequest, GetTaskRequest, ListTasksRequest,
    ListTasksResponse, SendMessageConfiguration, SendMessageRequest, SubscribeToTaskRequest,
};
pub use security::{
    ApiKeySecurityScheme, AuthorizationCodeOAuthFlow, ClientCredentialsOAuthFlow,
    DeviceCodeOAuthFlow, HttpAuthSecurityScheme, ImplicitOAuthFlow, MutualTlsSecurityScheme,
    OAuth2SecurityScheme, OAuthFlows, OpenIdConnectSecurityScheme, PasswordOAuthFlow,
    SecurityRequirement, SecurityScheme, StringList,
};
pub use task::{Artifact, Task, TaskState, TaskStatus};
pub use text::{ArtifactId, Caller, ContextId, MessageId, TaskId, Text};
pub use timestamp::{InvalidTimestamp, Timestamp};
pub use trace::{InvalidTraceparent, TraceContext};
pub use validate::Validate;
