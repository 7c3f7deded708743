use std::sync::Arc;
use std::time::Duration;

use a2a_server::{AgentResult, Turn};
use a2a_spec::{
    A2aApi, A2aError, Artifact, CallContext, CancelTaskRequest, ErrorKind, EventStream,
    GetTaskRequest, Json, Message, OnActivity, Operation, Part, SendMessageRequest,
    SendMessageResponse, StreamResponse, Task, TaskArtifactUpdateEvent, TaskState, TaskStatus,
    async_trait,
};
use a2a_t_core::{Builtin, Extension, Language, Prompt, Slots, Templates};
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::sleep;
use workflow_engine::Failure;
use workflow_engine::extensions::{ExtensionSender, Notification, Subscription};

use super::{AGENT, BINDINGS, card, in_process, over_the_wire};

#[tokio::test]
async fn events_arrive_on_every_binding_until_the_host_closes() {
    async fn one_event(turn: Turn) -> AgentResult {
        turn.working().await?;
        turn.artifact(Extension::Notification.event(&Json::from_text(r#"{"port":7}"#)?)).await?;
        std::future::pending().await
    }
    for binding in BINDINGS {
        let (client, _serving) = over_the_wire(binding, card(), one_event).await;
        let (heard, mut hearing) = unbounded_channel();
        let sender = ExtensionSender::new(&client);
        let subscription = sender.open_notification(AGENT, incidents(), move |_, notification| {
            notification.artifacts().iter().for_each(|it| heard.send(it.parts.clone()).unwrap());
        });
        let subscription = subscription.unwrap();

        assert!(subscription.acknowledgement().await.unwrap().task_state().unwrap().is_active());
        assert_eq!(hearing.recv().await.unwrap()[0].as_data().unwrap().get(), r#"{"port":7}"#);
        assert!(subscription.is_healthy(Duration::from_hours(1)));
        sender.close().await;
        assert_eq!(subscription.completion().await, Ok(()));
        assert!(!subscription.is_active());
        assert_eq!(
            sender.open_notification(AGENT, incidents(), |_, _| ()).unwrap_err().code,
            Failure::CANCELLED
        );
    }
}

#[tokio::test]
async fn a_rejection_right_after_submitted_fails_the_completion() {
    let reject = |turn: Turn| async move { Ok(turn.reject("no such topic").await?) };
    let (client, _serving) = over_the_wire(BINDINGS[0], card(), reject).await;
    let subscription =
        ExtensionSender::new(&client).open_notification(AGENT, incidents(), |_, _| ()).unwrap();

    let failure = subscription.completion().await.unwrap_err();
    assert_eq!(failure.code, Failure::REMOTE_TASK_FAILED);
    assert!(failure.message.ends_with("no such topic"), "{failure}");
}

#[tokio::test(start_paused = true)]
async fn artifacts_and_messages_are_delivered_but_do_not_acknowledge() {
    let (peer, subscription, heard) = open();
    peer.send(artifact("a"));
    peer.send(StreamResponse::Message(Message::agent([Part::text("hello")])));

    assert_eq!(subscription.acknowledgement().await.unwrap_err().code, Failure::TIMEOUT);
    assert_eq!(*heard.lock(), ["a", ""]);
    assert!(peer.events.is_closed());
}

#[tokio::test(start_paused = true)]
async fn later_states_do_not_end_it_and_snapshots_bring_only_what_is_new() {
    let (peer, subscription, heard) = open();
    peer.send(snapshot(TaskState::Working, &[]));
    peer.send(snapshot(TaskState::Completed, &["a"]));
    peer.send(snapshot(TaskState::Failed, &["a", "b"]));
    peer.send(artifact("c"));
    drop(peer);

    assert_eq!(subscription.completion().await, Ok(()));
    assert_eq!(
        subscription.acknowledgement().await.unwrap().task_state(),
        Some(TaskState::Working)
    );
    assert_eq!(*heard.lock(), ["", "a", "b", "c"]);
    assert_eq!(subscription.heartbeat().events, 4);
}

#[tokio::test(start_paused = true)]
async fn both_time_limits_can_be_set() {
    let minutes = Duration::from_mins;
    for (acknowledged, lasts) in [(false, minutes(1)), (true, minutes(2))] {
        let (events, stream) = unbounded_channel();
        let agent = Remote { stream: Mutex::new(Some(stream)), keep_alive: Arc::default() };
        let sender = ExtensionSender::new(&in_process(card(), Arc::new(agent)))
            .with_acknowledgement_timeout(minutes(1))
            .with_idle_timeout(minutes(2));
        let start = tokio::time::Instant::now();
        let subscription = sender.open_notification(AGENT, incidents(), |_, _| {}).unwrap();
        if acknowledged {
            events.send(Ok(snapshot(TaskState::Working, &[]))).unwrap();
        }
        assert_eq!(subscription.completion().await.unwrap_err().code, Failure::TIMEOUT);
        assert_eq!(start.elapsed(), lasts);
    }
}

#[tokio::test(start_paused = true)]
async fn keep_alives_renew_the_idle_limit_and_are_not_counted() {
    let (peer, subscription, _) = open();
    assert!(!subscription.is_healthy(Duration::MAX));
    peer.send(snapshot(TaskState::Working, &[]));
    for _ in 0..5 {
        sleep(Duration::from_mins(9)).await;
        assert!(!subscription.is_healthy(Duration::from_mins(8)));
        peer.keep_alive.lock().as_ref().unwrap().notify();
        assert!(subscription.is_healthy(Duration::from_mins(8)));
    }

    assert_eq!(subscription.heartbeat().events, 1);
    assert_eq!(subscription.completion().await.unwrap_err().code, Failure::TIMEOUT);
}

#[tokio::test(start_paused = true)]
async fn an_early_end_a_refusal_and_a_broken_stream_are_failures() {
    let (peer, subscription, _) = open();
    drop(peer);
    assert!(
        subscription
            .acknowledgement()
            .await
            .unwrap_err()
            .message
            .contains("without an acknowledgement")
    );

    let (peer, subscription, _) = open();
    peer.send(snapshot(TaskState::Rejected, &[]));
    assert_eq!(subscription.acknowledgement().await.unwrap_err().code, Failure::REMOTE_TASK_FAILED);

    let (peer, subscription, _) = open();
    peer.send(snapshot(TaskState::AuthRequired, &[]));
    assert!(subscription.acknowledgement().await.unwrap_err().message.contains("AUTH_REQUIRED"));

    let (peer, subscription, _) = open();
    peer.send(snapshot(TaskState::Working, &[]));
    peer.events.send(Err(A2aError::new(ErrorKind::Connection, "reset by peer"))).unwrap();
    assert_eq!(subscription.completion().await.unwrap_err().message, "reset by peer");
    assert!(subscription.acknowledgement().await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_listener_can_close_in_a_burst_and_its_view_stays_bounded() {
    let (peer, subscription) = open_with(|subscription, notification| {
        let artifacts = notification.received().artifacts;
        assert!(artifacts.len() <= 513);
        if artifacts.last().is_some_and(|newest| newest.artifact_id == "1499") {
            assert!(artifacts.len() >= 256);
            subscription.close();
        }
    });
    (0..2000).for_each(|number| peer.send(artifact(&number.to_string())));

    assert_eq!(subscription.completion().await, Ok(()));
    assert_eq!(subscription.heartbeat().events, 1500);
}

#[tokio::test(start_paused = true)]
async fn a_panicking_listener_fails_the_subscription() {
    let (peer, subscription) = open_with(|_, _| panic!("a fault of the host"));
    peer.send(snapshot(TaskState::Working, &[]));

    assert!(subscription.completion().await.unwrap_err().message.contains("panicked"));
}

fn incidents() -> Prompt {
    let template = Builtin::IncidentSubscription.uri();
    Templates::builtin().render(&template, Language::EnUs, &Slots::new()).expect("a prompt")
}

fn artifact(id: &str) -> StreamResponse {
    let (task_id, artifact) = ("t-1".into(), Artifact::with_id(id, [Part::text(id)]));
    StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
        task_id,
        artifact,
        ..Default::default()
    })
}

fn snapshot(state: TaskState, ids: &[&str]) -> StreamResponse {
    let artifacts = ids.iter().map(|&id| Artifact::with_id(id, [Part::text(id)])).collect();
    StreamResponse::Task(Task {
        id: "t-1".into(),
        status: TaskStatus::now(state),
        artifacts,
        ..Task::default()
    })
}

/// Also returns, for each event, the text of the artifacts that it brought.
fn open() -> (Peer, Subscription, Arc<Mutex<Vec<String>>>) {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = heard.clone();
    let (peer, subscription) = open_with(move |_, notification| {
        log.lock().push(notification.artifacts().iter().map(Artifact::text).collect());
    });
    (peer, subscription, heard)
}

fn open_with(
    listener: impl FnMut(&Subscription, Notification<'_>) + Send + 'static,
) -> (Peer, Subscription) {
    let (events, stream) = unbounded_channel();
    let keep_alive = Arc::new(Mutex::new(None));
    let agent = Remote { stream: Mutex::new(Some(stream)), keep_alive: keep_alive.clone() };
    let sender = ExtensionSender::new(&in_process(card(), Arc::new(agent)));
    let subscription = sender.open_notification(AGENT, incidents(), listener).expect("a handle");
    (Peer { events, keep_alive }, subscription)
}

type Item = Result<StreamResponse, A2aError>;

/// The test's end of a stream, for events that our own server would never send.
struct Peer {
    events: UnboundedSender<Item>,
    keep_alive: Arc<Mutex<Option<OnActivity>>>,
}

impl Peer {
    fn send(&self, event: StreamResponse) {
        self.events.send(Ok(event)).expect("an open stream");
    }
}

struct Remote {
    stream: Mutex<Option<UnboundedReceiver<Item>>>,
    keep_alive: Arc<Mutex<Option<OnActivity>>>,
}

#[async_trait]
impl A2aApi for Remote {
    async fn send_streaming_message(
        &self,
        call: CallContext,
        _: SendMessageRequest,
    ) -> Result<EventStream, A2aError> {
        *self.keep_alive.lock() = call.on_activity.clone();
        let mut stream = self.stream.lock().take().expect("one send");
        Ok(Box::pin(futures_util::stream::poll_fn(move |context| stream.poll_recv(context))))
    }

    async fn send_message(
        &self,
        _: CallContext,
        _: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        Err(Operation::SendMessage.unsupported())
    }

    async fn get_task(&self, _: CallContext, _: GetTaskRequest) -> Result<Task, A2aError> {
        Err(Operation::GetTask.unsupported())
    }

    async fn cancel_task(&self, _: CallContext, _: CancelTaskRequest) -> Result<Task, A2aError> {
        Err(Operation::CancelTask.unsupported())
    }
}
