//! What a run does when nobody has said otherwise.

use std::collections::HashSet;

use a2a_spec::{AgentCard, Json, Part};
use a2a_t_core::Extension;
use async_trait::async_trait;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use workflow_engine::psop::TaskInput;
use workflow_engine::{
    CallbackError, ControlPoint, MessageContent, NegotiationReply, NegotiationRequest,
    RouteDecision, RouteRequest, StepResults, TaskExecutionResult, TaskRequest, TaskResult,
    TaskStatus,
};

/// Runs a workflow as it is written, and leaves every decision to a person.
///
/// A remote task is sent its instruction, its input, and a data part with the upstream results.
/// Negotiation-T is activated where the card declares it. A local task returns its upstream
/// outputs. Conditions and proposals are asked.
#[derive(Clone, Debug)]
pub struct DefaultControl {
    negotiators: HashSet<String>,
}

impl DefaultControl {
    /// For the agents of these cards.
    pub fn new<'a>(cards: impl IntoIterator<Item = &'a AgentCard>) -> Self {
        let negotiators = cards.into_iter().filter(|card| Extension::Negotiation.declared_by(card));
        Self { negotiators: negotiators.map(|card| card.name.clone()).collect() }
    }

    pub(crate) fn negotiates(&self, agent: &str) -> bool {
        self.negotiators.contains(agent)
    }
}

#[async_trait]
impl ControlPoint for DefaultControl {
    async fn on_task(&self, request: TaskRequest) -> Result<MessageContent, CallbackError> {
        Ok(offering(default_content(&request)?, self.negotiates(&request.agent_name)))
    }

    async fn on_self_task(&self, request: TaskRequest) -> Result<TaskResult, CallbackError> {
        check_size(&request)?;
        Ok(TaskResult::success(upstream_tasks(&request).flat_map(own_outputs).cloned()))
    }

    async fn on_route(&self, request: RouteRequest) -> Result<RouteDecision, CallbackError> {
        Err(CallbackError::ask(route_question(&request)))
    }

    async fn on_negotiation(
        &self,
        request: NegotiationRequest,
    ) -> Result<NegotiationReply, CallbackError> {
        Err(CallbackError::ask(proposal_question(&request)))
    }
}

pub(crate) fn default_content(request: &TaskRequest) -> Result<MessageContent, CallbackError> {
    check_size(request)?;
    let instruction = Some(&request.instruction).filter(|text| !text.trim().is_empty());
    let input = match &request.input {
        TaskInput::Text(text) if *text == request.instruction => None,
        TaskInput::Text(text) => Some(Part::text(text)),
        TaskInput::Data(data) => Some(Part::data(data.clone())),
    };
    let briefing = Json::encode(&Briefing::of(request)).map_err(CallbackError::other)?;
    let parts = instruction.map(Part::text).into_iter().chain(input).chain([Part::data(briefing)]);
    Ok(MessageContent::parts(parts))
}

/// Lets the agent negotiate, or not.
pub(crate) fn offering(content: MessageContent, negotiation: bool) -> MessageContent {
    if negotiation { content.with_extension(Extension::Negotiation.uri()) } else { content }
}

pub(crate) fn route_question(request: &RouteRequest) -> String {
    let RouteRequest { step_name, next_step, condition, .. } = request;
    format!("Go on from {step_name} to {next_step}? The condition is: {}", condition.trim())
}

pub(crate) fn proposal_question(request: &NegotiationRequest) -> String {
    let TaskRequest { agent_name, step_name, .. } = &request.task;
    format!("How should {agent_name}'s proposal in step {step_name} be answered?")
}

/// A step that any one task decides also keeps the results of those that failed.
pub(crate) fn succeeded<T: AsRef<TaskExecutionResult>>(
    tasks: &[T],
) -> impl Iterator<Item = &TaskExecutionResult> {
    tasks.iter().map(AsRef::as_ref).filter(|task| task.status == TaskStatus::Success)
}

fn upstream_tasks(request: &TaskRequest) -> impl Iterator<Item = &TaskExecutionResult> {
    request.workflow_input.upstream_results.iter().flat_map(|step| succeeded(&step.task_results))
}

/// Steps that each pass on all that came before them would double their outputs every time.
fn check_size(request: &TaskRequest) -> Result<(), CallbackError> {
    let mut bytes = 0;
    let fits = upstream_tasks(request).flat_map(|task| &task.outputs).all(|output| {
        bytes += output.get().len() + size_of::<Json>();
        bytes <= MAX_PASSED_ON_MIB << 20
    });
    fits.then_some(()).ok_or_else(|| {
        CallbackError::other(format!(
            "the upstream outputs are larger than {MAX_PASSED_ON_MIB} MiB; \
             select fewer with `context_from`, or say in a policy what to pass on"
        ))
    })
}

/// The outputs of a task without any briefing that the agent echoed, as data or as JSON text, which
/// would otherwise nest one level deeper with every step.
fn own_outputs(task: &TaskExecutionResult) -> impl Iterator<Item = &Json> {
    #[derive(Deserialize)]
    struct Echo {
        #[serde(rename = "runtimeIntent")]
        _intent: IgnoredAny,
        #[serde(rename = "upstreamResults")]
        _upstream: IgnoredAny,
        #[serde(rename = "stepName")]
        _step: IgnoredAny,
    }

    let is_echo = |json: &str| json.starts_with('{') && serde_json::from_str::<Echo>(json).is_ok();
    task.outputs.iter().filter(move |output| match output.get() {
        json if json.starts_with("\"{") => !output.as_string().is_some_and(|text| is_echo(&text)),
        json => !is_echo(json),
    })
}

/// The data part that tells an agent where its task stands in the run.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Briefing<'a> {
    step_name: &'a str,
    skill: &'a str,
    language: &'a str,
    runtime_intent: &'a str,
    upstream_results: Vec<UpstreamStep<'a>>,
}

impl<'a> Briefing<'a> {
    fn of(request: &'a TaskRequest) -> Self {
        let task = |task: &'a TaskExecutionResult| UpstreamTask {
            agent_name: &task.agent_name,
            task_description: &task.task_description,
            outputs: own_outputs(task).collect(),
        };
        let step = |step: &'a StepResults| UpstreamStep {
            step_name: &step.step_name,
            task_results: succeeded(&step.task_results).map(task).collect(),
        };
        Self {
            step_name: &request.step_name,
            skill: &request.skill,
            language: &request.language,
            runtime_intent: &request.workflow_input.runtime_intent,
            upstream_results: request.workflow_input.upstream_results.iter().map(step).collect(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct UpstreamStep<'a> {
    step_name: &'a str,
    task_results: Vec<UpstreamTask<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct UpstreamTask<'a> {
    agent_name: &'a str,
    task_description: &'a str,
    outputs: Vec<&'a Json>,
}

const MAX_PASSED_ON_MIB: usize = 16;
