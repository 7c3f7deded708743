//! Deliveries to a webhook of the tests' own, on loopback.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use a2a_server::store::{MemoryStore, Notice, SqliteStore, TaskStore};
use a2a_server::{AgentServer, Echo, Push};
use a2a_spec::*;
use a2a_transport::{Listener, Serving};
use credentials::SecretKey;
use futures_util::StreamExt;
use http::header::LOCATION;
use http::{HeaderMap, StatusCode, Uri};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, mpsc};

use crate::suite::store::key;
use crate::support::*;
use TaskState::{Canceled, Completed, Submitted, Working};

#[tokio::test]
async fn events_arrive_in_order_with_their_credentials_despite_failures() {
    let mut hook = Receiver::answering([503, 429, 200, 500]).await;
    let server = AgentServer::builder(card(), Echo).push(permissive()).build();
    let task = send(&server, hook.in_request()).await;
    let posts = hook.all_from(&server).await;

    let (submitted, working) = (Some(Submitted), Some(Working));
    assert_eq!(
        states(&posts),
        [submitted, submitted, submitted, working, working, None, Some(Completed)]
    );
    for post in &posts {
        assert_eq!(post.event().task_id(), Some(&task.id));
        assert_eq!(post.headers["authorization"], "Bearer s3cret");
        assert_eq!(post.headers["a2a-notification-token"], "t0ken");
        assert_eq!(post.headers["x-a2a-notification-token"], "t0ken");
        assert_eq!(post.headers["content-type"], "application/a2a+json");
    }
}

#[tokio::test]
async fn after_a_lost_event_the_whole_task_is_sent() {
    let mut hook = Receiver::answering([200, 500, 500, 500]).await;
    let server = AgentServer::builder(card(), Echo).push(permissive()).build();
    let task = send(&server, hook.in_request()).await;
    let posts = hook.all_from(&server).await;
    assert_eq!(posts.len(), 5);
    assert_eq!(posts[4].event(), StreamResponse::Task(task));
}

#[tokio::test]
async fn a_webhook_that_is_down_for_longer_than_its_attempts_still_hears_of_the_end() {
    let mut hook = Receiver::answering([503; 8]).await;
    let server = AgentServer::builder(card(), Echo).push(permissive()).build();
    let task = send(&server, hook.in_request()).await;
    for _ in 0..8 {
        hook.next().await;
    }
    assert_eq!(hook.next().await, StreamResponse::Task(task));
    assert_eq!(hook.all_from(&server).await.len(), 0);
}

