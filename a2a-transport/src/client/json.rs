//! One exchange over HTTP, as both JSON bindings make it.

use std::future::ready;

use a2a_spec::v03::Translate;
use a2a_spec::{A2aError, Dialect, ErrorKind, EventStream, Operation, StreamResponse};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::response::Parts;
use http::{HeaderValue, Method, Uri};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Outgoing, invalid_reply};
use crate::net::HttpClient;
use crate::object::Object;
use crate::operation::Reply;
use crate::{failure, media, sse};

/// A request, ready to go.
pub(crate) struct Exchange {
    pub operation: Operation,
    pub method: Method,
    pub uri: Uri,
    pub body: Bytes,
    pub reading: Reading,
    pub max_reply_bytes: usize,
}

impl Exchange {
    pub(crate) async fn run(self, http: &HttpClient, head: Outgoing) -> Result<Reply, A2aError> {
        let Self { operation, method, uri, body, reading, max_reply_bytes } = self;
        let streams =
            matches!(operation, Operation::SendStreamingMessage | Operation::SubscribeToTask);
        let mut headers = head.headers;
        if !body.is_empty() {
            headers.insert(CONTENT_TYPE, JSON);
        }
        headers.entry(ACCEPT).or_insert(if streams { EVENTS_OR_JSON } else { JSON });
        let mut request = http::Request::new(body);
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
            (method, uri, headers);

        if !streams {
            let response = http.fetch(request, max_reply_bytes, head.answer_by).await?;
            let (parts, body) = response.into_parts();
            return reading.reply(operation, &parts, &body);
        }
        let (parts, body) = http.send(request, head.answer_by).await?.into_parts();
        if parts.status.is_success() && sse::is_event_stream(&parts.headers) {
            let mut reader = sse::Reader::new(body, max_reply_bytes);
            if let Some(on_activity) = head.on_activity {
                reader = reader.on_activity(on_activity);
            }
            let events = reader.filter_map(move |event| ready(reading.event(event).transpose()));
            return Ok(Reply::Events(Box::pin(events)));
        }
        let body = Box::pin(body.bytes(max_reply_bytes));
        let body = match head.answer_by {
            Some(at) => tokio::time::timeout_at(at.into(), body).await.map_err(|_| {
                A2aError::new(ErrorKind::DeadlineExceeded, "the agent's answer stalled")
            })?,
            None => body.await,
        };
        reading.reply(operation, &parts, &body?)
    }
}

/// How to get at the result in a reply or an event.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub dialect: Dialect,
    /// The id of a JSON-RPC request. Without one, the result is the whole text.
    pub request_id: Option<u64>,
}

impl Reading {
    fn reply(self, operation: Operation, head: &Parts, body: &[u8]) -> Result<Reply, A2aError> {
        if !head.status.is_success() {
            return Err(failure::from_http(head, body));
        }
        if media::is(&head.headers, "text/html") && !body.starts_with(b"{") {
            return Err(invalid_reply("it is a web page"));
        }
        match operation {
            Operation::SendMessage => self.result(body).map(Reply::Sent),
            Operation::GetTask | Operation::CancelTask => self.result(body).map(Reply::Task),
            Operation::ListTasks => self.result(body).map(Reply::Tasks),
            Operation::CreatePushConfig | Operation::GetPushConfig => {
                self.result(body).map(Reply::PushConfig)
            }
            Operation::ListPushConfigs => self.result(body).map(Reply::PushConfigs),
            Operation::DeletePushConfig if matches!(body.trim_ascii(), b"" | b"null") => {
                Ok(Reply::Empty)
            }
            Operation::DeletePushConfig => self.result(body).map(|()| Reply::Empty),
            Operation::GetExtendedAgentCard => self.result(body).map(Box::new).map(Reply::Card),
            // An agent that is done at once may answer without opening a stream.
            Operation::SendStreamingMessage | Operation::SubscribeToTask => {
                let only: EventStream = Box::pin(stream::iter([Ok(self.result(body)?)]));
                Ok(Reply::Events(only))
            }
        }
    }

    /// `None` for an event that only keeps the connection alive.
    fn event(
        self,
        event: Result<sse::Event, A2aError>,
    ) -> Result<Option<StreamResponse>, A2aError> {
        let event = event?;
        match event.name.as_deref() {
            Some("ping" | "heartbeat" | "keepalive" | "keep-alive") => Ok(None),
            Some("error") => Err(match self.result::<StreamResponse>(&event.data) {
                Err(error) if error.peer_report().is_some() => error,
                _ => failure::from_member(&String::from_utf8_lossy(&event.data)),
            }),
            _ if event.data.trim_ascii().is_empty() => Ok(None),
            _ => self.result(&event.data).map(Some),
        }
    }

    fn result<T: Translate>(self, body: &[u8]) -> Result<T, A2aError> {
        let text = str::from_utf8(body).map_err(invalid_reply)?.trim_start_matches('\u{feff}');
        if !text.trim_start().starts_with('{') {
            return Err(invalid_reply("it is not a JSON object"));
        }
        // The usual reply is read in one pass. Any other is taken apart first, to say what it is.
        if self.dialect == Dialect::V1
            && self.request_id.is_some()
            && let Ok(members) = serde_json::from_str::<Members<Object<T>>>(text)
            && self.check(&members).is_ok()
            && let Some(Object(result)) = members.result
        {
            return Ok(result);
        }
        let members: Members<&RawValue> = serde_json::from_str(text).map_err(invalid_reply)?;
        self.check(&members)?;
        let result = match (self.request_id, members.result) {
            (None, _) => text,
            (Some(_), Some(result)) => result.get(),
            // Some servers leave out a result that is `null`.
            (Some(_), None) if members.id.is_some() => "null",
            (Some(_), None) => return Err(invalid_reply("it has neither a result nor an error")),
        };
        // serde would read an array as a struct. Only 0.3 has a result that is one.
        if self.dialect == Dialect::V1 && result.starts_with('[') {
            return Err(invalid_reply("its result is not a JSON object"));
        }
        self.dialect.parse(result).map_err(invalid_reply)
    }

    /// Fails for an error, and for the answer to another request.
    fn check<R>(self, members: &Members<'_, R>) -> Result<(), A2aError> {
        if let (Some(sent), Some(id)) = (self.request_id, members.id)
            && id.get().trim_matches('"').parse() != Ok(sent as f64)
        {
            return Err(invalid_reply(format_args!("it answers request {id} instead of {sent}")));
        }
        members.error.map_or(Ok(()), |error| Err(failure::from_member(error.get())))
    }
}

/// The members that tell a result from an error. jsonrpsee's `Response` would refuse the ids and
/// extra error members that real agents send.
#[derive(Deserialize)]
struct Members<'a, R> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    result: Option<R>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

// Servers of A2A 1.0.0 do not know `application/a2a+json`, and later ones accept both.
const JSON: HeaderValue = HeaderValue::from_static("application/json");
const EVENTS_OR_JSON: HeaderValue = HeaderValue::from_static("text/event-stream, application/json");
