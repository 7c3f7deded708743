//! The HTTP+JSON binding.

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "server")]
mod route;
#[cfg(feature = "server")]
mod server;

#[cfg(feature = "client")]
pub(crate) use client::RestWire;
#[cfg(feature = "server")]
pub(crate) use route::Route;
#[cfg(feature = "server")]
pub(crate) use server::serve;
