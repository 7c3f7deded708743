//! The bindings over real sockets.

mod behaviour;
mod discovery;
mod grpc;
mod listener;
mod net;
mod pages;
mod pitfalls;
mod replies;
mod requests;
mod reuse;
mod silence;
mod spans;
mod sse;
mod support;
