//! Vectors that drive the engine, and with it the host's machine, against a scripted agent.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{
    A2aApi, A2aError, AgentCard, Artifact, CallContext, CancelTaskRequest, ContextId,
    GetTaskRequest, Json, Message, Metadata, Part, SendMessageRequest, SendMessageResponse, Task,
    TaskId, TaskState, TaskStatus, async_trait,
};
use a2a_t_core::{Extension, NegotiationContext};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use workflow_engine::{
    CallbackError, EngineClient, Failure, MessageContent, NegotiationReply, SendMessageResult,
};

use super::same;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Flow {
    max_exchanges: u32,
    remote: VecDeque<Answer>,
    /// Each is a context to reply with, or `"stop"`.
    replies: VecDeque<Json>,
    #[serde(skip)]
    actions: Vec<&'static str>,
    #[serde(skip)]
    context_id: ContextId,
}

/// The agent's answer to a send or a poll, with a context at each level that has one.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    state: String,
    task_id: Option<TaskId>,
    message: Option<Json>,
    task: Option<Json>,
    artifact: Option<Json>,
}

pub(super) async fn run(flow: Flow, expect: &Value) -> anyhow::Result<()> {
    let mut card = AgentCard::new("Agent", "Scripted").with_extension(Extension::Negotiation.uri());
    card.capabilities.streaming = Some(false);
    let builder = EngineClient::builder()
        .max_negotiation_exchanges(flow.max_exchanges)
        .task_timeout(Duration::from_mins(1));
    let script = Arc::new(Script(Mutex::new(flow)));
    let client = builder.agent(card, script.clone()).build()?;

    let host = script.clone();
    let sending = client
        .send_task("Agent", activating())
        .negotiate(move |_| std::future::ready(host.reply()));
    let outcome = outcome_name(sending.await);
    same(json!({ "actions": script.0.lock().actions, "outcome": outcome }), expect)
}

/// The vectors' name for what the engine reports.
fn outcome_name(outcome: Result<SendMessageResult, Failure>) -> String {
    let (state, failure) = match outcome {
        Ok(result) => (result.task_state(), result.failure),
        Err(failure) => (None, Some(failure)),
    };
    let Some(Failure { code, details, .. }) = failure else { return "completed".into() };
    match (code.as_str(), state, details.get("reason").and_then(Json::as_string)) {
        (Failure::REMOTE_TASK_FAILED, Some(state), _) => {
            state.to_string().to_lowercase().replace("task_state_", "a2a.task_")
        }
        (Failure::EXECUTION_FAILED, _, Some(reason)) => reason.into(),
        (STOP_CODE, ..) => "stopped".into(),
        (code, ..) => code.into(),
    }
}

struct Script(Mutex<Flow>);

impl Script {
    fn reply(&self) -> Result<NegotiationReply, CallbackError> {
        let mut flow = self.0.lock();
        flow.actions.push("ask");
        let reply =
            flow.replies.pop_front().ok_or_else(|| CallbackError::other("no reply is left"))?;
        Ok(if reply.is_object() {
            NegotiationReply::Send(MessageContent { metadata: carrying(reply), ..activating() })
        } else {
            NegotiationReply::Stop { code: STOP_CODE.into(), reason: "the vector says so".into() }
        })
    }

    fn answer(&self, action: &'static str) -> Result<Task, A2aError> {
        let mut flow = self.0.lock();
        flow.actions.push(action);
        let answer =
            flow.remote.pop_front().ok_or_else(|| A2aError::internal("no answer is left"))?;
        let state = serde_json::from_value(format!("TASK_STATE_{}", answer.state).into());
        let label = || [Part::text("label")];
        let message =
            answer.message.map(|it| Message { metadata: carrying(it), ..Message::agent(label()) });
        let artifact =
            answer.artifact.map(|it| Artifact { metadata: carrying(it), ..Artifact::new(label()) });
        Ok(Task {
            id: answer.task_id.unwrap_or_else(|| "t-1".into()),
            context_id: flow.context_id.clone(),
            status: TaskStatus {
                message: message.map(Box::new),
                ..TaskStatus::now(state.map_err(A2aError::internal)?)
            },
            artifacts: Vec::from_iter(artifact),
            metadata: answer.task.map(carrying).unwrap_or_default(),
            ..Task::default()
        })
    }
}

#[async_trait]
impl A2aApi for Script {
    async fn send_message(
        &self,
        _: CallContext,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        self.0.lock().context_id = request.message.context_id.unwrap_or_default();
        self.answer("send").map(SendMessageResponse::Task)
    }

    async fn get_task(&self, _: CallContext, _: GetTaskRequest) -> Result<Task, A2aError> {
        self.answer("poll")
    }

    async fn cancel_task(
        &self,
        _: CallContext,
        request: CancelTaskRequest,
    ) -> Result<Task, A2aError> {
        let mut flow = self.0.lock();
        flow.actions.push("cancel");
        let (context_id, status) = (flow.context_id.clone(), TaskStatus::now(TaskState::Canceled));
        Ok(Task { id: request.id, context_id, status, ..Task::default() })
    }
}

fn activating() -> MessageContent {
    MessageContent::text("label").with_extension(Extension::Negotiation.uri())
}

fn carrying(context: Json) -> Metadata {
    Metadata::new()
        .with(Extension::Negotiation.uri(), Json::string("text"))
        .with(NegotiationContext::KEY, context)
}

const STOP_CODE: &str = "vector.stop";
