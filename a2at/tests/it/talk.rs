//! `a2at card`, `send` and `task`.

use std::path::Path;

use a2a_mock::{Mock, MockAgent, Script, Step};
use a2a_server::{AgentServer, Echo};
use a2a_spec::signing::{Algorithm, CardSigner};
use a2a_spec::{AgentCard, AgentInterface, AgentSkill, Binding};
use a2a_transport::{A2aService, Listener};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Finished, Running, a2at};

async fn run(args: &[&str]) -> Finished {
    Finished::of(&mut a2at(Path::new("."), args)).await
}

async fn serve(agent: MockAgent) -> Mock {
    Mock::serve(Script::new([agent])).await.expect("a port")
}

async fn doing(steps: impl IntoIterator<Item = Step>) -> Mock {
    serve(MockAgent::new("A").steps(steps)).await
}

/// Starts a task and returns its id.
async fn start(mock: &Mock) -> String {
    run(&["send", mock.url(), "go", "--no-wait"]).await.exits(0).stdout.trim().into()
}

#[tokio::test]
async fn card_shows_what_an_agent_offers() {
    let mock = serve(MockAgent::new("诊断\u{1b}[2J").skill("diagnose").extension("urn:x")).await;
    let text = run(&["card", mock.url()]).await.exits(0).stdout;
    for expected in
        ["诊断\\u{1b}[2J", "JSONRPC", "HTTP+JSON", "GRPC", "streaming", "urn:x", "diagnose"]
    {
        assert!(text.contains(expected), "{expected} is not in {text}");
    }
    let cards = run(&["card", mock.url(), "--json"]).await.exits(0).json_lines();
    assert_eq!(cards[0]["skills"][0]["id"], "diagnose");
    let missing = run(&["card", &format!("{}/typo", mock.url())]).await.exits(1);
    assert!(missing.stderr.contains("no agent card"), "{missing:?}");
}

#[tokio::test]
async fn card_verifies_signatures_and_reads_the_extended_card() {
    let folder = tempfile::tempdir().unwrap();
    let [signer, _] = ["ours.json", "theirs.json"].map(|file| {
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let signer =
            CardSigner::from_pem("k", Algorithm::ES256, key.serialize_pem().as_bytes()).unwrap();
        std::fs::write(folder.path().join(file), signer.key_set().unwrap().get()).unwrap();
        signer
    });
    let listener = Listener::bind(([127, 0, 0, 1], 0).into()).await.unwrap();
    let mut card = AgentCard::new("A", "Signed")
        .with_interface(AgentInterface::new(Binding::Rest, listener.url()));
    let extended = card.clone().with_skill(AgentSkill::new("hidden", "For members"));
    let server = AgentServer::builder(card.clone(), Echo).extended_card(extended).build();
    signer.sign(&mut card).unwrap();
    let serving = listener.spawn(A2aService::new(card, server.api()));
    let card = async |options: &[&str]| {
        Finished::of(&mut a2at(folder.path(), &[&["card", serving.url()], options].concat())).await
    };

    assert!(card(&["--verify", "ours.json"]).await.exits(0).stderr.contains("Signed by the key k"));
    assert_eq!(card(&["--verify", "theirs.json"]).await.exits(1).stdout, "");
    card(&["--verify", "missing.json"]).await.exits(2);
    assert!(card(&["--extended"]).await.exits(0).stdout.contains("hidden"));
    assert_eq!(card(&["--extended", "--verify", "ours.json"]).await.exits(1).stdout, "");
}

#[tokio::test]
async fn send_prints_the_result_on_every_binding() {
    let mock = doing([Step::progress("Looking"), Step::chunks(["Port", " 7", "\u{7}"])]).await;
    for protocol in ["jsonrpc", "rest", "grpc"] {
        let sent = run(&["send", mock.url(), "hi", "--protocol", protocol]).await.exits(0);
        assert_eq!(sent.stdout, "Port 7\\u{7}\n");
        assert!(sent.stderr.contains("working: Looking") && sent.stderr.contains("completed"));
    }
}

#[tokio::test]
async fn send_carries_data_and_files_and_prints_json() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.bin"), [0, 255]).unwrap();
    for streaming in [true, false] {
        let mock = serve(MockAgent::new("A").streaming(streaming)).await;
        let args = [
            "send",
            mock.url(),
            "hi",
            "--data",
            "{\"n\": 1.50}",
            "--file",
            "a.bin",
            "--context",
            "c",
        ];
        let sent = Finished::of(a2at(folder.path(), &args).arg("--json")).await.exits(0);
        let [result] = &sent.json_lines()[..] else { panic!("{sent:?}") };
        let parts =
            json!([{"text": "hi"}, {"data": {"n": 1.5}}, {"raw": "AP8=", "filename": "a.bin"}]);
        assert_eq!(result["task"]["artifacts"][0]["parts"], parts);
        assert_eq!(result["task"]["contextId"], "c");
        assert!(sent.stdout.contains("1.50"));
    }
}

#[tokio::test]
async fn send_streams_events_as_json_lines() {
    let mock = Mock::serve(Script::echo()).await.unwrap();
    let events = run(&["send", mock.url(), "hi", "--json", "--stream"]).await.exits(0).json_lines();
    assert!(
        events[0]["task"].is_object() && events.iter().any(|it| it["artifactUpdate"].is_object())
    );
    assert_eq!(events.last().unwrap()["statusUpdate"]["status"]["state"], "TASK_STATE_COMPLETED");
}

