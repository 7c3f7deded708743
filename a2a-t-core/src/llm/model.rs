//! Checked answers, and retries.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::provider::answer_invalid;
use super::{HttpPost, LlmSettings, Provider, Providers, Request};
use crate::{Code, Error};

/// A provider whose answers are checked against their schema. Clones share it.
#[derive(Clone)]
pub struct Model {
    provider: Arc<dyn Provider>,
    max_attempts: u32,
}

impl Model {
    /// How often a question is put unless configured otherwise.
    pub const DEFAULT_MAX_ATTEMPTS: u32 = 3;

    /// Asks `provider`.
    pub fn new(provider: impl Provider) -> Self {
        Self { provider: Arc::new(provider), max_attempts: Self::DEFAULT_MAX_ATTEMPTS }
    }

    /// The model that the settings describe, among the bundled [`Providers`].
    pub fn from_settings(
        settings: &LlmSettings,
        http: impl HttpPost + Clone,
    ) -> Result<Self, Error> {
        Providers::new(http).model(settings)
    }

    /// Sets how often a question is put, from 1 to 10.
    #[must_use]
    pub fn with_max_attempts(self, attempts: u32) -> Self {
        Self { max_attempts: attempts.clamp(1, 10), ..self }
    }

    /// Asks until an answer fits the request's schema, or the attempts are used up.
    ///
    /// A failed call is repeated after a pause, unless its HTTP status says that is pointless.
    pub async fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T, Error> {
        self.ask_for(request, "answer", Ok).await
    }

    /// Like `ask`, with a last step that may find the answer unusable too.
    pub(super) async fn ask_for<T: DeserializeOwned, U>(
        &self,
        request: &Request,
        step: &str,
        finish: impl Fn(T) -> Result<U, Error>,
    ) -> Result<U, Error> {
        let mut attempt = 1;
        loop {
            let error = match self.ask_once(request, step).await.and_then(&finish) {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            match pause_after(&error, attempt) {
                Some(pause) if attempt < self.max_attempts => {
                    tracing::debug!(step, attempt, code = %error.code(), "asking the model again");
                    tokio::time::sleep(pause).await;
                }
                _ => return Err(error),
            }
            attempt += 1;
        }
    }

    pub(super) async fn ask_once<T: DeserializeOwned>(
        &self,
        request: &Request,
        step: &str,
    ) -> Result<T, Error> {
        let validator = compile(&request.schema.decode().map_err(bad_schema)?)?;
        let answer = self.provider.structured(request).await.and_then(|completion| {
            let content = unfenced(&completion.content);
            validator.validate(&serde_json::from_str(content).map_err(answer_invalid)?).map_err(
                |error| {
                    answer_invalid(format_args!(
                        "{} at `{}`",
                        error.masked(),
                        error.instance_path()
                    ))
                },
            )?;
            serde_json::from_str(content).map_err(answer_invalid)
        });
        answer.map_err(|error| error.with_fact("step", step))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("max_attempts", &self.max_attempts).finish_non_exhaustive()
    }
}

pub(super) fn compile(schema: &Value) -> Result<jsonschema::Validator, Error> {
    jsonschema::validator_for(schema).map_err(bad_schema)
}

pub(super) fn bad_schema(cause: impl fmt::Display) -> Error {
    Error::invalid_input(format!("the JSON Schema is unusable: {cause}"))
}

/// Servers that ignore JSON mode let the model wrap its answer in a Markdown code block.
fn unfenced(content: &str) -> &str {
    let inner = content.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inner.map_or(content, |inner| inner.strip_prefix("json").unwrap_or(inner))
}

/// How long to wait before another attempt, if one can help.
fn pause_after(error: &Error, attempt: u32) -> Option<Duration> {
    let is_passing = match fact(error, "should_retry") {
        Some(advice) => advice,
        None => matches!(fact(error, "http_status"), None | Some(408 | 409 | 429 | 500_u16..)),
    };
    match (error.code(), fact(error, "retry_after")) {
        (Code::LlmResponseInvalid | Code::NegotiationContentExtractFailed, _) => {
            Some(Duration::ZERO)
        }
        (Code::LlmInvocationFailed, Some(seconds)) if is_passing => {
            Duration::try_from_secs_f64(seconds).ok().filter(|pause| *pause <= LONGEST_PAUSE)
        }
        (Code::LlmInvocationFailed, None) if is_passing => {
            Some(Duration::from_millis(250 << attempt.min(5)))
        }
        _ => None,
    }
}

fn fact<T: FromStr>(error: &Error, name: &str) -> Option<T> {
    error.fact(name)?.parse().ok()
}

/// As in OpenAI's own clients.
const LONGEST_PAUSE: Duration = Duration::from_mins(2);
