//! Signatures on cards: JWS with a detached payload, which is the card in canonical JSON
//! (RFC 8785) without its signatures.
//!
//! The Python and JavaScript SDKs also drop every empty string, list and object from the payload.
//! Where that makes a difference, a card is signed in both forms, and either form is accepted.
//! Our signature over the weaker form says so in its header and is only for those SDKs: here, a
//! card signed by us needs the full one.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::jwk::{Jwk, JwkSet, KeyAlgorithm, KeyOperations, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, EncodingKey, crypto};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::proto_json::is_default;
use crate::{AgentCard, AgentCardSignature, Json, JsonError};

/// Signs cards with one private key.
#[derive(Clone)]
pub struct CardSigner {
    header: Header,
    algorithm: Algorithm,
    key: EncodingKey,
}

impl CardSigner {
    /// Signs with a PKCS #8 key in PEM, which verifiers will look up by `key_id`.
    pub fn from_pem(
        key_id: impl Into<String>,
        algorithm: Algorithm,
        private_key: &[u8],
    ) -> Result<Self, SignatureError> {
        let key = match algorithm.jose().family() {
            AlgorithmFamily::Ec => EncodingKey::from_ec_pem(private_key),
            AlgorithmFamily::Ed => EncodingKey::from_ed_pem(private_key),
            _ => EncodingKey::from_rsa_pem(private_key),
        };
        let key = key.map_err(invalid_key)?;
        // Only signing shows whether the key suits the algorithm.
        crypto::sign(b"", &key, algorithm.jose()).map_err(invalid_key)?;
        let header = Header {
            alg: algorithm.to_string(),
            kid: key_id.into(),
            typ: Some("JOSE".into()),
            ..Header::default()
        };
        Ok(Self { header, algorithm, key })
    }

    /// Adds signatures to `card`, beside those it has. Any later change to it voids them.
    pub fn sign(&self, card: &mut AgentCard) -> Result<(), SignatureError> {
        for (form, payload) in payloads(card)?.iter().enumerate() {
            let header = Header { without_empty_values: form > 0, ..self.header.clone() };
            let protected = URL_SAFE_NO_PAD.encode(Json::encode(&header)?.get());
            let input = format!("{protected}.{payload}");
            let signature = crypto::sign(input.as_bytes(), &self.key, self.algorithm.jose());
            card.signatures.push(AgentCardSignature {
                protected,
                signature: signature.map_err(invalid_key)?,
                ..AgentCardSignature::default()
            });
        }
        Ok(())
    }

    /// The public key as a JSON Web Key Set. An Ed25519 key must be in version 1 of PKCS #8, which
    /// is what OpenSSL writes.
    pub fn key_set(&self) -> Result<Json, SignatureError> {
        let mut key =
            Jwk::from_encoding_key(&self.key, self.algorithm.jose()).map_err(invalid_key)?;
        key.common.key_id = Some(self.header.kid.clone());
        key.common.public_key_use = Some(PublicKeyUse::Signature);
        Ok(Json::encode(&JwkSet { keys: vec![key] })?)
    }
}

/// Leaves out the key.
impl fmt::Debug for CardSigner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CardSigner").field("header", &self.header).finish_non_exhaustive()
    }
}

/// Checks cards against the public keys that it was given.
///
/// It never fetches the key set that a signature points to, since whoever forges a card chooses
/// that address too. To revoke a key, build a verifier without it.
#[derive(Clone, Debug)]
pub struct CardVerifier {
    keys: Vec<TrustedKey>,
}

impl CardVerifier {
    /// How many signatures a card may carry.
    pub const MAX_SIGNATURES: usize = 32;

    /// Trusts the public signing keys of a JSON Web Key Set that have a `kid`.
    pub fn from_key_set(key_set: &str) -> Result<Self, SignatureError> {
        let key_set: JwkSet = serde_json::from_str(key_set).map_err(invalid_key)?;
        let keys: Vec<_> = key_set.keys.iter().filter_map(TrustedKey::from_jwk).collect();
        if keys.is_empty() {
            return Err(invalid_key("the key set has no public signing key with a `kid`"));
        }
        Ok(Self { keys })
    }

    /// Trusts one public key in PEM.
    pub fn from_pem(
        key_id: impl Into<String>,
        algorithm: Algorithm,
        public_key: &[u8],
    ) -> Result<Self, SignatureError> {
        let key = match algorithm.jose().family() {
            AlgorithmFamily::Ec => DecodingKey::from_ec_pem(public_key),
            AlgorithmFamily::Ed => DecodingKey::from_ed_pem(public_key),
            _ => DecodingKey::from_rsa_pem(public_key),
        };
        let (key, algorithm) = (key.map_err(invalid_key)?, Some(algorithm.jose().into()));
        Ok(Self { keys: vec![TrustedKey { id: key_id.into(), algorithm, key }] })
    }

    /// Succeeds if one of the card's signatures was made by a trusted key over the card as it is.
    pub fn verify(&self, card: &AgentCard) -> Result<Verified, SignatureError> {
        match card.signatures.len() {
            0 => return Err(SignatureError::Unsigned),
            count if count > Self::MAX_SIGNATURES => return Err(SignatureError::TooMany(count)),
            _ => {}
        }
        let mut failure = SignatureError::Untrusted;
        for (form, payload) in payloads(card)?.iter().enumerate() {
            for signature in &card.signatures {
                let Some(header) = Header::read(&signature.protected) else { continue };
                let input = format!("{}.{payload}", signature.protected);
                for key in self.keys.iter().filter(|key| key.id == header.kid) {
                    if key.signed(&header, &input, &signature.signature) {
                        return Ok(Verified { key_id: header.kid, covers_empty_values: form == 0 });
                    }
                    failure = SignatureError::Mismatch(key.id.clone());
                }
            }
        }
        Err(failure)
    }
}

