//! Gathers small writes, since a system call costs far more than a copy.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A connection on which the frames that are ready together leave together.
///
/// HTTP/2 flushes after every message. Here such a flush only wakes the connection's task, and is
/// carried out by the read with which each poll of an HTTP/2 connection begins.
pub(crate) struct Batched<T> {
    io: T,
    /// Whether the connection speaks HTTP/2, which a server learns from its first request.
    multiplexed: Arc<AtomicBool>,
    /// Holds no memory between batches.
    batch: Vec<u8>,
    written: usize,
    flush: Flush,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flush {
    Done,
    Owed,
    /// It waits for the peer, and so must further writes.
    Begun,
}

impl<T: AsyncWrite + Unpin> Batched<T> {
    pub(crate) fn new(io: T, multiplexed: Arc<AtomicBool>) -> Self {
        Self { io, multiplexed, batch: Vec::new(), written: 0, flush: Flush::Done }
    }

    fn poll_send_batch(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.flush = Flush::Begun;
        while self.written < self.batch.len() {
            match ready!(Pin::new(&mut self.io).poll_write(cx, &self.batch[self.written..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => self.written += count,
            }
        }
        (self.batch, self.written) = (Vec::new(), 0);
        ready!(Pin::new(&mut self.io).poll_flush(cx))?;
        self.flush = Flush::Done;
        Poll::Ready(Ok(()))
    }
}

impl<T: AsyncRead + AsyncWrite + Unpin> AsyncRead for Batched<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let sent = if self.flush == Flush::Done { Poll::Pending } else { self.poll_send_batch(cx) };
        // What the peer said before it hung up explains more than a broken pipe.
        match (Pin::new(&mut self.io).poll_read(cx, buffer), sent) {
            (Poll::Pending, Poll::Ready(Err(error))) => Poll::Ready(Err(error)),
            (read, _) => read,
        }
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for Batched<T> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        let length = slices.iter().map(|slice| slice.len()).sum();
        if !this.multiplexed.load(Ordering::Relaxed) && length <= MAX_JOINED_BYTES {
            // `send` is cheaper than `writev`, which goes through the file system layer.
            let mut joined = Vec::with_capacity(length);
            slices.iter().for_each(|slice| joined.extend_from_slice(slice));
            return Pin::new(&mut this.io).poll_write(cx, &joined);
        }
        let fits = this.batch.len() + length <= MAX_BATCH_BYTES;
        if this.flush == Flush::Begun || !fits && !this.batch.is_empty() {
            ready!(this.poll_send_batch(cx))?;
        }
        if !this.multiplexed.load(Ordering::Relaxed) || length > MAX_BATCH_BYTES {
            return Pin::new(&mut this.io).poll_write_vectored(cx, slices);
        }
        this.batch.reserve(length.max(MAX_JOINED_BYTES));
        slices.iter().for_each(|slice| this.batch.extend_from_slice(slice));
        Poll::Ready(Ok(length))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        match self.flush {
            Flush::Done if self.batch.is_empty() => Pin::new(&mut self.io).poll_flush(cx),
            Flush::Done | Flush::Owed => {
                self.flush = Flush::Owed;
                cx.waker().wake_by_ref();
                Poll::Ready(Ok(()))
            }
            Flush::Begun => self.poll_send_batch(cx),
        }
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.flush != Flush::Done || !self.batch.is_empty() {
            ready!(self.poll_send_batch(cx))?;
        }
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}

const MAX_JOINED_BYTES: usize = 4 << 10;
const MAX_BATCH_BYTES: usize = 64 << 10;

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    fn multiplexed<T: AsyncWrite + Unpin>(io: T) -> Batched<T> {
        Batched::new(io, Arc::new(AtomicBool::new(true)))
    }

    #[tokio::test]
    async fn flushed_frames_leave_together_with_the_next_read() {
        let (near, mut far) = duplex(1024);
        let mut near = multiplexed(near);
        for frame in ["one", "two"] {
            near.write_all(frame.as_bytes()).await.unwrap();
            near.flush().await.unwrap();
        }
        let mut received = [0; 16];
        assert!(far.read(&mut received).now_or_never().is_none());
        assert!(near.read(&mut [0]).now_or_never().is_none());
        assert_eq!(far.read(&mut received).await.unwrap(), "onetwo".len());
    }

    #[tokio::test]
    async fn writes_of_any_size_reach_a_slow_peer_whole_and_in_order() {
        let sizes = [1, 300, MAX_JOINED_BYTES + 1, MAX_BATCH_BYTES, 7, MAX_BATCH_BYTES + 1, 2];
        let frames = Vec::from_iter(sizes.iter().zip(0..).map(|(size, byte)| vec![byte; *size]));
        for is_multiplexed in [false, true] {
            let (near, mut far) = duplex(1000);
            let mut near = Batched::new(near, Arc::new(AtomicBool::new(is_multiplexed)));
            let write = async {
                for frame in &frames {
                    near.write_all(frame).await?;
                    near.flush().await?;
                }
                near.shutdown().await
            };
            let mut received = Vec::new();
            tokio::try_join!(write, far.read_to_end(&mut received)).unwrap();
            assert!(received == frames.concat());
        }
    }

    #[tokio::test]
    async fn a_peer_that_reads_nothing_holds_up_further_writes() {
        let (near, _far) = duplex(4);
        let mut near = multiplexed(near);
        near.write_all(b"more than four").await.unwrap();
        near.flush().await.unwrap();
        assert!(near.read(&mut [0]).now_or_never().is_none());
        assert!(near.write(b"x").now_or_never().is_none());
    }
}
