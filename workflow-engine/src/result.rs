//! The results of tasks, steps and runs.

use std::collections::HashMap;
use std::sync::Arc;

use a2a_spec::{Json, Metadata, Text};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::content::or_default;
use crate::{Failure, ReceivedMessage};

/// How a run ended. A failed workflow is a result, not an error.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ExecutionResult {
    /// Whether every step that ran succeeded and was routed.
    pub success: bool,
    /// Why not. The history says which task failed.
    pub error: Option<Text>,
    /// One entry per task with a result, in finishing order.
    pub history: Vec<HistoryEntry>,
    /// The outputs of each step that ended, failed ones included.
    pub step_outputs: IndexMap<Text, StepOutputs>,
    /// Whether the run was cancelled.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cancelled: bool,
}

/// The outputs of a step's tasks, by description. Where results share one, each key is
/// `<description> [<agent>#<index>]`.
pub type StepOutputs = IndexMap<Text, Vec<Json>>;

pub(crate) fn step_outputs(results: &[Arc<TaskExecutionResult>]) -> StepOutputs {
    let mut uses = HashMap::<&str, usize>::new();
    if results.len() > 1 {
        results.iter().for_each(|result| *uses.entry(&result.task_description).or_default() += 1);
    }
    let entry = |result: &Arc<TaskExecutionResult>| {
        let TaskExecutionResult { task_description, agent_name, subtask_index, .. } = &**result;
        let key = match uses.get(task_description.as_str()) {
            Some(2..) => format!("{task_description} [{agent_name}#{subtask_index}]").into(),
            _ => task_description.clone(),
        };
        (key, result.outputs.clone())
    };
    results.iter().map(entry).collect()
}

/// How one task of a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    /// The step's name.
    pub step: Text,
    /// The agent's name.
    pub agent: Text,
    /// The subtask's description.
    pub task: Text,
    /// The subtask's position in its step.
    #[serde(rename = "subtask_index")]
    pub subtask_index: usize,
    /// The local id of the task.
    #[schemars(with = "String")]
    pub task_id: Uuid,
    /// How it ended.
    pub status: TaskStatus,
    /// What it produced; partial if it failed.
    pub outputs: Vec<Json>,
    /// The cause of failure, or empty.
    pub error: Text,
    /// The code of the [`Failure`], or empty.
    pub error_code: Text,
    /// Its details.
    pub error_details: Metadata,
}

impl HistoryEntry {
    pub(crate) fn new(step: &Text, result: &TaskExecutionResult) -> Self {
        Self {
            step: step.clone(),
            agent: result.agent_name.clone(),
            task: result.task_description.clone(),
            subtask_index: result.subtask_index,
            task_id: result.task_id,
            status: result.status,
            outputs: result.outputs.clone(),
            error: result.error.clone().unwrap_or_default(),
            error_code: result.error_code.clone().unwrap_or_default(),
            error_details: result.error_details.clone(),
        }
    }

    /// Why the task did not succeed.
    pub fn failure(&self) -> Option<Failure> {
        (self.status != TaskStatus::Success).then(|| Failure {
            code: self.error_code.clone(),
            message: self.error.clone(),
            details: self.error_details.clone(),
        })
    }
}

/// A task's result as later callbacks see it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TaskExecutionResult {
    /// The agent's name.
    pub agent_name: Text,
    /// The subtask's skill.
    pub skill: Text,
    /// The local id of the task.
    #[schemars(with = "String")]
    pub task_id: Uuid,
    /// The subtask's description.
    pub task_description: Text,
    /// The subtask's position in its step.
    pub subtask_index: usize,
    /// How it ended.
    pub status: TaskStatus,
    /// What it produced; partial if it failed.
    pub outputs: Vec<Json>,
    /// What the agent sent, with files and metadata.
    pub received_messages: Arc<[ReceivedMessage]>,
    /// The cause of failure.
    pub error: Option<Text>,
    /// The code of the [`Failure`].
    pub error_code: Option<Text>,
    /// Its details.
    pub error_details: Metadata,
}

/// The result of one task.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskResult {
    /// Whether it succeeded.
    pub success: bool,
    /// What it produced. A failure may keep partial outputs.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Json>,
    /// What an agent sent.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "<[_]>::is_empty")]
    pub received_messages: Arc<[ReceivedMessage]>,
    /// The cause of failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Text>,
    /// The code of the [`Failure`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_code: Option<Text>,
    /// Its details.
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub error_details: Metadata,
}

impl TaskResult {
    /// A success with these outputs.
    pub fn success(outputs: impl IntoIterator<Item = Json>) -> Self {
        Self { success: true, outputs: outputs.into_iter().collect(), ..Self::default() }
    }

    /// A failure with the host's own code.
    pub fn failure(code: impl Into<Text>, message: impl Into<Text>) -> Self {
        Failure::new(code, message).into()
    }
}

impl From<Failure> for TaskResult {
    fn from(failure: Failure) -> Self {
        Self {
            error: Some(failure.message),
            error_code: Some(failure.code),
            error_details: failure.details,
            ..Self::default()
        }
    }
}

/// The stage of a task in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TaskStatus {
    /// Not started.
    #[default]
    Pending,
    /// Under way.
    Running,
    /// Ended well.
    Success,
    /// Ended in a failure.
    Failed,
    /// Stopped by the run's cancellation, or by a peer that won the race.
    Cancelled,
}
