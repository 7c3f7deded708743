//! Reading a response: its body as it arrives, and the wait that it asks for.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, SystemTime};

use a2a_spec::{A2aError, ErrorKind};
use bytes::Bytes;
use http::HeaderMap;
use http::header::RETRY_AFTER;
use http_body::{Body, Frame, SizeHint};
use hyper::body::Incoming;
use serde::Serialize;

use super::log::ResponseLog;
use super::{BodyError, failure, read_body};

/// The body of a response, trailers included. Dropping it early hangs up.
pub struct ResponseBody {
    incoming: Incoming,
    log: Option<Box<ResponseLog>>,
}

impl ResponseBody {
    pub(super) fn new(incoming: Incoming, log: Option<Box<ResponseLog>>) -> Self {
        Self { incoming, log }
    }

    /// Reads all of it, unless it is over `limit` bytes.
    pub async fn bytes(self, limit: usize) -> Result<Bytes, A2aError> {
        read_body(self, limit).await.map_err(|error| match error {
            BodyError::Broken(error) => error,
            BodyError::TooLarge { limit } => A2aError::new(
                ErrorKind::InvalidAgentResponse,
                format!("the response is larger than the limit of {limit} bytes"),
            ),
        })
    }

    /// Gives the protocol log a JSON view of a message that was decoded from a binary body.
    pub fn log_message(&self, message: &impl Serialize) {
        if let Some(log) = &self.log
            && let Ok(json) = serde_json::to_vec(message)
        {
            log.message(&json);
        }
    }
}

impl Body for ResponseBody {
    type Data = Bytes;
    type Error = A2aError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, A2aError>>> {
        let frame = ready!(Pin::new(&mut self.incoming).poll_frame(cx));
        if let (Some(log), Some(Ok(frame))) = (&mut self.log, &frame) {
            log.frame(frame);
        }
        Poll::Ready(frame.map(|frame| frame.map_err(failure::broken_body)))
    }

    fn is_end_stream(&self) -> bool {
        self.incoming.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.incoming.size_hint()
    }
}

impl fmt::Debug for ResponseBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseBody").finish_non_exhaustive()
    }
}

/// How long `Retry-After` says to wait, in seconds or until a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date =
        || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.parse().ok().map(Duration::from_secs).or_else(until_date)
}
