//! A local agent in another process: one POST for each run, answered with server-sent events.

use std::time::{Duration, Instant};

use a2a_transport::net::HttpClient;
use a2a_transport::{MAX_MESSAGE_BYTES, sse};
use futures_util::StreamExt;
use http::header::{ACCEPT, CONTENT_TYPE};
use tokio::time::timeout;

use super::{Events, Invocation, LocalAgent};
use crate::config::HttpUrl;

#[derive(Clone)]
pub(crate) struct ProcessAgent {
    pub(crate) url: HttpUrl,
    pub(crate) http: HttpClient,
    pub(crate) idle_timeout: Duration,
}

impl LocalAgent for ProcessAgent {
    fn run(&self, invocation: Invocation) -> Events {
        let Self { url, http, idle_timeout } = self.clone();
        Box::pin(async_stream::try_stream! {
            let request = http::Request::post(url.as_str())
                .header(CONTENT_TYPE, "application/json")
                .header(ACCEPT, "text/event-stream")
                .header("traceparent", invocation.trace.to_string())
                .body(serde_json::to_vec(&invocation)?.into())?;
            let response = http.send(request, Some(Instant::now() + idle_timeout)).await?;
            let status = response.status();
            if !status.is_success() || !sse::is_event_stream(response.headers()) {
                Err(format!("the agent answered {status} without an event stream"))?;
            }
            let mut frames = sse::Reader::new(response.into_body(), MAX_MESSAGE_BYTES);
            while let Some(frame) = timeout(idle_timeout, frames.next()).await? {
                match frame?.data.trim_ascii() {
                    b"[DONE]" => break,
                    b"" => {}
                    event => yield serde_json::from_slice(event)?,
                }
            }
        })
    }
}
