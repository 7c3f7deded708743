//! Events, subscriptions, task state, artifacts, history, listing and access.

use std::collections::BTreeSet;

use a2a_server::{AgentResult, AgentServer, Echo, Limits, Turn, TurnError};
use a2a_spec::{
    Artifact, CancelTaskRequest, ErrorKind, GetTaskRequest, Json, ListTasksRequest, Metadata, Part,
    StreamResponse, SubscribeToTaskRequest, TaskState,
};
use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt};
use tokio::task::yield_now;

use crate::behaviour::ask_once;
use crate::support::*;

run_on!(every_binding:
    p07_the_final_state_never_overtakes_an_artifact,
    p08_abandoned_reads_lose_no_event,
    p09_a_task_outlives_its_connection,
    p10_a_subscriber_that_stops_reading_holds_up_nobody,
    p11_a_subscription_has_no_gap_and_no_repeat,
    p12_subscribing_is_decided_by_the_stored_state,
    p14_cancel_is_recorded_stops_the_work_and_is_streamed,
    p15_the_first_terminal_state_wins,
    p16_a_crash_or_silent_exit_fails_the_task,
    p17_unknown_task_ids_and_wrong_contexts_are_refused,
    p18_chunks_fold_into_one_artifact,
    p19_appending_to_an_unknown_artifact_is_an_error,
    p20_a_chunk_travels_without_those_before_it,
    p21_history_length_zero_is_not_unset,
    p30_another_callers_task_is_not_found,
    p31_internal_causes_stay_on_the_server,
);
run_on!(version_1: p22_paging_misses_no_task_and_keeps_its_total);

fn chunk(text: impl ToString) -> Artifact {
    Artifact::with_id("a", [Part::text(text.to_string())])
}

/// Writes the digits of 0 to 199, giving way to other tasks in between.
async fn count(turn: &Turn) -> AgentResult {
    turn.artifact(chunk(0)).await?;
    for n in 1..200 {
        turn.append(chunk(n)).await?;
        yield_now().await;
    }
    Ok(turn.complete().await?)
}

async fn counter(turn: Turn) -> AgentResult {
    count(&turn).await
}

fn counted() -> String {
    (0..200).map(|n| n.to_string()).collect()
}

async fn p07_the_final_state_never_overtakes_an_artifact(via: Via) {
    let rig = Rig::new(via, counter).await;
    for events in join_all((0..8).map(|_| async { all(rig.stream(say("go")).await).await })).await {
        assert_eq!(events.last().and_then(StreamResponse::state), Some(TaskState::Completed));
        assert_eq!(fold(events).artifacts[0].text(), counted());
    }
}

async fn p08_abandoned_reads_lose_no_event(via: Via) {
    let rig = Rig::new(via, counter).await;
    let mut stream = rig.stream(say("go")).await;
    let (mut events, mut abandoned) = (Vec::new(), 0);
    loop {
        match stream.next().now_or_never() {
            Some(Some(event)) => events.push(event.expect("no error")),
            Some(None) => break,
            None => {
                abandoned += 1;
                yield_now().await;
            }
        }
    }
    assert!(abandoned > 0);
    assert_eq!(fold(events).artifacts[0].text(), counted());
}

async fn p09_a_task_outlives_its_connection(via: Via) {
    let (agent, mut strings) = puppet();
    let rig = Rig::new(via, agent).await;
    let streamed = {
        let _hung_up = rig.stream(say("go")).await;
        strings.turn().await
    };
    let blocking = tokio::select! {
        _ = rig.send(say("go")) => panic!("the send did not wait"),
        turn = strings.turn() => turn,
    };
    for turn in [streamed, blocking] {
        turn.saved().await.expect("a stored task");
        let later = rig.subscribe(turn.task_id()).await.expect("a stream");
        turn.complete().await.expect("a live turn");
        assert_eq!(fold(all(later).await).status.state, TaskState::Completed);
        assert_eq!(rig.get(turn.task_id()).await.status.state, TaskState::Completed);
    }
}

