//! A2A over JSON-RPC, REST and gRPC, client and server.

pub mod auth;
#[cfg(feature = "grpc")]
pub mod grpc;
pub mod net;
