//! What a caller sees, which must not depend on the binding.

use std::sync::Arc;
use std::time::Duration;

use a2a_server::{AgentResult, AgentServer, Echo, Turn};
use a2a_spec::{
    A2aApi, A2aError, AgentExtension, AgentSkill, Artifact, CallContext, CancelTaskRequest,
    Connector, Delivery, ErrorKind, EventStream, FieldViolation, GetTaskRequest, Json,
    ListTasksRequest, Message, Metadata, Part, SendMessageRequest, SendMessageResponse,
    StreamResponse, Task, TaskState, TraceContext, async_trait,
};
use a2a_transport::A2aService;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;

use crate::support::*;

run_on!(every_binding:
    a_blocking_send_returns_every_kind_of_part,
    a_stream_brings_the_task_and_then_its_updates,
    an_agent_may_reply_without_a_task,
    a_paused_task_is_continued,
    a_burst_of_ten_thousand_chunks_arrives_whole_and_in_order,
    missing_capabilities_have_their_errors,
    a_required_extension_must_be_activated,
    the_context_reaches_the_agent,
    every_error_keeps_its_kind_and_details,
    awkward_task_ids_reach_the_server_unchanged,
);
run_on!(version_1: tasks_are_listed_with_filters, tenants_do_not_share_tasks);
run_on!(the_wire:
    the_extended_card_says_where_the_agent_listens,
    callers_are_turned_away_before_the_agent_runs,
    an_error_after_an_event_is_no_refusal,
    an_oversized_request_is_refused_by_name,
    an_oversized_reply_is_an_error,
    an_expired_deadline_sends_nothing,
    a_closed_port_proves_that_nothing_was_sent,
    several_agents_share_a_port,
);

