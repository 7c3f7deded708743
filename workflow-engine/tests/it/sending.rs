//! One task: the envelope, waiting, broken streams, timeouts and retries.

use std::time::Duration;

use a2a_mock::{Mock, Script, Step as Does};
use a2a_spec::{A2aError, AgentCard, Binding, Delivery, ErrorKind, PeerReport, Role, TaskState};
use a2a_transport::Client;
use a2a_transport::net::HttpClient;
use negotiation_t::Extension;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use workflow_engine::{
    ClientError, EngineClient, Failure, MessageContent, Retry, SendMessageResult, TaskOptions,
};

use crate::support::*;

async fn send(
    puppet: &std::sync::Arc<Puppet>,
    retry: Option<Retry>,
) -> Result<SendMessageResult, Failure> {
    let options = TaskOptions { timeout: Some(Duration::from_secs(100)), retry };
    puppet.client().send_task("puppet", MessageContent::text("go")).options(options).await
}

#[tokio::test]
async fn a_task_negotiates_and_completes_on_every_binding() {
    for streams in [true, false] {
        let site =
            agent("site", [propose(), Does::chunks(["port 7 ", "is down"])]).streaming(streams);
        let mock = Mock::serve(Script::new([site])).await.unwrap();
        for binding in Binding::ALL {
            let connector = Client::new(HttpClient::new()).require(binding);
            let client = EngineClient::builder().cards(mock.cards(), &connector).build().unwrap();
            let task = client.send_task("site", negotiable("diagnose"));
            let response = task.negotiate(|it| async move { Ok(accept(&it)) }).await.unwrap();
            assert_eq!(response.text, "port 7 is down");
            let read = client.get_task("site", response.task.unwrap().id).await.unwrap();
            assert_eq!(read.status.state, TaskState::Completed);
        }
        assert_eq!(mock.messages("site").len(), 6);
    }
}

#[tokio::test]
async fn each_task_has_a_fresh_context_and_activates_only_what_its_content_does() {
    let puppet = Puppet::new([vec![completed("1")], vec![completed("2")]]);
    send(&puppet, None).await.unwrap();
    puppet.client().send_task("puppet", negotiable("go")).await.unwrap();
    let sent = puppet.sent.lock();
    assert!(sent[0].0.extensions.is_empty());
    assert_eq!(sent[1].0.extensions, [Extension::Negotiation.uri()]);
    let (first, second) = (&sent[0].1.message, &sent[1].1.message);
    assert_eq!((first.role, &first.task_id), (Role::User, &None));
    assert!(first.context_id != second.context_id && first.message_id != second.message_id);
}

#[tokio::test]
async fn what_the_card_rules_out_is_never_sent() {
    let puppet = Puppet::new([]);
    let undeclared = MessageContent::text("go").with_extension(Extension::Task.uri());
    for content in [undeclared, MessageContent::default(), negotiable("go").with_extension(" ")] {
        let failure = puppet.client().send_task("puppet", content).await.unwrap_err();
        assert_eq!(failure.code, Failure::EXECUTION_FAILED);
    }
    assert_eq!(puppet.messages(), []);
}

#[test]
fn a_client_refuses_bad_cards_and_settings() {
    let puppet = Puppet::new([]);
    let with_card = |card| puppet.builder().agent(card, puppet.clone()).build();
    assert!(matches!(with_card(Puppet::card()), Err(ClientError::DuplicateName(_))));
    assert!(matches!(with_card(AgentCard::new(" ", "")), Err(ClientError::BlankName)));
    let misspelt = puppet.builder().max_concurrent("poppet", 1).build();
    assert!(matches!(misspelt, Err(ClientError::UnknownAgent(_))));
    for builder in [
        puppet.builder().task_timeout(Duration::ZERO),
        puppet.builder().poll_interval(Duration::from_millis(99)),
        puppet.builder().max_negotiation_exchanges(0),
        puppet.builder().max_concurrent_per_agent(0),
    ] {
        assert!(matches!(builder.build(), Err(ClientError::Setting(_))));
    }
}

