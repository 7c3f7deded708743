//! The limits of webhooks, against a receiver of the trial's own.

use std::sync::Arc;

use a2a_server::{AgentServer, Push};
use a2a_spec::{A2aApi, CallContext, TaskId, TaskPushNotificationConfig};
use a2a_transport::{Listener, Serving};
use anyhow::{Context, ensure};
use axum::extract::DefaultBodyLimit;
use bytes::Bytes;
use http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tracing_subscriber::util::SubscriberInitExt;

use super::Rig;
use super::agents::{send, server};
use super::apart::{MOMENT, edge, seconds, skip};
use crate::faults::saying;
use crate::faults::warnings::Warnings;

pub(super) async fn all(rig: &Rig) -> anyhow::Result<()> {
    edge("webhooks of a task", [10, 11], "10 webhooks", |count| register(count, 0)).await?;
    edge("bytes of a webhook", [16_000, 16_384], "16384 bytes", |size| register(1, size)).await?;
    edge("MiB queued for a webhook", [15, 17], "whole task", |mib| queued(1, mib)).await?;
    edge("posts to webhooks at once", [256, 257], "queued", posts_at_once).await?;
    edge("seconds of a webhook's outage", [3590, 3610], "giving up", outage).await?;
    edge("webhooks down, of ten behind", [5, 6], "putting off", down).await?;
    if rig.all {
        edge("late posts at once", [64, 65], "queued", late_posts_at_once).await?;
        edge("seconds for a webhook to answer", [13, 19], "again", slow_answer).await?;
        edge("tries of a delivery", [5, 6], "whole task", tries).await?;
        edge("MiB queued for all", [255, 270], "whole task", |mib| queued(mib / 15, 15)).await?;
        edge("webhooks behind", [100_000, 100_010], "100000 webhooks", behind).await?;
    }
    Ok(())
}

async fn register(count: usize, token_bytes: usize) -> anyhow::Result<()> {
    let stage = Stage::start(0).await?;
    stage.task_with_webhooks(count, token_bytes).await.map(drop)
}

async fn slow_answer(wait: usize) -> anyhow::Result<()> {
    let stage = Stage::start(0).await?;
    stage.order("work 0", 1).await?;
    sleep(seconds(wait)).await;
    ensure!(stage.posts.lock().len() == 1, "it was posted again");
    Ok(())
}

async fn queued(tasks: usize, mib: usize) -> anyhow::Result<()> {
    let stage = Stage::start(0).await?;
    for _ in 0..tasks {
        stage.order(&format!("write {mib}"), 1).await?;
    }
    stage.expect_only_events().await
}

async fn tries(needed: usize) -> anyhow::Result<()> {
    let stage = Stage::start(needed - 1).await?;
    stage.order("work 0", 1).await?;
    stage.expect_only_events().await
}

async fn behind(count: usize) -> anyhow::Result<()> {
    let (stage, warnings) = (Stage::start(0).await?, Warnings::default());
    let _collecting = warnings.subscriber("behind").set_default();
    for _ in 0..count / 10 {
        stage.order("work 0", 10).await?;
    }
    warnings.expect_none()
}

async fn posts_at_once(count: usize) -> anyhow::Result<()> {
    let stage = Stage::start(0).await?;
    stage.orders(count).await?;
    stage.expect_posts(count).await
}

async fn outage(lasts: usize) -> anyhow::Result<()> {
    let (stage, warnings) = (Stage::failing(Push::new(), 1).await?, Warnings::default());
    let _collecting = warnings.subscriber("giving up").set_default();
    skip(lasts).await;
    drop(stage);
    warnings.expect_none()
}

async fn down(count: usize) -> anyhow::Result<()> {
    let warnings = Warnings::default();
    let _collecting = warnings.subscriber("putting off").set_default();
    let _stage = Stage::failing(Push::new().max_behind(10), count).await?;
    warnings.expect_none()
}

async fn late_posts_at_once(count: usize) -> anyhow::Result<()> {
    let stage = Stage::failing(Push::new(), count).await?;
    stage.let_go.send_replace(false);
    stage.expect_posts(3 * count).await
}

/// A server, and a receiver that answers nothing until it is let go.
struct Stage {
    server: AgentServer,
    receiver: Serving,
    /// Whether each was a whole task.
    posts: Arc<Mutex<Vec<bool>>>,
    let_go: watch::Sender<bool>,
}

impl Stage {
    async fn start(failures: usize) -> anyhow::Result<Self> {
        Self::with(Push::new(), failures).await
    }

    /// Returns once `count` webhooks have each failed at an event and at the whole task.
    async fn failing(push: Push, count: usize) -> anyhow::Result<Self> {
        let stage = Self::with(push.attempts(1, seconds(3)), usize::MAX).await?;
        stage.orders(count).await?;
        stage.let_go.send_replace(true);
        stage.expect_posts(2 * count).await?;
        sleep(MOMENT).await;
        Ok(stage)
    }

    async fn with(push: Push, failures: usize) -> anyhow::Result<Self> {
        let (posts, (let_go, mut is_let_go)) =
            (Arc::<Mutex<Vec<_>>>::default(), watch::channel(false));
        let noted = posts.clone();
        let receive = move |body: Bytes| async move {
            noted.lock().push(body.starts_with(br#"{"task""#));
            drop(is_let_go.wait_for(|is_let_go| *is_let_go).await);
            if noted.lock().len() > failures { StatusCode::OK } else { StatusCode::BAD_GATEWAY }
        };
        let routes = axum::Router::new().fallback(receive).layer(DefaultBodyLimit::disable());
        let receiver = Listener::bind(([127, 0, 0, 1], 0).into()).await?.spawn(routes);
        let server = server().push(push.allow_host("127.0.0.1")).build();
        Ok(Self { server, receiver, posts, let_go })
    }

    async fn task_with_webhooks(&self, count: usize, token_bytes: usize) -> anyhow::Result<TaskId> {
        let id = send(&self.server, saying("ask 0")).await?.id;
        for number in 0..count {
            let config = TaskPushNotificationConfig {
                task_id: Some(id.clone()),
                url: format!("{}/{number}", self.receiver.url()).into(),
                token: Some(format!("t{}", "t".repeat(token_bytes)).into()),
                ..Default::default()
            };
            self.server.create_push_config(CallContext::new(), config).await?;
        }
        Ok(id)
    }

    async fn order(&self, order: &str, webhooks: usize) -> anyhow::Result<()> {
        let mut request = saying(order);
        request.message.task_id = Some(self.task_with_webhooks(webhooks, 0).await?);
        send(&self.server, request).await.map(drop)
    }

    async fn orders(&self, count: usize) -> anyhow::Result<()> {
        for _ in 0..count {
            self.order("work 0", 1).await?;
        }
        Ok(())
    }

    /// Waits for less than a post may take, so that none makes room by timing out.
    async fn expect_posts(&self, count: usize) -> anyhow::Result<()> {
        let arrived = async {
            while self.posts.lock().len() < count {
                sleep(MOMENT).await;
            }
        };
        timeout(seconds(8), arrived).await.context("a post is queued")
    }

    async fn expect_only_events(self) -> anyhow::Result<()> {
        self.let_go.send_replace(true);
        self.server.shutdown(seconds(3600)).await;
        let posts = self.posts.lock();
        ensure!(!posts.is_empty(), "nothing was posted");
        ensure!(!posts.contains(&true), "the whole task came in place of events");
        Ok(())
    }
}
