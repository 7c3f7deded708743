//! What the client makes of the connection under a call, with a peer that writes its own frames.

use std::time::Duration;

use a2a_spec::{
    AgentCard, AgentInterface, Binding, CallContext, Connector, Delivery, ErrorKind, GetTaskRequest,
};
use a2a_transport::Client;
use futures_util::StreamExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, pause, resume, sleep};

use super::{connect, field, framed, http_client};
use crate::support::in_time;

#[tokio::test]
async fn a_quiet_stream_lasts_for_as_long_as_pings_are_answered() {
    let (listener, address) = listen().await;
    let reading = tokio::spawn(async move {
        let call = CallContext::new();
        let events = connect(&address).send_streaming_message(call, Default::default()).await;
        events.unwrap().collect::<Vec<_>>().await
    });
    let mut peer = Peer::with_a_call(listener).await;
    // `:status: 200` and the content type, by their numbers in HPACK's static table.
    peer.write(HEADERS, END_HEADERS, 1, b"\x88\x0f\x10\x10application/grpc").await;
    peer.write(DATA, 0, 1, &framed(&field(1, field(1, "t")))).await;

    let start = Instant::now();
    for _ in 0..12 {
        peer.sync().await;
        // The clock runs only while nothing is under way on the socket.
        pause();
        sleep(Duration::from_secs(301)).await;
        resume();
        let ping = peer.next(PING, 0).await;
        peer.write(PING, ACK, 0, &ping).await;
    }
    peer.sync().await;
    assert!(start.elapsed() > Duration::from_hours(1) && !reading.is_finished());

    pause();
    let events = reading.await.unwrap();
    let [Ok(_), Err(error)] = &events[..] else { panic!("{events:?}") };
    assert_eq!(error.kind(), ErrorKind::Connection, "{error}");
}

#[tokio::test]
async fn only_a_call_that_the_server_says_it_did_not_take_is_refused() {
    for (kind, stream, words, expected) in [
        (RST_STREAM, 1, &[REFUSED_STREAM][..], Delivery::Refused),
        (RST_STREAM, 1, &[INTERNAL_ERROR], Delivery::Unknown),
        (GOAWAY, 0, &[0, NO_ERROR], Delivery::Refused),
        (GOAWAY, 0, &[1, NO_ERROR], Delivery::Unknown),
        (GOAWAY, 0, &[1, INTERNAL_ERROR], Delivery::Unknown),
        (GOAWAY, 0, &[1, REFUSED_STREAM], Delivery::Unknown),
    ] {
        let (listener, address) = listen().await;
        let answering = async {
            let mut peer = Peer::with_a_call(listener).await;
            peer.sync().await;
            let payload = Vec::from_iter(words.iter().flat_map(|word| word.to_be_bytes()));
            peer.write(kind, 0, stream, &payload).await;
            peer.0.shutdown().await.unwrap();
            peer
        };
        let agent = connect(&address);
        let sending = agent.send_message(CallContext::new(), Default::default());
        let error = tokio::join!(sending, answering).0.unwrap_err();
        assert_eq!(error.delivery(), expected, "{kind} {words:?}: {error}");
    }
}

#[tokio::test]
async fn a_bare_address_is_tls_if_the_card_has_https_on_its_host() {
    const TLS_HANDSHAKE: u8 = 0x16;
    for (beside, first_byte) in [
        ("https://127.0.0.1:1/a2a", TLS_HANDSHAKE),
        ("http://127.0.0.1:1/a2a", PREFACE[0]),
        ("https://gateway.invalid/a2a", PREFACE[0]),
    ] {
        let (listener, address) = listen().await;
        let card = AgentCard::default()
            .with_interface(AgentInterface::new(Binding::Grpc, address))
            .with_interface(AgentInterface::new(Binding::Rest, beside));
        let agent = Client::new(http_client()).connect(&card).unwrap();
        let hearing = async { listener.accept().await.unwrap().0.read_u8().await.unwrap() };
        let calling = agent.get_task(CallContext::new(), GetTaskRequest::new("t"));
        assert_eq!(tokio::join!(hearing, calling).0, first_byte, "{beside}");
    }
}

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let address = listener.local_addr().expect("an address").to_string();
    (listener, address)
}

struct Peer(TcpStream);

impl Peer {
    async fn with_a_call(listener: TcpListener) -> Self {
        let mut peer = Self(listener.accept().await.expect("a connection").0);
        peer.0.set_nodelay(true).expect("an option");
        peer.0.read_exact(&mut [0; PREFACE.len()]).await.expect("a preface");
        peer.write(SETTINGS, 0, 0, &[]).await;
        peer.next(DATA, END_STREAM).await;
        peer
    }

    /// Returns once the client has read all that was written.
    async fn sync(&mut self) {
        self.write(PING, 0, 0, &[0; 8]).await;
        self.next(PING, ACK).await;
    }

    async fn write(&mut self, kind: u8, flags: u8, stream: u8, payload: &[u8]) {
        let head = [0, 0, payload.len() as u8, kind, flags, 0, 0, 0, stream];
        self.0.write_all(&[&head, payload].concat()).await.expect("an open connection");
    }

    /// The payload of the next frame of this kind with these flags.
    async fn next(&mut self, kind: u8, flags: u8) -> Vec<u8> {
        loop {
            let mut head = [0; 9];
            in_time(self.0.read_exact(&mut head)).await.expect("a frame");
            let mut payload = vec![0; u16::from_be_bytes([head[1], head[2]]).into()];
            self.0.read_exact(&mut payload).await.expect("a payload");
            if head[3..5] == [kind, flags] {
                return payload;
            }
        }
    }
}

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const GOAWAY: u8 = 7;

const ACK: u8 = 1;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;

const NO_ERROR: u32 = 0;
const INTERNAL_ERROR: u32 = 2;
const REFUSED_STREAM: u32 = 7;
