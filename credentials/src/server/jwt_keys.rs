//! The keys that may sign a caller's token.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use a2a_files::{Document, Node, Problem, Problems, read_pem_or_der};
use a2a_spec::{A2aError, Delivery, ErrorKind};
use a2a_transport::net::{HttpClient, is_loopback_host};
use bytes::Bytes;
use http::{Request, Uri};
use jsonwebtoken::jwk::{Jwk, KeyOperations, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

use crate::CredentialsError;
use crate::cache::{Cache, Lease};

/// The keys that may sign a caller's token. A token never chooses where they come from.
pub struct JwtKeys(Origin);

enum Origin {
    Fixed(Keys),
    Published(Box<Published>),
}

type Keys = Arc<[Key]>;

impl JwtKeys {
    /// Reads a file that holds an RSA, EC or Ed25519 public key in PEM, or a JWK set.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, CredentialsError> {
        let (name, bytes) = (path.as_ref().display().to_string(), read_pem_or_der(path)?);
        let keys = match str::from_utf8(&bytes).ok().filter(|text| text.contains("-----BEGIN ")) {
            Some(pem) => Self::from_text(pem),
            None => {
                let set = Document::parse(&name, bytes)?;
                refuse_damaged_keys(&set)?;
                read_set(set.root().json().as_bytes()).map(|keys| Self(Origin::Fixed(keys)))
            }
        };
        keys.map_err(|error| Problem::new("bad_value", error.to_string()).in_file(&name).into())
    }

    /// An RSA, EC or Ed25519 public key in PEM, or a JWK set.
    pub fn from_text(text: &str) -> Result<Self, JwtKeyError> {
        if text.trim_start().starts_with('{') {
            return Ok(Self(Origin::Fixed(read_set(text.as_bytes())?)));
        }
        let pem = text.as_bytes();
        let key = DecodingKey::from_rsa_pem(pem)
            .or_else(|_| DecodingKey::from_ec_pem(pem))
            .or_else(|_| DecodingKey::from_ed_pem(pem));
        key.ok().filter(|_| !text.contains("PRIVATE KEY")).map(Self::only).ok_or(JwtKeyError::NoKey)
    }

    /// A secret of at least 32 bytes that is shared with the issuer.
    pub fn from_secret(secret: &SecretString) -> Result<Self, JwtKeyError> {
        let secret = secret.expose_secret().as_bytes();
        let key =
            DecodingKey::from_secret(secret).ok().filter(|_| secret.len() >= MIN_SECRET_BYTES);
        key.map(Self::only).ok_or(JwtKeyError::ShortSecret)
    }

    /// The JWK set at `url`. It is fetched now, every 10 minutes, and at most every 30 s when a
    /// token names a key that it lacks. If the issuer is down, the last set serves for a day.
    pub async fn from_url(url: Uri, http: HttpClient) -> Result<Self, JwtKeyError> {
        if url.scheme_str() != Some("https") && !is_loopback_host(&url) {
            return Err(JwtKeyError::Fetch("the URL must be an https:// one".into()));
        }
        let keys = fetch(&http, &url).await?;
        let (last_good, cache) = (Mutex::new((keys.clone(), Instant::now())), Cache::new());
        cache.get(async || Published::lease(keys, REFRESH)).await;
        Ok(Self(Origin::Published(Box::new(Published { url, http, cache, last_good }))))
    }

    pub(super) async fn current(&self, wanted: Option<&str>) -> Result<Keys, A2aError> {
        match &self.0 {
            Origin::Fixed(keys) => Ok(Arc::clone(keys)),
            Origin::Published(published) => published.current(wanted).await,
        }
    }

    fn only(key: DecodingKey) -> Self {
        Self(Origin::Fixed(Arc::new([Key { key, id: None, algorithm: None }])))
    }
}

impl fmt::Debug for JwtKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JwtKeys").finish_non_exhaustive()
    }
}

/// Why there are no keys to verify tokens with.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JwtKeyError {
    /// Nothing usable was found.
    #[error("expected an RSA, EC or Ed25519 public key in PEM, or a JWK set that holds one")]
    NoKey,
    /// The shared secret could be guessed.
    #[error("a JWT secret must have at least {MIN_SECRET_BYTES} bytes")]
    ShortSecret,
    /// The published set could not be read.
    #[error("cannot fetch the JWK set: {0}")]
    Fetch(String),
}

pub(super) struct Key {
    pub(super) key: DecodingKey,
    id: Option<String>,
    algorithm: Option<String>,
}

impl Key {
    /// The family must match, or a public key could be passed off as a shared secret.
    pub(super) fn may_verify(&self, header: &Header) -> bool {
        self.key.family() == header.alg.family()
            && self.algorithm.as_ref().is_none_or(|name| name.parse().ok() == Some(header.alg))
            && (self.id.is_none() || header.kid.is_none() || self.id == header.kid)
    }
}

