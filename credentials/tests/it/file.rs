//! Credentials files that must fail at start.

use credentials::{Credentials, CredentialsFile, SecretKey};
use schemars::schema_for;
use serde_json::json;

use crate::support::ENCRYPTED;

#[test]
fn errors_name_the_entry_and_never_the_secret() {
    let login = |extra: serde_json::Value| {
        let mut entry = json!({"login_url": "http://a/", "username": "u", "password": "planted"});
        entry.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        json!({"A": {"s": entry}}).to_string()
    };
    let agent = |agent| json!({"profiles": {"p": {}}, "agents": {"A": agent}}).to_string();
    let other_key = SecretKey::generate().unwrap();
    for (text, expected) in [
        (login(json!({"password": ENCRYPTED})), "`A.s.password`: the value does not decrypt"),
        (login(json!({"request_fields": {"a": ["enc:planted"]}})), "`A.s.request_fields.a.0`"),
        (login(json!({"token": "planted"})), "`A.s` needs exactly one of"),
        (login(json!({"login_url": "http://u:planted@a/"})), "`A.s.login_url` must be"),
        (login(json!({"token_ttl": "planted"})), "`A.s.token_ttl` must be"),
        (login(json!({"auth_header": "planted key"})), "`A.s.auth_header` must be"),
        (login(json!({"auth_heder": "planted"})), "write `auth_header`"),
        (json!({"A": {"s": {"token": "planted\n1"}}}).to_string(), "`A.s.token` must be"),
        (json!({"A": "planted"}).to_string(), "`A` must be an object"),
        (agent(json!({"profile": "q"})), "`agents.A.profile` is \"q\""),
        (agent(json!({"profile": " "})), "`agents.A.profile` is \" \""),
        (agent(json!({})), "`agents.A` has no `profile`"),
        (json!({"profiles": {}}).to_string(), "both `profiles` and `agents`"),
        (json!({"profiles": [], "agents": {}}).to_string(), "`profiles` must be an object"),
        (r#"{"A": {"s": {"password": planted}}}"#.into(), "credentials.json:1:"),
    ] {
        let error = Credentials::from_json(&text, Some(&other_key)).unwrap_err();
        assert!(error.to_string().contains(expected), "{expected} is not in {error}");
        assert!(!format!("{error} {error:?}").contains("planted"), "{error:?}");
    }
    let missing = Credentials::load("no-such-file.json", None).unwrap_err();
    assert!(missing.to_string().contains("no-such-file.json"));
}

#[test]
fn yaml_with_a_byte_order_mark_loads_and_debug_shows_only_names() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("credentials.yaml");
    std::fs::write(&path, "\u{feff}_comment: ours\r\n诊断:\r\n  s: {token: planted}\r\n").unwrap();

    let credentials = Credentials::load(path, None).unwrap();

    assert_eq!(format!("{credentials:?}"), r#"{"诊断": ["s"]}"#);
}

#[test]
fn the_schema_agrees_with_the_loader_on_both_forms() {
    let schema = jsonschema::validator_for(schema_for!(CredentialsFile).as_value()).unwrap();
    let schemes = json!({"s": {"token": "t", "token_ttl": 60}});
    for (file, is_valid) in [
        (json!({"_comment": "ours", "A": schemes}), true),
        (json!({"profiles": {"p": schemes}, "agents": {"A": {"profile": "p"}}}), true),
        (json!({"profiles": {"p": schemes}, "agents": {"A": {}}}), false),
        (json!({"profiles": {"p": schemes}}), false),
        (json!({"A": {"s": {"token": []}}}), false),
    ] {
        assert_eq!(schema.is_valid(&file), is_valid, "{file}");
        assert_eq!(Credentials::from_json(&file.to_string(), None).is_ok(), is_valid, "{file}");
    }
}
