//! The calling side, as far as it is the same on every binding.

#[cfg(feature = "__binding")]
mod connector;
mod discovery;
#[cfg(feature = "__binding")]
mod events;
#[cfg(feature = "__json")]
pub(crate) mod json;
#[cfg(feature = "__binding")]
mod remote;

use a2a_spec::{A2aError, Delivery, ErrorKind};
#[cfg(feature = "__binding")]
pub use connector::{Client, Timeouts};
pub use discovery::CardResolver;
#[cfg(feature = "__binding")]
pub(crate) use remote::{Outgoing, Wire};
use url::Url;

/// Checks the address of an agent or card. Errors never quote it, since it may hold a secret.
pub(crate) fn http_url(text: &str) -> Result<Url, A2aError> {
    let invalid = |why: &str| not_sent(ErrorKind::InvalidRequest, format!("the agent's URL {why}"));
    let mut url = match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            return Err(invalid("must start with http:// or https://"));
        }
        Err(error) => return Err(invalid(&format!("is not valid: {error}"))),
    };
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("holds a user name or password; configure credentials instead"));
    }
    url.set_fragment(None);
    Ok(url)
}

pub(crate) fn not_sent(kind: ErrorKind, message: impl Into<String>) -> A2aError {
    A2aError::new(kind, message).with_delivery(Delivery::NotSent)
}

/// A request that has no form on the wire.
pub(crate) fn unsendable(cause: impl std::fmt::Display) -> A2aError {
    not_sent(ErrorKind::InvalidRequest, format!("the request cannot be sent: {cause}"))
}

/// An answer that breaks the protocol.
pub(crate) fn invalid_reply(cause: impl std::fmt::Display) -> A2aError {
    let message =
        crate::failure::shortened(format!("the agent's answer is not valid A2A: {cause}"));
    A2aError::new(ErrorKind::InvalidAgentResponse, message)
}
