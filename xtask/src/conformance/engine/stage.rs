//! The agents and the host of one case, acting as scripted and noting what reaches them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{
    A2aApi, A2aError, AgentCard, CallContext, CancelTaskRequest, ContextId, ErrorKind, EventStream,
    GetTaskRequest, Json, Operation, PeerReport, SendMessageRequest, SendMessageResponse,
    StreamResponse, Task, TaskId, TaskState, TaskStatus,
};
use a2a_t_core::{Extension, NegotiationContext};
use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use workflow_engine::psop::TaskInput;
use workflow_engine::{
    CallbackError, ControlPoint, EngineClient, MessageContent, NegotiationReply,
    NegotiationRequest, RouteDecision, RouteRequest, TaskRequest, TaskResult,
};

use super::case::{CallbackFault, Case, Local, Route, Script};

/// A task's key is also the text that is sent for it, and its id at the agent.
pub(super) struct Stage {
    case: Arc<Case>,
    seen: Mutex<HashMap<String, Seen>>,
}

/// What happened to one task, under the names that cases use.
#[derive(Clone, Default, Serialize)]
pub(super) struct Seen {
    upstream: Vec<String>,
    input: Option<TaskInput>,
    sends: usize,
    negotiations: usize,
    cancelled: bool,
    polls: usize,
    context: ContextId,
}

impl Stage {
    pub(super) fn new(case: Arc<Case>) -> Arc<Self> {
        Arc::new(Self { case, seen: Mutex::default() })
    }

    pub(super) fn client(self: &Arc<Self>) -> anyhow::Result<EngineClient> {
        let mut client = EngineClient::builder().poll_interval(Duration::from_millis(100));
        for name in &self.case.agents {
            let mut card = AgentCard::new(name, "").with_extension(Extension::Negotiation.uri());
            card.capabilities.streaming = Some(true);
            client = client.agent(card, Arc::clone(self) as _);
        }
        if let Some(seconds) = self.case.config.send_timeout_seconds {
            client = client.task_timeout(Duration::from_secs(seconds));
        }
        if let Some(exchanges) = self.case.config.max_negotiation_exchanges {
            client = client.max_negotiation_exchanges(exchanges);
        }
        Ok(client.build()?)
    }

    pub(super) fn seen(&self, key: &str) -> Seen {
        self.note(key, |seen| seen.clone())
    }

    fn note<T>(&self, key: &str, change: impl FnOnce(&mut Seen) -> T) -> T {
        change(self.seen.lock().entry(key.into()).or_default())
    }

    fn implements(&self, callback: &str) -> Result<(), CallbackError> {
        let is_missing = self.case.missing_callbacks.iter().any(|name| name == callback);
        if is_missing { Err(CallbackError::Missing) } else { Ok(()) }
    }

    fn begin(&self, request: &TaskRequest) -> Result<&Script, CallbackError> {
        let input = &request.workflow_input;
        if input.runtime_intent != self.case.runtime_intent.as_str() {
            return Err(CallbackError::business("intent.lost", "the intent did not arrive"));
        }
        self.note(&key_of(request), |seen| {
            seen.upstream =
                input.upstream_results.iter().map(|it| it.step_name.to_string()).collect();
            seen.input = Some(request.input.clone());
        });
        let script = self.case.tasks.get(&key_of(request)).ok_or_else(unscripted)?;
        match &script.callback {
            Some(CallbackFault::Error(text)) => Err(CallbackError::other(text)),
            Some(CallbackFault::BusinessFailure(failure)) => Err(failure.clone().into()),
            None => Ok(script),
        }
    }

    fn fill<T: DeserializeOwned>(&self, key: &str, template: &Json) -> Result<T, A2aError> {
        let text =
            template.get().replace("$TASK", key).replace("$CONTEXT", &self.seen(key).context);
        serde_json::from_str(&text).map_err(A2aError::internal)
    }

    fn script(&self, key: &str) -> Result<&Script, A2aError> {
        self.case.tasks.get(key).ok_or_else(|| A2aError::task_not_found(&TaskId::from(key)))
    }
}

#[async_trait]
impl ControlPoint for Stage {
    async fn on_task(&self, request: TaskRequest) -> Result<MessageContent, CallbackError> {
        self.implements("on_task")?;
        let content = MessageContent::text(key_of(&request));
        Ok(if self.begin(&request)?.activate_negotiation {
            content.with_extension(Extension::Negotiation.uri())
        } else {
            content
        })
    }

