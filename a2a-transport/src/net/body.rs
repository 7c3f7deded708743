//! Reads a whole body, up to a limit.

use std::pin::pin;

use bytes::{Bytes, BytesMut};
use http_body::Body;
use http_body_util::BodyExt;

/// Reads `body` to its end. One that declares more than `limit` bytes is refused unread, and one
/// that arrives in a single piece is not copied.
pub async fn read_body<B: Body<Data = Bytes>>(
    body: B,
    limit: usize,
) -> Result<Bytes, BodyError<B::Error>> {
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if declared > limit {
        return Err(BodyError::TooLarge { limit });
    }
    let mut body = pin!(body);
    let mut first = Bytes::new();
    let mut joined = BytesMut::new();
    while let Some(frame) = body.frame().await {
        let Ok(piece) = frame.map_err(BodyError::Broken)?.into_data() else { continue };
        if first.len() + joined.len() + piece.len() > limit {
            return Err(BodyError::TooLarge { limit });
        }
        if !joined.is_empty() {
            joined.extend_from_slice(&piece);
        } else if first.is_empty() {
            first = piece;
        } else {
            joined.reserve(declared.min(MAX_RESERVED).max(first.len() + piece.len()));
            joined.extend_from_slice(&std::mem::take(&mut first));
            joined.extend_from_slice(&piece);
        }
    }
    Ok(if joined.is_empty() { first } else { joined.freeze() })
}

/// Reads the body of a request, which has five minutes to arrive. The error is for its sender.
#[cfg(feature = "server")]
pub async fn read_request<B: Body<Data = Bytes>>(
    body: B,
    limit: usize,
) -> Result<Bytes, a2a_spec::A2aError> {
    use a2a_spec::ErrorKind::{InvalidRequest, RequestTooLarge};
    use futures_util::TryFutureExt;
    const TIMEOUT: std::time::Duration = std::time::Duration::from_mins(5);

    let mut reading = pin!(read_body(body, limit).map_err(|error| match error {
        BodyError::TooLarge { limit } => {
            (RequestTooLarge, format!("the request is over the limit of {limit} bytes"))
        }
        BodyError::Broken(_) => (InvalidRequest, "the request broke off".into()),
    }));
    // Most bodies arrive with their head, and need no timer.
    let read = match futures_util::future::poll_immediate(&mut reading).await {
        Some(read) => read,
        None => Box::pin(tokio::time::timeout(TIMEOUT, reading)).await.unwrap_or_else(|_| {
            Err((InvalidRequest, format!("the request took over {TIMEOUT:?}")))
        }),
    };
    read.map_err(|(kind, message)| a2a_spec::A2aError::new(kind, message))
}

/// Why a body could not be read.
#[derive(Debug, thiserror::Error)]
pub enum BodyError<E> {
    /// It is over the limit.
    #[error("the body is larger than the limit of {limit} bytes")]
    TooLarge {
        /// The limit, in bytes.
        limit: usize,
    },
    /// It broke off.
    #[error(transparent)]
    Broken(E),
}

/// The default limit on a body or an event: 16 MiB.
pub const MAX_BODY_BYTES: usize = 16 << 20;

/// How much memory a peer can claim by declaring a length that it has not sent yet.
const MAX_RESERVED: usize = 1 << 20;
