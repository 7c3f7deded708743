//! The events that agents produce and the dispatcher routes.

use std::borrow::Cow;

use a2a_spec::{Artifact, Json, JsonError, Message, Metadata, Text};
use schemars::JsonSchema;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use crate::object::Object;

/// One thing that an agent says or asks for: `{"type": ..., "data": {...}}`.
///
/// Types are an open set. The service acts on those in [`kind`] and shows the rest to the caller.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// What sort of event it is, such as `think_chunk`.
    #[serde(rename = "type")]
    pub kind: Text,
    /// Its members. `content` is the text for people.
    #[serde(default)]
    pub data: Metadata,
}

impl Event {
    /// An event without members.
    pub fn new(kind: impl Into<Text>) -> Self {
        Self { kind: kind.into(), data: Metadata::new() }
    }

    /// An event whose `content` is `text`.
    pub fn text(kind: impl Into<Text>, text: &str) -> Self {
        Self::new(kind).with_text("content", text)
    }

    /// The whole answer to the caller's question.
    pub fn answer(text: &str) -> Self {
        Self::text(kind::FINAL_ANSWER_CHUNK, text)
    }

    /// Hands `task_description` to a remote agent: the default one, unless `agent_key` is added.
    pub fn delegate(task_description: &str) -> Self {
        Self::new(kind::DELEGATE).with_text("task_description", task_description)
    }

    /// Adds a member.
    #[must_use]
    pub fn with(mut self, name: &str, value: Json) -> Self {
        self.data.insert(name, value);
        self
    }

    /// Adds a member that is a string.
    #[must_use]
    pub fn with_text(self, name: &str, value: &str) -> Self {
        self.with(name, Json::string(value))
    }

    /// The `content` member as text; empty if there is none.
    pub fn content(&self) -> Cow<'_, str> {
        self.data.text("content").unwrap_or_default()
    }

    /// The type and the members as one object, as data parts hold them.
    pub(crate) fn flat(&self) -> Result<Json, JsonError> {
        Json::encode(&Flat(self))
    }
}

struct Flat<'a>(&'a Event);

impl Serialize for Flat<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("type", &self.0.kind)?;
        for (name, value) in self.0.data.iter().filter(|(name, _)| *name != "type") {
            object.serialize_entry(name, value)?;
        }
        object.end()
    }
}

/// The event types that the service acts on or makes.
pub mod kind {
    /// The caller's message.
    pub const REQUEST: &str = "request";
    /// Takes up the delegation of a turn whose process died.
    pub const RECOVER: &str = "recover";
    /// Hands one task to a remote agent, which may ask the caller questions.
    pub const DELEGATE: &str = "delegate";
    /// Runs sub-agents side by side.
    pub const SUB_AGENT_DISPATCH: &str = "sub_agent_dispatch";
    /// Runs remote workflows side by side.
    pub const MULTI_DELEGATE: &str = "multi_delegate";
    pub(crate) const DELEGATIONS: [&str; 3] = [DELEGATE, SUB_AGENT_DISPATCH, MULTI_DELEGATE];
    /// Ends the turn with a question.
    pub const INPUT_REQUIRED: &str = "input_required";
    /// Ends the turn with a request for credentials.
    pub const AUTH_REQUIRED: &str = "auth_required";
    /// Ends the task as failed.
    pub const FAILED: &str = "failed";
    /// Starts or ends the service's heartbeats.
    pub const HEARTBEAT: &str = "heartbeat";
    /// A tool call, which counts as a step.
    pub const TOOL_START: &str = "tool_start";
    /// The whole answer.
    pub const FINAL_ANSWER_CHUNK: &str = "final_answer_chunk";
    /// The end of the answer, which stands in for it when no chunk came.
    pub const FINAL_ANSWER_END: &str = "final_answer_end";
    /// The service's note of a step.
    pub const STEP: &str = "planning_execution_process";
    /// Progress of one parallel branch.
    pub const SUB_TASK: &str = "sub_task";
    /// A frame of a remote workflow.
    pub const WORKFLOW_FRAME: &str = "versatile_proxy";
    /// Content that names no type.
    pub const THOUGHT: &str = "thought";
    /// An artifact of a remote agent.
    pub const ARTIFACT: &str = "artifact";
}

/// An event with its origin: what the dispatcher routes and handlers receive.
///
/// | Source | Type | Members |
/// |---|---|---|
/// | Requester | `request` | None: see [`Turn::request`](crate::Turn::request) |
/// | Requester | `recover` | None: the turn's process died during a delegation |
/// | Local agent | The agent's own | The agent's own |
/// | Remote agent | `artifact` | None: see [`artifact`](Self::artifact) |
/// | Remote agent | A state, such as `COMPLETED` | `content`, `cascade_result` |
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NormalizedEvent {
    /// Where it came from.
    pub source: Party,
    /// Its type and members.
    pub event: Event,
    /// The frame type of a remote event, in place of the one that the route config gives it.
    pub frame_type: Option<Text>,
    /// The chunk behind a remote `artifact` event.
    pub artifact: Option<Box<Chunk>>,
    /// What the remote agent said with its state.
    pub message: Option<Box<Message>>,
}

impl NormalizedEvent {
    /// An event from `source`.
    pub fn new(source: Party, event: Event) -> Self {
        Self { source, event, frame_type: None, artifact: None, message: None }
    }

    /// The event's type.
    pub fn kind(&self) -> &str {
        &self.event.kind
    }
}

/// An artifact, or more parts for one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// The id and the parts.
    pub artifact: Artifact,
    /// Whether the parts extend the artifact instead of replacing it.
    pub append: bool,
    /// Whether the artifact is now complete.
    pub last: bool,
}

/// One of the three sides of a turn. Each is a source of events and has a handler.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Party {
    /// The caller.
    Requester,
    /// The agent at this node.
    LocalAgent,
    /// An agent elsewhere.
    RemoteAgent,
}

impl Party {
    pub(crate) const ALL: [Self; 3] = [Self::Requester, Self::LocalAgent, Self::RemoteAgent];

    /// The name in the route config.
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Requester => "requester",
            Self::LocalAgent => "local_agent",
            Self::RemoteAgent => "remote_agent",
        }
    }
}

/// Picks the answer out of a turn's events.
#[derive(Debug, Default)]
pub(crate) struct Answer {
    chunk: Option<String>,
    end: Option<String>,
}

impl Answer {
    pub(crate) fn observe(&mut self, event: &Event) {
        let slot = match event.kind.as_str() {
            kind::FINAL_ANSWER_CHUNK => &mut self.chunk,
            kind::FINAL_ANSWER_END => &mut self.end,
            _ => return,
        };
        if let Some(content) = event.data.text("content") {
            *slot = Some(content.into_owned());
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.chunk.is_none() && self.end.is_none()
    }

    pub(crate) fn take(&mut self) -> Option<String> {
        let Self { chunk, end } = std::mem::take(self);
        chunk.or(end)
    }
}
