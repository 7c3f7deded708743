//! A run laid out for people: steps, edges and tasks with their times and evidence.

use std::collections::HashMap;

use a2a_spec::{Artifact, ContextId, Json, TaskId, TaskState, Text, Timestamp};
use negotiation_t::Proposal;
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::stored::RemoteTasks;
use super::{EdgeState, Replay, RunSummary, StepState};
use crate::machine::Scheduler;
use crate::psop::{CheckedWorkflow, StepType};
use crate::{Event, EventKind, Failure, MessageContent, NegotiationReply, Question, TaskStatus};

/// A whole run.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunView {
    /// Where it stands.
    pub summary: RunSummary,
    /// Why it failed, once it has.
    pub error: Option<Text>,
    /// The number of the last event that this view reflects.
    pub last_event: u64,
    /// Its steps, in the workflow's order.
    pub steps: Vec<StepView>,
    /// Its open questions.
    pub questions: Vec<Question>,
}

/// One step of a run.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepView {
    /// Its name.
    pub name: Text,
    /// Its type.
    pub step_type: StepType,
    /// Its stage.
    pub state: StepState,
    /// When it last started.
    pub started_at: Option<Timestamp>,
    /// When its last task ended.
    pub ended_at: Option<Timestamp>,
    /// Its tasks, in order.
    pub tasks: Vec<TaskView>,
    /// Its outgoing edges, in order.
    pub edges: Vec<EdgeView>,
}

/// One edge of a run.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EdgeView {
    /// Its target.
    pub next: Text,
    /// Its condition, or empty.
    pub condition: Text,
    /// Its stage.
    pub state: EdgeState,
    /// The reason for the decision, or the cause of the failure.
    pub reason: Text,
}

/// One task of a run. After a retry of the run, its latest try.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskView {
    /// Its local id.
    #[schemars(with = "String")]
    pub task_id: Uuid,
    /// The agent's name.
    pub agent: Text,
    /// The subtask's skill.
    pub skill: Text,
    /// The subtask's description.
    pub description: Text,
    /// Its stage.
    pub status: TaskStatus,
    /// When it started.
    pub started_at: Option<Timestamp>,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
    /// Its conversation with the agent.
    pub context_id: Option<ContextId>,
    /// The agent's id for it.
    pub remote_task_id: Option<TaskId>,
    /// The state that the agent last reported; none after the task was cancelled there.
    pub remote_state: Option<TaskState>,
    /// Each message sent, replies and repeats included.
    pub sent: Vec<MessageContent>,
    /// The agent's artifacts so far.
    pub artifacts: Vec<Artifact>,
    /// Each proposal with its reply.
    pub negotiation: Vec<Round>,
    /// What it produced.
    pub outputs: Vec<Json>,
    /// Why it did not succeed.
    pub failure: Option<Failure>,
    /// Why the remote task may have taken effect, or may yet.
    pub cleanup_error: Option<Text>,
}

/// One exchange of a negotiation.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Round {
    /// Counts the task's exchanges from 1.
    pub exchange: u32,
    /// What the agent proposed.
    pub proposal: Proposal,
    /// What was sent in reply.
    pub reply: Option<NegotiationReply>,
}

pub(super) fn of(summary: RunSummary, replay: &Replay, remote_tasks: &RemoteTasks) -> RunView {
    let Replay { scheduler, events, .. } = replay;
    let mut timeline = Timeline {
        workflow: &scheduler.plan().workflow,
        steps: HashMap::new(),
        tasks: HashMap::new(),
    };
    events.iter().for_each(|event| timeline.note(event));
    let steps = 0..timeline.workflow.steps.len();
    RunView {
        summary,
        error: scheduler.result().and_then(|result| result.error.clone()),
        last_event: events.last().map_or(0, |event| event.seq),
        steps: steps.map(|step| timeline.step(step, scheduler, remote_tasks)).collect(),
        questions: scheduler.questions(),
    }
}

