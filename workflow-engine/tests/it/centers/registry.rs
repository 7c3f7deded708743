//! The registry center.

use std::sync::Arc;

use a2a_spec::{AgentCard, async_trait};
use a2a_transport::net::HttpClient;
use credentials::BoxError;
use http::{HeaderMap, HeaderName, Uri};
use workflow_engine::centers::{BearerAuth, CenterAuth, CenterError, RegistryClient};

use super::Center;

async fn registry(answers: &[(u16, &str)]) -> (Center, RegistryClient) {
    let center = Center::start(answers).await;
    let client = RegistryClient::new(center.base.clone(), HttpClient::new());
    (center, client)
}

#[tokio::test]
async fn cards_are_normalised_from_either_envelope() {
    let card = r#"{"name":"A","securitySchemes":{"b":{"scheme":"Bearer"}},
        "securityRequirements":[{"schemes":["b"]}],"unknown":1}"#;
    let (listed, wrapped) =
        (format!(r#"{{"agentCards":[{card}]}}"#), format!(r#"{{"data":[{card}]}}"#));
    let (_, client) =
        registry(&[(200, &listed), (200, &wrapped), (200, "{}"), (200, "<html>")]).await;

    for _ in 0..2 {
        let card = serde_json::to_value(&client.cards().await.unwrap()[0]).unwrap();
        assert_eq!(card["securitySchemes"]["b"]["httpAuthSecurityScheme"]["scheme"], "Bearer");
        assert_eq!(card["securityRequirements"].to_string(), r#"[{"schemes":{"b":{}}}]"#);
    }
    assert_eq!(client.cards().await.unwrap(), []);
    assert!(matches!(client.cards().await, Err(CenterError::BadReply { .. })));
}

#[tokio::test]
async fn a_name_finds_one_card_or_none_and_never_a_guess() {
    let cards = r#"{"agentCards":[{"name":"A&B 甲","provider":{"organization":"x"}},
        {"name":"A&B 甲","provider":{"organization":"y"}}]}"#;
    let (center, client) = registry(&[(200, cards); 3]).await;

    let card = client.card("A&B 甲", Some("y")).await.unwrap().unwrap();
    assert_eq!(card.provider.unwrap().organization, "y");
    let query = "agent-cards?name=A%26B%20%E7%94%B2&organization=y";
    assert_eq!(center.requests(), [format!("GET /front/rest/v1/registry-center/{query} -")]);
    let several = client.card("A&B 甲", None).await;
    assert!(matches!(several, Err(CenterError::AmbiguousAgent { count: 2, .. })));
    assert_eq!(client.card("A", None).await.unwrap(), None);
}

#[tokio::test]
async fn a_registration_is_never_replayed() {
    let (center, client) = registry(&[(201, ""), (401, ""), (201, "")]).await;
    let client = client.with_auth(Arc::new(Insistent(&[("authorization", "Key k")])));
    let card = AgentCard::new("A", "a");

    client.register(&card).await.unwrap();
    assert_eq!(client.register(&card).await.unwrap_err().status().unwrap(), 401);

    let requests = center.requests();
    assert_eq!(requests.len(), 2);
    assert!(requests[0].contains(r#"/agent-cards Key k {"agentCards":[{"name":"A""#));
}

#[tokio::test]
async fn a_grpc_address_is_registered_with_the_scheme_of_its_port() {
    let (center, client) = registry(&[(201, "")]).await;
    let mut card = AgentCard::new("A", "a");
    card.supported_interfaces = vec![
        a2a_spec::AgentInterface::new(a2a_spec::Binding::Rest, "http://a:80/path"),
        a2a_spec::AgentInterface::new(a2a_spec::Binding::Grpc, "a:80"),
        a2a_spec::AgentInterface::new(a2a_spec::Binding::Grpc, "a:8"),
    ];

    client.register(&card).await.unwrap();

    let sent = center.requests().remove(0);
    assert!(sent.contains(r#""url":"http://a:80""#) && sent.contains(r#""url":"a:8""#), "{sent}");
}

#[tokio::test]
async fn errors_give_the_status_and_reason_without_the_token() {
    let listed = r#"{"errors":{"error":[{"errorMessage":"planted is over its limit"}]}}"#;
    for (answer, expected) in [
        ((429, listed), "429 Too Many Requests: *** is over its limit"),
        ((414, "URL too long"), "414 URI Too Long: URL too long"),
        ((401, "<html>"), "401 Unauthorized"),
        ((307, ""), "307 Temporary Redirect: redirects are not followed"),
    ] {
        let (center, client) = registry(&[answer]).await;
        let client = client.with_auth(Arc::new(BearerAuth::from_fn(|| Ok("planted".into()))));

        let error = client.cards().await.unwrap_err();

        assert_eq!(error.to_string(), format!("the registry answered HTTP {expected}"));
        assert_eq!(center.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_provider_cannot_take_over_the_request() {
    let (center, client) = registry(&[]).await;
    for headers in [&[("host", "b")][..], &[("x", " ")], &[("x", "é")], &[("x", "1"), ("x", "2")]]
    {
        let outcome = client.clone().with_auth(Arc::new(Insistent(headers))).cards().await;
        assert!(matches!(outcome, Err(CenterError::Authentication { .. })), "{headers:?}");
    }
    assert!(center.requests().is_empty());
}

/// Gives these headers, and always wants another try.
struct Insistent(&'static [(&'static str, &'static str)]);

#[async_trait]
impl CenterAuth for Insistent {
    async fn headers(&self, _: &Uri) -> Result<HeaderMap, BoxError> {
        self.0
            .iter()
            .map(|(name, value)| Ok((HeaderName::from_static(name), value.parse()?)))
            .collect()
    }

    async fn on_unauthorized(&self, _: &Uri, _: &HeaderMap) -> bool {
        true
    }
}
