//! Serves HTTP+JSON.

use a2a_spec::v03::Translate;
use a2a_spec::{A2aError, Dialect, ErrorKind};
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use serde::Serialize;
use serde_json::Value;

use super::Route;
use crate::operation::Request;
use crate::server::Call;
use crate::server::json::{self, Framing};
use crate::{Body, failure};

pub(crate) fn serve(
    mut call: Call,
    route: Route,
    query: Option<&str>,
    body: Bytes,
) -> impl Future<Output = Response<Body>> + use<> {
    let answer = Answer { knows_a2a_json: names_a2a_json(call.received_headers()) };
    let request = read(&mut call, route, query.unwrap_or_default(), &body);
    json::run(call, request, answer)
}

fn read(call: &mut Call, route: Route, query: &str, body: &[u8]) -> Result<Request, A2aError> {
    call.speak(Dialect::V1)?;
    let parse = |params: &str| Request::from_json(route.operation, Dialect::V1, params);
    let mut request = match body.trim_ascii() {
        b"" | b"null" => parse(&query_as_json(query)),
        body => parse(json::text(call.received_headers(), body)?),
    }?;
    route.complete(&mut request)?;
    Ok(request)
}

/// ProtoJSON reads counts and times from strings, which leaves only two fields to convert.
fn query_as_json(query: &str) -> String {
    let pairs = form_urlencoded::parse(query.as_bytes()).filter(|(_, text)| !text.is_empty());
    let members = pairs.map(|(name, text)| {
        let typed = match &*name {
            "includeArtifacts" | "include_artifacts" => {
                text.to_ascii_lowercase().parse().ok().map(Value::Bool)
            }
            "status" => text.parse::<u32>().ok().map(Value::from),
            _ => None,
        };
        (name.into_owned(), typed.unwrap_or_else(|| text.into()))
    });
    Value::Object(members.collect()).to_string()
}

fn names_a2a_json(headers: &HeaderMap) -> bool {
    let values = [CONTENT_TYPE, ACCEPT].into_iter().filter_map(|name| headers.get(name));
    values.filter_map(|value| value.to_str().ok()).any(|value| value.contains(A2A_JSON))
}

struct Answer {
    /// Clients of A2A 1.0.0 expect `application/json`.
    knows_a2a_json: bool,
}

impl Framing for Answer {
    fn result<T: Translate>(&self, result: &T) -> impl Serialize {
        Dialect::V1.wire(result)
    }

    fn error(&self, error: &A2aError) -> impl Serialize {
        failure::status_body(error, self.status(error))
    }

    fn status(&self, error: &A2aError) -> StatusCode {
        failure::status(error)
    }

    fn media_type(&self) -> HeaderValue {
        if self.knows_a2a_json { const { HeaderValue::from_static(A2A_JSON) } } else { json::JSON }
    }

    /// HTTP has a status for a body of the wrong type. The protocol's 400 is about parts.
    fn refuse_unread(&self, error: &A2aError) -> Response<Body> {
        if error.kind() != ErrorKind::ContentTypeNotSupported {
            return self.refuse(error);
        }
        let status = StatusCode::UNSUPPORTED_MEDIA_TYPE;
        failure::response_with(error, status, &failure::status_body(error, status))
    }
}

const A2A_JSON: &str = "application/a2a+json";
