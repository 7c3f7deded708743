//! How turns start, end and are taken over.

use std::time::Duration;

use a2a_server::{AgentResult, AgentServer, Echo, Stop, Turn, TurnError};
use a2a_spec::*;
use futures_util::{FutureExt, StreamExt, TryStreamExt};

use crate::support::*;

#[tokio::test]
async fn an_error_a_panic_and_a_silent_exit_each_fail_the_task_without_detail() {
    async fn faulty(turn: Turn) -> AgentResult {
        let text = turn.message().text();
        if text.ends_with("late") {
            turn.working().await?;
            turn.saved().await?;
        }
        match text.split(' ').next() {
            Some("error") => Err("cannot read /etc/agent.key".into()),
            Some("panic") => panic!("cannot read /etc/agent.key"),
            _ => Ok(()),
        }
    }
    let server = AgentServer::new(card(), faulty);
    for fault in ["error", "panic", "exit", "error late", "panic late", "exit late"] {
        let task = send(&server, saying(fault)).await;
        assert_eq!(task.status.state, TaskState::Failed, "{fault}");
        assert!(!status_text(&task).contains("agent.key"));
        assert_eq!(get(&server, &task.id).await.unwrap(), task);
    }
    assert_eq!(server.running_turns(), 0);
}

#[tokio::test]
async fn a_reply_or_a_refusal_makes_no_task() {
    async fn brief(turn: Turn) -> AgentResult {
        match &*turn.message().text() {
            "hello" => turn.reply("hi").await?,
            _ => turn.refuse(A2aError::invalid_field("message", "is rude")).await?,
        }
        assert_eq!(turn.working().await, Err(TurnError::Ended));
        Ok(())
    }
    let server = AgentServer::new(card(), brief);
    let events = server.send_streaming_message(anyone(), saying("hello")).await.unwrap();
    let events: Vec<_> = events.try_collect().await.unwrap();
    let [StreamResponse::Message(reply)] = &events[..] else { panic!("{events:?}") };
    assert_eq!((&*reply.text(), &reply.task_id, reply.context_id.is_some()), ("hi", &None, true));

    let refusal = server.send_message(anyone(), saying("oi")).await.unwrap_err();
    assert_eq!(refusal.message(), "message: is rude");
    assert_eq!(server.list_tasks(anyone(), Default::default()).await.unwrap().total_size, 0);
}

#[tokio::test]
async fn the_work_outlives_a_client_that_hangs_up() {
    let mut stage = Stage::new();
    assert!(stage.server.send_message(anyone(), saying("go")).now_or_never().is_none());
    let turn = stage.next_turn().await;
    turn.complete().await.unwrap();
    turn.saved().await.unwrap();
    assert_eq!(
        get(&stage.server, turn.task_id()).await.unwrap().status.state,
        TaskState::Completed
    );
}

#[tokio::test]
async fn writes_that_break_the_life_cycle_are_errors_for_the_agent() {
    let mut stage = Stage::new();
    let (turn, events) = stage.begin().await;
    assert_eq!(turn.append(chunk("x")).await, Err(TurnError::UnknownArtifact("a".into())));
    turn.complete().await.unwrap();
    assert_eq!(turn.fail("late").await, Err(TurnError::Ended));
    let task = fold(events).await;
    assert_eq!((task.status.state, task.artifacts.len()), (TaskState::Completed, 0));
}

#[tokio::test]
async fn history_length_applies_to_sends_and_reads() {
    let server = AgentServer::new(card(), Echo);
    for (history_length, expected) in [(None, 1), (Some(0), 0), (Some(5), 1)] {
        let mut request = saying("go");
        request.configuration.history_length = history_length;
        let sent = send(&server, request.clone()).await;
        let streamed = fold(server.send_streaming_message(anyone(), request).await.unwrap()).await;
        let read = GetTaskRequest { history_length, ..GetTaskRequest::new(&sent.id) };
        let read = server.get_task(anyone(), read).await.unwrap();
        assert_eq!([sent, streamed, read].map(|task| task.history.len()), [expected; 3]);
    }
}

