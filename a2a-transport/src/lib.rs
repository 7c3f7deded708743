//! A2A over JSON-RPC, REST and gRPC, client and server.
//!
//! A [`Client`] turns a card into an [`A2aApi`](a2a_spec::A2aApi), and an [`A2aService`] serves
//! any `A2aApi`. Together they make a gateway that offers a remote agent on every binding:
//!
//! ```no_run
//! use a2a_spec::{AgentCard, Connector};
//! use a2a_transport::{A2aService, CardResolver, Client, Listener};
//!
//! # async fn gateway() -> Result<(), Box<dyn std::error::Error>> {
//! let card = CardResolver::default().resolve("https://agent.example.com").await?;
//! let agent = Client::default().connect(&card)?;
//!
//! let service = A2aService::new(AgentCard::new(card.name, card.description), agent);
//! let listener = Listener::bind("127.0.0.1:8080".parse()?).await?;
//! listener.serve(service, std::future::pending()).await;
//! # Ok(())
//! # }
//! ```
//!
//! # Features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `client` | yes | [`CardResolver`], and with a binding [`Client`] |
//! | `server` | yes | [`Listener`], the writing half of [`sse`], and with a binding [`A2aService`] |
//! | `jsonrpc` | yes | The JSON-RPC binding, in A2A 1.0 and 0.3 |
//! | `rest` | yes | The HTTP+JSON binding |
//! | `grpc` | no | The gRPC binding. It needs no `protoc` |
//! | `http-client` | with `client` | [`net::HttpClient`] alone |

pub mod auth;
#[cfg(feature = "server")]
mod body;
#[cfg(feature = "client")]
mod client;
#[cfg(any(feature = "client", feature = "server"))]
mod failure;
#[cfg(all(feature = "__binding", any(feature = "client", feature = "server")))]
mod features;
#[cfg(all(feature = "grpc", any(feature = "client", feature = "server")))]
mod grpc;
#[cfg(all(feature = "__binding", any(feature = "client", feature = "server")))]
mod headers;
#[cfg(feature = "jsonrpc")]
mod jsonrpc;
#[cfg(feature = "server")]
mod listener;
mod media;
pub mod net;
#[cfg(any(
    all(feature = "client", feature = "__json"),
    all(feature = "server", feature = "jsonrpc")
))]
mod object;
#[cfg(all(feature = "__binding", any(feature = "client", feature = "server")))]
mod operation;
#[cfg(feature = "rest")]
mod rest;
#[cfg(all(feature = "__binding", feature = "server"))]
mod server;
pub mod sse;

/// The A2A types that this crate takes and returns.
pub use a2a_spec;
#[cfg(feature = "server")]
pub use body::Body;
#[cfg(feature = "client")]
pub use client::CardResolver;
#[cfg(all(feature = "__binding", feature = "client"))]
pub use client::{Client, Timeouts};
#[cfg(feature = "server")]
pub use listener::{Exposure, ListenError, Listener, ListenerBuilder, Serving};
#[cfg(all(feature = "__binding", feature = "server"))]
pub use server::{A2aService, ServiceBuilder, ServiceError};

/// The default limit on a request, a reply or an event: 16 MiB.
pub const MAX_MESSAGE_BYTES: usize = net::MAX_BODY_BYTES;

/// Where an agent's card is, under its base URL.
pub const CARD_PATH: &str = "/.well-known/agent-card.json";

/// Where it was before A2A 0.3.
pub const OLD_CARD_PATH: &str = "/.well-known/agent.json";

type BoxError = Box<dyn std::error::Error + Send + Sync>;
