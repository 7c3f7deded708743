//! Delivery, limits, proxies and the guard against private addresses.

use std::time::{Duration, Instant};

use a2a_spec::{Delivery, ErrorKind};
use a2a_transport::net::{HttpClient, Proxy};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket};

use super::{post, raw_server, reply};

#[tokio::test]
async fn a_refused_connection_was_not_sent() {
    let unlistening = TcpSocket::new_v4().unwrap();
    unlistening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/?key=planted", unlistening.local_addr().unwrap());

    let error = HttpClient::new().send(post(&url, "repair"), None).await.unwrap_err();

    assert_eq!((error.kind(), error.delivery()), (ErrorKind::Connection, Delivery::NotSent));
    assert!(error.message().contains("refused"), "{error}");
    assert!(!format!("{error:?}").contains("planted"));
}

#[tokio::test]
async fn a_request_lost_on_a_reused_connection_is_not_repeated() {
    let (address, mut requests) = raw_server(&[&reply("text/plain", "ok")]).await;
    let (client, url) = (HttpClient::new(), format!("http://{address}/"));

    // Each connection answers once, so a call fails as soon as one is used again.
    let mut calls = 0;
    let error = loop {
        calls += 1;
        assert!(calls < 100, "connections are never reused");
        if let Err(error) = client.fetch(post(&url, "repair"), 100, None).await {
            break error;
        }
    };

    assert_eq!((error.kind(), error.delivery()), (ErrorKind::Connection, Delivery::Unknown));
    assert_eq!(requests.recv_many(&mut Vec::new(), 1000).await, calls);
}

#[tokio::test]
async fn a_deadline_knows_whether_the_request_left() {
    let (address, mut requests) = raw_server(&[""]).await;
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = HttpClient::builder().connect_timeout(Duration::from_hours(2)).build();
    let call = |url: String| {
        let (client, deadline) = (client.clone(), Instant::now() + Duration::from_hours(1));
        tokio::spawn(async move { client.send(post(&url, "repair"), Some(deadline)).await })
    };
    let written = call(format!("http://{address}/"));
    let shaking_hands = call(format!("https://{}/", silent.local_addr().unwrap()));
    let (_request, _socket) = (requests.recv().await, silent.accept().await);

    tokio::time::pause();

    for (call, delivery) in [(written, Delivery::Unknown), (shaking_hands, Delivery::NotSent)] {
        let error = call.await.unwrap().unwrap_err();
        assert_eq!((error.kind(), error.delivery()), (ErrorKind::DeadlineExceeded, delivery));
    }
}

#[tokio::test]
async fn redirects_are_not_followed() {
    let moved = "HTTP/1.1 307 Moved\r\nlocation: /next\r\ncontent-length: 0\r\n\r\n";
    let (address, requests) = raw_server(&[moved]).await;

    let response = HttpClient::new().send(post(&format!("http://{address}/"), ""), None).await;

    assert_eq!((response.unwrap().status().as_u16(), requests.len()), (307, 1));
}

#[tokio::test]
async fn bodies_are_bounded_whether_or_not_their_length_is_declared() {
    let chunked = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\nconnection: close\r\n\r\n\
        2\r\nab\r\n2\r\ncd\r\n1\r\ne\r\n0\r\n\r\n";
    for answer in [chunked, &reply("text/plain", "abcde")] {
        let (address, _) = raw_server(&[answer]).await;
        let url = format!("http://{address}/");
        let fetch = async |limit| HttpClient::new().fetch(post(&url, ""), limit, None).await;

        assert_eq!(fetch(5).await.unwrap().body(), "abcde");
        assert!(fetch(4).await.unwrap_err().message().contains("limit of 4 bytes"));
    }
}

#[tokio::test]
async fn a_public_only_client_refuses_this_machine_by_any_name() {
    let (address, requests) = raw_server(&[&reply("text/plain", "ok")]).await;
    let client = HttpClient::builder().public_addresses_only().build();

    for host in ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"] {
        let url = format!("http://{host}:{}/", address.port());
        let error = client.send(post(&url, ""), None).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::PermissionDenied, "{host}: {error}");
        assert_eq!(error.delivery(), Delivery::NotSent);
    }
    assert!(requests.is_empty());
}

#[tokio::test]
async fn a_proxy_forwards_plain_requests_and_tunnels_tls() {
    let (proxy, mut requests) = raw_server(&["HTTP/1.1 403 No\r\ncontent-length: 0\r\n\r\n"]).await;
    let proxy = Proxy::Url(format!("http://me:pw@{proxy}"));
    let client = || HttpClient::builder().proxy(proxy.clone()).build();
    let has_login =
        |head: &str| head.to_lowercase().contains("proxy-authorization: basic bwu6chc=");

    client().fetch(post("http://agent.invalid/a", ""), 10, None).await.unwrap();
    let head = requests.recv().await.unwrap();
    assert!(head.starts_with("POST http://agent.invalid/a ") && has_login(&head), "{head}");

    let error = client().send(post("https://agent.invalid/a", ""), None).await.unwrap_err();
    let head = requests.recv().await.unwrap();
    assert!(head.starts_with("CONNECT agent.invalid:443 ") && has_login(&head), "{head}");
    assert_eq!(error.delivery(), Delivery::NotSent);

    let (local, mut direct) = raw_server(&[&reply("text/plain", "ok")]).await;
    client().fetch(post(&format!("http://{local}/a"), ""), 10, None).await.unwrap();
    let head = direct.recv().await.unwrap();
    assert!(head.starts_with("POST /a ") && !has_login(&head), "{head}");
}

#[tokio::test]
async fn a_socks_proxy_is_given_the_name_and_an_unusable_one_is_not_passed_by() {
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = proxy.local_addr().unwrap();
    let call = move |scheme| async move {
        let client =
            HttpClient::builder().proxy(Proxy::Url(format!("{scheme}://{address}"))).build();
        client.fetch(post("http://agent.invalid/", ""), 10, None).await
    };
    for scheme in ["ftp", "https"] {
        assert!(call(scheme).await.unwrap_err().message().contains("the proxy must be"));
    }

    let response = tokio::spawn(call("socks5h"));
    let (mut socket, _) = proxy.accept().await.unwrap();
    for (expected, answer) in [
        (&b"\x05\x01\x00"[..], &b"\x05\x00"[..]),
        (b"\x05\x01\x00\x03\x0dagent.invalid\x00\x50", b"\x05\x00\x00\x01\x7f\x00\x00\x01\x00\x50"),
        (b"POST / HTTP/1.1", reply("text/plain", "ok").as_bytes()),
    ] {
        let mut received = vec![0; expected.len()];
        socket.read_exact(&mut received).await.unwrap();
        assert_eq!(received, expected);
        socket.write_all(answer).await.unwrap();
    }
    assert_eq!(response.await.unwrap().unwrap().body(), "ok");
}

#[tokio::test]
async fn urls_that_cannot_be_called_are_named_as_such() {
    let (address, requests) = raw_server(&[]).await;
    for url in ["/path".into(), format!("ftp://{address}/"), format!("http://me:pw@{address}/")] {
        let error = HttpClient::new().send(post(&url, ""), None).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.delivery()),
            (ErrorKind::InvalidRequest, Delivery::NotSent)
        );
    }
    assert!(requests.is_empty());
}
