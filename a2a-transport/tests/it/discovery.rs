//! Serving, fetching and caching cards.

use a2a_server::{AgentServer, Echo};
use a2a_spec::{AgentCardSignature, Binding, Dialect, ErrorKind};
use a2a_transport::{A2aService, ServiceError};

use crate::support::*;

const GET_CARD: &str = "GET /.well-known/agent-card.json";

#[tokio::test]
async fn an_unchanged_card_is_not_sent_again() {
    let rig = Rig::new(Via::JsonRpc, Echo).await;
    let first = rig.raw(GET_CARD, &[], "").await;
    let header = |name| first.headers()[name].to_str().unwrap();
    assert_eq!(header("cache-control"), "max-age=300");

    let weak = format!("\"other\", W/{}", header("etag"));
    for (conditions, status) in [
        (vec![("if-none-match", header("etag"))], 304),
        (vec![("if-none-match", &weak)], 304),
        (vec![("if-modified-since", header("last-modified"))], 304),
        (vec![("if-none-match", "\"other\""), ("if-modified-since", header("last-modified"))], 200),
        (vec![("if-none-match", header("etag")), ("host", "elsewhere")], 200),
    ] {
        assert_eq!(rig.raw(GET_CARD, &conditions, "").await.status(), status, "{conditions:?}");
    }
}

#[tokio::test]
async fn the_card_offers_what_is_served_and_nothing_else_is() {
    let api = || AgentServer::new(card(), Echo).api();
    let rig = Rig::with(Via::V03, card(), api(), |it| it).await;
    let unstated = [("a2a-version", "")];
    let both = json_of(&rig.raw(GET_CARD, &unstated, "").await);
    assert_eq!(both["url"], both["supportedInterfaces"][0]["url"], "what a 0.3 client reads");
    let in_query = format!("{GET_CARD}?A2A-Version=1.0");
    for newer in [rig.raw(GET_CARD, &[], "").await, rig.raw(&in_query, &unstated, "").await] {
        assert_eq!(json_of(&newer), serde_json::json!(rig.card), "what a strict reader takes");
        assert_eq!(newer.headers()["vary"], "a2a-version");
    }

    let rig = Rig::with(Via::Rest, card(), api(), |it| it.bindings([Binding::Rest])).await;
    let offered = Vec::from_iter(rig.card.supported_interfaces.iter().map(|it| it.binding()));
    assert_eq!(offered, [Some(Binding::Rest)]);
    assert_eq!(json_of(&rig.raw(GET_CARD, &unstated, "").await).get("url"), None);
    for request in ["POST /", "POST /lf.a2a.v1.A2AService/GetTask"] {
        assert_eq!(rig.raw(request, &[], "{}").await.status(), 404);
    }
}

#[tokio::test]
async fn the_card_of_a_sole_agent_is_also_at_the_root() {
    let at = |service: a2a_transport::ServiceBuilder, path| {
        service.agent_at(path, card(), AgentServer::new(card(), Echo).api())
    };
    let sole = serve(at(A2aService::builder(), "/a")).await;
    let card = resolver().resolve(sole.url()).await.unwrap();
    assert_eq!(card.supported_interfaces[0].url, format!("{}/a", sole.url()));

    let two = serve(at(at(A2aService::builder(), "/a"), "/b")).await;
    assert_eq!(kind(resolver().resolve(two.url()).await), ErrorKind::MethodNotFound);
}

#[tokio::test]
async fn bad_settings_are_refused() {
    let api = AgentServer::new(card(), Echo).api();
    let at = |path| A2aService::builder().agent_at(path, card(), api.clone());
    for path in ["/a b", "/a//b", "/..", "/诊断"] {
        assert!(matches!(at(path).build(), Err(ServiceError::InvalidPath(_))), "{path}");
    }
    let twice = at("/a").agent_at("a/", card(), api.clone()).build();
    assert!(matches!(twice, Err(ServiceError::DuplicatePath(_))));
    for url in ["agents.example", "https://me@agents.example", "https://agents.example/?a"] {
        assert!(matches!(at("").public_url(url).build(), Err(ServiceError::InvalidPublicUrl(_))));
    }
    let mut signed = card();
    signed.signatures.push(AgentCardSignature::default());
    let signed = A2aService::builder().agent(signed, api.clone()).build();
    assert!(matches!(signed, Err(ServiceError::SignedWithoutInterfaces(_))));
}

