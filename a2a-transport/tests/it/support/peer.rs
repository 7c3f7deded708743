//! A server that answers with exactly the bytes it is given.

use std::sync::Arc;

use a2a_spec::{A2aApi, AgentInterface, Dialect, StreamResponse};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::Via;

/// Gives one answer per connection, in order, and closes it.
pub(crate) struct Peer {
    pub url: String,
    requests: mpsc::UnboundedReceiver<String>,
    _task: AbortOnDropHandle<()>,
}

impl Peer {
    pub(crate) async fn new(answers: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        let answers: Vec<Vec<u8>> = answers.into_iter().map(Into::into).collect();
        let socket = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let url = format!("http://{}", socket.local_addr().expect("an address"));
        let (record, requests) = mpsc::unbounded_channel();
        let task = tokio::spawn(async move {
            let mut answers = answers.into_iter();
            while let Ok((tcp, _)) = socket.accept().await {
                let mut tcp = BufReader::new(tcp);
                let _ = record.send(read_request(&mut tcp).await);
                // A client hangs up early on an answer that it refuses.
                let _ = tcp.write_all(&answers.next().unwrap_or_default()).await;
            }
        });
        Self { url, requests, _task: AbortOnDropHandle::new(task) }
    }

    pub(crate) fn interface(&self, via: Via) -> AgentInterface {
        let protocol_version = via.dialect().version().into();
        AgentInterface { protocol_version, ..AgentInterface::new(via.binding(), &self.url) }
    }

    pub(crate) fn api(&self, via: Via) -> Arc<dyn A2aApi> {
        via.client().connect_to(&self.interface(via)).expect("a valid interface")
    }

    /// The requests since the last look, head and body.
    pub(crate) fn requests(&mut self) -> Vec<String> {
        std::iter::from_fn(|| self.requests.try_recv().ok()).collect()
    }
}

pub(crate) async fn read_request(tcp: &mut BufReader<TcpStream>) -> String {
    let mut request = String::new();
    while tcp.read_line(&mut request).await.expect("a head") > "\r\n".len() {}
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
    let length = length.map_or(0, |length| length.parse().expect("a length"));
    tcp.take(length).read_to_string(&mut request).await.expect("a body");
    request
}

/// A whole response. `headers` are lines that end in CRLF.
pub(crate) fn answer(status: u16, headers: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n{body}"
    )
}

/// The head of a stream that lasts until the connection closes.
pub(crate) fn events_head() -> String {
    "HTTP/1.1 200 OK\r\ncontent-type: Text/Event-Stream; charset=utf-8\r\n\r\n".into()
}

impl Via {
    /// `result` as the answer to a new client's first request.
    pub(crate) fn wrap(self, result: &str) -> String {
        match self {
            Self::Rest => result.into(),
            _ => format!(r#"{{"jsonrpc":"2.0","id":1,"result":{result}}}"#),
        }
    }

    pub(crate) fn event(self, event: &StreamResponse) -> String {
        let dialect: Dialect = self.dialect();
        self.wrap(&serde_json::to_string(&dialect.wire(event)).expect("JSON"))
    }

    /// TaskNotFound, as a peer that sends no `ErrorInfo` writes it.
    pub(crate) fn not_found(self) -> &'static str {
        match self {
            Self::Rest => r#"{"error":{"code":404,"status":"NOT_FOUND","message":"gone"}}"#,
            _ => r#"{"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"gone","extra":1}}"#,
        }
    }
}
