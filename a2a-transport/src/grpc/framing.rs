//! Messages in an HTTP/2 body: a compression flag, a length, then the protobuf.

use bytes::{BufMut, Bytes};
use http::{HeaderMap, HeaderValue};

use super::convert::{Proto, Unfit};
use crate::media;

pub(super) const MEDIA_TYPE: HeaderValue = HeaderValue::from_static("application/grpc");

/// The bytes before each message.
pub(super) const PREFIX_BYTES: usize = 5;

/// Whether the body is gRPC with protobuf messages.
pub(super) fn is_grpc(headers: &HeaderMap) -> bool {
    let names = ["application/grpc", "application/grpc+proto"];
    media::content_type(headers)
        .is_some_and(|it| names.iter().any(|name| it.eq_ignore_ascii_case(name)))
}

/// `value` as the message `P`, with its prefix.
pub(super) fn encode<P: Proto<S> + prost::Message, S>(value: &S) -> Result<Bytes, Unfit> {
    let message = P::of(value)?;
    let length = message.encoded_len();
    let declared = u32::try_from(length).map_err(|_| Unfit::new("the message is over 4 GiB"))?;
    let mut framed = Vec::with_capacity(PREFIX_BYTES + length);
    framed.put_u8(0);
    framed.put_u32(declared);
    message.encode_raw(&mut framed);
    Ok(framed.into())
}

/// Reads the message `P`, without its prefix.
pub(super) fn decode<P: Proto<S> + prost::Message + Default, S>(
    message: Bytes,
) -> Result<S, Unfit> {
    P::decode(message)?.read()
}

/// What precedes a message.
pub(super) struct Prefix {
    pub(super) compressed: bool,
    pub(super) length: usize,
}

impl Prefix {
    /// The prefix at the start of `bytes`, if all of it is there.
    pub(super) fn of(bytes: &[u8]) -> Option<Self> {
        let [flag, length @ ..] = *bytes.first_chunk::<PREFIX_BYTES>()?;
        Some(Self { compressed: flag != 0, length: u32::from_be_bytes(length) as usize })
    }
}
