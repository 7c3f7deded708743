//! Tells when a connection is of no more use: its peer asks for nothing, or takes nothing.
//!
//! Responses are watched, not the socket, since an HTTP/2 peer can keep the socket busy with
//! pings while it withholds the window that a response needs.

use std::io::IoSlice;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Buf;
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;
use tokio::time::sleep;

/// What is under way on one connection. Requests only count; the clock is read by the waiters.
#[derive(Default)]
pub(super) struct Traffic {
    requests_begun: AtomicUsize,
    requests_open: AtomicUsize,
    chunks_unsent: AtomicUsize,
    writes: AtomicUsize,
}

impl Traffic {
    pub(super) fn begin(self: &Arc<Self>) -> OpenRequest {
        self.requests_begun.fetch_add(1, Relaxed);
        self.requests_open.fetch_add(1, Relaxed);
        OpenRequest(Arc::clone(self))
    }

    /// Returns once there has been no request and nothing to send for `limit`, or up to twice that.
    pub(super) fn idle(&self, limit: Duration) -> impl Future<Output = ()> {
        unchanged_for(limit, || {
            let is_idle = self.requests_open.load(Relaxed) + self.chunks_unsent.load(Relaxed) == 0;
            is_idle.then(|| self.requests_begun.load(Relaxed))
        })
    }

    /// Returns once the peer has taken none of what waits for it for `limit`, or up to twice that.
    pub(super) fn stalled(&self, limit: Duration) -> impl Future<Output = ()> {
        unchanged_for(limit, || {
            (self.chunks_unsent.load(Relaxed) > 0).then(|| self.writes.load(Relaxed))
        })
    }
}

async fn unchanged_for(limit: Duration, sample: impl Fn() -> Option<usize>) {
    loop {
        let before = sample();
        sleep(limit).await;
        if before.is_some() && before == sample() {
            return;
        }
    }
}

/// A request, from its headers to the end of its response.
pub(super) struct OpenRequest(Arc<Traffic>);

impl OpenRequest {
    pub(super) fn answered_with<B>(self, body: B) -> CountedBody<B> {
        CountedBody { body, request: self }
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        self.0.requests_open.fetch_sub(1, Relaxed);
    }
}

pin_project! {
    pub(super) struct CountedBody<B> {
        #[pin]
        body: B,
        request: OpenRequest,
    }
}

impl<B: Body> Body for CountedBody<B> {
    type Data = Chunk<B::Data>;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Self::Data>, B::Error>>> {
        let this = self.project();
        let counted = |bytes| Chunk::new(bytes, &this.request.0);
        this.body.poll_frame(cx).map_ok(|frame| frame.map_data(counted))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// Bytes of a response, which hyper advances as it writes them and drops when it is done.
pub(super) struct Chunk<D> {
    bytes: D,
    traffic: Arc<Traffic>,
}

impl<D> Chunk<D> {
    fn new(bytes: D, traffic: &Arc<Traffic>) -> Self {
        traffic.chunks_unsent.fetch_add(1, Relaxed);
        Self { bytes, traffic: Arc::clone(traffic) }
    }
}

impl<D: Buf> Buf for Chunk<D> {
    fn remaining(&self) -> usize {
        self.bytes.remaining()
    }

    fn chunk(&self) -> &[u8] {
        self.bytes.chunk()
    }

    fn chunks_vectored<'a>(&'a self, slices: &mut [IoSlice<'a>]) -> usize {
        self.bytes.chunks_vectored(slices)
    }

    fn advance(&mut self, count: usize) {
        self.traffic.writes.fetch_add(usize::from(count > 0), Relaxed);
        self.bytes.advance(count);
    }
}

impl<D> Drop for Chunk<D> {
    fn drop(&mut self) {
        self.traffic.chunks_unsent.fetch_sub(1, Relaxed);
    }
}
