//! Connections that repeat a call.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use bench_common::Binding;
use bytes::Bytes;
use futures_util::future::try_join_all;
use http::Response;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpStream;

use crate::call::Call;
use crate::process::Process;

/// One call at a time: on a connection of its own, or for gRPC on a shared one.
pub struct Lane<'a> {
    endpoint: (&'a str, &'a str),
    call: &'a Call,
    sender: Sender,
}

enum Sender {
    Http1(http1::SendRequest<Full<Bytes>>),
    Http2(http2::SendRequest<Full<Bytes>>),
}

impl<'a> Lane<'a> {
    pub async fn open(
        server: &'a Process,
        call: &'a Call,
        count: usize,
    ) -> anyhow::Result<Vec<Self>> {
        let endpoint = server.endpoint();
        let mut lanes = Vec::<Self>::new();
        while lanes.len() < count {
            let sender = match lanes.last().map(|lane| &lane.sender) {
                Some(Sender::Http2(shared)) => Sender::Http2(shared.clone()),
                _ => connect(endpoint.0, call.binding).await?,
            };
            lanes.push(Self { endpoint, call, sender });
        }
        Ok(lanes)
    }

    /// Starts a stream and reads it until the task is at work.
    pub async fn hold_stream(&mut self) -> anyhow::Result<Incoming> {
        let mut body = self.send().await?.into_body();
        loop {
            let frame = body.frame().await.context("the stream ended")??;
            if frame.data_ref().is_some_and(|data| memchr::memmem::find(data, b"WORKING").is_some())
            {
                return Ok(body);
            }
        }
    }

    pub async fn check_in_full(&mut self) -> anyhow::Result<()> {
        let reply = self.send().await?.collect().await?;
        self.call.check_in_full(&reply.to_bytes())
    }

    async fn repeat(&mut self, more: impl Fn(usize) -> bool) -> anyhow::Result<Vec<Duration>> {
        let mut latencies = Vec::new();
        while latencies.is_empty() || more(latencies.len()) {
            let start = Instant::now();
            let reply = self.send().await?.collect().await?;
            latencies.push(start.elapsed());
            if self.call.binding == Binding::Grpc {
                ensure!(reply.trailers().is_some_and(|trailers| trailers["grpc-status"] == "0"));
            }
            self.call.check(&reply.to_bytes())?;
        }
        Ok(latencies)
    }

    async fn send(&mut self) -> anyhow::Result<Response<Incoming>> {
        let request = self.call.request(self.endpoint)?;
        let response = match &mut self.sender {
            Sender::Http1(sender) => {
                sender.ready().await?;
                sender.send_request(request).await?
            }
            Sender::Http2(sender) => sender.send_request(request).await?,
        };
        ensure!(response.status().is_success(), "HTTP {}", response.status());
        Ok(response)
    }
}

/// Calls on every lane while `more` holds for its count of calls. Returns the latencies, sorted.
pub async fn repeat(
    lanes: &mut [Lane<'_>],
    more: impl Fn(usize) -> bool,
) -> anyhow::Result<Vec<Duration>> {
    let mut latencies =
        try_join_all(lanes.iter_mut().map(|lane| lane.repeat(&more))).await?.concat();
    latencies.sort();
    Ok(latencies)
}

async fn connect(address: &str, binding: Binding) -> anyhow::Result<Sender> {
    let socket = TcpStream::connect(address).await?;
    socket.set_nodelay(true)?;
    let io = TokioIo::new(socket);
    Ok(if binding == Binding::Grpc {
        let (sender, connection) = http2::handshake(TokioExecutor::new(), io).await?;
        tokio::spawn(connection);
        Sender::Http2(sender)
    } else {
        let (sender, connection) = http1::handshake(io).await?;
        tokio::spawn(connection);
        Sender::Http1(sender)
    })
}
