//! Signing and verifying cards. `cargo xtask interop` does the same against the Python SDK.

use a2a_spec::signing::{Algorithm, CardSigner, CardVerifier, SignatureError};
use a2a_spec::{AgentCard, AgentCardSignature};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::{DecodingKey, EncodingKey, crypto};
use rcgen::KeyPair;
use serde_json::json;

use crate::read;

fn card() -> AgentCard {
    read(&json!({
        "name": "专线 \u{1F4E1}", "version": "1",
        "capabilities": { "streaming": false, "extensions": [
            { "uri": "u", "required": false, "params": { "\u{FB33}": 1.0, "\u{1F600}": 1e21 } },
        ] },
        "securityRequirements": [{ "schemes": { "tls": {} } }],
    }))
}

fn signer(id: &str) -> (CardSigner, CardVerifier, KeyPair) {
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).expect("a P-256 key");
    let signer = CardSigner::from_pem(id, Algorithm::ES256, key.serialize_pem().as_bytes());
    let signer = signer.expect("a signer");
    let verifier = CardVerifier::from_key_set(signer.key_set().expect("a key set").get());
    (signer, verifier.expect("a verifier"), key)
}

#[test]
fn both_canonical_forms_are_signed() {
    let (signer, verifier, key) = signer("k");
    let mut card = card();
    signer.sign(&mut card).unwrap();

    let capabilities = "\"capabilities\":{\"extensions\":[{\"params\":{\"\u{1F600}\":1e+21,\"\u{FB33}\":1},\"uri\":\"u\"}],\"streaming\":false}";
    let specified = format!(
        r#"{{{capabilities},"defaultInputModes":[],"defaultOutputModes":[],"description":"","name":"专线 📡","securityRequirements":[{{"schemes":{{"tls":{{}}}}}}],"skills":[],"supportedInterfaces":[],"version":"1"}}"#
    );
    let stripped = format!(r#"{{{capabilities},"name":"专线 📡","version":"1"}}"#);
    let public = DecodingKey::from_ec_pem(key.public_key_pem().as_bytes()).unwrap();
    assert_eq!(card.signatures.len(), 2);
    for (signed, payload) in card.signatures.iter().zip([specified, stripped]) {
        let input = format!("{}.{}", signed.protected, URL_SAFE_NO_PAD.encode(&payload));
        let good = crypto::verify(
            &signed.signature,
            input.as_bytes(),
            &public,
            jsonwebtoken::Algorithm::ES256,
        );
        assert!(good.unwrap(), "{payload}");
    }

    assert!(verifier.verify(&read(&json!(card))).unwrap().covers_empty_values);
}

#[test]
fn each_family_of_keys_works() {
    for (algorithm, kind) in [
        (Algorithm::ES384, &rcgen::PKCS_ECDSA_P384_SHA384),
        (Algorithm::EdDSA, &rcgen::PKCS_ED25519),
        (Algorithm::RS256, &rcgen::PKCS_RSA_SHA256),
        (Algorithm::PS256, &rcgen::PKCS_RSA_SHA256),
    ] {
        let key = KeyPair::generate_for(kind).unwrap();
        let private = key.serialize_pem();
        let signer = CardSigner::from_pem("k", algorithm, private.as_bytes()).unwrap();
        let mut card = card();
        signer.sign(&mut card).unwrap();
        let by_pem = CardVerifier::from_pem("k", algorithm, key.public_key_pem().as_bytes());
        assert_eq!(by_pem.unwrap().verify(&card).unwrap().key_id, "k", "{algorithm}");
        let mismatched = CardSigner::from_pem("k", Algorithm::ES256, private.as_bytes());
        assert!(matches!(mismatched, Err(SignatureError::InvalidKey(_))));
    }
}

#[test]
fn one_trusted_signature_over_the_unchanged_card_is_needed() {
    let ((old, _, _), (new, verifier, _)) = (signer("old"), signer("new"));
    let mut card = card();
    assert!(matches!(verifier.verify(&card), Err(SignatureError::Unsigned)));
    old.sign(&mut card).unwrap();
    assert!(matches!(verifier.verify(&card), Err(SignatureError::Untrusted)));
    new.sign(&mut card).unwrap();
    assert_eq!(verifier.verify(&card).unwrap().key_id, "new");

    let renamed = AgentCard { name: "Other".into(), ..card.clone() };
    assert!(matches!(verifier.verify(&renamed), Err(SignatureError::Mismatch(id)) if id == "new"));
    card.signatures.resize(CardVerifier::MAX_SIGNATURES + 1, AgentCardSignature::default());
    assert!(matches!(verifier.verify(&card), Err(SignatureError::TooMany(_))));
}

#[test]
fn our_weaker_signature_does_not_let_a_requirement_be_removed() {
    let (signer, verifier, _) = signer("k");
    let mut card = card();
    signer.sign(&mut card).unwrap();
    card.security_requirements.clear();
    assert!(matches!(verifier.verify(&card), Err(SignatureError::Mismatch(_))));
}

#[test]
fn another_stacks_signature_without_empty_values_is_accepted_as_such() {
    let (_, verifier, key) = signer("k");
    let private = EncodingKey::from_ec_pem(key.serialize_pem().as_bytes()).unwrap();
    let card = signed_by_hand("ES256", &private, jsonwebtoken::Algorithm::ES256);
    assert!(!verifier.verify(&card).unwrap().covers_empty_values);
}

/// A card whose signature claims `alg` and is made with `algorithm`.
fn signed_by_hand(alg: &str, key: &EncodingKey, algorithm: jsonwebtoken::Algorithm) -> AgentCard {
    let protected = URL_SAFE_NO_PAD.encode(json!({ "alg": alg, "kid": "k" }).to_string());
    let input = format!("{protected}.{}", URL_SAFE_NO_PAD.encode(r#"{"name":"n"}"#));
    let signature = crypto::sign(input.as_bytes(), key, algorithm).expect("a signature");
    read(
        &json!({ "name": "n", "signatures": [{ "protected": protected, "signature": signature }] }),
    )
}

#[test]
fn shared_secrets_and_unsigned_tokens_are_never_accepted() {
    let secret = [7; 32];
    let key_set =
        json!({ "keys": [{ "kty": "oct", "kid": "k", "k": URL_SAFE_NO_PAD.encode(secret) }] });
    assert!(CardVerifier::from_key_set(&key_set.to_string()).is_err());

    let (_, verifier, key) = signer("k");
    let public_as_secret = EncodingKey::from_secret(key.public_key_pem().as_bytes()).unwrap();
    for algorithm in ["HS256", "none"] {
        let card = signed_by_hand(algorithm, &public_as_secret, jsonwebtoken::Algorithm::HS256);
        assert!(matches!(verifier.verify(&card), Err(SignatureError::Mismatch(_))));
    }
}
