//! Tasks, their states and their results.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::proto_json::{is_default, or_default, proto_enum, unless_default};
use crate::{ArtifactId, ContextId, Message, Metadata, Part, TaskId, Text, Timestamp};

/// A unit of work that an agent has taken on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Task {
    /// Made by the server.
    #[serde(deserialize_with = "or_default")]
    pub id: TaskId,
    /// The conversation it belongs to.
    #[serde(
        alias = "context_id",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub context_id: ContextId,
    /// Where it stands.
    #[serde(deserialize_with = "or_default")]
    pub status: TaskStatus,
    /// Its results so far.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub artifacts: Vec<Artifact>,
    /// Its dialogue, oldest first.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub history: Vec<Message>,
    /// Data of extensions and applications.
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
}

impl Task {
    /// Applies a request's `historyLength`: keeps that many of the newest messages, or all.
    pub fn limit_history(&mut self, history_length: Option<u32>) {
        if let Some(kept) = history_length {
            self.history.drain(..self.history.len().saturating_sub(kept as usize));
        }
    }
}

/// Where a task stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TaskStatus {
    /// The state.
    #[serde(deserialize_with = "or_default")]
    pub state: TaskState,
    /// What the agent says about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Box<Message>>,
    /// When it was reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<Timestamp>,
}

impl TaskStatus {
    /// A status reached just now.
    pub fn now(state: TaskState) -> Self {
        Self { state, message: None, timestamp: Some(Timestamp::now()) }
    }

    /// Adds what the agent says about the status.
    #[must_use]
    pub fn with_message(self, message: Message) -> Self {
        Self { message: Some(Box::new(message)), ..self }
    }
}

proto_enum! {
    /// The stage of a task's life.
    pub enum TaskState {
        /// Not stated.
        #[default]
        Unspecified = 0 as "TASK_STATE_UNSPECIFIED",
        /// Accepted and not yet started.
        Submitted = 1 as "TASK_STATE_SUBMITTED",
        /// Under way.
        Working = 2 as "TASK_STATE_WORKING",
        /// Ended well.
        Completed = 3 as "TASK_STATE_COMPLETED",
        /// Ended in an error.
        Failed = 4 as "TASK_STATE_FAILED",
        /// Ended on request.
        Canceled = 5 as "TASK_STATE_CANCELED",
        /// Waiting for a message from the client.
        InputRequired = 6 as "TASK_STATE_INPUT_REQUIRED",
        /// Declined by the agent.
        Rejected = 7 as "TASK_STATE_REJECTED",
        /// Waiting for credentials.
        AuthRequired = 8 as "TASK_STATE_AUTH_REQUIRED",
    }
}

impl TaskState {
    /// Whether the agent is at work on the task or about to be.
    pub const fn is_active(self) -> bool {
        matches!(self, Self::Submitted | Self::Working)
    }

    /// Whether the task waits for the client.
    pub const fn is_interrupted(self) -> bool {
        matches!(self, Self::InputRequired | Self::AuthRequired)
    }

    /// Whether the task has ended. It never changes again.
    pub const fn is_terminal(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Canceled | Self::Rejected)
    }
}

/// A result of a task.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Artifact {
    /// Unique within the task.
    #[serde(alias = "artifact_id", deserialize_with = "or_default")]
    pub artifact_id: ArtifactId,
    /// A short label for people.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub name: Option<Text>,
    /// A longer one.
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    pub description: Option<Text>,
    /// The content: at least one part.
    #[serde(deserialize_with = "or_default")]
    pub parts: Vec<Part>,
    /// Data of extensions and applications.
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    /// The URIs of the extensions that it uses.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub extensions: Vec<Text>,
}

impl Artifact {
    /// An artifact with a new id.
    pub fn new(parts: impl IntoIterator<Item = Part>) -> Self {
        Self::with_id(ArtifactId::random(), parts)
    }

    /// An artifact, or a chunk of one, with a chosen id.
    pub fn with_id(id: impl Into<ArtifactId>, parts: impl IntoIterator<Item = Part>) -> Self {
        Self { artifact_id: id.into(), parts: parts.into_iter().collect(), ..Self::default() }
    }

    /// Sets the label.
    #[must_use]
    pub fn named(self, name: impl Into<Text>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The text parts, concatenated.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect()
    }
}
