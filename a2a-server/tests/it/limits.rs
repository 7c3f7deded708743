//! Each bound, at it and past it.

use a2a_server::{AgentResult, AgentServer, Limits, Turn};
use a2a_spec::*;

use crate::support::*;

fn limited(limits: Limits) -> Stage {
    Stage::with(|server| server.limits(limits))
}

#[tokio::test]
async fn a_hundred_thousand_chunks_wait_for_a_reader_that_starts_late() {
    let mut stage = Stage::new();
    let (turn, events) = stage.begin().await;
    turn.artifact(chunk("first")).await.unwrap();
    for _ in 1..100_000 {
        turn.append(chunk("one more token")).await.unwrap();
    }
    turn.complete().await.unwrap();
    assert_eq!(fold(events).await.artifacts[0].parts.len(), 100_000);
}

#[tokio::test]
async fn a_stalled_stream_is_cut_off_and_holds_up_nobody() {
    let mut stage = limited(Limits { max_backlog_bytes: 10_000, ..Limits::default() });
    let (turn, stalled) = stage.begin().await;
    let reading = tokio::spawn(fold(subscribe(&stage.server, turn.task_id()).await));
    turn.artifact(chunk("first")).await.unwrap();
    for _ in 1..500 {
        turn.append(chunk("more")).await.unwrap();
        turn.saved().await.unwrap();
    }
    turn.complete().await.unwrap();
    assert_eq!(reading.await.unwrap().artifacts[0].parts.len(), 500);
    let error = failure(stalled).await;
    assert_eq!((error.kind(), error.delivery()), (ErrorKind::ResourceExhausted, Delivery::Unknown));
}

#[tokio::test]
async fn turns_past_the_limit_are_refused_until_one_ends() {
    let mut stage = limited(Limits { max_running_turns: 2, ..Limits::default() });
    let ((mut first, _), _second) = (stage.begin().await, stage.begin().await);
    let refusal = stage.server.send_message(anyone(), saying("go")).await.unwrap_err();
    assert_eq!(
        (refusal.kind(), refusal.delivery()),
        (ErrorKind::ResourceExhausted, Delivery::Refused)
    );
    cancel(&stage.server, first.task_id()).await.unwrap();
    first.dropped().await;
    let _third = stage.begin().await;
}

#[tokio::test]
async fn streams_past_the_limit_are_refused_until_one_closes() {
    let mut stage = limited(Limits { max_streams_per_task: 2, ..Limits::default() });
    let (turn, first) = stage.begin().await;
    let _second = subscribe(&stage.server, turn.task_id()).await;
    let another =
        || stage.server.subscribe_to_task(anyone(), SubscribeToTaskRequest::new(turn.task_id()));
    assert_eq!(kind(another().await), Some(ErrorKind::ResourceExhausted));
    drop(first);
    assert_eq!(kind(another().await), None);
}

#[tokio::test]
async fn a_task_that_outgrows_its_limit_fails_and_names_it() {
    async fn endless(turn: Turn) -> AgentResult {
        loop {
            turn.progress("still here").await?;
        }
    }
    let limits = Limits { max_task_bytes: 50_000, ..Limits::default() };
    let task =
        send(&AgentServer::builder(card(), endless).limits(limits).build(), saying("go")).await;
    assert_eq!(task.status.state, TaskState::Failed);
    assert_eq!(status_text(&task), "the task has grown past its limit of 50000 bytes");
}

#[tokio::test]
async fn a_context_id_may_have_1024_bytes() {
    let server = AgentServer::new(card(), a2a_server::Echo);
    for (length, expected) in [(1024, None), (1025, Some(ErrorKind::InvalidParams))] {
        let mut request = saying("go");
        request.message.context_id = Some("c".repeat(length).into());
        assert_eq!(kind(server.send_message(anyone(), request).await), expected);
    }
}
