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
        let upstream = &request.workflow_input.upstream_results;
        let tasks = upstream.iter().flat_map(|step| succeeded(&step.task_results));
        let mut bytes = 0;
        // Local steps that each pass on all before them would double their outputs every time.
        let outputs = tasks.flat_map(own_outputs).map(|output| {
            bytes += output.get().len() + size_of::<Json>();
            (bytes <= MAX_PASSED_ON).then(|| output.clone())
        });
        outputs.collect::<Option<Vec<_>>>().map(TaskResult::success).ok_or_else(|| {
            let limit = MAX_PASSED_ON >> 20;
            CallbackError::other(format!("the upstream outputs are larger than {limit} MiB"))
        })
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

/// The outputs of a task without any briefing that the agent echoed, which would otherwise nest
/// one level deeper with every step.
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

    task.outputs.iter().filter(|output| !(output.is_object() && output.decode::<Echo>().is_ok()))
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

const MAX_PASSED_ON: usize = 16 << 20;
