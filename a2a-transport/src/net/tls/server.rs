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
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::{
    DigitallySignedStruct, DistinguishedName, Error, OtherError, ServerConfig, SignatureScheme,
};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::revocation::{ListFile, PerList};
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
        let config = config(&identity, WebPkiClientVerifier::no_client_auth())?;
        Ok(Self { acceptor: Arc::new(config).into(), mutual: false })
    }

    /// Also requires of each client a certificate issued under `client_ca`, which `crls` do not
    /// name. An expired list refuses all of its issuer's, and a changed file is read again.
    pub fn mutual(
        identity: Identity,
        client_ca: impl AsRef<Path>,
        crls: Option<&Path>,
    ) -> Result<Self, TlsError> {
        let (roots, _) = files::authorities(client_ca.as_ref())?;
        let make = move |list| {
            WebPkiClientVerifier::builder_with_provider(Arc::clone(&roots), version1::provider())
                .with_crls(list)
                .allow_unknown_revocation_status()
                .enforce_revocation_expiration()
                .build()
        };
        let plain = make(None).map_err(|error| Error::Other(OtherError(Arc::new(error))))?;
        let chains = PerList::new(Vec::from_iter(crls.map(ListFile::read).transpose()?), make)?;
        let mut config = config(&identity, Arc::new(ClientVerifier { plain, chains }))?;
        if crls.is_some() {
            // A resumed session is not verified again.
            config.session_storage = Arc::new(NoServerSessionStorage {});
        }
        Ok(Self { acceptor: Arc::new(config).into(), mutual: true })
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
}

impl fmt::Debug for ServerTls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerTls").field("mutual", &self.mutual).finish_non_exhaustive()
    }
}

fn config(
    identity: &Identity,
    verifier: Arc<dyn ClientCertVerifier>,
) -> Result<ServerConfig, TlsError> {
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(verifier)
        .with_cert_resolver(identity.resolver());
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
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

/// Heeds every revocation list, and also reads version 1 certificates.
#[derive(Debug)]
struct ClientVerifier {
    /// For all but the chain.
    plain: Arc<dyn ClientCertVerifier>,
    chains: PerList<dyn ClientCertVerifier>,
}

impl ClientCertVerifier for ClientVerifier {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.plain.root_hint_subjects()
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        let certificate = &version1::readable(certificate);
        self.chains.all(|it| it.verify_client_cert(certificate, intermediates, now).map(drop))?;
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.plain.verify_tls12_signature(message, &version1::readable(certificate), signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.plain.verify_tls13_signature(message, &version1::readable(certificate), signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.plain.supported_verify_schemes()
    }
}

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const LINGER: Duration = Duration::from_secs(2);