#[tokio::test]
async fn only_an_end_that_had_its_full_chance_is_not_left_to_the_next_process() {
    for (push, tries, is_left) in [
        (permissive(), 6, true),
        (permissive().max_behind(0), 0, true),
        (permissive().patience(Duration::ZERO), 6, false),
    ] {
        let folder = tempfile::TempDir::new().unwrap();
        let open = async || Arc::new(SqliteStore::open(folder.path().join("db")).await.unwrap());
        let mut hook = Receiver::answering([503; 100]).await;
        let server = AgentServer::builder(card(), Echo).store(open().await).push(push).build();
        send(&server, hook.in_request()).await;
        for _ in 0..tries {
            hook.next().await;
        }
        if !is_left {
            // A shutdown would cut the wait short.
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        hook.all_from(&server).await;

        let store = open().await;
        let notice = tokio::time::timeout(Duration::from_secs(1), store.notices().next()).await;
        assert_eq!(matches!(notice, Ok(Some(Notice::Owed { .. }))), is_left, "{notice:?}");
    }
}

#[tokio::test]
async fn a_redirect_is_neither_followed_nor_retried() {
    let mut hook = Receiver::answering([307]).await;
    let server = AgentServer::builder(card(), Echo).push(permissive()).build();
    send(&server, hook.in_request()).await;
    let posts = hook.all_from(&server).await;
    assert_eq!(states(&posts), [Some(Submitted), Some(Completed)]);
    assert!(posts.iter().all(|post| post.uri == "/hook"));
}

#[tokio::test]
async fn a_slow_webhook_holds_up_no_task_and_deleting_it_stops_deliveries() {
    let mut hook = Receiver::answering([]).await;
    hook.gate.forget_permits(usize::MAX);
    let server = AgentServer::builder(card(), Echo).push(permissive()).build();
    let task_id = send(&server, hook.in_request()).await.id;
    soon(hook.posts.recv()).await.unwrap();

    let list =
        ListTaskPushNotificationConfigsRequest { task_id: task_id.clone(), ..Default::default() };
    let config = server.list_push_configs(anyone(), list).await.unwrap().configs.remove(0);
    assert_eq!(config.task_id.as_ref(), Some(&task_id));
    let delete =
        DeleteTaskPushNotificationConfigRequest { tenant: None, task_id, id: config.id.unwrap() };
    server.delete_push_config(anyone(), delete).await.unwrap();
    hook.gate.close();
    assert_eq!(hook.all_from(&server).await.len(), 0);
}

#[tokio::test]
async fn loopback_is_refused_unless_it_is_allowed() {
    let mut hook = Receiver::answering([]).await;
    for push in [Push::new(), Push::new().allow_host("localhost")] {
        let server = AgentServer::builder(card(), Echo).push(push).build();
        let refusal = server.send_message(anyone(), hook.in_request()).await.unwrap_err();
        assert_eq!(refusal.message(), "url: is not a public address");
    }
    let server =
        AgentServer::builder(card(), Echo).push(Push::new().allow_host("127.0.0.1")).build();
    send(&server, hook.in_request()).await;
    assert_eq!(hook.all_from(&server).await.len(), 4);
}

#[tokio::test]
async fn the_address_is_checked_again_when_a_name_is_resolved() {
    let mut hook = Receiver::answering([]).await;
    for (push, expected) in [(Push::new(), vec![]), (permissive(), vec![Some(Canceled)])] {
        let store = Arc::new(MemoryStore::new());
        let mut earlier = Stage::with(|server| server.store(store.clone()).push(permissive()));
        let id = earlier.suspended().await;
        let mut config = hook.config(Some(&id));
        config.url = config.url.replace("127.0.0.1", "localhost").into();
        earlier.server.create_push_config(anyone(), config).await.unwrap();

        let later = AgentServer::builder(card(), Echo).store(store).push(push).build();
        cancel(&later, &id).await.unwrap();
        assert_eq!(states(&hook.all_from(&later).await), expected);
    }
}

#[tokio::test]
async fn with_a_key_the_store_sees_no_secret() {
    let mut hook = Receiver::answering([]).await;
    let store = Arc::new(MemoryStore::new());
    let push = permissive().encrypt_with(SecretKey::generate().unwrap());
    let server = AgentServer::builder(card(), Echo).store(store.clone()).push(push).build();
    let task = send(&server, hook.in_request()).await;
    let stored = store.webhooks(&key(&task.id)).await.unwrap().unwrap().remove(0).sealed;
    assert!(["s3cret", "t0ken", "/hook"].iter().all(|secret| !stored.contains(secret)));
    assert_eq!(hook.all_from(&server).await[0].headers["authorization"], "Bearer s3cret");
}

#[tokio::test]
async fn a_webhook_registered_in_0_3_gets_the_whole_task_in_0_3() {
    let mut hook = Receiver::answering([]).await;
    let server = AgentServer::builder(card(), Echo).push(permissive()).build();
    let mut call = anyone();
    call.dialect = Dialect::V03;
    server.send_message(call, hook.in_request()).await.unwrap();
    let posts = hook.all_from(&server).await;
    let body: serde_json::Value = serde_json::from_str(&posts.last().unwrap().body).unwrap();
    assert_eq!([&body["kind"], &body["status"]["state"]], ["task", "completed"]);
}

#[tokio::test]
async fn configs_are_checked_bounded_and_paged() {
    let hook = Receiver::answering([]).await;
    let server = AgentServer::builder(card(), Echo).push(permissive()).build();
    let task_id = send(&server, saying("go")).await.id;
    let valid = || hook.config(Some(&task_id));
    let create = async |config| kind(server.create_push_config(anyone(), config).await);
    let invalid = [
        TaskPushNotificationConfig { url: valid().url.replace("http", "ftp").into(), ..valid() },
        TaskPushNotificationConfig { url: valid().url.replace("//", "//me:pw@").into(), ..valid() },
        TaskPushNotificationConfig { url: "http://without-tls.invalid".into(), ..valid() },
        TaskPushNotificationConfig { token: Some("two\r\nlines".into()), ..valid() },
        TaskPushNotificationConfig { token: Some("x".repeat(20_000).into()), ..valid() },
    ];
    for config in invalid {
        assert_eq!(create(config).await, Some(ErrorKind::InvalidParams));
    }

    assert_eq!([create(valid()).await, create(valid()).await], [None; 2], "these are one webhook");
    for number in 2..=11 {
        let config =
            TaskPushNotificationConfig { id: Some(format!("w{number}").into()), ..valid() };
        assert_eq!(create(config).await, (number > 10).then_some(ErrorKind::ResourceExhausted));
    }
    let mut list = ListTaskPushNotificationConfigsRequest {
        task_id: task_id.clone(),
        page_size: 6,
        ..Default::default()
    };
    let first = server.list_push_configs(anyone(), list.clone()).await.unwrap();
    list.page_token = Some(first.next_page_token);
    let second = server.list_push_configs(anyone(), list).await.unwrap();
    assert_eq!((first.configs.len(), second.configs.len(), &*second.next_page_token), (6, 4, ""));

    let get = |id: &str| GetTaskPushNotificationConfigRequest {
        tenant: None,
        task_id: task_id.clone(),
        id: id.into(),
    };
    assert_eq!(server.get_push_config(anyone(), get("w2")).await.unwrap().url, valid().url);
    assert_eq!(
        kind(server.get_push_config(anyone(), get("w11")).await),
        Some(ErrorKind::TaskNotFound)
    );
}

pub(crate) fn permissive() -> Push {
    Push::new().allow_private_addresses().attempts(3, Duration::from_millis(1))
}

fn states(posts: &[Post]) -> Vec<Option<TaskState>> {
    posts.iter().map(|post| post.event().state()).collect()
}

pub(crate) struct Receiver {
    serving: Serving,
    posts: mpsc::UnboundedReceiver<Post>,
    /// Each answer waits for a permit.
    pub(crate) gate: Arc<Semaphore>,
}

struct Post {
    uri: Uri,
    headers: HeaderMap,
    body: String,
}

impl Post {
    fn event(&self) -> StreamResponse {
        serde_json::from_str(&self.body).unwrap()
    }
}

impl Receiver {
    /// Answers with these statuses and then with 200.
    pub(crate) async fn answering<const N: usize>(statuses: [u16; N]) -> Self {
        let (sender, posts) = mpsc::unbounded_channel();
        let gate = Arc::new(Semaphore::new(1));
        let shared = (Arc::new(Mutex::new(VecDeque::from(statuses))), Arc::clone(&gate));
        let receive = move |uri, headers, body| async move {
            let (statuses, gate) = shared;
            drop(sender.send(Post { uri, headers, body }));
            drop(gate.acquire().await);
            let status = statuses.lock().pop_front().unwrap_or(200);
            (StatusCode::from_u16(status).unwrap(), [(LOCATION, "/elsewhere")])
        };
        let listener = Listener::bind("127.0.0.1:0".parse().unwrap()).await.unwrap();
        Self { serving: listener.spawn(axum::Router::new().fallback(receive)), posts, gate }
    }

    fn config(&self, task: Option<&TaskId>) -> TaskPushNotificationConfig {
        let authentication =
            AuthenticationInfo { scheme: "Bearer".into(), credentials: Some("s3cret".into()) };
        TaskPushNotificationConfig {
            task_id: task.cloned(),
            url: format!("{}/hook", self.serving.url()).into(),
            token: Some("t0ken".into()),
            authentication: Some(authentication),
            ..Default::default()
        }
    }

    pub(crate) async fn next(&mut self) -> StreamResponse {
        soon(self.posts.recv()).await.unwrap().event()
    }

    pub(crate) fn in_request(&self) -> SendMessageRequest {
        let mut request = saying("go");
        request.configuration.task_push_notification_config = Some(Box::new(self.config(None)));
        request
    }

    /// Everything not yet seen that `server` will ever post: a shutdown waits for deliveries.
    async fn all_from(&mut self, server: &AgentServer) -> Vec<Post> {
        soon(server.shutdown(Duration::from_hours(1))).await;
        std::iter::from_fn(|| self.posts.try_recv().ok()).collect()
    }
}
