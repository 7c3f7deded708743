//! From events to the task.

use a2a_spec::{
    Artifact, FoldError, Message, Part, StreamResponse, TaskArtifactUpdateEvent, TaskFold,
    TaskState, strategies,
};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::json;

use crate::read;

fn chunk(id: &str, text: &str, append: bool) -> StreamResponse {
    let artifact = Artifact::with_id(id, [Part::text(text)]);
    StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
        artifact,
        append,
        ..Default::default()
    })
}

fn status(state: TaskState, text: &str) -> StreamResponse {
    let status = json!({ "state": state, "message": Message::agent([Part::text(text)]) });
    read(&json!({ "statusUpdate": { "status": status, "metadata": { text: true } } }))
}

/// With a scan for each extension, this would take hours.
#[test]
fn extensions_join_once_however_many_there_are() {
    let mut fold = TaskFold::default();
    let mut apply = |uris: std::ops::Range<u32>, append| {
        let extensions = uris.map(|uri| uri.to_string().into()).collect();
        let artifact = Artifact { extensions, ..Artifact::with_id("a", []) };
        let update = TaskArtifactUpdateEvent { artifact, append, ..Default::default() };
        fold.apply(StreamResponse::ArtifactUpdate(update));
        fold.task().artifacts[0].extensions.len()
    };
    assert_eq!(apply(0..200_000, false), 200_000);
    assert_eq!(apply(100_000..300_000, true), 300_000);
    assert_eq!((0..50_000).map(|at| apply(at..at + 1, true)).max(), Some(300_000));
    assert_eq!(apply(0..1, false), 1);
    assert_eq!(apply(0..3, true), 3);
}

#[test]
fn appending_extends_parts_and_merges_the_rest() {
    let mut fold = TaskFold::default();
    for (append, artifact) in [
        (
            false,
            json!({ "name": "report", "parts": [{ "text": "a" }], "metadata": { "x": 1, "y": 1 } }),
        ),
        (true, json!({ "parts": [{ "text": "b" }], "metadata": { "y": 2 }, "extensions": ["e"] })),
    ] {
        fold.apply(read(&json!({ "artifactUpdate": { "artifact": artifact, "append": append } })));
    }
    let expected = json!([{
        "artifactId": "", "name": "report", "parts": [{ "text": "a" }, { "text": "b" }],
        "metadata": { "x": 1, "y": 2 }, "extensions": ["e"],
    }]);
    assert_eq!(json!(fold.task().artifacts), expected);
}

#[test]
fn a_replaced_status_message_joins_the_history_in_order() {
    let mut fold = TaskFold::default();
    fold.apply(status(TaskState::InputRequired, "which port?"));
    fold.apply(StreamResponse::Message(Message::user([Part::text("7")])));
    fold.apply(status(TaskState::Completed, "done"));
    let task = fold.into_task();
    assert_eq!(Vec::from_iter(task.history.iter().map(Message::text)), ["which port?", "7"]);
    assert_eq!(task.status.message.unwrap().text(), "done");
    assert_eq!(json!(task.metadata), json!({ "which port?": true, "done": true }));
}

#[test]
fn a_server_may_not_append_to_nothing_or_change_an_ended_task() {
    let mut fold = TaskFold::default();
    assert_eq!(fold.check(&chunk("a", "x", true)), Err(FoldError::UnknownArtifact("a".into())));
    assert_eq!(fold.check(&chunk("a", "x", false)), Ok(()));
    fold.apply(status(TaskState::Canceled, "stopped"));
    let late = status(TaskState::Completed, "done");
    assert_eq!(fold.check(&late), Err(FoldError::Ended(TaskState::Canceled)));
}

proptest! {
    #![proptest_config(strategies::config())]

    /// With enough ids to need the index, and snapshots that rebuild it.
    #[test]
    fn artifacts_fold_by_id(steps in vec((0..20_u8, "[a-z]", any::<bool>(), any::<bool>()), 0..80)) {
        let mut fold = TaskFold::default();
        let mut expected: Vec<(String, String)> = Vec::new();
        for (id, text, append, snapshot) in steps {
            let id = id.to_string();
            if snapshot {
                fold.apply(StreamResponse::Task(fold.task().clone()));
            }
            fold.apply(chunk(&id, &text, append));
            match expected.iter_mut().find(|(known, _)| *known == id) {
                Some((_, whole)) if append => whole.push_str(&text),
                Some((_, whole)) => *whole = text,
                None => expected.push((id, text)),
            }
        }
        let folded = fold.task().artifacts.iter().map(|it| (it.artifact_id.to_string(), it.text()));
        prop_assert_eq!(Vec::from_iter(folded), expected);
    }
}
