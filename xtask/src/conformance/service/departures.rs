//! Where we mean to differ from the recordings. U1 to U15 are listed in docs/moving-the-service.md.

use anyhow::{Context, bail};
use serde_json::{Value, json};

use super::Exchange;
use super::compare::ANY_REST;

/// Rewrites a recording into what we should do.
pub(super) fn apply(exchange: &mut Exchange) -> anyhow::Result<()> {
    if let Some(defect) = exchange.defect.clone() {
        correct(&defect, exchange)?;
    }
    for call in &mut exchange.remote_calls {
        narrow(&mut call["request"]["params"]["message"], &exchange.request);
    }
    pass_on_the_question(exchange);
    number_heartbeats(exchange);
    if let Some(task) = exchange.store_after.get_mut("task") {
        our_layout(task);
    }

    let Some(body) = exchange.response.get_mut("body").filter(|body| body.is_object()) else {
        return Ok(());
    };
    if body["error"] == "invalid_json" {
        body["message"] = format!("请求 body 非合法 JSON 格式：{ANY_REST}").into();
    }
    if let Some(interface) = body.pointer_mut("/supportedInterfaces/0/url") {
        *interface = format!("http://127.0.0.1:{ANY_REST}").into();
    }
    if exchange.request["body"]["method"] == "tasks/get" {
        // The standard entry also speaks 0.3.
        *body =
            json!({ "id": 1, "result": { "kind": "task", "status": { "state": "completed" } } });
    } else if let Some(wording) = body.pointer_mut("/error/message") {
        *wording = ANY_REST.to_string().into();
    }
    Ok(())
}

/// U10: listed headers only, and the current request's parameters. U1: the depth travels along.
fn narrow(message: &mut Value, request: &Value) {
    message["metadata"] = json!({ "cascade_depth": 1 });
    let data = &mut message["parts"][1]["data"];
    let envelope =
        if data.get("session_context").is_some() { &mut data["session_context"] } else { data };
    if let Some(headers) = envelope["headers"].as_object_mut() {
        headers.retain(|name, _| name == "x-user-id");
    }
    if !request["path"].as_str().unwrap_or_default().contains('?') {
        envelope["params"] = json!({});
    }
}

/// U2: the caller learns what the remote asks.
fn pass_on_the_question(exchange: &mut Exchange) {
    let last = exchange.remote_calls.last().and_then(|call| call["responses"].as_array()?.last());
    let question =
        last.and_then(|item| item.pointer("/statusUpdate/status/message/parts/0/text")).cloned();
    if let Some(question) = question
        && let Some(frame) = frames(exchange).last_mut()
        && frame["success"] == true
        && frame["custom_rsp_data"]["event"] == "interrupt_start"
    {
        frame["custom_rsp_data"]["content"] = question;
    }
}

/// U15: the agent's own heartbeats have a `seq` too.
fn number_heartbeats(exchange: &mut Exchange) {
    let bodies = frames(exchange).iter_mut().filter_map(|frame| frame.get_mut("custom_rsp_data"));
    for (at, beat) in bodies.filter(|body| body["event"] == "heartbeat").enumerate() {
        beat["data"]["seq"] = beat["data"].get("seq").cloned().unwrap_or((at + 1).into());
    }
}

/// Our tasks leave out what is empty, and name a remote task only while it is unfinished.
fn our_layout(task: &mut Value) {
    let waits = task["status"]["state"].as_str().is_some_and(|state| state.ends_with("_REQUIRED"));
    if let Some(metadata) = task["metadata"].as_object_mut() {
        metadata.retain(|name, value| {
            *value != "" && *value != json!([]) && (waits || name != "remote_task_id")
        });
    }
}

