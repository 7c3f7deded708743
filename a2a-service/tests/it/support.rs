//! A service on a socket, a local agent that does as it is told, and a remote that does too.

use std::sync::Arc;
use std::time::Duration;

use a2a_server::{Agent, AgentResult, AgentServer, Turn};
use a2a_service::{Event, Events, Invocation, LocalAgent, Service, ServiceBuilder, ServiceConfig};
use a2a_spec::{
    A2aApi, A2aError, AgentCard, AgentInterface, Artifact, Binding, CallContext, Caller,
    ListTasksRequest, Message, Part, SendMessageRequest, SendMessageResponse, Task, async_trait,
};
use a2a_transport::auth::Authenticator;
use a2a_transport::net::HttpClient;
use a2a_transport::{A2aService, Client, Listener, Serving};
use serde_json::{Value, json};
use tokio::sync::watch;

/// Longer than anything here takes on a loaded machine.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) fn parsed<T: serde::de::DeserializeOwned>(yaml: &str) -> T {
    a2a_files::Document::parse("test.yaml", yaml).and_then(|it| it.decode()).expect("a config")
}

/// Settings, with `remote` as the default remote agent.
pub(crate) fn config(yaml: &str, remote: &Remote) -> ServiceConfig {
    let mut config: ServiceConfig = parsed(yaml);
    config.remotes.insert("versatile_adapter".into(), remote.url().parse().expect("a URL"));
    config
}

pub(crate) async fn listener() -> Listener {
    Listener::bind(([127, 0, 0, 1], 0).into()).await.expect("a free port")
}

/// Things that have happened, to look at or wait for.
pub(crate) struct Log<T>(watch::Sender<Vec<T>>);

impl<T: Clone> Log<T> {
    pub(crate) fn push(&self, item: T) {
        self.0.send_modify(|items| items.push(item));
    }

    pub(crate) fn all(&self) -> Vec<T> {
        self.0.borrow().clone()
    }

    pub(crate) async fn reaches(&self, count: usize) -> Vec<T> {
        let mut items = self.0.subscribe();
        let enough = tokio::time::timeout(PATIENCE, items.wait_for(|items| items.len() >= count));
        enough.await.expect("enough in time").expect("a sender").clone()
    }
}

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self(watch::Sender::default())
    }
}

/// A local agent whose question is its script: `[[events of run 1], [events of run 2], ...]`.
///
/// When the script has run out, it answers with the result or the question that it was given.
/// The events `wait`, `sleep` and `crash` wait for the gate, let `content` seconds pass, and fail.
#[derive(Clone, Default)]
pub(crate) struct Puppet(pub(crate) Arc<PuppetState>);

#[derive(Default)]
pub(crate) struct PuppetState {
    pub(crate) runs: Log<Invocation>,
    pub(crate) gate: Log<()>,
}

impl LocalAgent for Puppet {
    fn run(&self, run: Invocation) -> Events {
        let state = self.0.clone();
        let same = |earlier: &&Invocation| earlier.context.task_id == run.context.task_id;
        let count = state.runs.all().iter().filter(same).count();
        let script: Vec<Vec<Event>> = serde_json::from_str(&run.query).unwrap_or_default();
        let events = script.get(count).cloned().unwrap_or_else(|| {
            vec![Event::answer(run.cascade_result.as_ref().map_or(&run.query, |it| it.get()))]
        });
        state.runs.push(run);
        Box::pin(async_stream::try_stream! {
            for event in events {
                match event.kind.as_str() {
                    "wait" => drop(state.gate.reaches(1).await),
                    "sleep" => tokio::time::sleep(Duration::from_secs_f64(event.content().parse()?)).await,
                    "crash" => Err("no such file: /srv/agent/model.bin")?,
                    _ => yield event,
                }
            }
        })
    }
}

pub(crate) fn script<const RUNS: usize>(runs: [&[Event]; RUNS]) -> String {
    serde_json::to_string(&runs[..]).expect("JSON")
}

pub(crate) fn event(kind: &str, data: Value) -> Event {
    serde_json::from_str(&json!({ "type": kind, "data": data }).to_string()).expect("an event")
}

/// A question that has the puppet delegate `work`.
pub(crate) fn delegating(work: &str) -> String {
    script([&[Event::delegate(work)]])
}

/// A remote agent that acts on the words `ask`, `login`, `fail`, `reject`, `hold`, `draft` and
/// `dawdle`.
pub(crate) struct Remote {
    pub(crate) seen: Arc<Seen>,
    serving: Serving,
}

