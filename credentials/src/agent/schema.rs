//! The fields of the credentials file, and its JSON Schema.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, json};

/// Stands for the file that [`Credentials`](super::Credentials) reads, where a schema is wanted.
#[derive(Debug)]
pub enum CredentialsFile {}

impl JsonSchema for CredentialsFile {
    fn schema_name() -> Cow<'static, str> {
        "CredentialsFile".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let by_name = |values| json!({"type": ["object", "null"], "additionalProperties": values});
        let with_comments = |values| {
            let mut object = by_name(values);
            object["patternProperties"] = json!({"^[_$]": true});
            object
        };
        let schemes = with_comments(generator.subschema_for::<Entry>().to_value());
        let agent = json!({
            "type": "object",
            "required": ["profile"],
            "properties": {"profile": {"type": "string", "minLength": 1}, "overrides": schemes},
        });
        json_schema!({
            "description": "Credentials by card name and scheme name. Any text may be an `enc:` value.",
            "if": {"anyOf": [{"required": ["profiles"]}, {"required": ["agents"]}]},
            "then": {
                "type": "object",
                "required": ["profiles", "agents"],
                "properties": {"profiles": by_name(schemes.clone()), "agents": with_comments(agent)},
            },
            "else": with_comments(schemes),
        })
    }
}

/// A profile and its overrides may each hold a part of one, so no field is required.
enum Entry {}

impl JsonSchema for Entry {
    fn schema_name() -> Cow<'static, str> {
        "CredentialsEntry".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let field = |(name, description): (&str, &str)| {
            let types = match name {
                "request_fields" => json!(["object", "null"]),
                _ => json!(["string", "number", "boolean", "null"]),
            };
            (name.to_owned(), json!({"description": description, "type": types}))
        };
        json_schema!({
            "description": "Needs exactly one of `login_url`, `token_url`, `token` and `api_key`.",
            "type": ["object", "null"],
            "properties": Map::from_iter(FIELDS.map(field)),
        })
    }
}

pub(super) const FIELDS: [(&str, &str); 21] = [
    ("login_url", "Where to log in for a token."),
    ("method", "The login's HTTP method; `POST` by default."),
    ("content_type", "`application/x-www-form-urlencoded` gives a form, anything else JSON."),
    ("request_fields", "The whole login body, in place of `username` and `password`."),
    ("username", "Who logs in."),
    ("password", "Their password."),
    ("username_field", "The user name's key in the body; `username` by default."),
    ("password_field", "The password's key in the body; `password` by default."),
    ("token_field", "A dotted path to the token in the reply; `accessSession` by default."),
    ("token_ttl", "The token's lifetime in seconds; 3600 by default."),
    ("auth_header", "The header for the token, in place of `Authorization: Bearer`."),
    ("auth_header_prefix", "What goes before the token in `auth_header`, with no space added."),
    ("accept_header", "`Accept` for requests to the agent."),
    ("token", "A fixed token."),
    ("api_key", "A fixed key, sent in the header or cookie that the card names."),
    ("token_url", "The token endpoint of the OAuth 2.0 client credentials grant."),
    ("client_id", "The OAuth client."),
    ("client_secret", "Its secret."),
    ("client_auth", "How they are sent: `basic`, the default, or `body`."),
    ("scope", "The scopes to ask for, in place of the card's."),
    ("audience", "The audience to ask for."),
];
