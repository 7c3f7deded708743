//! One turn of a dialogue.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::proto_json::{is_default, or_default, proto_enum, unless_default};
use crate::{ContextId, MessageId, Metadata, Part, TaskId, Text};

/// One turn of the dialogue between a client and an agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Message {
    /// Made by the sender.
    #[serde(alias = "message_id", deserialize_with = "or_default")]
    pub message_id: MessageId,
    /// The conversation it belongs to.
    #[serde(
        alias = "context_id",
        deserialize_with = "unless_default",
        skip_serializing_if = "Option::is_none"
    )]
    pub context_id: Option<ContextId>,
    /// The task it continues or comments on.
    #[serde(
        alias = "task_id",
        deserialize_with = "unless_default",
        skip_serializing_if = "Option::is_none"
    )]
    pub task_id: Option<TaskId>,
    /// Who sent it.
    #[serde(deserialize_with = "or_default")]
    pub role: Role,
    /// The content: at least one part.
    #[serde(deserialize_with = "or_default")]
    pub parts: Vec<Part>,
    /// Data of extensions and applications.
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    /// The URIs of the extensions that it uses.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub extensions: Vec<Text>,
    /// Earlier tasks that it refers to.
    #[serde(
        alias = "reference_task_ids",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub reference_task_ids: Vec<TaskId>,
}

impl Message {
    /// A message from the client, with a new id.
    pub fn user(parts: impl IntoIterator<Item = Part>) -> Self {
        Self::new(Role::User, parts)
    }

    /// A message from the agent, with a new id.
    pub fn agent(parts: impl IntoIterator<Item = Part>) -> Self {
        Self::new(Role::Agent, parts)
    }

    /// Places the message in a conversation.
    #[must_use]
    pub fn with_context(self, context_id: impl Into<ContextId>) -> Self {
        Self { context_id: Some(context_id.into()), ..self }
    }

    /// Addresses the message to an existing task.
    #[must_use]
    pub fn with_task(self, task_id: impl Into<TaskId>) -> Self {
        Self { task_id: Some(task_id.into()), ..self }
    }

    /// The text parts, concatenated.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect()
    }

    fn new(role: Role, parts: impl IntoIterator<Item = Part>) -> Self {
        let parts = parts.into_iter().collect();
        Self { message_id: MessageId::random(), role, parts, ..Self::default() }
    }
}

proto_enum! {
    /// The sender of a message.
    pub enum Role {
        /// Not stated. Servers refuse it.
        #[default]
        Unspecified = 0 as "ROLE_UNSPECIFIED",
        /// The client.
        User = 1 as "ROLE_USER",
        /// The server.
        Agent = 2 as "ROLE_AGENT",
    }
}
