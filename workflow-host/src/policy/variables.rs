//! What expressions and templates can read.

use std::sync::Arc;

use a2a_spec::{Json, Metadata, Text};
use a2a_t_core::Kind;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use workflow_engine::psop::TaskInput;
use workflow_engine::{
    NegotiationRequest, RouteRequest, TaskExecutionResult, TaskRequest, TaskStatus, WorkflowInput,
};

use crate::default_control::succeeded;

/// The kind of rule in which an expression or a template stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Task,
    Route,
    Proposal,
}

impl Scope {
    /// The key of its rules in the file.
    pub(super) fn list(self) -> &'static str {
        match self {
            Self::Task => "tasks",
            Self::Route => "routes",
            Self::Proposal => "proposals",
        }
    }

    pub(super) fn variables(self) -> impl Iterator<Item = &'static str> + Clone {
        const EVERYWHERE: &[&str] = &["intent", "run_id", "step", "upstream", "upstream_text"];
        const OF_TASKS: &[&str] =
            &["agent", "skill", "instruction", "input", "language", "task_id"];
        let own: [&[&str]; 2] = match self {
            Self::Task => [OF_TASKS, &[]],
            Self::Route => [&["condition", "to"], &["text", "data", "outputs", "tasks"]],
            Self::Proposal => [OF_TASKS, &["proposal"]],
        };
        own.into_iter().chain([EVERYWHERE]).flatten().copied()
    }
}

/// The request being decided. A variable is worked out only when a rule names it.
#[derive(Clone, Copy)]
pub(super) enum Facts<'a> {
    Task(&'a TaskRequest),
    Route(&'a RouteRequest),
    Proposal(&'a NegotiationRequest),
}

impl Facts<'_> {
    pub(super) fn get(self, name: &str) -> Result<Box<RawValue>, serde_json::Error> {
        match (self, name) {
            (Self::Task(task), _) => of_task(task, name),
            (Self::Route(route), _) => of_route(route, name),
            (Self::Proposal(request), "proposal") => to_raw_value(&ProposalView::of(request)),
            (Self::Proposal(request), _) => of_task(&request.task, name),
        }
    }
}

fn of_task(task: &TaskRequest, name: &str) -> Result<Box<RawValue>, serde_json::Error> {
    match (name, &task.input) {
        ("run_id", _) => to_raw_value(&task.execution_id),
        ("step", _) => to_raw_value(&task.step_name),
        ("agent", _) => to_raw_value(&task.agent_name),
        ("skill", _) => to_raw_value(&task.skill),
        ("instruction", _) => to_raw_value(&task.instruction),
        ("language", _) => to_raw_value(&task.language),
        ("task_id", _) => to_raw_value(&task.task_id),
        ("input", TaskInput::Text(text)) => to_raw_value(text),
        ("input", TaskInput::Data(data)) => to_raw_value(data),
        _ => of_run(&task.workflow_input, name),
    }
}

fn of_route(route: &RouteRequest, name: &str) -> Result<Box<RawValue>, serde_json::Error> {
    let results = Results(&route.current_results);
    match name {
        "run_id" => to_raw_value(&route.execution_id),
        "step" => to_raw_value(&route.step_name),
        "to" => to_raw_value(&route.next_step),
        "condition" => to_raw_value(route.condition.trim()),
        "text" => to_raw_value(&text_of(results.outputs())),
        "data" => to_raw_value(&results.data()),
        "outputs" => to_raw_value(&Vec::from_iter(results.outputs())),
        "tasks" => to_raw_value(&results.tasks()),
        _ => of_run(&route.workflow_input, name),
    }
}

fn of_run(input: &WorkflowInput, name: &str) -> Result<Box<RawValue>, serde_json::Error> {
    let steps = input.upstream_results.iter();
    let steps = steps.map(|step| (&step.step_name, Results(&step.task_results)));
    match name {
        "intent" => to_raw_value(&input.runtime_intent),
        "upstream_text" => to_raw_value(&text_of(steps.flat_map(|(_, results)| results.outputs()))),
        "upstream" => {
            let views = steps.map(|(name, results)| (name, results.view()));
            to_raw_value(&views.collect::<IndexMap<_, _>>())
        }
        _ => Err(serde::ser::Error::custom(format_args!("there is no variable `{name}`"))),
    }
}

#[derive(Clone, Copy)]
struct Results<'a>(&'a [Arc<TaskExecutionResult>]);

impl<'a> Results<'a> {
    fn view(self) -> StepView<'a> {
        let (text, outputs) = (text_of(self.outputs()), self.outputs().collect());
        StepView { text, data: self.data(), outputs, tasks: self.tasks() }
    }

    fn outputs(self) -> impl Iterator<Item = &'a Json> {
        succeeded(self.0).flat_map(|task| &task.outputs)
    }

    /// The members of all outputs that are objects. Within a task the latest wins. A member on
    /// which tasks disagree is left out, so that neither value is taken for the step's.
    fn data(self) -> IndexMap<Text, Json> {
        let mut data = IndexMap::<Text, Option<Json>>::new();
        for task in succeeded(self.0) {
            let objects = task.outputs.iter().filter(|output| output.is_object());
            let mut own = Metadata::new();
            objects.filter_map(|object| object.decode().ok()).for_each(|newer| own.merge(&newer));
            for (key, value) in own.iter() {
                let agreed = data.entry(key.clone()).or_insert_with(|| Some(value.clone()));
                agreed.take_if(|agreed| agreed != value);
            }
        }
        data.into_iter().filter_map(|(key, agreed)| Some((key, agreed?))).collect()
    }

    fn tasks(self) -> Vec<TaskView<'a>> {
        let view = |task: &'a Arc<TaskExecutionResult>| TaskView {
            agent: &task.agent_name,
            skill: &task.skill,
            instruction: &task.task_description,
            success: task.status == TaskStatus::Success,
            outputs: &task.outputs,
        };
        self.0.iter().map(view).collect()
    }
}

fn text_of<'a>(outputs: impl Iterator<Item = &'a Json>) -> String {
    Vec::from_iter(outputs.filter_map(Json::as_string)).join("\n")
}

#[derive(Serialize)]
struct StepView<'a> {
    text: String,
    data: IndexMap<Text, Json>,
    outputs: Vec<&'a Json>,
    tasks: Vec<TaskView<'a>>,
}

#[derive(Serialize)]
struct TaskView<'a> {
    agent: &'a str,
    skill: &'a str,
    instruction: &'a str,
    success: bool,
    outputs: &'a [Json],
}

#[derive(Serialize)]
struct ProposalView<'a> {
    kind: Option<Kind>,
    round: u32,
    max_rounds: u32,
    text: &'a str,
    summary: String,
    fields: Vec<String>,
    statements: IndexMap<String, String>,
    question: String,
}

impl<'a> ProposalView<'a> {
    fn of(request: &'a NegotiationRequest) -> Self {
        let (proposal, form) = (&request.proposal, request.proposal.form());
        let statements = form.statements.into_iter();
        Self {
            kind: form.kind,
            round: proposal.context().round,
            max_rounds: proposal.context().max_rounds,
            text: proposal.text(),
            summary: form.summary,
            fields: form.fields.into_iter().map(|field| field.name).collect(),
            statements: statements
                .map(|item| (item.name, item.value.unwrap_or_default()))
                .collect(),
            question: form.question.unwrap_or_default(),
        }
    }
}
