//! What is fixed when a run starts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::Text;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::control::Board;
use crate::psop::{CheckedWorkflow, Step, StepIndex, StepType};
use crate::{
    ControlPoint, EngineClient, RouteRequest, RunError, TaskExecutionResult, TaskOptions,
    TaskRequest, WorkflowInput,
};

/// Everything that a run's decisions depend on, beside its facts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// The run's id.
    pub id: Text,
    /// The random value from which task, context and message ids are derived.
    pub seed: Uuid,
    /// What to run.
    pub workflow: CheckedWorkflow,
    /// Handed to callbacks.
    pub intent: Text,
    /// Handed to callbacks.
    pub language: Text,
    /// What the host [noted](crate::ExecutePsop::note) about the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<Text>,
    /// The client's limits.
    pub limits: Limits,
    /// Whether questions can reach a person. If not, asking fails the job.
    pub can_ask: bool,
    /// The options that are not the default, by the subtask's position in the whole workflow.
    pub options: BTreeMap<usize, TaskOptions>,
}

impl Plan {
    /// A plan with a random id and seed, and the task options that `control` chooses.
    pub fn new(workflow: CheckedWorkflow, control: &dyn ControlPoint, limits: Limits) -> Self {
        let options = (workflow.steps.iter())
            .flat_map(|step| step.subtasks.iter().map(move |task| control.task_options(step, task)))
            .enumerate()
            .filter(|(_, options)| *options != TaskOptions::default())
            .collect();
        Self {
            id: uuid_text(Uuid::new_v4()),
            seed: Uuid::new_v4(),
            workflow,
            intent: Text::default(),
            language: "zh".into(),
            note: None,
            limits,
            can_ask: false,
            options,
        }
    }

    /// Refuses what cannot be a run's id.
    pub fn check_id(id: &str) -> Result<(), RunError> {
        let is_bad = id.trim().is_empty() || id.len() > 256 || id.contains(char::is_control);
        if is_bad { Err(RunError::InvalidId) } else { Ok(()) }
    }

    /// Refuses a workflow that names an agent for which `client` has no card.
    pub fn check_agents(&self, client: &EngineClient) -> Result<(), RunError> {
        let remote = self.workflow.steps.iter().filter(|step| step.step_type != StepType::SelfLoop);
        // The full check looks for suggestions, so it is made only when a name is missing.
        if remote.flat_map(|step| &step.subtasks).all(|task| client.card(&task.agent).is_some()) {
            Ok(())
        } else {
            Err(RunError::UnknownAgents(self.workflow.check_agents(client.cards())))
        }
    }
}

/// The limits on each task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    /// From the callback to the result, negotiation included. Each `on_route` gets as much.
    pub task_timeout: Duration,
    /// The longest pause between polls.
    pub poll_interval: Duration,
    /// How many proposals are answered.
    pub max_negotiation_exchanges: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            task_timeout: Duration::from_secs(600),
            poll_interval: Duration::from_secs(20),
            max_negotiation_exchanges: negotiation_t::Host::DEFAULT_MAX_EXCHANGES,
        }
    }
}

/// A plan with its jobs numbered: all subtasks in order, then all edges.
#[derive(Debug)]
pub(super) struct Setting {
    pub(super) plan: Plan,
    pub(super) board: Arc<Board>,
    first_task: Vec<usize>,
    first_edge: Vec<usize>,
    task_ids: Uuid,
}

impl Setting {
    pub(super) fn new(plan: Plan) -> Self {
        let steps = &plan.workflow.steps;
        let first_task = offsets(0, steps.iter().map(|step| step.subtasks.len()));
        let first_edge = offsets(first_task[steps.len()], steps.iter().map(|step| step.next.len()));
        let task_ids = Uuid::new_v5(&plan.seed, b"tasks");
        Self { board: Board::new(&plan.workflow), plan, first_task, first_edge, task_ids }
    }

