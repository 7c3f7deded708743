//! `delegate`: one remote task, which may suspend ours to ask the caller.

use std::sync::Arc;

use a2a_spec::{Artifact, Content, Message, MessageId, Metadata, TaskId, TaskState, TaskStatus};
use tokio::time::timeout;

use super::call::{RemoteCall, Update};
use super::outcome::{NO_DETAILS, Outcome, proxied, status_text};
use super::wire::{self, Assignment};
use super::{failure, state_event};
use crate::channel::events_of_artifact;
use crate::dispatcher::{Target, state_name};
use crate::event::{Chunk, Event, NormalizedEvent, Party, kind};
use crate::handler::{BoxError, Flow};
use crate::object::Object;
use crate::record::RemoteTask;
use crate::remotes::Remote;
use crate::span::{Span, summary};
use crate::turn::Turn;

pub(super) enum Start<'a> {
    New(&'a Metadata),
    /// The caller has answered this task's question.
    Resume(TaskId),
    /// The process that followed this task has died.
    Reattach(TaskId),
}

pub(super) async fn run(
    start: Start<'_>,
    key: &str,
    depth: u32,
    turn: &Turn,
) -> Result<Flow, BoxError> {
    let remote = match turn.shared.remotes.named(key) {
        Ok(remote) => remote,
        Err(why) => return Ok(Flow::Next(failure(TaskState::Failed, &why)?)),
    };
    let span = turn.span.child("service.versatile_adapter", "openjiuwen.va.");
    span.set("dispatch_mode", || "single");
    let mut outcome = Outcome::default();
    if let Start::Resume(id) | Start::Reattach(id) = &start {
        copies_of(id, turn).for_each(|chunk| outcome.observe(&chunk));
    }
    let mut call = open(start, remote, depth, &span, turn).await?;

    let limit = turn.shared.limits.delegate_timeout_seconds.get();
    let followed =
        timeout(limit, follow(&mut call, outcome, remote, turn)).await.unwrap_or_else(|_| {
            Ok(Err(format!("remote agent {key:?} did not finish within {} s", limit.as_secs_f64())))
        });
    let flow = match followed? {
        Ok(flow) => flow,
        Err(why) => {
            turn.heartbeat.end("error", turn).await?;
            Flow::Next(failure(TaskState::Failed, &why)?)
        }
    };
    let status = match &flow {
        Flow::Next(event) => crate::handler::remote_state(event),
        _ => None,
    };
    let status = match status {
        Some(TaskState::Failed | TaskState::Canceled | TaskState::Rejected) => "failed",
        Some(TaskState::InputRequired | TaskState::AuthRequired) => "suspended",
        _ => "done",
    };
    span.set("status", || status);
    span.set("elapsed_ms", || span.elapsed_ms());
    if let Flow::Next(event) = &flow {
        span.set_content("response_summary", || summary(&event.event.content()));
        span.set_content("workflow_result", || event.event.data.get("cascade_result"));
    }
    turn.shared.metrics.delegated(kind::DELEGATE, status);
    Ok(flow)
}

async fn open<'a>(
    start: Start<'_>,
    remote: &'a Arc<Remote>,
    depth: u32,
    span: &Span,
    turn: &'a Turn,
) -> Result<RemoteCall<'a>, BoxError> {
    let (forwards, trace) = (turn.shared.forwards, span.context());
    let send = |request| RemoteCall::send(turn, remote, trace, request);
    let (id, mut call) = match start {
        Start::New(_) if forwards => return send(wire::forwarded(None, depth, turn)?).await,
        Start::New(data) => {
            let assignment = Assignment::read(data);
            assignment.describe(span);
            turn.emit_step(&assignment.description, "adapter:versatile_proxy").await?;
            return send(assignment.request(depth, turn)?).await;
        }
        Start::Resume(id) if forwards => {
            (id.clone(), send(wire::forwarded(Some(id), depth, turn)?).await?)
        }
        Start::Resume(id) => {
            turn.state().resumed = true;
            (id.clone(), send(wire::answer(id, depth, turn)?).await?)
        }
        Start::Reattach(id) => (id.clone(), RemoteCall::reattach(turn, remote, trace, id)),
    };
    copies_of(&id, turn).for_each(|chunk| call.seen.note(&chunk));
    Ok(call)
}

/// The artifacts of a remote task, as far as they had reached ours before this turn.
fn copies_of(id: &TaskId, turn: &Turn) -> impl Iterator<Item = Chunk> {
    let prefix = artifact_prefix(id);
    turn.task.previous().into_iter().flat_map(|task| &task.artifacts).filter_map(move |ours| {
        let artifact_id = ours.artifact_id.strip_prefix(&prefix)?.into();
        Some(Chunk {
            artifact: Artifact { artifact_id, ..ours.clone() },
            append: false,
            last: false,
        })
    })
}

