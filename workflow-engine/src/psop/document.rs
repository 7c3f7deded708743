//! A workflow as it is written.

use a2a_spec::{Json, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CheckedWorkflow, Problems, check, is_blank};

/// A workflow that has not been checked: steps of agent tasks, and the edges between them.
///
/// It deserialises through `serde_json` only, by the same rules as [`CheckedWorkflow::load`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(default)]
pub struct Workflow {
    /// Its id in an orchestration center.
    pub id: Text,
    /// A label for people.
    pub name: Text,
    /// What it is for.
    #[schemars(with = "Option<String>")]
    pub description: Text,
    /// The steps. Edges decide when they run; this order decides only how results are listed.
    pub steps: Vec<Step>,
}

impl Workflow {
    /// A workflow without steps.
    pub fn new(name: impl Into<Text>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Adds a step.
    #[must_use]
    pub fn step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// The form that runs, or everything that is wrong.
    pub fn check(self) -> Result<CheckedWorkflow, Problems> {
        check::check(self)
    }
}

/// Tasks that start together, and where to go once they have succeeded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Step {
    /// Unique in the workflow. `end`, `retry` and `endNode` are reserved.
    pub name: Text,
    /// When the step succeeds. The key may also be `stepType` or `type`.
    #[schemars(default)]
    pub step_type: StepType,
    /// The tasks.
    #[schemars(with = "Option<Vec<Subtask>>")]
    pub subtasks: Vec<Subtask>,
    /// The outgoing edges.
    #[schemars(with = "Option<Vec<Edge>>")]
    pub next: Vec<Edge>,
    /// A hint for drawing, which has no effect on a run.
    #[schemars(default)]
    pub layer: i64,
    /// The ancestors whose results the tasks are given: by default the direct predecessors, or
    /// `*` for all. The key may also be `contextFrom`.
    #[schemars(extend("type" = ["array", "string", "null"]))]
    pub context_from: Option<Vec<Text>>,
}

impl Step {
    /// A step that succeeds when all its tasks do.
    pub fn new(name: impl Into<Text>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// A step that succeeds as soon as one of its tasks does.
    pub fn any_success(name: impl Into<Text>) -> Self {
        Self { step_type: StepType::AnySuccess, ..Self::new(name) }
    }

    /// A step whose tasks the host does itself.
    pub fn self_loop(name: impl Into<Text>) -> Self {
        Self { step_type: StepType::SelfLoop, ..Self::new(name) }
    }

    /// Adds a task.
    #[must_use]
    pub fn task(mut self, task: Subtask) -> Self {
        self.subtasks.push(task);
        self
    }

    /// Adds an edge that is always taken.
    #[must_use]
    pub fn then(self, step: impl Into<Text>) -> Self {
        self.then_if(step, Text::default())
    }

    /// Adds an edge that the control point allows or denies.
    #[must_use]
    pub fn then_if(mut self, step: impl Into<Text>, condition: impl Into<Text>) -> Self {
        self.next.push(Edge { step: step.into(), condition: condition.into() });
        self
    }

    /// Names the ancestors whose results the tasks are given, or `"*"` for all.
    #[must_use]
    pub fn context_from<T: Into<Text>>(self, steps: impl IntoIterator<Item = T>) -> Self {
        Self { context_from: Some(steps.into_iter().map(Into::into).collect()), ..self }
    }
}

/// When a step succeeds, and who does its tasks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum StepType {
    /// Agents do the tasks, and all must succeed.
    #[default]
    AllSuccess,
    /// Agents do the tasks, and the first success cancels the rest.
    AnySuccess,
    /// The host does the tasks, and all must succeed. Despite the name, nothing repeats.
    SelfLoop,
}

/// One piece of work for one agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Subtask {
    /// The name on the agent's card.
    pub agent: Text,
    /// The id or name of one of its skills.
    #[schemars(default)]
    pub skill: Text,
    /// The instruction.
    #[schemars(default)]
    pub description: Text,
    /// What to work on. Without it, the input is the description.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<TaskInput>,
}

impl Subtask {
    /// A task without a skill or an input.
    pub fn new(agent: impl Into<Text>, description: impl Into<Text>) -> Self {
        Self { agent: agent.into(), description: description.into(), ..Self::default() }
    }

    /// Sets the skill.
    #[must_use]
    pub fn skill(self, skill: impl Into<Text>) -> Self {
        Self { skill: skill.into(), ..self }
    }

    /// Sets the input.
    #[must_use]
    pub fn input(self, input: TaskInput) -> Self {
        Self { input: Some(input), ..self }
    }

    /// The input, or else the description as text.
    pub(crate) fn effective_input(&self) -> TaskInput {
        self.input.clone().unwrap_or_else(|| TaskInput::Text(self.description.clone()))
    }
}

/// What a task works on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TaskInput {
    /// Text that is not blank.
    Text(Text),
    /// Any JSON value but null.
    Data(Json),
}

/// An edge out of a step.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Edge {
    /// The step it leads to, or `end`, `retry` or `endNode`, all of which end the branch.
    pub step: Text,
    /// What the control point is asked. A blank condition always holds.
    #[schemars(with = "Option<String>")]
    pub condition: Text,
}

impl Edge {
    /// Whether the control point decides if it is taken.
    pub fn is_conditional(&self) -> bool {
        !is_blank(&self.condition)
    }
}
