//! Credentials for calling agents.

mod api;
mod entry;
mod file;
mod headers;
mod schema;
mod source;

use std::fmt;
use std::sync::Arc;

use a2a_spec::{A2aApi, A2aError, AgentCard, Connector};
use a2a_transport::net::HttpClient;
use async_trait::async_trait;
pub use file::Credentials;
use http::HeaderMap;
pub use schema::CredentialsFile;

use self::api::Authenticated;
use self::headers::HeaderPlan;
use crate::BoxError;

/// Adds credentials to every call of another connector's agents.
///
/// A card's security requirements are alternatives: each call uses the first that can be met, and
/// is not sent if none can. If the agent answers 401 to a token from a login, the call logs in
/// afresh and is made once more.
pub struct AuthenticatingConnector {
    inner: Box<dyn Connector>,
    credentials: Credentials,
    http: HttpClient,
    provider: Option<Arc<dyn AuthProvider>>,
}

impl AuthenticatingConnector {
    /// Logins go through `http`, which should be the client that reaches the agents: its
    /// certificate is what meets a mutual TLS requirement.
    pub fn new(inner: impl Connector, credentials: Credentials, http: HttpClient) -> Self {
        Self { inner: Box::new(inner), credentials, http, provider: None }
    }

    /// Also asks `provider` before each call. Calls then go out even if no requirement is met.
    #[must_use]
    pub fn with_provider(self, provider: impl AuthProvider) -> Self {
        Self { provider: Some(Arc::new(provider)), ..self }
    }
}

impl Connector for AuthenticatingConnector {
    fn connect(&self, card: &AgentCard) -> Result<Arc<dyn A2aApi>, A2aError> {
        let inner = self.inner.connect(card)?;
        Ok(match HeaderPlan::new(card, &self.credentials, &self.http, self.provider.clone()) {
            Some(plan) => {
                plan.check()?;
                Arc::new(Authenticated { inner, plan })
            }
            None => inner,
        })
    }
}

impl fmt::Debug for AuthenticatingConnector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AuthenticatingConnector")
            .field("credentials", &self.credentials)
            .finish_non_exhaustive()
    }
}

/// The host's own source of headers, such as a vault. It does its own caching.
#[async_trait]
pub trait AuthProvider: Send + Sync + 'static {
    /// Fills `headers` for one call to the agent of `card`, whether or not the card declares
    /// security. They are all treated as secrets. If this fails, nothing is sent.
    async fn headers(&self, card: &AgentCard, headers: &mut HeaderMap) -> Result<(), BoxError>;
}
