//! The gRPC binding.