#[derive(Default)]
pub(crate) struct Seen {
    pub(crate) messages: Log<(Message, CallContext)>,
    pub(crate) cancels: Log<Task>,
    pub(crate) gate: Log<()>,
}

impl Remote {
    pub(crate) async fn start() -> Self {
        Self::behind(|api| api).await
    }

    pub(crate) async fn behind(wrap: impl FnOnce(Arc<dyn A2aApi>) -> Arc<dyn A2aApi>) -> Self {
        let (seen, card) = (Arc::<Seen>::default(), AgentCard::new("Travel", "Books trips"));
        let api = AgentServer::new(card.clone(), Travel(seen.clone())).api();
        Self { seen, serving: listener().await.spawn(A2aService::new(card, wrap(api))) }
    }

    pub(crate) fn url(&self) -> String {
        format!("{}/", self.serving.url())
    }

    pub(crate) fn client(&self) -> Arc<dyn A2aApi> {
        client(self.url())
    }

    /// The data part of the message at `position`.
    pub(crate) fn data(&self, position: usize) -> Value {
        let (message, _) = &self.seen.messages.all()[position];
        message.parts.iter().find_map(Part::as_data).expect("a data part").decode().expect("JSON")
    }
}

struct Travel(Arc<Seen>);

#[async_trait]
impl Agent for Travel {
    async fn execute(&self, turn: Turn) -> AgentResult {
        let text = turn.message().text();
        turn.artifact(Artifact::new([Part::text(format!("looking at {text}"))])).await?;
        self.0.messages.push((turn.message().clone(), turn.call().clone()));
        match text.as_str() {
            "ask" => turn.require_input("Which city?").await?,
            "login" => turn.require_auth("Log in").await?,
            "fail" => turn.fail("no seats").await?,
            "reject" => turn.reject("not my job").await?,
            "hold" => {
                self.0.gate.reaches(1).await;
                turn.artifact(Artifact::new([Part::text("released")])).await?;
                turn.complete_with("booked hold").await?;
            }
            "draft" => {
                self.0.gate.reaches(1).await;
                turn.artifact(Artifact::new([Part::text("the rest")])).await?;
                turn.complete().await?;
            }
            "dawdle" => {
                self.0.gate.reaches(1).await;
                turn.progress("still at it").await?;
                turn.artifact(Artifact::new([Part::text("a first draft")])).await?;
                turn.stopped().await;
            }
            _ => turn.complete_with(format!("booked {text}")).await?,
        }
        Ok(())
    }

    async fn canceled(&self, _: CallContext, task: Task) -> AgentResult {
        self.0.cancels.push(task);
        Ok(())
    }
}

/// Lets in whoever names themselves in `x-name`.
pub(crate) struct ByName;

#[async_trait]
impl Authenticator for ByName {
    async fn authenticate(&self, request: &http::request::Parts) -> Result<Caller, A2aError> {
        let name = request.headers.get("x-name").and_then(|name| name.to_str().ok());
        name.map(Caller::from)
            .ok_or_else(|| A2aError::new(a2a_spec::ErrorKind::Unauthenticated, "no name"))
    }
}

pub(crate) struct Served {
    pub(crate) service: Service,
    pub(crate) agent: Arc<PuppetState>,
    serving: Serving,
}

impl Served {
    /// The puppet with these settings, and its remote.
    pub(crate) async fn with_remote(yaml: &str) -> (Self, Remote) {
        let remote = Remote::start().await;
        (Self::puppet(Service::builder(config(yaml, &remote))).await, remote)
    }

    pub(crate) async fn with(yaml: &str) -> Self {
        Self::puppet(Service::builder(parsed(yaml))).await
    }

    pub(crate) async fn puppet(builder: ServiceBuilder) -> Self {
        let puppet = Puppet::default();
        Self { agent: puppet.0.clone(), ..Self::start(builder.agent(puppet)).await }
    }

    pub(crate) async fn start(builder: ServiceBuilder) -> Self {
        Self::on(listener().await, builder.build().await.expect("a service"))
    }

    pub(crate) fn on(listener: Listener, service: Service) -> Self {
        Self { serving: listener.spawn(service.router()), service, agent: Arc::default() }
    }

    pub(crate) fn url(&self) -> &str {
        self.serving.url()
    }

    /// A streamed turn of conversation `c`.
    pub(crate) async fn say(&self, query: &str) -> Reply {
        self.post(PATH, &[], &json!({ "input": { "query": query } }).to_string()).await
    }

