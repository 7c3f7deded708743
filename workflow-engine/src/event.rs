//! What a run reports as it goes.

use std::borrow::Cow;
use std::sync::Arc;

use a2a_spec::{ArtifactId, ContextId, MessageId, Metadata, Role, TaskId, TaskState, Text};
use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;
use uuid::Uuid;

use crate::{
    Answer, ExecutionResult, Failure, HistoryEntry, MessageContent, Moment, NegotiationReply,
    NegotiationRequest, Question, ReceivedMessage, SendMessageResult, StepOutputs, TaskStatus,
};

/// One event of a run. It serialises as `{"type", "data", "timestamp"}`.
#[derive(Clone, Debug)]
pub struct Event {
    /// Counts the run's events from 1, across resumptions.
    pub seq: u64,
    /// When it happened.
    pub at: Moment,
    /// The run's id.
    pub execution_id: Text,
    /// What happened.
    pub kind: EventKind,
}

impl Event {
    /// The event's `type`.
    pub fn name(&self) -> &'static str {
        self.kind.name()
    }
}

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let execution_id = (!self.kind.is_lifecycle()).then_some(&self.execution_id);
        let data = Data { execution_id, kind: &self.kind };
        let timestamp = self.at.since(Moment(0)).as_secs_f64();
        Wire { r#type: self.name(), data, timestamp }.serialize(serializer)
    }
}

/// One alternative per `type`, with the fields of its `data`.
impl JsonSchema for Event {
    fn schema_name() -> Cow<'static, str> {
        "Event".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let kinds = EventKind::json_schema(generator);
        let kinds = kinds.get("anyOf").and_then(|kinds| kinds.as_array());
        let mut by_name = IndexMap::<_, Vec<_>>::new();
        for (name, data) in EventKind::NAMES.iter().zip(kinds.into_iter().flatten()) {
            by_name.entry(name).or_default().push(data);
        }
        let alternatives = Vec::from_iter(by_name.into_iter().map(|(name, shapes)| {
            let data = match shapes[..] {
                [only] => only.clone(),
                _ => json!({ "anyOf": shapes }),
            };
            json!({ "title": name, "properties": { "type": { "const": name }, "data": data } })
        }));
        json_schema!({
            "description": "One event of a run.",
            "type": "object",
            "required": ["type", "data", "timestamp"],
            "properties": {
                "type": { "type": "string" },
                "data": { "type": "object", "properties": { "executionId": { "type": "string" } } },
                "timestamp": { "description": "Seconds since the Unix epoch.", "type": "number" },
            },
            "oneOf": alternatives,
        })
    }
}

#[derive(Serialize)]
struct Wire<'a> {
    r#type: &'static str,
    data: Data<'a>,
    timestamp: f64,
}

#[derive(Serialize)]
struct Data<'a> {
    #[serde(rename = "executionId", skip_serializing_if = "Option::is_none")]
    execution_id: Option<&'a Text>,
    #[serde(flatten)]
    kind: &'a EventKind,
}

/// Names a task of a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TaskRef {
    /// The step's name.
    pub step: Text,
    /// The agent's name.
    pub agent: Text,
    /// The subtask's description.
    pub task: Text,
    /// The subtask's position in its step.
    pub subtask_index: usize,
    /// The local id of the task.
    #[serde(rename = "taskId")]
    #[schemars(with = "String")]
    pub task_id: Uuid,
}

