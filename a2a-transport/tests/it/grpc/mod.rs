//! The gRPC binding on the wire.