fn correct(defect: &str, exchange: &mut Exchange) -> anyhow::Result<()> {
    let query = exchange.request["body"]["input"]["query"].as_str().unwrap_or_default().to_owned();
    let path = exchange.request["path"].as_str().unwrap_or_default();
    let conversation = path.rsplit('/').next().unwrap_or_default().to_owned();
    let frame = |event: &str, content: &str| agent_frame(&conversation, event, content);
    let failed = |why: &str| {
        let mut frame = frame("interrupt_start", why);
        (frame["success"], frame["error"]) = (false.into(), why.into());
        frame
    };
    let run = |query: &str, result: Value| json!({ "query": query, "conv_id": conversation, "cascade_result": result, "is_sub_agent": false, "events": [] });

    let state = match (defect, query.as_str()) {
        ("U2", "Paris") => {
            let message = json!({ "role": "ROLE_AGENT", "parts": [{ "text": "ticket 7" }] });
            let status = json!({ "state": "TASK_STATE_COMPLETED", "message": message });
            let data = json!({
                "headers": {}, "params": {}, "body": exchange.request["body"], "trace_id": "any",
                "agent_id": "demo", "target": { "conversation_id": conversation },
            });
            let answer = json!({
                "messageId": "any", "taskId": "any", "contextId": conversation, "role": "ROLE_USER",
                "parts": [{ "text": "Paris" }, { "data": data }],
            });
            let remote_id = &exchange.store_after["task"]["metadata"]["remote_task_id"];
            let responses = json!([{ "task": { "id": remote_id, "status": status } }]);
            exchange.remote_calls = vec![
                json!({ "request": { "params": { "message": answer } }, "responses": responses }),
            ];
            exchange.agent_calls[0]["query"] = "".into();
            exchange.agent_calls[0]["cascade_result"] = json!({ "workflow_result": "ticket 7" });
            "COMPLETED"
        }
        ("U2", _) => {
            exchange.response["frames"]
                .as_array_mut()
                .context("no frames")?
                .insert(1, frame("thought", "plain text"));
            "AUTH_REQUIRED"
        }
        ("U3", _) => {
            let why = format!("remote agent \"versatile_adapter\" failed: {ANY_REST}");
            exchange.response["frames"] = json!([exchange.response["frames"][0], failed(&why)]);
            let failure = json!({ "workflow_result": null, "error": "upstream_failed" });
            exchange.agent_calls.push(run(&query, failure));
            exchange.store_after["task"]["metadata"]["sub_tasks"] =
                json!([exchange.remote_calls[0]["responses"][0]["task"]["id"]]);
            "FAILED"
        }
        ("U5", _) => {
            exchange.response["frames"] = json!([exchange.response["frames"][0]]);
            "CANCELED"
        }
        ("U7", _) => {
            let why = "the local agent failed";
            match frames(exchange).last_mut() {
                Some(last) => *last = failed(why),
                None => {
                    exchange.response["body"] =
                        json!({ "success": false, "answer": "", "error": why })
                }
            }
            "FAILED"
        }
        ("U8", _) => {
            exchange.response["frames"] = json!([frame("interrupt_start", "Which city?")]);
            "INPUT_REQUIRED"
        }
        ("U9", _) => {
            let why = "sub agent ended as INPUT_REQUIRED: Which city?";
            let end = json!({ "event": "node_end", "status": "failed", "error": why });
            exchange.response["frames"][2]["custom_rsp_data"]["data"] = end;
            exchange.agent_calls[1]["cascade_result"]["sub_agent_results"][0] = json!({ "entity_id": "a", "status": "failed", "content": "", "error": why, "child_task_id": "" });
            "COMPLETED"
        }
        ("U11", _) => {
            let working = json!({ "status": { "state": "TASK_STATE_WORKING" } });
            let opening = [
                json!({ "result": { "task": { "contextId": "r2" } } }),
                json!({ "result": { "statusUpdate": working } }),
            ];
            exchange.response["frames"].as_array_mut().context("no frames")?.splice(..0, opening);
            // These are the transport's headers, as on any other A2A stream of ours.
            exchange.response["headers"] = json!({ "content-type": "text/event-stream" });
            return Ok(());
        }
        ("U14", _) => {
            let raw = exchange.response["raw_body"].as_str().context("no body")?;
            let refusal: Value =
                serde_json::from_str(raw.trim_start_matches("data: ").trim_end_matches("\\n"))?;
            exchange.response["frames"] = json!([refusal]);
            return Ok(());
        }
        _ => bail!("no correction is known for {defect}"),
    };
    exchange.store_after["task"]["status"]["state"] = format!("TASK_STATE_{state}").into();
    Ok(())
}

fn agent_frame(conversation: &str, event: &str, content: &str) -> Value {
    json!({
        "success": true, "agent_id": "demo", "conversation_id": conversation, "output": "", "error": "",
        "execution_time": 0,
        "custom_rsp_data": {
            "data": {}, "event": event, "content": content, "createdTime": 0, "latency": "", "plugin": "",
        },
    })
}

fn frames(exchange: &mut Exchange) -> &mut [Value] {
    exchange
        .response
        .get_mut("frames")
        .and_then(Value::as_array_mut)
        .map_or(&mut [], Vec::as_mut_slice)
}
