//! `sub_agent_dispatch`: several agents side by side, each in a conversation of its own.

use a2a_spec::{Json, Metadata, TaskId, TaskState, Text};
use futures_util::future::try_join_all;
use serde::Serialize;

use super::branch::{Branch, Ending, node_end, node_id, node_start, specs};
use super::outcome::status_text;
use super::{failure, state_event, wire};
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
    let specs = match specs(data, "specs") {
        Ok(specs) => specs,
        Err(why) => return Ok(Flow::Next(failure(TaskState::Failed, &why)?)),
    };
    let limits = &turn.shared.limits;
    let (room, reason) = if turn.request().sub_task_path.len() >= limits.max_call_depth {
        (0, "max_call_depth")
    } else {
        (limits.max_concurrent_sub_agents, "concurrency_limit")
    };
    let (started, skipped) = specs.split_at(room.min(specs.len()));

    let mut runs = Vec::new();
    for spec in started {
        let branch = Branch::new(turn, "agent", node_id(spec, &["entity_id"]));
        branch.show(node_start("entity_name", &entity_name(spec))?).await?;
        runs.push(run_one(branch, spec, key, depth, turn));
    }
    let skipped = skipped.iter().map(|spec| Skipped {
        entity_id: node_id(spec, &["entity_id"]),
        entity_name: entity_name(spec),
        reason,
    });
    let skipped_entities = skipped.collect();
    let results = Results {
        skipped_entities,
        sub_agent_results: try_join_all(runs).await?,
        concurrency_limit: limits.max_concurrent_sub_agents,
    };
    Ok(Flow::Next(state_event(TaskState::Completed, "", &results)?))
}

async fn run_one(
    mut branch: Branch<'_>,
    spec: &Metadata,
    key: &str,
    depth: u32,
    turn: &Turn,
) -> Result<SubAgentResult, BoxError> {
    let remotes = &turn.shared.remotes;
    let remote = match spec.text("sub_agent_url").or_else(|| spec.text("url")) {
        _ if spec.text("endpoint_type").is_some_and(|it| it == "gateway") => {
            Err("sub-agents behind a gateway are not supported".into())
        }
        Some(url) => remotes.at(&url),
        None => remotes.named(spec.text("agent_key").as_deref().unwrap_or(key)),
    };
    let query = spec.text("query").unwrap_or_default();
    let context = format!("{}-sub-{}", turn.request().conv_id, branch.id);
    let span = turn.span.child("sub_agent.dispatch", "openjiuwen.subagent.");
    span.set("entity_id", || &branch.id);
    span.set("entity_name", || entity_name(spec));
    span.set("sub_agent_url", || {
        Some(remote.as_ref().ok()?.url.as_ref()?.as_str().split('?').next())
    });
    span.set("sub_task_path", || &branch.path);
    span.set("context_id", || &context);
    span.set_content("query", || &query);

    let request =
        wire::sub_agent(&query, context.into(), &branch.path, span.context(), depth, turn)?;
    let limit = turn.shared.limits.sub_agent_timeout_seconds.get();
    let (status, text) = match branch.run(remote, request, span.context(), limit).await? {
        Ending::TimedOut => ("timeout", "sub agent timeout".into()),
        Ending::Broken(why) => ("failed", why),
        Ending::Settled(status, _) => match (status.state, status_text(&status)) {
            (TaskState::Completed, _) => ("done", branch.outcome.text(&status)),
            (TaskState::Canceled, _) => ("cancelled", "sub agent cancelled".into()),
            (TaskState::Failed, said) if said.is_empty() => ("failed", "sub agent failed".into()),
            (TaskState::Failed, said) => ("failed", said),
            (state, said) => {
                let why = format!("sub agent ended as {}: {said}", state_name(state));
                ("failed", why.trim_end_matches([':', ' ']).into())
            }
        },
    };
    let mut end = node_end(status, &text);
    let (content, error) = if status == "done" {
        end.insert("content", Json::string(&text));
        (text, String::new())
    } else {
        (String::new(), text)
    };
    branch.show(Json::encode(&end)?).await?;

    span.set("child_task_id", || &branch.task_id);
    span.set("status", || status);
    span.set("elapsed_ms", || span.elapsed_ms());
    span.set_content("content_summary", || summary(&content));
    turn.shared.metrics.delegated(kind::SUB_AGENT_DISPATCH, status);
    let child_task_id = branch.task_id.filter(|_| status == "done").unwrap_or_default();
    Ok(SubAgentResult { entity_id: branch.id, status, content, error, child_task_id })
}

fn entity_name(spec: &Metadata) -> String {
    spec.text("entity_name").unwrap_or_default().into_owned()
}

#[derive(Serialize)]
struct Results {
    sub_agent_results: Vec<SubAgentResult>,
    skipped_entities: Vec<Skipped>,
    concurrency_limit: usize,
}

#[derive(Serialize)]
struct SubAgentResult {
    entity_id: Text,
    status: &'static str,
    content: String,
    error: String,
    child_task_id: TaskId,
}

#[derive(Serialize)]
struct Skipped {
    entity_id: Text,
    entity_name: String,
    reason: &'static str,
}
