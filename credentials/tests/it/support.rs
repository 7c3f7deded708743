//! A server that records what it is asked.

use std::sync::Arc;

use a2a_transport::auth::Authenticator;
use axum::Router;
use http::request::Parts;
use http::{Request, StatusCode};
use parking_lot::Mutex;
use tokio::net::TcpListener;

pub(crate) struct Recorder {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<(Parts, String)>>>,
}

impl Recorder {
    /// `answer` gets the number of the request, from 1, and gives a status and a body.
    pub(crate) async fn start(
        answer: impl Fn(usize) -> (u16, String) + Clone + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&requests);
        let app = Router::new().fallback(async move |head: Parts, body: String| {
            let mut seen = seen.lock();
            seen.push((head, body));
            let (status, body) = answer(seen.len());
            (StatusCode::from_u16(status).expect("a status"), [("location", "/moved")], body)
        });
        tokio::spawn(axum::serve(listener, app).into_future());
        Self { url, requests }
    }

    pub(crate) async fn always(status: u16, body: &str) -> Self {
        let body = body.to_owned();
        Self::start(move |_| (status, body.clone())).await
    }

    pub(crate) fn requests(&self) -> Vec<(Parts, String)> {
        self.requests.lock().clone()
    }
}

/// Moves the clock on, and leaves it running for the sockets.
pub(crate) async fn skip(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(std::time::Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

/// The caller's name, or why a request with this header is turned away.
pub(crate) async fn verdict(authenticator: &dyn Authenticator, name: &str, value: &str) -> String {
    let request = Request::builder().header(name, value).body(()).expect("a request");
    match authenticator.authenticate(&request.into_parts().0).await {
        Ok(caller) => caller.to_string(),
        Err(error) => format!("{}: {error}", error.kind().http_status()),
    }
}

pub(crate) const KEY: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

/// `Admin@123` under [`KEY`].
pub(crate) const ENCRYPTED: &str = "enc:jjWGMH9kzD71RbPn:4GMAzRFUrqaa52kUGC7ZWlL6GXQ+1X6GCQ==";
