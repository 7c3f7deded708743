//! Time limits and keep-alives.

use std::time::Duration;

use a2a_server::{AgentServer, Echo};
use a2a_spec::{Connector, ErrorKind, GetTaskRequest, OnActivity, TaskState};
use a2a_transport::Timeouts;
use futures_util::StreamExt;
use tokio::sync::mpsc;

use crate::support::*;

run_on!(the_wire:
    p36_the_unary_limit_cuts_off_neither_slow_agents_nor_streams,
    p36_a_call_sets_its_own_limits,
);
run_on!(json: p37_a_quiet_stream_is_kept_alive);

async fn p36_the_unary_limit_cuts_off_neither_slow_agents_nor_streams(via: Via) {
    let rig = Rig::new(via, Echo).await;
    let timeouts = Timeouts { unary: Duration::ZERO, ..Timeouts::default() };
    let api = via.client().timeouts(timeouts).connect(&rig.card).expect("an interface");

    let task = task_of(api.send_message(call(), say("hi")).await.expect("a task"));
    let events = api.send_streaming_message(call(), say("hi")).await.expect("a stream");
    assert_eq!(fold(all(events).await).status.state, TaskState::Completed);

    let get = |call| api.get_task(call, GetTaskRequest::new(&task.id));
    assert_eq!(kind(get(call()).await), ErrorKind::DeadlineExceeded);
    get(call().with_timeout(Duration::from_hours(1))).await.expect("the task");
}

async fn p36_a_call_sets_its_own_limits(via: Via) {
    let (agent, _never_pulled) = puppet();
    let server = AgentServer::new(card(), agent);
    let silent = Duration::from_hours(1);
    let rig = Rig::with(via, card(), server.api(), |service| service.keep_alive(silent)).await;
    let brief = Duration::from_millis(50);

    let blocking = rig.api.send_message(call().with_timeout(brief), say("hi")).await;
    assert_eq!(kind(blocking), ErrorKind::DeadlineExceeded);
    let mut impatient = call();
    impatient.idle_timeout = Some(brief);
    for call in [impatient, call().with_timeout(brief)] {
        let error = stream_error(rig.api.send_streaming_message(call, say("hi")).await).await;
        assert_eq!(error.kind(), ErrorKind::DeadlineExceeded);
    }
}

async fn p37_a_quiet_stream_is_kept_alive(via: Via) {
    let (agent, _never_pulled) = puppet();
    let server = AgentServer::new(card(), agent);
    let often = Duration::from_millis(5);
    let rig = Rig::with(via, card(), server.api(), |service| service.keep_alive(often)).await;
    let (beat, mut beats) = mpsc::unbounded_channel();
    let mut call = call();
    call.on_activity = Some(OnActivity::new(move || beat.send(()).expect("a listening test")));
    let mut events = rig.api.send_streaming_message(call, say("hi")).await.expect("a stream");
    while next(&mut events).await.state() != Some(TaskState::Working) {}

    let ten_beats = async {
        for _ in 0..10 {
            beats.recv().await;
        }
    };
    tokio::select! {
        () = ten_beats => {}
        event = events.next() => panic!("a keep-alive became {event:?}"),
    }
}
