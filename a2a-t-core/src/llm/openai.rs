//! The chat completions API of OpenAI, which most model servers also speak.

use std::fmt;
use std::time::{Instant, SystemTime};

use a2a_spec::{A2aError, ErrorKind, Json, async_trait, redact};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, Uri};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::provider::{answer_invalid, call_failed, not_configured};
use super::settings::invalid;
use super::{ChatMessage, ChatRole, Completion, LlmSettings, Provider, Request, Usage};
use crate::Error;

/// The HTTP client that a host hands to a provider. Any function of the same shape is one.
#[async_trait]
pub trait HttpPost: Send + Sync + 'static {
    /// Sends the request and reads at most `max_bytes` of the response, whatever its status.
    async fn post(
        &self,
        request: http::Request<Bytes>,
        max_bytes: usize,
        deadline: Instant,
    ) -> Result<http::Response<Bytes>, A2aError>;
}

#[async_trait]
impl<F, R> HttpPost for F
where
    F: Fn(http::Request<Bytes>, usize, Instant) -> R + Send + Sync + 'static,
    R: Future<Output = Result<http::Response<Bytes>, A2aError>> + Send,
{
    async fn post(
        &self,
        request: http::Request<Bytes>,
        max_bytes: usize,
        deadline: Instant,
    ) -> Result<http::Response<Bytes>, A2aError> {
        self(request, max_bytes, deadline).await
    }
}

/// A provider that calls `<base URL>/chat/completions` in JSON mode.
pub struct OpenAi {
    http: Box<dyn HttpPost>,
    url: Uri,
    authorization: Option<HeaderValue>,
    model: String,
    settings: LlmSettings,
}

impl OpenAi {
    /// Its name in `A2AT_LLM_PROVIDER`.
    pub const NAME: &str = "openai";

    /// The `tracing` target, at debug level, of what `A2AT_LLM_DETAIL_LOG_ENABLED` logs.
    pub const DETAIL_LOG: &str = "MODEL";

    /// Needs a model, and an API key unless a base URL names another server.
    pub fn new(settings: &LlmSettings, http: impl HttpPost) -> Result<Self, Error> {
        let model = settings.model.clone().ok_or_else(|| not_configured("A2AT_LLM_MODEL"))?;
        let base = match (&settings.base_url, &settings.api_key) {
            (Some(base), _) => base.as_str(),
            (None, Some(_)) => "https://api.openai.com/v1",
            (None, None) => return Err(not_configured("A2AT_LLM_API_KEY")),
        };
        let (path, query) = base.split_at(base.find('?').unwrap_or(base.len()));
        let url = Uri::try_from(format!("{}/chat/completions{query}", path.trim_end_matches('/')))
            .ok()
            .filter(|url| matches!(url.scheme_str(), Some("http" | "https")))
            .ok_or_else(|| invalid("A2AT_LLM_BASE_URL", "is not an http or https URL"))?;
        let mut authorization = (settings.api_key.as_ref())
            .map(|key| HeaderValue::try_from(format!("Bearer {}", key.expose_secret())))
            .transpose()
            .map_err(|_| invalid("A2AT_LLM_API_KEY", "has characters that a header cannot hold"))?;
        authorization.iter_mut().for_each(|header| header.set_sensitive(true));
        Ok(Self { http: Box::new(http), url, authorization, model, settings: settings.clone() })
    }

