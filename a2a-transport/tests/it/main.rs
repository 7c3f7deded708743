//! The bindings over real sockets.

mod behaviour;
mod discovery;
mod grpc;
mod listener;
mod net;
mod pitfalls;
mod replies;
mod requests;
mod spans;
mod sse;
mod support;
