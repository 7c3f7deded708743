//! Why a task failed.

use std::fmt;

use a2a_spec::{A2aError, Delivery, ErrorKind, Json, Metadata, PeerReport, Text, redact};
use negotiation_t::HostError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A cause of failure, with a code for programs and a message for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// One of the constants here, `a2a.<reason>`, `a2a.http.<status>`, or the host's own.
    pub code: Text,
    /// The cause in words. It is stored and shown, so it must hold no secret.
    pub message: Text,
    /// Further facts.
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub details: Metadata,
}

impl Failure {
    /// A task's time ran out.
    pub const TIMEOUT: &str = "workflow.timeout";
    /// The run was cancelled, or a peer won the task's race.
    pub const CANCELLED: &str = "workflow.cancelled";
    /// Every cause without a code of its own.
    pub const EXECUTION_FAILED: &str = "workflow.execution_failed";
    /// A step failed because of its tasks.
    pub const STEP_FAILED: &str = "workflow.step_failed";
    /// The agent failed, cancelled or rejected the task.
    pub const REMOTE_TASK_FAILED: &str = "remote.task_failed";
    /// The host sent an Abort.
    pub const NEGOTIATION_ABORTED: &str = "negotiation.aborted";

    /// A failure with a code. A blank one becomes [`EXECUTION_FAILED`](Self::EXECUTION_FAILED).
    pub fn new(code: impl Into<Text>, message: impl Into<Text>) -> Self {
        let code = code.into();
        let code = if code.trim().is_empty() { Self::EXECUTION_FAILED.into() } else { code };
        Self { code, message: message.into(), details: Metadata::new() }
    }

    /// A failure without a code of its own. What looks like a secret is masked.
    pub fn execution(message: impl fmt::Display) -> Self {
        Self::new(Self::EXECUTION_FAILED, &*redact(&message.to_string()))
    }

    /// Adds a fact to the details.
    #[must_use]
    pub fn with_detail(mut self, key: impl Into<Text>, value: Json) -> Self {
        self.details.insert(key, value);
        self
    }

    /// A broken rule of the protocol, named in the details as `reason`.
    pub(crate) fn broken_rule(reason: &str, message: impl fmt::Display) -> Self {
        Self::execution(message).with_detail("reason", Json::string(reason))
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(Self::CANCELLED, "the task was cancelled")
    }

    pub(crate) fn aborted() -> Self {
        Self::new(Self::NEGOTIATION_ABORTED, "the host aborted the negotiation")
    }

    fn reported_by_peer(error: &A2aError, peer: &PeerReport) -> Self {
        let status = peer.http_status.unwrap_or(error.kind().http_status());
        // JSON-RPC reports errors under HTTP 200, where only the code says what went wrong.
        let implied = peer.code.and_then(ErrorKind::from_jsonrpc_code).map(ErrorKind::reason);
        let code = peer.reason.as_deref().or(implied).and_then(code_of_reason);
        let facts = [
            ("httpStatus", Json::encode(&status)),
            ("code", Json::encode(&peer.code.unwrap_or(status.into()))),
            ("status", Json::encode(&peer.status)),
            ("reason", Json::encode(&peer.reason)),
            ("domain", Json::encode(&peer.domain)),
            ("details", Json::encode(&Some(&peer.details).filter(|all| !all.is_empty()))),
            ("retryAfter", Json::encode(&error.retry_after().map(|wait| wait.as_secs()))),
        ];
        let present = |(key, value): (_, Result<Json, _>)| {
            value.ok().filter(|value| !value.is_null()).map(|value| (key, value))
        };
        Self {
            details: facts.into_iter().filter_map(present).collect(),
            ..Self::new(
                code.unwrap_or_else(|| format!("a2a.http.{status}")),
                &*redact(error.message()),
            )
        }
    }
}

impl From<&A2aError> for Failure {
    fn from(error: &A2aError) -> Self {
        let is_local = error.delivery() == Delivery::NotSent
            || matches!(
                error.kind(),
                ErrorKind::Connection
                    | ErrorKind::DeadlineExceeded
                    | ErrorKind::InvalidAgentResponse
            );
        match error.peer_report() {
            Some(peer) if error.delivery() != Delivery::NotSent => {
                Self::reported_by_peer(error, peer)
            }
            _ if is_local => Self::execution(error),
            // An agent in this process answers without a wire in between.
            _ => Self::new(
                code_of_reason(error.kind().reason()).unwrap_or_default(),
                &*redact(error.message()),
            ),
        }
    }
}

impl From<A2aError> for Failure {
    fn from(error: A2aError) -> Self {
        Self::from(&error)
    }
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        match error {
            HostError::Aborted => Self::aborted(),
            error => Self::broken_rule(error.name(), &error),
        }
    }
}

fn code_of_reason(reason: &str) -> Option<String> {
    let words = reason.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = Vec::from_iter(words).join("_").to_ascii_lowercase();
    (!name.is_empty()).then(|| format!("a2a.{name}"))
}
