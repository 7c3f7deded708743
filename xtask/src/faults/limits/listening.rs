//! The listener's limits on time, and those of HTTP/2.

use std::io;
use std::net::SocketAddr;

use a2a_server::{AgentServer, Turn};
use a2a_spec::AgentCard;
use a2a_transport::net::{Identity, ServerTls};
use a2a_transport::{A2aService, Listener, ListenerBuilder, Serving};
use anyhow::{Context, bail, ensure};
use axum::Router;
use axum::body::Body;
use bytes::Bytes;
use futures_util::stream;
use http::Request;
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::apart::{MOMENT, edge, seconds, skip};
use crate::faults::saying;

pub(super) async fn all() -> anyhow::Result<()> {
    edge("seconds for a TLS handshake", [8, 11], "closed", handshake).await?;
    edge("seconds to send a body", [290, 301], "300s", slow_body).await?;
    edge("seconds without taking a response", [55, 121], "closed", stop_reading).await?;
    edge("seconds of silence on a stream", [3, 6], "a comment", silent_stream).await?;
    edge("seconds of a request at shutdown", [9, 11], "closed", shutdown).await?;
    edge("seconds before TCP probes", [50, 61], "probes", tcp_probes).await?;
    edge("connections told of the limit", [128, 129], "closed", refusals).await?;
    edge("KiB of headers", [407, 409], "431", large_headers).await?;
    edge("KiB of headers on HTTP/2", [15, 17], "431", large_http2_headers).await?;
    edge("streams on HTTP/2", [10_000, 10_001], "not served", http2_streams).await
}

async fn handshake(wait: usize) -> anyhow::Result<()> {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()])?;
    let pem = tempfile::NamedTempFile::new()?;
    std::fs::write(&pem, made.cert.pem() + &made.signing_key.serialize_pem())?;
    let tls = ServerTls::new(Identity::from_files(pem.path(), pem.path(), None)?)?;
    let (_serving, mut tcp) = connected(Listener::builder().tls(tls), Router::new()).await?;
    skip(wait).await;
    ensure!(timeout(MOMENT, tcp.read(&mut [0])).await.is_err(), "closed");
    Ok(())
}

async fn slow_body(wait: usize) -> anyhow::Result<()> {
    let (_serving, mut tcp) = connected(Listener::builder(), silent_agent()).await?;
    let request = streaming_send();
    let (most, last) = request.split_at(request.len() - 1);
    tcp.write_all(most.as_bytes()).await?;
    skip(wait).await;
    drop(tcp.write_all(last.as_bytes()).await);
    expect(&mut tcp, "200").await
}

async fn stop_reading(wait: usize) -> anyhow::Result<()> {
    let piece = || io::Result::Ok(Bytes::from_static(&[b'x'; 1 << 16]));
    let endless =
        Router::new().fallback(async move || Body::from_stream(stream::repeat_with(piece)));
    let (_serving, mut tcp) = connected(Listener::builder(), endless).await?;
    tcp.write_all(get("").as_bytes()).await?;
    skip(wait).await;
    // More than the system's buffers hold.
    tcp.read_exact(&mut vec![0; 64 << 20]).await.map(drop).context("closed")
}

async fn silent_stream(wait: usize) -> anyhow::Result<()> {
    let (_serving, mut tcp) = connected(Listener::builder(), silent_agent()).await?;
    tcp.write_all(streaming_send().as_bytes()).await?;
    skip(wait).await;
    let said = received(&mut tcp).await?;
    ensure!(said.contains("TASK_STATE_WORKING"), "{said}");
    ensure!(!said.lines().any(|line| line.starts_with(':')), "a comment came");
    Ok(())
}

async fn shutdown(lasts: usize) -> anyhow::Result<()> {
    let slow = Router::new().fallback(move || sleep(seconds(lasts)));
    let (serving, mut tcp) = connected(Listener::builder(), slow).await?;
    tcp.write_all(get("").as_bytes()).await?;
    sleep(MOMENT).await;
    tokio::join!(serving.shutdown(), skip(12));
    expect(&mut tcp, "200").await
}

