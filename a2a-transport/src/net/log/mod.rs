//! The protocol log: what crosses the wire, with credentials masked.

mod pretty;
mod response;

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};

use a2a_spec::{A2aError, MASK, redact};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, Request};
pub(super) use response::ResponseLog;
use tracing::{Level, Span};

use super::secrets::{SentSecrets, is_secret};

/// How the protocol log looks.
///
/// The log is the `tracing` target [`TARGET`](Self::TARGET) at debug level, and costs one check a
/// request while that is off. Entries carry the fields of the span in which the call was made.
/// Credentials are always masked, as are header values that are
/// [marked sensitive](http::HeaderValue::set_sensitive).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProtocolLog {
    /// Indents JSON and gives each header a line.
    pub pretty: bool,
    /// Shows bodies.
    pub include_body: bool,
    /// The most that is shown of one body or event. Less than 256 counts as 256.
    pub max_body_chars: usize,
}

impl ProtocolLog {
    /// The `tracing` target of the entries.
    pub const TARGET: &str = "PROTOCOL";

    /// Reads `WORKFLOW_ENGINE_PROTOCOL_PRETTY`, `…_INCLUDE_BODY` and `…_MAX_BODY_CHARS`.
    pub fn from_env() -> Self {
        Self::from_settings(|name| std::env::var(format!("WORKFLOW_ENGINE_PROTOCOL_{name}")).ok())
    }

    /// Whether anything listens to the log.
    pub(crate) fn is_enabled() -> bool {
        tracing::enabled!(target: ProtocolLog::TARGET, Level::DEBUG)
    }

    fn from_settings(setting: impl Fn(&str) -> Option<String>) -> Self {
        let flag = |name| setting(name).is_none_or(|text| text.trim().eq_ignore_ascii_case("true"));
        let limit = setting("MAX_BODY_CHARS").and_then(|text| text.trim().parse().ok());
        Self {
            pretty: flag("PRETTY"),
            include_body: flag("INCLUDE_BODY"),
            max_body_chars: limit.unwrap_or(DEFAULT_LIMIT),
        }
    }

    /// Logs `request`, if the log is on.
    pub(super) fn request(self, request: &Request<Bytes>) -> Option<Box<Exchange>> {
        static REQUESTS: AtomicU64 = AtomicU64::new(1);
        if !Self::is_enabled() {
            return None;
        }
        let logged = request.extensions().get::<LoggedBody>();
        let exchange = Exchange {
            settings: self,
            id: REQUESTS.fetch_add(1, Ordering::Relaxed),
            call: format!("{} {}", request.method(), request.uri()),
            span: Span::current(),
            is_login: matches!(logged, Some(LoggedBody::Secret)),
            secrets: SentSecrets::of(request.headers()),
        };
        let body = match logged {
            Some(LoggedBody::View(json)) => exchange.body(json.as_bytes(), pretty::json),
            _ if is_grpc(request.headers()) => String::new(),
            _ => exchange.body(request.body(), pretty::json),
        };
        exchange.write(Level::DEBUG, "request", &(exchange.headers(request.headers()) + &body));
        Some(Box::new(exchange))
    }

    fn limit(self) -> usize {
        self.max_body_chars.max(MIN_LIMIT)
    }
}

impl Default for ProtocolLog {
    fn default() -> Self {
        Self { pretty: true, include_body: true, max_body_chars: DEFAULT_LIMIT }
    }
}

/// In a request's extensions, says what the protocol log shows in place of the body.
#[derive(Clone, Debug)]
pub enum LoggedBody {
    /// Nothing, of the request or of its response: this is a login. It also [needs TLS](super::PlainHosts).
    Secret,
    /// This JSON view of a binary body.
    View(String),
}

/// One request and what comes of it.
pub(super) struct Exchange {
    settings: ProtocolLog,
    id: u64,
    call: String,
    span: Span,
    is_login: bool,
    secrets: SentSecrets,
}

impl Exchange {
    pub(super) fn response(self, head: &http::response::Parts) -> ResponseLog {
        ResponseLog::start(self, head)
    }

    pub(super) fn failure(&self, error: &A2aError) {
        self.write(Level::DEBUG, "failure", &format!("\n{}", self.mask(error.message())));
    }

    fn write(&self, level: Level, direction: &str, detail: &str) {
        let entry =
            format!("[{direction}] requestId={} {}{detail}", self.id, self.mask(&self.call));
        // A peer's text must not drive the terminal.
        let entry =
            entry.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}");
        let _within = self.span.enter();
        if level == Level::TRACE {
            tracing::trace!(target: ProtocolLog::TARGET, "{entry}");
        } else {
            tracing::debug!(target: ProtocolLog::TARGET, "{entry}");
        }
    }

    fn headers(&self, headers: &HeaderMap) -> String {
        let lines = Vec::from_iter(headers.iter().map(|(name, value)| {
            // A login may answer with the token in a header of any name.
            if is_secret(name, value) || (self.is_login && name != CONTENT_TYPE) {
                format!("{name}: {MASK}")
            } else {
                format!("{name}: {}", self.mask(&String::from_utf8_lossy(value.as_bytes())))
            }
        }));
        match (lines.is_empty(), self.settings.pretty) {
            (true, _) => String::new(),
            (false, true) => format!("\n{}", lines.join("\n")),
            (false, false) => format!("\n{}", lines.join(", ")),
        }
    }

    /// A body or an event on lines of its own. `prettify` gives up past the length it is given.
    fn body(&self, bytes: &[u8], prettify: fn(&str, usize) -> Option<Cow<'_, str>>) -> String {
        let limit = self.settings.limit();
        if bytes.is_empty() {
            return String::new();
        } else if !self.settings.include_body {
            return "\n(body logging disabled)".into();
        } else if self.is_login {
            return "\n(login body not logged)".into();
        } else if bytes.len() > limit {
            return "\n(body/frame dropped: capacity exceeded)".into();
        }
        let text = self.mask(&String::from_utf8_lossy(bytes).replace("\r\n", "\n"));
        if let Some((cut, _)) = text.char_indices().nth(limit) {
            return format!("\n{}\n(body truncated)", &text[..cut]);
        }
        match self.settings.pretty.then(|| prettify(&text, limit)) {
            None => format!("\n{text}"),
            Some(Some(pretty)) => format!("\n{pretty}"),
            Some(None) => format!("\n{text}\n(pretty skipped: display capacity exceeded)"),
        }
    }

    fn mask(&self, text: &str) -> String {
        self.secrets.mask(&redact(text))
    }
}

fn is_grpc(headers: &HeaderMap) -> bool {
    has_content_type(headers, "application/grpc")
}

fn has_content_type(headers: &HeaderMap, prefix: &str) -> bool {
    let start = headers.get(CONTENT_TYPE).and_then(|value| value.as_bytes().get(..prefix.len()));
    start.is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

const DEFAULT_LIMIT: usize = 100_000;
const MIN_LIMIT: usize = 256;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_flag_is_true_only_if_it_says_so() {
        assert_eq!(ProtocolLog::from_settings(|_| None), ProtocolLog::default());
        assert_eq!(ProtocolLog::from_settings(|_| Some("TRUE".into())), ProtocolLog::default());
        let ones = ProtocolLog::from_settings(|_| Some("1".into()));
        assert_eq!((ones.pretty, ones.include_body, ones.limit()), (false, false, 256));
    }
}
