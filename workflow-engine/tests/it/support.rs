//! Workflows, hosts and agents that the tests share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use a2a_mock::{Mock, MockAgent, Script};
use a2a_spec::{
    A2aApi, A2aError, AgentCard, CallContext, CancelTaskRequest, Delivery, ErrorKind, EventStream,
    GetTaskRequest, Json, ListTasksRequest, ListTasksResponse, Message, SendMessageRequest,
    SendMessageResponse, StreamResponse, SubscribeToTaskRequest, Task, TaskId, async_trait,
};
use futures_util::{StreamExt, stream};
use negotiation_t::{Extension, Item, Propose};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use workflow_engine::psop::{CheckedWorkflow, Step, Subtask, Workflow};
use workflow_engine::{
    Callbacks, ClientBuilder, EngineClient, Event, ExecutePsop, ExecutionResult, MessageContent,
    NegotiationReply, NegotiationRequest, Outcome, Question, RouteDecision, RunError, RunStream,
    TaskResult,
};

pub(crate) fn workflow(steps: impl IntoIterator<Item = Step>) -> CheckedWorkflow {
    steps.into_iter().fold(Workflow::new("test"), Workflow::step).check().expect("it is valid")
}

/// A step with one task for `agent`, described by the step's name.
pub(crate) fn remote(name: &str, agent: &str) -> Step {
    Step::new(name).task(Subtask::new(agent, name))
}

pub(crate) fn local(name: &str) -> Step {
    Step::self_loop(name).task(Subtask::new("host", name))
}

/// Sends each instruction with Negotiation-T, has a local task name its upstream steps, allows the
/// condition `yes`, and accepts proposals.
pub(crate) fn host() -> Callbacks {
    Callbacks::new()
        .on_task(|task| async move { Ok(negotiable(&task.instruction)) })
        .on_self_task(|task| async move {
            let upstream = task.workflow_input.upstream_results.iter();
            Ok(TaskResult::success(upstream.map(|step| Json::string(&step.step_name))))
        })
        .on_route(|edge| async move {
            Ok(RouteDecision { allowed: edge.condition == "yes", reason: "the rule".into() })
        })
        .on_negotiation(|request| async move { Ok(accept(&request)) })
}

pub(crate) fn negotiable(text: &str) -> MessageContent {
    MessageContent::text(text).with_extension(Extension::Negotiation.uri())
}

pub(crate) fn accept(request: &NegotiationRequest) -> NegotiationReply {
    request.proposal.accept([("Port", "7")]).expect("the proposal asks for it").into()
}

/// An agent on the real server stack.
pub(crate) fn agent(name: &str, steps: impl IntoIterator<Item = a2a_mock::Step>) -> MockAgent {
    MockAgent::new(name).extension(Extension::Negotiation.uri()).steps(steps)
}

pub(crate) fn propose() -> a2a_mock::Step {
    a2a_mock::Step::propose(Propose::information([Item::named("Port")]))
}

pub(crate) fn mock(agents: impl IntoIterator<Item = MockAgent>) -> (Mock, EngineClient) {
    let mock = Mock::in_process(Script::new(agents));
    let client = client_of(&mock).build().expect("the cards are valid");
    (mock, client)
}

pub(crate) fn client_of(mock: &Mock) -> ClientBuilder {
    EngineClient::builder().cards(mock.cards(), &mock.connector())
}

pub(crate) fn no_agents() -> EngineClient {
    EngineClient::builder().build().expect("the defaults are valid")
}

pub(crate) fn finished(outcome: Result<Outcome, RunError>) -> Arc<ExecutionResult> {
    match outcome {
        Ok(Outcome::Finished(result)) => result,
        other => panic!("the run did not finish: {other:?}"),
    }
}

pub(crate) fn parked(outcome: Result<Outcome, RunError>) -> Vec<Question> {
    match outcome {
        Ok(Outcome::Parked(questions)) => questions,
        other => panic!("the run did not park: {other:?}"),
    }
}

pub(crate) async fn observed(run: ExecutePsop) -> (Arc<ExecutionResult>, Vec<Value>) {
    let mut run = run.stream().await.expect("the run starts");
    let events = as_json(&(&mut run).collect::<Vec<_>>().await);
    (finished(run.outcome().await), events)
}

/// Reads up to the next event of this name.
pub(crate) async fn next_event(run: &mut RunStream, name: &str) -> Event {
    let mut named = run.filter(|event| std::future::ready(event.name() == name));
    named.next().await.unwrap_or_else(|| panic!("no {name} came"))
}

pub(crate) fn as_json(events: &[Event]) -> Vec<Value> {
    serde_json::from_str(&serde_json::to_string(events).expect("events serialise")).expect("JSON")
}

pub(crate) fn names(events: &[Value]) -> Vec<&str> {
    events.iter().filter_map(|event| event["type"].as_str()).collect()
}

/// The outputs of the task that is named like its step.
pub(crate) fn outputs(result: &ExecutionResult, step: &str) -> Value {
    json!(result.step_outputs[step][step])
}

/// An agent that says exactly what it is told, whether or not the protocol allows it.
#[derive(Default)]
pub(crate) struct Puppet {
    /// One for each send, and then for each subscription.
    replies: Mutex<VecDeque<Vec<Beat>>>,
    /// One for each read of the task. The last repeats.
    polls: Mutex<VecDeque<Beat>>,
    cancel: Mutex<Option<Beat>>,
    pub(crate) sent: Mutex<Vec<(CallContext, SendMessageRequest)>>,
    pub(crate) cancelled: Mutex<Vec<TaskId>>,
}

#[derive(Clone)]
pub(crate) enum Beat {
    /// With `$CONTEXT` for the context of the last message.
    Say(Value),
    Fail(A2aError),
    Pause(Duration),
}

