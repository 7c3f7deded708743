//! The parsers of `a2a-spec`, and the SSE reader.

use std::convert::Infallible;
use std::fmt::Debug;

use a2a_spec::v03::Translate;
use a2a_spec::{
    AgentCard, Dialect, Json, SendMessageRequest, StreamResponse, Timestamp, TraceContext, redact,
};
use a2a_transport::sse::{Event, Reader};
use anyhow::ensure;
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use serde_json::Value;

use super::Target;

pub(super) fn targets() -> Vec<Target> {
    vec![
        Target::new("sse", [EVENTS], |_, input| {
            let whole = events(input, usize::MAX);
            ensure!(whole == events(input, 1 + input.len() % 7), "the split changes the events");
            Ok(whole.iter().all(Option::is_some))
        }),
        Target::of_text("raw json", [DATA], |_, text| {
            let Ok(json) = Json::from_text(text) else { return Ok(false) };
            let value = |text| serde_json::from_str::<Value>(text).ok();
            ensure!(value(json.get()) == value(text), "the value changed");
            ensure!(!json.get().contains(['\n', '\r']), "a line break is left");
            Ok(true)
        }),
        Target::of_text("card", CARDS, |_, text| {
            let Ok(card) = serde_json::from_str::<AgentCard>(text) else { return Ok(false) };
            let again: AgentCard = serde_json::from_str(&serde_json::to_string(&card)?)?;
            ensure!(again == card, "a normal card is normalised further");
            Ok(true)
        }),
        Target::of_text("0.3 request", [OLD_REQUEST], |_, text| older::<SendMessageRequest>(text)),
        Target::of_text("0.3 event", OLD_EVENTS, |_, text| older::<StreamResponse>(text)),
        Target::of_text("traceparent", [TRACEPARENT], |_, text| reads_back::<TraceContext>(text)),
        Target::of_text("timestamp", ["2026-02-28T23:59:59.123456789+08:00"], |_, text| {
            reads_back::<Timestamp>(text)
        }),
        Target::of_text("redaction", [SECRETS], |_, text| {
            let shown = redact(&format!("password=hunter2 {text}")).into_owned();
            ensure!(!shown.contains("hunter2"), "a secret shows");
            Ok(redact(text) != text)
        }),
    ]
}

/// An error is `None`.
fn events(input: &[u8], piece: usize) -> Vec<Option<Event>> {
    let frames = input.chunks(piece).map(|it| Frame::data(Bytes::copy_from_slice(it)));
    let body = StreamBody::new(stream::iter(frames.map(Ok::<_, Infallible>)));
    Reader::new(body, 1000).map(Result::ok).collect().now_or_never().unwrap_or_default()
}

/// What is read from 0.3 must have a form in both dialects that we can read.
fn older<T: Translate>(text: &str) -> anyhow::Result<bool> {
    let Ok(value) = Dialect::V03.parse::<T>(text) else { return Ok(false) };
    for dialect in [Dialect::V03, Dialect::V1] {
        dialect.parse::<T>(&serde_json::to_string(&dialect.wire(&value))?)?;
    }
    Ok(true)
}

fn reads_back<T: std::str::FromStr + ToString + PartialEq + Debug>(
    text: &str,
) -> anyhow::Result<bool> {
    let Ok(value) = text.parse::<T>() else { return Ok(false) };
    ensure!(value.to_string().parse::<T>().ok().as_ref() == Some(&value), "{value:?} changes");
    Ok(true)
}

pub(super) const DATA: &str =
    r#"{"a": [1, -2.50, 1e3, true, null, {"": []}], "任务": "x\n\u00e9\ud83d\ude00 \"", "b": {}}"#;
pub(super) const TRACEPARENT: &str = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";
const EVENTS: &str = "\u{feff}: hello\n\nevent: a\nid: 1\ndata: {}\n\ndata:x\r\ndata\r\nretry: 5\r\n\r\n\
                      data: 任务\r\r";
const SECRETS: &str = "Authorization: Bearer abc.def, {\"api_key\": \"k\\\"1\", 'token': 'x'} \
                       https://me:pw@host.example/a?access_token=1&b=2 Cookie: s=1; secret = 密码";
pub(super) const CARDS: [&str; 2] = [
    r#"{"name": "New", "description": "d", "version": "1", "provider": {"organization": "o", "url": "u"},
    "supportedInterfaces": [{"url": "u", "protocolBinding": "GRPC", "protocolVersion": "1.0", "tenant": "t"}],
    "capabilities": {"streaming": true, "extensions": [{"uri": "e", "required": true, "params": {"a": 1}}]},
    "securitySchemes": {"b": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}, "m": {"mtlsSecurityScheme": {}},
      "o": {"oauth2SecurityScheme": {"flows": {"clientCredentials": {"tokenUrl": "u", "scopes": {"s": "d"}}}}}},
    "securityRequirements": [{"schemes": {"o": {"list": ["s"]}}}], "defaultInputModes": ["text/plain"],
    "skills": [{"id": "s", "name": "n", "description": "d", "tags": ["t"], "examples": ["e"]}],
    "signatures": [{"protected": "e30", "signature": "AA"}]}"#,
    r#"{"name": "Old", "description": "d", "url": "u", "protocolVersion": "0.3.0", "preferredTransport": "JSONRPC",
    "additionalInterfaces": [{"url": "v", "transport": "HTTP+JSON"}], "supportsAuthenticatedExtendedCard": true,
    "capabilities": {"pushNotifications": false}, "security": [{"k": []}, {"o": ["s"]}],
    "securitySchemes": {"k": {"type": "apiKey", "in": "header", "name": "X-Key"},
      "i": {"type": "openIdConnect", "openIdConnectUrl": "u"},
      "o": {"type": "oauth2", "flows": {"password": {"tokenUrl": "u", "scopes": {}}}}},
    "skills": [{"id": "s", "name": "n", "description": "d", "tags": [], "security": [{"k": []}]}]}"#,
];
const OLD_REQUEST: &str = r#"{"message": {"kind": "message", "messageId": "m", "role": "user", "parts": [
    {"kind": "text", "text": "hi"}, {"kind": "file", "file": {"bytes": "aGk=", "name": "a"}},
    {"kind": "data", "data": {"value": [1]}, "metadata": {"data_part_compat": true}}]},
    "configuration": {"blocking": false, "historyLength": 3,
      "pushNotificationConfig": {"url": "u", "authentication": {"schemes": ["Bearer"]}}}}"#;
const OLD_EVENTS: [&str; 3] = [
    r#"{"kind": "task", "id": "t", "contextId": "c", "status": {"state": "input-required",
    "timestamp": "2026-01-01T00:00:00Z"}, "history": [{"messageId": "m", "role": "agent", "parts": []}]}"#,
    r#"{"kind": "status-update", "taskId": "t", "contextId": "c", "status": {"state": "failed"}, "final": true}"#,
    r#"{"kind": "artifact-update", "taskId": "t", "contextId": "c", "append": true,
    "artifact": {"artifactId": "a", "parts": [{"kind": "file", "file": {"uri": "u"}}]}}"#,
];
