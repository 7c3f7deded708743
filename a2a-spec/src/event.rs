//! What an agent answers and streams.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::proto_json::{exactly_one, is_default, not_exactly_one, or_default};
use crate::{Artifact, ContextId, Message, Metadata, Task, TaskId, TaskState, TaskStatus};

/// The answer to a send: a task, or a message when no task was needed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum SendMessageResponse {
    /// The task that the message created or continued.
    Task(Task),
    /// A direct reply.
    Message(Message),
}

impl<'de> Deserialize<'de> for SendMessageResponse {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename = "SendMessageResponse")]
        struct Members {
            task: Option<Task>,
            message: Option<Message>,
        }

        let Members { task, message } = Members::deserialize(deserializer)?;
        exactly_one([task.map(Self::Task), message.map(Self::Message)], &["task", "message"])
    }
}

/// One item of a stream.
///
/// Tasks and updates that a peer sends without their wrapper are read too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum StreamResponse {
    /// The whole task as it stands.
    Task(Task),
    /// A direct reply.
    Message(Message),
    /// The task's new status.
    StatusUpdate(TaskStatusUpdateEvent),
    /// An artifact, or a chunk of one.
    ArtifactUpdate(TaskArtifactUpdateEvent),
}

impl StreamResponse {
    /// The task that the item is about.
    pub fn task_id(&self) -> Option<&TaskId> {
        match self {
            Self::Task(task) => Some(&task.id),
            Self::Message(message) => message.task_id.as_ref(),
            Self::StatusUpdate(update) => Some(&update.task_id),
            Self::ArtifactUpdate(update) => Some(&update.task_id),
        }
    }

    /// The conversation that the item belongs to.
    pub fn context_id(&self) -> Option<&ContextId> {
        match self {
            Self::Task(task) => Some(&task.context_id),
            Self::Message(message) => message.context_id.as_ref(),
            Self::StatusUpdate(update) => Some(&update.context_id),
            Self::ArtifactUpdate(update) => Some(&update.context_id),
        }
    }

    /// The task's state, if the item tells it.
    pub fn state(&self) -> Option<TaskState> {
        match self {
            Self::Task(task) => Some(task.status.state),
            Self::StatusUpdate(update) => Some(update.status.state),
            Self::Message(_) | Self::ArtifactUpdate(_) => None,
        }
    }
}

impl From<SendMessageResponse> for StreamResponse {
    fn from(response: SendMessageResponse) -> Self {
        match response {
            SendMessageResponse::Task(task) => Self::Task(task),
            SendMessageResponse::Message(message) => Self::Message(message),
        }
    }
}

impl<'de> Deserialize<'de> for StreamResponse {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut item = StreamItem::deserialize(deserializer)?;
        let wrapped = (
            item.task.take(),
            item.message.take(),
            item.status_update.take(),
            item.artifact_update.take(),
        );
        let only = match wrapped {
            (Some(task), None, None, None) => Some(Self::Task(*task)),
            (None, Some(message), None, None) => Some(Self::Message(*message)),
            (None, None, Some(update), None) => Some(Self::StatusUpdate(*update)),
            (None, None, None, Some(update)) => Some(Self::ArtifactUpdate(*update)),
            (None, None, None, None) => item.unwrapped(),
            _ => None,
        };
        only.ok_or_else(|| not_exactly_one(&["task", "message", "statusUpdate", "artifactUpdate"]))
    }
}

/// A change of a task's status.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TaskStatusUpdateEvent {
    /// The task.
    #[serde(alias = "task_id", deserialize_with = "or_default")]
    pub task_id: TaskId,
    /// Its conversation.
    #[serde(alias = "context_id", deserialize_with = "or_default")]
    pub context_id: ContextId,
    /// Its new status.
    #[serde(deserialize_with = "or_default")]
    pub status: TaskStatus,
    /// Merged into the task's metadata.
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
}

/// A new artifact of a task, or a chunk of one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TaskArtifactUpdateEvent {
    /// The task.
    #[serde(alias = "task_id", deserialize_with = "or_default")]
    pub task_id: TaskId,
    /// Its conversation.
    #[serde(alias = "context_id", deserialize_with = "or_default")]
    pub context_id: ContextId,
    /// The artifact or chunk.
    #[serde(deserialize_with = "or_default")]
    pub artifact: Artifact,
    /// Whether the parts extend the artifact of that id instead of replacing it.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    pub append: bool,
    /// Whether the artifact is now complete.
    #[serde(
        alias = "last_chunk",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    pub last_chunk: bool,
    /// Data about this event alone.
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
}

/// The members of a wrapped stream item beside those of an unwrapped one. Few are ever set, so
/// the large ones are boxed.
#[derive(Default, Deserialize)]
#[serde(default, rename = "StreamResponse", rename_all = "camelCase")]
struct StreamItem {
    task: Option<Box<Task>>,
    message: Option<Box<Message>>,
    #[serde(alias = "status_update")]
    status_update: Option<Box<TaskStatusUpdateEvent>>,
    #[serde(alias = "artifact_update")]
    artifact_update: Option<Box<TaskArtifactUpdateEvent>>,
    id: Option<TaskId>,
    #[serde(alias = "task_id")]
    task_id: Option<TaskId>,
    #[serde(alias = "context_id")]
    context_id: Option<ContextId>,
    status: Option<TaskStatus>,
    artifact: Option<Box<Artifact>>,
    artifacts: Option<Vec<Artifact>>,
    history: Option<Vec<Message>>,
    append: Option<bool>,
    #[serde(alias = "last_chunk")]
    last_chunk: Option<bool>,
    metadata: Metadata,
}

impl StreamItem {
    fn unwrapped(self) -> Option<StreamResponse> {
        let (context_id, metadata) = (self.context_id.unwrap_or_default(), self.metadata);
        Some(match (self.id, self.task_id, self.status, self.artifact) {
            (Some(id), _, Some(status), _) => StreamResponse::Task(Task {
                id,
                context_id,
                status,
                artifacts: self.artifacts.unwrap_or_default(),
                history: self.history.unwrap_or_default(),
                metadata,
            }),
            (_, Some(task_id), _, Some(artifact)) => {
                StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
                    task_id,
                    context_id,
                    artifact: *artifact,
                    append: self.append.unwrap_or_default(),
                    last_chunk: self.last_chunk.unwrap_or_default(),
                    metadata,
                })
            }
            (_, Some(task_id), Some(status), None) => {
                let update = TaskStatusUpdateEvent { task_id, context_id, status, metadata };
                StreamResponse::StatusUpdate(update)
            }
            _ => return None,
        })
    }
}