async fn a_blocking_send_returns_every_kind_of_part(via: Via) {
    let rig = Rig::new(via, Echo).await;
    let parts = vec![
        Part::text("端口 7\n\"down\"").with_metadata(Metadata::new().with("k", Json::string("v"))),
        Part::data(r#"{"a":[1,2.5,null,true]}"#.parse().expect("JSON")),
        Part::raw(vec![0, 255, 10]).with_filename("a.bin").with_media_type("application/x-a"),
        Part::url("https://files.example/a").with_media_type("text/plain"),
    ];
    let task = rig.send(SendMessageRequest::new(Message::user(parts.clone()))).await;
    assert_eq!(task.status.state, TaskState::Completed);
    assert_eq!(task.artifacts[0].parts, parts);
    assert_eq!(rig.get(&task.id).await, task);
}

async fn a_stream_brings_the_task_and_then_its_updates(via: Via) {
    let rig = Rig::new(via, Echo).await;
    let events = all(rig.stream(say("hi")).await).await;
    assert!(matches!(events[0], StreamResponse::Task(_)));
    let states = Vec::from_iter(events.iter().rev().take(3).map(StreamResponse::state));
    assert_eq!(states, [Some(TaskState::Completed), None, Some(TaskState::Working)]);
    let task = fold(events);
    assert_eq!(rig.get(&task.id).await, task);
}

async fn an_agent_may_reply_without_a_task(via: Via) {
    let rig = Rig::new(via, async |turn: Turn| AgentResult::Ok(turn.reply("pong").await?)).await;
    let reply = rig.api.send_message(call(), say("ping")).await.expect("a reply");
    assert!(matches!(reply, SendMessageResponse::Message(message) if message.text() == "pong"));
    let events = all(rig.stream(say("ping")).await).await;
    assert!(matches!(&events[..], [StreamResponse::Message(message)] if message.text() == "pong"));
}

pub(crate) async fn ask_once(turn: Turn) -> AgentResult {
    match turn.previous() {
        None => turn.require_input("which port?").await?,
        Some(_) => turn.complete_with(turn.message().text()).await?,
    }
    Ok(())
}

async fn a_paused_task_is_continued(via: Via) {
    let rig = Rig::new(via, ask_once).await;
    let paused = fold(all(rig.stream(say("repair")).await).await);
    assert_eq!(paused.status.state, TaskState::InputRequired);

    let done = rig.send(follow_up(&paused.id, "7")).await;
    assert_eq!((&done.id, &done.context_id), (&paused.id, &paused.context_id));
    assert_eq!(done.status.message.expect("a message").text(), "7");
    let again = rig.api.send_message(call(), follow_up(&paused.id, "8")).await;
    assert_eq!(kind(again), ErrorKind::UnsupportedOperation);
}

async fn a_burst_of_ten_thousand_chunks_arrives_whole_and_in_order(via: Via) {
    async fn burst(turn: Turn) -> AgentResult {
        let chunk = |n: usize| Artifact::with_id("count", [Part::text(n.to_string())]);
        turn.artifact(chunk(0)).await?;
        for n in 1..10_000 {
            turn.append(chunk(n)).await?;
        }
        Ok(turn.complete().await?)
    }
    let rig = Rig::new(via, burst).await;
    let events = all(rig.stream(say("go")).await).await;
    let chunks = events.iter().filter_map(|event| match event {
        StreamResponse::ArtifactUpdate(update) => Some(update.artifact.text()),
        _ => None,
    });
    assert!(chunks.eq((0..10_000).map(|n| n.to_string())));
    assert_eq!(events.last().and_then(StreamResponse::state), Some(TaskState::Completed));
}

async fn missing_capabilities_have_their_errors(via: Via) {
    let mut card = card();
    card.capabilities.streaming = None;
    card.default_input_modes = vec!["text/plain".into()];
    let rig = Rig::of(via, AgentServer::new(card, Echo)).await;
    let (api, id) = (&rig.api, rig.send(say("hi")).await.id);

    let streamed = stream_error(api.send_streaming_message(call(), say("hi")).await).await;
    assert_eq!(
        (streamed.kind(), streamed.delivery()),
        (ErrorKind::UnsupportedOperation, Delivery::Refused)
    );
    let extended = api.get_extended_agent_card(call(), Default::default()).await;
    assert_eq!(kind(extended), ErrorKind::UnsupportedOperation);
    let list =
        a2a_spec::ListTaskPushNotificationConfigsRequest { task_id: id, ..Default::default() };
    assert_eq!(
        kind(api.list_push_configs(call(), list).await),
        ErrorKind::PushNotificationNotSupported
    );
    let picture = Message::user([Part::raw(vec![1]).with_media_type("image/png")]);
    let sent = api.send_message(call(), SendMessageRequest::new(picture)).await;
    assert_eq!(kind(sent), ErrorKind::ContentTypeNotSupported);
}

async fn a_required_extension_must_be_activated(via: Via) {
    let mut card = card();
    let required = AgentExtension { uri: "urn:must".into(), required: true, ..Default::default() };
    card.capabilities.extensions.push(required);
    let rig = Rig::of(via, AgentServer::new(card, Echo)).await;
    let without = rig.api.send_message(call(), say("hi")).await;
    assert_eq!(kind(without), ErrorKind::ExtensionSupportRequired);
    rig.api.send_message(call().with_extension("urn:must"), say("hi")).await.expect("a task");
}

async fn the_context_reaches_the_agent(via: Via) {
    let (agent, mut strings) = puppet();
    let card = card().with_extension("urn:a").with_extension("urn:b");
    let rig = Rig::of(via, AgentServer::new(card, agent)).await;
    let trace = TraceContext { state: Some("vendor=1,other=2".into()), ..TraceContext::root() };
    let context = call_as("bob").with_extension("urn:a").with_extension("urn:b");
    let request = say("hi").returning_immediately();
    rig.api.send_message(context.with_trace(trace.clone()), request).await.expect("a task");

    let turn = strings.turn().await;
    assert_eq!(turn.call().caller, Some("bob".into()));
    assert_eq!(turn.call().extensions, ["urn:a", "urn:b"]);
    assert_eq!(turn.call().trace, Some(trace));
    assert_eq!(turn.call().dialect, via.dialect());
}

/// Fails each send with the error that its text spells, and reports the ids that it is asked for.
struct Faulty(mpsc::UnboundedSender<String>);

impl Faulty {
    async fn rig(via: Via) -> (Rig, mpsc::UnboundedReceiver<String>) {
        let (report, asked) = mpsc::unbounded_channel();
        (Rig::with(via, card(), Arc::new(Self(report)), |service| service).await, asked)
    }

    fn request(error: &A2aError) -> SendMessageRequest {
        say(&serde_json::to_string(error).expect("JSON"))
    }

    fn error(request: &SendMessageRequest) -> A2aError {
        serde_json::from_str(&request.message.text()).expect("an error")
    }
}

#[async_trait]
impl A2aApi for Faulty {
    async fn send_message(
        &self,
        _: CallContext,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        Err(Self::error(&request))
    }

    async fn send_streaming_message(
        &self,
        _: CallContext,
        request: SendMessageRequest,
    ) -> Result<EventStream, A2aError> {
        let task = StreamResponse::Task(Task { id: "t".into(), ..Task::default() });
        Ok(stream::iter([Ok(task), Err(Self::error(&request))]).boxed())
    }

    async fn get_task(&self, _: CallContext, request: GetTaskRequest) -> Result<Task, A2aError> {
        self.0.send(request.id.to_string()).expect("a listening test");
        Ok(Task { id: request.id, ..Task::default() })
    }

    async fn cancel_task(
        &self,
        call: CallContext,
        it: CancelTaskRequest,
    ) -> Result<Task, A2aError> {
        self.get_task(call, GetTaskRequest::new(it.id)).await
    }
}

async fn every_error_keeps_its_kind_and_details(via: Via) {
    let (rig, _) = Faulty::rig(via).await;
    let violation = FieldViolation { field: "message.parts".into(), description: "空".into() };
    for &kind in ErrorKind::ALL {
        let plain = A2aError::new(kind, "原因: 100% certain");
        let detailed = plain.clone().with_violations([violation.clone()]);
        let detailed = detailed.with_retry_after(Duration::from_millis(1500));
        let refused = plain.clone().with_delivery(Delivery::Refused);
        let unknown = plain.clone().with_delivery(Delivery::Unknown);
        for sent in [plain, detailed, refused, unknown] {
            let got = rig.api.send_message(call(), Faulty::request(&sent)).await.expect_err("it");
            assert_eq!((got.kind(), got.message()), (kind, sent.message()));
            assert_eq!(got.delivery(), sent.delivery(), "{kind:?}");
            assert_eq!(got.violations(), sent.violations());
            assert_eq!(got.retry_after(), sent.retry_after());
        }
    }
}

async fn an_error_after_an_event_is_no_refusal(via: Via) {
    let (rig, _) = Faulty::rig(via).await;
    let request = Faulty::request(&A2aError::new(ErrorKind::ResourceExhausted, "too slow"));
    let error = stream_error(Ok(rig.stream(request).await)).await;
    assert_eq!((error.kind(), error.message()), (ErrorKind::ResourceExhausted, "too slow"));
    assert_eq!(error.delivery(), Delivery::Unknown);
}

async fn awkward_task_ids_reach_the_server_unchanged(via: Via) {
    let (rig, mut asked) = Faulty::rig(via).await;
    for id in ["a/b", "a:cancel", "a:subscribe", "tasks", "50% ?#&+", "../x", "任务"] {
        rig.get(&id.into()).await;
        rig.cancel(&id.into()).await.expect("a task");
        assert_eq!([asked.recv().await, asked.recv().await], [Some(id.into()), Some(id.into())]);
    }
}

async fn tasks_are_listed_with_filters(via: Via) {
    let rig = Rig::new(via, Echo).await;
    let in_context = Message::user([Part::text("mine")]).with_context("a&b=c d");
    let task = rig.send(SendMessageRequest::new(in_context)).await;
    rig.send(say("other")).await;
    let filter = ListTasksRequest {
        context_id: Some(task.context_id.clone()),
        status: Some(TaskState::Completed),
        status_timestamp_after: task.status.timestamp,
        include_artifacts: true,
        ..Default::default()
    };
    let list = async |request| rig.api.list_tasks(call(), request).await;

    assert_eq!(list(filter.clone()).await.expect("a page").tasks, [task]);
    let failed = ListTasksRequest { status: Some(TaskState::Failed), ..filter };
    assert_eq!(list(failed).await.expect("a page").total_size, 0);
    let page = list(ListTasksRequest::default()).await.expect("a page");
    assert_eq!((page.total_size, page.page_size, &*page.next_page_token), (2, 50, ""));
    assert!(page.tasks.iter().all(|task| task.artifacts.is_empty()));
    let too_many = ListTasksRequest { page_size: Some(101), ..Default::default() };
    assert_eq!(kind(list(too_many).await), ErrorKind::InvalidParams);
}

async fn tenants_do_not_share_tasks(via: Via) {
    let rig = Rig::new(via, Echo).await;
    for name in ["north/east", "tasks"] {
        let tenant = Some(name.into());
        let task = rig.send(SendMessageRequest { tenant: tenant.clone(), ..say("hi") }).await;
        let own = GetTaskRequest { tenant: tenant.clone(), ..GetTaskRequest::new(&task.id) };
        assert_eq!(rig.api.get_task(call(), own).await.expect("the task"), task);
        let listed = rig.api.list_tasks(call(), ListTasksRequest { tenant, ..Default::default() });
        assert_eq!(listed.await.expect("a page").total_size, 1);
        let without = rig.api.get_task(call(), GetTaskRequest::new(task.id)).await;
        assert_eq!(kind(without), ErrorKind::TaskNotFound);
    }
}

async fn the_extended_card_says_where_the_agent_listens(via: Via) {
    let extended = card().with_skill(AgentSkill::new("secret", "For those who log in"));
    let rig =
        Rig::of(via, AgentServer::builder(card(), Echo).extended_card(extended).build()).await;
    let card = rig.api.get_extended_agent_card(call(), Default::default()).await.expect("a card");
    assert_eq!(card.skills[0].id, "secret");
    assert_eq!(card.supported_interfaces, rig.card.supported_interfaces);
    assert!(rig.card.skills.is_empty());
}

async fn callers_are_turned_away_before_the_agent_runs(via: Via) {
    let (rig, mut asked) = Faulty::rig(via).await;
    let cases = [("stranger", ErrorKind::Unauthenticated), ("banned", ErrorKind::PermissionDenied)];
    for (user, kind) in cases {
        let unary =
            rig.api.get_task(call_as(user), GetTaskRequest::new("t")).await.expect_err("it");
        let stream =
            stream_error(rig.api.send_streaming_message(call_as(user), say("")).await).await;
        for error in [unary, stream] {
            assert_eq!((error.kind(), error.delivery()), (kind, Delivery::Refused));
        }
    }
    assert!(asked.try_recv().is_err());
}

async fn an_oversized_request_is_refused_by_name(via: Via) {
    let server = AgentServer::new(card(), Echo);
    let rig = Rig::with(via, card(), server.api(), |service| service.max_request_bytes(1000)).await;
    // Far more than a socket holds, so the refusal arrives while the client is still writing.
    let huge = SendMessageRequest::new(Message::user([Part::text("x".repeat(8 << 20))]));
    let error = rig.api.send_message(call(), huge).await.expect_err("a refusal");
    assert_eq!((error.kind(), error.delivery()), (ErrorKind::RequestTooLarge, Delivery::Refused));
    assert!(error.message().contains("1000"), "{error}");

    rig.send(say("small")).await;
    assert_eq!(server.list_tasks(call(), Default::default()).await.expect("a page").total_size, 1);
}

async fn an_oversized_reply_is_an_error(via: Via) {
    let rig = Rig::new(via, Echo).await;
    let api = via.client().max_reply_bytes(2000).connect(&rig.card).expect("an interface");
    let large = || say(&"x".repeat(3000));
    let unary = api.send_message(call(), large()).await.expect_err("too large");
    for error in [unary, stream_error(api.send_streaming_message(call(), large()).await).await] {
        assert_eq!(error.kind(), ErrorKind::InvalidAgentResponse, "{error}");
        assert_eq!(error.delivery(), Delivery::Unknown);
    }
}

async fn an_expired_deadline_sends_nothing(via: Via) {
    let (rig, mut asked) = Faulty::rig(via).await;
    let late = call().with_timeout(Duration::ZERO);
    let error = rig.api.get_task(late, GetTaskRequest::new("late")).await.expect_err("too late");
    assert_eq!((error.kind(), error.delivery()), (ErrorKind::DeadlineExceeded, Delivery::NotSent));
    rig.get(&"timely".into()).await;
    assert_eq!(asked.recv().await.as_deref(), Some("timely"));
}

async fn a_closed_port_proves_that_nothing_was_sent(via: Via) {
    let closed = tokio::net::TcpSocket::new_v4().expect("a socket");
    closed.bind(([127, 0, 0, 1], 0).into()).expect("a free port");
    let url = format!("http://{}", closed.local_addr().expect("an address"));
    let mut interface = a2a_spec::AgentInterface::new(via.binding(), url);
    interface.protocol_version = via.dialect().version().into();
    let api = via.client().connect_to(&interface).expect("a valid interface");

    let unary = api.send_message(call(), say("hi")).await.expect_err("no server");
    for error in [unary, stream_error(api.send_streaming_message(call(), say("hi")).await).await] {
        assert_eq!((error.kind(), error.delivery()), (ErrorKind::Connection, Delivery::NotSent));
    }
}

async fn several_agents_share_a_port(via: Via) {
    let paths = ["", "/agents", "/agents/b"];
    let servers = paths.map(|_| AgentServer::new(card(), Echo));
    let mounts = paths.iter().zip(&servers);
    let service = mounts.clone().fold(A2aService::builder(), |service, (path, server)| {
        service.agent_at(path, card(), server.api())
    });
    let serving = serve(service).await;

    for (path, server) in mounts {
        let card = resolver().resolve(&format!("{}{path}", serving.url())).await.expect("a card");
        let api = via.client().connect(&card).expect("an interface");
        let task = task_of(api.send_message(call(), say(path)).await.expect("a task"));
        let held = server.list_tasks(CallContext::new(), Default::default()).await.expect("a page");
        assert_eq!(Vec::from_iter(held.tasks.iter().map(|held| &held.id)), [&task.id], "{path}");
    }
}
