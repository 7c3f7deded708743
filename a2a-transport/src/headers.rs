//! The headers that carry a call's context, on every binding.

use a2a_spec::Dialect;
use http::HeaderName;

pub(crate) const VERSION: HeaderName = HeaderName::from_static("a2a-version");
pub(crate) const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");
pub(crate) const TRACESTATE: HeaderName = HeaderName::from_static("tracestate");

/// The header that lists extension URIs.
pub(crate) const fn extensions(dialect: Dialect) -> HeaderName {
    match dialect {
        Dialect::V1 => const { HeaderName::from_static("a2a-extensions") },
        Dialect::V03 => const { HeaderName::from_static(a2a_spec::v03::EXTENSIONS_HEADER) },
    }
}
