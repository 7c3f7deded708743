//! X.509 version 1 certificates, which `openssl x509 -req` issued by default before OpenSSL 3.2.
//!
//! One says the same as a version 3 certificate without extensions, which webpki reads. So webpki
//! is shown the certificate with a version field, and makes all its checks on that. Only the
//! issuer's signature is checked over the bytes as they were signed.

use std::sync::{Arc, LazyLock};

use pkcs8::der::{AnyRef, Decode, Encode, Reader, SliceReader, Tag};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, SignatureVerificationAlgorithm,
};

/// The certificate in the form that webpki reads. Verify its chain with [`provider`].
pub(super) fn readable<'a>(certificate: &'a CertificateDer<'_>) -> CertificateDer<'a> {
    with_version(certificate).map_or_else(|| certificate.as_ref().into(), Into::into)
}

/// Our provider, whose chain verification knows what [`readable`] has added.
pub(super) fn provider() -> Arc<CryptoProvider> {
    static WRAPPERS: LazyLock<Vec<AsSigned>> = LazyLock::new(|| {
        let algorithms = super::provider().signature_verification_algorithms;
        algorithms.all.iter().copied().map(AsSigned).collect()
    });
    static ALGORITHMS: LazyLock<Vec<&dyn SignatureVerificationAlgorithm>> =
        LazyLock::new(|| WRAPPERS.iter().map(|wrapper| wrapper as _).collect());

    let mut provider = Arc::unwrap_or_clone(super::provider());
    provider.signature_verification_algorithms.all = &ALGORITHMS;
    Arc::new(provider)
}

#[derive(Debug)]
struct AsSigned(&'static dyn SignatureVerificationAlgorithm);

impl SignatureVerificationAlgorithm for AsSigned {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        self.0.verify_signature(public_key, message, signature).or_else(|invalid| {
            let signed = without_version(message).ok_or(invalid)?;
            self.0.verify_signature(public_key, &signed, signature)
        })
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.0.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.0.signature_alg_id()
    }
}

/// `None` unless it is a version 1 certificate.
fn with_version(certificate: &[u8]) -> Option<Vec<u8>> {
    let mut parts = SliceReader::new(content(certificate)?).ok()?;
    let fields = content(parts.tlv_bytes().ok()?).filter(|fields| are_version_1(fields))?;
    let signature = parts.read_slice(parts.remaining_len()).ok()?;
    sequence(&[&sequence(&[VERSION_3, fields].concat())?, signature].concat())
}

/// The signed part of a version 1 certificate, from that of its readable form.
fn without_version(signed_part: &[u8]) -> Option<Vec<u8>> {
    sequence(content(signed_part)?.strip_prefix(VERSION_3).filter(|fields| are_version_1(fields))?)
}

/// The serial number, algorithm, issuer, validity, subject and key, and nothing else.
fn are_version_1(fields: &[u8]) -> bool {
    super::elements(fields).count() == 6 && fields.first() == Some(&DER_INTEGER)
}

fn content(sequence: &[u8]) -> Option<&[u8]> {
    let value = AnyRef::from_der(sequence).ok()?;
    (value.header().tag() == Tag::Sequence).then(|| value.value())
}

fn sequence(content: &[u8]) -> Option<Vec<u8>> {
    AnyRef::new(Tag::Sequence, content).ok()?.to_der().ok()
}

const DER_INTEGER: u8 = 0x02;
/// `[0] INTEGER 2`.
const VERSION_3: &[u8] = &[0xa0, 0x03, 0x02, 0x01, 0x02];