async fn p10_a_subscriber_that_stops_reading_holds_up_nobody(via: Via) {
    let (agent, mut strings) = puppet();
    let limits = Limits { max_backlog_bytes: 2 << 20, ..Limits::default() };
    let rig = Rig::of(via, AgentServer::builder(card(), agent).limits(limits).build()).await;
    let id = rig.start().await;
    let turn = strings.turn().await;
    let stalled = rig.subscribe(&id).await;
    let mut reading = rig.subscribe(&id).await.expect("a stream");

    // Well beyond what the backlog and the buffers of a socket hold together.
    let large = chunk("x".repeat(256 << 10));
    for _ in 0..80 {
        turn.artifact(large.clone()).await.expect("a live turn");
        while !matches!(next(&mut reading).await, StreamResponse::ArtifactUpdate(_)) {}
    }
    turn.complete().await.expect("a live turn");
    assert_eq!(next(&mut reading).await.state(), Some(TaskState::Completed));
    assert_eq!(stream_error(stalled).await.kind(), ErrorKind::ResourceExhausted);
}

async fn p11_a_subscription_has_no_gap_and_no_repeat(via: Via) {
    let (agent, mut strings) = puppet();
    let rig = Rig::new(via, agent).await;
    let id = rig.start().await;
    let turn = strings.turn().await;
    turn.artifact(chunk("")).await.expect("a live turn");

    let mut written = String::new();
    let write = async {
        for n in 0.. {
            written += &format!("{n},");
            turn.append(chunk(format!("{n},")))
                .now_or_never()
                .expect("no wait")
                .expect("a live turn");
            yield_now().await;
        }
    };
    let subscribe = async {
        let mut streams = Vec::new();
        for _ in 0..5 {
            streams.push(rig.subscribe(&id).await.expect("a stream"));
            yield_now().await;
        }
        streams
    };
    let streams = tokio::select! {
        () = write => unreachable!(),
        streams = subscribe => streams,
    };
    turn.complete().await.expect("a live turn");
    for events in join_all(streams.into_iter().map(all)).await {
        assert_eq!(fold(events).artifacts[0].text(), written);
    }
}

async fn p12_subscribing_is_decided_by_the_stored_state(via: Via) {
    let rig = Rig::new(via, ask_once).await;
    let id = rig.send(say("repair")).await.id;
    let mut paused = rig.subscribe(&id).await.expect("a stream");
    assert_eq!(next(&mut paused).await.state(), Some(TaskState::InputRequired));
    rig.send(follow_up(&id, "7")).await;
    assert_eq!(fold(all(paused).await).status.state, TaskState::Completed);

    assert_eq!(kind(rig.subscribe(&id).await), ErrorKind::UnsupportedOperation);
    assert_eq!(kind(rig.subscribe(&"none".into()).await), ErrorKind::TaskNotFound);
}

async fn p14_cancel_is_recorded_stops_the_work_and_is_streamed(via: Via) {
    let (agent, mut strings) = puppet();
    let rig = Rig::new(via, agent).await;
    let id = rig.start().await;
    let mut turn = strings.turn().await;
    let watching = rig.subscribe(&id).await.expect("a stream");

    assert_eq!(rig.cancel(&id).await.expect("a task").status.state, TaskState::Canceled);
    turn.dropped().await;
    assert_eq!(fold(all(watching).await).status.state, TaskState::Canceled);
    assert_eq!(rig.get(&id).await.status.state, TaskState::Canceled);

    let rig = Rig::new(via, ask_once).await;
    let paused = rig.send(say("repair")).await.id;
    rig.cancel(&paused).await.expect("a task");
    assert_eq!(rig.get(&paused).await.status.state, TaskState::Canceled);
}

