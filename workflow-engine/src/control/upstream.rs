//! The results of earlier steps, gathered only when a callback reads them.

use std::fmt;
use std::sync::{Arc, OnceLock};

use a2a_spec::{Json, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::TaskExecutionResult;
use crate::psop::CheckedWorkflow;

/// The results that a step's `context_from` selects, in its order. It serialises as a list.
///
/// Making one costs the same however many steps it selects.
#[derive(Clone)]
pub struct Upstream(Source);

#[derive(Clone)]
enum Source {
    Window(Arc<Board>, usize),
    Listed(Arc<[StepResults]>),
}

impl Upstream {
    /// The selected steps that ran.
    pub fn iter(&self) -> impl Iterator<Item = &StepResults> {
        let (mut window, mut listed) = (None, None);
        match &self.0 {
            Source::Window(board, step) => window = Some(board.window(*step)),
            Source::Listed(results) => listed = Some(results.iter()),
        }
        window.into_iter().flatten().chain(listed.into_iter().flatten())
    }

    /// The results of the step of this name, if it is selected and ran.
    pub fn get(&self, step_name: &str) -> Option<&StepResults> {
        match &self.0 {
            Source::Window(board, step) => board.seen_from(*step, step_name),
            Source::Listed(results) => results.iter().find(|it| it.step_name == step_name),
        }
    }

    /// Every output of every selected task.
    pub fn outputs(&self) -> impl Iterator<Item = &Json> {
        self.iter().flat_map(|step| step.task_results.iter()).flat_map(|task| &task.outputs)
    }
}

impl Default for Upstream {
    fn default() -> Self {
        Self(Source::Listed(Arc::default()))
    }
}

impl From<Vec<StepResults>> for Upstream {
    fn from(results: Vec<StepResults>) -> Self {
        Self(Source::Listed(results.into()))
    }
}

impl PartialEq for Upstream {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for Upstream {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Upstream {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from)
    }
}

/// The results of one step, in subtask order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepResults {
    /// The step's name.
    pub step_name: Text,
    /// One result per task, without the losers of a race.
    pub task_results: Arc<[Arc<TaskExecutionResult>]>,
}

/// The results of a run's successful steps, each written once.
///
/// All ancestors of a step have ended when it starts, so its view never changes.
#[derive(Debug)]
pub(crate) struct Board {
    workflow: CheckedWorkflow,
    results: Box<[OnceLock<StepResults>]>,
}

impl Board {
    pub(crate) fn new(workflow: &CheckedWorkflow) -> Arc<Self> {
        let results = workflow.steps.iter().map(|_| OnceLock::new()).collect();
        Arc::new(Self { workflow: workflow.clone(), results })
    }

    pub(crate) fn post(&self, step: usize, task_results: Arc<[Arc<TaskExecutionResult>]>) {
        let step_name = self.workflow.steps[step].name.clone();
        self.results[step].get_or_init(|| StepResults { step_name, task_results });
    }

    pub(crate) fn get(&self, step: usize) -> Option<&StepResults> {
        self.results[step].get()
    }

    pub(crate) fn upstream_of(self: &Arc<Self>, step: usize) -> Upstream {
        Upstream(Source::Window(Arc::clone(self), step))
    }

    fn seen_from(&self, step: usize, name: &str) -> Option<&StepResults> {
        let (step, other) = (self.workflow.index(step)?, self.workflow.index_of(name)?);
        self.get(other.get()).filter(|_| self.workflow.sees(step, other))
    }

    fn window(&self, step: usize) -> impl Iterator<Item = &StepResults> {
        let step = self.workflow.index(step);
        let window = step.into_iter().flat_map(|step| self.workflow.window(step));
        window.filter_map(|step| self.get(step.get()))
    }
}
