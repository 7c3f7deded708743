//! Assembles the items of one response into its result.

use std::sync::Arc;

use a2a_spec::{
    Artifact, Content, Json, Message, MessageId, Metadata, Part, StreamResponse, Task, TaskFold,
    TaskState, TaskStatus, redact,
};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Failure, ReceivedMessage};

/// An agent's final response to a task.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SendMessageResult {
    /// The text of the artifacts, or else of the messages.
    pub text: String,
    /// The remote task, unless the agent answered with bare messages.
    pub task: Option<Task>,
    /// The metadata of all levels, merged. `received_messages` keeps them apart.
    pub metadata: Metadata,
    /// One entry per bare message, then one for the task.
    pub received_messages: Arc<[ReceivedMessage]>,
    /// One value per text or data part of the result.
    pub outputs: Vec<Json>,
    /// Set when the agent failed, cancelled or rejected the task.
    pub failure: Option<Failure>,
}

impl SendMessageResult {
    /// The state of the remote task.
    pub fn task_state(&self) -> Option<TaskState> {
        self.task.as_ref().map(|task| task.status.state)
    }
}

/// What has arrived in answer to one message.
#[derive(Clone, Debug, Default)]
pub(crate) struct Response {
    messages: IndexMap<MessageId, Message>,
    task: Option<TaskFold>,
}

impl Response {
    pub(crate) fn apply(&mut self, item: StreamResponse) {
        match item {
            StreamResponse::Message(message) => {
                self.messages.insert(message.message_id.clone(), message);
            }
            StreamResponse::Task(task) => self.task = Some(TaskFold::new(task)),
            update => {
                let fold = self.task.get_or_insert_with(|| {
                    TaskFold::new(Task {
                        id: update.task_id().cloned().unwrap_or_default(),
                        context_id: update.context_id().cloned().unwrap_or_default(),
                        ..Task::default()
                    })
                });
                fold.apply(update);
            }
        }
    }

    pub(crate) fn task(&self) -> Option<&Task> {
        self.task.as_ref().map(TaskFold::task)
    }

    /// The task's state, once an item has told it.
    pub(crate) fn state(&self) -> Option<TaskState> {
        self.task().map(|task| task.status.state).filter(|state| *state != TaskState::Unspecified)
    }

    /// The task as assembled so far.
    pub(crate) fn task_view(&self) -> ReceivedMessage {
        self.task().map_or_else(ReceivedMessage::default, |task| ReceivedMessage {
            message: task.status.message.as_deref().cloned().map(Into::into),
            task_metadata: task.metadata.clone(),
            artifacts: task.artifacts.clone(),
        })
    }

    /// One entry per bare message, then one for the task.
    pub(crate) fn received(&self) -> impl Iterator<Item = ReceivedMessage> {
        let messages = self.messages.values().cloned().map(ReceivedMessage::from);
        messages.chain(self.task.as_ref().map(|_| self.task_view()))
    }

    pub(crate) fn into_result(self) -> SendMessageResult {
        let failure = self.task().and_then(|task| failure_of(&task.status));
        let received_messages: Arc<[_]> = self.received().collect();
        let mut metadata = Metadata::new();
        for level in received_messages.iter().flat_map(ReceivedMessage::metadata_levels) {
            metadata.merge(level);
        }
        SendMessageResult {
            text: text(&received_messages),
            outputs: outputs(&received_messages, failure.is_none()),
            task: self.task.map(TaskFold::into_task),
            metadata,
            received_messages,
            failure,
        }
    }
}

/// Artifacts hide the message beside them, and a failed task's message is no output.
pub(crate) fn outputs(received: &[ReceivedMessage], succeeded: bool) -> Vec<Json> {
    let parts = received.iter().flat_map(|received| {
        let counts = succeeded && received.artifacts.is_empty();
        artifact_parts(received).chain(message_parts(received).filter(move |_| counts))
    });
    let value = |part: &Part| match &part.content {
        Content::Text(text) => Some(Json::string(text)),
        Content::Data(data) => Some(data.clone()),
        Content::Raw(_) | Content::Url(_) => None,
    };
    parts.filter_map(value).collect()
}

fn text(received: &[ReceivedMessage]) -> String {
    let text: String = received.iter().flat_map(artifact_parts).filter_map(Part::as_text).collect();
    if text.is_empty() {
        received.iter().flat_map(message_parts).filter_map(Part::as_text).collect()
    } else {
        text
    }
}

fn artifact_parts(received: &ReceivedMessage) -> impl Iterator<Item = &Part> {
    received.artifacts.iter().flat_map(|artifact| &artifact.parts)
}

fn message_parts(received: &ReceivedMessage) -> impl Iterator<Item = &Part> {
    received.message.iter().flat_map(|message| &message.parts)
}

/// The agent's own words go in the details, as `statusMessage`.
fn failure_of(status: &TaskStatus) -> Option<Failure> {
    let state = status.state;
    if !state.is_terminal() || state == TaskState::Completed {
        return None;
    }
    let failure =
        Failure::new(Failure::REMOTE_TASK_FAILED, format!("Agent returned state={state}"));
    let words = status.message.as_ref().map(|message| message.text()).unwrap_or_default();
    let words: String = redact(words.trim()).chars().take(MAX_STATUS_CHARS).collect();
    Some(match words.as_str() {
        "" => failure,
        words => failure.with_detail("statusMessage", Json::string(words)),
    })
}

/// Roughly the bytes that keeping `item` takes.
pub(crate) fn weight(item: &StreamResponse) -> usize {
    let of_message = |it: &Message| content_weight(&it.parts, &it.metadata);
    let of_status = |it: &TaskStatus| it.message.as_deref().map_or(0, of_message);
    let of_artifact = |it: &Artifact| content_weight(&it.parts, &it.metadata);
    let (content, metadata) = match item {
        StreamResponse::Message(message) => (of_message(message), &Metadata::new()),
        StreamResponse::StatusUpdate(it) => (of_status(&it.status), &it.metadata),
        StreamResponse::ArtifactUpdate(it) => (of_artifact(&it.artifact), &it.metadata),
        StreamResponse::Task(task) => {
            let artifacts = task.artifacts.iter().map(of_artifact);
            let listed: usize = artifacts.chain(task.history.iter().map(of_message)).sum();
            (of_status(&task.status) + listed, &task.metadata)
        }
    };
    ITEM_WEIGHT + content + content_weight(&[], metadata)
}

fn content_weight(parts: &[Part], metadata: &Metadata) -> usize {
    let payloads = parts.iter().map(|part| match &part.content {
        Content::Text(text) | Content::Url(text) => text.len(),
        Content::Data(data) => data.get().len(),
        Content::Raw(bytes) => bytes.len(),
    });
    let entries = parts.iter().flat_map(|part| part.metadata.iter()).chain(metadata.iter());
    let entries = entries.map(|(key, value)| key.len() + value.get().len());
    payloads.chain(entries).map(|bytes| bytes + PIECE_WEIGHT).sum()
}

/// Fixed, not measured, because replaying a journal must come to the same sums.
const ITEM_WEIGHT: usize = 128;
const PIECE_WEIGHT: usize = 64;
const MAX_STATUS_CHARS: usize = 2000;
