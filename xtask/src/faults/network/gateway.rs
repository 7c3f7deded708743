//! The faults of a proxy that understands HTTP: refusals, lost answers and repeated events.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};

use a2a_transport::{A2aService, Body};
use bytes::Bytes;
use fastrand::Rng;
use futures_util::future::BoxFuture;
use futures_util::{TryStreamExt, stream};
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body::{Body as _, Frame};
use http_body_util::{BodyStream, StreamBody};
use hyper::body::Incoming;
use parking_lot::Mutex;
use tower_service::Service;

use super::Diary;

#[derive(Clone)]
pub(super) struct Gateway {
    pub(super) service: A2aService,
    pub(super) whims: Whims,
    pub(super) diary: Diary,
}

/// What becomes of each of the next requests.
#[derive(Clone, Debug, Default)]
pub(super) struct Whims(Arc<Mutex<VecDeque<Option<Whim>>>>);

impl Whims {
    pub(super) fn draw(rng: &mut Rng) -> Self {
        let whims = (0..rng.usize(..8)).map(|_| match rng.u8(..20) {
            0 => Some(Whim::Refuses429),
            1 => Some(Whim::Refuses503),
            2 => Some(Whim::PassesOnBut503),
            3 | 4 => Some(Whim::RepeatsEvents),
            _ => None,
        });
        Self(Arc::new(Mutex::new(whims.collect())))
    }

    pub(super) fn end(&self) {
        self.0.lock().clear();
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Whim {
    Refuses429,
    Refuses503,
    /// The agent acts, and the client is told that it is unavailable.
    PassesOnBut503,
    RepeatsEvents,
}

impl Service<Request<Incoming>> for Gateway {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Incoming>) -> Self::Future {
        let Some(whim) = self.whims.0.lock().pop_front().flatten() else {
            return self.service.call(request);
        };
        self.diary.note(format_args!("{whim:?}"));
        let path = request.uri().path();
        let is_grpc_stream = path.ends_with("/SendStreamingMessage") || path.ends_with("ToTask");
        let answer = self.service.call(request);
        Box::pin(async move {
            match whim {
                Whim::Refuses429 => Ok(error_page(StatusCode::TOO_MANY_REQUESTS)),
                Whim::Refuses503 => Ok(error_page(StatusCode::SERVICE_UNAVAILABLE)),
                Whim::PassesOnBut503 => {
                    answer.await.map(|_| error_page(StatusCode::SERVICE_UNAVAILABLE))
                }
                Whim::RepeatsEvents => answer.await.map(|response| {
                    let streams = a2a_transport::sse::is_event_stream(response.headers())
                        || is_grpc_stream && !response.body().is_end_stream();
                    if streams { response.map(each_frame_twice) } else { response }
                }),
            }
        })
    }
}

fn error_page(status: StatusCode) -> Response<Body> {
    let mut response = Response::new(Bytes::from(format!("<h1>{status}</h1>")).into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/html"));
    response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
    response
}

/// A frame of our server holds whole events.
fn each_frame_twice(body: Body) -> Body {
    let twice = BodyStream::new(body).map_ok(|frame| {
        let copy = frame.data_ref().cloned().map(Frame::data);
        stream::iter(copy.into_iter().chain([frame]).map(Ok::<_, BoxError>))
    });
    Body::stream(StreamBody::new(twice.try_flatten()))
}

type BoxError = Box<dyn std::error::Error + Send + Sync>;
