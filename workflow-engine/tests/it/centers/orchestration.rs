//! The orchestration center.

use std::sync::Arc;

use a2a_transport::net::HttpClient;
use workflow_engine::centers::{AccountAuth, CenterError, OrchestrationClient};

use super::Center;

async fn center(answers: &[(u16, &str)]) -> (Center, OrchestrationClient) {
    let center = Center::start(answers).await;
    let client = OrchestrationClient::new(center.base.clone(), HttpClient::new());
    (center, client)
}

#[tokio::test]
async fn a_workflow_is_loaded_as_written_with_or_without_an_envelope() {
    let psop = r#"{"name":"w","steps":[],"n":1.50}"#;
    let wrapped = format!(r#"{{"code":200,"data":{psop}}}"#);
    let (center, client) =
        center(&[(200, &wrapped), (200, psop), (404, r#"{"detail":"gone"}"#)]).await;

    assert_eq!(client.load("a/b?c").await.unwrap().get(), psop);
    assert_eq!(client.load("a").await.unwrap().get(), psop);
    assert!(client.load("a").await.unwrap_err().to_string().ends_with("404 Not Found: gone"));
    assert_eq!(center.requests()[0], "GET /front/api/v1/orchestrate/psop/a%2Fb%3Fc -");
}

#[tokio::test]
async fn a_search_tolerates_nulls() {
    let hits = r#"{"data":[{"id":"1","name":null,"tags":null,"score":null},null,
        {"workflow_id":"2","tags":["spn"],"score":0.5}]}"#;
    let (center, client) = center(&[(200, hits), (200, r#"{"data":null}"#)]).await;

    let found = client.search("诊断", 3).await.unwrap();

    let found = Vec::from_iter(found.iter().map(|it| (&*it.workflow_id, it.tags.len(), it.score)));
    assert_eq!(found, [("1", 0, 1.0), ("2", 1, 0.5)]);
    assert_eq!(
        center.requests(),
        [r#"POST /front/api/v1/orchestrate/search - {"intent":"诊断","top_n":3}"#]
    );
    assert_eq!(client.search("x", 5).await.unwrap(), []);
}

#[tokio::test]
async fn what_the_center_would_refuse_is_not_sent() {
    let (center, client) = center(&[]).await;
    for id in ["", " ", ".", "..", "../auth"] {
        assert!(matches!(client.load(id).await, Err(CenterError::InvalidInput(_))), "{id}");
    }
    for (intent, top_n) in [("", 5), (&"字".repeat(10_001), 5), ("x", 0), ("x", 21)] {
        assert!(matches!(client.search(intent, top_n).await, Err(CenterError::InvalidInput(_))));
    }
    assert!(center.requests().is_empty());
}

#[tokio::test]
async fn an_account_logs_in_again_once_after_a_401_and_after_nothing_else() {
    let token =
        |name| format!(r#"{{"access_token":"{name}","token_type":"Bearer","expires_in":3600}}"#);
    let (first, second) = (token("t1"), token("t2"));
    for (statuses, outcome, tokens) in [
        ([401, 200], None, "- Bearer t1 - Bearer t2"),
        ([401, 401], Some(401), "- Bearer t1 - Bearer t2"),
        ([403, 200], Some(403), "- Bearer t1"),
    ] {
        let answers = [(200, &*first), (statuses[0], ""), (200, &second), (statuses[1], "{}")];
        let (center, client) = center(&answers).await;
        let account = AccountAuth::new(&center.base, "ann", &"pw".into(), HttpClient::new());

        let error = client.with_auth(Arc::new(account.unwrap())).load("a").await.err();

        assert_eq!(error.map(|error| error.status().unwrap().as_u16()), outcome);
        let requests = center.requests();
        let words = requests.iter().flat_map(|request| request.split(' ').skip(2));
        assert_eq!(Vec::from_iter(words.filter(|word| !word.starts_with('{'))).join(" "), tokens);
    }
}