fn named(name: &str, headers: &str) -> String {
    answer(200, headers, &format!(r#"{{"name":"{name}"}}"#))
}

#[tokio::test]
async fn a_card_is_kept_for_as_long_as_its_headers_say() {
    let cases = [
        ("cache-control: public, Max-Age=3600\r\n", "old"),
        (
            "date: Mon, 01 Jan 2024 00:00:00 GMT\r\nexpires: Mon, 01 Jan 2024 01:00:00 GMT\r\n",
            "old",
        ),
        ("", "new"),
        ("cache-control: max-age=3600\r\nage: 3600\r\n", "new"),
        ("cache-control: max-age=3600, no-cache\r\n", "new"),
        ("cache-control: max-age=3600\r\ncache-control: no-store\r\n", "new"),
    ];
    for (headers, expected) in cases {
        let (peer, resolver) =
            (Peer::new([named("old", headers), named("new", "")]).await, resolver());
        resolver.resolve(&peer.url).await.unwrap();
        assert_eq!(resolver.clone().resolve(&peer.url).await.unwrap().name, expected, "{headers}");
    }
}

#[tokio::test]
async fn a_stale_card_is_revalidated() {
    let unchanged = answer(304, "cache-control: max-age=3600\r\n", "");
    let mut peer = Peer::new([named("A", "etag: \"1\"\r\n"), unchanged]).await;
    let resolver = resolver();
    for _ in 0..3 {
        assert_eq!(resolver.resolve(&peer.url).await.unwrap().name, "A");
    }
    let conditional = peer.requests().into_iter().map(|it| it.contains("if-none-match: \"1\""));
    assert_eq!(Vec::from_iter(conditional), [false, true]);
}

#[tokio::test]
async fn a_card_fetched_with_credentials_is_not_shared() {
    let kept = "cache-control: max-age=3600\r\n";
    let peer = Peer::new(["ada's", "public", "eve's"].map(|name| named(name, kept))).await;
    let resolver = resolver();
    assert_eq!(resolver.resolve_with(&peer.url, call()).await.unwrap().name, "ada's");
    assert_eq!(resolver.resolve(&peer.url).await.unwrap().name, "public");
    assert_eq!(resolver.resolve_with(&peer.url, call_as("eve")).await.unwrap().name, "eve's");
}

#[tokio::test]
async fn a_v03_card_is_converted() {
    let old = r#"{"name":"A","url":"https://a.example/rpc","protocolVersion":"0.3.0"}"#;
    let peer = Peer::new([answer(200, "", &format!("\u{feff}{old}"))]).await;
    let card = resolver().resolve(&peer.url).await.unwrap();
    let interface = a2a_transport::Client::new(http()).select(&card).unwrap();
    assert_eq!(
        (&*interface.url, interface.dialect()),
        ("https://a.example/rpc", Some(Dialect::V03))
    );
}

#[tokio::test]
async fn what_is_no_card_is_an_error() {
    for body in ["", "<html>", "{}", "[]", r#"{"name":7}"#, &"[".repeat(100_000)] {
        let peer = Peer::new([answer(200, "", body)]).await;
        assert_eq!(kind(resolver().resolve(&peer.url).await), ErrorKind::InvalidAgentResponse);
    }
    let peer = Peer::new([answer(401, "", "")]).await;
    assert_eq!(kind(resolver().resolve(&peer.url).await), ErrorKind::Unauthenticated);
}