async fn p15_the_first_terminal_state_wins(via: Via) {
    let (agent, mut strings) = puppet();
    let rig = Rig::new(via, agent).await;

    let (canceled, late) = (rig.start().await, strings.turn().await);
    rig.cancel(&canceled).await.expect("a task");
    late.complete().await.expect_err("too late");
    assert_eq!(rig.cancel(&canceled).await.expect("no change").status.state, TaskState::Canceled);

    let (completed, turn) = (rig.start().await, strings.turn().await);
    turn.complete().await.expect("a live turn");
    turn.saved().await.expect("a stored task");
    assert_eq!(kind(rig.cancel(&completed).await), ErrorKind::TaskNotCancelable);
    assert_eq!(rig.get(&completed).await.status.state, TaskState::Completed);
}

async fn unreliable(turn: Turn) -> AgentResult {
    turn.working().await?;
    match &*turn.message().text() {
        "error" => Err("cannot open /srv/secret.db".into()),
        "panic" => panic!("cannot open /srv/secret.db"),
        _ => Ok(()),
    }
}

async fn p16_a_crash_or_silent_exit_fails_the_task(via: Via) {
    let rig = Rig::new(via, unreliable).await;
    for way in ["error", "panic", "silence"] {
        assert_eq!(rig.send(say(way)).await.status.state, TaskState::Failed);
        assert_eq!(fold(all(rig.stream(say(way)).await).await).status.state, TaskState::Failed);
    }
}

async fn p17_unknown_task_ids_and_wrong_contexts_are_refused(via: Via) {
    let rig = Rig::new(via, ask_once).await;
    let invented = rig.api.send_message(call(), follow_up(&"invented".into(), "hi")).await;
    assert_eq!(kind(invented), ErrorKind::TaskNotFound);
    let created = rig.api.get_task(call(), GetTaskRequest::new("invented")).await;
    assert_eq!(kind(created), ErrorKind::TaskNotFound);

    let task = rig.send(say("repair")).await;
    let mut astray = follow_up(&task.id, "7");
    astray.message.context_id = Some("another".into());
    assert_eq!(kind(rig.api.send_message(call(), astray).await), ErrorKind::InvalidParams);
    assert_eq!(rig.get(&task.id).await, task);
}

async fn p18_chunks_fold_into_one_artifact(via: Via) {
    fn tagged(text: &str, key: &str) -> Artifact {
        Artifact { metadata: Metadata::new().with(key, Json::string(text)), ..chunk(text) }
    }
    async fn revise(turn: Turn) -> AgentResult {
        turn.artifact(tagged("draft", "old")).await?;
        turn.artifact(tagged("Port 7", "first")).await?;
        turn.append_last(tagged(" is down", "second")).await?;
        Ok(turn.complete().await?)
    }
    let rig = Rig::new(via, revise).await;
    let streamed = fold(all(rig.stream(say("go")).await).await);
    let [artifact] = &streamed.artifacts[..] else { panic!("{:?}", streamed.artifacts) };
    assert_eq!(artifact.text(), "Port 7 is down");
    assert_eq!(
        Vec::from_iter(artifact.metadata.iter().map(|(key, _)| &**key)),
        ["first", "second"]
    );
    assert_eq!(rig.get(&streamed.id).await.artifacts, streamed.artifacts);
}

async fn p19_appending_to_an_unknown_artifact_is_an_error(via: Via) {
    async fn careless(turn: Turn) -> AgentResult {
        turn.working().await?;
        match turn.append(chunk("lost")).await {
            Err(TurnError::UnknownArtifact(id)) => Ok(turn.fail(format!("no {id}")).await?),
            _ => Ok(turn.complete().await?),
        }
    }
    let task = Rig::new(via, careless).await.send(say("go")).await;
    assert_eq!(task.status.message.expect("the agent's words").text(), "no a");
    assert!(task.artifacts.is_empty());
}

