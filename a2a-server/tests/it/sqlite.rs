use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use a2a_server::store::{self, *};
use a2a_server::{AgentServer, Echo, Stop, TurnError};
use a2a_spec::*;
use futures_util::StreamExt;
use tempfile::TempDir;

use crate::suite::restart::what_a_process_leaves_undone_is_done_by_the_next;
use crate::suite::store::{create, everything, key, list, status, write};
use crate::support::*;

store_suite!(fresh: {
    let (path, folder) = new_file();
    (SqliteStore::open(path).await.unwrap(), folder)
});

fn new_file() -> (PathBuf, TempDir) {
    let folder = TempDir::new().unwrap();
    (folder.path().join("state/任务.db"), folder)
}

async fn reopen(path: &Path) -> Arc<SqliteStore> {
    Arc::new(SqliteStore::open(path).await.unwrap())
}

#[tokio::test]
async fn after_a_restart_running_tasks_are_recovered_and_waiting_ones_go_on() {
    let (path, _folder) = new_file();
    let mut before = Stage::on(reopen(&path).await);
    let waiting = before.suspended().await;
    let (turn, events) = before.begin_with(anyone().with_caller("alice"), saying("Repair")).await;
    turn.artifact(chunk("half")).await.unwrap();
    before.server.shutdown(Duration::ZERO).await;
    assert_eq!(turn.complete().await, Err(TurnError::Stopped(Stop::Shutdown)));
    assert_eq!(failure(events).await.kind(), ErrorKind::Unavailable);

    let mut after = Stage::on(reopen(&path).await);
    let recovered = after.next_turn().await;
    assert!(recovered.is_recovery);
    assert_eq!((recovered.task_id(), &*recovered.message().text()), (turn.task_id(), "Repair"));
    assert_eq!(recovered.call().caller, Some("alice".into()));
    assert_eq!(recovered.previous().unwrap().artifacts[0].text(), "half");
    recovered.append_last(chunk(" and half")).await.unwrap();

    let (continued, _) = after.begin_with(anyone(), answering(&waiting, "7")).await;
    assert_eq!((continued.is_recovery, continued.task_id()), (false, &waiting));
}

#[tokio::test]
async fn clean_ups_and_deliveries_outlive_the_process_until_they_are_done() {
    let (path, _folder) = new_file();
    what_a_process_leaves_undone_is_done_by_the_next(async || reopen(&path).await as _).await;
    assert_eq!(reopen(&path).await.notices().collect::<Vec<_>>().await, []);
}

#[tokio::test]
async fn a_task_that_was_failed_for_its_agent_is_cleaned_up_after_a_restart() {
    let (path, _folder) = new_file();
    let store = reopen(&path).await;
    create(&*store, &key("t"), "c", TaskState::Working, 1).await;
    let failed = status(TaskState::Failed, Timestamp::now().to_unix().0);
    write(&*store, &key("t"), 1, Condition::SameWriter, &[failed]).await.unwrap();
    store.close().await;
    assert_eq!(soon(Stage::on(reopen(&path).await).clean_ups.recv()).await.unwrap().id, "t");
}

#[tokio::test]
async fn by_default_an_interrupted_task_fails_and_is_not_repeated() {
    let (path, _folder) = new_file();
    let store = reopen(&path).await;
    create(&*store, &key("t"), "c", TaskState::Working, 1).await;
    store.close().await;

    let server = AgentServer::builder(card(), Echo).store(reopen(&path).await).build();
    let has_ended = |task: &Task| task.status.state.is_terminal();
    let task = eventually(async || get(&server, &"t".into()).await.ok().filter(has_ended)).await;
    assert_eq!((task.status.state, task.artifacts.len()), (TaskState::Failed, 0));
}

#[cfg(unix)]
#[tokio::test]
async fn only_the_owner_can_read_the_files() {
    use std::os::unix::fs::PermissionsExt;
    let (new, folder) = new_file();
    let touched = folder.path().join("touched/tasks.db");
    fs::create_dir(touched.parent().unwrap()).unwrap();
    fs::File::create(&touched).unwrap().set_permissions(fs::Permissions::from_mode(0o644)).unwrap();
    for path in [new, touched] {
        let _store = reopen(&path).await;
        let files = fs::read_dir(path.parent().unwrap()).unwrap();
        let modes =
            files.map(|file| file.unwrap().metadata().unwrap().permissions().mode() & 0o777);
        assert_eq!(Vec::from_iter(modes), [0o600; 2], "the database and its log");
    }
}