/// Routes the remote's events until one ends the delegation. The inner error is for the caller.
async fn follow(
    call: &mut RemoteCall<'_>,
    mut outcome: Outcome,
    remote: &Remote,
    turn: &Turn,
) -> Result<Result<Flow, String>, BoxError> {
    // An A2A caller of a forwarding service reads the artifacts itself, and needs no digest.
    let digests = !turn.shared.forwards || *turn.origin() != turn.shared.standard_origin;
    let mut prefix = turn.state().record.delegate.as_ref().map(|task| artifact_prefix(&task.id));
    loop {
        let event = match call.next().await {
            Err(why) => return Ok(Err(outcome.error.unwrap_or(why))),
            Ok(Update::Started(id)) => {
                prefix = Some(artifact_prefix(&id));
                turn.state().record.sub_tasks.push(id.clone());
                // A task that is over needs no write of its own, to be cancelled or taken up by.
                if !call.has_ended() {
                    let task = RemoteTask { agent: remote.name.clone(), id };
                    turn.state().record.delegate = Some(task);
                    turn.save_record().await?;
                }
                call.recorded = true;
                continue;
            }
            Ok(Update::Chunk(chunk)) => {
                if digests {
                    outcome.observe(&chunk);
                }
                match artifact_event(chunk, prefix.as_deref().unwrap_or_default(), turn)? {
                    Some(event) => event,
                    None => continue,
                }
            }
            Ok(Update::Status(status, metadata)) => {
                let state = status.state;
                if state.is_terminal() {
                    turn.state().record.delegate = None;
                }
                let event = status_event(status, &metadata, &outcome, remote)?;
                if !state.is_active() {
                    return Ok(Ok(Flow::Next(event)));
                }
                event
            }
        };
        match turn.relay(event).await? {
            Flow::Continue => {}
            flow => return Ok(Ok(flow)),
        }
    }
}

fn artifact_event(
    mut chunk: Chunk,
    prefix: &str,
    turn: &Turn,
) -> Result<Option<NormalizedEvent>, BoxError> {
    let artifact = &mut chunk.artifact;
    // Another service shows its failure early. Its last status repeats it, and we show that.
    let is_early_failure = artifact.artifact_id == kind::FAILED
        && artifact.metadata.text("type").is_some_and(|it| it == kind::FAILED);
    if is_early_failure || artifact.parts.is_empty() {
        return Ok(None);
    }
    artifact.artifact_id = [prefix, &artifact.artifact_id].concat().into();
    for part in &mut artifact.parts {
        if let Some(frame) = proxied(part) {
            *part = Content::Data(frame).into();
        }
    }
    let mut event = NormalizedEvent::new(Party::RemoteAgent, Event::new(kind::ARTIFACT));
    if turn.route(&event) == Target::LocalAgent {
        let shown = events_of_artifact(artifact).pop().map(|event| event.data).unwrap_or_default();
        event.event.data.insert("cascade_result", a2a_spec::Json::encode(&shown)?);
    }
    event.artifact = Some(Box::new(chunk));
    Ok(Some(event))
}

fn status_event(
    status: TaskStatus,
    metadata: &Metadata,
    outcome: &Outcome,
    remote: &Remote,
) -> Result<NormalizedEvent, BoxError> {
    let state = status.state;
    let mut event = match state {
        TaskState::Completed => {
            let result = outcome.result(&status, metadata);
            state_event(state, &result.workflow_result, &result)?
        }
        TaskState::Canceled | TaskState::Rejected => {
            let ended = format!("remote agent {:?} ended as {}", remote.name, state_name(state));
            let why =
                outcome.failure(&status).map_or(ended.clone(), |why| format!("{ended}: {why}"));
            return Ok(failure(state, &why)?);
        }
        _ if state == TaskState::Failed || state.is_interrupted() && outcome.error.is_some() => {
            let why = outcome.failure(&status);
            return Ok(failure(TaskState::Failed, why.as_deref().unwrap_or(NO_DETAILS))?);
        }
        _ if status.message.is_none() => {
            NormalizedEvent::new(Party::RemoteAgent, Event::new(state_name(state)))
        }
        _ => {
            let text = status_text(&status);
            let so_far = Event::text("", &text).with_text("state", state_name(state));
            state_event(state, &text, &so_far.data)?
        }
    };
    event.message = status.message.filter(|said| !said.parts.is_empty()).map(|said| {
        let (message_id, reference_task_ids) = (MessageId::random(), Vec::new());
        Box::new(Message {
            message_id,
            task_id: None,
            context_id: None,
            reference_task_ids,
            ..*said
        })
    });
    Ok(event)
}

/// Keeps the artifacts of each remote task apart in ours.
fn artifact_prefix(id: &TaskId) -> String {
    [id, "/"].concat()
}