macro_rules! events {
    ($($(#[$doc:meta])* $kind:ident = $name:literal { $($fields:tt)* })*) => {
        /// What happened. The fields are the event's `data`.
        #[derive(Clone, Debug, Serialize, JsonSchema)]
        #[serde(untagged)]
        #[non_exhaustive]
        #[expect(missing_docs, reason = "each variant's line covers its fields")]
        pub enum EventKind {
            $(#[doc = concat!("`", $name, "`:")] $(#[$doc])* $kind { $($fields)* },)*
        }

        impl EventKind {
            const NAMES: &[&str] = &[$($name),*];

            /// The event's `type`.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$kind { .. } => $name,)* }
            }
        }
    };
}

events! {
    /// the run begins; its workflow's name and number of steps.
    Start = "start" { workflow: Text, steps: usize }
    /// a step begins.
    StepStart = "step_start" { step: Text }
    /// a task's callback is about to be called.
    TaskRequest = "task_request" { #[serde(flatten)] task: Arc<TaskRef> }
    /// a task began or ended.
    TaskStatusChanged = "task_status_changed" {
        #[serde(flatten)] task: Arc<TaskRef>,
        status: TaskStatus,
    }
    /// a task's result.
    TaskResponse = "task_response" { #[serde(flatten)] entry: HistoryEntry, success: bool }
    /// a step succeeded. Routing follows.
    StepComplete = "step_complete" { step: Text, results: StepOutputs }
    /// a step failed.
    StepFailed = "error" {
        step: Text,
        results: StepOutputs,
        error: Text,
        #[serde(rename = "errorCode")] error_code: Text,
    }
    /// an edge was decided, as were all of its step.
    RouteDecision = "route_decision" {
        step: Text,
        next: Text,
        condition: Text,
        conditional: bool,
        allowed: bool,
        reason: Text,
    }
    /// nothing is left to run, and an edge could not be decided.
    RouteFailed = "error" { error: Text }
    /// nothing is left to run.
    WorkflowComplete = "workflow_complete" { #[serde(flatten)] result: Arc<ExecutionResult> }
    /// a message is about to be sent.
    AgentRequest = "agent_request" {
        #[serde(flatten)] task: Arc<TaskRef>,
        content: MessageContent,
        context_id: ContextId,
        message_id: MessageId,
    }
    /// an agent streamed a status.
    AgentStatusUpdate = "agent_status_update" {
        #[serde(flatten)] task: Arc<TaskRef>,
        #[serde(rename = "task_id")] remote_task_id: TaskId,
        event_kind: &'static str,
        state: TaskState,
        is_final: bool,
        #[serde(default, skip_serializing_if = "String::is_empty")] text: String,
        #[serde(default, skip_serializing_if = "Metadata::is_empty")] metadata: Metadata,
    }
    /// an agent streamed an artifact or a chunk of one.
    AgentArtifactUpdate = "agent_artifact_update" {
        #[serde(flatten)] task: Arc<TaskRef>,
        #[serde(rename = "task_id")] remote_task_id: TaskId,
        event_kind: &'static str,
        artifact_id: ArtifactId,
        artifact_name: Text,
        text: String,
        append: bool,
        last_chunk: bool,
        #[serde(default, skip_serializing_if = "Metadata::is_empty")] metadata: Metadata,
    }
    /// an agent sent a bare message.
    AgentMessageEvent = "agent_message_event" {
        #[serde(flatten)] task: Arc<TaskRef>,
        role: Role,
        text: String,
        metadata: Metadata,
    }
    /// an agent's final response, as `response` (its text) and `receivedMessages`.
    AgentResponse = "agent_response" {
        #[serde(flatten)] task: Arc<TaskRef>,
        #[serde(flatten, serialize_with = "response_fields")]
        #[schemars(with = "ResponseFields<'static>")]
        response: Arc<SendMessageResult>,
    }
    /// an agent made a valid proposal. Exchanges count from 1.
    NegotiationRequest = "negotiation_request" {
        #[serde(flatten)] task: Arc<TaskRef>,
        request: Arc<NegotiationRequest>,
        exchange: u32,
    }
    /// a reply passed the checks and is about to be sent.
    NegotiationResolved = "negotiation_resolved" {
        #[serde(flatten)] task: Arc<TaskRef>,
        reply: NegotiationReply,
        exchange: u32,
    }
    /// a task failed on this side after an exchange had begun; the failure's code.
    NegotiationFailed = "negotiation_failed" {
        #[serde(flatten)] task: Arc<TaskRef>,
        exchange: u32,
        #[serde(rename = "errorType")] error_type: Text,
    }
    /// a task will be sent again, in this attempt, because of `cause`.
    TaskRetry = "task_retry" { #[serde(flatten)] task: Arc<TaskRef>, attempt: u32, cause: Failure }
    /// a remote task was not stopped: it may still be running, or had already completed.
    CleanupFailed = "cleanup_failed" {
        #[serde(flatten)] task: Arc<TaskRef>,
        context_id: ContextId,
        #[serde(rename = "task_id")] remote_task_id: Option<TaskId>,
        error: Text,
    }
    /// a branch waits for a person.
    QuestionAsked = "question_asked" { question: Arc<Question> }
    /// a person answered the question with this id.
    QuestionAnswered = "question_answered" { question: u32, answer: Box<Answer> }
    /// the question with this id no longer needs an answer.
    QuestionWithdrawn = "question_withdrawn" { question: u32 }
    /// all that is left waits for people, on this many questions.
    Parked = "parked" { questions: usize }
    /// a process took the run over.
    Resumed = "resumed" {}
    /// the failed tasks and routing start again.
    RetryFailed = "retry_failed" {}
    /// the run succeeded.
    Complete = "complete" { #[serde(flatten)] result: Arc<ExecutionResult> }
    /// the run failed or was cancelled.
    Failed = "error" { #[serde(flatten)] result: Arc<ExecutionResult> }
    /// the last event of a finished run.
    Close = "close" {}
}

impl EventKind {
    /// Whether this is one of the events that frame a run, which only
    /// [`ExecutePsop`](crate::ExecutePsop) reports.
    pub fn is_lifecycle(&self) -> bool {
        matches!(
            self,
            Self::Start { .. } | Self::Complete { .. } | Self::Failed { .. } | Self::Close {}
        )
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ResponseFields<'a> {
    response: &'a str,
    received_messages: &'a [ReceivedMessage],
}

fn response_fields<S: Serializer>(result: &SendMessageResult, to: S) -> Result<S::Ok, S::Error> {
    ResponseFields { response: &result.text, received_messages: &result.received_messages }
        .serialize(to)
}