async fn p20_a_chunk_travels_without_those_before_it(via: Via) {
    let rig = Rig::new(via, counter).await;
    let events = all(rig.stream(say("go")).await).await;
    let parts = events.iter().map(|event| match event {
        StreamResponse::Task(task) => task.artifacts.iter().map(|it| it.parts.len()).sum(),
        StreamResponse::ArtifactUpdate(update) => update.artifact.parts.len(),
        _ => 0,
    });
    assert_eq!(parts.sum::<usize>(), 200);
}

async fn p21_history_length_zero_is_not_unset(via: Via) {
    let rig = Rig::new(via, ask_once).await;
    for (history_length, expected) in [(None, 3), (Some(0), 0), (Some(1), 1), (Some(9), 3)] {
        let id = rig.send(say("repair")).await.id;
        let mut request = follow_up(&id, "7");
        request.configuration.history_length = history_length;
        let sent = rig.send(request).await;
        let request = GetTaskRequest { history_length, ..GetTaskRequest::new(id) };
        let got = rig.api.get_task(call(), request).await.expect("the task");
        assert_eq!((sent.history.len(), got.history.len()), (expected, expected));
        assert!(got.history.last().is_none_or(|newest| newest.text() == "7"));
    }
    let mut request = say("repair");
    request.configuration.history_length = Some(0);
    let first = next(&mut rig.stream(request).await).await;
    assert!(matches!(first, StreamResponse::Task(task) if task.history.is_empty()));
}

async fn p22_paging_misses_no_task_and_keeps_its_total(via: Via) {
    let rig = Rig::new(via, Echo).await;
    let sent = join_all((0..25).map(|_| rig.send(say("hi")))).await;
    let mut request = ListTasksRequest { page_size: Some(4), ..Default::default() };
    let mut listed = Vec::new();
    loop {
        let page = rig.api.list_tasks(call(), request.clone()).await.expect("a page");
        assert_eq!(page.total_size, 25);
        listed.extend(page.tasks.into_iter().map(|task| task.id));
        if page.next_page_token.is_empty() {
            break;
        }
        request.page_token = Some(page.next_page_token);
    }
    assert_eq!(listed.len(), 25);
    assert_eq!(BTreeSet::from_iter(listed), sent.into_iter().map(|task| task.id).collect());
}

async fn p30_another_callers_task_is_not_found(via: Via) {
    let (agent, mut strings) = puppet();
    let rig = Rig::new(via, agent).await;
    let (id, _running) = (rig.start().await, strings.turn().await);
    let (api, eve) = (&rig.api, || call_as("eve"));

    let kinds = [
        kind(api.get_task(eve(), GetTaskRequest::new(&id)).await),
        kind(api.cancel_task(eve(), CancelTaskRequest::new(&id)).await),
        kind(api.subscribe_to_task(eve(), SubscribeToTaskRequest::new(&id)).await),
        kind(api.send_message(eve(), follow_up(&id, "hi")).await),
        kind(api.send_streaming_message(eve(), follow_up(&id, "hi")).await),
    ];
    assert_eq!(kinds, [ErrorKind::TaskNotFound; 5]);
    match api.list_tasks(eve(), Default::default()).await {
        Ok(page) => assert_eq!(page.total_size, 0),
        Err(error) => assert_eq!((via, error.kind()), (Via::V03, ErrorKind::UnsupportedOperation)),
    }
    assert_eq!(rig.get(&id).await.status.state, TaskState::Working);
}

async fn p31_internal_causes_stay_on_the_server(via: Via) {
    let rig = Rig::new(via, unreliable).await;
    for way in ["error", "panic"] {
        assert!(!format!("{:?}", rig.send(say(way)).await).contains("secret"));
    }
    async fn broken(turn: Turn) -> AgentResult {
        Ok(turn.refuse(a2a_spec::A2aError::internal("cannot open /srv/secret.db")).await?)
    }
    let rig = Rig::new(via, broken).await;
    let error = rig.api.send_message(call(), say("hi")).await.expect_err("an error");
    assert_eq!(error.kind(), ErrorKind::Internal);
    assert!(!serde_json::to_string(&error).expect("JSON").contains("secret"));
}
