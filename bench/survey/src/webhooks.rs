//! A task's events on their way to a webhook.

use std::sync::Arc;

use a2a_server::{AgentServer, Push};
use a2a_spec::{CallContext, Message, Part, SendMessageRequest, TaskPushNotificationConfig};
use a2a_transport::Listener;
use anyhow::ensure;
use axum::Router;
use bench_common::Cost;
use tokio::sync::{Mutex, mpsc};

use crate::Case;

pub fn cases() -> Vec<Case> {
    vec![Case::new("webhook, N chunks", 100, deliver)]
}

async fn deliver(chunks: usize) -> anyhow::Result<Cost> {
    let (post, posts) = mpsc::unbounded_channel();
    let receive = Router::new().fallback(async move |event: String| _ = post.send(event));
    let webhook = Listener::bind(([127, 0, 0, 1], 0).into()).await?.spawn(receive);
    let agent = move |turn| crate::stores::echo(turn, chunks);
    let server = AgentServer::builder(crate::bindings::card(), agent);
    let server = server.push(Push::new().allow_host("127.0.0.1")).build();
    let posts = Arc::new(Mutex::new(posts));
    bench_common::measure(1, || {
        let mut request =
            SendMessageRequest::new(Message::user([Part::text(bench_common::text())]));
        let config = TaskPushNotificationConfig { url: webhook.url().into(), ..Default::default() };
        request.configuration.task_push_notification_config = Some(Box::new(config));
        let (agent, posts) = (server.api(), posts.clone());
        async move {
            agent.send_message(CallContext::new(), request).await?;
            let (mut posts, mut arrived) = (posts.lock().await, 0);
            while let Some(event) = posts.recv().await.filter(|it| !it.contains("COMPLETED")) {
                arrived += usize::from(event.contains("artifactUpdate"));
            }
            ensure!(arrived == chunks, "{arrived} of {chunks} chunks arrived");
            Ok(1)
        }
    })
    .await
}
