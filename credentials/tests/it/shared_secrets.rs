//! Bearer tokens and API keys on a server.

use std::sync::Arc;

use a2a_spec::AgentCard;
use a2a_transport::auth::{Authenticator, declare_security};
use credentials::server::{AnyOf, ApiKeys, BearerTokens, CallerSecrets};
use credentials::{CredentialsError, SecretKey};

use crate::support::{ENCRYPTED, KEY, verdict};

fn callers(yaml: &str) -> Result<CallerSecrets, CredentialsError> {
    let file = tempfile::NamedTempFile::with_suffix(".yaml").expect("a file");
    std::fs::write(&file, yaml).expect("a write");
    CallerSecrets::load(file, SecretKey::from_hex(KEY).ok().as_ref())
}

#[tokio::test]
async fn callers_are_named_by_their_secrets() {
    let tokens = BearerTokens::new(callers(&format!("ann: {ENCRYPTED}\nbo: b-token")).unwrap());
    let keys = ApiKeys::new("x-key".parse().unwrap(), callers("cy: c-key").unwrap());
    assert!(!format!("{tokens:?} {keys:?}").contains("-token"));
    let either = AnyOf::from_iter([Arc::new(tokens) as Arc<dyn Authenticator>, Arc::new(keys)]);

    for (header, value, expected) in [
        ("authorization", "Bearer Admin@123", "ann"),
        ("authorization", "bearer  b-token", "bo"),
        ("x-key", "c-key", "cy"),
        ("authorization", "Bearer c-key", "401"),
        ("authorization", "Basic b-token", "401"),
        ("authorization", "Bearer ", "401"),
        ("x-key", "b-token", "401"),
    ] {
        assert!(verdict(&either, header, value).await.starts_with(expected), "{value}");
    }
    assert!(verdict(&AnyOf::default(), "x-key", "c-key").await.starts_with("401"));

    let mut card = AgentCard::new("A", "a");
    declare_security(&either, &mut card);
    assert_eq!(Vec::from_iter(card.security_schemes.keys()), ["apiKeyAuth", "bearerAuth"]);
    assert_eq!(card.security_requirements.len(), 2);
}

#[test]
fn a_file_that_would_let_in_the_wrong_caller_is_refused() {
    for (yaml, expected) in [
        ("{}", "names no caller"),
        ("ann:", "`ann` is unusable"),
        ("ann: planted\nbo: planted", "`ann` has the same secret"),
    ] {
        let error = callers(yaml).unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("planted"), "{error}");
    }
}
