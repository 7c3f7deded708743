//! Workflows as people write them, and the checked form that runs.
//!
//! A [`Workflow`] is a document: loaded from a file or built in code, and possibly wrong. Checking it
//! gives a [`CheckedWorkflow`], or else all its [`Problems`] at once.
//!
//! ```
//! use workflow_engine::psop::{Workflow, Step, Subtask};
//!
//! let diagnose = Step::new("diagnose").task(Subtask::new("RAN Agent", "Find the fault"));
//! let repair = Step::new("repair").task(Subtask::new("RAN Agent", "Repair it"));
//! let workflow = Workflow::new("Fix a cell").step(diagnose.then_if("repair", "a fault was found"));
//!
//! let problems = workflow.clone().check().unwrap_err();
//! assert_eq!(problems.iter().map(|problem| problem.code).collect::<Vec<_>>(), ["unknown_target"]);
//! assert_eq!(workflow.step(repair).check()?.roots().count(), 1);
//! # Ok::<(), workflow_engine::psop::Problems>(())
//! ```

mod agents;
mod check;
mod checked;
mod document;
mod graph;
mod mermaid;
mod read;

pub use a2a_files::{Problem, Problems};
pub use checked::{CheckedWorkflow, StepIndex};
pub use document::{Edge, Step, StepType, Subtask, TaskInput, Workflow};

/// The most steps that a workflow may have.
pub const MAX_STEPS: usize = 1_000_000;

/// The targets at which a branch ends. No step may have one of these names.
pub const TERMINAL_TARGETS: [&str; 3] = ["end", "retry", "endNode"];

/// In `context_from`, stands for every ancestor.
const ALL_ANCESTORS: &str = "*";

fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}
