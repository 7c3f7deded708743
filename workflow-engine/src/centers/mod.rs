//! Clients of the registry center, which lists agents, and of the orchestration center, which
//! keeps workflows.
//!
//! Give each its own [`HttpClient`](a2a_transport::net::HttpClient) and [`CenterAuth`]: they are
//! separate identities. Neither follows a redirect.

mod endpoint;
mod orchestration;
mod registry;

use a2a_spec::A2aError;
pub use credentials::center::{
    AccountAuth, BaseUrl, BearerAuth, CenterAuth, InvalidSetting, NoAuth,
};
use http::StatusCode;
pub use orchestration::{OrchestrationClient, PsopSummary};
pub use registry::RegistryClient;

/// Why a call to a center failed. It never holds a credential.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CenterError {
    /// The call breaks a rule of the center, and was not sent.
    #[error("{0}")]
    InvalidInput(String),
    /// There are no credentials to send.
    #[error("cannot authenticate to the {center}: {reason}")]
    Authentication {
        /// Which center.
        center: &'static str,
        /// What the login or the provider said.
        reason: String,
    },
    /// There was no complete answer.
    #[error("no answer from the {center}: {error}")]
    Unanswered {
        /// Which center.
        center: &'static str,
        /// Says whether the request may have been taken.
        error: A2aError,
    },
    /// The center said no.
    #[error("the {center} answered HTTP {status}{}{message}", if message.is_empty() { "" } else { ": " })]
    Status {
        /// Which center.
        center: &'static str,
        /// The status of its answer.
        status: StatusCode,
        /// Its explanation, redacted. It may be empty.
        message: String,
    },
    /// The answer is not what the center should give.
    #[error("the answer of the {center} cannot be read: {reason}")]
    BadReply {
        /// Which center.
        center: &'static str,
        /// What is wrong with it.
        reason: String,
    },
    /// Several organizations have an agent of this name.
    #[error("the registry has {count} agents named {name:?}; name the organization too")]
    AmbiguousAgent {
        /// The name that was asked for.
        name: String,
        /// How many cards have it.
        count: usize,
    },
}

impl CenterError {
    /// The HTTP status, if the center refused.
    pub fn status(&self) -> Option<StatusCode> {
        match self {
            Self::Status { status, .. } => Some(*status),
            _ => None,
        }
    }
}
