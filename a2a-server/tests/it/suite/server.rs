//! What a server does, whichever store it has.

use std::sync::Arc;
use std::time::Duration;

use a2a_server::store::Store;
use a2a_server::{AgentResult, AgentServer, Echo, Limits, Push, Stop, Turn, TurnError, is_busy};
use a2a_spec::*;
use futures_util::future::join_all;

use crate::support::*;

pub(crate) async fn a_dialogue_keeps_its_history(store: Arc<dyn Store>) {
    async fn ask_once(turn: Turn) -> AgentResult {
        let Some(before) = turn.previous() else {
            turn.artifact(chunk("port ")).await?;
            return Ok(turn.require_input("Which?").await?);
        };
        assert_eq!(before.status.state, TaskState::InputRequired);
        turn.append_last(chunk(turn.message().text())).await?;
        Ok(turn.complete().await?)
    }
    let server = AgentServer::builder(card(), ask_once).store(store).build();
    let asked = send(&server, saying("Repair")).await;
    assert_eq!((asked.status.state, &*status_text(&asked)), (TaskState::InputRequired, "Which?"));

    let mut elsewhere = answering(&asked.id, "7");
    elsewhere.message.context_id = Some("another".into());
    assert_eq!(
        kind(server.send_message(anyone(), elsewhere).await),
        Some(ErrorKind::InvalidParams)
    );

    let done = send(&server, answering(&asked.id, "7")).await;
    assert_eq!(done.artifacts[0].text(), "port 7");
    assert_eq!(Vec::from_iter(done.history.iter().map(Message::text)), ["Repair", "Which?", "7"]);
    assert!(done.history.iter().all(|it| it.context_id.as_ref() == Some(&done.context_id)));
    assert_eq!(get(&server, &done.id).await.unwrap(), done);

    let too_late = server.send_message(anyone(), answering(&done.id, "8")).await;
    assert_eq!(kind(too_late), Some(ErrorKind::UnsupportedOperation));
    let unknown = server.send_message(anyone(), answering(&"unknown".into(), "8")).await;
    assert_eq!(kind(unknown), Some(ErrorKind::TaskNotFound));
}

pub(crate) async fn a_burst_arrives_whole_and_in_order(store: Arc<dyn Store>) {
    const CHUNKS: usize = 10_000;
    async fn burst(turn: Turn) -> AgentResult {
        turn.artifact(chunk("0 ")).await?;
        for number in 1..CHUNKS {
            turn.append(chunk(format!("{number} "))).await?;
        }
        Ok(turn.complete().await?)
    }
    let server = AgentServer::builder(card(), burst).store(store).build();
    let task = fold(server.send_streaming_message(anyone(), saying("go")).await.unwrap()).await;
    assert!(task.artifacts[0].text() == String::from_iter((0..CHUNKS).map(|it| format!("{it} "))));
    assert!(get(&server, &task.id).await.unwrap() == task);
}

pub(crate) async fn late_subscribers_miss_and_repeat_nothing(store: Arc<dyn Store>) {
    let mut stage = Stage::on(store);
    let (turn, sent) = stage.begin().await;
    let mut streams = vec![sent];
    turn.artifact(chunk("")).await.unwrap();
    for number in 0..20 {
        turn.append(chunk(format!("{number} "))).await.unwrap();
        streams.push(subscribe(&stage.server, turn.task_id()).await);
    }
    turn.complete().await.unwrap();
    turn.saved().await.unwrap();
    let stored = get(&stage.server, turn.task_id()).await.unwrap();
    assert_eq!(stored.artifacts[0].parts.len(), 21);
    for task in join_all(streams.into_iter().map(fold)).await {
        assert_eq!(task, stored);
    }
    let late = stage.server.subscribe_to_task(anyone(), SubscribeToTaskRequest::new(stored.id));
    assert_eq!(kind(late.await), Some(ErrorKind::UnsupportedOperation));
}

pub(crate) async fn cancel_ends_the_task_and_drops_the_work(store: Arc<dyn Store>) {
    let mut stage = Stage::on(store);
    let (mut turn, events) = stage.begin().await;
    let canceled = cancel(&stage.server, turn.task_id()).await.unwrap();
    assert_eq!(canceled.status.state, TaskState::Canceled);
    turn.dropped().await;
    assert_eq!(turn.complete().await, Err(TurnError::Stopped(Stop::Canceled)));
    assert_eq!(fold(events).await, canceled);
    assert_eq!(cancel(&stage.server, &canceled.id).await.unwrap(), canceled);

    let waiting = stage.suspended().await;
    let events = subscribe(&stage.server, &waiting).await;
    cancel(&stage.server, &waiting).await.unwrap();
    assert_eq!(fold(events).await.status.state, TaskState::Canceled);

    let (turn, _) = stage.begin().await;
    turn.complete().await.unwrap();
    turn.saved().await.unwrap();
    assert_eq!(
        kind(cancel(&stage.server, turn.task_id()).await),
        Some(ErrorKind::TaskNotCancelable)
    );

    drop(turn);
    stage.server.shutdown(Duration::from_hours(1)).await;
    let cleaned_up = std::iter::from_fn(|| stage.clean_ups.try_recv().ok()).map(|task| task.id);
    let (mut cleaned_up, mut expected) = (Vec::from_iter(cleaned_up), [canceled.id, waiting]);
    cleaned_up.sort();
    expected.sort();
    assert_eq!(cleaned_up, expected);
}

