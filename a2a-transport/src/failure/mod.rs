//! Errors as they travel: the details of `google.rpc.Status`, which all bindings share.

#[cfg(feature = "client")]
mod read;
#[cfg(feature = "server")]
mod write;

#[cfg(feature = "client")]
pub(crate) use read::*;
#[cfg(feature = "server")]
pub(crate) use write::*;

/// The `domain` of the protocol's `ErrorInfo`.
pub(crate) const DOMAIN: &str = "a2a-protocol.org";

/// The key of `ErrorInfo.metadata` that says whether the server acted, where the kind does not.
const DELIVERY: &str = "delivery";
const REFUSED: &str = "refused";
const UNKNOWN: &str = "unknown";

/// Cuts text that quotes a peer down to what a person will read.
#[cfg(any(feature = "client", feature = "__json"))]
pub(crate) fn shortened(mut text: String) -> String {
    const MAX_BYTES: usize = 2000;
    if text.len() > MAX_BYTES {
        text.truncate(text.floor_char_boundary(MAX_BYTES));
        text.push('…');
    }
    text
}
