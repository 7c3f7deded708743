//! Ready-made control points and hosts for PSOP workflows.
//!
//! | To | Use |
//! |---|---|
//! | run a workflow as written, asking people about the rest | [`DefaultControl`] |
//! | decide by the rules of a file | [`Policy`] and [`PolicyControl`] |
//! | keep the host's code in another language | [`RemoteControl`] |
//! | own journaled runs in a long-lived process | [`LiveRuns`] |
//! | serve a workflow as an A2A agent | [`WorkflowAgent`] |
//! | watch and steer runs over HTTP | `console`, a default feature |
//!
//! ```no_run
//! use a2a_transport::net::HttpClient;
//! use workflow_engine::psop::CheckedWorkflow;
//! use workflow_engine::{EngineClient, ExecutePsop};
//! use workflow_host::{Policy, control_point, load_cards};
//!
//! # async fn run(connector: &dyn a2a_spec::Connector) -> Result<(), Box<dyn std::error::Error>> {
//! let workflow = CheckedWorkflow::load("workflow.yaml")?;
//! let cards = load_cards(["cards"])?;
//! let policy = Policy::load("policy.yaml")?;
//! policy.check(&workflow, &cards).or(())?;
//!
//! let client = policy.limit(EngineClient::builder()).cards(cards.clone(), connector).build()?;
//! let control = control_point(Some(policy), None, &cards, &HttpClient::new())?;
//! let outcome = ExecutePsop::new(workflow, control, &client).intent("Line 7 is down").run().await?;
//! # Ok(())
//! # }
//! ```

mod agent;
mod answers;
mod callbacks;
mod cards;
#[cfg(feature = "console")]
pub mod console;
mod control;
mod default_control;
mod live;
mod policy;

pub use agent::{JournalLease, ServeError, WorkflowAgent};
pub use answers::{UnclearAnswer, answer_in_words, how_to_answer};
pub use callbacks::{AskAPerson, CallbackCall, CallbackReply, RemoteControl};
pub use cards::load_cards;
pub use control::control_point;
pub use default_control::DefaultControl;
pub use live::{Host, Hosts, LiveError, LiveRuns, NewRun};
pub use policy::{Policy, PolicyControl, PolicyControlBuilder, PolicyFile};
