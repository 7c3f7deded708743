//! A gRPC proxy in front of the server, which ends TLS and turns calls away.

use std::sync::Arc;

use a2a_transport::net::ServerTls;
use a2a_transport::{Listener, Serving};
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::HeaderMap;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;

pub(super) const UNAVAILABLE: &str = "14";
pub(super) const PERMISSION_DENIED: &str = "7";

/// Passes calls on to `server`, unless `refuse` gives a status for their method and headers.
pub(super) async fn front(
    server: &str,
    tls: Option<ServerTls>,
    refuse: impl Fn(&str, &HeaderMap) -> Option<&'static str> + Send + Sync + 'static,
) -> Serving {
    let client = Client::builder(TokioExecutor::new()).http2_only(true).build_http();
    let (server, refuse) = (server.to_owned(), Arc::new(refuse));
    let proxy = axum::Router::new().fallback(async move |mut call: Request| {
        let path = call.uri().path().to_owned();
        if let Some(status) = refuse(path.rsplit('/').next().unwrap_or_default(), call.headers()) {
            return refusal(status);
        }
        *call.uri_mut() = format!("http://{server}{path}").parse().expect("a URL");
        client.request(call).await.map_or_else(|_| refusal(UNAVAILABLE), |it| it.into_response())
    });
    let listener = tls.into_iter().fold(Listener::builder(), |listener, tls| listener.tls(tls));
    listener.bind(([127, 0, 0, 1], 0).into()).await.expect("a port").spawn(proxy)
}

fn refusal(status: &'static str) -> Response {
    let message = ("grpc-message", "refused-by-the-front");
    [("content-type", "application/grpc"), ("grpc-status", status), message].into_response()
}
