//! The center clients against a server that follows a script.

mod orchestration;
mod registry;

use std::collections::VecDeque;
use std::sync::Arc;

use axum::Router;
use http::StatusCode;
use http::request::Parts;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use workflow_engine::centers::BaseUrl;

struct Center {
    base: BaseUrl,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Center {
    /// Gives `answers` in turn, under the prefix `/front`.
    async fn start(answers: &[(u16, &str)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let base = format!("http://{}/front/", listener.local_addr().expect("an address"));
        let answers =
            VecDeque::from_iter(answers.iter().map(|(code, body)| (*code, body.to_string())));
        let (answers, requests) = (Arc::new(Mutex::new(answers)), Arc::<Mutex<Vec<_>>>::default());
        let seen = Arc::clone(&requests);
        let answer = async move |head: Parts, body: String| {
            let token =
                head.headers.get("authorization").map_or("-", |it| it.to_str().expect("text"));
            seen.lock().push(format!("{} {} {token} {body}", head.method, head.uri).trim().into());
            let (code, body) = answers.lock().pop_front().unwrap_or((599, String::new()));
            (StatusCode::from_u16(code).expect("a status"), [("location", "/moved")], body)
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        Self { base: base.parse().expect("a URL"), requests }
    }

    /// Each request as its method, target, `Authorization` and body.
    fn requests(&self) -> Vec<String> {
        self.requests.lock().clone()
    }
}
