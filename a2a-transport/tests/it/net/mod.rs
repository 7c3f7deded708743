//! The HTTP client, TLS and the protocol log.

mod client;
mod log;
mod pki;
mod tls;

use std::net::SocketAddr;

use bytes::Bytes;
use http::Request;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

/// A server that answers the requests of each connection with `replies` in turn, then hangs up on
/// the next one. It reports the head of every request.
async fn raw_server(replies: &[&str]) -> (SocketAddr, UnboundedReceiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let address = listener.local_addr().expect("an address");
    let replies = Vec::from_iter(replies.iter().map(ToString::to_string));
    let (report, heads) = unbounded_channel();
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let (mut replies, report) = (replies.clone().into_iter(), report.clone());
            tokio::spawn(async move {
                while let Some(request) = read_request(&mut socket).await {
                    let _ = report.send(request);
                    socket.write_all(replies.next()?.as_bytes()).await.ok()?;
                }
                Some(())
            });
        }
    });
    (address, heads)
}

async fn read_request(socket: &mut TcpStream) -> Option<String> {
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") {
        request.push(socket.read_u8().await.ok()?.into());
    }
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(Some(0), |length| length.parse().ok())?];
    socket.read_exact(&mut body).await.ok()?;
    Some(request + &String::from_utf8_lossy(&body))
}

fn reply(content_type: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 200 OK\r\ncontent-type: {content_type}\r\ncontent-length: {length}\r\n\r\n{body}"
    )
}

fn post(url: &str, body: &str) -> Request<Bytes> {
    Request::post(url).body(body.to_owned().into()).expect("a request")
}
