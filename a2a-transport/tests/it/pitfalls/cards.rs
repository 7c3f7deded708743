//! Cards.

use a2a_server::{AgentServer, Echo};
use a2a_spec::signing::{Algorithm, CardSigner, CardVerifier};
use a2a_spec::{AgentCard, AgentInterface, Binding, Connector, ErrorKind, SecurityScheme};
use a2a_transport::{A2aService, CARD_PATH, ServiceError};
use serde_json::{Value, json};

use crate::support::*;

run_on!(the_wire: p25_declared_security_reaches_the_client, p35_signatures_survive_the_trip);

fn security() -> Value {
    let flows =
        json!({"clientCredentials": {"tokenUrl": "https://a.example/t", "scopes": {"r": "read"}}});
    json!({
        "securitySchemes": {"oauth": {"oauth2SecurityScheme": {"flows": flows}}},
        "securityRequirements": [{"schemes": {"oauth": {"list": ["r"]}}}],
    })
}

async fn p25_declared_security_reaches_the_client(via: Via) {
    let declared: AgentCard = serde_json::from_value(security()).expect("a card");
    let secured = AgentCard {
        security_schemes: declared.security_schemes.clone(),
        security_requirements: declared.security_requirements.clone(),
        ..card()
    };
    let server = AgentServer::builder(secured.clone(), Echo).extended_card(secured).build();
    let rig = Rig::of(via, server).await;
    let extended = rig.api.get_extended_agent_card(call(), Default::default()).await;
    for card in [&rig.card, &extended.expect("a card")] {
        assert_eq!(card.security_schemes, declared.security_schemes);
        assert_eq!(card.security_requirements, declared.security_requirements);
    }
}

#[tokio::test]
async fn p25_security_is_written_exactly_and_read_in_its_variants() {
    let secured: AgentCard = serde_json::from_value(security()).expect("a card");
    let api = AgentServer::new(card(), Echo).api();
    let serving = serve(A2aService::builder().agent(secured, api).serve_v03(false)).await;
    let written = json_of(&fetch(serving.url(), &format!("GET {CARD_PATH}"), &[], "").await);
    for key in ["securitySchemes", "securityRequirements"] {
        assert_eq!(written[key], security()[key]);
    }

    let schemes = json!({"key": {"type": "apiKey", "in": "header", "name": "X-Key"}});
    let variant =
        json!({"name": "A", "securitySchemes": schemes, "securityRequirements": [{"key": []}]});
    let peer = Peer::new([answer(200, "", &variant.to_string())]).await;
    let card = resolver().resolve(&peer.url).await.expect("a card");
    assert!(
        matches!(&card.security_schemes["key"], SecurityScheme::ApiKey(key) if key.name == "X-Key")
    );
    assert!(card.security_requirements[0].schemes.contains_key("key"));
}

#[tokio::test]
async fn p33_an_origin_a_base_path_or_a_card_url_is_resolved() {
    let (new, old) = ("/.well-known/agent-card.json", "/.well-known/agent.json");
    let cases = [
        (String::new(), vec![new.into(), old.into()]),
        ("/a/b/".into(), vec![format!("/a/b{new}"), format!("/a/b{old}"), "/a/b/".into()]),
        (format!("/a{new}"), vec![format!("/a{new}"), format!("/a{old}")]),
        ("/cards/a.json?v=2".into(), vec!["/cards/a.json?v=2".to_owned()]),
    ];
    for (given, expected) in cases {
        let missing = expected[1..].iter().map(|_| answer(404, "", ""));
        let mut peer = Peer::new(missing.chain([answer(200, "", r#"{"name":"A"}"#)])).await;
        let card = resolver().resolve(&format!("{}{given}", peer.url)).await.expect("a card");
        assert_eq!(card.name, "A");
        let asked =
            peer.requests().into_iter().filter_map(|it| Some(it.split(' ').nth(1)?.to_owned()));
        assert_eq!(Vec::from_iter(asked), expected);
    }
}

#[tokio::test]
async fn p33_a_mistyped_path_does_not_find_another_agent() {
    let rig = Rig::new(Via::JsonRpc, Echo).await;
    let error = resolver().resolve(&format!("{}/typo?key=hush", rig.serving.url())).await;
    let error = error.expect_err("no card");
    assert_eq!(error.kind(), ErrorKind::MethodNotFound);
    assert!(error.message().contains("/typo/.well-known/") && !error.message().contains("hush"));
}

#[tokio::test]
async fn p34_the_card_advertises_the_public_url() {
    let service =
        || A2aService::builder().agent_at("/b", card(), AgentServer::new(card(), Echo).api());
    let urls = async |service, host| {
        let serving = serve(service).await;
        let served =
            fetch(serving.url(), &format!("GET /b{CARD_PATH}"), &[("host", host)], "").await;
        let card: AgentCard = serde_json::from_slice(served.body()).expect("a card");
        Vec::from_iter(card.supported_interfaces.into_iter().map(|interface| interface.url))
    };

    let base = "https://agents.example/a2a/b";
    let behind_proxy = urls(service().public_url("https://agents.example/a2a/"), "10.0.0.7").await;
    assert_eq!(behind_proxy, [base, base, "https://agents.example:443", base]);
    let base = "http://node7:8080/b";
    assert_eq!(urls(service(), "node7:8080").await, [base, base, "node7:8080", base]);
    let unreachable = service().public_url("http://0.0.0.0:8080").build();
    assert!(matches!(unreachable, Err(ServiceError::InvalidPublicUrl(_))));
}

#[tokio::test]
async fn p34_a_grpc_address_is_read_with_and_without_a_scheme() {
    let rig = Rig::new(Via::Grpc, Echo).await;
    for url in [rig.serving.url().into(), rig.serving.local_addr().to_string()] {
        let card = card().with_interface(AgentInterface::new(Binding::Grpc, url));
        let api = Via::Grpc.client().connect(&card).expect("an interface");
        api.send_message(call(), say("hi")).await.expect("a task");
    }
}

async fn p35_signatures_survive_the_trip(via: Via) {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256);
    let key = key.expect("a key").serialize_pem();
    let signer = CardSigner::from_pem("k", Algorithm::ES256, key.as_bytes()).expect("a signer");
    let verifier = CardVerifier::from_key_set(signer.key_set().expect("keys").get()).expect("keys");

    let listener = listener().await;
    let mut interface = AgentInterface::new(via.binding(), listener.url());
    interface.protocol_version = via.dialect().version().into();
    let mut signed =
        AgentCard::new("诊断 Ü", "€ 😀").with_extension("urn:optional").with_interface(interface);
    signed.capabilities.push_notifications = Some(false);
    signed.capabilities.extended_agent_card = Some(true);
    signer.sign(&mut signed).expect("a signature");
    let server = AgentServer::builder(signed.clone(), Echo).extended_card(signed.clone()).build();
    let serving = listener.spawn(A2aService::new(signed, server.api()));

    let mut card = resolver().resolve(serving.url()).await.expect("a card");
    verifier.verify(&card).expect("a good signature");
    let api = via.client().connect(&card).expect("an interface");
    let extended = api.get_extended_agent_card(call(), Default::default()).await.expect("a card");
    verifier.verify(&extended).expect("a good signature");
    card.description.push('!');
    verifier.verify(&card).expect_err("a changed card");
}
