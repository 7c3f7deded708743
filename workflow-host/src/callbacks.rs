//! A control point in another process, reached by JSON-RPC.

use std::sync::atomic::{AtomicU64, Ordering};

use a2a_files::{Problem, Problems};
use a2a_spec::{Json, Metadata, Text, redact};
use a2a_transport::net::{HttpClient, MAX_BODY_BYTES};
use async_trait::async_trait;
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Request, Response, Uri};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use workflow_engine::{
    CallbackError, ControlPoint, Failure, MessageContent, NegotiationReply, NegotiationRequest,
    RouteDecision, RouteRequest, TaskRequest, TaskResult,
};

/// A control point that POSTs each callback to a URL as JSON-RPC 2.0, so that a host can be
/// written in any language.
///
/// A call is made once, and may take as long as its task or edge may.
#[derive(Debug)]
pub struct RemoteControl {
    url: Uri,
    headers: HeaderMap,
    http: HttpClient,
    last_id: AtomicU64,
}

impl RemoteControl {
    /// Calls the host at an `http` or `https` URL.
    pub fn new(url: &str, http: HttpClient) -> Result<Self, Problems> {
        let invalid =
            |fix| Problem::new("invalid_url", "cannot use the callbacks URL").with_fix(fix);
        let url = url.trim().parse::<Uri>().ok();
        let url = url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
        let url = url.ok_or_else(|| invalid("write it as http://HOST:PORT/PATH or https://..."))?;
        if url.authority().is_some_and(|authority| authority.as_str().contains('@')) {
            return Err(invalid("leave the user and password out, and use a bearer token").into());
        }
        let json = HeaderValue::from_static("application/json");
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, json.clone()), (ACCEPT, json)]);
        Ok(Self { url, headers, http, last_id: AtomicU64::new(0) })
    }

    /// Sends `token` as a bearer token with every call.
    pub fn with_token(mut self, token: &str) -> Result<Self, Problems> {
        let mut value =
            HeaderValue::try_from(format!("Bearer {}", token.trim())).map_err(|_| {
                Problem::new(
                    "invalid_token",
                    "the callbacks token has characters that no header may",
                )
            })?;
        value.set_sensitive(true);
        self.headers.insert(AUTHORIZATION, value);
        Ok(self)
    }

    async fn call<T: DeserializeOwned>(&self, call: CallbackCall) -> Result<T, CallbackError> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let body = serde_json::to_vec(&Envelope { jsonrpc: "2.0", id, call });
        let mut request = Request::new(Bytes::from(body.map_err(CallbackError::other)?));
        *request.method_mut() = http::Method::POST;
        *request.uri_mut() = self.url.clone();
        *request.headers_mut() = self.headers.clone();
        let response = self.http.fetch(request, MAX_BODY_BYTES, None).await;
        let response = response.map_err(|error| fault(format!("cannot be called: {error}")))?;

        let result = result_of(&response, id)?;
        if let Ok(AskAPerson { ask }) = serde_json::from_str(result.get()) {
            return Err(CallbackError::Ask(ask));
        }
        serde_json::from_str(result.get())
            .map_err(|error| fault(format!("gave a result of the wrong shape: {error}")))
    }
}

#[async_trait]
impl ControlPoint for RemoteControl {
    async fn on_task(&self, request: TaskRequest) -> Result<MessageContent, CallbackError> {
        self.call(CallbackCall::OnTask(request)).await
    }

    async fn on_self_task(&self, request: TaskRequest) -> Result<TaskResult, CallbackError> {
        self.call(CallbackCall::OnSelfTask(request)).await
    }

    async fn on_route(&self, request: RouteRequest) -> Result<RouteDecision, CallbackError> {
        self.call(CallbackCall::OnRoute(request)).await
    }

