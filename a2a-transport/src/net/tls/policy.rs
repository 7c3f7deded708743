//! Whom a client trusts, and how it identifies itself.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use rustls::client::Resumption;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};

use super::revocation::ListFile;
use super::verifier::Verifier;
use super::{Identity, TlsError, files, provider};

/// Whom a client trusts, and how it identifies itself. It holds for every binding.
///
/// Files are read when they are named, so a bad one fails at start.
#[derive(Clone, Default)]
pub struct TlsPolicy {
    trust: Trust,
    identity: Option<Identity>,
    revocation_lists: Vec<ListFile>,
}

#[derive(Clone, Default)]
enum Trust {
    #[default]
    System,
    Own(Arc<RootCertStore>, Vec<CertificateDer<'static>>),
    OwnAndSystem(Arc<RootCertStore>, Vec<CertificateDer<'static>>),
    AnyIssuer,
    Anyone,
}

impl TlsPolicy {
    /// Verifies servers against the system's roots. This is the default.
    pub fn strict() -> Self {
        Self::default()
    }

    /// Trusts the certificates in `path` instead of the system's roots. A server's own
    /// self-signed certificate may be among them.
    pub fn trusted_ca(path: impl AsRef<Path>) -> Result<Self, TlsError> {
        let (roots, certificates) = files::authorities(path.as_ref())?;
        Ok(Self { trust: Trust::Own(roots, certificates), ..Self::default() })
    }

    /// Accepts any certificate that names the host, whoever made it. For development only.
    pub fn insecure_any_issuer() -> Self {
        tracing::warn!("INSECURE_TLS: server certificates are checked for their host name only");
        Self { trust: Trust::AnyIssuer, ..Self::default() }
    }

    /// Accepts any certificate at all. For development only.
    pub fn insecure() -> Self {
        tracing::warn!("INSECURE_TLS: server certificates are not checked");
        Self { trust: Trust::Anyone, ..Self::default() }
    }

    /// Presents `identity` to servers that ask for a client certificate.
    #[must_use]
    pub fn with_identity(self, identity: Identity) -> Self {
        Self { identity: Some(identity), ..self }
    }

    /// Refuses a server if a list in `path` names its certificate or an intermediate one, or
    /// if their issuer's list has expired. The file is read again whenever it has changed.
    pub fn with_crls(mut self, path: impl AsRef<Path>) -> Result<Self, TlsError> {
        if matches!(self.trust, Trust::AnyIssuer | Trust::Anyone) {
            return Err(TlsError::RevocationWithoutVerification);
        }
        self.revocation_lists.push(ListFile::read(path.as_ref())?);
        Ok(self)
    }

    /// What of this policy may hold for a peer that it was not made for: its CA, beside the
    /// system's roots, and its revocation lists. Never its identity, and never an insecure mode.
    #[must_use]
    pub fn shared_trust(&self) -> Self {
        let trust = match self.trust.clone() {
            Trust::Own(roots, named) | Trust::OwnAndSystem(roots, named) => {
                Trust::OwnAndSystem(roots, named)
            }
            Trust::System | Trust::AnyIssuer | Trust::Anyone => Trust::System,
        };
        Self { trust, identity: None, revocation_lists: self.revocation_lists.clone() }
    }

    /// Whether it has a client certificate.
    pub fn has_identity(&self) -> bool {
        self.identity.is_some()
    }

    /// Whether it has a CA, an identity or a revocation list, so that TLS is evidently expected.
    #[cfg(all(feature = "client", feature = "grpc"))]
    pub(crate) fn is_customized(&self) -> bool {
        matches!(self.trust, Trust::Own(..)) || self.forbids_plaintext()
    }

    /// Whether it has an identity or a revocation list, which plaintext gRPC cannot honour.
    #[cfg(all(feature = "client", feature = "grpc"))]
    pub(crate) fn forbids_plaintext(&self) -> bool {
        self.has_identity() || !self.revocation_lists.is_empty()
    }

    pub(in crate::net) fn client_config(&self, alpn: &[u8]) -> Result<ClientConfig, TlsError> {
        let lists = &self.revocation_lists;
        let verifier = match &self.trust {
            Trust::System => Verifier::chains(&system_roots()?, &[], lists)?,
            Trust::Own(roots, certificates) => Verifier::chains(roots, certificates, lists)?,
            Trust::OwnAndSystem(roots, certificates) => {
                let own = Verifier::chains(roots, certificates, lists)?;
                match system_roots() {
                    Ok(roots) => {
                        Verifier::Either(Box::new([own, Verifier::chains(&roots, &[], lists)?]))
                    }
                    Err(_) => own,
                }
            }
            Trust::AnyIssuer => Verifier::NameOnly,
            Trust::Anyone => Verifier::Nothing,
        };
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            Some(identity) => builder.with_client_cert_resolver(identity.resolver()),
            None => builder.with_no_client_auth(),
        };
        if !lists.is_empty() {
            // A resumed session is not verified again.
            config.resumption = Resumption::disabled();
        }
        config.alpn_protocols = vec![alpn.to_vec()];
        Ok(config)
    }
}

impl fmt::Debug for TlsPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let trust = match self.trust {
            Trust::System => "system roots",
            Trust::Own(..) => "own CA",
            Trust::OwnAndSystem(..) => "own CA and system roots",
            Trust::AnyIssuer => "INSECURE: any issuer",
            Trust::Anyone => "INSECURE: anyone",
        };
        f.debug_struct("TlsPolicy")
            .field("trust", &trust)
            .field("identity", &self.identity)
            .field("revocation_lists", &self.revocation_lists.len())
            .finish()
    }
}

fn system_roots() -> Result<Arc<RootCertStore>, TlsError> {
    static ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Arc::new(roots)
    });
    if ROOTS.is_empty() { Err(TlsError::NoSystemRoots) } else { Ok(Arc::clone(&ROOTS)) }
}
