//! The rig that runs one test over every binding.

mod peer;
mod puppet;

use std::sync::Arc;
use std::time::Duration;

use a2a_server::{Agent, AgentServer};
use a2a_spec::{
    A2aApi, A2aError, AgentCard, Binding, CallContext, Caller, CancelTaskRequest, Connector,
    Dialect, ErrorKind, EventStream, GetTaskRequest, Message, Part, SendMessageRequest,
    SendMessageResponse, StreamResponse, SubscribeToTaskRequest, Task, TaskFold, TaskId,
    async_trait,
};
use a2a_transport::auth::Authenticator;
use a2a_transport::net::{HttpClient, Proxy};
use a2a_transport::{A2aService, CardResolver, Client, Listener, ServiceBuilder, Serving};
use bytes::Bytes;
use futures_util::StreamExt;
use http::request::Parts;
use http::{HeaderName, HeaderValue, Response};
pub(crate) use peer::{Peer, answer, events_head, read_request};
pub(crate) use puppet::puppet;
use serde_json::Value;

/// Makes a test of each named `async fn(Via)` for each way in the set.
macro_rules! run_on {
    (every_binding: $($test:ident),+ $(,)?) => {
        run_on!([in_process jsonrpc rest grpc v03] $($test)+);
    };
    (version_1: $($test:ident),+ $(,)?) => { run_on!([in_process jsonrpc rest grpc] $($test)+); };
    (the_wire: $($test:ident),+ $(,)?) => { run_on!([jsonrpc rest grpc v03] $($test)+); };
    (json: $($test:ident),+ $(,)?) => { run_on!([jsonrpc rest v03] $($test)+); };
    ($ways:tt $($test:ident)+) => { $(run_on!(@one $test $ways);)+ };
    (@one $test:ident [$($way:ident)+]) => {
        mod $test {$(
            #[tokio::test]
            async fn $way() {
                use $crate::support::{Via, in_time};
                in_time(super::$test(Via::named(stringify!($way)))).await;
            }
        )+}
    };
}
pub(crate) use run_on;

/// A way to reach an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Via {
    InProcess,
    JsonRpc,
    Rest,
    Grpc,
    V03,
}

impl Via {
    pub(crate) fn named(name: &str) -> Self {
        match name {
            "in_process" => Self::InProcess,
            "jsonrpc" => Self::JsonRpc,
            "rest" => Self::Rest,
            "grpc" => Self::Grpc,
            "v03" => Self::V03,
            _ => panic!("{name} is no binding"),
        }
    }

    pub(crate) fn binding(self) -> Binding {
        match self {
            Self::InProcess | Self::JsonRpc | Self::V03 => Binding::JsonRpc,
            Self::Rest => Binding::Rest,
            Self::Grpc => Binding::Grpc,
        }
    }

    pub(crate) fn dialect(self) -> Dialect {
        if self == Self::V03 { Dialect::V03 } else { Dialect::V1 }
    }

    pub(crate) fn client(self) -> Client {
        Client::new(http()).require(self.binding()).pin_dialect(self.dialect())
    }
}

/// An agent behind a real listener, found by its card.
pub(crate) struct Rig {
    pub api: Arc<dyn A2aApi>,
    pub card: AgentCard,
    pub serving: Serving,
}

impl Rig {
    pub(crate) async fn new(via: Via, agent: impl Agent) -> Self {
        Self::of(via, AgentServer::new(card(), agent)).await
    }

    pub(crate) async fn of(via: Via, server: AgentServer) -> Self {
        Self::with(via, server.card().clone(), server.api(), |service| service).await
    }

    pub(crate) async fn with(
        via: Via,
        card: AgentCard,
        api: Arc<dyn A2aApi>,
        configure: impl FnOnce(ServiceBuilder) -> ServiceBuilder,
    ) -> Self {
        let service = A2aService::builder().agent(card, Arc::clone(&api));
        let serving = serve(configure(service.authenticator(Arc::new(ByName)))).await;
        let card = resolver().resolve(serving.url()).await.expect("a card");
        let api = match via {
            Via::InProcess => api,
            _ => via.client().connect(&card).expect("an interface"),
        };
        Self { api, card, serving }
    }

    pub(crate) async fn send(&self, request: SendMessageRequest) -> Task {
        task_of(self.api.send_message(call(), request).await.expect("an answer"))
    }

    /// The id of a task that was started without waiting for it.
    pub(crate) async fn start(&self) -> TaskId {
        self.send(say("start").returning_immediately()).await.id
    }

    pub(crate) async fn stream(&self, request: SendMessageRequest) -> EventStream {
        self.api.send_streaming_message(call(), request).await.expect("a stream")
    }

    pub(crate) async fn subscribe(&self, id: &TaskId) -> Result<EventStream, A2aError> {
        self.api.subscribe_to_task(call(), SubscribeToTaskRequest::new(id)).await
    }

    pub(crate) async fn get(&self, id: &TaskId) -> Task {
        self.api.get_task(call(), GetTaskRequest::new(id)).await.expect("the task")
    }

