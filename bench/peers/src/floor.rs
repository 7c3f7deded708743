//! The cost of the sockets and the framing alone: no A2A types, no task, no store.

use std::convert::Infallible;
use std::task::{Context, Poll};

use a2a_pb::proto;
use anyhow::ensure;
use bench_common::{Binding, Pace, Serve};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, StreamExt};
use http::{Request, Response};
use http_body_util::{BodyExt, Either, Full, StreamBody};
use hyper::body::{Body, Frame, Incoming};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tonic::transport::server::TcpIncoming;

pub async fn serve(serve: Serve) -> anyhow::Result<()> {
    let listener = bench_common::listen().await?;
    if serve.binding == Binding::Grpc {
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        let server = tonic::transport::Server::builder().add_service(BareTonic);
        return Ok(server.serve_with_incoming(incoming).await?);
    }
    loop {
        let (socket, _) = listener.accept().await?;
        socket.set_nodelay(true)?;
        let service = hyper::service::service_fn(move |request| echo(serve, request));
        let server = hyper::server::conn::http1::Builder::new();
        tokio::spawn(server.serve_connection(TokioIo::new(socket), service));
    }
}

pub async fn call(url: String) -> anyhow::Result<()> {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let client = Client::builder(TokioExecutor::new()).build(connector);
    let parts = [serde_json::json!({ "text": bench_common::text() })];
    let message = serde_json::json!({ "messageId": "m", "role": "ROLE_USER", "parts": parts });
    let call = serde_json::json!({
        "jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": { "message": message }
    });
    let (url, body) = (url.parse::<http::Uri>()?, Bytes::from(call.to_string()));
    bench_common::measure(100, || {
        let request = Request::post(url.clone())
            .header("content-type", "application/json")
            .header("a2a-version", "1.0")
            .body(Full::new(body.clone()));
        let client = client.clone();
        async move {
            let reply = client.request(request?).await?.collect().await?.to_bytes();
            ensure!(std::str::from_utf8(&reply)?.contains("TASK_STATE_COMPLETED"));
            Ok(1)
        }
    })
    .await?
    .print()
}

/// Sends the request's bytes back, once for each chunk, then the word that the driver looks for.
async fn echo(
    Serve { pace, chunks, .. }: Serve,
    request: Request<Incoming>,
) -> hyper::Result<
    Response<impl Body<Data = Bytes, Error = Box<dyn std::error::Error + Send + Sync>>>,
> {
    let body = request.collect().await?.to_bytes();
    let completed = b"TASK_STATE_COMPLETED";
    if pace == Pace::Burst {
        let mut reply = body.repeat(chunks);
        reply.extend_from_slice(completed);
        return Ok(Response::new(Either::Left(Full::from(reply))));
    }
    // A copy, since the original keeps hyper from using its read buffer again.
    let body = Bytes::copy_from_slice(&body);
    let chunks = stream::iter(std::iter::repeat_n(body, chunks)).then(move |chunk| async move {
        pace.before_chunk().await;
        chunk
    });
    let frames = stream::iter([Bytes::from("TASK_STATE_WORKING")])
        .chain(chunks)
        .chain(stream::iter([Bytes::from_static(completed)]))
        .map(|bytes| Ok::<_, Infallible>(Frame::data(bytes)));
    Ok(Response::new(Either::Right(StreamBody::new(frames))))
}

#[derive(Clone)]
struct BareTonic;

impl tonic::server::NamedService for BareTonic {
    const NAME: &'static str = proto::a2a_service_server::SERVICE_NAME;
}

impl tower::Service<Request<tonic::body::Body>> for BareTonic {
    type Response = Response<tonic::body::Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<tonic::body::Body>) -> Self::Future {
        let method = tower::service_fn(async |call: tonic::Request<proto::SendMessageRequest>| {
            let parts = call.into_inner().message.unwrap_or_default().parts;
            let state = proto::TaskState::Completed.into();
            let task = proto::Task {
                status: Some(proto::TaskStatus { state, ..Default::default() }),
                artifacts: vec![proto::Artifact { parts, ..Default::default() }],
                ..Default::default()
            };
            let payload = Some(proto::send_message_response::Payload::Task(task));
            Ok(tonic::Response::new(proto::SendMessageResponse { payload }))
        });
        let mut grpc = tonic::server::Grpc::new(tonic_prost::ProstCodec::default());
        Box::pin(async move { Ok(grpc.unary(method, request).await) })
    }
}
