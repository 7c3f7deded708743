//! Tasks, messages and events in 0.3.

use serde::{Deserialize, Deserializer, Serialize};

use super::part::Part;
use crate::proto_json::{is_default, or_default, unless_default};
use crate::{
    ArtifactId, ContextId, MessageId, Metadata, SendMessageResponse, StreamResponse,
    TaskArtifactUpdateEvent, TaskId, TaskState, TaskStatusUpdateEvent, Text, Timestamp,
};

/// A task, message or update. 0.3 tells them apart by `kind`, which serde's own tagging cannot do
/// around raw JSON.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, expecting = "a task, message or update", rename_all = "camelCase")]
pub(super) struct Object {
    kind: Option<Kind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<TaskId>,
    #[serde(alias = "message_id", skip_serializing_if = "Option::is_none")]
    message_id: Option<MessageId>,
    #[serde(alias = "task_id", skip_serializing_if = "Option::is_none")]
    task_id: Option<TaskId>,
    #[serde(alias = "context_id", skip_serializing_if = "Option::is_none")]
    context_id: Option<ContextId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parts: Option<Vec<Part>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    artifacts: Vec<Artifact>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    history: Vec<Object>,
    #[serde(skip_serializing_if = "Option::is_none")]
    artifact: Option<Artifact>,
    #[serde(skip_serializing_if = "Option::is_none")]
    append: Option<bool>,
    #[serde(alias = "last_chunk", skip_serializing_if = "Option::is_none")]
    last_chunk: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    r#final: Option<bool>,
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    metadata: Metadata,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    extensions: Vec<Text>,
    #[serde(
        alias = "reference_task_ids",
        deserialize_with = "or_default",
        skip_serializing_if = "is_default"
    )]
    reference_task_ids: Vec<TaskId>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Task,
    Message,
    StatusUpdate,
    ArtifactUpdate,
}

impl From<&StreamResponse> for Object {
    fn from(event: &StreamResponse) -> Self {
        match event {
            StreamResponse::Task(task) => task.into(),
            StreamResponse::Message(message) => message.into(),
            StreamResponse::StatusUpdate(update) => Self {
                kind: Some(Kind::StatusUpdate),
                task_id: Some(update.task_id.clone()),
                context_id: Some(update.context_id.clone()),
                status: Some((&update.status).into()),
                r#final: Some(super::is_final(event)),
                metadata: update.metadata.clone(),
                ..Self::default()
            },
            StreamResponse::ArtifactUpdate(update) => Self {
                kind: Some(Kind::ArtifactUpdate),
                task_id: Some(update.task_id.clone()),
                context_id: Some(update.context_id.clone()),
                artifact: Some((&update.artifact).into()),
                append: Some(update.append),
                last_chunk: Some(update.last_chunk),
                metadata: update.metadata.clone(),
                ..Self::default()
            },
        }
    }
}

impl TryFrom<Object> for StreamResponse {
    type Error = &'static str;

    fn try_from(object: Object) -> Result<Self, Self::Error> {
        // Schemas give `kind` a default, so some writers leave it out.
        let kind = object.kind.unwrap_or(match &object {
            Object { parts: Some(_), .. } => Kind::Message,
            Object { artifact: Some(_), .. } => Kind::ArtifactUpdate,
            Object { task_id: Some(_), .. } => Kind::StatusUpdate,
            _ => Kind::Task,
        });
        Ok(match kind {
            Kind::Task => Self::Task(object.try_into()?),
            Kind::Message => Self::Message(object.into()),
            Kind::StatusUpdate => Self::StatusUpdate(TaskStatusUpdateEvent {
                task_id: object.task_id.unwrap_or_default(),
                context_id: object.context_id.unwrap_or_default(),
                status: object.status.ok_or("a status update needs `status`")?.into(),
                metadata: object.metadata,
            }),
            Kind::ArtifactUpdate => Self::ArtifactUpdate(TaskArtifactUpdateEvent {
                task_id: object.task_id.unwrap_or_default(),
                context_id: object.context_id.unwrap_or_default(),
                artifact: object.artifact.ok_or("an artifact update needs `artifact`")?.into(),
                append: object.append.unwrap_or_default(),
                last_chunk: object.last_chunk.unwrap_or_default(),
                metadata: object.metadata,
            }),
        })
    }
}

impl From<&SendMessageResponse> for Object {
    fn from(response: &SendMessageResponse) -> Self {
        match response {
            SendMessageResponse::Task(task) => task.into(),
            SendMessageResponse::Message(message) => message.into(),
        }
    }
}

impl TryFrom<Object> for SendMessageResponse {
    type Error = &'static str;

    fn try_from(object: Object) -> Result<Self, Self::Error> {
        match object.try_into()? {
            StreamResponse::Task(task) => Ok(Self::Task(task)),
            StreamResponse::Message(message) => Ok(Self::Message(message)),
            _ => Err("expected a task or a message"),
        }
    }
}

