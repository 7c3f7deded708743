use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use a2a_spec::{A2aError, Caller, ErrorKind};
use a2a_transport::auth::Authenticator;
use async_trait::async_trait;
use futures_util::StreamExt;
use http::Request;
use http::request::Parts;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use workflow_host::console::Console;

use super::{Visit, call, send};
use crate::support::{Bench, LOOK_AND_MEND, PROBE_AND_FIELD, assert_holds, soon};

async fn parked(adjust: impl Fn(Console) -> Console) -> (Visit, String) {
    let bench = Bench::new(LOOK_AND_MEND, PROBE_AND_FIELD);
    let visit = Visit::start_with(&bench, "routes: [{ decide: ask }]", adjust).await;
    let run = visit.launch().await;
    visit.reaches(&run, "parked").await;
    (visit, run)
}

#[tokio::test]
async fn a_run_exists_for_its_caller_alone() {
    let (alice, run) = parked(|console| console).await;
    for (caller, status) in [("bob", 404), ("", 401)] {
        let other = Visit { caller, ..alice.clone() };
        for read in ["", "/layout", "/events"] {
            assert_eq!(other.get(&format!("{run}{read}")).await.0, status, "{read}");
        }
        for write in ["cancel", "retry", "resume", "questions/1"] {
            let sent = other.post(&format!("{run}/{write}"), json!({ "choice": "allow" })).await;
            assert_eq!(sent.0, status, "{write}");
        }
    }
    for list in ["runs", "questions"] {
        assert_eq!(Visit { caller: "bob", ..alice.clone() }.get(list).await, (200, json!([])));
    }
    for list in ["info", "runs", "questions", "agents"] {
        assert_eq!(Visit { caller: "", ..alice.clone() }.get(list).await.0, 401, "{list}");
    }
    assert_eq!(alice.get(&run).await.1["summary"]["status"], "parked");
}

#[tokio::test]
async fn an_operator_of_all_callers_answers_for_them() {
    let (alice, run) = parked(Console::all_callers).await;
    let bob = Visit { caller: "bob", ..alice };
    assert_eq!(bob.post(&format!("{run}/questions/1"), json!({ "choice": "allow" })).await.0, 204);
    assert_eq!(bob.reaches(&run, "succeeded").await["summary"]["caller"], "alice");
}

#[tokio::test]
async fn writes_from_other_sites_are_refused() {
    let (visit, run) = parked(|console| console).await;
    let cancel = || visit.request("POST", &format!("{run}/cancel"));
    for (header, value) in [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "https://elsewhere.example"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
    ] {
        let (status, refusal) = call(cancel().header(header, value), &Value::Null).await;
        assert_eq!((status, &refusal["code"]), (403, &json!("cross_site")), "{value}");
    }
    assert_eq!(call(cancel().header("origin", &visit.origin), &Value::Null).await.0, 204);
}

#[tokio::test]
async fn the_page_and_the_api_answer_only_to_their_own_names() {
    let public =
        |console: Console| console.public_url(http::Uri::from_static("https://noc.example"));
    let (visit, _) = parked(public).await;
    for (host, status) in [
        ("localhost:8090", 200),
        ("[::1]:8090", 200),
        ("NOC.example", 200),
        ("elsewhere.example", 403),
        ("localhost.elsewhere.example", 403),
    ] {
        let page = Request::get(format!("{}/console/", visit.origin));
        for request in [page, visit.request("GET", "runs")] {
            let response = send(request.header("host", host), &Value::Null).await;
            assert_eq!(response.status(), status, "{host}");
            let policy = format!("{:?}", response.headers()["content-security-policy"]);
            assert_holds(&policy, "default-src 'none'");
        }
    }
}

#[tokio::test]
async fn a_stream_ends_once_its_token_is_no_longer_taken() {
    let token = Arc::new(Expiring::default());
    let (visit, run) = parked(|console| console.authenticator(token.clone())).await;
    let mut events = visit.stream(&format!("{run}/events?progress=true"), "").await;
    skip(Duration::from_hours(1)).await;
    assert_eq!(visit.post(&format!("{run}/cancel"), json!({})).await.0, 204);
    let tells_of_it = |data: &[u8]| String::from_utf8_lossy(data).contains(r#""cancelled""#);
    while !tells_of_it(&soon(events.next()).await.expect("a good token keeps it open").data) {}

    token.0.store(true, Ordering::Relaxed);
    skip(Duration::from_secs(10)).await;
    soon(events.count()).await;
}

#[tokio::test]
async fn a_body_has_five_minutes_to_arrive() {
    let (visit, _) = parked(|console| console).await;
    let mut tcp = TcpStream::connect(visit.origin.trim_start_matches("http://")).await.unwrap();
    let head = "POST /console/api/runs HTTP/1.1\r\nhost: localhost\r\ncaller: alice\r\n\
        connection: close\r\nexpect: 100-continue\r\ncontent-length: 9\r\n\r\n";
    tcp.write_all(head.as_bytes()).await.unwrap();
    soon(tcp.read_u8()).await.expect("the word to go on");

    skip(Duration::from_mins(5)).await;
    let mut reply = String::new();
    soon(tcp.read_to_string(&mut reply)).await.unwrap();
    assert_holds(&reply, "the request took over 300s");
}

/// Moves the clock on, and leaves it running for the sockets.
async fn skip(time: Duration) {
    tokio::time::pause();
    tokio::time::advance(time).await;
    tokio::time::resume();
}

#[derive(Default)]
struct Expiring(AtomicBool);

#[async_trait]
impl Authenticator for Expiring {
    async fn authenticate(&self, _: &Parts) -> Result<Caller, A2aError> {
        if self.0.load(Ordering::Relaxed) {
            return Err(A2aError::new(ErrorKind::Unauthenticated, "the token has expired"));
        }
        Ok("alice".into())
    }
}