#[tokio::test(start_paused = true)]
async fn a_broken_stream_is_subscribed_to_again_or_else_polled() {
    let broken = || vec![task("WORKING"), connection_error(Delivery::Unknown)];
    let subscribed =
        Puppet::new([broken(), broken(), vec![task("WORKING"), completed("streamed")]]);
    assert_eq!(send(&subscribed, None).await.unwrap().text, "streamed");

    let polls = [task("WORKING"), connection_error(Delivery::NotSent), completed("polled")];
    let polled = Puppet::new([broken()]).polled(polls);
    let start = Instant::now();
    assert_eq!(send(&polled, None).await.unwrap().text, "polled");
    assert_eq!(start.elapsed(), Duration::from_millis(100 + 200 + 400));
    assert_eq!((subscribed.messages().len(), polled.messages().len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_send_that_breaks_unanswered_is_looked_for_and_never_repeated() {
    let broken = || [vec![connection_error(Delivery::Unknown)]];
    let found = Puppet::new(broken()).polled([completed("found")]);
    assert_eq!(send(&found, Some(Retry::default())).await.unwrap().text, "found");

    let stranger =
        json!({ "id": "x", "contextId": "other", "status": { "state": "TASK_STATE_COMPLETED" } });
    let absent = Puppet::new(broken()).polled([Beat::Say(stranger)]);
    let failure = send(&absent, Some(Retry::default())).await.unwrap_err();
    assert_eq!(failure.message, "connection reset");
    assert!(failure.details.contains_key("cleanupError"));
    assert_eq!((found.messages().len(), absent.messages().len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_stream_without_events_fails_and_one_held_open_does_not_hang() {
    let failure = send(&Puppet::new([vec![]]), None).await.unwrap_err();
    assert_eq!(failure.message, "the agent closed its response without an event");

    let start = Instant::now();
    let held_open = Puppet::new([vec![completed("done"), task("FAILED"), hang()]]);
    assert_eq!(send(&held_open, None).await.unwrap().failure, None);
    assert!(start.elapsed() < Duration::from_secs(1));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_cancels_the_task_however_late_its_id_comes() {
    for late in [0, 100_500, 130_000] {
        let pause = Beat::Pause(Duration::from_millis(late));
        let puppet = Puppet::new([vec![pause, task("WORKING"), hang()]]);
        assert_eq!(send(&puppet, None).await.unwrap_err().code, Failure::TIMEOUT);
        sleep(Duration::from_secs(60)).await;
        assert_eq!(*puppet.cancelled.lock(), ["t"], "{late}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_does_not_stream_is_asked_for_the_task_at_once() {
    let puppet = Puppet::new([vec![task("SUBMITTED")]]).polled([task("WORKING")]);
    let mut card = AgentCard::new("plain", "");
    card.capabilities.streaming = None;
    let client = EngineClient::builder().agent(card, puppet.clone());
    let sent = client.build().unwrap().send_task("plain", MessageContent::text("go")).await;
    assert_eq!(sent.unwrap_err().code, Failure::TIMEOUT);
    assert!(puppet.sent.lock()[0].1.configuration.return_immediately);
    assert_eq!(*puppet.cancelled.lock(), ["t"]);
}

#[tokio::test(start_paused = true)]
async fn only_what_was_not_taken_is_retried_by_default() {
    let busy = A2aError::new(ErrorKind::ResourceExhausted, "busy");
    let busy = Beat::Fail(busy.with_retry_after(Duration::from_secs(500)));
    let replies =
        || [vec![connection_error(Delivery::NotSent)], vec![busy.clone()], vec![completed("ok")]];
    assert!(send(&Puppet::new(replies()), None).await.is_err());
    let twice = Retry { attempts: 2, ..Retry::default() };
    let spent = send(&Puppet::new(replies()), Some(twice)).await.unwrap_err();
    assert_eq!(spent.code, "a2a.resource_exhausted");

    let (puppet, start) = (Puppet::new(replies()), Instant::now());
    assert_eq!(send(&puppet, Some(Retry::default())).await.unwrap().text, "ok");
    assert_eq!(start.elapsed().as_secs(), 1 + 500);

    let invalid = Beat::Fail(A2aError::invalid_field("parts", "wrong"));
    for first in [invalid, task("FAILED"), hang()] {
        let puppet = Puppet::new([vec![first], vec![completed("ok")]]);
        drop(send(&puppet, Some(Retry::default())).await);
        assert_eq!(puppet.messages().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_declared_safe_starts_over_in_a_new_context() {
    let safe = Some(Retry { safe_to_repeat: true, ..Retry::default() });
    let timeout = vec![task("WORKING"), hang()];
    for first in [vec![task("FAILED")], timeout, vec![connection_error(Delivery::Unknown)]] {
        let puppet = Puppet::new([first, vec![completed("ok")]]);
        assert_eq!(send(&puppet, safe).await.unwrap().text, "ok");
        assert_ne!(puppet.messages()[0].context_id, puppet.messages()[1].context_id);
    }
    let rejected = send(&Puppet::new([vec![task("REJECTED")]]), safe).await.unwrap();
    assert_eq!(rejected.task_state(), Some(TaskState::Rejected));
}

#[test]
fn errors_of_peers_keep_their_facts_and_lose_their_secrets() {
    let failure = |reason: Option<&str>| {
        let reason = reason.map(String::from);
        let peer = PeerReport { http_status: Some(403), reason, ..PeerReport::default() };
        let error = A2aError::new(ErrorKind::PermissionDenied, "bad Bearer hunter2hunter2");
        Failure::from(error.with_peer_report(peer))
    };
    assert_eq!(failure(Some("-Quota  Spent!")).code, "a2a.quota_spent");
    assert_eq!(failure(None).code, "a2a.http.403");
    assert!(!failure(None).message.contains("hunter2"));
    let details: Value = json!(failure(None).details);
    assert_eq!(details, json!({ "httpStatus": 403, "code": 403 }));
}
