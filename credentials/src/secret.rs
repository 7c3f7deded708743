//! Encrypted values: `enc:<iv>:<ciphertext>`, AES-256-GCM in base64.

use std::fmt;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use secrecy::SecretString;
use secrecy::zeroize::Zeroizing;

/// The key of `enc:` values.
#[derive(Clone)]
pub struct SecretKey(Zeroizing<[u8; KEY_BYTES]>);

impl SecretKey {
    /// The environment variable that holds the key when none is given.
    pub const VARIABLE: &str = "A2AT_CRED_KEY";

    /// A new random key.
    pub fn generate() -> Result<Self, SecretError> {
        Ok(Self(Zeroizing::new(random()?)))
    }

    /// Reads exactly 64 hex digits, in either case.
    pub fn from_hex(digits: &str) -> Result<Self, SecretError> {
        let mut key = Zeroizing::new([0; KEY_BYTES]);
        hex::decode_to_slice(digits.trim(), &mut *key).map_err(|_| SecretError::MalformedKey)?;
        Ok(Self(key))
    }

    /// The key in [`VARIABLE`](Self::VARIABLE), unless that is unset or blank.
    pub fn from_env() -> Result<Option<Self>, SecretError> {
        let digits = std::env::var_os(Self::VARIABLE).unwrap_or_default();
        let digits = digits.to_str().ok_or(SecretError::MalformedKey)?;
        (!digits.trim().is_empty()).then(|| Self::from_hex(digits)).transpose()
    }

    /// The key as 64 hex digits.
    pub fn to_hex(&self) -> SecretString {
        hex::encode(self.0.as_slice()).into()
    }

    /// The `enc:` value of `plaintext`, different each time.
    pub fn encrypt(&self, plaintext: &str) -> Result<String, SecretError> {
        let iv: [u8; NONCE_LEN] = random()?;
        let mut sealed = plaintext.as_bytes().to_vec();
        self.cipher()?
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(iv), Aad::empty(), &mut sealed)
            .map_err(|_| SecretError::Cipher)?;
        Ok(format!("{PREFIX}{}:{}", BASE64_STANDARD.encode(iv), BASE64_STANDARD.encode(sealed)))
    }

    /// The plaintext of an `enc:` value.
    pub fn decrypt(&self, value: &str) -> Result<SecretString, SecretError> {
        let (iv, mut sealed) = split(value).ok_or(SecretError::MalformedValue)?;
        let plaintext = self
            .cipher()?
            .open_in_place(iv, Aad::empty(), &mut sealed)
            .map_err(|_| SecretError::DoesNotDecrypt)?;
        Ok(str::from_utf8(plaintext).map_err(|_| SecretError::NotText)?.into())
    }

    fn cipher(&self) -> Result<LessSafeKey, SecretError> {
        let key = UnboundKey::new(&AES_256_GCM, &*self.0).map_err(|_| SecretError::Cipher)?;
        Ok(LessSafeKey::new(key))
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretKey").finish_non_exhaustive()
    }
}

/// Decrypts an `enc:` value with `key`, or else with the environment's. Other values are returned
/// as they are, and need no key.
pub fn reveal(value: &str, key: Option<&SecretKey>) -> Result<SecretString, SecretError> {
    match key {
        _ if !value.starts_with(PREFIX) => Ok(value.into()),
        Some(key) => key.decrypt(value),
        None => SecretKey::from_env()?.ok_or(SecretError::NoKey)?.decrypt(value),
    }
}

/// Why a value could not be encrypted or decrypted. It never quotes the key or the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SecretError {
    /// No key was given, and the environment has none.
    #[error("there is no encryption key: set {}", SecretKey::VARIABLE)]
    NoKey,
    /// The key has the wrong length or letters.
    #[error("the encryption key ({}) must be exactly 64 hex digits", SecretKey::VARIABLE)]
    MalformedKey,
    /// The value has the wrong shape.
    #[error("an encrypted value must be `enc:<iv>:<ciphertext>` in base64, with a 12-byte IV")]
    MalformedValue,
    /// The authentication tag does not match.
    #[error("the value does not decrypt: it was made with another key, or has been changed")]
    DoesNotDecrypt,
    /// The plaintext is not UTF-8.
    #[error("the value decrypts to something other than text")]
    NotText,
    /// The cryptography library failed.
    #[error("the system's cipher or source of randomness failed")]
    Cipher,
}

fn split(value: &str) -> Option<(Nonce, Zeroizing<Vec<u8>>)> {
    let (iv, sealed) = value.strip_prefix(PREFIX)?.trim_end().split_once(':')?;
    let iv = Nonce::try_assume_unique_for_key(&BASE64_STANDARD.decode(iv).ok()?).ok()?;
    Some((iv, Zeroizing::new(BASE64_STANDARD.decode(sealed).ok()?)))
}

fn random<const N: usize>() -> Result<[u8; N], SecretError> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| SecretError::Cipher)?;
    Ok(bytes)
}

const PREFIX: &str = "enc:";
const KEY_BYTES: usize = 32;
