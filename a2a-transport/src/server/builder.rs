//! Setting up a service.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{A2aApi, AgentCard, Binding};
use url::{Host, Url};

use super::A2aService;
use super::site::{Hosted, Settings, Site};
use crate::auth::Authenticator;
use crate::features::{feature_of, is_compiled};

/// Builds an [`A2aService`].
#[derive(Default)]
#[must_use]
pub struct ServiceBuilder {
    agents: Vec<Hosted>,
    settings: Settings,
}

impl ServiceBuilder {
    /// Serves an agent at the root.
    ///
    /// A card without interfaces is given those of this service. One with interfaces keeps them.
    pub fn agent(self, card: AgentCard, api: Arc<dyn A2aApi>) -> Self {
        self.agent_at("", card, api)
    }

    /// Serves an agent under `path`, such as `/agents/billing`.
    ///
    /// gRPC has no such paths, so there the agent is the tenant `agents/billing`.
    pub fn agent_at(mut self, path: &str, card: AgentCard, api: Arc<dyn A2aApi>) -> Self {
        self.agents.push(Hosted { path: path.trim_matches('/').into(), card, api });
        self
    }

    /// The address at which callers reach the root of this service, for the cards.
    ///
    /// By default it is the scheme and host by which each card was asked for, which is wrong
    /// behind a proxy that ends TLS or changes the host or path.
    pub fn public_url(mut self, url: impl Into<String>) -> Self {
        self.settings.public_url = Some(url.into());
        self
    }

    /// Requires every operation to name its caller, and says so in the cards. These stay public.
    pub fn authenticator(mut self, authenticator: Arc<dyn Authenticator>) -> Self {
        self.settings.authenticator = Some(authenticator);
        self
    }

    /// The bindings to serve, in the order of the cards. By default all that are compiled in.
    pub fn bindings(mut self, bindings: impl IntoIterator<Item = Binding>) -> Self {
        self.settings.bindings = bindings.into_iter().collect();
        self
    }

    /// Whether JSON-RPC also serves A2A 0.3, as it does by default.
    pub fn serve_v03(mut self, serve: bool) -> Self {
        self.settings.serve_v03 = serve;
        self
    }

    /// Whether to serve A2A 1.0 requests that lack `A2A-Version`, which the protocol refuses.
    pub fn assume_v1(mut self, assume: bool) -> Self {
        self.settings.assume_v1 = assume;
        self
    }

    /// Limits each request. The default is [`MAX_MESSAGE_BYTES`](crate::MAX_MESSAGE_BYTES).
    pub fn max_request_bytes(mut self, limit: usize) -> Self {
        self.settings.max_request_bytes = limit;
        self
    }

    /// How long a stream of server-sent events stays quiet before a comment is sent. 5 seconds by
    /// default.
    pub fn keep_alive(mut self, interval: Duration) -> Self {
        self.settings.keep_alive = interval;
        self
    }

    /// Checks the settings.
    pub fn build(self) -> Result<A2aService, ServiceError> {
        self.build_given(is_compiled)
    }

    /// `is_compiled` is a parameter because the tests are built with every binding.
    fn build_given(mut self, is_compiled: fn(Binding) -> bool) -> Result<A2aService, ServiceError> {
        let settings = &mut self.settings;
        settings.public_url = settings.public_url.as_deref().map(public_url).transpose()?;
        if let Some(binding) = settings.bindings.iter().find(|it| !is_compiled(**it)) {
            return Err(ServiceError::MissingFeature(*binding));
        }
        if settings.keep_alive.is_zero() {
            return Err(ServiceError::ZeroKeepAlive);
        }

        let mut paths = HashSet::new();
        for Hosted { path, card, .. } in &self.agents {
            if !path.is_empty() && !path.split('/').all(is_plain_segment) {
                return Err(ServiceError::InvalidPath(path.clone()));
            }
            if !paths.insert(path) {
                return Err(ServiceError::DuplicatePath(path.clone()));
            }
            if !card.signatures.is_empty() && card.supported_interfaces.is_empty() {
                return Err(ServiceError::SignedWithoutInterfaces(card.name.clone()));
            }
        }
        Ok(self.build_unchecked())
    }

    pub(super) fn build_unchecked(self) -> A2aService {
        A2aService { site: Arc::new(Site::new(self.settings, self.agents)) }
    }
}

impl fmt::Debug for ServiceBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServiceBuilder").finish_non_exhaustive()
    }
}

/// Why a service cannot be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServiceError {
    /// An agent's path would need escaping.
    #[error("the agent path {0:?} may hold only ASCII letters, digits and `-._~` between slashes")]
    InvalidPath(String),
    /// Two agents have one path.
    #[error("two agents are at the path \"/{0}\"")]
    DuplicatePath(String),
    /// Callers could not use the public URL.
    #[error("the public URL {0}")]
    InvalidPublicUrl(&'static str),
    /// A binding is not compiled in.
    #[error("serving {0} needs the `{feature}` feature of a2a-transport", feature = feature_of(*.0))]
    MissingFeature(Binding),
    /// Filling in the interfaces would void the signature.
    #[error("the card of {0:?} is signed, so it must list its own interfaces")]
    SignedWithoutInterfaces(String),
    /// Streams would consist of comments.
    #[error("the keep-alive interval must be more than zero")]
    ZeroKeepAlive,
}

fn public_url(text: &str) -> Result<String, ServiceError> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let Some(url) = url else {
        return Err(ServiceError::InvalidPublicUrl("must be a whole http:// or https:// URL"));
    };
    let is_unspecified = match url.host() {
        Some(Host::Ipv4(address)) => address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_unspecified(),
        _ => false,
    };
    if is_unspecified {
        return Err(ServiceError::InvalidPublicUrl("must name a host that callers can reach"));
    }
    if url.authority().contains('@') || url.query().or(url.fragment()).is_some() {
        return Err(ServiceError::InvalidPublicUrl("may have no user, query or fragment"));
    }
    Ok(url.as_str().trim_end_matches('/').into())
}

fn is_plain_segment(segment: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    !matches!(segment, "" | "." | "..") && segment.bytes().all(is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_feature_is_named() {
        let without_grpc = |bindings: &[Binding]| {
            A2aService::builder().bindings(bindings.to_vec()).build_given(|it| it != Binding::Grpc)
        };
        assert!(without_grpc(&[Binding::Rest]).is_ok());
        let error = without_grpc(&[Binding::Rest, Binding::Grpc]).map(drop).unwrap_err();
        assert_eq!(error.to_string(), "serving GRPC needs the `grpc` feature of a2a-transport");
    }
}