    async fn on_negotiation(
        &self,
        request: NegotiationRequest,
    ) -> Result<NegotiationReply, CallbackError> {
        // Serialisers of other languages write the member that is not set as null.
        #[derive(Deserialize)]
        struct Either {
            send: Option<MessageContent>,
            stop: Option<Stop>,
        }
        #[derive(Deserialize)]
        struct Stop {
            code: Text,
            reason: Text,
        }

        match self.call(CallbackCall::OnNegotiation(Box::new(request))).await? {
            Either { send: Some(content), stop: None } => Ok(NegotiationReply::Send(content)),
            Either { send: None, stop: Some(Stop { code, reason }) } => {
                Ok(NegotiationReply::Stop { code, reason })
            }
            _ => Err(fault("must answer a proposal with exactly one of `send` and `stop`")),
        }
    }
}

/// The `method` and `params` of a call to a host.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "method", content = "params", rename_all = "camelCase")]
pub enum CallbackCall {
    /// What to send for a remote task.
    OnTask(TaskRequest),
    /// The result of a local task.
    OnSelfTask(TaskRequest),
    /// Whether to follow an edge.
    OnRoute(RouteRequest),
    /// How to answer a proposal.
    OnNegotiation(Box<NegotiationRequest>),
}

/// The `result` that a host answers with.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum CallbackReply {
    /// To `onTask`.
    Content(MessageContent),
    /// To `onSelfTask`.
    Result(TaskResult),
    /// To `onRoute`.
    Route(RouteDecision),
    /// To `onNegotiation`.
    Negotiation(NegotiationReply),
    /// To any of them.
    Ask(AskAPerson),
}

/// Leaves the decision to a person.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AskAPerson {
    /// The question.
    pub ask: Text,
}

#[derive(Serialize)]
struct Envelope {
    jsonrpc: &'static str,
    id: u64,
    #[serde(flatten)]
    call: CallbackCall,
}

/// Some servers send JSON-RPC errors under an HTTP error status, and some write both members.
fn result_of(response: &Response<Bytes>, id: u64) -> Result<&RawValue, CallbackError> {
    #[derive(Deserialize)]
    struct Reply<'a> {
        id: Option<Json>,
        #[serde(borrow)]
        result: Option<&'a RawValue>,
        error: Option<RemoteError>,
    }

    let status = response.status();
    let is_ours = |echoed: &Json| echoed.get().trim_matches('"').parse() == Ok(id as f64);
    match serde_json::from_slice(response.body()) {
        Ok(Reply { error: Some(error), .. }) => Err(error.into()),
        _ if !status.is_success() => Err(fault(format!("answered HTTP {status}"))),
        Err(error) => Err(fault(format!("did not answer in JSON-RPC: {error}"))),
        Ok(Reply { id, .. }) if !id.as_ref().is_some_and(is_ours) => {
            Err(fault("answered with the id of another call"))
        }
        Ok(Reply { result, .. }) => result.ok_or_else(|| fault("answered without a result")),
    }
}

#[derive(Deserialize)]
struct RemoteError {
    code: i64,
    message: Option<Text>,
    data: Option<Json>,
}

impl From<RemoteError> for CallbackError {
    fn from(RemoteError { code, message, data }: RemoteError) -> Self {
        const METHOD_NOT_FOUND: i64 = -32601;

        let message = message.unwrap_or_default();
        let mut data: Metadata = data.and_then(|data| data.decode().ok()).unwrap_or_default();
        match data.remove("code").filter(|code| !code.is_null()) {
            Some(own) => {
                let own = own.as_string().unwrap_or(own.get().into());
                let details = data.get("details").and_then(|details| details.decode().ok());
                Failure { details: details.unwrap_or(data), ..Failure::new(&*own, message) }.into()
            }
            None if code == METHOD_NOT_FOUND => Self::Missing,
            None => fault(format!("answered error {code}: {message}")),
        }
    }
}

fn fault(what: impl AsRef<str>) -> CallbackError {
    CallbackError::other(format_args!("the callback host {}", redact(what.as_ref())))
}
