//! The SQLite journal: lists, pruning, failures and stored files.

use std::path::Path;
use std::time::Duration;

use a2a_mock::Step as Does;
use a2a_spec::Caller;
use serde_json::json;
use workflow_engine::journal::FORMAT_VERSION;
use workflow_engine::{
    Answer, CallbackError, Command, ExecutePsop, Handover, JournalError, RouteDecision, RunError,
    RunFilter, RunStatus, Runs,
};

use super::{asks_about_edges, repair};
use crate::support::*;

async fn ids(runs: &Runs, filter: RunFilter) -> Vec<String> {
    runs.list(&filter).await.expect("it lists").iter().map(|run| run.id.to_string()).collect()
}

fn database(dir: &Path) -> rusqlite::Connection {
    rusqlite::Connection::open(dir.join("journal.db")).expect("it opens")
}

#[tokio::test]
async fn runs_are_listed_scoped_and_pruned() {
    let (runs, (_mock, client)) = (Runs::in_memory().unwrap(), mock([agent("site", [])]));
    let ann = runs.for_caller(Some(Caller::from("ann")));
    for (id, runs, control) in
        [("1", &runs, host()), ("2", &ann, host()), ("3", &ann, asks_about_edges())]
    {
        ExecutePsop::new(repair(), control, &client).run_id(id).journal(runs).run().await.unwrap();
    }
    let all = RunFilter::default;
    assert_eq!(ids(&runs, all()).await, ["3", "2", "1"]);
    assert_eq!(
        ids(&runs, RunFilter { before: Some("3".into()), limit: Some(1), ..all() }).await,
        ["2"]
    );
    assert_eq!(ids(&runs, RunFilter { with_questions: true, ..all() }).await, ["3"]);
    assert_eq!(ids(&ann, RunFilter { status: Some(RunStatus::Succeeded), ..all() }).await, ["2"]);
    assert_eq!(ids(&runs.for_caller(None), all()).await, ["1"]);
    assert!(ids(&runs, RunFilter { workflow: Some("other".into()), ..all() }).await.is_empty());

    let bob = runs.for_caller(Some(Caller::from("bob")));
    let is_missing = |error| matches!(error, Some(RunError::Journal(JournalError::NotFound(_))));
    assert!(is_missing(bob.read("3").await.err().map(Into::into)));
    assert!(is_missing(bob.submit("3", Command::Cancel).await.err()));
    assert!(is_missing(ExecutePsop::resume(&bob, "3", host(), &client).run().await.err()));
    let twin = ExecutePsop::new(repair(), host(), &client).run_id("1").journal(&runs).run().await;
    assert!(matches!(twin, Err(RunError::Journal(JournalError::Exists(_)))));

    assert_eq!(runs.prune(Duration::from_secs(3600)).await.unwrap(), 0);
    assert_eq!(bob.prune(Duration::ZERO).await.unwrap(), 0);
    assert_eq!(runs.prune(Duration::ZERO).await.unwrap(), 2);
    assert_eq!(ids(&runs, all()).await, ["3"]);
}

#[tokio::test]
async fn a_journal_that_cannot_be_written_stops_the_run_before_its_next_send() {
    let first =
        agent("first", [Does::progress("at work"), Does::hold("gate"), Does::artifact("kept")]);
    let (dir, (mock, client)) = (tempfile::tempdir().unwrap(), mock([first, agent("second", [])]));
    let runs = Runs::open(&dir).unwrap();
    let steps = workflow([remote("a", "first").then("b"), remote("b", "second")]);
    let run =
        ExecutePsop::new(steps, host(), &client).run_id("r").journal(&runs).start().await.unwrap();
    mock.wait_for_messages("first", 1).await;
    let full =
        "CREATE TRIGGER full BEFORE INSERT ON lines BEGIN SELECT RAISE(FAIL, 'disk is full'); END";
    database(dir.path()).execute_batch(full).unwrap();
    mock.release("gate");
    assert_eq!(run.await.unwrap_err().to_string(), "cannot use the journal: disk is full");
    assert_eq!((mock.messages("second").len(), mock.cancels("first").len()), (0, 0));

    database(dir.path()).execute_batch("DROP TRIGGER full").unwrap();
    let result = finished(ExecutePsop::resume(&runs, "r", host(), &client).run().await);
    assert_eq!(outputs(&result, "a"), json!(["kept"]));
    assert_eq!((mock.messages("first").len(), mock.messages("second").len()), (1, 1));
}

