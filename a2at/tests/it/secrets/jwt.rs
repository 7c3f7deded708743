//! The JWT options of a server.

use std::fs;

use axum::Router;
use serde_json::json;

use super::tls::Pki;
use crate::support::{Running, a2at};

#[tokio::test]
async fn a_token_gets_in_with_the_right_key_audience_and_issuer() {
    let pki = Pki::new();
    let write = |name, text: String| fs::write(pki.0.path().join(name), text).unwrap();
    write("key.pem", format!("-----BEGIN PUBLIC KEY-----\n{KEY}\n-----END PUBLIC KEY-----\n"));
    let set = json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "x": KEY_IN_A_SET}]});
    let keys = Router::new().fallback(async move || axum::Json(set));
    let issuer = pki.serve("public.pem", false, keys.clone()).await;
    let private = pki.serve("server.pem", false, keys).await;

    for (options, secret, token, refusal) in [
        ("us --jwt-keys key.pem --jwt-issuer idp", "", SIGNED, None),
        (&format!("us --jwt-keys {}", issuer.url()), "", SIGNED, None),
        (&format!("us --jwt-keys {} --jwt-keys-ca ca.pem", private.url()), "", SIGNED, None),
        ("us", SECRET, HASHED, None),
        ("us --jwt-keys key.pem", "", HASHED, Some("not signed by a trusted key")),
        ("them --jwt-keys key.pem", "", SIGNED, Some("another audience")),
        ("us --jwt-keys key.pem --jwt-issuer other", "", SIGNED, Some("another issuer")),
    ] {
        let mut mock = a2at(pki.0.path(), &["mock", "--listen", "0", "--jwt-audience"]);
        mock.args(options.split(' '));
        mock.envs([("A2AT_JWT_SECRET", secret), ("SSL_CERT_FILE", "system.pem")]);
        let mut agent = Running::start(&mut mock);
        write("caller.yaml", format!("Echo: {{jwtAuth: {{token: {token}}}}}"));

        let send = format!("send {} Hello --credentials caller.yaml", agent.line().await);
        let stderr = pki.run(&send).await.exits(refusal.is_some().into()).stderr;
        assert!(stderr.contains(refusal.unwrap_or_default()), "{options}: {stderr}");
    }
    let untrusted = format!("mock --listen 0 --jwt-audience us --jwt-keys {}", private.url());
    assert!(pki.run(&untrusted).await.exits(2).stderr.contains("UnknownIssuer"));
    let keyless = pki.run("mock --listen 0 --jwt-audience us").await.exits(2);
    assert!(keyless.stderr.contains("--jwt-keys or A2AT_JWT_SECRET"));
}

const KEY: &str = "MCowBQYDK2VwAyEAwf3RHChL/GsvOvUAPDXMHWZBsPyjE50yjOYHufo+i0k=";
const KEY_IN_A_SET: &str = "wf3RHChL_GsvOvUAPDXMHWZBsPyjE50yjOYHufo-i0k";
const SECRET: &str = "a secret of thirty-two bytes or more";

/// `{"sub": "ann", "aud": "us", "iss": "idp"}` until 2100, signed by OpenSSL for [`KEY`].
const SIGNED: &str = "eyJhbGciOiJFZERTQSJ9.\
    eyJzdWIiOiJhbm4iLCJhdWQiOiJ1cyIsImlzcyI6ImlkcCIsImV4cCI6NDEwMjQ0NDgwMH0.\
    WFP_5tJeadligoUCuob_GXut-1X-hTb-l4tV_Fo7GctmRI6Hg8A-X7M3RJph1G4NNtnaHlO5A9fxqnnIQ8DYAA";
/// The same under [`SECRET`].
const HASHED: &str = "eyJhbGciOiJIUzI1NiJ9.\
    eyJzdWIiOiJhbm4iLCJhdWQiOiJ1cyIsImlzcyI6ImlkcCIsImV4cCI6NDEwMjQ0NDgwMH0.\
    ILCL_Po5yLeSR694gx4zfTZQcCNh7O1bDS_tDfluksY";
