//! Serves JSON-RPC.

use std::borrow::Cow;

use a2a_spec::v03::{self, Translate};
use a2a_spec::{A2aError, Dialect, ErrorKind, Operation, SendMessageRequest, StreamResponse};
use bytes::Bytes;
use http::{Response, StatusCode};
use jsonrpsee_types::{ErrorObject, TwoPointZero};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::object::Object;
use crate::operation::Request;
use crate::server::Call;
use crate::server::json::{self, Framing};
use crate::{Body, failure};

pub(crate) fn serve(mut call: Call, body: Bytes) -> impl Future<Output = Response<Body>> {
    let mut answer = Answer::default();
    let request = read(&mut call, &mut answer, &body);
    json::run(call, request, answer)
}

/// The answer to a request that was not read, so that its id is unknown.
pub(crate) fn refusal(error: &A2aError) -> Response<Body> {
    Answer::default().refuse(error)
}

fn read(call: &mut Call, answer: &mut Answer, body: &[u8]) -> Result<Request, A2aError> {
    let text = json::text(call.received_headers(), body)?;
    // Only a send can be large, so it is read in one pass, wherever its method stands.
    if let Ok(Object(SoundSend { id, method, params: Object(send), .. })) =
        serde_json::from_str(text)
    {
        answer.id = checked_id(id)?;
        call.speak(Dialect::V1)?;
        return Ok(match method {
            SendMethod::SendMessage => Request::SendMessage(send),
            SendMethod::SendStreamingMessage => Request::SendStreamingMessage(send),
        });
    }
    // `answer` is filled in as far as this gets, so that an error still carries the request's id.
    let envelope = Envelope::parse(text)?;
    answer.id = checked_id(envelope.id)?;
    let method = envelope.method()?;
    let in_v03 = || v03::operation(&method).filter(|_| call.serves_v03());
    let (operation, dialect) = match Operation::from_name(&method) {
        Some(operation) => (operation, Dialect::V1),
        None => (in_v03().ok_or_else(|| no_such_method(&method))?, Dialect::V03),
    };
    call.speak(dialect)?;
    answer.dialect = dialect;
    Request::from_json(operation, dialect, envelope.params.map_or("{}", RawValue::get))
}

/// A send in A2A 1.0 with nothing wrong in it.
#[derive(Deserialize)]
struct SoundSend<'a> {
    #[serde(rename = "jsonrpc")]
    _version: TwoPointZero,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: SendMethod,
    params: Object<SendMessageRequest>,
}

#[derive(Deserialize)]
#[serde(field_identifier)]
enum SendMethod {
    SendMessage,
    SendStreamingMessage,
}

/// A request with its members unread. jsonrpsee's `Request` would refuse negative, fractional and
/// missing ids, and lose the id of a request that is wrong elsewhere.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

impl<'a> Envelope<'a> {
    fn parse(text: &'a str) -> Result<Self, A2aError> {
        if !text.trim_start().starts_with('{') {
            serde_json::from_str::<&RawValue>(text).map_err(json::not_json)?;
            return Err(invalid("a request must be one JSON object; batches are not served"));
        }
        serde_json::from_str(text).map_err(|error| {
            if error.is_data() { invalid(error.to_string()) } else { json::not_json(error) }
        })
    }

    fn method(&self) -> Result<Cow<'a, str>, A2aError> {
        #[derive(Deserialize)]
        struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

        let text = |member: Option<&'a RawValue>| member.map_or("null", RawValue::get);
        serde_json::from_str::<TwoPointZero>(text(self.jsonrpc))
            .map_err(|_| invalid(r#"`jsonrpc` must be "2.0""#))?;
        let name = serde_json::from_str::<Name>(text(self.method));
        name.map(|name| name.0).map_err(|_| invalid("`method` must be a string"))
    }
}

fn checked_id(id: Option<&RawValue>) -> Result<Option<Box<RawValue>>, A2aError> {
    match id.map(RawValue::get) {
        Some(id) if id.starts_with(['{', '[', 't', 'f']) => {
            Err(invalid("`id` must be a string, a number or null"))
        }
        // Every event of a stream repeats it.
        Some(id) if id.len() > MAX_ID_BYTES => {
            Err(invalid(format!("`id` is over the limit of {MAX_ID_BYTES} bytes")))
        }
        _ => Ok(id.map(RawValue::to_owned)),
    }
}

#[derive(Default)]
struct Answer {
    id: Option<Box<RawValue>>,
    dialect: Dialect,
}

impl Answer {
    fn wrap<T: Serialize>(&self, payload: Payload<T>) -> impl Serialize {
        #[derive(Serialize)]
        struct Wrapped<'a, T> {
            jsonrpc: TwoPointZero,
            id: Option<&'a RawValue>,
            #[serde(skip_serializing_if = "Option::is_none")]
            result: Option<T>,
            #[serde(skip_serializing_if = "Option::is_none")]
            error: Option<ErrorObject<'static>>,
        }

        let (result, error) = match payload {
            Ok(result) => (Some(result), None),
            Err(error) => (None, Some(error)),
        };
        Wrapped { jsonrpc: TwoPointZero, id: self.id.as_deref(), result, error }
    }
}

type Payload<T> = Result<T, ErrorObject<'static>>;

impl Framing for Answer {
    fn result<T: Translate>(&self, result: &T) -> impl Serialize {
        self.wrap(Ok(self.dialect.wire(result)))
    }

    fn error(&self, error: &A2aError) -> impl Serialize {
        let details = Some(failure::details(error));
        let code = error.kind().jsonrpc_code();
        self.wrap::<()>(Err(ErrorObject::owned(code, error.message(), details)))
    }

    /// Gateways and HTTP clients act on these four, which have no code in JSON-RPC.
    fn status(&self, error: &A2aError) -> StatusCode {
        match error.kind() {
            ErrorKind::Unauthenticated
            | ErrorKind::PermissionDenied
            | ErrorKind::ResourceExhausted
            | ErrorKind::RequestTooLarge => failure::status(error),
            _ => StatusCode::OK,
        }
    }

    fn ends_stream(&self, event: &StreamResponse) -> bool {
        self.dialect == Dialect::V03 && v03::is_final(event)
    }
}

fn invalid(message: impl Into<String>) -> A2aError {
    A2aError::new(ErrorKind::InvalidRequest, message)
}

fn no_such_method(method: &str) -> A2aError {
    let message = failure::shortened(format!("there is no method {method:?}"));
    A2aError::new(ErrorKind::MethodNotFound, message)
}

const MAX_ID_BYTES: usize = 1024;
