//! The `a2at` binary, run as users run it.

mod secrets;
mod service;
mod support;
mod talk;
