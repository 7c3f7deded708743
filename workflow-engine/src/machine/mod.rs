//! Every rule of a run, with no sockets and no clock.
//!
//! A driver gives a [`Scheduler`] each [`Fact`] with its time, and carries out the [`Action`]s that
//! come back, using [`perform`](crate::perform). The same plan and facts always give the same
//! actions and events, so a journal needs to hold nothing else.
//!
//! A run is a set of *jobs*: its subtasks and its conditional edges. A job has at most one piece of
//! [`Work`] under way, named by a [`Ticket`]. Reports on work that has since been replaced are
//! refused, so a driver need not guard against late or repeated ones.
//!
//! A durable driver must store a fact before it starts the [`Work::Agent`] that follows from it,
//! and must never start a send twice: when it loses track of work, it reports [`Report::Lost`].

mod action;
mod budget;
mod fact;
mod interaction;
mod jobs;
mod outbox;
mod plan;
mod scheduler;
mod state;
mod steps;

pub use self::action::{Action, AgentCall, AgentOperation, Callback, Origin, Ticket, Work};
pub(crate) use self::budget::backoff;
pub use self::fact::{CallError, Fact, Refusal, Report};
pub use self::plan::{Limits, Plan};
pub use self::scheduler::Scheduler;
pub use self::state::{EdgeState, RunStatus, StepState};
