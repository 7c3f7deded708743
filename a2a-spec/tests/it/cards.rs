//! Cards as other stacks write them.

use a2a_spec::{AgentCard, Dialect};
use serde_json::{Value, json};

use crate::{read, try_read};

/// The card in the 1.0 shape, which reading again must not change.
#[track_caller]
fn normalised(card: &Value) -> Value {
    let once = json!(read::<AgentCard>(card));
    assert_eq!(json!(read::<AgentCard>(&once)), once);
    once
}

#[test]
fn an_older_card_keeps_its_interfaces_and_its_security() {
    let older = json!({
        "name": "Optics", "protocolVersion": "0.2.9", "url": "https://optics.example/rpc",
        "additionalInterfaces": [
            { "url": "https://optics.example/rpc", "transport": "JSONRPC" },
            { "url": "optics.example:443", "transport": "GRPC" },
        ],
        "capabilities": { "stateTransitionHistory": true },
        "supportsAuthenticatedExtendedCard": true,
        "security": [{ "sso": ["read"], "key": [] }],
        "skills": [{ "id": "repair", "security": [{ "sso": ["write"] }] }],
    });
    let card = normalised(&older);
    let interfaces = json!([
        { "url": "https://optics.example/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "0.3" },
        { "url": "optics.example:443", "protocolBinding": "GRPC", "protocolVersion": "0.3" },
    ]);
    assert_eq!(card["supportedInterfaces"], interfaces);
    assert_eq!(card["capabilities"], json!({ "extendedAgentCard": true }));
    assert_eq!(
        card["securityRequirements"],
        json!([{ "schemes": { "sso": { "list": ["read"] }, "key": {} } }])
    );
    assert_eq!(
        card["skills"][0]["securityRequirements"],
        json!([{ "schemes": { "sso": { "list": ["write"] } } }])
    );
}

#[test]
fn in_a_card_of_both_shapes_the_current_members_win() {
    let card: AgentCard = read(&json!({
        "url": "https://old.example", "security": [{ "old": [] }],
        "supportedInterfaces": [{ "url": "https://new.example", "protocolVersion": "1.0.0" }],
        "securityRequirements": [{ "schemes": { "new": {} } }],
    }));
    let [interface] = &card.supported_interfaces[..] else { panic!("{card:?}") };
    assert_eq!((&*interface.url, interface.dialect()), ("https://new.example", Some(Dialect::V1)));
    assert_eq!(json!(card.security_requirements), json!([{ "schemes": { "new": {} } }]));
}

#[test]
fn schemes_are_read_in_every_form() {
    let bearer = json!({ "httpAuthSecurityScheme": { "scheme": "Bearer", "bearerFormat": "JWT" } });
    let key = json!({ "apiKeySecurityScheme": { "location": "header", "name": "X-Key" } });
    let login = json!({ "tokenUrl": "https://sso.example/token", "scopes": {} });
    for (given, expected) in [
        (bearer.clone(), bearer.clone()),
        (json!({ "type": "http", "scheme": "Bearer", "bearerFormat": "JWT" }), bearer.clone()),
        (json!({ "scheme": "Bearer", "bearerFormat": "JWT" }), bearer.clone()),
        (
            json!({ "http_auth_security_scheme": { "scheme": "Bearer", "bearer_format": "JWT" } }),
            bearer,
        ),
        (json!({ "type": "apiKey", "in": "header", "name": "X-Key" }), key.clone()),
        (json!({ "apiKey": { "location": "header", "name": "X-Key" }, "http": null }), key),
        (json!({ "type": "mutualTLS" }), json!({ "mtlsSecurityScheme": {} })),
        (
            json!({ "type": "openIdConnect", "openIdConnectUrl": "u" }),
            json!({ "openIdConnectSecurityScheme": { "openIdConnectUrl": "u" } }),
        ),
        (
            json!({ "type": "oauth2", "flows": { "implicit": {}, "clientCredentials": login } }),
            json!({ "oauth2SecurityScheme": { "flows": { "clientCredentials": login } } }),
        ),
        (json!({ "type": "oauth2", "flows": {} }), json!({ "oauth2SecurityScheme": {} })),
        (json!({ "type": "kerberos", "realm": "R" }), json!({ "type": "kerberos", "realm": "R" })),
    ] {
        let card = normalised(&json!({ "securitySchemes": { "s": given } }));
        assert_eq!(card["securitySchemes"]["s"], expected, "{given}");
    }
}

#[test]
fn requirements_are_read_in_every_form() {
    let scoped = json!([{ "schemes": { "a": { "list": ["read"] } } }]);
    for (given, expected) in [
        (scoped.clone(), scoped.clone()),
        (json!([{ "schemes": { "a": ["read"] } }]), scoped.clone()),
        (json!([{ "a": ["read"] }]), scoped.clone()),
        (json!(["a", 7, { "a": { "list": ["read"] } }]), scoped),
        (json!([{ "schemes": ["a", "b"] }]), json!([{ "schemes": { "a": {}, "b": {} } }])),
        (json!([{ "schemes": { "a": null } }]), json!([{ "schemes": { "a": {} } }])),
        (json!([{}, { "schemes": null }]), json!([{}, {}])),
        (json!("a"), Value::Null),
    ] {
        let card = normalised(&json!({ "securityRequirements": given }));
        assert_eq!(card["securityRequirements"], expected, "{given}");
    }
}

#[test]
fn security_that_cannot_be_understood_is_an_error_and_not_dropped() {
    let two_kinds = json!({ "mtlsSecurityScheme": {}, "httpAuthSecurityScheme": {} });
    for (card, cause) in [
        (json!({ "securitySchemes": { "s": two_kinds } }), "of one kind"),
        (
            json!({ "securitySchemes": { "s": { "type": "apiKey", "name": 1 } } }),
            "apiKeySecurityScheme",
        ),
        (json!({ "security": [{ "sso": "read" }] }), "security requirement"),
    ] {
        let error = try_read::<AgentCard>(&card).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
