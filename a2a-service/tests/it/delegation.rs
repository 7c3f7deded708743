//! `delegate`: results, questions, failures and depth.

use std::sync::Arc;

use a2a_service::{Event, Invocation, Service};
use a2a_spec::{
    A2aApi, A2aError, CallContext, CancelTaskRequest, ErrorKind, EventStream, GetTaskRequest,
    Operation, SendMessageRequest, SendMessageResponse, SubscribeToTaskRequest, Task, TaskState,
    async_trait,
};
use futures_util::{StreamExt, stream};
use serde_json::json;

use crate::support::{
    PATH, Remote, Served, config, delegating, event, listener, parsed, script, text,
};

#[tokio::test]
async fn the_remote_gets_the_request_and_the_agent_gets_the_result() {
    let (served, remote) = Served::with_remote("{}").await;
    let work = event(
        "delegate",
        json!({ "intent": "book", "task_description": "Oslo", "target_agent": "air" }),
    );
    let body = json!({ "input": { "query": script([&[work, Event::answer("never read")]]), "n": 1 }, "stream": false });
    let reply =
        served.post(&format!("{PATH}?lang=en"), &[("x-user-id", "u1")], &body.to_string()).await;

    assert_eq!(reply.json()["answer"], r#"{"workflow_result":"booked Oslo"}"#);
    let mut data = remote.data(0);
    assert!(data["trace_id"].take().is_string());
    let inputs = json!({ "query": "Oslo", "intent": "book" });
    let expected = json!({
        "headers": { "x-user-id": "u1" }, "params": { "lang": "en" }, "trace_id": null, "agent_id": "air",
        "body": {
            "input": { "query": "Oslo", "intent": "book", "n": 1 },
            "custom_data": { "inputs": inputs }, "stream": true,
        },
        "target": { "conversation_id": "c", "type": "workflow", "intent": "book" },
    });
    assert_eq!(data, expected);
}

#[tokio::test]
async fn the_answer_to_a_question_reaches_the_remote_that_asked() {
    let (usual, other) = (Remote::start().await, Remote::start().await);
    let yaml = format!("remotes: {{air: '{}.well-known/agent-card.json'}}", other.url());
    let served = Served::puppet(Service::builder(config(&yaml, &usual))).await;

    let asked =
        served.say(&script([&[Event::delegate("ask").with_text("agent_key", "air")]])).await;
    assert_eq!(asked.shown(), ["thought: looking at ask", "interrupt_start: Which city?"]);
    assert_eq!(
        served.say("login").await.shown(),
        ["thought: looking at login", "interrupt_start: Log in"]
    );
    assert_eq!(served.tasks().await[0].status.state, TaskState::AuthRequired);
    served.say("Paris").await;

    assert_eq!(served.last_result(), json!({ "workflow_result": "booked Paris" }));
    assert_eq!(served.agent.runs.all()[1].query, "");
    let tasks = Vec::from_iter(other.seen.messages.all().into_iter().map(|(it, _)| it.task_id));
    assert_eq!(tasks, [tasks[0].clone(), tasks[0].clone(), tasks[0].clone()]);
    assert!(usual.seen.messages.all().is_empty());
    assert_eq!(served.tasks().await.len(), 1);
}

#[tokio::test]
async fn a_result_that_is_in_artifacts_keeps_those_from_before_a_question() {
    let (served, remote) = Served::with_remote("{}").await;
    remote.seen.gate.push(());
    served.say(&delegating("ask")).await;
    served.say("draft").await;
    let whole = "looking at ask\nlooking at draft\nthe rest";
    assert_eq!(served.last_result()["workflow_result"], whole);
}

#[tokio::test]
async fn a_caller_may_name_the_remote_task_that_waits() {
    let (served, _remote) = Served::with_remote("{}").await;
    let ours = served.send(text(&delegating("ask")).with_context("c")).await.unwrap();
    let theirs = ours.metadata.get("remote_task_id").unwrap().as_string().unwrap();
    let ended = served.send(text("Paris").with_context("c").with_task(&*theirs)).await.unwrap();
    assert_eq!((&ended.id, ended.status.state), (&ours.id, TaskState::Completed));
}

#[tokio::test]
async fn a_failure_is_shown_once_and_the_agent_words_one_fallback() {
    let (served, _remote) = Served::with_remote("{}").await;
    let reply = served.say(&script([&[Event::delegate("fail")], &[Event::answer("Sorry")]])).await;
    assert_eq!(
        reply.shown(),
        ["thought: looking at fail", "failed: no seats", "final_answer_chunk: Sorry"]
    );
    assert_eq!(
        served.last_result(),
        json!({ "workflow_result": null, "error": "upstream_failed" })
    );
    assert_eq!(served.tasks().await[0].status.state, TaskState::Failed);

    let again = [Event::delegate("reject")];
    let error = r#"remote agent "versatile_adapter" ended as REJECTED: not my job"#;
    assert_eq!(served.ask(&script([&again[..]; 3])).await["error"], error);
    assert_eq!(served.agent.runs.all().len(), 2 + 2);

    let recovered =
        served.ask(&script([&[Event::delegate("fail")], &[Event::delegate("Oslo")]])).await;
    assert_eq!(recovered["success"], true);
}

#[tokio::test]
async fn a_delegation_past_its_deadline_fails_and_is_cancelled() {
    let (served, remote) = Served::with_remote("limits: {delegate_timeout_seconds: 0.2}").await;
    let error = r#"remote agent "versatile_adapter" did not finish within 0.2 s"#;
    assert_eq!(served.ask(&delegating("hold")).await["error"], error);
    remote.seen.cancels.reaches(1).await;
}

#[tokio::test]
async fn a_remote_that_is_down_or_unknown_fails_the_delegation() {
    let closed = listener().await.url();
    let served = Served::with(&format!("remotes: {{versatile_adapter: '{closed}'}}")).await;
    let error = r#"remote agent "versatile_adapter" cannot be reached"#;
    assert_eq!(served.ask(&delegating("Oslo")).await["error"], error);
    let unknown = script([&[Event::delegate("Oslo").with_text("agent_key", "rail")]]);
    assert_eq!(
        served.ask(&unknown).await["error"],
        r#"no remote agent named "rail" is configured"#
    );
}

/// Cuts the stream of a send after two items, or does not stream at all.
struct Flaky {
    inner: Arc<dyn A2aApi>,
    streams: bool,
    subscribes: bool,
}

#[async_trait]
impl A2aApi for Flaky {
    async fn send_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        self.inner.send_message(call, request).await
    }

    async fn send_streaming_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<EventStream, A2aError> {
        if !self.streams {
            return Err(Operation::SendStreamingMessage.unsupported());
        }
        let cut = stream::iter([Err(A2aError::new(ErrorKind::Unavailable, "cut"))]);
        Ok(self.inner.send_streaming_message(call, request).await?.take(2).chain(cut).boxed())
    }

    async fn subscribe_to_task(
        &self,
        call: CallContext,
        request: SubscribeToTaskRequest,
    ) -> Result<EventStream, A2aError> {
        if !self.subscribes {
            return Err(Operation::SubscribeToTask.unsupported());
        }
        self.inner.subscribe_to_task(call, request).await
    }

    async fn get_task(&self, call: CallContext, request: GetTaskRequest) -> Result<Task, A2aError> {
        self.inner.get_task(call, request).await
    }

    async fn cancel_task(
        &self,
        call: CallContext,
        request: CancelTaskRequest,
    ) -> Result<Task, A2aError> {
        self.inner.cancel_task(call, request).await
    }
}

