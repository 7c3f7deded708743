//! The events of a response body.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use a2a_spec::{A2aError, ErrorKind, OnActivity};
use bytes::Bytes;
use futures_util::Stream;
use http_body::Body;

use super::Event;
use super::decoder::Decoder;
use crate::BoxError;

/// Reads a body as server-sent events.
///
/// An error is the last item: [`ErrorKind::Connection`] for a body that breaks off, and
/// [`ErrorKind::InvalidAgentResponse`] for an event over the limit. Dropping a pending `next()`
/// loses nothing.
#[derive(Debug)]
pub struct Reader<B> {
    body: Option<B>,
    decoder: Decoder,
    on_activity: Option<OnActivity>,
}

impl<B> Reader<B> {
    /// Reads `body`, in which no event's data may exceed `max_event_bytes`.
    pub fn new(body: B, max_event_bytes: usize) -> Self {
        Self { body: Some(body), decoder: Decoder::new(max_event_bytes), on_activity: None }
    }

    /// Reports each arrival of bytes, keep-alive comments included.
    #[must_use]
    pub fn on_activity(self, notify: OnActivity) -> Self {
        Self { on_activity: Some(notify), ..self }
    }
}

impl<B> Stream for Reader<B>
where
    B: Body<Data = Bytes> + Unpin,
    B::Error: Into<BoxError>,
{
    type Item = Result<Event, A2aError>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        let Some(body) = &mut this.body else { return Poll::Ready(None) };
        let last = loop {
            match this.decoder.next_event() {
                Ok(Some(event)) => return Poll::Ready(Some(Ok(event))),
                Ok(None) => {}
                Err(error) => break Err(error),
            }
            match ready!(Pin::new(&mut *body).poll_frame(cx)) {
                Some(Ok(frame)) => this.decoder.push(frame.into_data().unwrap_or_default()),
                Some(Err(error)) => break Err(broken(error.into())),
                None => break this.decoder.finish(),
            }
            if let Some(on_activity) = &this.on_activity {
                on_activity.notify();
            }
        };
        this.body = None;
        Poll::Ready(last.transpose())
    }
}

fn broken(error: BoxError) -> A2aError {
    match error.downcast::<A2aError>() {
        Ok(error) => *error,
        Err(error) => A2aError::new(ErrorKind::Connection, "the stream broke").with_source(error),
    }
}