/// The system keeps this time, so it is read off the connection's timer.
async fn tcp_probes(wait: usize) -> anyhow::Result<()> {
    let (_serving, tcp) = connected(Listener::builder(), Router::new()).await?;
    let spell = |address: SocketAddr| format!("0100007F:{:04X}", address.port());
    let ends = format!("{} {}", spell(tcp.peer_addr()?), spell(tcp.local_addr()?));
    sleep(MOMENT).await;
    let table = std::fs::read_to_string("/proc/net/tcp")?;
    let row = table.lines().find(|row| row.contains(&ends)).context("no such connection")?;
    let timer = row.split_whitespace().nth(5).and_then(|timer| timer.strip_prefix("02:"));
    let hundredths = usize::from_str_radix(timer.context("it has no timer")?, 16)?;
    ensure!(hundredths > wait * 100, "it probes after {hundredths}0 ms");
    Ok(())
}

async fn refusals(count: usize) -> anyhow::Result<()> {
    let (serving, only) = connected(Listener::builder().max_connections(1), Router::new()).await?;
    let mut held = vec![only];
    for _ in 0..count {
        held.push(TcpStream::connect(serving.local_addr()).await?);
    }
    let last = &mut held[count];
    drop(last.write_all(get("").as_bytes()).await);
    expect(last, "503").await
}

async fn large_headers(kib: usize) -> anyhow::Result<()> {
    let (_serving, mut tcp) = connected(Listener::builder(), Router::new().fallback(())).await?;
    // As over a network. What arrives at one go is read whole.
    for packet in get(&"x".repeat(kib << 10)).as_bytes().chunks(1000) {
        drop(tcp.write_all(packet).await);
        sleep(MOMENT / 200).await;
    }
    expect(&mut tcp, "200").await
}

async fn large_http2_headers(kib: usize) -> anyhow::Result<()> {
    let (serving, mut sender) = over_http2(Router::new().fallback(())).await?;
    let request = Request::get(serving.url()).header("x-more", "x".repeat(kib << 10));
    let status = sender.send_request(request.body(Body::empty())?).await?.status();
    ensure!(status.is_success(), "{status}");
    Ok(())
}

async fn http2_streams(count: usize) -> anyhow::Result<()> {
    let (counter, mut served) = watch::channel(0);
    let hold = Router::new().fallback(move || {
        counter.send_modify(|served| *served += 1);
        std::future::pending::<()>()
    });
    let (serving, mut sender) = over_http2(hold).await?;
    let mut open = Vec::new();
    while open.len() < count {
        open.push(sender.send_request(Request::get(serving.url()).body(Body::empty())?));
        if timeout(seconds(5), served.wait_for(|served| *served == open.len())).await.is_err() {
            bail!("stream {} is not served", open.len());
        }
    }
    Ok(())
}

fn silent_agent() -> Router {
    let card = AgentCard::new("Silent", "Begins, and says no more");
    let agent = async |turn: Turn| {
        turn.working().await?;
        std::future::pending().await
    };
    let api = AgentServer::new(card.clone(), agent).api();
    Router::new().fallback_service(A2aService::new(card, api))
}

fn streaming_send() -> String {
    let body = json!(saying("hi")).to_string();
    let headers = "host: localhost\r\na2a-version: 1.0\r\ncontent-type: application/json";
    let length = body.len();
    format!("POST /message:stream HTTP/1.1\r\n{headers}\r\ncontent-length: {length}\r\n\r\n{body}")
}

fn get(more: &str) -> String {
    format!("GET / HTTP/1.1\r\nhost: localhost\r\nx-more: {more}\r\n\r\n")
}

async fn connected(
    listener: ListenerBuilder,
    routes: Router,
) -> anyhow::Result<(Serving, TcpStream)> {
    let serving = listener.bind(([127, 0, 0, 1], 0).into()).await?.spawn(routes);
    let tcp = TcpStream::connect(serving.local_addr()).await?;
    tcp.set_nodelay(true)?;
    Ok((serving, tcp))
}

async fn over_http2(routes: Router) -> anyhow::Result<(Serving, SendRequest<Body>)> {
    let (serving, tcp) = connected(Listener::builder(), routes).await?;
    let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(tcp)).await?;
    tokio::spawn(connection);
    Ok((serving, sender))
}

async fn expect(tcp: &mut TcpStream, status: &str) -> anyhow::Result<()> {
    let said = received(tcp).await?;
    ensure!(said.starts_with(&format!("HTTP/1.1 {status}")), "{said}");
    Ok(())
}

async fn received(tcp: &mut TcpStream) -> anyhow::Result<String> {
    let mut bytes = Vec::with_capacity(1 << 16);
    ensure!(tcp.read_buf(&mut bytes).await.is_ok_and(|count| count > 0), "closed");
    Ok(String::from_utf8_lossy(&bytes).into())
}
