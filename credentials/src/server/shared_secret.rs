//! Callers known by a fixed token or key.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use a2a_files::{Document, Problems};
use a2a_spec::{A2aError, ApiKeySecurityScheme, Caller, SecurityScheme};
use a2a_transport::auth::Authenticator;
use async_trait::async_trait;
use aws_lc_rs::digest::{SHA256, digest};
use http::request::Parts;
use http::{HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};

use super::{bearer_challenge, bearer_scheme, bearer_token, unauthenticated};
use crate::tree::Tree;
use crate::{CredentialsError, SecretKey};

/// Callers by their secrets. It keeps only digests, so the time of a lookup gives no secret away.
#[derive(Clone, Default)]
pub struct CallerSecrets(HashMap<Vec<u8>, Caller>);

impl CallerSecrets {
    /// Reads a JSON or YAML object of `caller: secret`. Secrets may be `enc:` values.
    pub fn load(path: impl AsRef<Path>, key: Option<&SecretKey>) -> Result<Self, CredentialsError> {
        let document = Document::read(path)?;
        let root = Tree::decrypt(&document, key)?;
        let (mut callers, mut problems) = (Self::default(), Problems::new());
        for (caller, secret) in root.members()? {
            if let Err(error) = callers.insert(caller, &secret.text()?.into()) {
                problems.append(secret.problem("bad_value", &format!("is unusable: {error}")));
            }
        }
        if root.members()?.is_empty() {
            problems.append(root.problem("missing_key", "names no caller"));
        }
        problems.or(callers)
    }

    /// Lets the holder of `secret` in as `caller`, who may have several.
    pub fn insert(
        &mut self,
        caller: impl Into<Caller>,
        secret: &SecretString,
    ) -> Result<(), UnusableSecret> {
        let (caller, secret) = (caller.into(), secret.expose_secret().trim());
        if secret.is_empty() || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(UnusableSecret::Malformed);
        }
        let holder = self.0.entry(fingerprint(secret.as_bytes())).or_insert(caller.clone());
        if *holder == caller { Ok(()) } else { Err(UnusableSecret::Taken(holder.clone())) }
    }

    fn holder(&self, secret: &[u8]) -> Option<Caller> {
        self.0.get(&fingerprint(secret)).cloned()
    }
}

impl fmt::Debug for CallerSecrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.values()).finish()
    }
}

/// Why a secret cannot identify a caller.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum UnusableSecret {
    /// It is blank, or no header could carry it.
    #[error("a token or key must be printable ASCII without spaces, and not empty")]
    Malformed,
    /// Another caller has it.
    #[error("`{0}` has the same secret")]
    Taken(Caller),
}

/// Accepts `Authorization: Bearer …`. Cards name its scheme `bearerAuth`.
#[derive(Clone, Debug)]
pub struct BearerTokens(CallerSecrets);

impl BearerTokens {
    /// Accepts these callers' secrets as tokens.
    pub fn new(callers: CallerSecrets) -> Self {
        Self(callers)
    }
}

#[async_trait]
impl Authenticator for BearerTokens {
    async fn authenticate(&self, request: &Parts) -> Result<Caller, A2aError> {
        let holder = self.0.holder(bearer_token(request)?.as_bytes());
        holder.ok_or_else(|| unauthenticated("the token is not known"))
    }

    fn challenge(&self) -> Option<HeaderValue> {
        bearer_challenge()
    }

    fn schemes(&self) -> Vec<(String, SecurityScheme)> {
        vec![("bearerAuth".into(), bearer_scheme(""))]
    }
}

/// Accepts a key in a header. Cards name its scheme `apiKeyAuth`.
#[derive(Clone, Debug)]
pub struct ApiKeys {
    header: HeaderName,
    callers: CallerSecrets,
}

impl ApiKeys {
    /// Accepts these callers' secrets in `header`.
    pub fn new(header: HeaderName, callers: CallerSecrets) -> Self {
        Self { header, callers }
    }
}

#[async_trait]
impl Authenticator for ApiKeys {
    async fn authenticate(&self, request: &Parts) -> Result<Caller, A2aError> {
        let key = request.headers.get(&self.header).ok_or_else(|| {
            unauthenticated(format!("the request has no `{}` header", self.header))
        })?;
        self.callers.holder(key.as_bytes()).ok_or_else(|| unauthenticated("the key is not known"))
    }

    fn schemes(&self) -> Vec<(String, SecurityScheme)> {
        let (location, name) = ("header".into(), self.header.to_string());
        let scheme = ApiKeySecurityScheme { location, name, ..Default::default() };
        vec![("apiKeyAuth".into(), SecurityScheme::ApiKey(scheme))]
    }
}

fn fingerprint(secret: &[u8]) -> Vec<u8> {
    digest(&SHA256, secret).as_ref().into()
}
