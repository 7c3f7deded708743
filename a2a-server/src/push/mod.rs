//! Webhooks: which are accepted, and how they are stored.

mod courier;
mod post;

use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{A2aError, Dialect, TaskPushNotificationConfig, Text};
use a2a_transport::net::{HttpClient, TlsPolicy, is_public_address};
use credentials::SecretKey;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use url::{Host, Url};
use uuid::Uuid;

pub(crate) use self::courier::Courier;
use crate::store::Webhook;

/// How a server posts its tasks' events to the webhooks that callers register.
///
/// Each webhook gets its events in order, and never holds up the task. Redirects are not followed,
/// and only public addresses are called unless others are allowed here.
#[derive(Clone, Debug)]
#[must_use]
pub struct Push {
    allows_private: bool,
    allowed_hosts: Vec<String>,
    key: Option<Arc<SecretKey>>,
    any_address: HttpClient,
    public_only: HttpClient,
    attempts: u32,
    first_pause: Duration,
    patience: Duration,
    max_behind: usize,
}

impl Push {
    /// Public addresses only, five attempts for each event, and credentials stored as they come.
    pub fn new() -> Self {
        Self {
            allows_private: false,
            allowed_hosts: Vec::new(),
            key: None,
            any_address: HttpClient::new(),
            public_only: HttpClient::builder().public_addresses_only().build(),
            attempts: 5,
            first_pause: Duration::from_secs(1),
            patience: Duration::from_hours(1),
            max_behind: 100_000,
        }
    }

    /// Lets callers make the server post to loopback and to any private network that it can reach.
    pub fn allow_private_addresses(self) -> Self {
        Self { allows_private: true, ..self }
    }

    /// Allows webhooks whose URL has exactly this host, wherever it resolves to.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.allowed_hosts.push(host.into());
        self
    }

    /// Encrypts webhooks, with their URLs and credentials, before they reach the store.
    pub fn encrypt_with(self, key: SecretKey) -> Self {
        Self { key: Some(Arc::new(key)), ..self }
    }

    /// Sets how the webhooks' certificates are verified.
    pub fn tls(self, policy: TlsPolicy) -> Self {
        let client = HttpClient::builder().tls(policy);
        let public_only = client.clone().public_addresses_only().build();
        Self { any_address: client.build(), public_only, ..self }
    }

    /// Tries each event this often, with pauses that double from `first_pause` up to a minute.
    pub fn attempts(self, attempts: u32, first_pause: Duration) -> Self {
        Self { attempts, first_pause, ..self }
    }

    /// Sets how long the whole task is still offered to a webhook that has failed all its
    /// [attempts](Self::attempts) at it. The default is an hour.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Sets how many webhooks may be owed something at once. The default is 100,000. Half of them
    /// may be [waited for](Self::patience).
    pub fn max_behind(self, max_behind: usize) -> Self {
        Self { max_behind, ..self }
    }

    /// Checks `config`, gives it an id if it has none, and returns it in the form that is stored.
    pub(crate) fn register(
        &self,
        config: &mut TaskPushNotificationConfig,
        dialect: Dialect,
    ) -> Result<Webhook, A2aError> {
        // Clients repeat their webhook with every message, and must not get each event twice.
        let from_url = || Uuid::new_v5(&Uuid::NAMESPACE_URL, config.url.as_bytes()).to_string();
        let id: Text = config.id.clone().unwrap_or_else(|| from_url().into());
        config.id = Some(id.clone());
        let registration = Registration { config: config.clone(), dialect };
        let text = serde_json::to_string(&registration).map_err(A2aError::internal)?;
        if text.len() > MAX_CONFIG_BYTES {
            let problem = format!("is over {MAX_CONFIG_BYTES} bytes");
            return Err(A2aError::invalid_field("taskPushNotificationConfig", problem));
        }
        let url = post::url(config)?;
        let headers = post::headers(config, dialect)?;
        if !self.trusts(&url) && is_plainly_private(&url) {
            return Err(A2aError::invalid_field("url", "is not a public address"));
        }
        let uri =
            url.as_str().parse().map_err(|_| A2aError::invalid_field("url", "is not valid"))?;
        self.client_for(&url).plain_hosts().check_headers(&uri, &headers).map_err(|error| {
            A2aError::invalid_field("url", format!("the server {}", error.message()))
        })?;
        let sealed = match &self.key {
            Some(key) => key.encrypt(&text).map_err(A2aError::internal)?,
            None => text,
        };
        Ok(Webhook { id, sealed: sealed.into() })
    }

    pub(crate) fn unseal(&self, webhook: &Webhook) -> Result<Registration, A2aError> {
        let text = credentials::reveal(&webhook.sealed, self.key.as_deref());
        // serde's errors quote what they could not read.
        serde_json::from_str(text.map_err(A2aError::internal)?.expose_secret())
            .map_err(|_| A2aError::internal("a stored webhook is unreadable"))
    }

    fn client_for(&self, url: &Url) -> &HttpClient {
        if self.trusts(url) { &self.any_address } else { &self.public_only }
    }

    fn trusts(&self, url: &Url) -> bool {
        let is_host = |allowed: &String| {
            let bare = |host: &str| host.trim_matches(['[', ']']).to_ascii_lowercase();
            url.host_str().is_some_and(|host| bare(host) == bare(allowed))
        };
        self.allows_private || self.allowed_hosts.iter().any(is_host)
    }
}

impl Default for Push {
    fn default() -> Self {
        Self::new()
    }
}

/// What a [`Webhook`] holds.
#[derive(Serialize, Deserialize)]
pub(crate) struct Registration {
    pub(crate) config: TaskPushNotificationConfig,
    /// In which the events are posted.
    dialect: Dialect,
}

/// Spares the caller a silent failure. Other names are checked when they are resolved.
fn is_plainly_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => !is_public_address(address.into()),
        Some(Host::Ipv6(address)) => !is_public_address(address.into()),
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        None => true,
    }
}

const MAX_CONFIG_BYTES: usize = 16 << 10;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_hosts_are_recognised_in_every_spelling() {
        let is_private = |host| is_plainly_private(&format!("http://{host}/").parse().unwrap());
        let private = [
            "127.0.0.1",
            "0x7f.1",
            "2130706433",
            "10.1.2.3",
            "169.254.0.1",
            "[::1]",
            "[::ffff:192.168.0.1]",
            "[fd00::1]",
            "LOCALHOST",
            "app.localhost.",
        ];
        for host in private {
            assert!(is_private(host), "{host}");
        }
        for host in ["example.com", "localhost.example.com", "93.184.216.34"] {
            assert!(!is_private(host), "{host}");
        }
    }
}
