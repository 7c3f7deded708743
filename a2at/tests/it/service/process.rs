//! One process: its settings, its default store and its end.

use a2a_spec::TaskState;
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
#[ignore = "needs python3: cargo xtask interop"]
async fn the_python_demo_books_a_trip() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/service/demo.sh");
    let mut command = tokio::process::Command::new(script);
    let demo =
        Replica::of(command.arg("--listen=127.0.0.1:0").env("A2AT", env!("CARGO_BIN_EXE_a2at")))
            .await;
    let answers = [demo.ask("Book a trip").await.1, demo.ask("Paris").await.1];
    demo.process.stop(Signal::TERM).await;
    let expected = ["Which city?", "You have a window seat on flight 7."];
    assert_eq!(answers, expected.map(|answer| json!({ "success": true, "answer": answer })));
}
