//! The request that a load repeats, and the check of each reply.

use a2a_pb::proto;
use anyhow::{Context, bail, ensure};
use bench_common::Binding;
use bytes::{BufMut, Bytes};
use http::Request;
use http_body_util::Full;
use memchr::memmem;
use prost::Message as _;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A blocking send of 200 bytes of text.
    Text,
    /// A blocking send of a data part of this many KiB.
    Data(usize),
    /// A streaming send of 200 bytes of text, answered in this many chunks.
    Stream(usize),
}

#[derive(Debug)]
pub struct Call {
    pub binding: Binding,
    shape: Shape,
    /// A floor repeats the payload without the protocol around it.
    bare: bool,
    text: String,
    part: String,
    /// What must come back, and how often.
    marker: (memmem::Finder<'static>, usize),
}

impl Call {
    pub fn new(binding: Binding, shape: Shape, bare: bool) -> Self {
        let text = bench_common::text();
        let (part, marker, copies) = match shape {
            Shape::Text => (json!({ "text": text }), &*text, 1),
            Shape::Stream(chunks) => (json!({ "text": text }), &*text, chunks),
            Shape::Data(kib) => {
                let (readings, count) = bench_common::readings(kib);
                (json!({ "data": readings }), "port-", count)
            }
        };
        let marker = (memmem::Finder::new(marker).into_owned(), copies);
        Self { binding, shape, bare, part: part.to_string(), text, marker }
    }

    pub fn request(&self, (address, root): (&str, &str)) -> anyhow::Result<Request<Full<Bytes>>> {
        let id = uuid::Uuid::new_v4();
        let params = || {
            let part = &self.part;
            format!(r#"{{"message":{{"messageId":"{id}","role":"ROLE_USER","parts":[{part}]}}}}"#)
        };
        let (method, path) = match self.shape {
            Shape::Stream(_) => ("SendStreamingMessage", "/message:stream"),
            Shape::Text | Shape::Data(_) => ("SendMessage", "/message:send"),
        };
        let post = |uri: &str| Request::post(uri).header("a2a-version", "1.0");
        let json =
            |path| post(path).header("host", address).header("content-type", "application/json");
        let (request, body) = match self.binding {
            Binding::Rest => (json(path), params().into_bytes()),
            Binding::Jsonrpc => {
                let params = params();
                let call =
                    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#);
                (json(root), call.into_bytes())
            }
            Binding::Grpc => {
                let service = proto::a2a_service_server::SERVICE_NAME;
                let request = post(&format!("http://{address}/{service}/{method}"))
                    .header("content-type", "application/grpc")
                    .header("te", "trailers");
                (request, self.grpc_frame(id.to_string())?)
            }
        };
        Ok(request.body(body.into())?)
    }

    pub fn check(&self, reply: &[u8]) -> anyhow::Result<()> {
        let shown = || {
            String::from_utf8_lossy(&reply[reply.len().saturating_sub(160)..]).replace('\n', " ")
        };
        self.check_content(reply).with_context(|| format!("a reply ends {:?}", shown()))
    }

    /// Compares each echoed part with the one that was sent, which is too slow for every reply.
    pub fn check_in_full(&self, reply: &[u8]) -> anyhow::Result<()> {
        self.check(reply)?;
        if self.bare || self.binding == Binding::Grpc {
            return Ok(());
        }
        let text = str::from_utf8(reply)?;
        let (documents, path, copies) = match self.shape {
            Shape::Stream(chunks) => {
                let events = text.lines().filter_map(|line| line.strip_prefix("data:"));
                (events.collect(), "/artifactUpdate/artifact/parts/0", chunks)
            }
            Shape::Text | Shape::Data(_) => (vec![text], "/task/artifacts/0/parts/0", 1),
        };
        let (sent, mut echoes) = (serde_json::from_str(&self.part)?, 0);
        for document in documents {
            let document: Value = serde_json::from_str(document)?;
            let echo = document.get("result").unwrap_or(&document).pointer(path);
            echoes += usize::from(echo.is_some_and(|echo| holds(echo, &sent)));
        }
        ensure!(echoes == copies, "{echoes} of {copies} echoes equal what was sent");
        Ok(())
    }

    fn check_content(&self, reply: &[u8]) -> anyhow::Result<()> {
        if self.binding == Binding::Grpc {
            let reply = proto::SendMessageResponse::decode(reply.get(5..).context("no message")?)?;
            let Some(proto::send_message_response::Payload::Task(task)) = reply.payload else {
                bail!("no task");
            };
            ensure!(task.status.unwrap_or_default().state() == proto::TaskState::Completed);
            ensure!(task.artifacts.first().is_some_and(|echo| echo.parts == [self.grpc_part()]));
            return Ok(());
        }
        let (echoed, state) = match self.shape {
            _ if self.bare => (reply, reply),
            Shape::Stream(chunks) => {
                let arrived = memmem::find_iter(reply, r#""artifactUpdate""#).count();
                ensure!(arrived == chunks, "{arrived} of {chunks} chunks arrived");
                (reply, reply)
            }
            Shape::Text | Shape::Data(_) => {
                let reply: Reply<'_> = serde_json::from_slice(reply)?;
                let task = reply.task.or(reply.result.and_then(|it| it.task)).context("no task")?;
                (task.artifacts.get().as_bytes(), task.status.get().as_bytes())
            }
        };
        ensure!(self.marker.0.find_iter(echoed).count() >= self.marker.1, "the echo is not whole");
        ensure!(
            memmem::rfind(state, b"TASK_STATE_COMPLETED").is_some(),
            "the task did not complete"
        );
        Ok(())
    }

    fn grpc_frame(&self, message_id: String) -> anyhow::Result<Vec<u8>> {
        let (role, parts) = (proto::Role::User.into(), vec![self.grpc_part()]);
        let message = Some(proto::Message { message_id, role, parts, ..Default::default() });
        let request = proto::SendMessageRequest { message, ..Default::default() };
        let mut frame = vec![0];
        frame.put_u32(request.encoded_len().try_into()?);
        request.encode(&mut frame)?;
        Ok(frame)
    }

    fn grpc_part(&self) -> proto::Part {
        let content = Some(proto::part::Content::Text(self.text.clone()));
        proto::Part { content, ..Default::default() }
    }
}

/// Peers may add members, and spell 1 as 1.0.
fn holds(echo: &Value, sent: &Value) -> bool {
    match (echo, sent) {
        (_, Value::Object(members)) => members.iter().all(|(name, sent)| holds(&echo[name], sent)),
        (Value::Array(echo), Value::Array(sent)) => {
            echo.len() == sent.len() && echo.iter().zip(sent).all(|(echo, sent)| holds(echo, sent))
        }
        (_, Value::Number(number)) => echo.as_f64() == number.as_f64(),
        _ => echo == sent,
    }
}

#[derive(Deserialize)]
struct Reply<'a> {
    #[serde(borrow)]
    result: Option<Box<Reply<'a>>>,
    task: Option<Task<'a>>,
}

#[derive(Deserialize)]
struct Task<'a> {
    #[serde(borrow)]
    status: &'a RawValue,
    artifacts: &'a RawValue,
}
