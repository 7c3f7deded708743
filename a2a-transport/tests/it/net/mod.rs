//! The HTTP client, TLS and the protocol log.
