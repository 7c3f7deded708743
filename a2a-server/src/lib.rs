//! Turns an [`Agent`] into an [`A2aApi`](a2a_spec::A2aApi): tasks, streams, webhooks and stores.
//!
//! ```
//! use a2a_server::{AgentResult, AgentServer, Turn};
//! use a2a_spec::{A2aApi, AgentCard, Artifact, CallContext, Message, Part};
//! use a2a_spec::{SendMessageRequest, SendMessageResponse};
//!
//! async fn shout(turn: Turn) -> AgentResult {
//!     turn.working().await?;
//!     turn.artifact(Artifact::new([Part::text(turn.message().text().to_uppercase())])).await?;
//!     Ok(turn.complete().await?)
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), a2a_spec::A2aError> {
//! let server = AgentServer::new(AgentCard::new("Shout", "Repeats it louder"), shout);
//!
//! let request = SendMessageRequest::new(Message::user([Part::text("hello")]));
//! let reply = server.send_message(CallContext::new(), request).await?;
//! assert!(matches!(reply, SendMessageResponse::Task(task) if task.artifacts[0].text() == "HELLO"));
//! # Ok(())
//! # }
//! ```
//!
//! `a2a-transport` serves the result over JSON-RPC, REST and gRPC.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `push` | Webhooks |
//! | `sqlite` | A store that survives a restart |
//! | `redis` | A store that several replicas share |

mod agent;
mod background;
mod feed;
mod ledger;
mod limits;
#[cfg(feature = "push")]
mod push;
mod server;
pub mod store;
mod turn;
mod updates;
mod weight;

pub use agent::{Agent, AgentResult, Echo};
/// Needed to implement [`Agent`].
pub use async_trait::async_trait;
pub use limits::Limits;
#[cfg(feature = "push")]
pub use push::Push;
pub use server::{AgentServer, ServerBuilder, is_busy};
pub use turn::{IntoMessage, Stop, Turn, TurnError};
