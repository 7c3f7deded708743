//! What becomes of a connection whose stream is dropped.

use std::time::Duration;

use a2a_spec::{AgentInterface, Binding};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::time::sleep;

use crate::support::*;

#[tokio::test]
async fn a_stream_that_is_left_at_its_last_event_keeps_its_connection() {
    let peer = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", peer.local_addr().unwrap());
    let api = Via::Rest.client().connect_to(&AgentInterface::new(Binding::Rest, url)).unwrap();
    let read_one_event = || {
        let api = api.clone();
        tokio::spawn(async move {
            next(&mut api.send_streaming_message(call(), say("go")).await.unwrap()).await;
        })
    };
    let mut calling = read_one_event();
    let mut tcp = BufReader::new(peer.accept().await.unwrap().0);
    tcp.get_ref().set_nodelay(true).unwrap();
    for state in ["COMPLETED", "INPUT_REQUIRED", "WORKING"] {
        assert!(in_time(read_request(&mut tcp)).await.starts_with("POST"), "before {state}");
        let task = format!(r#"{{"id":"t","status":{{"state":"TASK_STATE_{state}"}}}}"#);
        let event = format!("data: {{\"task\":{task}}}\n\n");
        let head = "content-type: text/event-stream\r\ntransfer-encoding: chunked";
        let answer = format!("HTTP/1.1 200 OK\r\n{head}\r\n\r\n{:x}\r\n{event}\r\n", event.len());
        tcp.write_all(answer.as_bytes()).await.unwrap();
        (&mut calling).await.unwrap();
        if state != "WORKING" {
            a_moment().await;
            tcp.write_all(b"0\r\n\r\n").await.unwrap();
            a_moment().await;
            calling = read_one_event();
        }
    }
    assert_eq!(in_time(tcp.read(&mut [0])).await.unwrap(), 0, "a running task's is closed");
}

/// Several pauses, so that the client's tasks have had their turns even if the thread stalls in one.
async fn a_moment() {
    for _ in 0..10 {
        sleep(Duration::from_millis(1)).await;
    }
}
