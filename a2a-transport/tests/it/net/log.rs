//! What the protocol log shows.

use std::io::{Read, Seek};
use std::sync::Arc;

use a2a_transport::net::{HttpClient, LoggedBody, ProtocolLog};
use bytes::Bytes;
use http::{HeaderValue, Request};
use tracing::{Dispatch, Instrument, Level};

use super::{post, raw_server, reply};

struct Exchange {
    log: String,
    /// The request as the server got it, without its `host` line.
    wire: String,
}

async fn exchange(
    settings: ProtocolLog,
    level: Level,
    body: &str,
    adjust: impl FnOnce(&mut Request<Bytes>),
    answer: &str,
) -> Exchange {
    let file = Arc::new(tempfile::tempfile().expect("a file"));
    // With a single subscriber, `tracing` lets another test's thread decide what is enabled.
    let _second = Dispatch::new(tracing_subscriber::registry());
    let subscriber = tracing_subscriber::fmt().with_max_level(level).with_ansi(false);
    let _guard = tracing::subscriber::set_default(subscriber.with_writer(file.clone()).finish());

    let (address, mut requests) = raw_server(&[answer]).await;
    let mut request = post(&format!("http://{address}/a?access_token=planted"), body);
    adjust(&mut request);
    let client = HttpClient::builder().protocol_log(settings).build();
    let span = tracing::debug_span!("call", agent = "Diagnosis");
    let response = client.send(request, None).instrument(span).await.expect("a response");
    let received = response.into_body().bytes(1 << 20).await.expect("a body");
    assert!(answer.as_bytes().ends_with(&received));

    let mut log = String::new();
    (&*file).rewind().and_then(|()| (&*file).read_to_string(&mut log)).expect("a log");
    let wire = requests.recv().await.expect("a request").replace(&address.to_string(), "");
    Exchange { log, wire }
}

#[tokio::test]
async fn masks_credentials_and_changes_no_byte() {
    let body = r#"{"n":1.50,"password":"planted"}"#;
    let answer = reply("application/json", r#"{"error":"planted-key is wrong"}"#);
    let add_secrets = |request: &mut Request<Bytes>| {
        let mut key = HeaderValue::from_static("planted-key");
        key.set_sensitive(true);
        request.headers_mut().insert("x-custom", key);
        request.headers_mut().insert("cookie", HeaderValue::from_static("id=planted-id"));
    };

    let on = exchange(ProtocolLog::default(), Level::TRACE, body, add_secrets, &answer).await;
    let off = exchange(ProtocolLog::default(), Level::INFO, body, add_secrets, &answer).await;

    assert_eq!((&on.wire, off.log.as_str()), (&off.wire, ""));
    assert!(!on.log.contains("planted"), "{}", on.log);
    for shown in [
        "/a?access_token=***\nx-custom: ***\ncookie: ***\n{\n  \"n\": 1.50,\n  \"password\": \"***\"\n}",
        "status=200\ncontent-type: application/json\n",
        "\"error\": \"*** is wrong\"",
        "call{agent=\"Diagnosis\"}: PROTOCOL: [response] requestId=",
    ] {
        assert!(on.log.contains(shown), "{shown} is not in {}", on.log);
    }
}

#[tokio::test]
async fn never_shows_a_login() {
    let mark =
        |request: &mut Request<Bytes>| drop(request.extensions_mut().insert(LoggedBody::Secret));
    let (body, answer) =
        (r#"{"value":"planted"}"#, reply("application/json", r#"{"id":"planted"}"#));

    let log = exchange(ProtocolLog::default(), Level::TRACE, body, mark, &answer).await.log;

    assert_eq!(log.matches("(login body not logged)").count(), 2, "{log}");
    assert!(!log.contains("planted"), "{log}");
}

#[tokio::test]
async fn shows_events_one_by_one_and_comments_only_at_trace_level() {
    let events = ": alive\r\n\r\nid: 7\r\ndata: {\"a\":\r\ndata: 1}\r\n\r\ndata: plain \u{1b}\r\r";
    let answer = reply("text/event-stream", events);

    let debug = exchange(ProtocolLog::default(), Level::DEBUG, "", |_| {}, &answer).await.log;
    let trace = exchange(ProtocolLog::default(), Level::TRACE, "", |_| {}, &answer).await.log;

    let framed = "\nid: 7\n=== SSE data(JSON display; not wire text) ===\n{\n  \"a\": 1\n}\n\
        === End SSE data ===\n";
    assert!(debug.contains(framed) && debug.contains("\ndata: plain \u{fffd}\n"), "{debug}");
    assert_eq!((debug.matches("[event]").count(), trace.matches("[event]").count()), (2, 3));
}

#[tokio::test]
async fn obeys_its_settings() {
    let small = ProtocolLog { max_body_chars: 0, ..ProtocolLog::default() };
    let numbers = format!("[{}1]", "1,".repeat(100));
    for (settings, body, shown) in [
        (ProtocolLog { pretty: false, ..small }, r#"{"a":[1]}"#, "\n{\"a\":[1]}\n"),
        (ProtocolLog { include_body: false, ..small }, "text", "(body logging disabled)"),
        (small, &"x".repeat(257), "(body/frame dropped: capacity exceeded)"),
        (ProtocolLog::default(), &"x".repeat(100_000), &"x".repeat(100_000)),
        (ProtocolLog::default(), &"x".repeat(100_001), "(body/frame dropped: capacity exceeded)"),
        (small, &"pwd=x ".repeat(40), "pwd=*** \n(body truncated)"),
        (small, &numbers, "1,1]\n(pretty skipped: display capacity exceeded)"),
    ] {
        let answer = reply("text/plain", body);
        let log = exchange(settings, Level::DEBUG, body, |_| {}, &answer).await.log;
        assert_eq!(log.matches(shown).count(), 2, "{shown} in {log}");
    }
}