#[tokio::test]
async fn a_question_ends_the_send_but_not_a_subscription() {
    let mut stage = Stage::new();
    let (first, sent) = stage.begin().await;
    let watched = subscribe(&stage.server, first.task_id()).await;
    first.require_input("Which?").await.unwrap();
    assert_eq!(fold(sent).await.status.state, TaskState::InputRequired);

    let (second, _) = stage.begin_with(anyone(), answering(first.task_id(), "7")).await;
    assert_eq!(first.working().await, Err(TurnError::Stopped(Stop::Superseded)));
    assert_eq!(stage.server.running_turns(), 2, "the first turn may still tidy up");
    second.complete().await.unwrap();
    assert_eq!(fold(watched).await.status.state, TaskState::Completed);
}

#[tokio::test]
async fn a_stream_stays_open_for_credentials_only_while_the_agent_waits() {
    let mut stage = Stage::new();
    for goes_on in [true, false] {
        let (turn, events) = stage.begin().await;
        turn.require_auth("Log in").await.unwrap();
        turn.saved().await.unwrap();
        if goes_on {
            turn.complete().await.unwrap();
        }
        drop(turn);
        let expected = if goes_on { TaskState::Completed } else { TaskState::AuthRequired };
        assert_eq!(fold(events).await.status.state, expected);
    }
}

