//! The custom entry: a front end's own format in, its own frames out.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2a_spec::{A2aApi, A2aError, CallContext, EventStream, Json, Metadata};
use a2a_transport::net::read_request;
use a2a_transport::{MAX_MESSAGE_BYTES, sse};
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use http::header::{ALLOW, CONTENT_TYPE};
use http::request::Parts;
use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::failure::Failure;
use super::{Entries, STANDARD_PATH, query_pairs};
use crate::channel::{Channel, ChannelRequest, Matched, RawRequest, Transcript};
use crate::conversations::{Conversation, Origin, Refusal};
use crate::object::members;

pub(super) fn serves(entries: &Entries, path: &str) -> bool {
    let standard = path
        .strip_prefix(STANDARD_PATH)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    !standard && (path.starts_with("/v1/") || find(entries, path).is_some())
}

pub(super) async fn serve(
    entries: &Entries,
    mut call: CallContext,
    head: Parts,
    body: Body,
) -> Result<Response, Failure> {
    let path = head.uri.path();
    let Some((action, route)) = find(entries, path) else {
        let message = format!("no channel route matched: {path}");
        return Err(Failure::new(StatusCode::NOT_FOUND, "channel_route_not_found", message));
    };
    if head.method != Method::POST {
        let failure =
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "use POST");
        return Ok(([(ALLOW, "POST")], failure).into_response());
    }
    let body = match action {
        Action::Send => read_object(&head, body).await?,
        // Only a route without ids in its path needs one.
        Action::Cancel => read_object(&head, body).await.unwrap_or_default(),
    };
    let raw = raw_request(entries, &head, body, route.variables);
    let request = route.channel.parse_request(&raw);
    let request =
        request.map_err(|refusal| Failure::bad_request("invalid_request", refusal.to_string()))?;
    let origin = Origin {
        route: route.key.clone(),
        project_id: request.project_id.as_str().into(),
        agent_id: request.agent_id.as_str().into(),
    };
    let conversations = &entries.conversations;
    let conversation = Conversation::new(&call, None, &origin, &request.conversation_id);
    conversation.check()?;

    if action == Action::Cancel {
        conversations.cancel(&call, &conversation).await?;
        return Ok(axum::Json(json!({ "status": "cancel_requested" })).into_response());
    }
    if request.query.starts_with("flow-control-test:") {
        if let Err(error) = conversations.count(&conversation).await {
            return refuse(error, &request);
        }
        let body = json!({ "success": true, "answer": "flow-control-test-ok" });
        return Ok(single(StatusCode::OK, body, &request));
    }

    let built = route.channel.build_message(&raw, &request);
    let mut send =
        built.map_err(|error| Failure::bad_request("invalid_request", error.to_string()))?;
    (send.message.context_id, send.message.task_id) =
        (Some(request.conversation_id.as_str().into()), None);
    call.local.insert(origin);
    let started = Instant::now();
    match conversations.send_streaming_message(call, send).await {
        Ok(items) if request.stream => Ok(frames(items, route.channel.clone(), request, started)),
        Ok(items) => Ok(answer(items).await),
        Err(error) => refuse(error, &request),
    }
}

#[derive(PartialEq, Eq)]
enum Action {
    Send,
    Cancel,
}

fn find<'a>(entries: &'a Entries, path: &str) -> Option<(Action, Matched<'a>)> {
    let cancel = || entries.channels.find(path.trim_end_matches('/').strip_suffix("/cancel")?);
    let send = entries.channels.find(path).map(|route| (Action::Send, route));
    cancel().map(|route| (Action::Cancel, route)).or(send)
}

async fn read_object(head: &Parts, body: Body) -> Result<Metadata, Failure> {
    // A parameter such as `text/plain; a=application/json` would let another site's page post here.
    let media_type =
        head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    if !media_type.is_some_and(|it| it.to_ascii_lowercase().contains("application/json")) {
        let message = "请求数据格式需为 application/json";
        return Err(Failure::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "unsupported_media_type",
            message,
        ));
    }
    let invalid = |why: String| {
        Failure::bad_request("invalid_json", format!("请求 body 非合法 JSON 格式：{why}"))
    };
    let bytes =
        read_request(body, MAX_MESSAGE_BYTES).await.map_err(|error| match error.kind() {
            a2a_spec::ErrorKind::RequestTooLarge => {
                Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", error.message())
            }
            _ => invalid(error.message().into()),
        })?;
    let text = str::from_utf8(&bytes).map_err(|error| invalid(error.to_string()))?;
    let value = Json::from_text(text.trim_start_matches('\u{feff}'))
        .map_err(|error| invalid(error.to_string()))?;
    members(&value)
        .ok_or_else(|| Failure::bad_request("invalid_body", "请求 body 必须是 JSON 对象（dict）"))
}

fn raw_request(
    entries: &Entries,
    head: &Parts,
    body: Metadata,
    path: BTreeMap<String, String>,
) -> RawRequest {
    let allowed = &entries.conversations.allowed;
    let headers = head.headers.iter().filter(|(name, _)| allowed.has_header(name.as_str()));
    let headers = headers
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()));
    let params = query_pairs(&head.uri).filter(|(name, _)| allowed.has_param(name));
    RawRequest { body, params: params.collect(), headers: headers.collect(), path }
}

fn frames(
    items: EventStream,
    channel: Arc<dyn Channel>,
    request: ChannelRequest,
    started: Instant,
) -> Response {
    let mut transcript = Transcript::default();
    let encode = move |item, out: &mut sse::Writer| {
        for event in transcript.read(item) {
            match channel.format_event(&event, &request, started.elapsed()) {
                Ok(Some(frame)) => out.json(&frame),
                Ok(None) => {}
                Err(error) => tracing::warn!(kind = ?event.kind, %error, "dropped a frame"),
            }
        }
    };
    (STREAM_HEADERS, sse::response(items, KEEP_ALIVE, encode)).into_response()
}

async fn answer(mut items: EventStream) -> Response {
    let mut transcript = Transcript::default();
    while let Some(item) = items.next().await {
        transcript.read(item);
    }
    axum::Json(match transcript.conclude() {
        (answer, None) => json!({ "success": true, "answer": answer }),
        (answer, Some(error)) => json!({ "success": false, "answer": answer, "error": error }),
    })
    .into_response()
}

fn refuse(error: A2aError, request: &ChannelRequest) -> Result<Response, Failure> {
    if !matches!(Refusal::of(&error), Some(Refusal::RateLimited)) {
        return Err(error.into());
    }
    let body =
        json!({ "success": false, "error": "系统超负载，请在稍后重试", "error_code": "100001" });
    Ok(single(StatusCode::TOO_MANY_REQUESTS, body, request))
}

/// `body` and the request's ids, as JSON or as a stream of one frame.
fn single(status: StatusCode, mut body: Value, request: &ChannelRequest) -> Response {
    body["conversation_id"] = request.conversation_id.as_str().into();
    body["agent_id"] = request.agent_id.as_str().into();
    if request.stream {
        let encode = |body, out: &mut sse::Writer| out.json(&body);
        (status, STREAM_HEADERS, sse::response(stream::iter([body]), KEEP_ALIVE, encode))
            .into_response()
    } else {
        (status, axum::Json(body)).into_response()
    }
}

const STREAM_HEADERS: [(&str, &str); 3] = [
    ("content-type", "text/event-stream; charset=utf-8"),
    ("cache-control", "no-cache"),
    ("connection", "keep-alive"),
];

/// How long a stream is quiet before it gets a comment. Some gateways hang up after ten seconds.
const KEEP_ALIVE: Duration = Duration::from_secs(5);
