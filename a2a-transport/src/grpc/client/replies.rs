//! The messages of a response, and the status that ends it.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use a2a_spec::{A2aError, Delivery, ErrorKind, OnActivity, Operation, StreamResponse};
use bytes::{Buf, Bytes, BytesMut};
use futures_util::Stream;
use http_body::Body;
use serde::Serialize;
use tokio::time::{Instant, Interval, interval_at};

use crate::client::invalid_reply;
use crate::grpc::convert::Proto;
use crate::grpc::framing::{PREFIX_BYTES, Prefix, decode};
use crate::grpc::messages as pb;
use crate::grpc::status::outcome;
use crate::net::{HTTP2_PROOF_OF_LIFE, ResponseBody};

/// It stands in for `tonic::Streaming`, which would take the body away from the protocol log and
/// mix our own failures with the server's, though only the server's can prove a refusal.
pub(super) struct Replies {
    pub(super) operation: Operation,
    pub(super) body: ResponseBody,
    pub(super) buffer: BytesMut,
    /// Whether the status has arrived, or an error has been returned.
    pub(super) ended: bool,
    /// The most bytes in one message.
    pub(super) limit: usize,
    pub(super) on_activity: Option<OnActivity>,
    /// Started when a stream first has to wait.
    pub(super) pulse: Option<Interval>,
}

impl Replies {
    /// The reply to a unary call.
    pub(super) async fn only<P, S>(mut self) -> Result<S, A2aError>
    where
        P: Proto<S> + prost::Message + Default,
        S: Serialize,
    {
        let message = poll_fn(|cx| self.poll_message(cx)).await?;
        let reply =
            self.read::<P, S>(message.ok_or_else(|| invalid_reply("the reply is missing"))?)?;
        match poll_fn(|cx| self.poll_message(cx)).await {
            Ok(None) => Ok(reply),
            Ok(Some(_)) => Err(invalid_reply("a unary call got a second reply")),
            // Whatever the status says, a server that has replied has acted.
            Err(error) => Err(error.with_delivery(Delivery::Unknown)),
        }
    }

    fn read<P, S>(&self, message: Bytes) -> Result<S, A2aError>
    where
        P: Proto<S> + prost::Message + Default,
        S: Serialize,
    {
        decode::<P, S>(message).inspect(|reply| self.body.log_message(reply)).map_err(invalid_reply)
    }

    /// The next message, or `None` once the server has reported success.
    fn poll_message(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>, A2aError>> {
        while !self.ended {
            if let Some(message) = self.take_buffered()? {
                return Poll::Ready(Ok(Some(message)));
            }
            let frame = ready!(Pin::new(&mut self.body).poll_frame(cx)).ok_or_else(cut_short)??;
            if let Some(activity) = &self.on_activity {
                activity.notify();
            }
            if let Some(data) = frame.data_ref() {
                self.buffer.extend_from_slice(data);
            } else if let Some(trailers) = frame.trailers_ref() {
                self.ended = true;
                if !self.buffer.is_empty() {
                    return Poll::Ready(Err(cut_short()));
                }
                outcome(trailers, self.operation).ok_or_else(cut_short)??;
            }
        }
        Poll::Ready(Ok(None))
    }

    /// Pings are gRPC's keep-alives. hyper shows only one that goes unanswered, by failing the
    /// body, so a body that has lasted long enough counts as activity.
    fn poll_pulse(&mut self, cx: &mut Context<'_>) {
        let every = HTTP2_PROOF_OF_LIFE;
        let pulse = self.pulse.get_or_insert_with(|| interval_at(Instant::now() + every, every));
        while pulse.poll_tick(cx).is_ready() {
            self.on_activity.iter().for_each(OnActivity::notify);
        }
    }

    fn take_buffered(&mut self) -> Result<Option<Bytes>, A2aError> {
        let limit = self.limit;
        match Prefix::of(&self.buffer) {
            Some(Prefix { compressed: true, .. }) => {
                Err(invalid_reply("it is compressed, unasked"))
            }
            Some(Prefix { length, .. }) if length > limit => {
                Err(invalid_reply(format_args!("it is larger than the limit of {limit} bytes")))
            }
            Some(Prefix { length, .. }) if length <= self.buffer.len() - PREFIX_BYTES => {
                self.buffer.advance(PREFIX_BYTES);
                Ok(Some(self.buffer.split_to(length).freeze()))
            }
            _ => Ok(None),
        }
    }
}

impl Stream for Replies {
    type Item = Result<StreamResponse, A2aError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Poll::Ready(message) = self.poll_message(cx) else {
            self.poll_pulse(cx);
            return Poll::Pending;
        };
        let event = message.transpose().map(|message| self.read::<pb::StreamResponse, _>(message?));
        self.ended |= matches!(event, Some(Err(_)));
        Poll::Ready(event)
    }
}

fn cut_short() -> A2aError {
    A2aError::new(ErrorKind::Connection, "the gRPC response ended before it was complete")
}
