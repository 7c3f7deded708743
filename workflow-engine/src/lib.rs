//! Runs PSOP workflows, graphs of tasks, against A2A agents.
//!
//! ```
//! use workflow_engine::psop::{Step, Subtask, Workflow};
//! use workflow_engine::{Callbacks, EngineClient, TaskResult, WorkflowExecutor};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let workflow = Workflow::new("report")
//!     .step(Step::self_loop("greet").task(Subtask::new("host", "Say hello")))
//!     .check()?;
//! let control = Callbacks::new()
//!     .on_self_task(|_| async { Ok(TaskResult::success([a2a_spec::Json::string("hello")])) });
//! let client = EngineClient::builder().build()?;
//!
//! let result = WorkflowExecutor::new(workflow, control, &client).run().await;
//! assert_eq!(result.step_outputs["greet"]["Say hello"][0].get(), r#""hello""#);
//! # Ok(())
//! # }
//! ```
//!
//! | Entry point | Does |
//! |---|---|
//! | [`EngineClient`] | sends one task, waits for it and negotiates |
//! | [`WorkflowExecutor`] | walks a workflow, asking a [`ControlPoint`] what to send and where to go |
//! | [`ExecutePsop`] | adds lifecycle events, cancelling, questions to people and the [`journal`] |
//!
//! Every rule lives in [`machine`], which does no I/O. [`perform`] does the work that it asks for.
//!
//! # Features
//!
//! - `sqlite`: the journal on SQLite.
//! - `centers`: clients of the registry and orchestration centers.

#[cfg(feature = "centers")]
pub mod centers;
mod client;
mod content;
mod control;
mod driver;
mod event;
mod execute;
pub mod extensions;
mod failure;
pub mod journal;
pub mod machine;
mod moment;
pub mod perform;
mod places;
pub mod psop;
mod question;
mod response;
mod result;
mod run;
mod send_task;
mod stream;

/// The A2A types that this crate takes and returns.
pub use a2a_spec;
pub use client::{ClientBuilder, ClientError, EngineClient, HeldPlaces};
pub use content::{MessageContent, ReceivedMessage};
pub use control::{
    CallbackError, Callbacks, ControlPoint, Exchange, NegotiationReply, NegotiationRequest, Retry,
    RouteDecision, RouteRequest, StepResults, TaskOptions, TaskRequest, Upstream, WorkflowInput,
};
pub use event::{Event, EventKind, TaskRef};
pub use execute::{ExecutePsop, WorkflowExecutor};
pub use failure::Failure;
pub use journal::{Handover, JournalError, RunFilter, RunSummary, Runs, StoredRun};
pub use machine::{Refusal, RunStatus, StepState};
pub use moment::Moment;
pub use question::{Answer, Command, Doubt, Question, Subject};
pub use response::SendMessageResult;
pub use result::{
    ExecutionResult, HistoryEntry, StepOutputs, TaskExecutionResult, TaskResult, TaskStatus,
};
pub use run::{Outcome, Run, RunError, RunHandle};
pub use send_task::SendTask;
pub use stream::RunStream;
/// The type of local task ids.
pub use uuid::Uuid;

/// Keeps the examples in the manual compiling.
#[cfg(doctest)]
#[doc = include_str!("../../docs/control-points.md")]
#[doc = include_str!("../../docs/durability.md")]
struct Manual;
