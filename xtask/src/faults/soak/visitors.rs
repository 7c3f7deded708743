//! The clients of the soak.

use std::future::pending;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{
    AgentCard, Binding, CallContext, Connector, EventStream, SendMessageResponse, TaskFold, TaskId,
    TaskState,
};
use a2a_transport::{CardResolver, Client};
use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use fastrand::Rng;
use futures_util::TryStreamExt;
use http_body_util::Empty;
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::json;
use socket2::SockRef;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::sleep;

use crate::faults::{BINDINGS, direct_http, saying};

#[derive(Clone, Copy, Debug)]
pub(super) enum Visitor {
    /// Streams a task to its end, which must be a success.
    Polite,
    /// Hangs up after the first event.
    Impatient,
    /// Reads a large task in sips, and must get all of it.
    SlowReader,
    /// Resets its connection at any byte of its request, or just after.
    Vanishing,
    /// Asks for a large task and never reads.
    Deaf,
    /// Does the same on HTTP/2, where it goes on answering pings.
    Windowless,
    /// Never finishes its headers.
    Mute,
    /// Answers pings on HTTP/2 and asks for nothing.
    Loitering,
}

impl Visitor {
    pub(super) fn pick(rng: &mut Rng) -> Self {
        match rng.u8(..100) {
            0..10 => Self::Polite,
            10..25 => Self::Impatient,
            25..27 => Self::SlowReader,
            27..29 => Self::Deaf,
            29..31 => Self::Windowless,
            31..45 => Self::Mute,
            45..55 => Self::Loitering,
            _ => Self::Vanishing,
        }
    }
}

/// The server, as its visitors know it.
pub(super) struct Site {
    address: SocketAddr,
    card: AgentCard,
    large_task: TaskId,
}

impl Site {
    pub(super) async fn prepare(url: &str) -> anyhow::Result<Self> {
        let card = CardResolver::new(direct_http()).resolve(url).await?;
        let agent = Client::new(direct_http()).connect(&card)?;
        let sent = agent.send_message(CallContext::new(), saying(&"x".repeat(LARGE_BYTES))).await?;
        let SendMessageResponse::Task(task) = sent else { bail!("the service made no task") };
        Ok(Self { address: url.trim_start_matches("http://").parse()?, card, large_task: task.id })
    }

    pub(super) async fn visit(self: Arc<Self>, visitor: Visitor, rng: Rng) -> anyhow::Result<()> {
        self.behave(visitor, rng).await.with_context(|| format!("a client that is {visitor:?}"))
    }

    async fn behave(&self, visitor: Visitor, mut rng: Rng) -> anyhow::Result<()> {
        let binding = BINDINGS[rng.usize(..BINDINGS.len())];
        let large = format!("/a2a/tasks/{}", self.large_task);
        let get_large = format!("GET {large} HTTP/1.1\r\n{HEADERS}\r\n");
        match visitor {
            Visitor::Polite => {
                let (mut events, mut fold) = (self.stream(binding).await?, TaskFold::default());
                while let Some(event) = events.try_next().await? {
                    fold.apply(event);
                }
                let status = fold.into_task().status;
                ensure!(status.state == TaskState::Completed, "its task ended as {status:?}");
            }
            Visitor::Impatient => drop(self.stream(binding).await?.try_next().await?),
            Visitor::SlowReader => {
                let mut tcp = self.write(get_large.as_bytes()).await?;
                let (mut sip, mut total) = ([0; 4096], 0);
                while let count @ 1.. = tcp.read(&mut sip).await? {
                    total += count;
                    sleep(Duration::from_micros(count as u64 * 200)).await;
                }
                ensure!(total > LARGE_BYTES, "it was cut off after {total} bytes");
            }
            Visitor::Vanishing => {
                let body = json!(saying("hello")).to_string();
                let head = format!("{HEADERS}content-length: {}\r\n", body.len());
                let request = format!("POST /a2a/message:stream HTTP/1.1\r\n{head}\r\n{body}");
                let length = rng.usize(..request.len() * 6 / 5).min(request.len());
                let tcp = self.write(&request.as_bytes()[..length]).await?;
                sleep(Duration::from_millis(rng.u64(..500))).await;
                tcp.set_zero_linger()?;
            }
            Visitor::Deaf => stay(self.write(get_large.as_bytes()).await?).await,
            Visitor::Mute => stay(self.write(&get_large.as_bytes()[..20]).await?).await,
            Visitor::Loitering => stay(self.http2().await?).await,
            Visitor::Windowless => {
                let request = http::Request::get(format!("http://{}{large}", self.address));
                let request = request.header("a2a-version", "1.0").body(Empty::new())?;
                let mut sender = self.http2().await?;
                let response = sender.send_request(request).await?;
                ensure!(response.status().is_success(), "it got {}", response.status());
                stay((sender, response)).await;
            }
        }
        Ok(())
    }

    async fn stream(&self, binding: Binding) -> anyhow::Result<EventStream> {
        let agent = Client::new(direct_http()).require(binding).connect(&self.card)?;
        Ok(agent.send_streaming_message(CallContext::new(), saying("hello")).await?)
    }

    async fn http2(&self) -> anyhow::Result<http2::SendRequest<Empty<Bytes>>> {
        let mut settings = http2::Builder::new(TokioExecutor::new());
        let io = TokioIo::new(self.write(b"").await?);
        let (sender, connection) = settings.initial_stream_window_size(4096).handshake(io).await?;
        tokio::spawn(connection);
        Ok(sender)
    }

    async fn write(&self, bytes: &[u8]) -> anyhow::Result<TcpStream> {
        let socket = TcpSocket::new_v4()?;
        // As on a real network. On loopback the kernel would otherwise take megabytes at once.
        socket.set_recv_buffer_size(8192)?;
        SockRef::from(&socket).set_tcp_mss(1000)?;
        let mut tcp = socket.connect(self.address).await?;
        tcp.write_all(bytes).await?;
        Ok(tcp)
    }
}

async fn stay<T>(_connection: T) {
    pending().await
}

const LARGE_BYTES: usize = 400 << 10;
const HEADERS: &str = "host: localhost\r\nconnection: close\r\na2a-version: 1.0\r\n\
                       content-type: application/json\r\n";