#[tokio::test]
async fn send_exits_by_how_the_task_stands() {
    let failing = doing([Step::fail("no light")]).await;
    assert!(run(&["send", failing.url(), "hi"]).await.exits(1).stderr.contains("failed: no light"));
    let replying = doing([Step::reply("pong")]).await;
    assert_eq!(run(&["send", replying.url(), "ping"]).await.exits(0).stdout, "pong\n");

    let asking = doing([Step::ask("Which port?"), Step::complete("Repaired")]).await;
    let asked = run(&["send", asking.url(), "repair"]).await.exits(3);
    assert_eq!(asked.stdout, "Which port?\n");
    let id = asked.stderr.split("--task ").nth(1).unwrap().split('`').next().unwrap();
    assert_eq!(run(&["send", asking.url(), "7", "--task", id]).await.exits(0).stdout, "Repaired\n");
    assert!(
        run(&["send", asking.url(), "8", "--task", "none"])
            .await
            .exits(1)
            .stderr
            .contains("not found")
    );
}

#[tokio::test]
async fn bad_input_sends_nothing() {
    let mock = doing([Step::echo()]).await;
    for args in [
        &["send", "no-scheme", "hi"][..],
        &["send", mock.url()],
        &["send", mock.url(), "--data", "{"],
        &["send", mock.url(), "--file", "missing.bin"],
        &["send", mock.url(), "hi", "--task", ""],
        &["send", mock.url(), "hi", "-H", "Bearer hush"],
        &["send", mock.url(), "hi", "--timeout", "soon"],
        &["task", "list", mock.url(), "--status", "tired"],
    ] {
        assert!(!run(args).await.exits(2).stderr.contains("hush"));
    }
    assert_eq!(mock.messages("A"), []);
}

#[tokio::test]
async fn ctrl_c_cancels_a_send_and_sigterm_does_not() {
    let mock = doing([Step::artifact("started\n"), Step::hold("never")]).await;
    for (signal, cancels) in [(Signal::TERM, 0), (Signal::INT, 1)] {
        let mut sending = Running::start(&mut a2at(Path::new("."), &["send", mock.url(), "hi"]));
        assert_eq!(sending.line().await, "started");
        assert_eq!(sending.stop(signal).await, Some(130));
        assert_eq!(mock.cancels("A").len(), cancels);
    }
}

#[tokio::test]
async fn a_timeout_ends_the_wait() {
    let mock = doing([Step::hold("never")]).await;
    let sent = run(&["send", mock.url(), "hi", "--timeout", "0.3"]).await.exits(1);
    assert!(sent.stderr.contains("deadline") || sent.stderr.contains("timed out"), "{sent:?}");
}

#[tokio::test]
async fn a_task_is_watched_to_its_end_with_or_without_streams() {
    for streaming in [true, false] {
        let steps = [Step::artifact("before\n"), Step::hold("gate"), Step::artifact("after")];
        let mock = serve(MockAgent::new("A").streaming(streaming).steps(steps)).await;
        let id = start(&mock).await;
        let mut watching =
            Running::start(&mut a2at(Path::new("."), &["task", "watch", mock.url(), &id]));
        assert_eq!(watching.line().await, "before");
        mock.release("gate");
        assert_eq!(watching.line().await, "after");

        let ended = run(&["task", "watch", mock.url(), &id]).await.exits(0);
        assert_eq!(ended.stdout, "before\nafter\n");
    }
}

#[tokio::test]
async fn tasks_are_read_listed_and_canceled() {
    let mock = doing([Step::hold("never")]).await;
    let (url, first, second) = (mock.url(), start(&mock).await, start(&mock).await);
    assert!(run(&["task", "cancel", url, &first]).await.exits(0).stdout.contains("canceled"));
    run(&["task", "watch", url, &first]).await.exits(1);

    let shown = run(&["task", "get", url, &first, "--history", "5"]).await.exits(0).stdout;
    assert!(shown.contains("State    canceled") && shown.contains("User     go"), "{shown}");
    let task = run(&["task", "get", url, &second, "--json"]).await.exits(0).json_lines();
    assert_eq!(task[0]["id"], *second);
    run(&["task", "get", url, "none"]).await.exits(1);

    let listed = async |options: &[&str]| {
        let lines =
            run(&[&["task", "list", url, "--json"], options].concat()).await.exits(0).json_lines();
        Vec::from_iter(lines.into_iter().map(|mut task| task["id"].take()))
    };
    assert_eq!(listed(&[]).await.len(), 2);
    assert_eq!(listed(&["--limit", "1"]).await.len(), 1);
    assert_eq!(listed(&["--status", "Canceled"]).await, [Value::from(first)]);
}

#[tokio::test]
async fn list_goes_through_the_pages() {
    let mock = doing([Step::echo()]).await;
    let api = mock.api("A").unwrap();
    for _ in 0..130 {
        let message = a2a_spec::Message::user([a2a_spec::Part::text("hi")]);
        api.send_message(Default::default(), a2a_spec::SendMessageRequest::new(message))
            .await
            .unwrap();
    }
    let listed = run(&["task", "list", mock.url(), "--limit", "120"]).await.exits(0);
    assert_eq!((listed.stdout.lines().count(), &*listed.stderr), (120, "120 of 130 tasks.\n"));
}
