//! Keeps the credentials of a request out of what a peer says about it.

use a2a_spec::{MASK, is_sensitive_name};
use http::{HeaderMap, HeaderName, HeaderValue};

/// The credentials in a request's headers, which a peer may quote back.
#[derive(Clone, Debug, Default)]
pub struct SentSecrets(Vec<HeaderValue>);

impl SentSecrets {
    /// The values that are [marked sensitive](HeaderValue::set_sensitive) or have a sensitive name.
    pub fn of(headers: &HeaderMap) -> Self {
        let secrets = headers.iter().filter(|(name, value)| is_secret(name, value));
        let mut values = Vec::from_iter(secrets.map(|(_, value)| value.clone()));
        values.iter_mut().for_each(|value| value.set_sensitive(true));
        Self(values)
    }

    /// Whether the request had no credentials.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `text` with each credential masked, with or without a `Bearer ` or `name=` before it.
    pub fn mask(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for value in &self.0 {
            let value = String::from_utf8_lossy(value.as_bytes());
            let word = value.split_whitespace().next_back().unwrap_or_default();
            let bare = word.trim_end_matches('=').split_once('=').map_or(word, |(_, bare)| bare);
            for secret in [word, bare].into_iter().filter(|secret| secret.len() >= MIN_LENGTH) {
                text = text.replace(secret, MASK);
            }
        }
        text
    }
}

pub(super) fn is_secret(name: &HeaderName, value: &HeaderValue) -> bool {
    value.is_sensitive() || is_sensitive_name(name.as_str())
}

/// Masking anything shorter would garble other text.
const MIN_LENGTH: usize = 4;
