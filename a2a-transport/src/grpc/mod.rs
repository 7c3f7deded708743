//! The gRPC binding.
//!
//! It runs on the same HTTP client and listener as the other bindings, so TLS, proxies, the
//! protocol log and authentication are theirs. tonic supplies statuses and the server's streams.

mod card;
#[cfg(feature = "client")]
mod client;
mod convert;
mod framing;
mod messages;
#[cfg(feature = "server")]
mod server;
mod status;
mod value;

#[cfg(feature = "client")]
pub(crate) use client::GrpcWire;
#[cfg(feature = "server")]
pub(crate) use server::{refusal, serve};
