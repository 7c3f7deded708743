//! Recorded exchanges with the upstream service, replayed over HTTP on its own config files.

mod compare;
mod departures;
mod stage;

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use self::compare::{Match, compare};
use self::stage::Stage;
use super::Report;

pub(super) async fn run(path: &Path, report: &mut Report) -> anyhow::Result<()> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(path.join("exchanges"))? {
        files.push(entry?.path());
    }
    // These read a task that another file creates, and fill a rate window that another needs.
    let late = ["jsonrpc.json", "errors.json", "upstream_defects.json"];
    files.sort_by_key(|file| (late.iter().any(|name| file.ends_with(name)), file.clone()));

    let mut task_ids = HashMap::new();
    let stage = Stage::start(path).await?;
    for file in files {
        let exchanges: Vec<Exchange> = serde_json::from_str(&std::fs::read_to_string(&file)?)?;
        for (at, exchange) in exchanges.into_iter().enumerate() {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            report.record(
                &format!("service/{name}#{at}"),
                replay(exchange, &stage, &mut task_ids).await,
            );
        }
    }
    Ok(())
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Exchange {
    defect: Option<String>,
    request: Value,
    response: Value,
    agent_calls: Vec<Value>,
    remote_calls: Vec<Value>,
    store_after: Value,
}

/// `task_ids` leads from the recording's ids to ours.
async fn replay(
    mut exchange: Exchange,
    stage: &Stage,
    task_ids: &mut HashMap<String, Value>,
) -> anyhow::Result<()> {
    departures::apply(&mut exchange)?;
    if let Some(id) = exchange.request.pointer_mut("/body/params/id") {
        *id = id.as_str().and_then(|id| task_ids.get(id)).context("an unknown task")?.clone();
    }
    let seen = stage.play(&exchange).await?;

    let expected = exchange.response;
    compare("status", &expected["status"], &seen.response["status"], Match::Exact)?;
    compare("headers", &expected["headers"], &seen.response["headers"], Match::AtLeast)?;
    // Cards and tasks hold more than upstream's: its stored tasks lack their answers (U13).
    let is_standard =
        exchange.request["path"].as_str().is_some_and(|path| path.starts_with("/a2a"));
    let how = if is_standard { Match::AtLeast } else { Match::Exact };
    compare("body", &expected["body"], &seen.response["body"], how)?;
    compare("frames", &by_branch(&expected["frames"]), &by_branch(&seen.response["frames"]), how)?;

    let inputs = exchange.agent_calls.into_iter().map(|mut call| {
        call["events"].take();
        call
    });
    compare("agent_calls", &inputs.collect(), &seen.agent_calls.into(), Match::Exact)?;
    let sent =
        exchange.remote_calls.iter().map(|call| call["request"]["params"]["message"].clone());
    compare("remote_calls", &by_text(sent.collect()), &by_text(seen.remote_calls), Match::Exact)?;

    let stored = &exchange.store_after["task"];
    if let Some(recorded_id) = stored["id"].as_str() {
        let task = stage.newest_task(stored["contextId"].as_str().unwrap_or_default()).await?;
        compare("store_after", stored, &task, Match::AtLeast)?;
        let is_new = !task_ids.values().any(|id| *id == task["id"]);
        let earlier = task_ids.insert(recorded_id.into(), task["id"].clone());
        ensure!(
            earlier.map_or(is_new, |id| id == task["id"]),
            "the turn did not get the recorded task"
        );
    }
    Ok(())
}

/// Frames in their order, except that each run of parallel branches is sorted by branch.
fn by_branch(frames: &Value) -> Value {
    let mut frames = frames.as_array().cloned().unwrap_or_default();
    let branch =
        |frame: &Value| frame["custom_rsp_data"].get("sub_task_path").map(Value::to_string);
    for run in frames.chunk_by_mut(|a, b| branch(a).is_some() == branch(b).is_some()) {
        run.sort_by_key(branch);
    }
    json!(frames)
}

fn by_text(mut messages: Vec<Value>) -> Value {
    messages.sort_by_key(|message| message["parts"][0].to_string());
    json!(messages)
}
