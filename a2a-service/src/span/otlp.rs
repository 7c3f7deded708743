//! Sends spans to an OpenTelemetry collector, as OTLP JSON over HTTP.

use std::time::{Duration, Instant};

use a2a_spec::Json;
use a2a_transport::net::HttpClient;
use futures_util::future::BoxFuture;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};
use secrecy::ExposeSecret;
use tokio::sync::{mpsc, oneshot};

use super::{Attribute, Exporter};
use crate::BoxError;
use crate::config::OtlpConfig;

/// Never holds up a turn: spans that a slow collector has no room for are dropped.
pub(crate) struct OtlpExporter {
    queue: mpsc::Sender<Job>,
    records_content: bool,
}

impl OtlpExporter {
    pub(crate) fn start(
        config: &OtlpConfig,
        name: &str,
        of_agents: &HttpClient,
    ) -> Result<Self, BoxError> {
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        for (name, value) in &config.headers {
            let mut value = HeaderValue::from_str(value.expose_secret())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name)?, value);
        }
        let base = config.endpoint.as_str().trim_end_matches('/').trim_end_matches("/v1/traces");
        let name = Json::string(config.service_name.as_deref().unwrap_or(name));
        let resource = Json::encode(&Attribute::new("service.name".into(), &name))?;
        // The certificate and the insecure mode that are meant for agents are not for a collector.
        let http = HttpClient::builder().tls(of_agents.tls().shared_trust());
        let http = http.plain_hosts(of_agents.plain_hosts().clone()).build();
        let url = format!("{base}/v1/traces").parse()?;
        http.plain_hosts().check_headers(&url, &headers)?;
        let collector = Collector { http, url, headers, resource };
        let (queue, jobs) = mpsc::channel(QUEUED_SPANS);
        tokio::spawn(collector.run(jobs));
        Ok(Self { queue, records_content: config.record_content })
    }
}

impl Exporter for OtlpExporter {
    fn records_content(&self) -> bool {
        self.records_content
    }

    fn export(&self, span: Json) {
        if self.queue.try_send(Job::Export(span)).is_err() {
            tracing::debug!("dropped a span, because the collector is behind");
        }
    }

    fn flush(&self) -> BoxFuture<'_, ()> {
        let flushed = async {
            let (done, waiter) = oneshot::channel();
            self.queue.send(Job::Flush(done)).await.ok()?;
            waiter.await.ok()
        };
        Box::pin(async {
            if tokio::time::timeout(EXPORT_TIMEOUT, flushed).await.is_err() {
                tracing::warn!("the last spans did not reach the collector in time");
            }
        })
    }
}

enum Job {
    Export(Json),
    Flush(oneshot::Sender<()>),
}

struct Collector {
    http: HttpClient,
    url: http::Uri,
    headers: HeaderMap,
    resource: Json,
}

impl Collector {
    /// Spans that end while one batch is on its way form the next.
    async fn run(self, mut jobs: mpsc::Receiver<Job>) {
        let mut batch = Vec::new();
        while jobs.recv_many(&mut batch, SPANS_PER_BATCH).await > 0 {
            let spans = batch.iter().filter_map(|job| match job {
                Job::Export(span) => Some(span.get()),
                Job::Flush(_) => None,
            });
            let spans = Vec::from_iter(spans).join(",");
            if !spans.is_empty()
                && let Err(error) = self.send(&spans).await
            {
                tracing::warn!(%error, "cannot export spans");
            }
            for job in batch.drain(..) {
                if let Job::Flush(done) = job {
                    done.send(()).unwrap_or_default();
                }
            }
        }
    }

    async fn send(&self, spans: &str) -> Result<(), BoxError> {
        let body = format!(
            r#"{{"resourceSpans":[{{"resource":{{"attributes":[{}]}},"scopeSpans":[{{"scope":{{"name":"a2a-service"}},"spans":[{spans}]}}]}}]}}"#,
            self.resource
        );
        let mut request = http::Request::post(&self.url).body(body.into())?;
        request.headers_mut().clone_from(&self.headers);
        let deadline = Instant::now() + EXPORT_TIMEOUT;
        let status = self.http.fetch(request, MAX_REPLY_BYTES, Some(deadline)).await?.status();
        if status.is_success() {
            Ok(())
        } else {
            Err(format!("the collector answered {status}").into())
        }
    }
}

const QUEUED_SPANS: usize = 4096;
const SPANS_PER_BATCH: usize = 512;
const MAX_REPLY_BYTES: usize = 1 << 20;
const EXPORT_TIMEOUT: Duration = Duration::from_secs(10);

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use parking_lot::Mutex;
    use serde_json::{Value, json};

    use super::*;

    fn start(config: Value) -> Result<OtlpExporter, BoxError> {
        OtlpExporter::start(&serde_json::from_value(config).unwrap(), "test", &HttpClient::new())
    }

    #[tokio::test]
    async fn spans_past_the_queue_are_dropped() {
        let received = Arc::new(Mutex::new(String::new()));
        let bodies = Arc::clone(&received);
        let collect = async move |body: String| bodies.lock().push_str(&body);
        let listener = a2a_transport::Listener::bind(([127, 0, 0, 1], 0).into()).await.unwrap();
        let collector = listener.spawn(axum::Router::new().fallback(collect));
        let exporter = start(json!({"endpoint": collector.url()})).unwrap();

        // Nothing is sent meanwhile, since the test has one thread.
        (0..5000).for_each(|_| exporter.export(Json::string("a span")));
        exporter.flush().await;

        assert_eq!(received.lock().matches("a span").count(), 4096);
    }

    #[tokio::test]
    async fn headers_for_a_collector_without_tls_are_refused_at_start() {
        let config = json!({"endpoint": "http://collector.invalid", "headers": {"key": "k"}});
        assert!(start(config).err().unwrap().to_string().contains("over plain HTTP"));
    }
}
