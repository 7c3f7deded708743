//! What the listener knows about a request and the service cannot see.

use std::net::Ipv4Addr;

use http::HeaderMap;
use http::header::HOST;

/// The request came over TLS.
#[derive(Clone, Copy)]
pub(crate) struct Encrypted;

/// The request reached a loopback socket in plain text, under a name that anyone could own.
///
/// Either a proxy passed it on, or a web page has pointed its own name at this machine so that
/// the browser takes the service for part of that page (DNS rebinding).
#[derive(Clone)]
pub(crate) struct ForeignName;

impl ForeignName {
    pub(super) fn of(headers: &HeaderMap) -> Option<Self> {
        let name = host_name(headers)?;
        let (_, top_level) = name.rsplit_once('.')?;
        let is_local =
            top_level.eq_ignore_ascii_case("localhost") || name.parse::<Ipv4Addr>().is_ok();
        (!is_local).then_some(Self)
    }
}

/// `Host` without its port. Of an IPv6 address nothing is left that could pass for a domain.
pub(crate) fn host_name(headers: &HeaderMap) -> Option<&str> {
    Some(headers.get(HOST)?.to_str().ok()?.split(':').next()?.trim_end_matches('.'))
}