/// What a good signature proves.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verified {
    /// The key that made it.
    pub key_id: String,
    /// False if it matches the card only without its empty values. Those are then unproved, and
    /// they include security requirements without scopes and bare mutual TLS schemes.
    pub covers_empty_values: bool,
}

/// Why a card could not be signed or is not trusted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SignatureError {
    /// The key cannot be read, or does not suit the algorithm.
    #[error("unusable key: {0}")]
    InvalidKey(String),
    /// The name is not that of an [`Algorithm`].
    #[error("{0:?} is not a supported public-key signature algorithm")]
    UnknownAlgorithm(String),
    /// The card holds a value that canonical JSON cannot express.
    #[error("the card has no canonical form: {0}")]
    NotCanonical(#[from] JsonError),
    /// The card has no signature.
    #[error("the card is not signed")]
    Unsigned,
    /// The card has more than [`CardVerifier::MAX_SIGNATURES`].
    #[error("the card has {0} signatures, over the limit of {max}", max = CardVerifier::MAX_SIGNATURES)]
    TooMany(usize),
    /// No signature names a trusted key.
    #[error("the card is not signed by a trusted key")]
    Untrusted,
    /// A signature names this trusted key, but the card was changed or the key did not make it.
    #[error("the signature of key {0:?} does not match the card")]
    Mismatch(String),
}

macro_rules! algorithms {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// A JWS algorithm with a public key. With a shared secret, every verifier could sign.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Algorithm {
            $($(#[$doc])* $name,)*
        }

        impl Algorithm {
            fn jose(self) -> jsonwebtoken::Algorithm {
                match self { $(Self::$name => jsonwebtoken::Algorithm::$name,)* }
            }
        }

        impl FromStr for Algorithm {
            type Err = SignatureError;

            fn from_str(name: &str) -> Result<Self, SignatureError> {
                match name {
                    $(stringify!($name) => Ok(Self::$name),)*
                    _ => Err(SignatureError::UnknownAlgorithm(name.into())),
                }
            }
        }
    };
}

algorithms! {
    /// ECDSA on P-256.
    ES256,
    /// ECDSA on P-384.
    ES384,
    /// RSA PKCS #1 with SHA-256.
    RS256,
    /// RSA PKCS #1 with SHA-384.
    RS384,
    /// RSA PKCS #1 with SHA-512.
    RS512,
    /// RSA-PSS with SHA-256.
    PS256,
    /// RSA-PSS with SHA-384.
    PS384,
    /// RSA-PSS with SHA-512.
    PS512,
    /// Ed25519.
    EdDSA,
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Clone, Debug)]
struct TrustedKey {
    id: String,
    /// The only algorithm that the key may be used with, if its owner named one.
    algorithm: Option<KeyAlgorithm>,
    key: DecodingKey,
}

impl TrustedKey {
    fn from_jwk(jwk: &Jwk) -> Option<Self> {
        let common = &jwk.common;
        let key = DecodingKey::from_jwk(jwk).ok()?;
        let usable = key.family() != AlgorithmFamily::Hmac
            && common.public_key_use.as_ref().is_none_or(|it| *it == PublicKeyUse::Signature)
            && common.key_operations.as_ref().is_none_or(|it| it.contains(&KeyOperations::Verify));
        usable.then_some(Self { id: common.key_id.clone()?, algorithm: common.key_algorithm, key })
    }

    fn signed(&self, header: &Header, input: &str, signature: &str) -> bool {
        let Ok(algorithm) = header.alg.parse().map(Algorithm::jose) else { return false };
        !header.without_empty_values
            && algorithm.family() == self.key.family()
            && self.algorithm.is_none_or(|only| only == algorithm.into())
            && crypto::verify(signature, input.as_bytes(), &self.key, algorithm).unwrap_or(false)
    }
}

/// The protected header of a signature.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Header {
    alg: String,
    kid: String,
    typ: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    jku: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    crit: Option<Vec<String>>,
    /// Marks the weaker of two signatures, so that removing the other proves nothing.
    #[serde(default, rename = "withoutEmptyValues", skip_serializing_if = "is_default")]
    without_empty_values: bool,
}

impl Header {
    /// `None` for a header that is malformed, or has critical extensions: we know of none.
    fn read(protected: &str) -> Option<Self> {
        let header: Self = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(protected).ok()?).ok()?;
        header.crit.is_none().then_some(header)
    }
}

/// What is signed, in base64url: the specified form, then the one without empty values if it differs.
fn payloads(card: &AgentCard) -> Result<Vec<String>, JsonError> {
    let encode = |card: &Value| {
        serde_json_canonicalizer::to_vec(card).map(|json| URL_SAFE_NO_PAD.encode(json))
    };
    let mut card = serde_json::to_value(AgentCard { signatures: Vec::new(), ..card.clone() })?;
    let specified = encode(&card)?;
    drop_empty_values(&mut card);
    let mut payloads = vec![specified, encode(&card)?];
    payloads.dedup();
    Ok(payloads)
}

/// Returns whether anything is left of `value`.
fn drop_empty_values(value: &mut Value) -> bool {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| drop_empty_values(member));
            !members.is_empty()
        }
        Value::Array(items) => {
            items.retain_mut(drop_empty_values);
            !items.is_empty()
        }
        Value::String(text) => !text.is_empty(),
        Value::Null => false,
        Value::Bool(_) | Value::Number(_) => true,
    }
}

fn invalid_key(cause: impl fmt::Display) -> SignatureError {
    SignatureError::InvalidKey(cause.to_string())
}