    pub(crate) async fn cancel(&self, id: &TaskId) -> Result<Task, A2aError> {
        self.api.cancel_task(call(), CancelTaskRequest::new(id)).await
    }

    /// Sends `body` as JSON with `A2A-Version: 1.0`, unless `headers` say otherwise. An empty
    /// value leaves its header out.
    pub(crate) async fn raw(
        &self,
        method_and_path: &str,
        headers: &[(&'static str, &str)],
        body: impl Into<Bytes>,
    ) -> Response<Bytes> {
        let defaults = [("content-type", "application/json"), ("a2a-version", "1.0")];
        fetch(self.serving.url(), method_and_path, &[&defaults, headers].concat(), body).await
    }

    /// The reply to a JSON-RPC request written by hand.
    pub(crate) async fn rpc(&self, body: impl ToString) -> Value {
        json_of(&self.raw("POST /", &[], body.to_string()).await)
    }
}

/// Takes the `x-user` header at its word.
struct ByName;

#[async_trait]
impl Authenticator for ByName {
    async fn authenticate(&self, request: &Parts) -> Result<Caller, A2aError> {
        match request.headers.get(USER).map_or("ada", |name| name.to_str().expect("ASCII")) {
            "stranger" => Err(A2aError::new(ErrorKind::Unauthenticated, "who are you?")),
            "banned" => Err(A2aError::new(ErrorKind::PermissionDenied, "not you")),
            name => Ok(name.into()),
        }
    }

    fn challenge(&self) -> Option<HeaderValue> {
        Some(HeaderValue::from_static("Name"))
    }
}

const USER: HeaderName = HeaderName::from_static("x-user");

pub(crate) fn call() -> CallContext {
    call_as("ada")
}

pub(crate) fn call_as(user: &'static str) -> CallContext {
    CallContext::new().with_caller(user).with_header(USER, HeaderValue::from_static(user))
}

pub(crate) fn card() -> AgentCard {
    AgentCard::new("Probe", "An agent under test")
}

pub(crate) fn http() -> HttpClient {
    HttpClient::builder().proxy(Proxy::None).build()
}

pub(crate) fn resolver() -> CardResolver {
    CardResolver::new(http())
}

pub(crate) async fn listener() -> Listener {
    Listener::bind(([127, 0, 0, 1], 0).into()).await.expect("a free port")
}

pub(crate) async fn serve(service: ServiceBuilder) -> Serving {
    listener().await.spawn(service.build().expect("valid settings"))
}

pub(crate) async fn fetch(
    url: &str,
    method_and_path: &str,
    headers: &[(&'static str, &str)],
    body: impl Into<Bytes>,
) -> Response<Bytes> {
    let (method, path) = method_and_path.split_once(' ').expect("a method and a path");
    let request = http::Request::builder().method(method).uri(format!("{url}{path}"));
    let mut request = request.body(body.into()).expect("a request");
    for (name, value) in headers {
        match value.parse::<HeaderValue>().expect("a header") {
            value if value.is_empty() => request.headers_mut().remove(*name),
            value => request.headers_mut().insert(*name, value),
        };
    }
    in_time(http().fetch(request, usize::MAX, None)).await.expect("a response")
}

pub(crate) fn json_of(response: &Response<Bytes>) -> Value {
    serde_json::from_slice(response.body()).expect("JSON")
}

pub(crate) fn say(text: &str) -> SendMessageRequest {
    SendMessageRequest::new(Message::user([Part::text(text)]))
}

pub(crate) fn follow_up(task: &TaskId, text: &str) -> SendMessageRequest {
    SendMessageRequest::new(Message::user([Part::text(text)]).with_task(task))
}

pub(crate) fn task_of(response: SendMessageResponse) -> Task {
    match response {
        SendMessageResponse::Task(task) => task,
        SendMessageResponse::Message(message) => panic!("no task but {message:?}"),
    }
}

pub(crate) async fn next(events: &mut EventStream) -> StreamResponse {
    events.next().await.expect("another event").expect("no error")
}

pub(crate) async fn all(events: EventStream) -> Vec<StreamResponse> {
    events.map(|event| event.expect("no error")).collect().await
}

pub(crate) fn fold(events: impl IntoIterator<Item = StreamResponse>) -> Task {
    let mut fold = TaskFold::default();
    events.into_iter().for_each(|event| fold.apply(event));
    fold.into_task()
}

/// The error that opens or ends a stream, after which nothing may follow.
pub(crate) async fn stream_error(opened: Result<EventStream, A2aError>) -> A2aError {
    let items: Vec<_> = match opened {
        Ok(events) => events.collect().await,
        Err(error) => return error,
    };
    assert_eq!(items.iter().filter(|item| item.is_err()).count(), 1, "one error");
    items.into_iter().next_back().expect("an item").expect_err("the error comes last")
}

#[track_caller]
pub(crate) fn kind<T>(result: Result<T, A2aError>) -> ErrorKind {
    result.map(drop).expect_err("an error").kind()
}

/// Fails a test that hangs, after far longer than a loaded machine needs.
pub(crate) async fn in_time<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), work).await.expect("an end in time")
}
