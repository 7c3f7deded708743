//! The HTTP client, the TLS policy and the protocol log under every binding.
