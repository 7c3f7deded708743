//! What the state folder holds, and what happens when it cannot grow.

use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

use crate::project::{AGENTS, ALLOW, Project, REPAIR, RUN};
use crate::support::Finished;

/// A change that fails this test strands the parked runs that users have. The fixture is what
/// `a2at run workflow.yaml --mock agents.yaml --policy policy.yaml --run-id r` left of the project
/// that `a2at init` writes, with `decide: ask` for the repair.
#[tokio::test]
async fn a_run_parked_by_an_earlier_release_is_answered() {
    let project = Project::new(REPAIR, AGENTS).await;
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/durable/format-1.db");
    std::fs::create_dir(project.path().join(".a2at")).unwrap();
    std::fs::copy(fixture, project.path().join(".a2at/journal.db")).unwrap();

    let shown = project.a2at("show r").await.exits(0).stdout;
    assert!(shown.contains("No light on port W-7"), "{shown}");
    let finished = project.a2at("answer r --allow").await.exits(0);
    assert!(finished.stdout.contains("The line is up on its protection path"), "{finished:?}");
    let repair = project.view("r").await["steps"][3]["tasks"][0]["sent"].to_string();
    assert!(repair.contains("East: All ports are up. West: No light"), "{repair}");
}

#[tokio::test]
async fn a_secret_in_a_cards_address_is_read_again_and_never_stored() {
    let project = Project::new(REPAIR, AGENTS).await;
    let mut cards = project.agents.cards();
    for card in &mut cards {
        card.supported_interfaces.truncate(1);
        card.supported_interfaces[0].url += "?code=hunter2";
    }
    let cards = serde_json::to_string(&cards).unwrap();
    project.write("cards.json", &cards);
    project.a2at(RUN).await.exits(3);

    project.write("cards.json", cards.replace("127.0.0.1", "localhost"));
    let moved = project.a2at("resume r").await.exits(2);
    assert!(moved.stderr.contains("?*** of Probe may hold a secret"), "{moved:?}");
    project.write("cards.json", &cards);
    project.a2at("answer r --allow").await.exits(0);
    assert_never_stored(&project, "hunter2");
}

#[tokio::test]
async fn a_policy_given_on_resuming_is_kept() {
    let flaky = AGENTS
        .replace("Probe, steps", "Probe, rules: [{ times: 2, steps: [{ fail: busy }] }], steps");
    let project = Project::new(REPAIR, &flaky).await;
    project.write("lenient.yaml", ALLOW);
    project.write("strict.yaml", ALLOW.replace("allow", "ask"));
    project.a2at(&format!("{RUN} --policy lenient.yaml")).await.exits(1);
    project.a2at("resume r --retry-failed --policy strict.yaml").await.exits(1);
    project.a2at("resume r --retry-failed").await.exits(3);
    assert_eq!(project.received("Fixer"), 0);
}

#[tokio::test]
async fn a_full_disk_stops_the_run_before_its_next_send_and_loses_nothing() {
    let large = format!("artifact: {}", "x".repeat(2 << 20));
    let agents = AGENTS.replace("data: { fault: true, dBm: -31.50 }", &large);
    let project = Project::new(REPAIR, &agents).await;
    project.write("policy.yaml", ALLOW);
    // Past this limit on the size of files, a write fails as it does on a full disk.
    let script = format!("trap '' XFSZ; ulimit -f 1024; exec \"$0\" {RUN} --policy policy.yaml");
    let mut limited = Command::new("sh");
    limited.args(["-c", &script, env!("CARGO_BIN_EXE_a2at")]);
    let stopped = Finished::of(limited.current_dir(project.path()).stdin(Stdio::null())).await;
    let stopped = stopped.exits(1);
    assert!(stopped.stderr.contains("cannot use the journal"), "{stopped:?}");
    assert!(stopped.stderr.contains("a2at resume r"), "{stopped:?}");
    assert_eq!((project.received("Probe"), project.received("Fixer")), (1, 0));

    assert!(project.a2at("resume r").await.exits(0).stdout.contains("Repaired"));
    assert_eq!((project.received("Probe"), project.received("Fixer")), (1, 1));
}

#[tokio::test]
async fn what_a_policy_needs_to_ask_a_model_is_never_stored() {
    let project = Project::new(REPAIR, AGENTS).await;
    // Its error repeats the key, as those of real providers do.
    let model = axum::Router::new().fallback(async || {
        let error =
            serde_json::json!({ "error": { "message": "Incorrect key provided: hunter2" } });
        (http::StatusCode::UNAUTHORIZED, axum::Json(error))
    });
    let model =
        a2a_transport::Listener::bind(([127, 0, 0, 1], 0).into()).await.unwrap().spawn(model);
    let settings = "A2AT_LLM_PROVIDER=openai\nA2AT_LLM_MODEL=m\nA2AT_LLM_API_KEY=hunter2";
    project.write(".env", format!("{settings}\nA2AT_LLM_BASE_URL={}", model.url()));
    project.write("policy.yaml", ALLOW.replace("allow", "model"));

    let parked = project.a2at(&format!("{RUN} --policy policy.yaml")).await.exits(3);

    assert!(parked.stderr.contains("The model did not decide"), "{parked:?}");
    assert_never_stored(&project, "hunter2");
}

#[track_caller]
fn assert_never_stored(project: &Project, secret: &str) {
    for file in project.path().join(".a2at").read_dir().expect("a state folder") {
        let bytes = std::fs::read(file.expect("an entry").path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(secret));
    }
}
