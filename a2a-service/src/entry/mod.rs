//! The service's HTTP side: both entries, the probes, and routes that others mount.

mod custom;
mod failure;

use std::sync::Arc;

use a2a_spec::A2aError;
use a2a_transport::A2aService;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{StatusCode, Uri};
use serde_json::json;
use tower_service::Service;

use self::failure::Failure;
use crate::channel::ChannelTable;
use crate::conversations::Conversations;

/// Where the standard entry is.
pub(crate) const STANDARD_PATH: &str = "/a2a";

pub(crate) struct Entries {
    pub(crate) name: String,
    pub(crate) standard: A2aService,
    pub(crate) channels: ChannelTable,
    pub(crate) conversations: Arc<Conversations>,
}

impl Entries {
    /// `mounted` and the metrics need authentication, as the entries do. The probes do not.
    pub(crate) fn router(self, mounted: Router) -> Router {
        let entries = Arc::new(self);
        let guarded = Router::new().route("/metrics", get(metrics)).with_state(entries.clone());
        let guarded =
            guarded.merge(mounted).route_layer(from_fn_with_state(entries.clone(), guard));
        Router::new()
            .route("/health", get(health))
            .route("/ready", get(ready))
            .fallback(enter)
            .with_state(entries)
            .merge(guarded)
    }

    fn turn_away(&self, error: A2aError) -> Response {
        let challenge = self.standard.error_response(&error).headers_mut().remove(WWW_AUTHENTICATE);
        (AppendHeaders(challenge.map(|value| (WWW_AUTHENTICATE, value))), Failure::from(error))
            .into_response()
    }
}

async fn enter(State(entries): State<Arc<Entries>>, request: Request) -> Response {
    if !custom::serves(&entries, request.uri().path()) {
        return entries.standard.clone().call(request).await.into_response();
    }
    // Boxed, or every standard request would carry this far larger future.
    Box::pin(enter_custom(&entries, request)).await
}

async fn enter_custom(entries: &Arc<Entries>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    match entries.standard.call_context(&head).await {
        Ok(call) => custom::serve(entries, call, head, body).await.into_response(),
        Err(error) => entries.turn_away(error),
    }
}

async fn guard(State(entries): State<Arc<Entries>>, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    match entries.standard.call_context(&head).await {
        Ok(call) => call.caller.clone().and_then(|caller| head.extensions.insert(caller)),
        Err(error) => return entries.turn_away(error),
    };
    next.run(Request::from_parts(head, body)).await
}

async fn health(State(entries): State<Arc<Entries>>, uri: Uri) -> Response {
    match query_pairs(&uri).filter(|(name, _)| name == "success").last() {
        Some((_, echo)) => Json(echo).into_response(),
        None => Json(json!({ "status": "healthy", "service": entries.name })).into_response(),
    }
}

async fn ready(State(entries): State<Arc<Entries>>) -> Result<Response, Failure> {
    let unready = |error: A2aError| {
        Failure::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", error.message())
    };
    entries.conversations.server.ready().await.map_err(unready)?;
    Ok(Json(json!({ "status": "ready" })).into_response())
}

async fn metrics(State(entries): State<Arc<Entries>>) -> Result<Response, Failure> {
    let Conversations { shared, server, .. } = &*entries.conversations;
    let text = shared.metrics.render(server.running_turns()).map_err(A2aError::internal)?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
        .into_response())
}

fn query_pairs(uri: &Uri) -> impl Iterator<Item = (String, String)> {
    form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned()
}
