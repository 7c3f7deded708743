//! Errors as gRPC statuses, with `google.rpc` details.

#[cfg(feature = "client")]
mod read;
#[cfg(feature = "server")]
mod write;

#[cfg(feature = "client")]
pub(super) use read::outcome;
#[cfg(feature = "server")]
pub(super) use write::status_of;
