//! Both ends of each binding. The samples are what our client and server say to each other.

use std::convert::Infallible;
use std::rc::Rc;
use std::sync::Arc;

use a2a_server::store::{MemoryOptions, MemoryStore};
use a2a_server::{AgentServer, Echo};
use a2a_spec::{
    A2aError, AgentCard, AgentInterface, Binding, CallContext, CancelTaskRequest, Dialect,
    GetTaskRequest, ListTasksRequest, SendMessageRequest, TaskFold,
};
use a2a_transport::{A2aService, Body, Client, Listener};
use anyhow::{Context, ensure};
use axum::extract::Request;
use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use http::{HeaderMap, HeaderValue, Response, request, response};
use http_body::Frame;
use http_body_util::{BodyExt, Full, StreamBody};
use parking_lot::Mutex;
use tower_service::Service;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::util::SubscriberInitExt;

use super::Target;
use super::values::{CARDS, DATA, TRACEPARENT};
use crate::faults::direct_http;

pub(super) fn targets() -> anyhow::Result<Vec<Target>> {
    let runtime = Rc::new(tokio::runtime::Builder::new_current_thread().enable_all().build()?);
    let mut targets = Vec::new();
    for (requests, replies, binding, dialect) in [
        ("jsonrpc requests", "jsonrpc replies", Binding::JsonRpc, Dialect::V1),
        ("jsonrpc 0.3 requests", "jsonrpc 0.3 replies", Binding::JsonRpc, Dialect::V03),
        ("rest requests", "rest replies", Binding::Rest, Dialect::V1),
        ("grpc requests", "grpc replies", Binding::Grpc, Dialect::V1),
    ] {
        let line = Rc::new(runtime.block_on(Line::open(binding, dialect))?);
        let (server, on) = (Rc::clone(&line), Rc::clone(&runtime));
        let bodies = line.samples(|exchange| &exchange.request.1);
        targets.push(Target::new(requests, bodies, move |sample, input| {
            let head = server.exchanges[sample].request.0.clone();
            on.block_on(server.serves(sample, head, server.framed(input)))
        }));
        let (server, on) = (Rc::clone(&line), Rc::clone(&runtime));
        let bodies = line.samples(|exchange| &exchange.reply.body);
        targets.push(Target::new(replies, bodies, move |sample, input| {
            Ok(on.block_on(server.reads(sample, server.framed(input))))
        }));
        if binding == Binding::Rest {
            let (server, on) = (Rc::clone(&line), Rc::clone(&runtime));
            let bodies = line.samples(|exchange| &exchange.reply.body);
            targets.push(Target::new("protocol log", bodies, move |sample, input| {
                let log = tracing_subscriber::fmt().with_max_level(LevelFilter::TRACE);
                let _logging = log.with_writer(std::io::sink).set_default();
                Ok(on.block_on(server.reads(sample, server.framed(input))))
            }));
        }
        if matches!(binding, Binding::Rest | Binding::Grpc) {
            let (name, on) = (
                if binding == Binding::Rest { "rest heads" } else { "grpc heads" },
                Rc::clone(&runtime),
            );
            let heads = Vec::from_iter(line.exchanges.iter().map(|it| head_text(&it.request.0)));
            targets.push(Target::new(name, heads, move |sample, input| {
                let (head, body) = line.exchanges[sample].request.clone();
                let Some(head) = head_from(input, head) else { return Ok(false) };
                on.block_on(line.serves(sample, head, body))
            }));
        }
    }
    Ok(targets)
}

/// A client and a server, with a tap between them.
struct Line {
    binding: Binding,
    client: Client,
    interface: AgentInterface,
    server: A2aService,
    /// One for each of the calls, in their order.
    exchanges: Vec<Exchange>,
    /// What the tap answers in the server's place.
    forged: Arc<Mutex<Option<Reply>>>,
    _serving: a2a_transport::Serving,
}

