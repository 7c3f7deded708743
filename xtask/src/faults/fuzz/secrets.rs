//! Credentials, keys, certificates and revocation lists.

use a2a_transport::net::{Identity, TlsPolicy};
use credentials::center::BaseUrl;
use credentials::server::{CallerSecrets, JwtKeys};
use credentials::{Credentials, SecretKey};
use rcgen::{
    CertificateParams, CertificateRevocationListParams, CertifiedIssuer, KeyIdMethod, KeyPair,
    date_time_ymd,
};

use super::Target;

pub(super) fn targets() -> anyhow::Result<Vec<Target>> {
    let key = SecretKey::generate()?;
    let encrypted = key.encrypt("密码")?;
    let credentials = CREDENTIALS.replace("SECRET", &encrypted);
    let same_key = key.clone();

    let issuer = CertifiedIssuer::self_signed(CertificateParams::default(), KeyPair::generate()?)?;
    let list = CertificateRevocationListParams {
        this_update: date_time_ymd(2020, 1, 1),
        next_update: date_time_ymd(2100, 1, 1),
        crl_number: 1.into(),
        issuing_distribution_point: None,
        revoked_certs: Vec::new(),
        key_identifier_method: KeyIdMethod::Sha256,
    };
    let list = list.signed_by(&issuer)?;
    let identity = tempfile::NamedTempFile::new()?;
    std::fs::write(&identity, issuer.pem() + &issuer.key().serialize_pem())?;
    let identity = std::rc::Rc::new(identity);
    let same_identity = identity.clone();

    Ok(vec![
        Target::of_text("encrypted value", [encrypted], move |_, it| Ok(key.decrypt(it).is_ok())),
        Target::of_file("credentials", [credentials], move |path| {
            Credentials::load(path, Some(&same_key))
        })?,
        Target::of_file("caller secrets", ["ann: abc\n运维: 007"], |path| {
            CallerSecrets::load(path, None)
        })?,
        Target::of_file("jwt keys", [JWK_SET.into(), issuer.key().public_key_pem()], |path| {
            JwtKeys::load(path)
        })?,
        Target::of_text("center url", ["https://center.example:5000/api/orchestrate/"], |_, it| {
            Ok(it.parse::<BaseUrl>().is_ok())
        }),
        Target::of_file(
            "certificate",
            [issuer.der().to_vec(), issuer.pem().into()],
            move |path| {
                TlsPolicy::trusted_ca(path).and(Identity::from_files(path, identity.path(), None))
            },
        )?,
        Target::of_file(
            "private key",
            [issuer.key().serialize_der(), issuer.key().serialize_pem().into()],
            move |path| Identity::from_files(same_identity.path(), path, Some(&"pw".into())),
        )?,
        Target::of_file("revocation list", [list.der().to_vec(), list.pem()?.into()], |path| {
            TlsPolicy::strict().with_crls(path)
        })?,
    ])
}

const CREDENTIALS: &str = r#"profiles:
  nms:
    login: { login_url: "https://a.example/", username: ann, password: "SECRET", token_ttl: 90 }
    oauth: { token_url: "http://[::1]/", client_id: i, client_secret: s, client_auth: body }
agents:
  A:
    profile: nms
    overrides:
      login: { request_fields: { a: [1, null] }, method: put, auth_header: X-A }
      key: { api_key: k }
"#;
const JWK_SET: &str = r#"{"keys": [{"kty": "RSA", "kid": "1", "use": "sig", "n": "3q2-7w", "e": "AQAB"},
    {"kty": "OKP", "crv": "Ed25519", "key_ops": ["verify"], "x": "wf3RHChL_GsvOvUAPDXMHWZBsPyjE50yjOYHufo-i0k"}]}"#;
