//! The listener, and the service inside other servers.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use a2a_server::{AgentServer, Echo};
use a2a_spec::{Connector, Delivery, ErrorKind, TaskState};
use a2a_transport::net::{HttpClient, Identity, Proxy, ServerTls, TlsPolicy};
use a2a_transport::{
    A2aService, CardResolver, Client, Exposure, ListenError, Listener, ListenerBuilder, Serving,
};
use bytes::Bytes;
use http_body_util::Empty;
use hyper::client::conn::http2::SendRequest;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use crate::support::*;

run_on!(the_wire:
    every_binding_is_served_over_tls,
    the_service_mounts_in_axum,
    shutdown_lets_a_request_finish,
    shutdown_closes_what_outlasts_the_grace_period,
    a_connection_over_the_limit_is_refused_by_name,
);

fn echo() -> A2aService {
    A2aService::new(card(), AgentServer::new(card(), Echo).api())
}

async fn bind(settings: ListenerBuilder) -> Listener {
    settings.bind(([127, 0, 0, 1], 0).into()).await.expect("a free port")
}

async fn rig(via: Via, settings: ListenerBuilder, service: A2aService) -> Rig {
    let serving = bind(settings).await.spawn(service);
    let card = resolver().resolve(serving.url()).await.expect("a card");
    Rig { api: via.client().connect(&card).expect("an interface"), card, serving }
}

#[tokio::test]
async fn other_addresses_than_loopback_need_a_reason() {
    let anywhere = SocketAddr::from(([0, 0, 0, 0], 0));
    assert!(matches!(Listener::bind(anywhere).await, Err(ListenError::Unprotected(_))));
    for exposure in [Exposure::Authenticated, Exposure::Unauthenticated] {
        let listener = Listener::builder().exposure(exposure).bind(anywhere).await.unwrap();
        assert!(listener.url().starts_with("http://127.0.0.1:"));
    }
    let taken = listener().await;
    assert!(matches!(Listener::bind(taken.local_addr()).await, Err(ListenError::Bind { .. })));
}

#[tokio::test]
async fn an_open_loopback_service_answers_only_to_local_names_and_its_public_one() {
    let service = A2aService::builder().agent(card(), AgentServer::new(card(), Echo).api());
    let open = serve(service.public_url("https://agents.example")).await;
    let authenticated = Rig::new(Via::Rest, Echo).await.serving;
    for (serving, host, status) in [
        (&open, "page.example:8080", 403),
        (&open, "localhost.page.example.", 403),
        (&open, "127.0.0.1.page.example", 403),
        (&open, "Agents.Example:443", 200),
        (&open, "localhost:8080", 200),
        (&open, "app.localhost", 200),
        (&open, "app.example.1", 403),
        (&open, "[::ffff:127.0.0.1]:8080", 200),
        (&authenticated, "page.example", 200),
    ] {
        let headers = [("host", host), ("a2a-version", "1.0")];
        assert_eq!(
            fetch(serving.url(), "GET /tasks", &headers, "").await.status(),
            status,
            "{host}"
        );
    }
}

async fn every_binding_is_served_over_tls(via: Via) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).expect("a certificate");
    let folder = tempfile::tempdir().expect("a folder");
    let (chain, key) = (folder.path().join("chain.pem"), folder.path().join("key.pem"));
    std::fs::write(&chain, made.cert.pem()).expect("a file");
    std::fs::write(&key, made.signing_key.serialize_pem()).expect("a file");
    let tls = ServerTls::new(Identity::from_files(&chain, &key, None).expect("an identity"));
    let serving = bind(Listener::builder().tls(tls.expect("TLS"))).await.spawn(echo());

    assert_eq!(kind(resolver().resolve(serving.url()).await), ErrorKind::Connection);
    let trust = TlsPolicy::trusted_ca(&chain).expect("a CA");
    let http = HttpClient::builder().proxy(Proxy::None).tls(trust).build();
    let card = CardResolver::new(http.clone()).resolve(serving.url()).await.expect("a card");
    assert!(card.supported_interfaces.iter().all(|interface| interface.url == serving.url()));
    let client = Client::new(http).require(via.binding()).pin_dialect(via.dialect());
    let rig = Rig { api: client.connect(&card).expect("an interface"), card, serving };
    assert_eq!(fold(all(rig.stream(say("hi")).await).await).artifacts[0].text(), "hi");
}

async fn the_service_mounts_in_axum(via: Via) {
    let health = axum::routing::get(async || "well");
    let app = axum::Router::new().route("/health", health).fallback_service(echo());
    let serving = listener().await.spawn(app);
    assert_eq!(fetch(serving.url(), "GET /health", &[], "").await.body(), "well");
    let card = resolver().resolve(serving.url()).await.expect("a card");
    let rig = Rig { api: via.client().connect(&card).expect("an interface"), card, serving };
    assert_eq!(fold(all(rig.stream(say("hi")).await).await).artifacts[0].text(), "hi");
}

