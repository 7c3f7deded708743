//! A run's events, questions and result as A2A messages and artifacts.

use a2a_spec::{Artifact, Json, Message, Metadata, Part, TaskState};
use serde::Serialize;
use workflow_engine::psop::Workflow;
use workflow_engine::{Event, EventKind, ExecutionResult, Question, TaskStatus};

use crate::how_to_answer;

/// A line for people and the event for programs.
///
/// Every status stays in the task's history, so events that only carry a payload are left out.
pub(super) fn progress(event: &Event) -> Option<Message> {
    let line = match &event.kind {
        EventKind::Start { workflow, .. } => format!("{workflow} started"),
        EventKind::StepStart { step } => format!("{step} started"),
        EventKind::TaskRequest { task } => format!("{}: {}: {}", task.step, task.agent, task.task),
        EventKind::AgentStatusUpdate { task, text, .. } if !text.is_empty() => {
            format!("{}: {}: {text}", task.step, task.agent)
        }
        EventKind::NegotiationRequest { task, .. } => {
            format!("{}: {} made a proposal", task.step, task.agent)
        }
        EventKind::TaskRetry { task, attempt, cause } => {
            format!("{}: {}: attempt {attempt}, after: {cause}", task.step, task.agent)
        }
        EventKind::CleanupFailed { task, error, .. } => {
            format!("{}: {} was not stopped: {error}", task.step, task.agent)
        }
        EventKind::StepComplete { step, .. } => format!("{step} succeeded"),
        EventKind::StepFailed { step, .. } => format!("{step} failed"),
        EventKind::RouteDecision { step, next, conditional: true, allowed, reason, .. } => {
            format!("{step} -> {next} {}: {reason}", if *allowed { "allowed" } else { "denied" })
        }
        EventKind::QuestionAsked { question } => question.prompt.to_string(),
        EventKind::QuestionAnswered { question, .. } => format!("question {question} answered"),
        _ => return None,
    };
    Some(with_data(line, event))
}

/// Text that an agent has just streamed, as an addition to its step's artifact.
///
/// The agents of a step work side by side, so each part says whose it is.
pub(super) fn chunk(event: &Event) -> Option<Artifact> {
    let EventKind::AgentArtifactUpdate { task, text, .. } = &event.kind else { return None };
    let metadata = Metadata::new()
        .with("agent", Json::string(&task.agent))
        .with("subtaskIndex", Json::encode(&task.subtask_index).ok()?)
        .with(EVENT_NUMBER, Json::encode(&event.seq).ok()?);
    let part = (!text.is_empty()).then(|| Part { metadata, ..Part::text(text) })?;
    let metadata = Metadata::new().with("type", Json::string(event.name()));
    Some(Artifact { metadata, ..Artifact::with_id(task.step.as_str(), [part]).named(&task.step) })
}

/// The number of the event that a [`chunk`]'s part came from.
pub(super) fn chunk_number(part: &Part) -> Option<u64> {
    part.metadata.get(EVENT_NUMBER)?.decode().ok()
}

/// A step's outputs, under its name, so that they replace its chunks and any earlier report.
pub(super) fn artifact(event: &Event) -> Option<Artifact> {
    let (EventKind::StepComplete { step, results } | EventKind::StepFailed { step, results, .. }) =
        &event.kind
    else {
        return None;
    };
    let part = |output: &Json| {
        output.as_string().map_or_else(|| Part::data(output.clone()), |text| Part::text(&*text))
    };
    let parts = Vec::from_iter(results.values().flatten().map(part));
    (!parts.is_empty()).then(|| Artifact::with_id(step.as_str(), parts).named(step))
}

/// Puts the first open question in words, and all of them in data.
pub(super) fn questions(complaint: Option<String>, open: &[Question]) -> Message {
    #[derive(Serialize)]
    struct Open<'a> {
        questions: &'a [Question],
    }

    let complaint = complaint.map(|why| format!("Nothing was done: {why}"));
    let first = open.first().map(|first| format!("{}\n{}", first.prompt, how_to_answer(first)));
    let lines = Vec::from_iter(complaint.into_iter().chain(first));
    with_data(lines.join("\n"), &Open { questions: open })
}

pub(super) fn ending(workflow: &Workflow, result: &ExecutionResult) -> (TaskState, Message) {
    let (state, text) = match result {
        ExecutionResult { success: true, .. } => {
            (TaskState::Completed, conclusion(workflow, result))
        }
        ExecutionResult { cancelled: true, .. } => {
            (TaskState::Canceled, "The run was cancelled.".into())
        }
        _ => (TaskState::Failed, causes(result)),
    };
    (state, Message::agent([Part::text(text)]))
}

/// The outputs of the steps after which nothing ran.
fn conclusion(workflow: &Workflow, result: &ExecutionResult) -> String {
    let ran = &result.step_outputs;
    let last = workflow
        .steps
        .iter()
        .filter(|step| step.next.iter().all(|edge| !ran.contains_key(&edge.step)));
    let outputs =
        last.filter_map(|step| ran.get(&step.name)).flat_map(|tasks| tasks.values().flatten());
    let texts =
        Vec::from_iter(outputs.map(|output| output.as_string().unwrap_or(output.get().into())));
    if texts.is_empty() { "The run succeeded.".into() } else { texts.join("\n") }
}

fn causes(result: &ExecutionResult) -> String {
    let failed = result.history.iter().filter(|task| task.status == TaskStatus::Failed);
    let error = result.error.as_deref().unwrap_or("The run failed.").to_owned();
    failed.fold(error, |text, task| {
        format!("{text}\n{}: {}: {} ({})", task.step, task.agent, task.error, task.error_code)
    })
}

/// Data that nests too deeply to be a part is left out.
fn with_data(text: String, data: &impl Serialize) -> Message {
    Message::agent([Part::text(text)].into_iter().chain(Json::encode(data).ok().map(Part::data)))
}

const EVENT_NUMBER: &str = "runEvent";