    /// A turn of conversation `c` that is not streamed.
    pub(crate) async fn ask(&self, query: &str) -> Value {
        let body = json!({ "input": { "query": query }, "stream": false });
        self.post(PATH, &[], &body.to_string()).await.json()
    }

    pub(crate) async fn cancel(&self) {
        let reply = self.post(&format!("{PATH}/cancel"), &[], "").await;
        assert_eq!(reply.json(), json!({ "status": "cancel_requested" }));
    }

    pub(crate) async fn post(&self, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        self.fetch(http::Method::POST, path, headers, body).await
    }

    pub(crate) async fn get(&self, path: &str, headers: &[(&str, &str)]) -> Reply {
        self.fetch(http::Method::GET, path, headers, "").await
    }

    pub(crate) fn request(
        &self,
        method: http::Method,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> http::Request<bytes::Bytes> {
        let mut request =
            http::Request::builder().method(method).uri(format!("{}{path}", self.url()));
        let typed = headers.iter().any(|(name, _)| *name == "content-type");
        for (name, value) in
            headers.iter().chain((!typed).then_some(&("content-type", "application/json")))
        {
            request = request.header(*name, *value);
        }
        request.body(body.to_owned().into()).expect("a request")
    }

    async fn fetch(
        &self,
        method: http::Method,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Reply {
        let (request, deadline) =
            (self.request(method, path, headers, body), std::time::Instant::now() + PATIENCE);
        let response =
            HttpClient::new().fetch(request, 1 << 24, Some(deadline)).await.expect("a reply");
        let text = String::from_utf8(response.body().to_vec()).expect("UTF-8");
        Reply { status: response.status().as_u16(), text }
    }

    /// A client of the standard entry.
    pub(crate) fn client(&self) -> Arc<dyn A2aApi> {
        client(format!("{}/a2a/", self.url()))
    }

    pub(crate) async fn send(&self, message: Message) -> Result<Task, A2aError> {
        match self
            .client()
            .send_message(CallContext::new(), SendMessageRequest::new(message))
            .await?
        {
            SendMessageResponse::Task(task) => Ok(task),
            SendMessageResponse::Message(reply) => panic!("a task, not {reply:?}"),
        }
    }

    /// The tasks of anonymous callers, newest first.
    pub(crate) async fn tasks(&self) -> Vec<Task> {
        let request = ListTasksRequest { include_artifacts: true, ..Default::default() };
        self.service.api().list_tasks(CallContext::new(), request).await.expect("a list").tasks
    }

    /// The newest task, once `condition` holds for it.
    pub(crate) async fn task_when(&self, condition: impl Fn(&Task) -> bool) -> Task {
        let found = async {
            loop {
                match self.tasks().await.into_iter().next().filter(&condition) {
                    Some(task) => return task,
                    None => tokio::time::sleep(Duration::from_millis(10)).await,
                }
            }
        };
        tokio::time::timeout(PATIENCE, found).await.expect("the task to get there")
    }

    /// What the agent was given by its last delegation.
    pub(crate) fn last_result(&self) -> Value {
        let result = self.agent.runs.all().pop().and_then(|run| run.cascade_result);
        result.expect("a result").decode().expect("JSON")
    }
}

fn client(url: String) -> Arc<dyn A2aApi> {
    let interface = AgentInterface::new(Binding::JsonRpc, url);
    Client::new(HttpClient::new()).connect_to(&interface).expect("a client")
}

pub(crate) const PATH: &str = "/v1/p/agents/a/conversations/c";

pub(crate) fn text(text: &str) -> Message {
    Message::user([Part::text(text)])
}

pub(crate) fn said(task: &Task) -> String {
    task.status.message.as_ref().map(|message| message.text()).unwrap_or_default()
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) text: String,
}

impl Reply {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.text).expect(&self.text)
    }

    pub(crate) fn frames(&self) -> Vec<Value> {
        let data = self.text.lines().filter_map(|line| line.strip_prefix("data: "));
        data.map(|frame| serde_json::from_str(frame).expect(frame)).collect()
    }

    /// Each frame but the steps, as `event: content`.
    pub(crate) fn shown(&self) -> Vec<String> {
        let line = |frame: &Value| {
            let member = |name| frame["custom_rsp_data"][name].as_str().unwrap_or_default();
            let event = if frame["success"] == true { member("event") } else { "failed" };
            format!("{event}: {}", member("content"))
        };
        self.frames().iter().map(line).filter(|line| !line.starts_with("planning")).collect()
    }
}
