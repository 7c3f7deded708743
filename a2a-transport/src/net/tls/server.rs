//! Terminates TLS, and verifies clients.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use a2a_spec::Caller;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    DigitallySignedStruct, DistinguishedName, Error, OtherError, ServerConfig, SignatureScheme,
};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::{Identity, TlsError, files, provider, version1};

/// The TLS side of a listener. It offers HTTP/2 and HTTP/1.1.
#[derive(Clone)]
pub struct ServerTls {
    acceptor: TlsAcceptor,
    mutual: bool,
}

impl ServerTls {
    /// Presents `identity`, and asks nothing of clients.
    pub fn new(identity: Identity) -> Result<Self, TlsError> {
        Self::with_verifier(&identity, WebPkiClientVerifier::no_client_auth())
    }

    /// Also requires of each client a certificate issued under `client_ca` and not in `crls`.
    pub fn mutual(
        identity: Identity,
        client_ca: impl AsRef<Path>,
        crls: Option<&Path>,
    ) -> Result<Self, TlsError> {
        let (roots, _) = files::authorities(client_ca.as_ref())?;
        let lists = crls.map(files::revocation_lists).transpose()?.unwrap_or_default();
        let verifier = |list| {
            WebPkiClientVerifier::builder_with_provider(Arc::clone(&roots), version1::provider())
                .with_crls(list)
                .allow_unknown_revocation_status()
                .build()
                .map_err(|error| Error::Other(OtherError(Arc::new(error))))
        };
        let mut lists = lists.into_iter();
        let first = verifier(lists.next())?;
        let others = lists.map(Some).map(verifier).collect::<Result<_, _>>()?;
        Self::with_verifier(&identity, Arc::new(AllOf { first, others }))
    }

    /// Whether only clients with a certificate get through.
    pub fn requires_client_certificate(&self) -> bool {
        self.mutual
    }

    /// Runs the handshake, for at most 10 s. Put the certificate in the extensions of each request
    /// on the connection, where [`MutualTls`](crate::auth::MutualTls) looks for it.
    pub async fn accept(
        &self,
        tcp: TcpStream,
    ) -> io::Result<(TlsStream<TcpStream>, Option<ClientCertificate>)> {
        let handshake = self.acceptor.accept(tcp).into_fallible();
        let stream = match tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake).await? {
            Ok(stream) => stream,
            Err((error, tcp)) => {
                // Only the handshake's error is of interest.
                let _ = tokio::time::timeout(LINGER, linger(tcp)).await;
                return Err(error);
            }
        };
        let leaf = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
        let certificate = leaf.map(ClientCertificate::new).transpose()?;
        Ok((stream, certificate))
    }

    fn with_verifier(
        identity: &Identity,
        verifier: Arc<dyn ClientCertVerifier>,
    ) -> Result<Self, TlsError> {
        let mutual = verifier.client_auth_mandatory();
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier)
            .with_cert_resolver(identity.resolver());
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Self { acceptor: Arc::new(config).into(), mutual })
    }
}

impl fmt::Debug for ServerTls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerTls").field("mutual", &self.mutual).finish_non_exhaustive()
    }
}

/// Closing over unread bytes resets the connection, and the client would never see our alert.
async fn linger(mut tcp: TcpStream) -> io::Result<u64> {
    tcp.shutdown().await?;
    tokio::io::copy(&mut tcp, &mut tokio::io::sink()).await
}

/// A client certificate that passed verification.
#[derive(Clone, Debug)]
pub struct ClientCertificate(Caller);

impl ClientCertificate {
    /// Its holder: `mtls:` and the encoded subject, or the alternative names if it has no subject.
    /// A renewed certificate names the same caller.
    pub fn caller(&self) -> &Caller {
        &self.0
    }

    fn new(der: &CertificateDer<'_>) -> io::Result<Self> {
        let der = version1::readable(der);
        let certificate = webpki::EndEntityCert::try_from(&der).map_err(io::Error::other)?;
        let mut name = BASE64_URL_SAFE_NO_PAD.encode(certificate.subject());
        if name.is_empty() {
            let names = certificate.valid_uri_names().chain(certificate.valid_dns_names());
            name = Vec::from_iter(names).join(" ");
        }
        if name.is_empty() {
            return Err(io::Error::other("the client certificate names no one"));
        }
        Ok(Self(format!("mtls:{name}").into()))
    }
}

/// Verifiers that differ only in their revocation list. It also reads version 1 certificates.
#[derive(Debug)]
struct AllOf {
    first: Arc<dyn ClientCertVerifier>,
    others: Vec<Arc<dyn ClientCertVerifier>>,
}

impl ClientCertVerifier for AllOf {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.first.root_hint_subjects()
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        let certificate = &version1::readable(certificate);
        for verifier in &self.others {
            verifier.verify_client_cert(certificate, intermediates, now)?;
        }
        self.first.verify_client_cert(certificate, intermediates, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.first.verify_tls12_signature(message, &version1::readable(certificate), signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.first.verify_tls13_signature(message, &version1::readable(certificate), signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.first.supported_verify_schemes()
    }
}

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const LINGER: Duration = Duration::from_secs(2);
