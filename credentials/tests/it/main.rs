//! Credentials against real login servers.

mod account;
mod agents;
mod file;
#[cfg(feature = "jwt")]
mod jwt;
mod secrets;
mod shared_secrets;
mod support;
