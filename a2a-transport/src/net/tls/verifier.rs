//! Judges a server's certificate.

use std::sync::Arc;

use pkcs8::ObjectIdentifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
};

use super::revocation::{ListFile, PerList};
use super::{elements, provider, version1};

/// Whatever it skips, the server must still prove that it holds the certificate's key.
#[derive(Debug)]
pub(super) enum Verifier {
    Chains {
        verifiers: PerList<WebPkiServerVerifier>,
        /// The certificates that the user named as trusted.
        named: Vec<CertificateDer<'static>>,
    },
    /// The second judges the certificates whose issuer the first does not know.
    Either(Box<[Self; 2]>),
    NameOnly,
    Nothing,
}

impl Verifier {
    pub(super) fn chains(
        roots: &Arc<RootCertStore>,
        named: &[CertificateDer<'static>],
        lists: &[ListFile],
    ) -> Result<Self, Error> {
        let roots = Arc::clone(roots);
        let verifiers = PerList::new(lists.to_vec(), move |list| {
            WebPkiServerVerifier::builder_with_provider(Arc::clone(&roots), version1::provider())
                .with_crls(list)
                .allow_unknown_revocation_status()
                .enforce_revocation_expiration()
                .build()
        })?;
        Ok(Self::Chains { verifiers, named: named.to_vec() })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let certificate = &version1::readable(certificate);
        let verify_name = || match verify_server_name(&certificate.try_into()?, name) {
            Err(error) if lacks_names(&error) && has_common_name(certificate, name) => Ok(()),
            verdict => verdict,
        };
        match self {
            Self::Chains { verifiers, named } => {
                // Public CAs never omit the alternative names, and webpki holds only those to a
                // CA's name constraints.
                let common_name_counts = || {
                    !named.is_empty() && !named.iter().chain(intermediates).any(constrains_names)
                };
                verifiers.all(|verifier| {
                    match verifier.verify_server_cert(certificate, intermediates, name, ocsp, now) {
                        Err(error) if is_ca(&error) && named.contains(certificate) => verify_name(),
                        // The name is checked last, so the chain is good.
                        Err(error) if lacks_names(&error) && common_name_counts() => verify_name(),
                        verdict => verdict.map(drop),
                    }
                })?;
            }
            Self::Either(both) => {
                let [first, second] = both.each_ref().map(|verifier| {
                    || verifier.verify_server_cert(certificate, intermediates, name, ocsp, now)
                });
                return first().or_else(|error| match error {
                    Error::InvalidCertificate(CertificateError::UnknownIssuer) => second(),
                    error => Err(error),
                });
            }
            Self::NameOnly => verify_name()?,
            Self::Nothing => {}
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = provider().signature_verification_algorithms;
        verify_tls12_signature(message, &version1::readable(certificate), signature, &algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = provider().signature_verification_algorithms;
        verify_tls13_signature(message, &version1::readable(certificate), signature, &algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider().signature_verification_algorithms.supported_schemes()
    }
}

/// `openssl req -x509` marks a self-signed server certificate as a CA, which webpki refuses, after
/// it has checked the dates.
fn is_ca(error: &Error) -> bool {
    let Error::InvalidCertificate(CertificateError::Other(OtherError(cause))) = error else {
        return false;
    };
    matches!(cause.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}

/// Private CAs still issue certificates without alternative names. As in OpenSSL and Java, the
/// common name then stands for the host.
fn lacks_names(error: &Error) -> bool {
    matches!(
        error,
        Error::InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. })
            if presented.is_empty()
    )
}

fn constrains_names(authority: &CertificateDer<'_>) -> bool {
    webpki::anchor_from_trusted_cert(authority).is_ok_and(|it| it.name_constraints.is_some())
}

fn has_common_name(certificate: &CertificateDer<'_>, host: &ServerName<'_>) -> bool {
    let (Ok(certificate), ServerName::DnsName(host)) =
        (webpki::EndEntityCert::try_from(certificate), host)
    else {
        return false;
    };
    elements(certificate.subject()).flat_map(|set| elements(set.value())).any(|attribute| {
        let mut parts = elements(attribute.value());
        parts.next().is_some_and(|kind| kind.value() == COMMON_NAME.as_bytes())
            && parts
                .next()
                .is_some_and(|name| name.value().eq_ignore_ascii_case(host.as_ref().as_bytes()))
    })
}

const COMMON_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.3");
