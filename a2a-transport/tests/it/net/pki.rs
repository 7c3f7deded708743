//! Certificates made on the spot.

use std::cell::Cell;
use std::path::PathBuf;

use a2a_transport::net::{Identity, TlsPolicy};
use pkcs8::der::asn1::BitStringRef;
use pkcs8::der::{AnyRef, Decode, Encode, Tag};
use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, CertifiedIssuer, DnType,
    IsCa, KeyIdMethod, KeyPair, RevokedCertParams, SigningKey, date_time_ymd,
};
use tempfile::TempDir;

/// A root, and an intermediate that issues the certificates.
pub(super) struct Pki {
    pub(super) root: Authority,
    pub(super) intermediate: Authority,
    folder: TempDir,
    files: Cell<u32>,
}

type Authority = CertifiedIssuer<'static, KeyPair>;

pub(super) const INTERMEDIATE_SERIAL: u64 = 2;

impl Pki {
    pub(super) fn new() -> Self {
        Self::of(authority("root", 1), authority("intermediate", INTERMEDIATE_SERIAL))
    }

    pub(super) fn of(root: CertificateParams, intermediate: CertificateParams) -> Self {
        let root = CertifiedIssuer::self_signed(root, key()).expect("a root");
        let intermediate = CertifiedIssuer::signed_by(intermediate, key(), &root).expect("a CA");
        Self { root, intermediate, folder: TempDir::new().expect("a folder"), files: Cell::new(0) }
    }

    pub(super) fn ca_file(&self) -> PathBuf {
        self.file(self.root.pem())
    }

    pub(super) fn policy(&self) -> TlsPolicy {
        TlsPolicy::trusted_ca(self.ca_file()).expect("a policy")
    }

    pub(super) fn chain_file(&self, params: &CertificateParams, key: &KeyPair) -> PathBuf {
        let leaf = params.signed_by(key, &self.intermediate).expect("a certificate");
        self.file(leaf.pem() + &self.intermediate.pem())
    }

    pub(super) fn identity(&self, params: &CertificateParams) -> Identity {
        let key = key();
        Identity::from_files(self.chain_file(params, &key), self.file(key.serialize_pem()), None)
            .expect("an identity")
    }

    /// An identity as `openssl x509 -req` issues it: version 1, so with no alternative names.
    pub(super) fn version_1_identity(&self, params: &CertificateParams) -> Identity {
        let sequence = |parts: &[Vec<u8>]| {
            AnyRef::new(Tag::Sequence, &parts.concat()).and_then(|it| it.to_der()).expect("DER")
        };
        let parts = |der: &[u8]| -> Vec<Vec<u8>> {
            let parts = Vec::<AnyRef<'_>>::from_der(der).expect("a sequence");
            parts.iter().map(|part| part.to_der().expect("DER")).collect()
        };
        let key = key();
        let whole = parts(params.signed_by(&key, &self.intermediate).expect("a certificate").der());
        let signed = sequence(&parts(&whole[0])[1..7]);
        let signature = self.intermediate.key().sign(&signed).expect("a signature");
        let signature = BitStringRef::from_bytes(&signature).and_then(|it| it.to_der());
        let leaf = sequence(&[signed, whole[1].clone(), signature.expect("DER")]);
        let chain = pem::encode(&pem::Pem::new("CERTIFICATE", leaf)) + &self.intermediate.pem();
        Identity::from_files(self.file(chain), self.file(key.serialize_pem()), None)
            .expect("an identity")
    }

    pub(super) fn file(&self, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(self.files.replace(self.files.get() + 1).to_string());
        std::fs::write(&path, content).expect("a file");
        path
    }
}

pub(super) fn key() -> KeyPair {
    KeyPair::generate().expect("a key")
}

pub(super) fn leaf(name: &str, serial: u64) -> CertificateParams {
    let mut params = CertificateParams::new([name.into()]).expect("a name");
    params.distinguished_name.push(DnType::CommonName, name);
    params.serial_number = Some(serial.into());
    params
}

pub(super) fn authority(name: &str, serial: u64) -> CertificateParams {
    let mut params = leaf(name, serial);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
}

pub(super) fn expired(mut params: CertificateParams) -> CertificateParams {
    params.not_after = date_time_ymd(2001, 1, 1);
    params
}

/// A revocation list in PEM.
pub(super) fn revoke(issuer: &Authority, serial: u64) -> String {
    revoke_until(issuer, serial, 2100)
}

pub(super) fn revoke_until(issuer: &Authority, serial: u64, year: i32) -> String {
    let revoked = RevokedCertParams {
        serial_number: serial.into(),
        revocation_time: date_time_ymd(2020, 1, 1),
        reason_code: None,
        invalidity_date: None,
    };
    let list = CertificateRevocationListParams {
        this_update: date_time_ymd(2020, 1, 1),
        next_update: date_time_ymd(year, 1, 1),
        crl_number: serial.into(),
        issuing_distribution_point: None,
        revoked_certs: vec![revoked],
        key_identifier_method: KeyIdMethod::Sha256,
    };
    list.signed_by(issuer).and_then(|list| list.pem()).expect("a list")
}
