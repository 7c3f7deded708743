//! The spans of a turn. Without an exporter they record nothing and pass the trace on as it came.

#[cfg(any(test, feature = "otlp"))]
mod otlp;

use std::sync::Arc;
use std::time::{Duration, Instant};

use a2a_spec::{Json, Text, TraceContext};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Serialize, Serializer};

#[cfg(feature = "otlp")]
pub(crate) use self::otlp::OtlpExporter;
use crate::request::Request;

/// Takes spans as they end.
pub(crate) trait Exporter: Send + Sync {
    fn records_content(&self) -> bool;

    fn export(&self, span: Json);

    /// Waits until the spans so far have been sent.
    fn flush(&self) -> BoxFuture<'_, ()>;
}

pub(crate) struct Spans(pub(crate) Option<Arc<dyn Exporter>>);

impl Spans {
    pub(crate) fn server(&self, request: &Request) -> Span {
        let parent = request.parent.as_ref();
        let exporter =
            self.0.as_ref().filter(|_| parent.is_none_or(|parent| parent.flags & 1 == 1));
        let recording = exporter.map(|exporter| Recording {
            exporter: exporter.clone(),
            name: "http.request",
            kind: SERVER,
            prefix: "",
            parent: parent.map(|parent| parent.span_id.get()),
            session: request.session_id.clone(),
            attributes: Mutex::default(),
        });
        Span::new(parent, recording)
    }
}

/// Ends when it is dropped.
pub(crate) struct Span {
    context: TraceContext,
    started: Instant,
    recording: Option<Box<Recording>>,
}

impl Span {
    fn new(parent: Option<&TraceContext>, recording: Option<Recording>) -> Self {
        let context = match parent {
            None => TraceContext::root(),
            Some(parent) if recording.is_some() => parent.child(),
            Some(parent) => parent.clone(),
        };
        Self { context, started: Instant::now(), recording: recording.map(Box::new) }
    }

    /// The span of an outgoing call, whose attributes start with `prefix`.
    pub(crate) fn child(&self, name: &'static str, prefix: &'static str) -> Self {
        let recording = self.recording.as_ref().map(|parent| Recording {
            exporter: parent.exporter.clone(),
            name,
            kind: CLIENT,
            prefix,
            parent: Some(self.context.span_id.get()),
            session: parent.session.clone(),
            attributes: Mutex::default(),
        });
        Self::new(Some(&self.context), recording)
    }

    pub(crate) fn context(&self) -> &TraceContext {
        &self.context
    }

    pub(crate) fn elapsed_ms(&self) -> u64 {
        self.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
    }

    pub(crate) fn set<T: Serialize>(&self, name: &str, value: impl FnOnce() -> T) {
        if let Some(recording) = &self.recording
            && let Ok(value) = Json::encode(&value())
            && !value.is_null()
        {
            recording
                .attributes
                .lock()
                .push(Attribute::new(format!("{}{name}", recording.prefix), &value));
        }
    }

    /// Sets an attribute that holds what people wrote, if the operator has asked for those.
    pub(crate) fn set_content<T: Serialize>(&self, name: &str, value: impl FnOnce() -> T) {
        if self.recording.as_ref().is_some_and(|it| it.exporter.records_content()) {
            self.set(name, value);
        }
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        let Some(recording) = self.recording.take() else { return };
        let Recording { exporter, name, kind, parent, session, attributes, .. } = *recording;
        let mut attributes = attributes.into_inner();
        attributes.push(Attribute::new("session.id".into(), &Json::string(&session)));
        let ended = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        let span = Ended {
            trace_id: format!("{:032x}", self.context.trace_id),
            span_id: format!("{:016x}", self.context.span_id),
            parent_span_id: parent.map(|id| format!("{id:016x}")).unwrap_or_default(),
            name,
            kind,
            start_time_unix_nano: ended.saturating_sub(self.started.elapsed()),
            end_time_unix_nano: ended,
            attributes,
        };
        if let Ok(span) = Json::encode(&span) {
            exporter.export(span);
        }
    }
}

/// The start of a result, for an attribute.
pub(crate) fn summary(text: &str) -> String {
    text.chars().take(200).collect()
}

struct Recording {
    exporter: Arc<dyn Exporter>,
    name: &'static str,
    kind: u8,
    prefix: &'static str,
    parent: Option<u64>,
    session: Text,
    attributes: Mutex<Vec<Attribute>>,
}

/// A span in OTLP's JSON encoding, in which ids are hex and 64-bit numbers are strings.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Ended {
    trace_id: String,
    span_id: String,
    parent_span_id: String,
    name: &'static str,
    kind: u8,
    #[serde(serialize_with = "nanoseconds")]
    start_time_unix_nano: Duration,
    #[serde(serialize_with = "nanoseconds")]
    end_time_unix_nano: Duration,
    attributes: Vec<Attribute>,
}

#[derive(Serialize)]
struct Attribute {
    key: String,
    value: Value,
}

impl Attribute {
    fn new(key: String, value: &Json) -> Self {
        let value = if value.get().parse::<i64>().is_ok() {
            Value::IntValue(value.get().into())
        } else {
            let text = value.as_string().unwrap_or(value.get().into());
            Value::StringValue(a2a_spec::redact(&text).chars().take(MAX_ATTRIBUTE_CHARS).collect())
        };
        Self { key, value }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Value {
    IntValue(String),
    StringValue(String),
}

fn nanoseconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&time.as_nanos())
}

const SERVER: u8 = 2;
const CLIENT: u8 = 3;
const MAX_ATTRIBUTE_CHARS: usize = 4096;