#[tokio::test]
async fn a_message_to_a_working_task_waits_for_its_turn() {
    let mut stage = Stage::new();
    let (first, _) = stage.begin().await;
    let server = stage.server.clone();
    let mut early =
        server.send_message(anyone(), answering(first.task_id(), "7").returning_immediately());
    assert!((&mut early).now_or_never().is_none());
    first.require_input("Which?").await.unwrap();
    early.await.unwrap();
    assert_eq!(stage.next_turn().await.message().text(), "7");
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_awaits_its_stop_gets_time_to_wind_down() {
    async fn slow_to_stop(turn: Turn) -> AgentResult {
        turn.working().await?;
        assert_eq!(turn.stopped().await, Stop::Canceled);
        std::future::pending().await
    }
    let server = AgentServer::new(card(), slow_to_stop);
    cancel(&server, &send(&server, saying("go").returning_immediately()).await.id).await.unwrap();
    tokio::time::sleep(Duration::from_secs(9)).await;
    assert_eq!(server.running_turns(), 1);
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!(server.running_turns(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_deadline_ends_the_call_and_not_the_task() {
    let mut stage = Stage::new();
    let call = anyone().with_timeout(Duration::from_secs(5));
    let (turn, events) = stage.begin_with(call, saying("go")).await;
    assert_eq!(failure(events).await.kind(), ErrorKind::DeadlineExceeded);
    assert_eq!(turn.complete().await, Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_lets_turns_finish_and_fails_those_that_do_not() {
    let mut stage = Stage::new();
    let waiting = stage.suspended().await;
    let watched = subscribe(&stage.server, &waiting).await;
    let (quick, quick_events) = stage.begin().await;
    let (_stuck, stuck_events) = stage.begin().await;

    let meanwhile = async {
        tokio::time::sleep(Duration::from_secs(5)).await;
        let refusal = stage.server.send_message(anyone(), saying("more")).await.unwrap_err();
        assert_eq!(
            (refusal.kind(), refusal.delivery()),
            (ErrorKind::Unavailable, Delivery::Refused)
        );
        assert_eq!(kind(stage.server.ready().await), Some(ErrorKind::Unavailable));
        quick.complete().await.unwrap();
    };
    tokio::join!(stage.server.shutdown(Duration::from_secs(10)), meanwhile);

    assert_eq!(fold(quick_events).await.status.state, TaskState::Completed);
    assert_eq!(status_text(&fold(stuck_events).await), "The agent was shut down.");
    assert_eq!(failure(watched).await.kind(), ErrorKind::Unavailable);
    assert_eq!(stage.server.running_turns(), 0);
    assert!(stage.clean_ups.is_empty(), "stopping is not cancelling");
}

#[tokio::test]
async fn requests_are_held_to_the_card() {
    let mut strict = card().with_extension("urn:needed");
    strict.capabilities.extensions[0].required = true;
    strict.capabilities.streaming = None;
    strict.capabilities.push_notifications = Some(true);
    strict.default_input_modes = vec!["text/plain".into()];
    let server = AgentServer::new(strict, Echo);
    assert_eq!(server.card().capabilities.push_notifications, Some(false));

    let (mut picture, mut with_webhook, mut empty) = (saying("x"), saying("x"), saying("x"));
    picture.message.parts.push(Part::raw(vec![1]).with_media_type("image/png"));
    let webhook =
        TaskPushNotificationConfig { url: "http://127.0.0.1:0".into(), ..Default::default() };
    with_webhook.configuration.task_push_notification_config = Some(Box::new(webhook));
    empty.message.parts.clear();
    let call = || anyone().with_extension("urn:needed");
    let outcomes = [
        (
            kind(server.send_message(anyone(), saying("x")).await),
            ErrorKind::ExtensionSupportRequired,
        ),
        (kind(server.send_message(call(), picture).await), ErrorKind::ContentTypeNotSupported),
        (
            kind(server.send_message(call(), with_webhook).await),
            ErrorKind::PushNotificationNotSupported,
        ),
        (kind(server.send_message(call(), empty).await), ErrorKind::InvalidParams),
        (
            kind(server.send_streaming_message(call(), saying("x")).await),
            ErrorKind::UnsupportedOperation,
        ),
    ];
    outcomes.into_iter().for_each(|(found, expected)| assert_eq!(found, Some(expected)));
    assert_eq!(server.list_tasks(call(), Default::default()).await.unwrap().total_size, 0);
    assert_eq!(kind(server.send_message(call(), saying("x")).await), None);
}

#[tokio::test]
async fn the_extended_card_is_served_only_if_there_is_one() {
    let extended = async |server: AgentServer| {
        server.get_extended_agent_card(anyone(), Default::default()).await.map(|card| card.name)
    };
    let mut promising = card();
    promising.capabilities.extended_agent_card = Some(true);
    let full = AgentServer::builder(card(), Echo).extended_card(AgentCard::new("More", "")).build();
    assert_eq!(extended(full).await.unwrap(), "More");
    assert_eq!(
        kind(extended(AgentServer::new(card(), Echo)).await),
        Some(ErrorKind::UnsupportedOperation)
    );
    let missing = extended(AgentServer::new(promising, Echo)).await;
    assert_eq!(kind(missing), Some(ErrorKind::ExtendedAgentCardNotConfigured));
}

#[tokio::test]
async fn a_signed_card_is_not_changed() {
    let signed = AgentCard { signatures: vec![AgentCardSignature::default()], ..card() };
    let server = AgentServer::builder(signed.clone(), Echo).push(a2a_server::Push::new()).build();
    assert_eq!(*server.card(), signed);
}

#[tokio::test]
async fn an_event_is_streamed_without_waiting_for_the_next() {
    let mut stage = Stage::new();
    let (turn, events) = stage.begin().await;
    turn.progress("half way").await.unwrap();
    let Some(Ok(StreamResponse::StatusUpdate(update))) = soon(events.skip(2).next()).await else {
        panic!("expected a status");
    };
    assert_eq!(update.status.message.unwrap().text(), "half way");
}

#[tokio::test]
async fn a_cancel_that_the_agent_cannot_take_is_not_stored() {
    struct Stubborn;

    #[a2a_server::async_trait]
    impl a2a_server::Agent for Stubborn {
        async fn execute(&self, turn: a2a_server::Turn) -> a2a_server::AgentResult {
            Ok(turn.require_input("Which?").await?)
        }

        async fn canceling(&self, _: &CallContext, _: &Task) -> a2a_server::AgentResult {
            Err("the journal is full".into())
        }
    }

    let server = a2a_server::AgentServer::new(card(), Stubborn);
    let id = send(&server, saying("go")).await.id;
    assert_eq!(kind(cancel(&server, &id).await), Some(ErrorKind::Unavailable));
    assert_eq!(get(&server, &id).await.unwrap().status.state, TaskState::InputRequired);
}