#[tokio::test]
async fn a_broken_stream_is_followed_without_sending_or_showing_anything_twice() {
    for (streams, subscribes) in [(true, true), (true, false), (false, false)] {
        let remote = Remote::behind(|inner| Arc::new(Flaky { inner, streams, subscribes })).await;
        let served = Served::puppet(Service::builder(config("{}", &remote))).await;
        let release = async {
            served.task_when(|task| task.artifacts.len() > 1).await;
            remote.seen.gate.push(());
        };
        let query = script([&[Event::delegate("hold")], &[]]);
        let (reply, ()) = tokio::join!(served.say(&query), release);

        assert_eq!(reply.shown(), ["thought: looking at hold", "thought: released"]);
        assert_eq!(served.last_result(), json!({ "workflow_result": "booked hold" }));
        assert_eq!(remote.seen.messages.all().len(), 1);
    }
}

#[tokio::test]
async fn a_remote_that_stays_away_fails_the_delegation() {
    let (served, remote) = Served::with_remote("limits: {reconnect_timeout_seconds: 0.2}").await;
    let vanish = async {
        served.task_when(|task| task.metadata.contains_key("remote_task_id")).await;
        drop(remote);
    };
    let query = delegating("hold");
    let (reply, ()) = tokio::join!(served.ask(&query), vanish);
    assert_eq!(reply["error"], r#"remote agent "versatile_adapter" cannot be reached"#);
    assert_eq!(served.tasks().await[0].status.state, TaskState::Failed);
}

#[tokio::test]
async fn the_route_config_decides_what_a_remote_state_means() {
    let remote = Remote::start().await;
    let routes =
        "profiles: {Desk: {remote_agent: {terminal_frame_types: [CONTROL_INPUT_REQUIRED]}}}";
    let builder =
        Service::builder(config("card: {name: Desk}", &remote)).route_config(parsed(routes));
    let served = Served::puppet(builder).await;

    served.say(&delegating("ask")).await;
    assert_eq!(
        served.last_result(),
        json!({ "content": "Which city?", "state": "INPUT_REQUIRED" })
    );
    remote.seen.cancels.reaches(1).await;

    assert_eq!(served.ask(&delegating("Oslo")).await["answer"], "booked Oslo");
    assert_eq!(served.agent.runs.all().len(), 2 + 1);
}

#[tokio::test]
async fn an_agent_that_keeps_delegating_is_stopped() {
    let remote = Remote::start().await;
    for kind in ["delegate", "sub_agent_dispatch", "multi_delegate"] {
        let restless = move |_: Invocation| {
            stream::iter([Ok(Event::text(kind, "").with_text("task_description", "x"))])
        };
        let builder =
            Service::builder(config("{}", &remote)).route_config(parsed("max_cascade_depth: 4"));
        let served = Served::start(builder.agent(restless)).await;
        assert_eq!(
            served.ask("go").await["error"],
            "delegation refused: max_cascade_depth (4) was reached"
        );
    }
    assert_eq!(remote.seen.messages.all().len(), 4);
}

#[tokio::test]
async fn a_remote_that_answers_at_once_costs_no_write_of_its_own() {
    use futures_util::TryStreamExt;

    let echo = a2a_server::AgentServer::new(a2a_spec::AgentCard::new("Echo", ""), a2a_server::Echo);
    let builder = a2a_service::Service::builder(Default::default()).remote("echo", echo.api());
    let api = builder.build().await.unwrap().api();
    let request = a2a_spec::SendMessageRequest::new(crate::support::text("hi"));
    let items = api.send_streaming_message(a2a_spec::CallContext::new(), request).await.unwrap();
    let states: Vec<_> = items.map_ok(|item| item.state()).try_collect().await.unwrap();

    use a2a_spec::TaskState::{Completed, Submitted, Working};
    assert_eq!(states, [Some(Submitted), Some(Working), None, Some(Completed)]);
}
