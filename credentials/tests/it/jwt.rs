//! JSON Web Tokens on a server.

use a2a_transport::net::HttpClient;
use credentials::server::{Jwt, JwtKeys};
use futures_util::FutureExt;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
use rcgen::KeyPair;
use serde_json::{Value, json};

use crate::support::{Recorder, skip, verdict};

struct Issuer {
    id: &'static str,
    algorithm: Algorithm,
    key: EncodingKey,
}

impl Issuer {
    fn new(id: &'static str) -> (Self, String) {
        let pair = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).expect("a key");
        let key = EncodingKey::from_ec_pem(pair.serialize_pem().as_bytes()).expect("a key");
        (Self { id, algorithm: Algorithm::ES256, key }, pair.public_key_pem())
    }

    fn sharing(secret: &str) -> Self {
        let key = EncodingKey::from_secret(secret.as_bytes()).expect("a key");
        Self { id: "shared", algorithm: Algorithm::HS256, key }
    }

    fn key_set(&self) -> String {
        let mut key = Jwk::from_encoding_key(&self.key, self.algorithm).expect("a JWK");
        key.common.key_id = Some(self.id.into());
        json!({"keys": [{"kty": "unknown"}, key]}).to_string()
    }

    /// What `jwt` says to a good token with one claim changed, or dropped if it is null.
    async fn present(&self, jwt: &Jwt, claim: &str, value: Value) -> String {
        let expiry = get_current_timestamp() + 3600;
        let mut claims = json!({"sub": "ann", "aud": "us", "iss": "idp", "exp": expiry});
        claims[claim] = value;
        claims.as_object_mut().expect("an object").retain(|_, value| !value.is_null());
        let mut header = Header::new(self.algorithm);
        header.kid = Some(self.id.into());
        let token = jsonwebtoken::encode(&header, &claims, &self.key).expect("a token");
        verdict(jwt, "authorization", &format!("Bearer {token}")).await
    }

    async fn gets_in(&self, jwt: &Jwt) -> bool {
        self.present(jwt, "sub", json!("ann")).await == "jwt:ann"
    }
}

#[tokio::test]
async fn claims_are_checked() {
    let (issuer, public_key) = Issuer::new("1");
    let jwt = Jwt::new(JwtKeys::from_text(&public_key).unwrap(), "us").with_issuer("idp");
    for (claim, value, expected) in [
        ("aud", json!(["them", "us"]), "jwt:ann"),
        ("aud", json!("them"), "401: the JWT is for another audience"),
        ("iss", json!("other"), "401: the JWT is from another issuer"),
        ("exp", json!(1000), "401: the JWT has expired"),
        ("nbf", json!(u32::MAX), "401: the JWT is not valid yet"),
        ("sub", json!(""), "401: the JWT has no `sub`"),
    ] {
        assert_eq!(issuer.present(&jwt, claim, value).await, expected);
    }
    for claim in ["sub", "aud", "iss", "exp"] {
        let expected = format!("401: the JWT has no `{claim}`");
        assert_eq!(issuer.present(&jwt, claim, Value::Null).await, expected);
    }
}

#[tokio::test]
async fn only_the_configured_key_and_its_kind_of_algorithm_count() {
    let (issuer, public_key) = Issuer::new("1");
    let jwt = Jwt::new(JwtKeys::from_text(&public_key).unwrap(), "us");
    assert!(issuer.gets_in(&jwt).await);
    assert!(!Issuer::new("1").0.gets_in(&jwt).await);
    assert!(!Issuer::sharing(&public_key).gets_in(&jwt).await);

    let secret = "s".repeat(32);
    let shared = Jwt::new(JwtKeys::from_secret(&secret.as_str().into()).unwrap(), "us");
    assert!(Issuer::sharing(&secret).gets_in(&shared).await);
    assert!(!issuer.gets_in(&shared).await);
    assert!(JwtKeys::from_secret(&secret[1..].into()).is_err());
}

#[tokio::test]
async fn published_keys_rotate_and_outlast_an_outage() {
    let (old, new) = (Issuer::new("old").0, Issuer::new("new").0);
    let sets = [old.key_set(), new.key_set()];
    let answer = move |number: usize| {
        sets.get(number - 1).map_or((500, String::new()), |set| (200, set.clone()))
    };
    let server = Recorder::start(answer).await;
    let keys = JwtKeys::from_url(server.url.parse().unwrap(), HttpClient::new()).await.unwrap();
    let jwt = Jwt::new(keys, "us");
    assert!(old.gets_in(&jwt).await);

    skip(30).await;
    assert!(new.gets_in(&jwt).await);
    assert_eq!(server.requests().len(), 2);
    assert!(!old.gets_in(&jwt).await);

    skip(24 * 3600 - 300).await;
    assert!(new.gets_in(&jwt).await);
    skip(300).await;
    assert!(new.present(&jwt, "sub", json!("ann")).await.starts_with("503"));
}

#[tokio::test]
async fn a_fetch_under_way_holds_up_no_caller_whose_key_is_known() {
    let issuer = Issuer::new("1").0;
    let server = Recorder::always(200, &issuer.key_set()).await;
    let keys = JwtKeys::from_url(server.url.parse().unwrap(), HttpClient::new()).await.unwrap();
    let jwt = Jwt::new(keys, "us");
    skip(600).await;

    let mut fetching = Box::pin(issuer.gets_in(&jwt));
    assert_eq!((&mut fetching).now_or_never(), None);
    assert_eq!(issuer.gets_in(&jwt).now_or_never(), Some(true));
    assert!(fetching.await);
}

#[tokio::test]
async fn a_file_of_keys_is_read_as_people_save_it_or_refused_at_its_fault() {
    let (issuer, pem) = Issuer::new("1");
    let folder = tempfile::tempdir().unwrap();
    let load = |bytes: Vec<u8>| {
        std::fs::write(folder.path().join("keys"), bytes).unwrap();
        JwtKeys::load(folder.path().join("keys")).map_err(|problems| problems.to_string())
    };
    let with = |member| issuer.key_set().replace(r#""kid""#, &format!(r#"{member},"kid""#));
    for text in
        [with(r#""key_ops":["verify"]"#), format!("Our key:\r\n{}", pem.replace('\n', "\r\n  "))]
    {
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.into(), utf16] {
            assert!(issuer.gets_in(&Jwt::new(load(bytes).unwrap(), "us")).await);
        }
    }
    for (text, expected) in [
        ("{\"keys\": [\n{},]}".into(), "keys:2:"),
        (with(r#""key_ops":["deriveKey"]"#), "a JWK set that holds one"),
        (issuer.key_set().replace(r#""x":""#, r#""x":" "#), "a member of this key"),
        (with(r#""use":"enc""#), "a JWK set that holds one"),
    ] {
        let error = load(text.into()).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