/// What only the events tell.
struct Timeline<'a> {
    workflow: &'a CheckedWorkflow,
    steps: HashMap<&'a str, StepNotes>,
    tasks: HashMap<Uuid, TaskView>,
}

#[derive(Default)]
struct StepNotes {
    started_at: Option<Timestamp>,
    ended_at: Option<Timestamp>,
    decisions: Vec<(EdgeState, Text)>,
}

impl<'a> Timeline<'a> {
    fn note(&mut self, event: &'a Event) {
        let at = Some(event.at.timestamp());
        match &event.kind {
            EventKind::StepStart { step } => {
                self.steps.insert(step, StepNotes { started_at: at, ..StepNotes::default() });
            }
            EventKind::StepComplete { step, .. } | EventKind::StepFailed { step, .. } => {
                self.steps.entry(step).or_default().ended_at = at;
            }
            EventKind::RouteDecision { step, allowed, reason, .. } => {
                let state = if *allowed { EdgeState::Allowed } else { EdgeState::Denied };
                self.steps.entry(step).or_default().decisions.push((state, reason.clone()));
            }
            EventKind::TaskRequest { task } => {
                let status = TaskStatus::Running;
                let view = TaskView { status, started_at: at, ..TaskView::default() };
                self.tasks.insert(task.task_id, view);
            }
            EventKind::AgentRequest { task, content, context_id, .. } => {
                let view = self.task(task.task_id);
                view.context_id = Some(context_id.clone());
                view.sent.push(content.clone());
            }
            EventKind::NegotiationRequest { task, request, exchange } => {
                let (exchange, proposal) = (*exchange, request.proposal.clone());
                self.task(task.task_id).negotiation.push(Round { exchange, proposal, reply: None });
            }
            EventKind::NegotiationResolved { task, reply, .. } => {
                if let Some(round) = self.task(task.task_id).negotiation.last_mut() {
                    round.reply = Some(reply.clone());
                }
            }
            EventKind::CleanupFailed { task, error, .. } => {
                self.task(task.task_id).cleanup_error = Some(error.clone());
            }
            EventKind::TaskResponse { entry, .. } => {
                let view = self.task(entry.task_id);
                (view.status, view.ended_at) = (entry.status, at);
                (view.outputs, view.failure) = (entry.outputs.clone(), entry.failure());
            }
            _ => {}
        }
    }

    fn task(&mut self, id: Uuid) -> &mut TaskView {
        self.tasks.entry(id).or_default()
    }

    fn step(&mut self, position: usize, scheduler: &Scheduler, remote: &RemoteTasks) -> StepView {
        let step = &self.workflow.steps[position];
        let notes = self.steps.remove(step.name.as_str()).unwrap_or_default();
        let tasks = step.subtasks.iter().zip(scheduler.tasks(position));
        let tasks = Vec::from_iter(tasks.map(|(subtask, (job, task_id, artifacts))| TaskView {
            task_id,
            agent: subtask.agent.clone(),
            skill: subtask.skill.clone(),
            description: subtask.description.clone(),
            remote_task_id: remote.get(&job).map(|(id, _)| id.clone()),
            remote_state: remote.get(&job).and_then(|(_, state)| *state),
            artifacts: artifacts.to_vec(),
            ..self.tasks.remove(&task_id).unwrap_or_default()
        }));
        let decisions = notes.decisions.into_iter().chain(scheduler.unrouted_edges(position));
        let edges = step.next.iter().zip(decisions).map(|(edge, (state, reason))| EdgeView {
            next: edge.step.clone(),
            condition: edge.condition.clone(),
            state,
            reason,
        });
        let state = scheduler.step_state(position);
        let ended_at = match state {
            StepState::Cancelled => tasks.iter().filter_map(|task| task.ended_at).max(),
            _ => notes.ended_at,
        };
        StepView {
            name: step.name.clone(),
            step_type: step.step_type,
            state,
            started_at: notes.started_at,
            ended_at,
            tasks,
            edges: edges.collect(),
        }
    }
}
