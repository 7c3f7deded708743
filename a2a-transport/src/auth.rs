//! The hook by which a server learns who is calling.

use a2a_spec::{
    A2aError, AgentCard, Caller, ErrorKind, MutualTlsSecurityScheme, SecurityRequirement,
    SecurityScheme, StringList,
};
use async_trait::async_trait;
use http::HeaderValue;
use http::request::Parts;

use crate::net::ClientCertificate;

/// Names the caller of a request, or turns it away before its body is read.
#[async_trait]
pub trait Authenticator: Send + Sync + 'static {
    /// Who sent `request`. Fails with [`ErrorKind::Unauthenticated`] or
    /// [`ErrorKind::PermissionDenied`], in words that the caller may read.
    async fn authenticate(&self, request: &Parts) -> Result<Caller, A2aError>;

    /// The `WWW-Authenticate` header of a 401.
    fn challenge(&self) -> Option<HeaderValue> {
        None
    }

    /// The schemes that it accepts, by name. Any one of them is enough.
    fn schemes(&self) -> Vec<(String, SecurityScheme)> {
        Vec::new()
    }
}

/// Makes `card` say how to satisfy `authenticator`, unless it already states requirements.
pub fn declare_security(authenticator: &dyn Authenticator, card: &mut AgentCard) {
    if !card.security_requirements.is_empty() {
        return;
    }
    for (name, scheme) in authenticator.schemes() {
        let schemes = [(name.clone(), StringList::default())].into();
        card.security_requirements.push(SecurityRequirement { schemes });
        card.security_schemes.insert(name, scheme);
    }
}

/// Names callers by the certificate that [`ServerTls::mutual`](crate::net::ServerTls::mutual)
/// verified.
#[derive(Clone, Copy, Debug, Default)]
pub struct MutualTls;

#[async_trait]
impl Authenticator for MutualTls {
    async fn authenticate(&self, request: &Parts) -> Result<Caller, A2aError> {
        let certificate = request.extensions.get::<ClientCertificate>().ok_or_else(|| {
            A2aError::new(ErrorKind::Unauthenticated, "a client certificate is required")
        })?;
        Ok(certificate.caller().clone())
    }

    fn schemes(&self) -> Vec<(String, SecurityScheme)> {
        vec![("mtls".into(), SecurityScheme::MutualTls(MutualTlsSecurityScheme::default()))]
    }
}
