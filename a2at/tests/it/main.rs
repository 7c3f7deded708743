//! The `a2at` binary, run as users run it.

mod durable;
mod project;
mod run;
mod secrets;
mod service;
mod support;
mod talk;
#[cfg(feature = "temporal")]
mod temporal;
mod terminal;
