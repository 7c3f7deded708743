use http::Request;
use serde_json::{Value, json};
use workflow_host::console::Console;

use super::{Visit, call, send};
use crate::support::{Bench, LOOK_AND_MEND, PROBE_AND_FIELD, assert_holds};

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
