//! Where a run stands.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use a2a_spec::Text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::budget::Budget;
use super::interaction::Interaction;
use crate::{Moment, RouteDecision, TaskExecutionResult, TaskRef};

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) status: RunStatus,
    pub(super) cancelled: bool,
    pub(super) steps: Vec<Progress>,
    /// By job.
    pub(super) slots: Vec<Slot>,
    /// Steps that start as soon as nothing has failed.
    pub(super) ready: VecDeque<usize>,
    /// Steps that succeeded or failed, in that order.
    pub(super) ended: Vec<usize>,
    pub(super) failed_steps: Vec<usize>,
    /// Steps with an edge that could not be decided, and why.
    pub(super) failed_routes: Vec<(usize, Text)>,
    /// Steps whose routing waits for a retry, since nobody is asked about an edge that can start
    /// nothing.
    pub(super) unrouted: Vec<usize>,
    /// By job, the conversations of failed tasks that were not seen to stop.
    pub(super) unsettled: BTreeMap<usize, Box<Interaction>>,
    /// The step and job of each task with a result, in finishing order.
    pub(super) history: Vec<(usize, usize)>,
    /// The job of each open question.
    pub(super) questions: BTreeMap<u32, usize>,
    pub(super) questions_asked: u32,
    pub(super) live_jobs: usize,
    pub(super) turns: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress {
    pub(super) state: StepState,
    /// Incoming edges that are neither allowed, denied nor dead.
    pub(super) undecided: usize,
    /// Whether an incoming edge was allowed.
    pub(super) allowed: bool,
    /// Its tasks that have not ended, and later its edges that are being decided.
    pub(super) open: usize,
    /// Whether a task has won its race.
    pub(super) won: bool,
    /// Whether the callback of one of its edges has failed.
    pub(super) undecidable: bool,
}

#[derive(Debug, Default)]
pub(super) enum Slot {
    #[default]
    Idle,
    Live(Box<Live>),
    Done(Arc<TaskExecutionResult>),
    /// An edge that waits for the others of its step.
    Decided(RouteDecision),
    /// An edge whose callback failed.
    Undecidable(Text),
}

/// A job that has work under way or waits for a person.
#[derive(Debug)]
pub(super) struct Live {
    pub(super) step: usize,
    pub(super) turn: u64,
    pub(super) budget: Budget,
    pub(super) deadline: Option<Moment>,
    pub(super) asked: Option<Asked>,
    pub(super) cancelled: bool,
    /// `None` for an edge.
    pub(super) task: Option<Arc<TaskRef>>,
    /// Set once a remote task has its content.
    pub(super) interaction: Option<Box<Interaction>>,
}

#[derive(Debug)]
pub(super) struct Asked {
    pub(super) id: u32,
    pub(super) prompt: Text,
    pub(super) at: Moment,
}

/// The stage of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    /// A process is working on it.
    #[default]
    Running,
    /// It has work to do and no process owns it. Resume it.
    Interrupted,
    /// All that is left waits for people.
    Parked,
    /// It ended well.
    Succeeded,
    /// A step or an edge failed.
    Failed,
    /// It was cancelled.
    Cancelled,
}

impl RunStatus {
    /// Every status.
    pub const ALL: [Self; 6] = [
        Self::Running,
        Self::Interrupted,
        Self::Parked,
        Self::Succeeded,
        Self::Failed,
        Self::Cancelled,
    ];

    /// The status in lower case.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Interrupted => "interrupted",
            Self::Parked => "parked",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    /// Whether the run has a result.
    pub const fn is_finished(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Cancelled)
    }
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for RunStatus {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        (Self::ALL.into_iter().find(|status| status.name().eq_ignore_ascii_case(text)))
            .ok_or_else(|| format!("expected one of {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// The stage of a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StepState {
    /// Not started.
    #[default]
    Pending,
    /// Its tasks are under way.
    Running,
    /// One of its tasks waits for a person.
    Waiting,
    /// It ended well.
    Succeeded,
    /// It failed.
    Failed,
    /// The run was cancelled while it ran.
    Cancelled,
    /// No edge leads to it any more, so it will not run.
    Dead,
}

/// The stage of an edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EdgeState {
    /// Not decided.
    #[default]
    Undecided,
    /// A person must decide it.
    Waiting,
    /// Followed.
    Allowed,
    /// Not followed.
    Denied,
    /// Its step will not run.
    Dead,
    /// Its callback failed.
    Failed,
}
