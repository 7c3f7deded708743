//! Scripted A2A agents on the real server stack, for tests and demos.
//!
//! ```
//! use a2a_mock::{Mock, MockAgent, Rule, Script, Step};
//! use a2a_spec::{CallContext, Connector, Message, Part, SendMessageRequest};
//! use a2a_transport::{Client, net::HttpClient};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let diagnosis = MockAgent::new("Diagnosis")
//!     .rule(Rule::new([Step::fail("No light on the fibre")]).when_text("port 7"))
//!     .steps([Step::artifact("All is well")]);
//! let mock = Mock::serve(Script::new([diagnosis])).await?;
//!
//! let agent = Client::new(HttpClient::new()).connect(&mock.cards()[0])?;
//! let request = SendMessageRequest::new(Message::user([Part::text("Check port 7")]));
//! agent.send_message(CallContext::new(), request).await?;
//! assert_eq!(mock.messages("Diagnosis").len(), 1);
//! # Ok(())
//! # }
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `sqlite` (default) | `Mock::serve_stored`, whose tasks survive a restart |

mod actor;
mod mock;
mod record;
mod script;
mod task_free;

pub use mock::{Mock, MockError};
pub use negotiation_t::{Item, Language, Propose};
pub use script::{Chunks, MockAgent, Rule, Script, Step, Webhooks};
