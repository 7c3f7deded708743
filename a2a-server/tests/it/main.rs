//! The server and its stores, through their public API.

#![allow(clippy::unwrap_used, reason = "helpers of tests fail the way tests do")]

#[macro_use]
mod suite;

mod failing_store;
mod lifecycle;
mod limits;
mod memory;
mod push;
#[cfg(unix)]
mod redis;
mod sqlite;
mod support;
