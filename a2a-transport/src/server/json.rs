//! Requests and responses, as both JSON bindings read and write them.

use std::fmt::Display;
use std::future::ready;
use std::time::Duration;

use a2a_spec::v03::{Translate, V03};
use a2a_spec::{A2aError, Dialect, ErrorKind, EventStream, StreamResponse};
use futures_util::FutureExt;
use http::header::{CONTENT_TYPE, ORIGIN};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::call::{Call, Outcome};
use crate::failure::{self, shortened};
use crate::operation::{Reply, Request};
use crate::{Body, media, sse};

/// How a binding wraps results and errors.
pub(crate) trait Framing: Send + 'static {
    fn result<T: Translate>(&self, result: &T) -> impl Serialize;

    fn error(&self, error: &A2aError) -> impl Serialize;

    fn status(&self, error: &A2aError) -> StatusCode;

    fn media_type(&self) -> HeaderValue {
        JSON
    }

    fn ends_stream(&self, _event: &StreamResponse) -> bool {
        false
    }

    fn refuse(&self, error: &A2aError) -> Response<Body> {
        let mut response = failure::response_with(error, self.status(error), &self.error(error));
        response.headers_mut().insert(CONTENT_TYPE, self.media_type());
        response
    }

    /// For a request that never reached the agent.
    fn refuse_unread(&self, error: &A2aError) -> Response<Body> {
        self.refuse(error)
    }
}

/// Runs the call, if its request could be read, and writes what comes of it.
pub(crate) fn run(
    call: Call,
    request: Result<Request, A2aError>,
    framing: impl Framing,
) -> impl Future<Output = Response<Body>> + Send {
    let keep_alive = call.keep_alive();
    match request {
        Ok(request) => {
            call.run(request).map(move |it| respond(framing, it, keep_alive)).left_future()
        }
        Err(error) => ready(framing.refuse_unread(&error)).right_future(),
    }
}

fn respond(framing: impl Framing, outcome: Outcome, keep_alive: Duration) -> Response<Body> {
    let mut response = match outcome.result {
        Ok(Reply::Sent(result)) => unary(&framing, &result),
        Ok(Reply::Task(result)) => unary(&framing, &result),
        Ok(Reply::Tasks(result)) => unary(&framing, &result),
        Ok(Reply::PushConfig(result)) => unary(&framing, &result),
        Ok(Reply::PushConfigs(result)) => unary(&framing, &result),
        Ok(Reply::Card(result)) => unary(&framing, &*result),
        Ok(Reply::Empty) => unary(&framing, &()),
        Ok(Reply::Events(events)) => stream(framing, events, keep_alive),
        Err(error) => framing.refuse(&error),
    };
    if !outcome.headers.is_empty() {
        response.headers_mut().extend(outcome.headers);
    }
    response
}

fn unary(framing: &impl Framing, result: &impl Translate) -> Response<Body> {
    let mut json = Vec::with_capacity(TYPICAL_REPLY_BYTES);
    if let Err(error) = serde_json::to_writer(&mut json, &framing.result(result)) {
        tracing::error!(%error, "a result has no JSON form");
        return framing.refuse(&A2aError::internal(error));
    }
    let mut response = Response::new(json.into());
    response.headers_mut().insert(CONTENT_TYPE, framing.media_type());
    response
}

fn stream(framing: impl Framing, events: EventStream, keep_alive: Duration) -> Response<Body> {
    sse::response(events, keep_alive, move |event, writer| match event {
        Ok(event) => {
            writer.json(&framing.result(&event));
            if framing.ends_stream(&event) {
                writer.close();
            }
        }
        Err(error) => {
            writer.name("error").json(&framing.error(&error));
            writer.close();
        }
    })
}

/// The body as text, if it claims to be JSON.
///
/// A web page can post forms, plain text and untyped bodies to any site without its consent. Only
/// the last is tolerated, and only where no `Origin` shows that a browser sent it.
pub(crate) fn text<'a>(headers: &HeaderMap, body: &'a [u8]) -> Result<&'a str, A2aError> {
    let is_json = match media::content_type(headers) {
        Some(name) => JSON_TYPES.iter().any(|json| name.eq_ignore_ascii_case(json)),
        None => !headers.contains_key(ORIGIN),
    };
    if !is_json {
        let message = "`Content-Type` must be application/json or application/a2a+json";
        return Err(A2aError::new(ErrorKind::ContentTypeNotSupported, message));
    }
    Ok(str::from_utf8(body).map_err(not_json)?.trim_start_matches('\u{feff}'))
}

pub(crate) fn parse_params<T>(dialect: Dialect, json: &str) -> Result<T, A2aError>
where
    T: Translate,
    V03<T>: DeserializeOwned,
{
    // serde would also read an array as a struct.
    if json.trim_start().starts_with('{')
        && let Ok(params) = dialect.parse(json)
    {
        return Ok(params);
    }
    Err(match dialect {
        Dialect::V1 => diagnose::<T>(json),
        Dialect::V03 => diagnose::<V03<T>>(json),
    })
}

/// Reads bad parameters again, this time keeping track of the field.
#[cold]
fn diagnose<T: DeserializeOwned>(json: &str) -> A2aError {
    if let Err(error) = serde_json::from_str::<IgnoredAny>(json) {
        return not_json(error);
    }
    let mut deserializer = serde_json::Deserializer::from_str(json);
    match serde_path_to_error::deserialize::<_, T>(&mut deserializer) {
        Err(error) if json.trim_start().starts_with('{') => {
            let field =
                error.path().iter().next().map_or("params".into(), |_| error.path().to_string());
            let cause = error.inner().to_string();
            let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
            A2aError::invalid_field(shortened(field), shortened(cause.into()))
        }
        _ => A2aError::invalid_field("params", "must be a JSON object"),
    }
}

pub(crate) fn not_json(cause: impl Display) -> A2aError {
    A2aError::new(ErrorKind::Parse, format!("the request is not JSON: {cause}"))
}

pub(crate) const JSON: HeaderValue = HeaderValue::from_static("application/json");
const JSON_TYPES: [&str; 2] = ["application/json", "application/a2a+json"];
const TYPICAL_REPLY_BYTES: usize = 2048;
