//! An agent's card as callers get it.

use std::hash::{DefaultHasher, Hasher};

use a2a_spec::{A2aError, AgentCard, AgentInterface, Binding, Dialect, ErrorKind};
use http::header::{
    CACHE_CONTROL, CONTENT_TYPE, ETAG, HOST, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED, VARY,
};
use http::request::Parts;
use http::uri::{Authority, Scheme};
use http::{HeaderMap, Response, StatusCode, Uri};

use super::call::stated_version;
use super::site::{Hosted, Site};
use crate::auth::declare_security;
use crate::listener::marks::Encrypted;
use crate::{Body, failure, headers};

pub(super) fn serve(site: &Site, agent: &Hosted, head: &Parts) -> Response<Body> {
    respond(site, agent, head).unwrap_or_else(|error| failure::response(&error))
}

fn respond(site: &Site, agent: &Hosted, head: &Parts) -> Result<Response<Body>, A2aError> {
    let encrypted = head.extensions.get::<Encrypted>().is_some();
    let mut card = agent.card.clone();
    complete(site, agent, &public_url(site, &head.uri, &head.headers, encrypted)?, &mut card);
    // Strict readers of 1.0 refuse the keys of 0.3, whose clients state no version.
    let stated = stated_version(&head.uri, &head.headers).and_then(|it| Dialect::from_version(&it));
    let json = serde_json::to_vec(&stated.unwrap_or(Dialect::V03).wire(&card))
        .map_err(A2aError::internal)?;

    let mut hasher = DefaultHasher::new();
    hasher.write(&json);
    let etag = format!("\"{:016x}\"", hasher.finish());
    let modified = httpdate::fmt_http_date(site.started);
    let response = Response::builder()
        .header(CACHE_CONTROL, "max-age=300")
        .header(VARY, headers::VERSION)
        .header(ETAG, &etag)
        .header(LAST_MODIFIED, &modified);
    if is_unchanged(&head.headers, &etag, &modified) {
        response.status(StatusCode::NOT_MODIFIED).body(Body::empty())
    } else {
        response.header(CONTENT_TYPE, "application/json").body(json.into())
    }
    .map_err(A2aError::internal)
}

fn is_unchanged(headers: &HeaderMap, etag: &str, modified: &str) -> bool {
    match headers.get(IF_NONE_MATCH).and_then(|tags| tags.to_str().ok()) {
        Some(tags) => {
            let mut tags = tags.split(',').map(|tag| tag.trim().trim_start_matches("W/"));
            tags.any(|tag| tag == etag || tag == "*")
        }
        None => headers.get(IF_MODIFIED_SINCE).is_some_and(|since| since == modified),
    }
}

/// Where callers reach the root of the service.
pub(super) fn public_url(
    site: &Site,
    uri: &Uri,
    headers: &HeaderMap,
    encrypted: bool,
) -> Result<String, A2aError> {
    if let Some(url) = &site.settings.public_url {
        return Ok(url.clone());
    }
    let in_header = || Authority::try_from(headers.get(HOST)?.as_bytes()).ok();
    let host = uri.authority().cloned().or_else(in_header).filter(|it| !it.as_str().contains('@'));
    let host =
        host.ok_or_else(|| A2aError::new(ErrorKind::InvalidRequest, "`Host` is required"))?;
    let scheme = if encrypted || uri.scheme() == Some(&Scheme::HTTPS) { "https" } else { "http" };
    Ok(format!("{scheme}://{host}"))
}

/// Adds what only the service knows: where the agent listens and how callers authenticate.
pub(super) fn complete(site: &Site, agent: &Hosted, public_url: &str, card: &mut AgentCard) {
    if !card.signatures.is_empty() {
        return;
    }
    if let Some(authenticator) = &site.settings.authenticator {
        declare_security(&**authenticator, card);
    }
    if !card.supported_interfaces.is_empty() {
        return;
    }
    let path = Some(&agent.path).filter(|path| !path.is_empty());
    let url = path.map_or(public_url.into(), |path| format!("{public_url}/{path}"));
    for &binding in &site.settings.bindings {
        card.supported_interfaces.push(match binding {
            Binding::JsonRpc | Binding::Rest => AgentInterface::new(binding, &url),
            Binding::Grpc => AgentInterface {
                tenant: path.cloned(),
                ..AgentInterface::new(binding, grpc_address(public_url))
            },
        });
    }
    if site.serves_v03() {
        card.supported_interfaces.push(AgentInterface {
            protocol_version: Dialect::V03.version().into(),
            ..AgentInterface::new(Binding::JsonRpc, url)
        });
    }
}

/// `host:port` as the protocol has it, with a scheme only where it has to say "TLS".
fn grpc_address(public_url: &str) -> String {
    let uri = public_url.parse::<Uri>().unwrap_or_default();
    let host = uri.host().unwrap_or_default();
    if uri.scheme() == Some(&Scheme::HTTPS) {
        format!("https://{host}:{}", uri.port_u16().unwrap_or(443))
    } else {
        format!("{host}:{}", uri.port_u16().unwrap_or(80))
    }
}
