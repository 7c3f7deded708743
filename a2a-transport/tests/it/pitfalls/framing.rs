//! Streams as other servers write them.

use a2a_server::Echo;
use a2a_spec::{Delivery, ErrorKind, StreamResponse, Task, TaskState, TaskStatus};
use futures_util::StreamExt;

use crate::support::*;

run_on!(json:
    p01_comments_names_and_multi_line_data_are_read,
    p02_any_line_end_is_read,
    p04_events_that_arrive_with_the_close_are_delivered,
    p05_a_plain_error_in_place_of_a_stream_is_that_error,
    p06_an_error_in_a_stream_is_typed,
);
run_on!(every_binding: p03_an_event_of_megabytes_arrives);

fn snapshot(state: TaskState) -> StreamResponse {
    let status = TaskStatus { state, ..Default::default() };
    StreamResponse::Task(Task { id: "t".into(), context_id: "c".into(), status, ..Task::default() })
}

async fn read(via: Via, body: String) -> Vec<StreamResponse> {
    let peer = Peer::new([events_head() + &body]).await;
    all(peer.api(via).send_streaming_message(call(), say("hi")).await.expect("a stream")).await
}

async fn p01_comments_names_and_multi_line_data_are_read(via: Via) {
    let event = snapshot(TaskState::Working);
    let line = via.event(&event);
    let lines = line.replace(',', ",\n: between\ndata: ");
    let body = format!(
        "\u{feff}: hello\n\nretry: 5\n\nevent: message\nid: 1\ndata:{line}\n\n\
         event: ping\ndata: 12:00\n\ndata:\n\ndata: {lines}\n\n"
    );
    assert_eq!(read(via, body).await, [event.clone(), event]);
}

async fn p02_any_line_end_is_read(via: Via) {
    let event = snapshot(TaskState::Working);
    let body = ["\r\n", "\r", "\n"].map(|end| format!("data: {}{end}{end}", via.event(&event)));
    assert_eq!(read(via, body.concat()).await, vec![event; 3]);
}

async fn p03_an_event_of_megabytes_arrives(via: Via) {
    let rig = Rig::new(via, Echo).await;
    let text = "x".repeat(5 << 20);
    let task = fold(all(rig.stream(say(&text)).await).await);
    assert!(task.artifacts[0].text() == text);
}

async fn p04_events_that_arrive_with_the_close_are_delivered(via: Via) {
    let events = [TaskState::Submitted, TaskState::Working, TaskState::Completed].map(snapshot);
    let lines = events.each_ref().map(|event| format!("data: {}\n", via.event(event)));
    assert_eq!(read(via, lines.join("\n")).await, events);
}

async fn p05_a_plain_error_in_place_of_a_stream_is_that_error(via: Via) {
    let status = if via == Via::Rest { 404 } else { 200 };
    let cases = [
        (
            answer(status, "content-type: application/json\r\n", via.not_found()),
            ErrorKind::TaskNotFound,
        ),
        (answer(401, "content-type: text/html\r\n", "<h1>Log in</h1>"), ErrorKind::Unauthenticated),
    ];
    for (answer, kind) in cases {
        let peer = Peer::new([answer]).await;
        let opened = peer.api(via).send_streaming_message(call(), say("hi")).await;
        let error = opened.map(drop).expect_err("no stream");
        assert_eq!((error.kind(), error.delivery()), (kind, Delivery::Refused));
    }
}

async fn p06_an_error_in_a_stream_is_typed(via: Via) {
    let event = snapshot(TaskState::Working);
    for name in ["", "event: error\n"] {
        let (first, error) = (via.event(&event), via.not_found());
        let body = format!("data: {first}\n\n{name}data: {error}\n\ndata: {first}\n\n");
        let peer = Peer::new([events_head() + &body]).await;
        let opened = peer.api(via).send_streaming_message(call(), say("hi")).await;
        let mut events = opened.expect("a stream");

        assert_eq!(next(&mut events).await, event);
        let error = events.next().await.expect("an item").expect_err("the error");
        assert_eq!((error.kind(), error.message()), (ErrorKind::TaskNotFound, "gone"));
        assert!(events.next().await.is_none());
    }
}
