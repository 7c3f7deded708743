//! The limits of the listener.

use std::time::Duration;

use anyhow::ensure;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::edge;

pub(super) async fn slow_headers(url: &str) -> anyhow::Result<()> {
    // Further apart than the other pairs, as the machine may be busy.
    edge("seconds to send headers", [12, 33], "closed", async |seconds| {
        let (mut tcp, began) = (connect(url).await?, Instant::now());
        tcp.write_all(b"GET /.well-known/agent-card.json HTTP/1.1\r\nhost: localhost\r\n").await?;
        while began.elapsed() < Duration::from_secs(seconds as u64) {
            sleep(Duration::from_secs(1)).await;
            ensure!(tcp.write_all(b"x-drip: 1\r\n").await.is_ok(), "closed");
        }
        ensure!(tcp.write_all(b"\r\n").await.is_ok(), "closed");
        expect(&mut tcp, "200").await
    })
    .await
}

pub(super) async fn too_many(url: &str) -> anyhow::Result<()> {
    // A request that waits for its body holds its connection for minutes.
    let hold = async |_| {
        let mut tcp = connect(url).await?;
        let head =
            "POST / HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\nexpect: 100-continue";
        tcp.write_all(format!("{head}\r\n\r\n").as_bytes()).await?;
        expect(&mut tcp, "100").await.map(|()| tcp)
    };
    let held = Mutex::new(Vec::new());
    edge("connections", [10_000, 10_001], "503", async |count| {
        let mut held = held.lock().await;
        let more = stream::iter(held.len()..count).map(hold).buffer_unordered(250);
        held.extend(more.try_collect::<Vec<_>>().await?);
        Ok(())
    })
    .await
}

async fn connect(url: &str) -> anyhow::Result<TcpStream> {
    let tcp = TcpStream::connect(url.trim_start_matches("http://")).await?;
    // So that thousands of ports do not stay taken afterwards.
    tcp.set_zero_linger()?;
    Ok(tcp)
}

async fn expect(tcp: &mut TcpStream, status: &str) -> anyhow::Result<()> {
    let mut line = *b"HTTP/1.1 200";
    ensure!(tcp.read_exact(&mut line).await.is_ok(), "closed");
    ensure!(line.ends_with(status.as_bytes()), "{}", String::from_utf8_lossy(&line));
    Ok(())
}
