//! An open connection, as the pool sees it.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::TokioIo;
use rustls::AlertDescription;
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;

use super::batched::Batched;
use super::dial::Protocol;

pub(super) struct Socket {
    io: TokioIo<Batched<Stream>>,
    /// A proxy that forwards requests is at the other end.
    forwarded: bool,
    alert: Option<Alert>,
}

type Stream = Either<TcpStream, Box<TlsStream<TcpStream>>>;

impl Socket {
    pub(super) fn plain(tcp: TcpStream, protocol: Protocol, forwarded: bool) -> Self {
        Self { forwarded, ..Self::new(Either::Left(tcp), protocol) }
    }

    pub(super) fn tls(stream: TlsStream<TcpStream>, protocol: Protocol) -> Self {
        Self {
            alert: Some(Alert::default()),
            ..Self::new(Either::Right(Box::new(stream)), protocol)
        }
    }

    fn new(stream: Stream, protocol: Protocol) -> Self {
        let multiplexed = Arc::new((protocol == Protocol::Http2).into());
        Self { io: TokioIo::new(Batched::new(stream, multiplexed)), forwarded: false, alert: None }
    }
}

impl Connection for Socket {
    fn connected(&self) -> Connected {
        self.alert.iter().cloned().fold(Connected::new().proxy(self.forwarded), Connected::extra)
    }
}

impl Read for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        let outcome = ready!(Pin::new(&mut self.io).poll_read(cx, buffer));
        if let (Err(error), Some(Alert(slot))) = (&outcome, &self.alert)
            && let Some(cause) = error.get_ref()
            && let Some(rustls::Error::AlertReceived(alert)) = cause.downcast_ref()
        {
            slot.get_or_init(|| *alert);
        }
        Poll::Ready(outcome)
    }
}

impl Write for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}

/// The fatal alert that ended a TLS connection. HTTP/2 passes on only the text of such an error,
/// and a request that was still queued learns nothing of it.
#[derive(Clone, Default)]
pub(super) struct Alert(Arc<OnceLock<AlertDescription>>);

impl Alert {
    pub(super) fn of(connection: &Connected) -> Option<AlertDescription> {
        let mut extras = http::Extensions::new();
        connection.get_extras(&mut extras);
        extras.get::<Self>()?.0.get().copied()
    }
}
