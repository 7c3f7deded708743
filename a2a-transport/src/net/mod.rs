//! What lies under every binding: the HTTP client, TLS, bounded bodies and the protocol log.

#[cfg(any(feature = "http-client", feature = "server"))]
pub(crate) mod batched;
mod body;
#[cfg(feature = "http-client")]
mod client;
#[cfg(feature = "http-client")]
mod departure;
#[cfg(feature = "http-client")]
mod dial;
#[cfg(feature = "http-client")]
mod failure;
#[cfg(feature = "http-client")]
mod log;
mod plain;
mod public;
#[cfg(feature = "http-client")]
mod response;
mod secrets;
#[cfg(feature = "http-client")]
mod socket;
mod tls;

#[cfg(feature = "server")]
pub use body::read_request;
pub use body::{BodyError, MAX_BODY_BYTES, read_body};
#[cfg(all(feature = "client", feature = "grpc"))]
pub(crate) use client::HTTP2_PROOF_OF_LIFE;
pub use plain::PlainHosts;
pub use public::{is_loopback_host, is_public_address};
pub use secrets::SentSecrets;
pub use tls::{ClientCertificate, Identity, ServerTls, TlsError};
#[cfg(feature = "http-client")]
pub use {
    client::{HttpClient, HttpClientBuilder},
    dial::Proxy,
    log::{LoggedBody, ProtocolLog},
    response::{ResponseBody, retry_after},
    tls::TlsPolicy,
};
