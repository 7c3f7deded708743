//! The contract of `TaskStore`.

use std::sync::Arc;

use a2a_server::store::*;
use a2a_spec::*;
use futures_util::future::join_all;

use crate::support::chunk;

pub(crate) async fn events_add_up_to_the_task(store: Arc<dyn Store>) {
    let key = key("t");
    let data =
        Json::from_text(r#"{"z":1.50,"a":12345678901234567890123,"端口":"\u0000\n"}"#).unwrap();
    let parts =
        [Part::data(data.clone()), Part::raw(vec![0, 255]), Part::text("line\r\n\0\u{2028}")];
    let mut question = update(TaskState::InputRequired, 2);
    question.status.message = Some(Box::new(Message::agent([Part::text("Which?")])));
    question.metadata = Metadata::new().with("remote", data);
    let events = [
        snapshot(&key, "c", TaskState::Submitted, 1),
        artifact(Artifact::with_id("a", parts), false),
        StreamResponse::StatusUpdate(question),
        StreamResponse::Message(Message::user([Part::text("7")])),
        artifact(chunk("more"), true),
    ];
    assert_eq!(write(&*store, &key, 1, Condition::New(None), &events[..3]).await, Some(3));
    assert_eq!(write(&*store, &key, 1, Condition::SameWriter, &events[3..]).await, Some(5));

    let mut fold = TaskFold::default();
    events.into_iter().for_each(|event| fold.apply(event));
    let mut expected = Record { task: fold.into_task(), version: 5 };
    assert_eq!(store.read(&key, Detail::Whole).await.unwrap().as_ref(), Some(&expected));
    expected.task.artifacts.clear();
    assert_eq!(store.read(&key, Detail::WithoutArtifacts).await.unwrap(), Some(expected));
    assert_eq!(store.events_after(&key, 5).await.unwrap(), Some(vec![]));
}

pub(crate) async fn a_write_needs_its_condition(store: Arc<dyn Store>) {
    let (key, events) = (key("t"), [status(TaskState::Working, 2)]);
    let attempt = async |writer, condition| write(&*store, &key, writer, condition, &events).await;
    for condition in [Condition::SameWriter, Condition::Version(0), Condition::Any] {
        assert_eq!(attempt(1, condition).await, None, "there is no task yet");
    }
    create(&*store, &key, "c", TaskState::Working, 1).await;
    assert_eq!(attempt(1, Condition::New(None)).await, None);
    assert_eq!(attempt(2, Condition::SameWriter).await, None);
    assert_eq!(attempt(2, Condition::Version(2)).await, None);
    assert_eq!(attempt(i64::MAX, Condition::Version(1)).await, Some(2));
    assert_eq!(attempt(1, Condition::SameWriter).await, None, "the first writer is fenced off");
    assert_eq!(attempt(i64::MAX - 1, Condition::SameWriter).await, None);
    assert_eq!(attempt(i64::MAX, Condition::SameWriter).await, Some(3));
    assert_eq!(attempt(1, Condition::Continues(3)).await, None);
    assert_eq!(attempt(i64::MAX, Condition::Continues(4)).await, None);
    assert_eq!(attempt(i64::MAX, Condition::Continues(3)).await, Some(4));
}

pub(crate) async fn the_first_terminal_state_wins(store: Arc<dyn Store>) {
    let key = key("t");
    create(&*store, &key, "c", TaskState::Working, 1).await;
    let ends = [TaskState::Completed, TaskState::Canceled, TaskState::Failed, TaskState::Rejected];
    let end = async |state| {
        write(&*store, &key, 1, Condition::Any, &[status(state, 2)]).await.map(|_| state)
    };
    let won = Vec::from_iter(join_all(ends.map(end)).await.into_iter().flatten());
    let task = store.read(&key, Detail::Whole).await.unwrap().unwrap().task;
    assert_eq!(won, [task.status.state]);
}

pub(crate) async fn owners_see_only_their_own(store: Arc<dyn Store>) {
    let owner = |tenant: Option<&str>, caller: Option<&str>| Owner {
        tenant: tenant.map(Into::into),
        caller: caller.map(Into::into),
    };
    let mine = TaskKey { id: "t".into(), owner: owner(Some("a"), Some("b")) };
    create(&*store, &mine, "c", TaskState::Working, 1).await;
    let others =
        [(None, Some("b")), (Some("a"), None), (Some("ab"), Some("")), (Some("b"), Some("a"))];
    for (tenant, caller) in others {
        let key = TaskKey { id: "t".into(), owner: owner(tenant, caller) };
        let canceled = [status(TaskState::Canceled, 2)];
        assert_eq!(store.read(&key, Detail::Whole).await.unwrap(), None);
        assert_eq!(store.events_after(&key, 0).await.unwrap(), None);
        assert_eq!(write(&*store, &key, 1, Condition::Any, &canceled).await, None);
        assert_eq!(store.webhooks(&key).await.unwrap(), None);
        assert_eq!(
            store.put_webhook(&key, &webhook("w", ""), 9).await.unwrap(),
            WebhookPut::NoTask
        );
        assert!(!store.delete_webhook(&key, "w").await.unwrap());
        assert_eq!(list(&*store, Query { owner: key.owner, ..everything() }).await, (vec![], 0));
    }
    assert_eq!(list(&*store, Query { owner: mine.owner, ..everything() }).await.1, 1);
}

pub(crate) async fn pages_neither_skip_nor_repeat_equal_times(store: Arc<dyn Store>) {
    let states = [TaskState::Working, TaskState::Completed, TaskState::InputRequired];
    let ids = Vec::from_iter((0..25).map(|number| format!("t{number:02}")));
    for (number, id) in (0..).zip(&ids) {
        create(&*store, &key(id), "c", states[number as usize % 3], 1 + number / 10).await;
    }
    let (mut query, mut seen) = (Query { limit: 4, ..everything() }, Vec::new());
    loop {
        let page = store.list(&query).await.unwrap();
        assert_eq!((page.total, page.has_more), (25, seen.len() + 4 < 25));
        let Some(last) = page.tasks.last() else { break };
        query.before = Some(Position::of(last));
        seen.extend(page.tasks.iter().map(|task| task.id.to_string()));
    }
    seen.reverse();
    assert_eq!(seen, ids);
}

pub(crate) async fn a_page_loads_no_more_than_it_has_room_for(store: Arc<dyn Store>) {
    let piece = chunk("x".repeat(100_000));
    for (second, (id, pieces)) in (1..).zip([("d", 1), ("c", 60), ("b", 2), ("a", 2)]) {
        create(&*store, &key(id), "c", TaskState::Working, second).await;
        let events = Vec::from_iter((0..pieces).map(|at| artifact(piece.clone(), at > 0)));
        write(&*store, &key(id), 1, Condition::SameWriter, &events).await.unwrap();
    }
    let mut query = Query { max_bytes: 500_000, detail: Detail::Whole, ..everything() };
    for (expected, has_more) in [(&[2, 2][..], true), (&[60], true), (&[1], false)] {
        let page = store.list(&query).await.unwrap();
        let pieces = Vec::from_iter(page.tasks.iter().map(|task| task.artifacts[0].parts.len()));
        assert_eq!((&pieces[..], page.has_more, page.total), (expected, has_more, 4));
        query.before = page.tasks.last().map(Position::of);
    }
    let brief = Query { max_bytes: 500_000, ..everything() };
    assert_eq!(list(&*store, brief).await.0, ["a", "b", "c", "d"]);
}

pub(crate) async fn filters_combine_and_follow_the_status(store: Arc<dyn Store>) {
    create(&*store, &key("a"), "one", TaskState::Working, 1).await;
    create(&*store, &key("b"), "one", TaskState::Working, 2).await;
    create(&*store, &key("c"), "one3", TaskState::Completed, 3).await;
    let end = [artifact(chunk("x"), false), status(TaskState::Completed, 4)];
    write(&*store, &key("a"), 1, Condition::SameWriter, &end).await.unwrap();

    let (one, completed) = (Some(ContextId::from("one")), Some(TaskState::Completed));
    let cases = [
        (None, None, i64::MIN, "a c b"),
        (one.clone(), None, i64::MIN, "a b"),
        (None, completed, i64::MIN, "a c"),
        (None, Some(TaskState::Working), i64::MIN, "b"),
        (one.clone(), completed, i64::MIN, "a"),
        (None, None, 3_000_000, "a c"),
        (one, None, 2_000_001, "a"),
    ];
    for (context_id, state, since, expected) in cases {
        let (ids, total) = list(&*store, Query { context_id, state, since, ..everything() }).await;
        assert_eq!((&*ids.join(" "), total), (expected, ids.len()));
    }
    for (detail, artifacts) in [(Detail::Whole, 1), (Detail::WithoutArtifacts, 0)] {
        let page = store.list(&Query { detail, ..everything() }).await.unwrap();
        assert_eq!(page.tasks[0].artifacts.len(), artifacts);
    }
}

pub(crate) async fn webhooks_are_bounded_and_come_with_receipts(store: Arc<dyn Store>) {
    let key = key("t");
    let events = [snapshot(&key, "c", TaskState::Completed, 1)];
    let condition = Condition::New(Some(webhook("first", "1")));
    let write = Write { key: &key, writer: WriterId(1), condition, events: &events };
    assert_eq!(store.append(write).await.unwrap().unwrap().webhooks, [webhook("first", "1")]);

    let put = async |id, sealed| store.put_webhook(&key, &webhook(id, sealed), 2).await.unwrap();
    assert_eq!(put("second", "2").await, WebhookPut::Stored);
    assert_eq!(put("third", "3").await, WebhookPut::TooMany);
    assert_eq!(put("second", "changed").await, WebhookPut::Stored);
    for _ in 0..2 {
        assert!(store.delete_webhook(&key, "first").await.unwrap());
    }
    assert_eq!(store.webhooks(&key).await.unwrap(), Some(vec![webhook("second", "changed")]));
}

pub(crate) fn key(id: &str) -> TaskKey {
    TaskKey { id: id.into(), owner: Owner::default() }
}

pub(crate) async fn create(
    store: &dyn Store,
    key: &TaskKey,
    context: &str,
    state: TaskState,
    second: i64,
) {
    let events = [snapshot(key, context, state, second)];
    assert_eq!(write(store, key, 1, Condition::New(None), &events).await, Some(1));
}

/// The ids on a page, and the total.
pub(crate) async fn list(store: &dyn Store, query: Query) -> (Vec<String>, usize) {
    let page = store.list(&query).await.unwrap();
    (page.tasks.iter().map(|task| task.id.to_string()).collect(), page.total)
}

pub(crate) fn everything() -> Query {
    let (owner, detail) = (Owner::default(), Detail::WithoutArtifacts);
    Query {
        owner,
        context_id: None,
        state: None,
        since: i64::MIN,
        before: None,
        limit: 99,
        max_bytes: usize::MAX,
        detail,
    }
}

pub(crate) async fn write(
    store: &dyn Store,
    key: &TaskKey,
    writer: i64,
    condition: Condition,
    events: &[StreamResponse],
) -> Option<u64> {
    let write = Write { key, writer: WriterId(writer), condition, events };
    store.append(write).await.unwrap().map(|receipt| receipt.version)
}

fn snapshot(key: &TaskKey, context: &str, state: TaskState, second: i64) -> StreamResponse {
    let (id, status) = (key.id.clone(), update(state, second).status);
    StreamResponse::Task(Task { id, context_id: context.into(), status, ..Task::default() })
}

fn update(state: TaskState, second: i64) -> TaskStatusUpdateEvent {
    let status =
        TaskStatus { state, message: None, timestamp: Timestamp::from_unix(second, 0).ok() };
    TaskStatusUpdateEvent { status, ..Default::default() }
}

pub(crate) fn status(state: TaskState, second: i64) -> StreamResponse {
    StreamResponse::StatusUpdate(update(state, second))
}

fn artifact(artifact: Artifact, append: bool) -> StreamResponse {
    StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
        artifact,
        append,
        ..Default::default()
    })
}

fn webhook(id: &str, sealed: &str) -> Webhook {
    Webhook { id: id.into(), sealed: sealed.into() }
}
