//! Webhooks.

use a2a_server::{Agent, AgentServer, Echo, Push};
use a2a_spec::{
    A2aError, AuthenticationInfo, DeleteTaskPushNotificationConfigRequest, ErrorKind,
    GetTaskPushNotificationConfigRequest, ListTaskPushNotificationConfigsRequest,
    SendMessageRequest, TaskId, TaskPushNotificationConfig,
};
use a2a_transport::Serving;
use http::HeaderMap;
use serde_json::Value;
use tokio::sync::mpsc;

use crate::behaviour::ask_once;
use crate::support::*;

run_on!(every_binding:
    webhooks_are_created_read_listed_and_deleted,
    p28_private_targets_are_refused,
    p29_deliveries_are_authenticated_and_in_order,
    p30_another_callers_webhooks_are_not_found,
    p32_the_webhooks_of_a_task_are_bounded,
);

struct Receiver {
    serving: Serving,
    deliveries: mpsc::UnboundedReceiver<(HeaderMap, Value)>,
}

impl Receiver {
    async fn new() -> Self {
        let (record, deliveries) = mpsc::unbounded_channel();
        let take = move |headers: HeaderMap, body: String| async move {
            let _ = record.send((headers, serde_json::from_str(&body).expect("JSON")));
        };
        Self { serving: listener().await.spawn(axum::Router::new().fallback(take)), deliveries }
    }

    fn config(&self, task: Option<&TaskId>, id: &str) -> TaskPushNotificationConfig {
        let credentials = Some("letmein".into());
        TaskPushNotificationConfig {
            id: Some(id.into()),
            task_id: task.cloned(),
            url: self.serving.url().into(),
            token: Some("echo-me".into()),
            authentication: Some(AuthenticationInfo { scheme: "Bearer".into(), credentials }),
            ..Default::default()
        }
    }
}

async fn pushing(via: Via, agent: impl Agent) -> Rig {
    let push = Push::new().allow_private_addresses();
    Rig::of(via, AgentServer::builder(card(), agent).push(push).build()).await
}

fn with_webhook(config: TaskPushNotificationConfig) -> SendMessageRequest {
    let mut request = say("hi");
    request.configuration.task_push_notification_config = Some(Box::new(config));
    request
}

fn get(task: &TaskId, id: &str) -> GetTaskPushNotificationConfigRequest {
    GetTaskPushNotificationConfigRequest { tenant: None, task_id: task.clone(), id: id.into() }
}

fn list(task: &TaskId) -> ListTaskPushNotificationConfigsRequest {
    ListTaskPushNotificationConfigsRequest { task_id: task.clone(), ..Default::default() }
}

fn delete(task: &TaskId, id: &str) -> DeleteTaskPushNotificationConfigRequest {
    DeleteTaskPushNotificationConfigRequest { tenant: None, task_id: task.clone(), id: id.into() }
}

async fn webhooks_are_created_read_listed_and_deleted(via: Via) {
    let (rig, receiver) = (pushing(via, ask_once).await, Receiver::new().await);
    let (api, task) = (&rig.api, rig.send(say("hi")).await.id);
    let config = receiver.config(Some(&task), "a/b");
    let created = api.create_push_config(call(), config.clone()).await.expect("a webhook");
    assert_eq!(
        (&created.id, &created.task_id, &created.url),
        (&config.id, &config.task_id, &config.url)
    );

    assert_eq!(api.get_push_config(call(), get(&task, "a/b")).await.expect("it"), created);
    assert_eq!(
        api.list_push_configs(call(), list(&task)).await.expect("a page").configs,
        [created]
    );
    for _ in 0..2 {
        api.delete_push_config(call(), delete(&task, "a/b")).await.expect("no webhook left");
    }
    assert_eq!(kind(api.get_push_config(call(), get(&task, "a/b")).await), ErrorKind::TaskNotFound);
    assert_eq!(api.list_push_configs(call(), list(&task)).await.expect("a page").configs, []);
}

async fn p28_private_targets_are_refused(via: Via) {
    let rig = Rig::of(via, AgentServer::builder(card(), ask_once).push(Push::new()).build()).await;
    let (mut receiver, task) = (Receiver::new().await, rig.send(say("hi")).await.id);
    let port = receiver.serving.local_addr().port();
    for host in ["127.0.0.1", "[::ffff:127.0.0.1]", "2130706433"] {
        let url = format!("http://{host}:{port}/").into();
        let config = TaskPushNotificationConfig { url, ..receiver.config(None, "a") };
        let inline = rig.api.send_message(call(), with_webhook(config.clone())).await;
        let config = TaskPushNotificationConfig { task_id: Some(task.clone()), ..config };
        let created = rig.api.create_push_config(call(), config).await;
        assert_eq!([kind(inline), kind(created)], [ErrorKind::InvalidParams; 2], "{host}");
    }
    rig.send(follow_up(&task, "7")).await;
    assert!(receiver.deliveries.try_recv().is_err());
}

async fn p29_deliveries_are_authenticated_and_in_order(via: Via) {
    let (rig, mut receiver) = (pushing(via, Echo).await, Receiver::new().await);
    let task = rig.send(with_webhook(receiver.config(None, "a"))).await;

    let mut bodies = Vec::new();
    while !bodies
        .last()
        .is_some_and(|body: &Value| body.to_string().to_lowercase().contains("completed"))
    {
        let (headers, body) = receiver.deliveries.recv().await.expect("a delivery");
        assert_eq!(headers["authorization"], "Bearer letmein");
        assert_eq!(headers["x-a2a-notification-token"], "echo-me");
        bodies.push(body);
    }
    let events =
        bodies.iter().map(|body| via.dialect().parse(&body.to_string()).expect("an event"));
    let pushed = fold(events);
    assert_eq!(
        (pushed.id, pushed.status, pushed.artifacts),
        (task.id, task.status, task.artifacts)
    );
}

async fn p30_another_callers_webhooks_are_not_found(via: Via) {
    let (rig, receiver) = (pushing(via, ask_once).await, Receiver::new().await);
    let (api, eve) = (&rig.api, || call_as("eve"));
    let task = rig.send(with_webhook(receiver.config(None, "a"))).await.id;
    let kinds = [
        kind(api.create_push_config(eve(), receiver.config(Some(&task), "b")).await),
        kind(api.get_push_config(eve(), get(&task, "a")).await),
        kind(api.list_push_configs(eve(), list(&task)).await),
        kind(api.delete_push_config(eve(), delete(&task, "a")).await),
    ];
    assert_eq!(kinds, [ErrorKind::TaskNotFound; 4]);
    assert_eq!(api.list_push_configs(call(), list(&task)).await.expect("a page").configs.len(), 1);
}

async fn p32_the_webhooks_of_a_task_are_bounded(via: Via) {
    let (rig, receiver) = (pushing(via, ask_once).await, Receiver::new().await);
    let task = rig.send(say("hi")).await.id;
    let fill = async {
        for n in 0..1000 {
            rig.api
                .create_push_config(call(), receiver.config(Some(&task), &n.to_string()))
                .await?;
        }
        Ok::<_, A2aError>(())
    };
    assert_eq!(kind(fill.await), ErrorKind::ResourceExhausted);
}
