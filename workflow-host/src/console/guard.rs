//! Who is let in, from where, and what the browser may do with the reply.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{A2aError, Caller, ErrorKind};
use a2a_transport::MAX_MESSAGE_BYTES;
use a2a_transport::auth::Authenticator;
use a2a_transport::net::read_request;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};
use http::header::{HOST, ORIGIN, WWW_AUTHENTICATE};
use http::request::Parts;
use http::uri::Authority;
use http::{StatusCode, Uri};
use workflow_engine::Runs;

use super::{ApiError, Console, Shared};

/// Whoever made a request, with the runs that exist for them.
#[derive(Clone)]
pub(super) struct Visitor {
    pub(super) caller: Option<Caller>,
    pub(super) runs: Runs,
}

pub(super) async fn protect(State(console): Shared, request: Request, next: Next) -> Response {
    let public = console.public_url.as_ref().and_then(Uri::authority);
    let admitted = own_host(&request, public).and_then(|host| same_origin(&request, &host, public));
    let response = match admitted {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    (SECURITY_HEADERS, response).into_response()
}

/// Also reads the body, within the size and the time that every request has.
pub(super) async fn authenticate(State(console): Shared, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let caller = match &console.authenticator {
        Some(authenticator) => match authenticator.authenticate(&head).await {
            Ok(caller) => Some(caller),
            Err(error) => return turn_away(&**authenticator, &error),
        },
        None => None,
    };
    let all = console.live.runs();
    let runs = if console.all_callers { all.clone() } else { all.for_caller(caller.clone()) };
    head.extensions.insert(Visitor { caller, runs });
    match read_request(body, MAX_MESSAGE_BYTES).await {
        Ok(body) => next.run(Request::from_parts(head, body.into())).await,
        Err(error) if error.kind() == ErrorKind::RequestTooLarge => {
            ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "bad_request", error).into_response()
        }
        Err(error) => ApiError::bad_request(error).into_response(),
    }
}

/// Ends once `request` would no longer be let in as `caller`, as when its token has expired.
pub(super) async fn lapse(console: Arc<Console>, request: Parts, caller: Option<Caller>) {
    let Some(authenticator) = &console.authenticator else { return std::future::pending().await };
    loop {
        tokio::time::sleep(RECHECK).await;
        if authenticator.authenticate(&request).await.ok() != caller {
            return;
        }
    }
}

/// Any page can point its own name at this server, and would then count as the console's origin.
fn own_host(request: &Request, public: Option<&Authority>) -> Result<Authority, ApiError> {
    let in_header = || Authority::try_from(request.headers().get(HOST)?.as_bytes()).ok();
    let host = request.uri().authority().cloned().or_else(in_header);
    let host = host.ok_or_else(|| ApiError::bad_request("the request names no host"))?;
    let name = host.host();
    if name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || public.is_some_and(|public| public.host().eq_ignore_ascii_case(name))
    {
        return Ok(host);
    }
    let message = format!("to be reached as {name:.255}, the console needs it as its public URL");
    Err(ApiError::new(StatusCode::FORBIDDEN, "foreign_host", message))
}

/// Browsers send at least one of these headers with a write. Other programs send neither.
fn same_origin(
    request: &Request,
    host: &Authority,
    public: Option<&Authority>,
) -> Result<(), ApiError> {
    let headers = request.headers();
    let is_own = match (headers.get("sec-fetch-site"), headers.get(ORIGIN)) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => Uri::try_from(origin.as_bytes()).is_ok_and(|origin| {
            origin.scheme().is_some() && [Some(host), public].contains(&origin.authority())
        }),
        (None, None) => true,
    };
    if is_own || request.method().is_safe() {
        return Ok(());
    }
    Err(ApiError::new(StatusCode::FORBIDDEN, "cross_site", "another site may not change runs"))
}

fn turn_away(authenticator: &dyn Authenticator, error: &A2aError) -> Response {
    match error.kind() {
        ErrorKind::Unauthenticated => {
            let mut refusal =
                ApiError::new(StatusCode::UNAUTHORIZED, "unauthenticated", "authentication failed");
            // These words are meant for the caller, and redacting would garble "bearer token".
            refusal.message = error.message().into();
            refusal.schemes = authenticator.schemes().into_iter().map(|named| named.1).collect();
            let challenge = authenticator.challenge().map(|value| (WWW_AUTHENTICATE, value));
            (AppendHeaders(challenge), refusal).into_response()
        }
        ErrorKind::PermissionDenied => {
            ApiError::new(StatusCode::FORBIDDEN, "forbidden", error.message()).into_response()
        }
        _ => ApiError::unavailable(error.message()).into_response(),
    }
}

const RECHECK: Duration = Duration::from_secs(10);

const SECURITY_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];
