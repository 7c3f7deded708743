//! A peer that takes its time, on a clock that skips the wait.

use anyhow::anyhow;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::apart::skip;
use super::edge;

/// `call` must wait nearly `limit` seconds for `peer`, and past that fail with `words`.
///
/// `call` gets the address. `peer` gets the connection once a byte has come, and the seconds to take.
pub(super) async fn time_edge(
    name: &str,
    limit: usize,
    words: &str,
    peer: impl AsyncFn(TcpStream, usize) -> anyhow::Result<()> + Sync,
    call: impl AsyncFn(&str) -> anyhow::Result<()> + Sync,
) -> anyhow::Result<()> {
    let attempt = async |seconds| {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = format!("localhost:{}", listener.local_addr()?.port());
        let serve = async {
            let (tcp, _) = listener.accept().await?;
            tcp.peek(&mut [0]).await?;
            // A caller that has given up says so better than the broken connection does.
            drop(peer(tcp, seconds).await);
            std::future::pending().await
        };
        tokio::select! {
            outcome = call(&address) => outcome,
            outcome = serve => outcome,
        }
    };
    let name = format!("{name}, in seconds");
    // The real time before the clock skips counts too, and the machine may be busy.
    edge(&name, [limit - 5, limit + 5], words, async |seconds| {
        // Only a runtime of one thread can skip.
        let run = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(attempt(seconds))
        };
        std::thread::scope(|scope| scope.spawn(run).join()).map_err(|_| anyhow!("it panicked"))?
    })
    .await
}

/// A peer for [`time_edge`] that is late with this JSON.
pub(super) fn late(json: &str) -> impl AsyncFn(TcpStream, usize) -> anyhow::Result<()> + Sync {
    async move |tcp, delay| {
        skip(delay).await;
        finish(tcp, &response(json)).await
    }
}

pub(super) fn response(json: &str) -> String {
    let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length";
    format!("{head}: {}\r\n\r\n{json}", json.len())
}

/// Writes `text` and waits for the caller to hang up.
pub(super) async fn finish(
    mut connection: impl AsyncRead + AsyncWrite + Unpin,
    text: &str,
) -> anyhow::Result<()> {
    connection.write_all(text.as_bytes()).await?;
    connection.shutdown().await?;
    tokio::io::copy(&mut connection, &mut tokio::io::sink()).await?;
    Ok(())
}

pub(super) const EVENTS_HEAD: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