struct Exchange {
    request: (request::Parts, Bytes),
    reply: Reply,
    succeeded: bool,
}

#[derive(Clone)]
struct Reply {
    head: response::Parts,
    body: Bytes,
    trailers: Option<HeaderMap>,
}

impl Line {
    async fn open(binding: Binding, dialect: Dialect) -> anyhow::Result<Self> {
        let mut card = AgentCard::new("Echo", "Repeats");
        card.capabilities.extended_agent_card = Some(true);
        let store = MemoryStore::with(MemoryOptions { max_tasks: 3, max_bytes: 8 << 20 });
        let agent = AgentServer::builder(card.clone(), Echo).store(Arc::new(store));
        let agent = agent.extended_card(serde_json::from_str(CARDS[0])?).build();
        let server = A2aService::new(card, agent.api());

        let forged = Arc::new(Mutex::new(None::<Reply>));
        let (record, mut recorded) = tokio::sync::mpsc::unbounded_channel();
        let (behind, forgery) = (server.clone(), Arc::clone(&forged));
        let tap = axum::Router::new().fallback(async move |request: Request| {
            let (head, body) = request.into_parts();
            let body = body.collect().await.map(|it| it.to_bytes()).unwrap_or_default();
            if let Some(reply) = forgery.lock().clone() {
                return reply.into_response();
            }
            let reply = Reply::of(&behind, head.clone(), body.clone()).await;
            drop(record.send(((head, body), reply.clone())));
            reply.into_response()
        });
        let serving = Listener::bind(([127, 0, 0, 1], 0).into()).await?.spawn(tap);
        let mut interface = AgentInterface::new(binding, serving.url());
        interface.protocol_version = dialect.version().into();
        let client = Client::new(direct_http());

        let mut exchanges = Vec::new();
        // 0.3 lacks the last call.
        for number in 0..CALLS - usize::from(dialect == Dialect::V03) {
            let succeeded = call(&client, &interface, number).await.is_ok();
            let (request, reply) = recorded.try_recv().context("a call was not sent")?;
            exchanges.push(Exchange { request, reply, succeeded });
        }
        Ok(Self { binding, client, interface, server, exchanges, forged, _serving: serving })
    }

    fn samples(&self, body: fn(&Exchange) -> &Bytes) -> Vec<Vec<u8>> {
        self.exchanges.iter().map(|exchange| body(exchange).to_vec()).collect()
    }

    /// Whether the server answers as it did the sample. Bad input is never its own fault.
    async fn serves(
        &self,
        sample: usize,
        head: request::Parts,
        body: Bytes,
    ) -> anyhow::Result<bool> {
        let reply = Reply::of(&self.server, head, body).await;
        let text = String::from_utf8_lossy(&reply.body);
        let is_internal = reply.head.status == 500
            || reply.head.headers.get("grpc-status").is_some_and(|status| status == "13")
            || text.contains(r#""reason":"INTERNAL_ERROR""#);
        ensure!(!is_internal, "an internal error: {:?} {text}", reply.head);
        Ok(reply.gist() == self.exchanges[sample].reply.gist())
    }

    /// Whether the client's call ends as it did with the sample.
    async fn reads(&self, sample: usize, body: Bytes) -> bool {
        let Exchange { reply, succeeded, .. } = &self.exchanges[sample];
        *self.forged.lock() = Some(Reply { body, ..reply.clone() });
        call(&self.client, &self.interface, sample).await.is_ok() == *succeeded
    }

    /// Mends the length of most gRPC messages, which would otherwise be refused unread.
    fn framed(&self, input: &[u8]) -> Bytes {
        let mut body = input.to_vec();
        if self.binding == Binding::Grpc
            && let Some(([_, prefix @ ..], message)) = body.split_first_chunk_mut::<5>()
            && u32::from_be_bytes(*prefix).abs_diff(message.len() as u32) < 64
        {
            *prefix = (message.len() as u32).to_be_bytes();
        }
        body.into()
    }
}

impl Reply {
    async fn of(server: &A2aService, head: request::Parts, body: Bytes) -> Self {
        let Ok(response) =
            server.clone().call(http::Request::from_parts(head, Full::new(body))).await;
        let (head, body) = response.into_parts();
        let body = body.collect().await.unwrap_or_default();
        Self { head, trailers: body.trailers().cloned(), body: body.to_bytes() }
    }