    fn encode(&self, request: &Request) -> Result<http::Request<Bytes>, Error> {
        // JSON mode needs a message that asks for JSON, and some chat templates allow only one
        // system message.
        let shape =
            format!("Answer with one JSON object that fits this JSON Schema:\n{}", request.schema);
        let mut messages = request.messages.clone();
        match messages.first_mut().filter(|first| first.role == ChatRole::System) {
            Some(system) => system.content.extend(["\n", &shape]),
            None => messages.insert(0, ChatMessage { role: ChatRole::System, content: shape }),
        }
        let limit = request.max_tokens.or(self.settings.max_tokens);
        let body = serde_json::to_string(&ChatRequest {
            model: &self.model,
            messages,
            response_format: if self.settings.enforce_schema {
                ResponseFormat {
                    r#type: "json_schema",
                    json_schema: Some(NamedSchema { name: "answer", schema: &request.schema }),
                }
            } else {
                ResponseFormat { r#type: "json_object", json_schema: None }
            },
            temperature: request.temperature.or(self.settings.temperature),
            max_completion_tokens: limit.filter(|_| self.is_openais_own()),
            max_tokens: limit.filter(|_| !self.is_openais_own()),
            reasoning_effort: self.settings.reasoning_effort.as_deref(),
        })
        .map_err(|error| call_failed(Self::NAME, &error.to_string()))?;
        if self.settings.detail_log {
            tracing::debug!(target: OpenAi::DETAIL_LOG, body = %redact(&body), "asking the model");
        }
        let mut outgoing = http::Request::new(Bytes::from(body));
        (*outgoing.method_mut(), *outgoing.uri_mut()) = (Method::POST, self.url.clone());
        outgoing.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        outgoing
            .headers_mut()
            .extend(self.authorization.clone().map(|value| (AUTHORIZATION, value)));
        Ok(outgoing)
    }

    fn is_openais_own(&self) -> bool {
        let host = self.url.host().unwrap_or_default().to_ascii_lowercase();
        [".openai.com", ".azure.com"].iter().any(|domain| host.ends_with(domain))
    }

    fn refusal(&self, response: &http::Response<Bytes>) -> Error {
        let body: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        let places = ["/error/message", "/error", "/0/error/message", "/message", "/detail"];
        let said = places.iter().find_map(|place| body.pointer(place)?.as_str());
        let mut said = said.unwrap_or_default().to_owned();
        // Servers quote a key that they refuse.
        if let Some(key) = &self.settings.api_key {
            said = said.replace(key.expose_secret(), a2a_spec::MASK);
        }
        let said: String = redact(&said).chars().take(500).collect();
        let (status, headers) = (response.status(), response.headers());
        let mut error = call_failed(Self::NAME, format!("HTTP {status} {said}").trim_end());
        if !status.is_success() {
            error = error.with_fact("http_status", status.as_u16());
        }
        if let Some(advice) = header(headers, "x-should-retry") {
            error = error.with_fact("should_retry", advice);
        }
        if let Some(seconds) = retry_after(headers) {
            error = error.with_fact("retry_after", seconds);
        }
        error
    }
}

fn unanswered(cause: A2aError) -> Error {
    let error = call_failed(OpenAi::NAME, cause.message());
    match cause.kind() {
        // The HTTP client would refuse it again.
        ErrorKind::InvalidRequest => error.with_fact("should_retry", false),
        _ => error,
    }
}

/// In seconds.
fn retry_after(headers: &HeaderMap) -> Option<f64> {
    let number = |name| header(headers, name)?.parse::<f64>().ok();
    let until_date = || {
        let date = httpdate::parse_http_date(header(headers, "retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).ok()?.as_secs_f64())
    };
    let exact = number("retry-after-ms").map(|milliseconds| milliseconds / 1000.0);
    exact.or_else(|| number("retry-after")).or_else(until_date).filter(|seconds| *seconds > 0.0)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

#[async_trait]
impl Provider for OpenAi {
    async fn structured(&self, request: &Request) -> Result<Completion, Error> {
        let deadline = (Instant::now().checked_add(self.settings.timeout))
            .ok_or_else(|| invalid("A2AT_LLM_TIMEOUT_SECONDS", "is too large"))?;
        let response = (self.http.post(self.encode(request)?, MAX_RESPONSE_BYTES, deadline).await)
            .map_err(unanswered)?;
        if !response.status().is_success() {
            return Err(self.refusal(&response));
        }
        if self.settings.detail_log {
            tracing::debug!(target: OpenAi::DETAIL_LOG, body = %redact(&String::from_utf8_lossy(response.body())), "the model answered");
        }
        let ChatResponse { choices, model, usage, error } =
            serde_json::from_slice(response.body()).map_err(answer_invalid)?;
        let Choice { message, finish_reason } = match choices.into_iter().flatten().next() {
            Some(choice) => choice,
            // Gateways that have sent their head report the model's failure under a success.
            None if !error.is_null() => return Err(self.refusal(&response)),
            None => return Err(answer_invalid("it has no choices")),
        };
        let Answer { content, refusal } = message.unwrap_or_default();
        let said = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        match (finish_reason.as_deref(), said(content), said(refusal)) {
            (Some("length"), ..) => Err(answer_invalid("it was cut off at the token limit")),
            (Some("content_filter"), ..) => Err(answer_invalid("a content filter withheld it")),
            (_, _, Some(refusal)) => Err(answer_invalid(format_args!("it refused: {refusal:?}"))),
            (_, None, None) => Err(answer_invalid("it has no content")),
            (_, Some(content), None) => Ok(Completion {
                content,
                model: model.unwrap_or_default(),
                usage: Usage::deserialize(usage).unwrap_or_default(),
            }),
        }
    }
}

impl fmt::Debug for OpenAi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenAi").field("model", &self.model).finish_non_exhaustive()
    }
}

/// Unset options are left out, since the API can refuse `null`.
#[derive(Serialize)]
struct ChatRequest<'a> {
    model: &'a str,
    messages: Vec<ChatMessage>,
    response_format: ResponseFormat<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    /// OpenAI's reasoning models refuse the older `max_tokens`.
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    /// DeepSeek and llama-cpp-python, among others, ignore the newer name.
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
}

#[derive(Serialize)]
struct ResponseFormat<'a> {
    r#type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    json_schema: Option<NamedSchema<'a>>,
}

#[derive(Serialize)]
struct NamedSchema<'a> {
    name: &'static str,
    schema: &'a Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ChatResponse {
    choices: Option<Vec<Choice>>,
    model: Option<String>,
    /// Counts that cannot be read must not cost the answer.
    usage: Value,
    error: Value,
}

#[derive(Deserialize)]
struct Choice {
    message: Option<Answer>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Answer {
    content: Option<String>,
    refusal: Option<String>,
}

const MAX_RESPONSE_BYTES: usize = 16 << 20;
