//! [`Authenticator`]s for servers.

#[cfg(feature = "jwt")]
mod jwt;
#[cfg(feature = "jwt")]
mod jwt_keys;
mod shared_secret;

use std::fmt;
use std::sync::Arc;

use a2a_spec::{A2aError, Caller, ErrorKind, HttpAuthSecurityScheme, SecurityScheme};
use a2a_transport::auth::Authenticator;
use async_trait::async_trait;
use http::HeaderValue;
use http::header::AUTHORIZATION;
use http::request::Parts;
pub use shared_secret::{ApiKeys, BearerTokens, CallerSecrets, UnusableSecret};
#[cfg(feature = "jwt")]
pub use {
    jwt::Jwt,
    jwt_keys::{JwtKeyError, JwtKeys},
};

/// Lets in whom any of several authenticators does, asking them in order. With none, no one.
#[derive(Clone, Default)]
pub struct AnyOf(Vec<Arc<dyn Authenticator>>);

impl FromIterator<Arc<dyn Authenticator>> for AnyOf {
    fn from_iter<I: IntoIterator<Item = Arc<dyn Authenticator>>>(authenticators: I) -> Self {
        Self(Vec::from_iter(authenticators))
    }
}

#[async_trait]
impl Authenticator for AnyOf {
    async fn authenticate(&self, request: &Parts) -> Result<Caller, A2aError> {
        let (mut reasons, mut other) = (Vec::new(), None);
        for authenticator in &self.0 {
            match authenticator.authenticate(request).await {
                Ok(caller) => return Ok(caller),
                Err(error) if error.kind() == ErrorKind::Unauthenticated => {
                    reasons.push(error.message().to_owned());
                }
                Err(error) => other = other.or(Some(error)),
            }
        }
        reasons.dedup();
        Err(other.unwrap_or_else(|| unauthenticated(reasons.join("; "))))
    }

    fn challenge(&self) -> Option<HeaderValue> {
        self.0.iter().find_map(|authenticator| authenticator.challenge())
    }

    fn schemes(&self) -> Vec<(String, SecurityScheme)> {
        self.0.iter().flat_map(|authenticator| authenticator.schemes()).collect()
    }
}

impl fmt::Debug for AnyOf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.schemes().iter().map(|(name, _)| name)).finish()
    }
}

fn bearer_token(request: &Parts) -> Result<&str, A2aError> {
    let value = request.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    match value.and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(unauthenticated("the request has no bearer-token header")),
    }
}

fn bearer_scheme(format: &str) -> SecurityScheme {
    SecurityScheme::Http(HttpAuthSecurityScheme {
        scheme: "Bearer".into(),
        bearer_format: format.into(),
        ..Default::default()
    })
}

/// RFC 6750 wants a parameter after the scheme.
fn bearer_challenge() -> Option<HeaderValue> {
    Some(HeaderValue::from_static(r#"Bearer realm="a2a""#))
}

fn unauthenticated(message: impl Into<String>) -> A2aError {
    A2aError::new(ErrorKind::Unauthenticated, message)
}
