//! The bindings over real sockets.

#[cfg(feature = "grpc")]
mod grpc;
mod net;