struct Published {
    url: Uri,
    http: HttpClient,
    /// The keys, and when the issuer was last asked.
    cache: Cache<(Keys, Instant)>,
    last_good: Mutex<(Keys, Instant)>,
}

impl Published {
    async fn current(&self, wanted: Option<&str>) -> Result<Keys, A2aError> {
        let lacks =
            |keys: &Keys| wanted.is_some() && !keys.iter().any(|it| it.id.as_deref() == wanted);
        self.cache.forget_if(|(keys, asked)| lacks(keys) && asked.elapsed() >= MIN_PAUSE);
        // An issuer that hangs holds up the one caller who asks it, and not all the others.
        if self.cache.is_fetching()
            && let Some(keys) = self.last_usable().filter(|keys| !lacks(keys))
        {
            return Ok(keys);
        }
        let (keys, _) = self.cache.get(|| self.refresh()).await;
        if keys.is_empty() {
            let error = A2aError::new(ErrorKind::Unavailable, "tokens cannot be verified just now");
            return Err(error.with_delivery(Delivery::Refused));
        }
        Ok(keys)
    }

    async fn refresh(&self) -> Lease<(Keys, Instant)> {
        match fetch(&self.http, &self.url).await {
            Ok(keys) => {
                *self.last_good.lock() = (Arc::clone(&keys), Instant::now());
                Self::lease(keys, REFRESH)
            }
            Err(error) => {
                tracing::warn!("{error}");
                Self::lease(self.last_usable().unwrap_or_default(), MIN_PAUSE)
            }
        }
    }

    fn last_usable(&self) -> Option<Keys> {
        let (keys, fetched) = &*self.last_good.lock();
        (fetched.elapsed() < MAX_STALE).then(|| Arc::clone(keys))
    }

    fn lease(keys: Keys, lifetime: Duration) -> Lease<(Keys, Instant)> {
        Lease { value: (keys, Instant::now()), until: Instant::now() + lifetime }
    }
}

async fn fetch(http: &HttpClient, url: &Uri) -> Result<Keys, JwtKeyError> {
    let mut request = Request::new(Bytes::new());
    *request.uri_mut() = url.clone();
    let reply =
        http.fetch(request, MAX_SET_BYTES, Some((Instant::now() + TIMEOUT).into_std())).await;
    match reply.map_err(|error| JwtKeyError::Fetch(error.to_string()))? {
        reply if reply.status().is_success() => read_set(reply.body()),
        reply => Err(JwtKeyError::Fetch(format!("HTTP {}", reply.status()))),
    }
}

/// The public signing keys of a set. Sets hold other keys too, which are passed over.
fn read_set(json: &[u8]) -> Result<Keys, JwtKeyError> {
    let set: Value = serde_json::from_slice(json).map_err(|_| JwtKeyError::NoKey)?;
    let read = |member: &Value| {
        let (jwk, key) = read_key(member)?;
        let signs = jwk.common.public_key_use.is_none_or(|it| it == PublicKeyUse::Signature)
            && jwk.common.key_operations.is_none_or(|it| it.contains(&KeyOperations::Verify));
        let algorithm = member["alg"].as_str().map(Into::into);
        (signs && key.family() != AlgorithmFamily::Hmac).then_some(Key {
            key,
            id: jwk.common.key_id,
            algorithm,
        })
    };
    let keys: Keys = set["keys"].as_array().into_iter().flatten().filter_map(read).collect();
    if keys.is_empty() { Err(JwtKeyError::NoKey) } else { Ok(keys) }
}

fn read_key(member: &Value) -> Option<(Jwk, DecodingKey)> {
    let jwk = Jwk::deserialize(member).ok()?;
    DecodingKey::from_jwk(&jwk).ok().map(|key| (jwk, key))
}

/// Passing over a key that a person has mistyped would lock its callers out without a word.
fn refuse_damaged_keys(set: &Document) -> Result<(), Problems> {
    let is_damaged = |key: &Node<'_>| {
        let key: Value = serde_json::from_str(key.json()).unwrap_or_default();
        let is_known = matches!(
            (key["kty"].as_str(), key["crv"].as_str()),
            (Some("RSA"), _) | (_, Some("P-256" | "P-384" | "Ed25519"))
        );
        is_known && read_key(&key).is_none()
    };
    let damaged = set.root().get("keys").into_iter().flat_map(Node::items).filter(is_damaged);
    let complaint = "a member of this key is missing, or is not unpadded base64url";
    damaged.map(|key| key.problem("bad_value", complaint)).collect::<Problems>().or(())
}

const MIN_SECRET_BYTES: usize = 32;
const MAX_SET_BYTES: usize = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(10);
const REFRESH: Duration = Duration::from_mins(10);
const MIN_PAUSE: Duration = Duration::from_secs(30);
const MAX_STALE: Duration = Duration::from_hours(24);