impl Puppet {
    pub(crate) fn new(replies: impl IntoIterator<Item = Vec<Beat>>) -> Arc<Self> {
        Arc::new(Self { replies: Mutex::new(replies.into_iter().collect()), ..Self::default() })
    }

    pub(crate) fn polled(self: Arc<Self>, polls: impl IntoIterator<Item = Beat>) -> Arc<Self> {
        self.polls.lock().extend(polls);
        self
    }

    pub(crate) fn cancel_gives(self: Arc<Self>, answer: Beat) -> Arc<Self> {
        *self.cancel.lock() = Some(answer);
        self
    }

    /// Replaces what is left of the script.
    pub(crate) fn then(
        &self,
        replies: impl IntoIterator<Item = Vec<Beat>>,
        polls: impl IntoIterator<Item = Beat>,
    ) {
        *self.replies.lock() = replies.into_iter().collect();
        *self.polls.lock() = polls.into_iter().collect();
    }

    pub(crate) fn card() -> AgentCard {
        let mut card = AgentCard::new("puppet", "").with_extension(Extension::Negotiation.uri());
        card.capabilities.streaming = Some(true);
        card
    }

    pub(crate) fn builder(self: &Arc<Self>) -> ClientBuilder {
        EngineClient::builder().agent(Self::card(), Arc::clone(self) as _)
    }

    pub(crate) fn client(self: &Arc<Self>) -> EngineClient {
        self.builder().build().expect("the card is valid")
    }

    pub(crate) fn messages(&self) -> Vec<Message> {
        self.sent.lock().iter().map(|(_, request)| request.message.clone()).collect()
    }

    fn context(&self) -> String {
        self.messages().pop().and_then(|it| it.context_id).unwrap_or_default().to_string()
    }

    fn reply(&self) -> Result<EventStream, A2aError> {
        let beats = self.replies.lock().pop_front();
        let beats =
            beats.ok_or_else(|| A2aError::new(ErrorKind::UnsupportedOperation, "no more"))?;
        let context = self.context();
        Ok(stream::iter(beats).filter_map(move |beat| beat.play(context.clone())).boxed())
    }
}

impl Beat {
    async fn play<T: DeserializeOwned>(self, context: String) -> Option<Result<T, A2aError>> {
        match self {
            Self::Say(item) => {
                let text = item.to_string().replace("$CONTEXT", &context);
                Some(Ok(serde_json::from_str(&text).expect("the item is well formed")))
            }
            Self::Fail(error) => Some(Err(error)),
            Self::Pause(time) => {
                tokio::time::sleep(time).await;
                None
            }
        }
    }
}

#[async_trait]
impl A2aApi for Puppet {
    async fn send_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        match self.send_streaming_message(call, request).await?.next().await {
            Some(Ok(StreamResponse::Task(task))) => Ok(SendMessageResponse::Task(task)),
            other => panic!("a unary send is answered with a task here, not {other:?}"),
        }
    }

    async fn send_streaming_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<EventStream, A2aError> {
        self.sent.lock().push((call, request));
        self.reply()
    }

    async fn subscribe_to_task(
        &self,
        _: CallContext,
        _: SubscribeToTaskRequest,
    ) -> Result<EventStream, A2aError> {
        self.reply()
    }

    async fn get_task(&self, _: CallContext, request: GetTaskRequest) -> Result<Task, A2aError> {
        let beat = {
            let mut polls = self.polls.lock();
            if polls.len() > 1 { polls.pop_front() } else { polls.front().cloned() }
        };
        let beat = beat.ok_or_else(|| A2aError::task_not_found(&request.id))?;
        beat.play(self.context()).await.expect("a poll does not pause")
    }

    async fn list_tasks(
        &self,
        call: CallContext,
        _: ListTasksRequest,
    ) -> Result<ListTasksResponse, A2aError> {
        let tasks = Vec::from_iter(self.get_task(call, GetTaskRequest::new("t")).await);
        Ok(ListTasksResponse { tasks, ..ListTasksResponse::default() })
    }

    async fn cancel_task(
        &self,
        _: CallContext,
        request: CancelTaskRequest,
    ) -> Result<Task, A2aError> {
        self.cancelled.lock().push(request.id);
        let answer = self.cancel.lock().clone().unwrap_or_else(|| task("CANCELED"));
        match answer.play(self.context()).await {
            Some(answer) => answer,
            None => task("CANCELED").play(self.context()).await.expect("it is no pause"),
        }
    }
}

/// The task `t` in a state such as `WORKING`.
pub(crate) fn task(state: &str) -> Beat {
    task_with(state, Value::Null, Value::Null)
}

pub(crate) fn completed(text: &str) -> Beat {
    task_with("COMPLETED", Value::Null, json!([{ "artifactId": "a", "parts": [{ "text": text }] }]))
}

pub(crate) fn task_with(state: &str, message: Value, artifacts: Value) -> Beat {
    let status = json!({ "state": format!("TASK_STATE_{state}"), "message": message });
    Beat::Say(
        json!({ "id": "t", "contextId": "$CONTEXT", "status": status, "artifacts": artifacts }),
    )
}

pub(crate) fn says(text: &str, metadata: Value) -> Value {
    json!({ "messageId": "m", "role": "ROLE_AGENT", "parts": [{ "text": text }], "metadata": metadata })
}

pub(crate) fn hang() -> Beat {
    Beat::Pause(Duration::from_secs(1 << 24))
}

pub(crate) fn connection_error(delivery: Delivery) -> Beat {
    Beat::Fail(A2aError::new(ErrorKind::Connection, "connection reset").with_delivery(delivery))
}
