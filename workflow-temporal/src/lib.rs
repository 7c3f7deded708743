//! Runs PSOP workflows on [Temporal](https://temporal.io), for failover and several workers.
//!
//! ```no_run
//! use workflow_engine::psop::{Step, Subtask, Workflow};
//! use workflow_engine::{Callbacks, EngineClient, TaskResult};
//! use workflow_temporal::{NewRun, Server};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let temporal = Server::at("127.0.0.1:7233").connect().await?;
//!
//! // On each machine that is to do the work:
//! let control = Callbacks::new().on_self_task(|_| async { Ok(TaskResult::success([])) });
//! let worker = temporal.worker(control, &EngineClient::builder().build()?);
//! tokio::spawn(worker.run_until(std::future::pending()));
//!
//! // Anywhere:
//! let workflow = Workflow::new("report")
//!     .step(Step::self_loop("greet").task(Subtask::new("host", "Say hello")))
//!     .check()?;
//! temporal.start(NewRun::new("report-1", workflow)).await?;
//! let outcome = temporal.read("report-1").await?.outcome().await?;
//! # Ok(())
//! # }
//! ```
//!
//! A Temporal workflow feeds the engine's [`Scheduler`](workflow_engine::machine::Scheduler), and
//! each piece of work that it asks for is one activity. Temporal retries none of them: work whose
//! worker dies is reported as lost, and the scheduler decides what follows, as it does when an
//! embedded run is resumed. Cards, credentials and the control point stay on the workers.
//!
//! [`limits`] says how large a run can be.

mod client;
mod error;
mod history;
pub mod limits;
mod run;
mod verbatim;
mod wire;
mod worker;
mod workflow;

pub use client::{Server, Temporal};
pub use error::Error;
pub use run::TemporalRun;
pub use wire::NewRun;
pub use worker::Worker;
