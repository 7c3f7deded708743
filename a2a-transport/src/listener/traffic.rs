//! Counts what is under way on a connection.
//!
//! Responses are watched, not the socket, since an HTTP/2 peer can keep the socket busy with
//! pings while it withholds the window that a response needs.

use std::io::IoSlice;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Context, Poll};

use bytes::Buf;
use http::Version;
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;

/// Requests only count; the watchdog reads the clock.
#[derive(Default)]
pub(super) struct Traffic {
    /// Whether a request has come over HTTP/2.
    pub(super) multiplexed: Arc<AtomicBool>,
    requests_begun: AtomicUsize,
    requests_open: AtomicUsize,
    chunks_unsent: AtomicUsize,
    writes: AtomicUsize,
}

impl Traffic {
    pub(super) fn begin(self: &Arc<Self>, version: Version) -> OpenRequest {
        self.multiplexed.store(version == Version::HTTP_2, Relaxed);
        self.requests_begun.fetch_add(1, Relaxed);
        self.requests_open.fetch_add(1, Relaxed);
        OpenRequest(Arc::clone(self))
    }

    pub(super) fn is_multiplexed(&self) -> bool {
        self.multiplexed.load(Relaxed)
    }

    /// The number of requests so far, if none is open and there is nothing to send.
    pub(super) fn idle_at(&self) -> Option<usize> {
        let is_idle = self.requests_open.load(Relaxed) + self.chunks_unsent.load(Relaxed) == 0;
        is_idle.then(|| self.requests_begun.load(Relaxed))
    }

    /// The number of writes so far, if more waits for the peer.
    pub(super) fn waiting_at(&self) -> Option<usize> {
        (self.chunks_unsent.load(Relaxed) > 0).then(|| self.writes.load(Relaxed))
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