    pub(super) fn steps(&self) -> &[Step] {
        &self.plan.workflow.steps
    }

    /// Where each edge of a step leads; `None` for a terminal target.
    pub(super) fn targets(&self, step: usize) -> impl Iterator<Item = Option<usize>> {
        let workflow = &self.plan.workflow;
        let targets = workflow.index(step).map_or(&[][..], |step| workflow.targets(step));
        targets.iter().map(|target| target.map(StepIndex::get))
    }

    pub(super) fn job_count(&self) -> usize {
        self.first_edge[self.steps().len()]
    }

    pub(super) fn tasks_of(&self, step: usize) -> Range<usize> {
        self.first_task[step]..self.first_task[step + 1]
    }

    pub(super) fn edges_of(&self, step: usize) -> Range<usize> {
        self.first_edge[step]..self.first_edge[step + 1]
    }

    pub(super) fn options(&self, job: usize) -> TaskOptions {
        self.plan.options.get(&job).copied().unwrap_or_default()
    }

    pub(super) fn timeout(&self, job: usize) -> Duration {
        self.options(job).timeout.unwrap_or(self.plan.limits.task_timeout)
    }

    pub(super) fn task_id(&self, job: usize) -> Uuid {
        Uuid::from_u128(self.task_ids.as_u128() ^ job as u128)
    }

    /// An id for the wire. It is hashed, so that one agent cannot work out another's.
    pub(super) fn wire_id<Id: for<'a> From<&'a str>>(&self, turn: u64, purpose: u8) -> Id {
        let name = u128::from(turn) << 8 | u128::from(purpose);
        uuid_text(Uuid::new_v5(&self.plan.seed, &name.to_be_bytes()))
    }

    /// Fills in what the plan says about a task.
    pub(super) fn describe(&self, step: usize, job: usize, result: &mut TaskExecutionResult) {
        result.subtask_index = job - self.first_task[step];
        let subtask = &self.steps()[step].subtasks[result.subtask_index];
        result.agent_name = subtask.agent.clone();
        result.skill = subtask.skill.clone();
        result.task_description = subtask.description.clone();
        result.task_id = self.task_id(job);
    }

    pub(super) fn task_request(&self, step: usize, job: usize) -> TaskRequest {
        let subtask_index = job - self.first_task[step];
        let subtask = &self.steps()[step].subtasks[subtask_index];
        TaskRequest {
            execution_id: self.plan.id.clone(),
            task_id: self.task_id(job),
            step_name: self.steps()[step].name.clone(),
            subtask_index,
            agent_name: subtask.agent.clone(),
            skill: subtask.skill.clone(),
            instruction: subtask.description.clone(),
            language: self.plan.language.clone(),
            input: subtask.effective_input(),
            workflow_input: self.workflow_input(step),
        }
    }

    pub(super) fn route_request(&self, step: usize, job: usize) -> RouteRequest {
        let edge = &self.steps()[step].next[job - self.first_edge[step]];
        let results = self.board.get(step).map(|results| Arc::clone(&results.task_results));
        RouteRequest {
            execution_id: self.plan.id.clone(),
            step_name: self.steps()[step].name.clone(),
            next_step: edge.step.clone(),
            condition: edge.condition.clone(),
            workflow_input: self.workflow_input(step),
            current_results: results.unwrap_or_default(),
        }
    }

    fn workflow_input(&self, step: usize) -> WorkflowInput {
        let runtime_intent = self.plan.intent.clone();
        WorkflowInput { runtime_intent, upstream_results: self.board.upstream_of(step) }
    }
}

/// Where each of the runs of `lengths` starts, and last where they all end.
fn offsets(start: usize, lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let ends = lengths.scan(start, |end, length| {
        *end += length;
        Some(*end)
    });
    std::iter::once(start).chain(ends).collect()
}

fn uuid_text<Id: for<'a> From<&'a str>>(uuid: Uuid) -> Id {
    Id::from(uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer()))
}
