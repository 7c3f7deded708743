//! Peers that fall silent halfway. Minutes pass on a paused clock.

use std::convert::Infallible;

use a2a_server::{AgentServer, Echo};
use a2a_spec::{AgentInterface, Binding, ErrorKind};
use a2a_transport::A2aService;
use bytes::Bytes;
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;
use tower_service::Service;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_body_that_never_ends_is_refused_on_every_binding() {
    let mut service = A2aService::new(card(), AgentServer::new(card(), Echo).api());
    for (path, media_type) in [
        ("/", "application/json"),
        ("/message:send", "application/json"),
        ("/lf.a2a.v1.A2AService/SendMessage", "application/grpc"),
    ] {
        let nothing = futures_util::stream::pending::<Result<Frame<Bytes>, Infallible>>();
        let request = http::Request::post(path).header("content-type", media_type);
        let request = request.header("a2a-version", "1.0").body(StreamBody::new(nothing)).unwrap();
        let answered = tokio::time::timeout(HOUR, service.call(request)).await;
        let (head, body) = answered.expect(path).unwrap().into_parts();
        let said = format!("{head:?} {:?}", body.collect().await.unwrap().to_bytes());
        assert!(said.contains("300s"), "{said}");
    }
}

#[tokio::test]
async fn a_grpc_connection_that_falls_silent_is_given_up() {
    let peer = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", peer.local_addr().unwrap());
    let api = Via::Grpc.client().connect_to(&AgentInterface::new(Binding::Grpc, url)).unwrap();
    let patient = call().with_timeout(HOUR);
    let sending = tokio::spawn(async move { api.send_message(patient, say("last word")).await });
    let (mut tcp, mut heard) = (peer.accept().await.unwrap().0, Vec::new());
    while !String::from_utf8_lossy(&heard).contains("last word") {
        assert!(tcp.read_buf(&mut heard).await.unwrap() > 0);
    }
    tokio::time::pause();
    assert_eq!(kind(sending.await.unwrap()), ErrorKind::Connection);
}

const HOUR: std::time::Duration = std::time::Duration::from_hours(1);
