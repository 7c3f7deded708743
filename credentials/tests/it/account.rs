//! Accounts and tokens at a center.

use a2a_transport::net::HttpClient;
use credentials::center::{AccountAuth, BaseUrl, BearerAuth, CenterAuth};
use futures_util::future::join_all;
use http::Uri;
use serde_json::json;

use crate::support::{Recorder, skip};

fn account(center: &Recorder) -> (AccountAuth, Uri) {
    let base: BaseUrl = format!("{}/front//", center.url).parse().expect("a URL");
    let account = AccountAuth::new(&base, "ann", &"planted".into(), HttpClient::new());
    (account.expect("an account"), base.join("/api/v1/orchestrate/search").expect("a URL"))
}

async fn numbered_tokens() -> Recorder {
    Recorder::start(|number| {
        let reply = json!({"access_token": format!("t{number}"), "token_type": "bEarer", "expires_in": 3600});
        (200, reply.to_string())
    })
    .await
}

#[tokio::test]
async fn one_login_serves_until_the_token_nears_its_end_or_is_refused() {
    let center = numbered_tokens().await;
    let (account, url) = account(&center);
    let headers = async || account.headers(&url).await.unwrap();

    let first = join_all((0..200).map(|_| headers())).await.remove(0);
    let [(head, body)] = &center.requests()[..] else { panic!("not one login") };
    assert_eq!(head.uri, "/front/api/v1/auth/token");
    assert_eq!(
        serde_json::from_str(body).ok(),
        Some(json!({"username": "ann", "password": "planted"}))
    );
    assert!(!head.headers.contains_key("authorization"));

    for (seconds, token) in [(3300, "Bearer t1"), (270, "Bearer t2")] {
        skip(seconds).await;
        assert_eq!(headers().await["authorization"], token);
    }
    assert!(account.on_unauthorized(&url, &first).await);
    assert_eq!(headers().await["authorization"], "Bearer t2");
    assert!(account.on_unauthorized(&url, &headers().await).await);
    assert_eq!(headers().await["authorization"], "Bearer t3");
    assert!(!format!("{account:?} {first:?}").contains("planted"));
}

#[tokio::test]
async fn the_token_goes_only_to_the_workflow_api() {
    let center = numbered_tokens().await;
    let (account, url) = account(&center);
    for (part, replacement) in [
        ("http:", "https:"),
        ("127.0.0.1", "localhost"),
        ("/front", ""),
        ("orchestrate/", "orchestrate-2/"),
        ("search", "search?a=1"),
        ("search", "%2E%2E/auth"),
    ] {
        let elsewhere = url.to_string().replace(part, replacement).parse().unwrap();
        assert!(account.headers(&elsewhere).await.is_err(), "{elsewhere}");
    }
    assert!(center.requests().is_empty());
}

#[tokio::test]
async fn a_malformed_reply_is_refused_and_not_quoted() {
    let good = json!({"access_token": "planted", "token_type": "Bearer", "expires_in": 60});
    for (status, key, value, expected) in [
        (200, "access_token", json!("planted token"), "`access_token`"),
        (200, "token_type", json!("planted"), "`token_type`"),
        (200, "expires_in", json!("60"), "`expires_in`"),
        (200, "expires_in", json!(60.5), "`expires_in`"),
        (200, "expires_in", json!(0), "`expires_in`"),
        (200, "padding", json!("x".repeat(65_536)), "limit of 65536 bytes"),
        (403, "message", json!("planted"), "change its password"),
    ] {
        let mut reply = good.clone();
        reply[key] = value;
        let (account, url) = account(&Recorder::always(status, &reply.to_string()).await);

        let error = account.headers(&url).await.unwrap_err();

        assert!(error.to_string().contains(expected), "{error}");
        assert!(!format!("{error:?}").contains("planted"));
    }
}

#[test]
fn unsafe_urls_and_tokens_are_refused() {
    for url in [
        "a:1",
        "ftp://a",
        "http://u:p@a",
        "http://a?",
        "http://a#x",
        "http://a/b/../c",
        "http://a/%2e",
    ] {
        assert!(url.parse::<BaseUrl>().is_err(), "{url}");
    }
    for token in ["", "=", "a b", "a=b", "a\n", "口令"] {
        assert!(BearerAuth::new(&token.into()).is_err(), "{token}");
    }
    assert!(BearerAuth::new(&"aZ0._~+/-==".into()).is_ok());
}
