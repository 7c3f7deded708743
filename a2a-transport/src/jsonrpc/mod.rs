//! The JSON-RPC binding, in A2A 1.0 and 0.3.

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "server")]
mod server;

#[cfg(feature = "client")]
pub(crate) use client::JsonRpcWire;
#[cfg(feature = "server")]
pub(crate) use server::{refusal, serve};