    async fn on_self_task(&self, request: TaskRequest) -> Result<TaskResult, CallbackError> {
        self.implements("on_self_task")?;
        Ok(match self.begin(&request)?.local.as_ref().ok_or_else(unscripted)? {
            Local::Outputs(outputs) => TaskResult::success(outputs.clone()),
            Local::Failure(failure) => failure.clone().into(),
        })
    }

    async fn on_route(&self, request: RouteRequest) -> Result<RouteDecision, CallbackError> {
        self.implements("on_route")?;
        match self.case.routes.get(&format!("{}->{}", request.step_name, request.next_step)) {
            Some(Route::Allow) => Ok(RouteDecision::allow("scripted")),
            Some(Route::Deny) => Ok(RouteDecision::deny("scripted")),
            Some(Route::Error) => Err(CallbackError::other("scripted")),
            None => Err(unscripted()),
        }
    }

    async fn on_negotiation(
        &self,
        request: NegotiationRequest,
    ) -> Result<NegotiationReply, CallbackError> {
        self.implements("on_negotiation")?;
        let key = key_of(&request.task);
        let turn = self.note(&key, |seen| count(&mut seen.negotiations));
        let script = self.case.tasks.get(&key).and_then(|task| task.negotiation.get(turn));
        let script = script.ok_or_else(unscripted)?;
        if let Some(stop) = &script.stop {
            return Ok(NegotiationReply::Stop {
                code: (&stop.code).into(),
                reason: (&stop.reason).into(),
            });
        }
        let mut context = request.proposal.context().stamped(script.send.ok_or_else(unscripted)?);
        context.round += script.round_offset;
        let uri = Extension::Negotiation.uri();
        let reply = MessageContent::text(key).with_extension(uri);
        let reply = reply.with_metadata(uri, Json::string("the reply"));
        Ok(NegotiationReply::Send(reply.with_metadata(NegotiationContext::KEY, context.to_json())))
    }
}

#[async_trait]
impl A2aApi for Stage {
    async fn send_message(
        &self,
        _: CallContext,
        _: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        Err(Operation::SendMessage.unsupported())
    }

    async fn send_streaming_message(
        &self,
        _: CallContext,
        request: SendMessageRequest,
    ) -> Result<EventStream, A2aError> {
        let key = request.message.text();
        let turn = self.note(&key, |seen| {
            seen.context = request.message.context_id.unwrap_or_default();
            count(&mut seen.sends)
        });
        let reply = self.script(&key)?.replies.get(turn);
        let reply = reply.ok_or_else(|| A2aError::internal("one send too many"))?;
        if let Some(error) = &reply.error {
            let kind = ErrorKind::from_reason(&error.reason).unwrap_or(ErrorKind::Unknown);
            return Err(A2aError::new(kind, "scripted").with_peer_report(PeerReport {
                http_status: Some(error.http_status),
                status: Some(error.status.clone()),
                reason: Some(error.reason.clone()),
                ..PeerReport::default()
            }));
        }
        let Some(events) = &reply.events else { return Ok(stream::pending().boxed()) };
        Ok(stream::iter(self.fill::<Vec<StreamResponse>>(&key, events)?).map(Ok).boxed())
    }

    async fn get_task(&self, _: CallContext, request: GetTaskRequest) -> Result<Task, A2aError> {
        let turn = self.note(&request.id, |seen| count(&mut seen.polls));
        let polls = &self.script(&request.id)?.polls;
        let poll = polls.get(turn).or(polls.last());
        self.fill(&request.id, poll.ok_or_else(|| A2aError::task_not_found(&request.id))?)
    }

    async fn cancel_task(
        &self,
        _: CallContext,
        request: CancelTaskRequest,
    ) -> Result<Task, A2aError> {
        self.note(&request.id, |seen| seen.cancelled = true);
        Ok(Task { id: request.id, status: TaskStatus::now(TaskState::Canceled), ..Task::default() })
    }
}

fn key_of(request: &TaskRequest) -> String {
    format!("{}#{}", request.step_name, request.subtask_index)
}

/// Adds one, and returns the count before.
fn count(counter: &mut usize) -> usize {
    *counter += 1;
    *counter - 1
}

fn unscripted() -> CallbackError {
    CallbackError::business("case.unscripted", "the case does not script this call")
}