#[test]
fn a_newer_or_foreign_file_is_refused_untouched() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("journal.db");
    drop(Runs::open(&dir).unwrap());
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
    database(dir.path()).pragma_update(None, "user_version", FORMAT_VERSION + 1).unwrap();
    let before = std::fs::read(&file).unwrap();
    assert!(matches!(Runs::open(&dir), Err(JournalError::Newer { .. })));
    assert_eq!(std::fs::read(&file).unwrap(), before);

    std::fs::write(&file, "notes that someone keeps here, at some length").unwrap();
    assert!(Runs::open(&dir).unwrap_err().to_string().contains("not a database"));
    assert_eq!(std::fs::read(&file).unwrap().len(), 45);
}

#[tokio::test]
async fn a_damaged_run_is_named_as_such() {
    let (dir, (_mock, client)) = (tempfile::tempdir().unwrap(), mock([agent("site", [])]));
    let runs = Runs::open(&dir).unwrap();
    ExecutePsop::new(repair(), host(), &client).run_id("r").journal(&runs).run().await.unwrap();
    database(dir.path()).execute("DELETE FROM lines WHERE position = 2", []).unwrap();
    assert!(matches!(runs.read("r").await, Err(JournalError::Corrupt(_))));
}

/// A change that fails this test breaks the journals that users have. After raising
/// `FORMAT_VERSION`, add a fixture with `WRITE_FIXTURE=1`.
#[tokio::test]
async fn the_stored_journal_opens_whole() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/durability/format-1");
    let (dir, (mock, client)) = (tempfile::tempdir().unwrap(), fixture_agents());
    if std::env::var_os("WRITE_FIXTURE").is_some() {
        write_fixture(&fixture).await;
    }
    std::fs::copy(fixture.join("journal.db"), dir.path().join("journal.db")).unwrap();
    let runs = Runs::open(&dir).unwrap();
    let expected = std::fs::read_to_string(fixture.join("runs.jsonl")).unwrap();
    assert_eq!(Vec::from_iter(describe(&runs).await.lines()), Vec::from_iter(expected.lines()));

    assert!(finished(ExecutePsop::resume(&runs, "parked", host(), &client).run().await).success);
    assert_eq!(mock.messages("site").len(), 2);
}

fn fixture_agents() -> (a2a_mock::Mock, workflow_engine::EngineClient) {
    let failing = a2a_mock::Rule::new([Does::fail("no light")]).when_text("break");
    mock([agent("site", [propose(), Does::chunks(["端口 7 ", "is down"])]).rule(failing)])
}

async fn write_fixture(dir: &Path) {
    let (runs, (_mock, client)) = (Runs::open(dir).expect("it opens"), fixture_agents());
    let asking = || host().on_negotiation(|_| async { Err(CallbackError::ask("Which port?")) });
    for (id, steps, control) in [
        ("succeeded", repair(), host()),
        ("failed", workflow([remote("break", "site")]), host()),
        ("cancelled", repair(), asking()),
        ("parked", repair(), asks_about_edges()),
    ] {
        let run = ExecutePsop::new(steps, control, &client).run_id(id).intent("修复 port 7");
        run.journal(&runs).run().await.expect("it runs");
    }
    let approval =
        Command::Answer { question: 1, answer: Answer::Route(RouteDecision::allow("yes")) };
    for (id, command) in [("cancelled", Command::Cancel), ("parked", approval)] {
        assert_eq!(runs.submit(id, command).await.expect("it fits"), Handover::NeedsResume);
    }
    finished(ExecutePsop::resume(&runs, "cancelled", asking(), &client).run().await);
    std::fs::write(dir.join("runs.jsonl"), describe(&runs).await).expect("it is writable");
}

/// One line per run: its view, and the names of its events.
async fn describe(runs: &Runs) -> String {
    let mut lines = String::new();
    for id in ids(runs, RunFilter::default()).await {
        let run = runs.read(&id).await.expect("it opens");
        let events = Vec::from_iter(run.events_after(0).iter().map(|event| event.name()));
        lines += &serde_json::to_string(&(run.view(), events)).expect("it serialises");
        lines.push('\n');
    }
    lines
}