async fn shutdown_lets_a_request_finish(via: Via) {
    let (agent, mut strings) = puppet();
    let service = A2aService::new(card(), AgentServer::new(card(), agent).api());
    let patient = Listener::builder().shutdown_grace(Duration::from_hours(1));
    let Rig { api, serving, .. } = rig(via, patient, service).await;
    let mut idle = TcpStream::connect(serving.local_addr()).await.expect("a connection");
    let sending = tokio::spawn(async move { api.send_message(call(), say("hi")).await });
    let turn = strings.turn().await;

    let shutdown = tokio::spawn(serving.shutdown());
    assert_eq!(idle.read(&mut [0]).await.unwrap_or(0), 0, "an idle connection is closed");
    assert!(!shutdown.is_finished());
    turn.complete().await.expect("a live turn");
    let task = task_of(sending.await.expect("no panic").expect("an answer"));
    assert_eq!(task.status.state, TaskState::Completed);
    shutdown.await.expect("no panic");
}

async fn shutdown_closes_what_outlasts_the_grace_period(via: Via) {
    let (agent, _never_pulled) = puppet();
    let service = A2aService::new(card(), AgentServer::new(card(), agent).api());
    let rig = rig(via, Listener::builder().shutdown_grace(Duration::ZERO), service).await;
    let mut events = rig.stream(say("hi")).await;
    next(&mut events).await;
    rig.serving.shutdown().await;
    assert_eq!(stream_error(Ok(events)).await.kind(), ErrorKind::Connection);
}

async fn a_connection_over_the_limit_is_refused_by_name(via: Via) {
    let settings = Listener::builder().max_connections(1).header_timeout(Duration::from_hours(1));
    let serving = bind(settings).await.spawn(echo());
    let mut interface = a2a_spec::AgentInterface::new(via.binding(), serving.url());
    interface.protocol_version = via.dialect().version().into();
    let connect = || -> Arc<_> { via.client().connect_to(&interface).expect("an interface") };
    let mut only = TcpStream::connect(serving.local_addr()).await.expect("a connection");

    let error = connect().send_message(call(), say("hi")).await.expect_err("no room");
    assert_eq!((error.kind(), error.delivery()), (ErrorKind::Unavailable, Delivery::Refused));
    assert!(error.message().contains("limit of 1 connections"), "{error}");

    only.shutdown().await.expect("a close");
    only.read_to_end(&mut Vec::new()).await.expect("the server's close");
    connect().send_message(call(), say("hi")).await.expect("room again");
}

#[tokio::test]
async fn a_connection_that_dawdles_over_its_headers_is_closed() {
    let settings = Listener::builder().header_timeout(Duration::from_millis(20));
    let serving = bind(settings).await.spawn(echo());
    for start in ["", "POST / HTTP/1.1\r\nhost: a", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"] {
        let mut tcp = TcpStream::connect(serving.local_addr()).await.unwrap();
        tcp.write_all(start.as_bytes()).await.unwrap();
        let closed = in_time(tcp.read_to_end(&mut Vec::new())).await;
        assert!(closed.err().is_none_or(|error| error.kind() == io::ErrorKind::ConnectionReset));
    }
}

#[tokio::test]
async fn an_idle_http2_connection_is_closed_although_it_answers_pings() {
    let settings = Listener::builder().header_timeout(Duration::from_millis(300));
    let serving = bind(settings).await.spawn(echo());
    let (_sender, connection) = http2(&serving).await;
    drop(in_time(connection).await);
}

#[tokio::test]
async fn a_peer_that_stops_reading_loses_its_response_and_its_connection() {
    for is_http2 in [false, true] {
        let (watcher, mut held) = tokio::sync::mpsc::channel::<()>(1);
        let watcher = Arc::new(parking_lot::Mutex::new(Some(watcher)));
        let endless = axum::routing::get(async move || {
            let watcher = watcher.lock().take();
            axum::body::Body::from_stream(futures_util::stream::repeat_with(move || {
                let _held_by_the_response = &watcher;
                Ok::<_, io::Error>(Bytes::from_static(&[b'x'; 1 << 16]))
            }))
        });
        let settings = Listener::builder().header_timeout(Duration::from_hours(1));
        let settings = settings.write_timeout(Duration::from_millis(50));
        let serving = bind(settings).await.spawn(axum::Router::new().route("/", endless));
        if is_http2 {
            let (mut sender, connection) = http2(&serving).await;
            let request = http::Request::get(serving.url()).body(Empty::new()).unwrap();
            let _unread = sender.send_request(request).await;
            drop(in_time(connection).await);
        } else {
            let mut tcp = TcpStream::connect(serving.local_addr()).await.unwrap();
            tcp.write_all(b"GET / HTTP/1.1\r\nhost: localhost\r\n\r\n").await.unwrap();
            assert_eq!(in_time(held.recv()).await, None);
        }
        assert_eq!(in_time(held.recv()).await, None);
    }
}

async fn http2(serving: &Serving) -> (SendRequest<Empty<Bytes>>, JoinHandle<hyper::Result<()>>) {
    let tcp = TcpStream::connect(serving.local_addr()).await.expect("a connection");
    let opened = hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(tcp));
    let (sender, connection) = opened.await.expect("HTTP/2");
    (sender, tokio::spawn(connection))
}
