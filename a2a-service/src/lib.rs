//! An A2A service: a standard entry and a custom one, on one executor and one store.
//!
//! The executor turns each message into an event. A [`RouteDispatcher`] sends every event to one
//! of three [`Handler`]s: the caller's, the local agent's, or that of remote agents.
//!
//! ```no_run
//! use a2a_service::{Event, Invocation, Service, ServiceConfig};
//! use a2a_transport::Listener;
//! use futures_util::stream;
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), a2a_service::BoxError> {
//! let mut config = ServiceConfig::default();
//! config.remotes.insert("travel".into(), "http://127.0.0.1:8091/".parse()?);
//!
//! // Hands each question to the remote, then words its result.
//! let planner = |run: Invocation| {
//!     stream::iter([Ok(match run.cascade_result {
//!         None => Event::delegate(&run.query).with_text("agent_key", "travel"),
//!         Some(result) => Event::answer(&format!("Done: {result}")),
//!     })])
//! };
//!
//! let service = Service::builder(config).agent(planner).build().await?;
//! let listener = Listener::bind("127.0.0.1:8090".parse()?).await?;
//! listener.serve(service.router(), std::future::pending()).await;
//! # Ok(())
//! # }
//! ```
//!
//! # Features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `sqlite` | yes | A store that survives a restart |
//! | `redis` | no | A store that replicas share |
//! | `grpc` | no | The gRPC binding of the standard entry |
//! | `otlp` | no | Export of spans to an OpenTelemetry collector |

mod agent;
mod channel;
mod cleanup;
pub mod config;
mod conversations;
mod dispatcher;
mod entry;
mod event;
mod executor;
mod handler;
mod heartbeat;
mod metrics;
mod object;
mod record;
mod remotes;
mod request;
mod service;
mod span;
mod turn;

pub use self::agent::{Events, Invocation, InvocationContext, LocalAgent};
pub use self::channel::{Channel, ChannelRequest, InvalidRequest, PlatformChannel, RawRequest};
pub use self::config::ServiceConfig;
pub use self::dispatcher::{ContinuedTask, RouteDispatcher, Target};
pub use self::event::{Chunk, Event, NormalizedEvent, Party, kind};
pub use self::handler::{BoxError, Flow, Handler};
pub use self::request::Request;
pub use self::service::{BuildError, Service, ServiceBuilder};
pub use self::turn::Turn;
