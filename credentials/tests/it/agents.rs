//! The headers that agents get.

use std::sync::Arc;

use a2a_spec::{
    A2aApi, A2aError, AgentCard, CallContext, CancelTaskRequest, Connector, Delivery, ErrorKind,
    GetTaskRequest, Message, Operation, Part, SendMessageRequest, SendMessageResponse, Task,
    async_trait,
};
use a2a_transport::net::HttpClient;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use credentials::{AuthProvider, AuthenticatingConnector, BoxError, Credentials, SecretKey};
use futures_util::FutureExt;
use futures_util::future::join_all;
use http::HeaderMap;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{ENCRYPTED, KEY, Recorder, skip};

#[tokio::test(flavor = "multi_thread")]
async fn two_hundred_concurrent_calls_share_one_login_and_one_renewal() {
    let logins = numbered_tokens().await;
    let agent = Agent::with_entry(login(&logins));
    assert!(logins.requests().is_empty());

    for expected in [1, 2] {
        let calls = (0..200).map(|_| tokio::spawn(send(agent.connect())));
        assert!(join_all(calls).await.into_iter().all(|call| matches!(call, Ok(Ok(())))));
        assert_eq!(logins.requests().len(), expected);
        agent.refuse("Bearer token-1", Delivery::Refused);
    }
}

