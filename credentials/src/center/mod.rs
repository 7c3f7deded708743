//! Authentication to the registry center and the orchestration center.

mod account;
mod base_url;

use std::fmt;

pub use account::AccountAuth;
use async_trait::async_trait;
pub use base_url::BaseUrl;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue, Uri};
use secrecy::{ExposeSecret, SecretString};

use crate::BoxError;
use crate::login::{BEARER, secret_header};

/// Gives the credentials of each request to a center.
#[async_trait]
pub trait CenterAuth: Send + Sync + 'static {
    /// The headers for a request to `url`. They are all treated as secrets. If this fails, nothing
    /// is sent.
    async fn headers(&self, url: &Uri) -> Result<HeaderMap, BoxError>;

    /// Hears of a 401, and says whether a read may be tried once more. Writes never are.
    async fn on_unauthorized(&self, _url: &Uri, _rejected: &HeaderMap) -> bool {
        false
    }
}

/// Sends no credentials.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoAuth;

#[async_trait]
impl CenterAuth for NoAuth {
    async fn headers(&self, _: &Uri) -> Result<HeaderMap, BoxError> {
        Ok(HeaderMap::new())
    }
}

/// A bearer token whose lifetime the host looks after.
pub struct BearerAuth(Box<dyn Fn() -> Result<HeaderValue, BoxError> + Send + Sync>);

impl BearerAuth {
    /// Always sends `token`.
    pub fn new(token: &SecretString) -> Result<Self, InvalidSetting> {
        let value = bearer(token.expose_secret())?;
        Ok(Self(Box::new(move || Ok(value.clone()))))
    }

    /// Asks `supplier`, which must not block, before each request.
    pub fn from_fn(
        supplier: impl Fn() -> Result<SecretString, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self(Box::new(move || Ok(bearer(supplier()?.expose_secret())?)))
    }
}

#[async_trait]
impl CenterAuth for BearerAuth {
    async fn headers(&self, _: &Uri) -> Result<HeaderMap, BoxError> {
        Ok(HeaderMap::from_iter([(AUTHORIZATION, self.0()?)]))
    }
}

impl fmt::Debug for BearerAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BearerAuth").finish_non_exhaustive()
    }
}

/// A URL, token or account that a center cannot be called with. It states the rule, not the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSetting(&'static str);

/// The header value of a token that follows RFC 6750.
fn bearer(token: &str) -> Result<HeaderValue, InvalidSetting> {
    let body = token.trim_end_matches('=');
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._~+/-".contains(c);
    secret_header(BEARER, token).filter(|_| !body.is_empty() && body.chars().all(allowed)).ok_or(
        InvalidSetting("a center's token must be letters, digits and `._~+/-`, then any `=`"),
    )
}
