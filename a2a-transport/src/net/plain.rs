//! Keeps credentials off connections without TLS.

use a2a_spec::{A2aError, Delivery, ErrorKind};
use http::{HeaderMap, Uri};

use super::public::{host, is_loopback_host};
use super::secrets::is_secret;

/// The hosts, besides loopback, that may be sent credentials over plain HTTP. The default is none.
#[derive(Clone, Debug, Default)]
pub struct PlainHosts(Vec<String>);

impl PlainHosts {
    /// The environment variable that [lists](Self::and) them.
    pub const VARIABLE: &str = "A2AT_ALLOW_PLAIN_HTTP";

    /// Those in [`VARIABLE`](Self::VARIABLE).
    pub fn from_env() -> Self {
        Self::default().and(&std::env::var(Self::VARIABLE).unwrap_or_default())
    }

    /// Adds host names or addresses, separated by commas and without ports. `*` is any host.
    #[must_use]
    pub fn and(mut self, list: &str) -> Self {
        let hosts = list.split(',').map(|host| host.trim().trim_matches(['[', ']']));
        self.0.extend(hosts.filter(|host| !host.is_empty()).map(str::to_owned));
        self
    }

    /// Fails if a secret must not be sent to `url`.
    pub fn check(&self, url: &Uri) -> Result<(), A2aError> {
        if self.allows(url) {
            return Ok(());
        }
        let host = host(url);
        let message = format!(
            "will not send credentials to {host} over plain HTTP; use https, or set {}={host} if \
             the network is trusted",
            Self::VARIABLE
        );
        Err(A2aError::new(ErrorKind::InvalidRequest, message).with_delivery(Delivery::NotSent))
    }

    /// Fails if one of `headers` is a [secret](super::SentSecrets::of) that must not go to `url`.
    pub fn check_headers(&self, url: &Uri, headers: &HeaderMap) -> Result<(), A2aError> {
        let has_secret = || headers.iter().any(|(name, value)| is_secret(name, value));
        if !self.allows(url) && has_secret() { self.check(url) } else { Ok(()) }
    }

    fn allows(&self, url: &Uri) -> bool {
        let is_listed = |listed: &String| listed == "*" || listed.eq_ignore_ascii_case(host(url));
        url.scheme_str() == Some("https") || is_loopback_host(url) || self.0.iter().any(is_listed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_needs_tls_or_loopback_or_a_listed_host() {
        for (list, url, is_allowed) in [
            ("", "https://a.example", true),
            ("", "http://LOCALHOST:1", true),
            ("", "http://127.0.0.2", true),
            ("", "http://[::1]:1", true),
            ("", "http://a.example:443", false),
            ("", "http://localhost.a.example", false),
            (" , ", "http://10.0.0.1", false),
            ("b.example, A.example", "http://a.example:8080/x", true),
            ("a.example", "http://b.a.example", false),
            ("fd00::1", "http://[fd00::1]:1", true),
            ("[fd00::1]", "http://[fd00::1]", true),
            ("*", "http://10.0.0.1", true),
        ] {
            let verdict = PlainHosts::default().and(list).check(&url.parse().unwrap());
            assert_eq!(verdict.is_ok(), is_allowed, "{url} under `{list}`");
        }
    }
}
