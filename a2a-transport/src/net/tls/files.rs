//! Reads certificates, keys and revocation lists, as PEM or DER.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use pkcs8::EncryptedPrivateKeyInfoRef;
use pkcs8::der::SecretDocument;
use rustls::RootCertStore;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};

use super::dek_info::{self, Undecrypted};
use super::{TlsError, provider, version1};

/// A certificate chain with its private key.
#[derive(Clone)]
pub struct Identity(Arc<CertifiedKey>);

impl Identity {
    /// Reads a chain, own certificate first, and its RSA, EC or Ed25519 key. They may share a file.
    /// An encrypted key needs `password`.
    pub fn from_files(
        chain: impl AsRef<Path>,
        key: impl AsRef<Path>,
        password: Option<&SecretString>,
    ) -> Result<Self, TlsError> {
        let cert: Vec<CertificateDer<'static>> =
            File { path: chain.as_ref(), role: "a certificate" }.objects()?;
        let key_file = File { path: key.as_ref(), role: "a private key" };
        let key = key_file.private_key(password)?;
        let readable = cert.iter().map(|it| version1::readable(it).into_owned()).collect();
        match CertifiedKey::from_der(readable, key, &provider()) {
            Ok(identity) => Ok(Self(Arc::new(CertifiedKey { cert, ..identity }))),
            Err(rustls::Error::InconsistentKeys(_)) => {
                Err(key_file.error(format!("it is not the key of {}", chain.as_ref().display())))
            }
            Err(error @ rustls::Error::InvalidCertificate(_)) => {
                Err(File { path: chain.as_ref(), role: "a certificate" }.error(error))
            }
            Err(error) => Err(key_file.error(error)),
        }
    }

    pub(super) fn resolver(&self) -> Arc<SingleCertAndKey> {
        Arc::new(Arc::clone(&self.0).into())
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity").finish_non_exhaustive()
    }
}

/// The certificates in a CA file, both as a store and as they were written.
pub(super) fn authorities(
    path: &Path,
) -> Result<(Arc<RootCertStore>, Vec<CertificateDer<'static>>), TlsError> {
    let file = File { path, role: "a CA certificate" };
    let certificates: Vec<CertificateDer<'static>> = file.objects()?;
    let mut roots = RootCertStore::empty();
    for certificate in &certificates {
        roots.add(certificate.clone()).map_err(|error| file.error(error))?;
    }
    Ok((Arc::new(roots), certificates))
}

pub(super) struct File<'a> {
    pub(super) path: &'a Path,
    pub(super) role: &'static str,
}

impl File<'_> {
    pub(super) fn objects<T: PemObject + From<Vec<u8>>>(&self) -> Result<Vec<T>, TlsError> {
        let bytes = self.read()?;
        if is_der(&bytes) {
            return Ok(vec![T::from(bytes.to_vec())]);
        }
        match T::pem_slice_iter(&bytes).collect::<Result<Vec<T>, _>>() {
            Ok(objects) if objects.is_empty() => Err(self.error("it holds none")),
            Ok(objects) => Ok(objects),
            Err(_) => Err(self.error("its PEM is malformed")),
        }
    }

    fn private_key(
        &self,
        password: Option<&SecretString>,
    ) -> Result<PrivateKeyDer<'static>, TlsError> {
        let bytes = self.read()?;
        if is_der(&bytes) {
            return match EncryptedPrivateKeyInfoRef::try_from(bytes.as_slice()) {
                Ok(_) => self.decrypt(&bytes, password),
                Err(_) => PrivateKeyDer::try_from(bytes.to_vec()).map_err(|e| self.error(e)),
            };
        }
        let text = Zeroizing::new(String::from_utf8_lossy(&bytes).into_owned());
        if let (Some(start), Some(end)) = (text.find(ENCRYPTED_BEGIN), text.find(ENCRYPTED_END)) {
            let pem = text.get(start..end + ENCRYPTED_END.len()).unwrap_or_default();
            let (_, document) =
                SecretDocument::from_pem(pem).map_err(|_| self.error("its PEM is malformed"))?;
            return self.decrypt(document.as_bytes(), password);
        }
        if let Some((_, section)) = text.split_once("DEK-Info:") {
            return self.decrypt_traditional(section, password);
        }
        // The parser's errors quote the file, so they are not passed on.
        PrivateKeyDer::from_pem_slice(&bytes).map_err(|_| self.error("it holds no well-formed key"))
    }

    fn decrypt(
        &self,
        der: &[u8],
        password: Option<&SecretString>,
    ) -> Result<PrivateKeyDer<'static>, TlsError> {
        let unsupported = || self.error(UNKNOWN_CIPHER);
        let encrypted = EncryptedPrivateKeyInfoRef::try_from(der).map_err(|_| unsupported())?;
        let password = password.ok_or_else(|| self.error(NO_PASSWORD))?;
        match encrypted.decrypt(password.expose_secret()) {
            Ok(key) => Ok(PrivateKeyDer::Pkcs8(key.as_bytes().to_vec().into())),
            Err(pkcs8::Error::EncryptedPrivateKey(
                pkcs8::pkcs5::Error::UnsupportedAlgorithm { .. }
                | pkcs8::pkcs5::Error::NoPbes1CryptSupport,
            )) => Err(unsupported()),
            Err(_) => Err(self.error(WRONG_PASSWORD)),
        }
    }

    /// `section` is the header's value on one line, then the ciphertext up to the end marker.
    fn decrypt_traditional(
        &self,
        section: &str,
        password: Option<&SecretString>,
    ) -> Result<PrivateKeyDer<'static>, TlsError> {
        let password = password.ok_or_else(|| self.error(NO_PASSWORD))?;
        let mut lines = section.lines().take_while(|line| !line.starts_with("-----"));
        let dek_info = lines.next().unwrap_or_default();
        let ciphertext = BASE64_STANDARD
            .decode(String::from_iter(lines))
            .map_err(|_| self.error("its PEM is malformed"))?;
        match dek_info::decrypt(dek_info, &ciphertext, password.expose_secret())
            .map(TryInto::try_into)
        {
            Ok(Ok(key)) => Ok(key),
            Ok(Err(_)) | Err(Undecrypted::WrongPassword) => Err(self.error(WRONG_PASSWORD)),
            Err(Undecrypted::UnknownCipher) => Err(self.error(UNKNOWN_CIPHER)),
        }
    }

    fn read(&self) -> Result<Zeroizing<Vec<u8>>, TlsError> {
        let bytes = a2a_files::read_pem_or_der(self.path).map_err(|problems| {
            self.error(problems.into_iter().map(|problem| problem.message).collect::<String>())
        })?;
        Ok(Zeroizing::new(bytes))
    }

    pub(super) fn error(&self, reason: impl fmt::Display) -> TlsError {
        TlsError::File { path: self.path.into(), role: self.role, reason: reason.to_string() }
    }
}

fn is_der(bytes: &[u8]) -> bool {
    bytes.first() == Some(&DER_SEQUENCE) && memchr::memmem::find(bytes, b"-----BEGIN").is_none()
}

const DER_SEQUENCE: u8 = 0x30;
const ENCRYPTED_BEGIN: &str = "-----BEGIN ENCRYPTED PRIVATE KEY-----";
const ENCRYPTED_END: &str = "-----END ENCRYPTED PRIVATE KEY-----";
const NO_PASSWORD: &str = "it is encrypted, and no password was given";
const WRONG_PASSWORD: &str = "the password does not decrypt it";
const UNKNOWN_CIPHER: &str =
    "its cipher is not supported; convert it with `openssl pkcs8 -topk8 -v2 aes-256-cbc`";
