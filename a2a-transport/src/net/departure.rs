//! Proof that a request never left.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use http_body_util::Full;

/// Learns the fate of one request from its body.
///
/// No head can be written without asking the body whether it is empty or how long it is. So a
/// request whose body was dropped unasked has not been written, and never will be.
#[derive(Default)]
pub(super) struct Departure(Arc<AtomicBool>);

impl Departure {
    pub(super) fn watch(&self, bytes: Bytes) -> WatchedBody {
        WatchedBody { bytes: Full::new(bytes), asked: Arc::clone(&self.0) }
    }

    /// Ask once the future of the response has been dropped.
    pub(super) fn may_have_left(self) -> bool {
        Arc::into_inner(self.0).is_none_or(AtomicBool::into_inner)
    }
}

pub(super) struct WatchedBody {
    bytes: Full<Bytes>,
    asked: Arc<AtomicBool>,
}

impl WatchedBody {
    fn ask(&self) -> &Full<Bytes> {
        self.asked.store(true, Ordering::Relaxed);
        &self.bytes
    }
}

impl Body for WatchedBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.ask();
        Pin::new(&mut self.bytes).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.ask().is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.ask().size_hint()
    }
}