pub(crate) async fn one_of_many_answers_continues_the_task(store: Arc<dyn Store>) {
    let limits = Limits { busy_wait: Duration::ZERO, ..Limits::default() };
    let mut stage = Stage::with(|server| server.store(store).limits(limits));
    let id = stage.suspended().await;
    let answer =
        |_| stage.server.send_message(anyone(), answering(&id, "7").returning_immediately());
    let refusals =
        Vec::from_iter(join_all((0..20).map(answer)).await.into_iter().filter_map(Result::err));
    assert_eq!(refusals.len(), 19);
    assert!(refusals.iter().all(|it| is_busy(it) && it.delivery() == Delivery::Refused));
    assert_eq!(get(&stage.server, &id).await.unwrap().history.len(), 3);
}

pub(crate) async fn strangers_find_nothing_on_any_path(store: Arc<dyn Store>) {
    let mut stage = Stage::with(|it| it.store(store).push(Push::new().allow_private_addresses()));
    let owner = || anyone().with_caller("alice");
    let request = SendMessageRequest { tenant: Some("east".into()), ..saying("go") };
    let (turn, _events) = stage.begin_with(owner(), request).await;
    let (server, id) = (&stage.server, turn.task_id());

    let strangers =
        [(anyone().with_caller("bob"), Some("east")), (anyone(), Some("east")), (owner(), None)];
    for (call, tenant) in strangers {
        let (call, tenant) = (|| call.clone(), || tenant.map(Text::from));
        let (id, task_id, hook) = (|| id.clone(), || id.clone(), || Text::from("hook"));
        let webhook = TaskPushNotificationConfig {
            tenant: tenant(),
            task_id: Some(id()),
            url: "http://127.0.0.1:0/".into(),
            ..Default::default()
        };
        let message = SendMessageRequest { tenant: tenant(), ..answering(&id(), "x") };
        let get = GetTaskRequest { tenant: tenant(), ..GetTaskRequest::new(id()) };
        let cancel = CancelTaskRequest { tenant: tenant(), ..CancelTaskRequest::new(id()) };
        let subscribe = SubscribeToTaskRequest { tenant: tenant(), id: id() };
        let get_hook = GetTaskPushNotificationConfigRequest {
            tenant: tenant(),
            task_id: task_id(),
            id: hook(),
        };
        let delete_hook = DeleteTaskPushNotificationConfigRequest {
            tenant: tenant(),
            task_id: task_id(),
            id: hook(),
        };
        let list_hooks = ListTaskPushNotificationConfigsRequest {
            tenant: tenant(),
            task_id: task_id(),
            ..Default::default()
        };
        let kinds = [
            kind(server.send_message(call(), message.clone()).await),
            kind(server.send_streaming_message(call(), message).await),
            kind(server.get_task(call(), get).await),
            kind(server.cancel_task(call(), cancel).await),
            kind(server.subscribe_to_task(call(), subscribe).await),
            kind(server.create_push_config(call(), webhook).await),
            kind(server.get_push_config(call(), get_hook).await),
            kind(server.delete_push_config(call(), delete_hook).await),
            kind(server.list_push_configs(call(), list_hooks).await),
        ];
        assert_eq!(kinds, [Some(ErrorKind::TaskNotFound); 9]);
        let list = ListTasksRequest { tenant: tenant(), ..Default::default() };
        assert_eq!(server.list_tasks(call(), list).await.unwrap().total_size, 0);
    }
    let own = GetTaskRequest { tenant: Some("east".into()), ..GetTaskRequest::new(id) };
    assert_eq!(server.get_task(owner(), own).await.unwrap().status.state, TaskState::Working);
}

pub(crate) async fn listing_pages_through_the_callers_tasks(store: Arc<dyn Store>) {
    let server = AgentServer::builder(card(), Echo).store(store).build();
    let mut sent = join_all((0..12).map(|_| send(&server, saying("go")))).await;
    sent.sort_by_key(|task| std::cmp::Reverse((task.status.timestamp, task.id.clone())));
    let mut request =
        ListTasksRequest { page_size: Some(4), include_artifacts: true, ..Default::default() };
    for (number, expected) in sent.chunks(4).enumerate() {
        let page = server.list_tasks(anyone(), request.clone()).await.unwrap();
        assert_eq!((&page.tasks[..], page.page_size, page.total_size), (expected, 4, 12));
        assert_eq!(page.next_page_token.is_empty(), number == 2);
        request.page_token = Some(page.next_page_token);
    }

    let since = sent[0].status.timestamp;
    let bare = ListTasksRequest {
        history_length: Some(0),
        status_timestamp_after: since,
        ..Default::default()
    };
    let newest = &server.list_tasks(anyone(), bare).await.unwrap().tasks[0];
    assert_eq!(*newest, Task { artifacts: vec![], history: vec![], ..sent[0].clone() });

    request.page_token = Some("nonsense".into());
    assert_eq!(kind(server.list_tasks(anyone(), request).await), Some(ErrorKind::InvalidParams));
}
