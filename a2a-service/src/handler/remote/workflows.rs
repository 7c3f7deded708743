//! `multi_delegate`: several remote workflows side by side, in the caller's conversation.

use a2a_spec::{Json, Metadata, TaskState, Text};
use futures_util::future::try_join_all;
use serde::Serialize;

use super::branch::{Branch, Ending, node_end, node_id, node_start, specs};
use super::outcome::{NO_DETAILS, WorkflowResult};
use super::wire::Assignment;
use super::{failure, state_event};
use crate::dispatcher::state_name;
use crate::event::kind;
use crate::handler::{BoxError, Flow};
use crate::object::Object;
use crate::span::summary;
use crate::turn::Turn;

pub(super) async fn run(
    data: &Metadata,
    key: &str,
    depth: u32,
    turn: &Turn,
) -> Result<Flow, BoxError> {
    let specs = match specs(data, "workflows") {
        Ok(specs) => specs,
        Err(why) => return Ok(Flow::Next(failure(TaskState::Failed, &why)?)),
    };
    let limit = turn.shared.limits.max_parallel_workflows;
    let workflow_results = if specs.len() > limit {
        let error = format!("parallel workflow limit exceeded: {} > {limit}", specs.len());
        let refuse = |spec| Ended {
            workflow_id: id(spec),
            status: "failed",
            result: None,
            error: error.clone(),
            elapsed_ms: 0,
        };
        specs.iter().map(refuse).collect()
    } else {
        let mut runs = Vec::new();
        for spec in &specs {
            let branch = Branch::new(turn, "workflow", id(spec));
            branch.show(node_start("intent", &Assignment::read(spec).intent)?).await?;
            runs.push(run_one(branch, spec, key, depth, turn));
        }
        try_join_all(runs).await?
    };
    Ok(Flow::Next(state_event(TaskState::Completed, "", &Results { workflow_results })?))
}

fn id(spec: &Metadata) -> Text {
    node_id(spec, &["workflow_id", "id"])
}

async fn run_one(
    mut branch: Branch<'_>,
    spec: &Metadata,
    key: &str,
    depth: u32,
    turn: &Turn,
) -> Result<Ended, BoxError> {
    let remote = turn.shared.remotes.named(spec.text("agent_key").as_deref().unwrap_or(key));
    let assignment = Assignment::read(spec);
    let span = turn.span.child("service.versatile_adapter", "openjiuwen.va.");
    span.set("dispatch_mode", || "parallel");
    span.set("workflow_id", || &branch.id);
    span.set("sub_task_path", || &branch.path);
    assignment.describe(&span);

    let limit = turn.shared.limits.workflow_timeout_seconds.get();
    let ending =
        branch.run(remote, assignment.request(depth, turn)?, span.context(), limit).await?;
    let outcome = &branch.outcome;
    let ended = match (ending, outcome.error.clone()) {
        (_, Some(why)) | (Ending::Broken(why), _) => Err(("failed", why)),
        (Ending::TimedOut, _) => Err(("timeout", "workflow timeout".into())),
        (Ending::Settled(status, metadata), _) => match status.state {
            TaskState::Completed => Ok(outcome.result(&status, &metadata)),
            TaskState::Canceled => Err(("cancelled", "workflow cancelled".into())),
            state if state.is_interrupted() => Err((
                "failed",
                format!("VA workflow returned {}; {CANNOT_SUSPEND}", state_name(state)),
            )),
            _ => Err(("failed", outcome.failure(&status).unwrap_or(NO_DETAILS.into()))),
        },
    };
    let (status, result, error) = match ended {
        Ok(result) => ("done", Some(result), String::new()),
        Err((status, error)) => (status, None, error),
    };
    let elapsed_ms = span.elapsed_ms();
    let mut end = node_end(status, &error).with("elapsed_ms", Json::encode(&elapsed_ms)?);
    if let Some(result) = &result {
        end.insert("result", Json::encode(result)?);
    }
    branch.show(Json::encode(&end)?).await?;

    span.set("status", || status);
    span.set("elapsed_ms", || elapsed_ms);
    span.set_content("response_summary", || result.as_ref().map(|it| summary(&it.workflow_result)));
    span.set_content("workflow_result", || &result);
    turn.shared.metrics.delegated(kind::MULTI_DELEGATE, status);
    Ok(Ended { workflow_id: branch.id, status, result, error, elapsed_ms })
}

#[derive(Serialize)]
struct Results {
    workflow_results: Vec<Ended>,
}

#[derive(Serialize)]
struct Ended {
    workflow_id: Text,
    status: &'static str,
    result: Option<WorkflowResult>,
    error: String,
    elapsed_ms: u64,
}

const CANNOT_SUSPEND: &str = "parallel workflow does not support suspension";