impl From<&crate::Task> for Object {
    fn from(task: &crate::Task) -> Self {
        Self {
            kind: Some(Kind::Task),
            id: Some(task.id.clone()),
            context_id: Some(task.context_id.clone()),
            status: Some((&task.status).into()),
            artifacts: task.artifacts.iter().map(Into::into).collect(),
            history: task.history.iter().map(Into::into).collect(),
            metadata: task.metadata.clone(),
            ..Self::default()
        }
    }
}

impl TryFrom<Object> for crate::Task {
    type Error = &'static str;

    fn try_from(object: Object) -> Result<Self, Self::Error> {
        Ok(Self {
            id: object.id.ok_or("a task needs `id`")?,
            context_id: object.context_id.unwrap_or_default(),
            status: object.status.ok_or("a task needs `status`")?.into(),
            artifacts: object.artifacts.into_iter().map(Into::into).collect(),
            history: object.history.into_iter().map(Into::into).collect(),
            metadata: object.metadata,
        })
    }
}

impl From<&crate::Message> for Object {
    fn from(message: &crate::Message) -> Self {
        Self {
            kind: Some(Kind::Message),
            message_id: Some(message.message_id.clone()),
            task_id: message.task_id.clone(),
            context_id: message.context_id.clone(),
            role: match message.role {
                crate::Role::Unspecified => None,
                crate::Role::User => Some(Role::User),
                crate::Role::Agent => Some(Role::Agent),
            },
            parts: Some(message.parts.iter().cloned().map(Part).collect()),
            metadata: message.metadata.clone(),
            extensions: message.extensions.clone(),
            reference_task_ids: message.reference_task_ids.clone(),
            ..Self::default()
        }
    }
}

impl From<Object> for crate::Message {
    fn from(object: Object) -> Self {
        Self {
            message_id: object.message_id.unwrap_or_default(),
            context_id: object.context_id.filter(|id| !id.is_empty()),
            task_id: object.task_id.filter(|id| !id.is_empty()),
            role: match object.role {
                None => crate::Role::Unspecified,
                Some(Role::User) => crate::Role::User,
                Some(Role::Agent) => crate::Role::Agent,
            },
            parts: object.parts.into_iter().flatten().map(|part| part.0).collect(),
            metadata: object.metadata,
            extensions: object.extensions,
            reference_task_ids: object.reference_task_ids,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    User,
    Agent,
}

#[derive(Serialize, Deserialize)]
struct Status {
    #[serde(with = "State")]
    state: TaskState,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Box<Object>>,
    #[serde(default, deserialize_with = "any_time", skip_serializing_if = "Option::is_none")]
    timestamp: Option<Timestamp>,
}

impl From<&crate::TaskStatus> for Status {
    fn from(status: &crate::TaskStatus) -> Self {
        let message = status.message.as_deref().map(|message| Box::new(message.into()));
        Self { state: status.state, message, timestamp: status.timestamp }
    }
}

impl From<Status> for crate::TaskStatus {
    fn from(status: Status) -> Self {
        let message = status.message.map(|message| Box::new((*message).into()));
        Self { state: status.state, message, timestamp: status.timestamp }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "TaskState", rename_all = "kebab-case")]
enum State {
    #[serde(rename = "unknown")]
    Unspecified,
    Submitted,
    Working,
    Completed,
    Failed,
    Canceled,
    InputRequired,
    Rejected,
    AuthRequired,
}

/// 0.3 allows any ISO 8601 time. One without an offset names no instant, so it is left unset.
fn any_time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    Ok(Option::<Text>::deserialize(deserializer)?.and_then(|text| text.parse().ok()))
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Artifact {
    #[serde(alias = "artifact_id")]
    artifact_id: ArtifactId,
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    name: Option<Text>,
    #[serde(deserialize_with = "unless_default", skip_serializing_if = "Option::is_none")]
    description: Option<Text>,
    #[serde(deserialize_with = "or_default")]
    parts: Vec<Part>,
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    metadata: Metadata,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "is_default")]
    extensions: Vec<Text>,
}

impl From<&crate::Artifact> for Artifact {
    fn from(artifact: &crate::Artifact) -> Self {
        let crate::Artifact { artifact_id, name, description, parts, metadata, extensions } =
            artifact.clone();
        let parts = parts.into_iter().map(Part).collect();
        Self { artifact_id, name, description, parts, metadata, extensions }
    }
}

impl From<Artifact> for crate::Artifact {
    fn from(artifact: Artifact) -> Self {
        let Artifact { artifact_id, name, description, parts, metadata, extensions } = artifact;
        let parts = parts.into_iter().map(|part| part.0).collect();
        Self { artifact_id, name, description, parts, metadata, extensions }
    }
}
