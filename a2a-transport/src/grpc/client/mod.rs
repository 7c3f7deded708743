//! Makes gRPC calls.

mod address;
mod replies;

use std::time::{Duration, Instant};

use a2a_spec::{A2aError, ErrorKind, Operation};
use bytes::Bytes;
use http::header::{CONTENT_TYPE, TE};
use http::{HeaderName, HeaderValue, Method, StatusCode, Uri, Version};

use self::replies::Replies;
use super::convert::Unfit;
use super::framing::{MEDIA_TYPE, encode, is_grpc};
use super::status::outcome;
use super::{card, messages as pb};
use crate::client::{Outgoing, Wire, invalid_reply, unsendable};
use crate::failure;
use crate::net::{HttpClient, LoggedBody, ProtocolLog};
use crate::operation::{Reply, Request};

pub(crate) struct GrpcWire {
    http: HttpClient,
    /// The URI of each operation, in the order of [`Operation::ALL`].
    methods: Vec<Uri>,
    max_reply_bytes: usize,
}

impl GrpcWire {
    pub(crate) fn new(
        http: HttpClient,
        url: &str,
        max_reply_bytes: usize,
    ) -> Result<Self, A2aError> {
        let methods = address::method_uris(url, http.tls())?;
        Ok(Self { http, methods, max_reply_bytes })
    }

    /// Sends the request and returns once the server has begun to answer it.
    async fn open(&self, head: Outgoing, request: Request) -> Result<Replies, A2aError> {
        let operation = request.operation();
        let Outgoing { mut headers, answer_by, deadline, on_activity } = head;
        headers.insert(CONTENT_TYPE, MEDIA_TYPE);
        headers.insert(TE, HeaderValue::from_static("trailers"));
        if let Some(timeout) = deadline.and_then(timeout_until) {
            headers.insert(GRPC_TIMEOUT, timeout);
        }
        let mut outgoing = http_request(request).map_err(unsendable)?;
        *outgoing.method_mut() = Method::POST;
        *outgoing.version_mut() = Version::HTTP_2;
        *outgoing.uri_mut() = self.methods[operation as usize].clone();
        *outgoing.headers_mut() = headers;

        let (response, body) = self.http.send(outgoing, answer_by).await?.into_parts();
        let ended = outcome(&response.headers, operation).transpose()?.is_some();
        if response.status != StatusCode::OK {
            let body = before(answer_by, body.bytes(MAX_ERROR_BYTES)).await.unwrap_or_default();
            return Err(failure::from_http(&response, &body));
        }
        if !is_grpc(&response.headers) {
            return Err(invalid_reply("it is not gRPC"));
        }
        Ok(Replies {
            operation,
            body,
            buffer: Default::default(),
            ended,
            limit: self.max_reply_bytes,
            on_activity,
            pulse: None,
        })
    }
}

impl Wire for GrpcWire {
    async fn call(&self, head: Outgoing, request: Request) -> Result<Reply, A2aError> {
        let answer_by = head.answer_by;
        let replies = self.open(head, request).await?;
        before(answer_by, reply_of(replies)).await
    }
}

async fn reply_of(replies: Replies) -> Result<Reply, A2aError> {
    match replies.operation {
        Operation::SendMessage => {
            replies.only::<pb::SendMessageResponse, _>().await.map(Reply::Sent)
        }
        Operation::GetTask | Operation::CancelTask => {
            replies.only::<pb::Task, _>().await.map(Reply::Task)
        }
        Operation::ListTasks => replies.only::<pb::ListTasksResponse, _>().await.map(Reply::Tasks),
        Operation::CreatePushConfig | Operation::GetPushConfig => {
            replies.only::<pb::TaskPushNotificationConfig, _>().await.map(Reply::PushConfig)
        }
        Operation::ListPushConfigs => {
            let page = replies.only::<pb::ListTaskPushNotificationConfigsResponse, _>().await;
            page.map(Reply::PushConfigs)
        }
        Operation::DeletePushConfig => replies.only::<(), ()>().await.map(|()| Reply::Empty),
        Operation::GetExtendedAgentCard => {
            replies.only::<card::AgentCard, _>().await.map(Box::new).map(Reply::Card)
        }
        Operation::SendStreamingMessage | Operation::SubscribeToTask => {
            Ok(Reply::Events(Box::pin(replies)))
        }
    }
}

/// Limits the reading of a body. One that has already arrived starts no timer.
async fn before<T>(
    limit: Option<Instant>,
    reading: impl Future<Output = Result<T, A2aError>>,
) -> Result<T, A2aError> {
    let Some(limit) = limit else { return reading.await };
    let stalled = |_| Err(A2aError::new(ErrorKind::DeadlineExceeded, "the agent's answer stalled"));
    tokio::time::timeout_at(limit.into(), reading).await.unwrap_or_else(stalled)
}

/// The body, and its JSON view if the protocol log wants one.
fn http_request(request: Request) -> Result<http::Request<Bytes>, Unfit> {
    macro_rules! write {
        ($($operation:ident: $message:ident,)*) => {
            match &request {
                $(Request::$operation(params) => (encode::<pb::$message, _>(params)?, view(params)),)*
            }
        };
    }
    let (body, view) = pb::with_requests!(write);
    let mut outgoing = http::Request::new(body);
    if let Some(view) = view {
        outgoing.extensions_mut().insert(view);
    }
    Ok(outgoing)
}

fn view(params: &impl serde::Serialize) -> Option<LoggedBody> {
    ProtocolLog::is_enabled().then(|| serde_json::to_string(params).ok().map(LoggedBody::View))?
}

/// The header allows eight digits. The time is rounded up, so that our own timer fires first.
fn timeout_until(deadline: Instant) -> Option<HeaderValue> {
    let left = deadline.saturating_duration_since(Instant::now());
    let units = [(Duration::from_millis(1), 'm'), (Duration::from_secs(1), 'S')];
    units.into_iter().find_map(|(unit, letter)| {
        let count = left.as_nanos().div_ceil(unit.as_nanos());
        (count < 100_000_000).then(|| format!("{count}{letter}").try_into().ok())?
    })
}

const GRPC_TIMEOUT: HeaderName = HeaderName::from_static("grpc-timeout");

/// How much is read of a proxy's error page.
const MAX_ERROR_BYTES: usize = 64 << 10;
