//! One process: its settings, its default store and its end.

use a2a_spec::{
    Binding, CallContext, Connector, Message, Part, SendMessageRequest, StreamResponse, TaskState,
};
use a2a_transport::net::HttpClient;
use a2a_transport::{CardResolver, Client};
use futures_util::TryStreamExt;
use rustix::process::Signal;
use serde_json::json;

use super::{Replica, eventually, is_delegating, travel};
use crate::support::Finished;

#[tokio::test]
async fn a_suspended_conversation_survives_a_kill_with_nothing_installed() {
    let (folder, (_mock, remote)) = (tempfile::tempdir().unwrap(), travel().await);
    let first = Replica::start(folder.path(), &[&remote]).await;
    assert_eq!(first.ask("a trip").await.1["answer"], "Which city?");
    first.process.stop(Signal::KILL).await;

    let second = Replica::start(folder.path(), &[&remote]).await;
    assert_eq!(second.ask("Paris").await.1, json!({ "success": true, "answer": "Booked" }));
    assert!(folder.path().join(".a2at/service.db").is_file());
}

#[tokio::test]
async fn sigterm_lets_a_running_turn_finish() {
    let (folder, (mock, remote)) = (tempfile::tempdir().unwrap(), travel().await);
    let replica = Replica::start(folder.path(), &[&remote]).await;
    replica.begin("slow").await;
    replica.task_when(is_delegating).await;

    let release = async {
        let ready = || http::Request::get(format!("{}/ready", replica.url));
        eventually(async || (super::fetch(ready(), "").await.0 == 503).then_some(())).await;
        mock.release("gate");
    };
    assert_eq!(tokio::join!(replica.process.stop(Signal::TERM), release).0, Some(0));

    drop(mock);
    let next = Replica::start(folder.path(), &[&remote]).await;
    assert_eq!(next.tasks().await[0].status.state, TaskState::Completed);
}

#[tokio::test]
async fn upstreams_variables_configure_it() {
    let (folder, (mock, _)) = (tempfile::tempdir().unwrap(), travel().await);
    let variables = format!(
        "# Ours\r\nAPP_NAME=Travel Desk\r\nVERSATILE_ADAPTER_URL={}\r\nRATE_LIMIT_MAX_REQUESTS=9\r\n",
        mock.url()
    );
    std::fs::write(folder.path().join(".env"), variables).unwrap();
    let mut command = Replica::command(folder.path(), &["--store=memory"]);
    command.envs([("RATE_LIMIT_MAX_REQUESTS", "1"), ("RATE_LIMIT_WINDOW_SECONDS", "3600")]);
    let replica = Replica::of(&mut command).await;

    assert_eq!(replica.get("/health").await.1["service"], "Travel Desk");
    assert_eq!(replica.ask("a trip").await.1["answer"], "Which city?");
    assert_eq!(replica.ask("Paris").await.0, 429);

    std::fs::write(folder.path().join(".env"), "OTHER: x\nAPP_NAME='Travel Desk").unwrap();
    let refused = Finished::of(&mut command).await.exits(2);
    assert!(refused.stderr.contains(".env:2:1: error[bad_variable]: APP_NAME"), "{refused:?}");
}

#[tokio::test]
async fn wrong_settings_stop_start_up_and_name_their_cause() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("routes.yaml"), "handlers:\n  requester: my.Handler\n")
        .unwrap();
    let remote = "--remote=travel=http://127.0.0.1:9/";
    for (args, cause) in [
        (&[remote, "--routes=routes.yaml"][..], "routes.yaml:2:"),
        (&[remote, "--channels=missing.yaml"], "missing.yaml"),
        (&["--remote=http://127.0.0.1:9/?a=b"], "NAME=URL"),
        (&["--agents=http://127.0.0.1:9/"], "--workflow"),
        (&[], "there is no local agent"),
    ] {
        let finished = Finished::of(&mut Replica::command(folder.path(), args)).await.exits(2);
        assert!(finished.stderr.contains(cause), "{}", finished.stderr);
    }
    assert!(!folder.path().join(".a2at").exists());
}

#[tokio::test]
async fn a_task_passes_between_all_three_bindings_of_the_standard_entry() {
    let (folder, (_mock, remote)) = (tempfile::tempdir().unwrap(), travel().await);
    let replica = Replica::start(folder.path(), &[&remote]).await;
    let card = CardResolver::new(HttpClient::new()).resolve(&replica.url).await.unwrap();
    let over = |binding| Client::new(HttpClient::new()).require(binding).connect(&card).unwrap();
    let words = |text| Message::user([Part::text(text)]);

    let bindings = [Binding::Grpc, Binding::JsonRpc, Binding::Rest, Binding::Grpc];
    for pair in bindings.windows(2) {
        let (first, second) = (over(pair[0]), over(pair[1]));
        let request = SendMessageRequest::new(words("a trip"));
        let stream = first.send_streaming_message(CallContext::new(), request).await.unwrap();
        let items: Vec<_> = stream.try_collect().await.unwrap();
        assert_eq!(items.last().unwrap().state(), Some(TaskState::InputRequired), "{pair:?}");

        let answer = SendMessageRequest::new(words("Paris").with_task(items[0].task_id().unwrap()));
        let reply = second.send_message(CallContext::new(), answer).await.unwrap();
        assert_eq!(StreamResponse::from(reply).state(), Some(TaskState::Completed), "{pair:?}");
    }
}

#[tokio::test]
async fn credentials_reach_a_remote_that_is_given_by_its_address() {
    let (folder, (_mock, remote)) = (tempfile::tempdir().unwrap(), travel().await);
    let mut command = Replica::command(folder.path(), &[&remote, "--store=memory"]);
    let guarded = Replica::of(command.env("A2AT_SERVER_TOKEN", TOKEN)).await;
    let card = CardResolver::new(HttpClient::new()).resolve(&guarded.url).await.unwrap();
    let scheme = card.security_schemes.keys().next().unwrap();
    let credentials = json!({ &card.name: { scheme: { "token": TOKEN } } });
    std::fs::write(folder.path().join("credentials.json"), credentials.to_string()).unwrap();

    let remote = format!("--remote=guarded={}/a2a/", guarded.url);
    let without = Replica::start(folder.path(), &[&remote, "--store=memory"]).await;
    assert_eq!(without.ask("a trip").await.1["success"], false);
    let with = Replica::start(folder.path(), &[&remote, "--credentials=credentials.json"]).await;
    assert_eq!(with.ask("a trip").await.1, json!({ "success": true, "answer": "Which city?" }));
}

const TOKEN: &str = "a-token-that-only-this-test-knows";
