//! Answers a gRPC call that the request edge has admitted.

use std::convert::Infallible;

use a2a_spec::{A2aError, ErrorKind, EventStream, Operation, Task};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};
use http_body::Frame;
use http_body_util::StreamBody;
use tonic::Status;
use tonic::codec::{BufferSettings, EncodeBody};
use tonic_prost::ProstEncoder;

use super::convert::{Proto, Unfit};
use super::framing::{MEDIA_TYPE, PREFIX_BYTES, Prefix, decode, encode, is_grpc};
use super::status::status_of;
use super::{card, messages as pb};
use crate::Body;
use crate::net;
use crate::operation::{Reply, Request};
use crate::server::Call;

pub(crate) async fn serve<B>(call: Call, method: &str, body: B) -> Response<Body>
where
    B: http_body::Body<Data = Bytes>,
{
    // A web page can make a browser post other media types to any address without asking.
    if !is_grpc(call.received_headers()) {
        let mut response = refusal(&invalid("the Content-Type must be application/grpc"));
        *response.status_mut() = StatusCode::UNSUPPORTED_MEDIA_TYPE;
        return response;
    }
    let request = match read_request(method, body, call.max_request_bytes()).await {
        Ok(request) => request,
        Err(status) => return trailers_only(status),
    };
    let outcome = call.run(request).await;
    let mut response = match outcome.result.and_then(|reply| body_of(reply).map_err(unfit_reply)) {
        Ok(body) => {
            let mut response = Response::new(body);
            response.headers_mut().insert(CONTENT_TYPE, MEDIA_TYPE);
            response
        }
        Err(error) => refusal(&error),
    };
    response.headers_mut().extend(outcome.headers);
    response
}

/// A response that is only a status.
pub(crate) fn refusal(error: &A2aError) -> Response<Body> {
    trailers_only(status_of(error))
}

fn trailers_only(status: Status) -> Response<Body> {
    status.into_http::<()>().map(|()| Body::empty())
}

async fn read_request<B>(method: &str, body: B, limit: usize) -> Result<Request, Status>
where
    B: http_body::Body<Data = Bytes>,
{
    let refuse = |kind, message| status_of(&A2aError::new(kind, message));
    let operation = Operation::from_name(method).ok_or_else(|| {
        refuse(ErrorKind::MethodNotFound, format!("no method is named {method:?}"))
    })?;
    let body = net::read_request(body, limit.saturating_add(PREFIX_BYTES)).await;
    let mut body = body.map_err(|error| match error.kind() {
        // The limit is on the message, without its prefix.
        ErrorKind::RequestTooLarge => {
            refuse(error.kind(), format!("the request is larger than the limit of {limit} bytes"))
        }
        _ => status_of(&error),
    })?;
    match Prefix::of(&body) {
        Some(Prefix { compressed: true, .. }) => Err(compression_unsupported()),
        Some(Prefix { length, .. }) if length == body.len() - PREFIX_BYTES => {
            let request = request_of(operation, body.split_off(PREFIX_BYTES));
            request.map_err(|unfit| status_of(&unfit.into()))
        }
        _ => Err(status_of(&invalid("the body must be exactly one gRPC message"))),
    }
}

fn request_of(operation: Operation, message: Bytes) -> Result<Request, Unfit> {
    macro_rules! read {
        ($($operation:ident: $message:ident,)*) => {
            match operation {
                $(Operation::$operation => decode::<pb::$message, _>(message).map(Request::$operation),)*
            }
        };
    }
    pb::with_requests!(read)
}

fn body_of(reply: Reply) -> Result<Body, Unfit> {
    let message = match reply {
        Reply::Sent(response) => encode::<pb::SendMessageResponse, _>(&response),
        Reply::Task(task) => encode::<pb::Task, _>(&task),
        Reply::Tasks(page) => encode::<pb::ListTasksResponse, _>(&page)
            .map_err(|unfit| unfit_task(&page.tasks).unwrap_or(unfit)),
        Reply::PushConfig(config) => encode::<pb::TaskPushNotificationConfig, _>(&config),
        Reply::PushConfigs(page) => encode::<pb::ListTaskPushNotificationConfigsResponse, _>(&page),
        Reply::Card(card) => encode::<card::AgentCard, _>(&*card),
        Reply::Empty => encode::<(), _>(&()),
        Reply::Events(events) => return Ok(stream_of(events)),
    }?;
    let mut trailers = HeaderMap::with_capacity(1);
    trailers.insert(GRPC_STATUS, HeaderValue::from_static("0"));
    let frames = [Frame::data(message), Frame::trailers(trailers)].map(Ok::<_, Infallible>);
    Ok(Body::stream(StreamBody::new(stream::iter(frames))))
}

/// Names the task that spoils a page, and the way around it if there is one.
fn unfit_task(tasks: &[Task]) -> Option<Unfit> {
    let (task, unfit) = tasks.iter().find_map(|task| Some((task, pb::Task::of(task).err()?)))?;
    let bare = Task { history: Vec::new(), artifacts: Vec::new(), ..task.clone() };
    let way_around = match pb::Task::of(&bare) {
        Ok(_) => " (a list with historyLength 0 and without includeArtifacts avoids it)",
        Err(_) => "",
    };
    Some(Unfit::new(format_args!("task `{}`: {unfit}{way_around}", task.id)))
}

/// Events that are ready together share one write.
fn stream_of(events: EventStream) -> Body {
    let messages = events.map(|event| {
        let message = event.and_then(|event| pb::StreamResponse::of(&event).map_err(unfit_reply));
        message.map_err(|error| status_of(&error))
    });
    // The buffer starts empty, since most streams are idle most of the time.
    let encoder = ProstEncoder::new(BufferSettings::new(0, BATCH_BYTES));
    Body::stream(EncodeBody::new_server(encoder, messages, None, Default::default(), None))
}

fn invalid(message: &str) -> A2aError {
    A2aError::new(ErrorKind::InvalidRequest, message)
}

fn unfit_reply(unfit: Unfit) -> A2aError {
    let message = format!("the reply has no protobuf form, so read it over JSON: {unfit}");
    A2aError::new(ErrorKind::InvalidAgentResponse, message)
}

fn compression_unsupported() -> Status {
    let mut status = Status::unimplemented("compressed messages are not supported");
    let identity = tonic::metadata::MetadataValue::from_static("identity");
    status.metadata_mut().insert("grpc-accept-encoding", identity);
    status
}

const GRPC_STATUS: HeaderName = HeaderName::from_static("grpc-status");
const BATCH_BYTES: usize = 32 << 10;