#[tokio::test]
async fn a_file_that_is_not_ours_to_write_is_refused_untouched() {
    let (newer, folder) = new_file();
    reopen(&newer).await.close().await;
    let (foreign, text) = (folder.path().join("other.db"), folder.path().join("notes.txt"));
    let change = |path, sql| rusqlite::Connection::open(path).unwrap().execute_batch(sql).unwrap();
    change(&newer, "PRAGMA user_version = 2");
    change(&foreign, "CREATE TABLE runs (id)");
    fs::write(&text, "Some notes, which are no database at all.").unwrap();

    for (path, cause) in [(&newer, "format 2"), (&foreign, "other kind"), (&text, "not a database")]
    {
        let before = fs::read(path).unwrap();
        let refusal = SqliteStore::open(path).await.unwrap_err().to_string();
        assert!(refusal.contains(cause) && refusal.contains(path.to_str().unwrap()), "{refusal}");
        assert!(fs::read(path).unwrap() == before);
    }
}

#[tokio::test]
async fn a_file_in_use_is_refused() {
    let (path, _folder) = new_file();
    reopen(&path).await.close().await;
    let _first = reopen(&path).await;
    let refusal = SqliteStore::open(&path).await.unwrap_err().to_string();
    assert!(refusal.ends_with("is in use by another process"), "{refusal}");
}

#[tokio::test]
async fn old_and_surplus_tasks_are_removed_but_never_running_ones() {
    let (path, _folder) = new_file();
    let (store, now) = (reopen(&path).await, Timestamp::now().to_unix().0);
    let tasks = [
        ("running", TaskState::Working, 1),
        ("expired", TaskState::Completed, 2),
        ("abandoned", TaskState::InputRequired, 3),
        ("waiting", TaskState::InputRequired, now - 2),
        ("surplus", TaskState::Failed, now - 1),
        ("newest", TaskState::Completed, now),
    ];
    for (id, state, second) in tasks {
        create(&*store, &key(id), "c", state, second).await;
    }
    store.close().await;
    let options = SqliteOptions { max_tasks: 3, ..SqliteOptions::default() };
    let store = SqliteStore::open_with(&path, options).await.unwrap();
    let (ids, total) = list(&store, everything()).await;
    assert_eq!((&*ids.join(" "), total), ("newest waiting running", 3));
}

#[tokio::test]
async fn a_store_written_in_format_1_opens_whole() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("tasks.db");
    fs::write(&path, include_bytes!("../fixtures/tasks-v1.db")).unwrap();
    let store = store::open(path.to_str().unwrap(), Some(Duration::MAX)).await.unwrap();

    let owner = Owner { tenant: Some("east".into()), caller: Some("alice".into()) };
    let query = Query { owner: owner.clone(), detail: Detail::Whole, ..everything() };
    let expected: Vec<Task> =
        serde_json::from_str(include_str!("../fixtures/tasks-v1.json")).unwrap();
    assert_eq!(store.list(&query).await.unwrap().tasks, expected);
    assert_eq!(store.value("conversation").await.unwrap().as_deref(), Some(&*expected[1].id));

    let mut stage = Stage::with(|server| server.store(store).push(a2a_server::Push::new()));
    assert_eq!(stage.next_turn().await.task_id(), &expected[0].id);
    let (tenant, task_id) = (owner.tenant, expected[2].id.clone());
    let request = GetTaskPushNotificationConfigRequest { tenant, task_id, id: "hook".into() };
    let config =
        stage.server.get_push_config(anyone().with_caller("alice"), request).await.unwrap();
    assert_eq!(config.token.unwrap(), "example");
}

#[tokio::test]
async fn a_location_of_no_known_kind_is_refused_without_repeating_it() {
    for location in ["postgres://me:s3cret@127.0.0.1:0/tasks", "redis://:s3cret@127.0.0.1:x", ""] {
        let refusal = store::open(location, None).await.err().unwrap().to_string();
        assert!(!refusal.contains("s3cret") && refusal.contains("URL"), "{refusal}");
    }
}
