//! What hosts send and receive, without the envelope.

use a2a_spec::{
    AgentCard, Artifact, ContextId, Json, Message, MessageId, Metadata, Part, Role, TaskId, Text,
};
use a2a_t_core::Prompt;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Failure;

/// The content of one message. The engine adds the ids and sends it unchanged.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MessageContent {
    /// Text, data and files, in order.
    pub parts: Vec<Part>,
    /// The message's metadata.
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    /// The URIs of the extensions that it activates.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<Text>,
}

impl MessageContent {
    /// One text part.
    pub fn text(text: impl Into<Text>) -> Self {
        Self::parts([Part::text(text)])
    }

    /// These parts.
    pub fn parts(parts: impl IntoIterator<Item = Part>) -> Self {
        Self { parts: parts.into_iter().collect(), ..Self::default() }
    }

    /// Activates an extension.
    #[must_use]
    pub fn with_extension(mut self, uri: impl Into<Text>) -> Self {
        let uri = uri.into();
        if !self.activates(&uri) {
            self.extensions.push(uri);
        }
        self
    }

    /// Adds an entry to the metadata.
    #[must_use]
    pub fn with_metadata(mut self, key: impl Into<Text>, value: Json) -> Self {
        self.metadata.insert(key, value);
        self
    }

    /// Whether it activates the extension.
    pub fn activates(&self, uri: &str) -> bool {
        self.extensions.iter().any(|active| active == uri)
    }

    /// Refuses what no agent could take.
    pub(crate) fn check(&self) -> Result<(), Failure> {
        if self.parts.is_empty() {
            Err(Failure::execution("the message has no parts"))
        } else if self.extensions.iter().any(|uri| uri.trim().is_empty()) {
            Err(Failure::execution("the message activates an extension with a blank URI"))
        } else {
            Ok(())
        }
    }

    /// Refuses what the agent's card rules out.
    pub(crate) fn check_for(&self, card: &AgentCard) -> Result<(), Failure> {
        a2a_t_core::check_outgoing(card, &self.extensions, &self.metadata)
            .map_err(Failure::execution)
    }

    pub(crate) fn to_message(
        &self,
        message_id: MessageId,
        context_id: ContextId,
        task_id: Option<TaskId>,
    ) -> Message {
        let Self { parts, metadata, extensions } = self.clone();
        Message {
            message_id,
            context_id: Some(context_id),
            task_id,
            role: Role::User,
            parts,
            metadata,
            extensions,
            ..Message::default()
        }
    }
}

impl From<Message> for MessageContent {
    fn from(message: Message) -> Self {
        Self { parts: message.parts, metadata: message.metadata, extensions: message.extensions }
    }
}

impl From<Prompt> for MessageContent {
    fn from(prompt: Prompt) -> Self {
        Self { parts: prompt.parts(), metadata: prompt.metadata(), extensions: prompt.extensions() }
    }
}

/// A bare message from an agent, or its task with the status message.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ReceivedMessage {
    /// The bare message, or the task's status message.
    pub message: Option<MessageContent>,
    /// The task's metadata.
    pub task_metadata: Metadata,
    /// The task's artifacts.
    pub artifacts: Vec<Artifact>,
}

impl ReceivedMessage {
    /// The metadata of the message, of the task and of each artifact, in that order.
    pub fn metadata_levels(&self) -> impl Iterator<Item = &Metadata> {
        let message = self.message.iter().map(|message| &message.metadata);
        let artifacts = self.artifacts.iter().map(|artifact| &artifact.metadata);
        message.chain([&self.task_metadata]).chain(artifacts)
    }
}

impl From<Message> for ReceivedMessage {
    fn from(message: Message) -> Self {
        Self { message: Some(message.into()), ..Self::default() }
    }
}

/// Reads `null` as empty, which is how hosts in other languages write it.
pub(crate) fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