    fn gist(&self) -> impl PartialEq {
        let has_error = String::from_utf8_lossy(&self.body).contains(r#""error":{"#);
        (self.head.status, self.head.headers.get("grpc-status"), has_error)
    }

    fn into_response(self) -> Response<Body> {
        let Some(trailers) = self.trailers else {
            return Response::from_parts(self.head, self.body.into());
        };
        let frames = [Frame::data(self.body), Frame::trailers(trailers)].map(Ok::<_, Infallible>);
        Response::from_parts(self.head, Body::stream(StreamBody::new(stream::iter(frames))))
    }
}

const CALLS: usize = 6;

async fn call(client: &Client, to: &AgentInterface, number: usize) -> Result<(), A2aError> {
    // Afresh, so that the JSON-RPC id is that of the sample.
    let (agent, call) = (client.connect_to(to)?, CallContext::new());
    let message = format!(
        r#"{{"message": {{"messageId": "m", "contextId": "c", "role": "ROLE_USER", "metadata": {DATA},
        "parts": [{{"text": "任务"}}, {{"data": {DATA}}}, {{"raw": "aGk=", "filename": "a"}}, {{"url": "u"}}]}},
        "configuration": {{"historyLength": 1, "acceptedOutputModes": ["text/plain"]}}}}"#
    );
    let message =
        || serde_json::from_str::<SendMessageRequest>(&message).map_err(A2aError::internal);
    match number {
        0 => agent.send_message(call, message()?).await.map(drop),
        1 => {
            let (mut events, mut fold) =
                (agent.send_streaming_message(call, message()?).await?, TaskFold::default());
            while let Some(event) = events.try_next().await? {
                fold.apply(event);
            }
            Ok(())
        }
        2 => agent.get_task(call, GetTaskRequest::new("missing")).await.map(drop),
        3 => agent.cancel_task(call, CancelTaskRequest::new("任务/1")).await.map(drop),
        4 => agent.get_extended_agent_card(call, Default::default()).await.map(drop),
        _ => {
            let request = r#"{"contextId": "c", "pageSize": 1, "pageToken": "9000000000000000.a",
                "status": "TASK_STATE_COMPLETED", "statusTimestampAfter": "2020-01-01T00:00:00Z"}"#;
            let request: ListTasksRequest =
                serde_json::from_str(request).map_err(A2aError::internal)?;
            agent.list_tasks(call, request).await.map(drop)
        }
    }
}

/// The path, then a line for the value of each header.
fn head_text(head: &request::Parts) -> String {
    let path = head.uri.path_and_query().map_or("", |it| it.as_str());
    let media_type = head.headers.get("content-type").and_then(|it| it.to_str().ok());
    let media_type = media_type.unwrap_or_default();
    format!("{path}\n{media_type}\nlocalhost:80\n1.0\nurn:a, urn:b\n{TRACEPARENT}\na=1,b=2\n100S")
}

fn head_from(text: &[u8], mut head: request::Parts) -> Option<request::Parts> {
    #[rustfmt::skip]
    let names = ["content-type", "host", "a2a-version", "a2a-extensions", "traceparent", "tracestate", "grpc-timeout"];
    let mut lines = text.split(|byte| *byte == b'\n');
    head.uri = lines.next()?.try_into().ok()?;
    for (name, value) in names.into_iter().zip(lines) {
        head.headers.insert(name, HeaderValue::from_bytes(value).ok()?);
    }
    Some(head)
}