#[tokio::test]
async fn a_login_is_built_from_the_entry() {
    let form = "Application/X-WWW-Form-Urlencoded; charset=UTF-8";
    for (fields, method, content_type, body) in [
        (json!({}), "POST", "application/json", r#"{"username":"admin","password":"Admin@123"}"#),
        (
            json!({"method": "put", "username_field": "u", "password_field": "value", "username": 7}),
            "PUT",
            "application/json",
            r#"{"u":"7","value":"Admin@123"}"#,
        ),
        (json!({"content_type": form}), "POST", form, "username=admin&password=Admin%40123"),
        (
            json!({"request_fields": {"a": 1, "b": {"c": [ENCRYPTED, true, null]}}}),
            "POST",
            "application/json",
            r#"{"a":1,"b":{"c":["Admin@123",true,null]}}"#,
        ),
    ] {
        let logins = numbered_tokens().await;
        Agent::with_entry(extend(login(&logins), fields)).headers().await.unwrap();
        let (head, sent) = logins.requests().remove(0);
        assert_eq!((head.method.as_str(), sent.as_str()), (method, body));
        assert_eq!(head.headers["content-type"], content_type);
    }
}

#[tokio::test]
async fn the_token_is_found_and_placed_as_the_entry_says() {
    let logins = Recorder::always(200, r#"{"data":{"id":"deep"},"access_token":"top"}"#).await;
    for (fields, expected) in [
        (json!({"token_field": "data.id"}), "authorization: Bearer deep"),
        (json!({"token_field": "data.no", "auth_header_prefix": "x"}), "authorization: Bearer top"),
        (json!({"auth_header": "X-Session"}), "x-session: top"),
        (
            json!({"auth_header": "Authorization", "auth_header_prefix": "T ", "accept_header": "a/b"}),
            "accept: a/b, authorization: T top",
        ),
    ] {
        let agent = Agent::with_entry(extend(login(&logins), fields));
        assert_eq!(agent.headers().await.unwrap(), expected);
    }
}

#[tokio::test]
async fn overrides_merge_into_a_profile() {
    let logins = numbered_tokens().await;
    let profile =
        json!({"request_fields": {"user": "a", "more": {"x": 1, "y": 2}}, "auth_header": "h"});
    let overrides = json!({
        "bearer": {"request_fields": {"more": {"y": 3}}, "auth_header": null},
        "key": {"api_key": "added"},
    });
    let file = json!({
        "profiles": {"p": {"bearer": extend(login(&logins), profile)}},
        "agents": {"A": {"profile": "p", "overrides": overrides}},
    });

    let headers = Agent::new(json!([{"bearer": [], "key": []}]), &file).headers().await.unwrap();

    assert_eq!(headers, "authorization: Bearer token-1, x-key: added");
    assert_eq!(logins.requests()[0].1, r#"{"more":{"x":1,"y":3},"user":"a"}"#);
}

#[tokio::test]
async fn a_token_is_renewed_a_minute_before_it_ends() {
    let logins = numbered_tokens().await;
    let agent = Agent::with_entry(login(&logins));
    for (seconds, token) in [(0, 1), (3480, 1), (60, 2)] {
        skip(seconds).await;
        assert_eq!(agent.headers().await.unwrap(), format!("authorization: Bearer token-{token}"));
    }

    let uncached = Agent::with_entry(extend(login(&logins), json!({"token_ttl": "60"})));
    assert_ne!(uncached.headers().await.unwrap(), uncached.headers().await.unwrap());
}

#[tokio::test]
async fn a_failed_login_sends_nothing_and_quotes_nothing() {
    for (status, body, kind, expected) in [
        (401, "planted", ErrorKind::Unauthenticated, "HTTP 401"),
        (307, "planted", ErrorKind::Unauthenticated, "HTTP 307"),
        (503, "planted", ErrorKind::Unavailable, "HTTP 503"),
        (200, "planted", ErrorKind::Unauthenticated, "not a JSON object"),
        (200, r#"{"token":" ","id":"planted"}"#, ErrorKind::Unauthenticated, "holds no token"),
    ] {
        let logins = Recorder::always(status, body).await;
        let agent = Agent::with_entry(login(&logins));

        let errors = join_all([agent.headers(), agent.headers()]).await;

        for error in errors.into_iter().map(Result::unwrap_err) {
            assert_eq!((error.kind(), error.delivery()), (kind, Delivery::NotSent));
            assert!(error.message().contains(expected), "{error}");
            assert!(!format!("{error:?}").contains("planted"));
        }
        assert_eq!((logins.requests().len(), agent.calls()), (1, 0));
    }
}

#[tokio::test]
async fn a_401_is_retried_once_and_only_if_the_request_was_not_taken() {
    let logins = Recorder::always(200, r#"{"token":"planted"}"#).await;
    for (entry, delivery, calls) in [
        (login(&logins), Delivery::Refused, 2),
        (login(&logins), Delivery::Unknown, 1),
        (json!({"token": "planted"}), Delivery::Refused, 1),
    ] {
        let agent = Agent::with_entry(entry);
        agent.refuse("Bearer planted", delivery);

        let error = agent.headers().await.unwrap_err();

        assert_eq!((agent.calls(), error.delivery()), (calls, delivery));
        assert_eq!(error.message(), "*** is no good");
    }
}

#[tokio::test]
async fn the_first_requirement_that_can_be_met_is_used() {
    let down = Recorder::always(500, "").await;
    let file = json!({"A": {
        "bearer": {"token": "b"}, "basic": {"token": "c"}, "key": {"api_key": "k"},
        "cookie": {"api_key": "k"}, "query": {"api_key": "k"}, "undeclared": {"token": "u"},
        "oauth": login(&down),
    }});
    for (requirements, expected) in [
        (json!([]), Ok("")),
        (json!([{}, {"bearer": []}]), Ok("")),
        (json!([{"basic": []}, {"bearer": []}]), Ok("authorization: Basic c")),
        (json!([{"undeclared": []}, {"mtls": []}, {"cookie": []}]), Ok("cookie: id=k")),
        (json!([{"oauth": [], "key": []}, {"bearer": []}]), Ok("authorization: Bearer b")),
        (json!([{"basic": [], "bearer": []}, {"key": []}]), Ok("x-key: k")),
        (json!([{"basic": [], "bearer": []}]), Err("header `authorization`")),
        (json!([{"mtls": []}]), Err("needs a client certificate")),
        (json!([{"query": []}]), Err("in the URL")),
    ] {
        match (Agent::new(requirements, &file).headers().await, expected) {
            (Err(error), Err(expected)) => assert!(error.message().contains(expected), "{error}"),
            (outcome, expected) => assert_eq!(outcome.unwrap(), expected.unwrap()),
        }
    }
    let of_another = Agent::new(json!([{"bearer": []}]), &json!({"B": {"bearer": {"token": "b"}}}));
    assert!(of_another.headers().await.unwrap_err().message().contains("has no entry"));
}

#[tokio::test]
async fn a_provider_adds_to_the_credentials_or_stands_in_for_them() {
    let file = json!({"A": {"key": {"api_key": "planted-1"}}});
    let with = async |requirements, provided| {
        let mut agent = Agent::new(requirements, &file);
        agent.connector = agent.connector.with_provider(Provider(provided));
        agent.headers().await
    };
    let (key, bearer) = (json!([{"key": []}]), json!([{"bearer": []}]));

    assert_eq!(with(json!([]), Some("p")).await.unwrap(), "x-key: p");
    assert_eq!(with(bearer, Some("p")).await.unwrap(), "x-key: p");
    assert_eq!(with(key.clone(), Some("planted-1")).await.unwrap(), "x-key: planted-1");
    let clash = with(key.clone(), Some("planted-2")).await.unwrap_err();
    assert!(clash.message().contains("`x-key`") && !clash.message().contains("planted"), "{clash}");
    assert_eq!(with(key, None).await.unwrap_err().delivery(), Delivery::NotSent);
}

#[tokio::test]
async fn oauth_client_credentials_ask_for_the_scopes_of_the_card() {
    let reply = r#"{"access_token":"t","token_type":"bearer","expires_in":1000}"#;
    for (fields, authorization, body) in [
        (json!({}), Some("Basic aWQ6YSUzQWI="), "&scope=read+write"),
        (
            json!({"client_auth": "Body", "scope": "all"}),
            None,
            "&client_id=id&client_secret=a%3Ab&scope=all",
        ),
    ] {
        let issuer = Recorder::always(200, reply).await;
        let file = json!({"A": {"oauth": extend(oauth(&issuer, "a:b"), fields)}});
        let agent = Agent::new(json!([{"oauth": ["read", "write"]}]), &file);

        for (seconds, logins) in [(0, 1), (700, 1), (270, 2)] {
            skip(seconds).await;
            assert_eq!(agent.headers().await.unwrap(), "authorization: Bearer t");
            assert_eq!(issuer.requests().len(), logins);
        }
        let (head, sent) = issuer.requests().remove(0);
        assert_eq!(head.headers.get("authorization").map(|it| it.to_str().unwrap()), authorization);
        assert_eq!(sent, format!("grant_type=client_credentials{body}"));
    }
}

#[tokio::test]
async fn an_oauth_refusal_gives_its_code_and_none_of_its_words_and_is_not_repeated_at_once() {
    for (status, code, expected) in [
        (400, "invalid_scope", "`invalid_scope`"),
        (403, "access_denied", "`access_denied`"),
        (200, "invalid_client", "`invalid_client`"),
        (429, "planted", "HTTP 429"),
    ] {
        let reply = json!({"error": code, "error_description": "planted"}).to_string();
        let issuer = Recorder::always(status, &reply).await;
        let agent = Agent::with_entry(oauth(&issuer, "planted"));

        let error = agent.headers().await.unwrap_err().to_string();

        assert!(error.contains(expected) && !error.contains("planted"), "{error}");
        assert!(agent.headers().now_or_never().is_some_and(|again| again.is_err()));
    }
}

#[tokio::test]
async fn an_oauth_secret_reads_the_same_whether_or_not_the_server_takes_plus_for_a_space() {
    let issuer = Recorder::always(200, r#"{"access_token":"t"}"#).await;
    Agent::with_entry(oauth(&issuer, "a b+c~密")).headers().await.unwrap();
    let expected = format!("Basic {}", BASE64_STANDARD.encode("id:a%20b%2Bc~%E5%AF%86"));
    assert_eq!(issuer.requests()[0].0.headers["authorization"], expected);
}

#[tokio::test]
async fn an_oauth_tokens_life_is_read_in_any_spelling() {
    for life in ["300", "300.0", "299.7", r#""300""#, "-1"] {
        let reply = format!(r#"{{"access_token":"t","expires_in":{life}}}"#);
        let issuer = Recorder::always(200, &reply).await;
        let agent = Agent::with_entry(oauth(&issuer, "s"));
        agent.headers().await.unwrap();
        skip(300).await;
        agent.headers().await.unwrap();
        assert_eq!(issuer.requests().len(), 2, "{life}");
    }
}

#[tokio::test]
async fn a_login_for_an_api_key_scheme_serves_agents_made_for_either_upstream_engine() {
    let logins = numbered_tokens().await;
    let agent = Agent::new(json!([{"key": []}]), &json!({"A": {"key": login(&logins)}}));

    assert_eq!(agent.headers().await.unwrap(), "authorization: Bearer token-1, x-key: token-1");
}

#[tokio::test]
async fn an_incomplete_entry_fails_at_start_only_for_an_agent_that_needs_it() {
    let file = json!({
        "A": {"bearer": {"login_url": "http://a.invalid/", "username": "u"}, "key": {"api_key": "k"}},
        "Retired": {"bearer": {"username": "u"}},
    });
    let either = Agent::new(json!([{"bearer": []}, {"key": []}]), &file);
    assert_eq!(either.headers().await.unwrap(), "x-key: k");

    let needy = Agent::new(json!([{"bearer": []}]), &file);
    let error = needy.connector.connect(&needy.card).err().unwrap().to_string();
    assert!(error.contains("credentials.json:1:") && error.contains("`A.bearer` needs `password`"));
}

async fn numbered_tokens() -> Recorder {
    Recorder::start(|number| (200, format!(r#"{{"accessSession":"token-{number}"}}"#))).await
}

fn login(server: &Recorder) -> Value {
    json!({"login_url": server.url, "username": "admin", "password": ENCRYPTED})
}

fn oauth(issuer: &Recorder, secret: &str) -> Value {
    json!({"token_url": issuer.url, "client_id": "id", "client_secret": secret})
}

fn extend(mut object: Value, more: Value) -> Value {
    for (name, value) in more.as_object().expect("an object") {
        object[name] = value.clone();
    }
    object
}

async fn send(api: Arc<dyn A2aApi>) -> Result<(), A2aError> {
    let request = SendMessageRequest::new(Message::user([Part::text("Repair")]));
    api.send_message(CallContext::new(), request).await.map(drop)
}

/// An agent named `A` behind credentials.
struct Agent {
    card: AgentCard,
    connector: AuthenticatingConnector,
    spy: Arc<Spy>,
}

impl Agent {
    fn with_entry(entry: Value) -> Self {
        Self::new(json!([{"bearer": []}]), &json!({"A": {"bearer": entry}}))
    }

    fn new(requirements: Value, file: &Value) -> Self {
        let card = json!({"name": "A", "security": requirements, "securitySchemes": {
            "bearer": {"scheme": "Bearer"},
            "basic": {"scheme": "Basic"},
            "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
            "cookie": {"type": "apiKey", "in": "cookie", "name": "id"},
            "query": {"type": "apiKey", "in": "query", "name": "id"},
            "oauth": {"type": "oauth2"},
            "mtls": {"type": "mutualTLS"},
        }});
        let key = SecretKey::from_hex(KEY).expect("a key");
        let credentials =
            Credentials::from_json(&file.to_string(), Some(&key)).expect("a good file");
        let spy = Arc::new(Spy::default());
        let api: Arc<dyn A2aApi> = spy.clone();
        let inner = move |_: &AgentCard| Ok(Arc::clone(&api));
        Self {
            card: serde_json::from_str(&card.to_string()).expect("a card"),
            connector: AuthenticatingConnector::new(inner, credentials, HttpClient::new()),
            spy,
        }
    }

    fn connect(&self) -> Arc<dyn A2aApi> {
        self.connector.connect(&self.card).expect("a connection")
    }

    /// Makes a call, and returns the headers that arrived.
    async fn headers(&self) -> Result<String, A2aError> {
        send(self.connect()).await?;
        let headers = self.spy.calls.lock().last().cloned().expect("a call");
        let line = |(name, value): (&http::HeaderName, &http::HeaderValue)| {
            assert_eq!(value.is_sensitive(), name != "accept", "{name}");
            format!("{name}: {}", value.to_str().expect("ASCII"))
        };
        let mut lines = Vec::from_iter(headers.iter().map(line));
        lines.sort();
        Ok(lines.join(", "))
    }

    fn refuse(&self, authorization: &'static str, delivery: Delivery) {
        *self.spy.refused.lock() = Some((authorization, delivery));
    }

    fn calls(&self) -> usize {
        self.spy.calls.lock().len()
    }
}

#[derive(Default)]
struct Spy {
    calls: Mutex<Vec<HeaderMap>>,
    refused: Mutex<Option<(&'static str, Delivery)>>,
}

#[async_trait]
impl A2aApi for Spy {
    async fn send_message(
        &self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        self.calls.lock().push(call.headers.clone());
        match *self.refused.lock() {
            Some((value, delivery)) if call.headers["authorization"] == value => {
                let message = format!("{} is no good", value.trim_start_matches("Bearer "));
                Err(A2aError::new(ErrorKind::Unauthenticated, message).with_delivery(delivery))
            }
            _ => Ok(SendMessageResponse::Message(request.message)),
        }
    }

    async fn get_task(&self, _: CallContext, _: GetTaskRequest) -> Result<Task, A2aError> {
        Err(Operation::GetTask.unsupported())
    }

    async fn cancel_task(&self, _: CallContext, _: CancelTaskRequest) -> Result<Task, A2aError> {
        Err(Operation::CancelTask.unsupported())
    }
}

/// Gives this `X-Key`, or fails.
struct Provider(Option<&'static str>);

#[async_trait]
impl AuthProvider for Provider {
    async fn headers(&self, _: &AgentCard, headers: &mut HeaderMap) -> Result<(), BoxError> {
        headers.insert("X-Key", self.0.ok_or("the vault is sealed")?.parse()?);
        Ok(())
    }
}
