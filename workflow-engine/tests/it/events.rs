//! Event payloads, and how runs end.

use std::sync::Arc;

use a2a_mock::Step as Does;
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use workflow_engine::{Event, ExecutePsop, TaskStatus, WorkflowExecutor};

use crate::grammar;
use crate::support::*;

#[tokio::test]
async fn events_have_their_names_and_keys() {
    let ids = json!({ "taskId": "t", "contextId": "$CONTEXT" });
    let update = |kind: &str, field: &str, value: Value| {
        let mut update = ids.clone();
        update[field] = value;
        Beat::Say(json!({ kind: update }))
    };
    let chunk = json!({ "artifactId": "x", "name": "report", "parts": [{ "text": "down" }] });
    let puppet = Puppet::new([vec![
        task("WORKING"),
        update("artifactUpdate", "artifact", chunk.clone()),
        update("statusUpdate", "status", json!({ "state": "TASK_STATE_COMPLETED" })),
    ]]);
    let steps = workflow([remote("a", "puppet").then_if("end", "yes")]);
    let (result, events) =
        observed(ExecutePsop::new(steps, host(), &puppet.client()).run_id("r")).await;

    let sent = &puppet.messages()[0];
    let with = |mut base: Value, more: Value| {
        base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        base
    };
    let task = json!({
        "step": "a", "agent": "puppet", "task": "a", "subtask_index": 0,
        "taskId": result.history[0].task_id,
    });
    let entry = with(
        task.clone(),
        json!({
            "status": "success", "outputs": ["down"], "error": "", "errorCode": "", "errorDetails": {},
        }),
    );
    let ending = json!({
        "success": true, "error": null, "history": [entry], "step_outputs": { "a": { "a": ["down"] } },
    });
    let of_run = |fields| with(json!({ "executionId": "r" }), fields);
    let of_task = |fields| with(of_run(task.clone()), fields);
    let expected = [
        ("start", json!({ "workflow": "test", "steps": 1 })),
        ("step_start", of_run(json!({ "step": "a" }))),
        ("task_request", of_task(json!({}))),
        ("task_status_changed", of_task(json!({ "status": "running" }))),
        (
            "agent_request",
            of_task(json!({
                "content": negotiable("a"), "context_id": sent.context_id, "message_id": sent.message_id,
            })),
        ),
        (
            "agent_artifact_update",
            of_task(json!({
                "task_id": "t", "event_kind": "artifact", "artifact_id": "x", "artifact_name": "report",
                "text": "down", "append": false, "last_chunk": false,
            })),
        ),
        (
            "agent_status_update",
            of_task(json!({
                "task_id": "t", "event_kind": "status", "state": "TASK_STATE_COMPLETED", "is_final": true,
            })),
        ),
        (
            "agent_response",
            of_task(json!({
                "response": "down",
                "receivedMessages": [{ "message": null, "taskMetadata": {}, "artifacts": [chunk] }],
            })),
        ),
        ("task_status_changed", of_task(json!({ "status": "success" }))),
        ("task_response", with(of_run(entry.clone()), json!({ "success": true }))),
        ("step_complete", of_run(json!({ "step": "a", "results": { "a": ["down"] } }))),
        (
            "route_decision",
            of_run(json!({
                "step": "a", "next": "end", "condition": "yes", "conditional": true, "allowed": true,
                "reason": "the rule",
            })),
        ),
        ("workflow_complete", of_run(ending.clone())),
        ("complete", ending),
        ("close", json!({})),
    ];
    assert_eq!(names(&events), expected.each_ref().map(|(name, _)| *name));
    let schema = jsonschema::validator_for(schemars::schema_for!(Event).as_value()).unwrap();
    for name in ["step_start", "error", "unheard_of"] {
        assert!(!schema.is_valid(&json!({ "type": name, "data": {}, "timestamp": 1 })));
    }
    for (event, (_, data)) in events.iter().zip(&expected) {
        assert_eq!(event["data"], *data);
        schema.validate(event).unwrap();
        assert!(event["timestamp"].as_f64().unwrap() > 1e9);
    }
}

#[tokio::test]
async fn on_finish_runs_before_close_and_no_observer_can_break_a_run() {
    let log = Arc::new(Mutex::new(Vec::new()));
    let (for_events, for_finish) = (Arc::clone(&log), Arc::clone(&log));
    let run = ExecutePsop::new(workflow([]), host(), &no_agents())
        .on_event(|_| panic!("on purpose"))
        .on_event(move |event| for_events.lock().push(event.name().to_owned()))
        .on_finish(|_, events| async move {
            tokio::task::yield_now().await;
            for_finish.lock().push(format!("finish after {}", events.len()));
            panic!("on purpose");
        });
    assert!(finished(run.run().await).success);
    assert_eq!(*log.lock(), ["start", "workflow_complete", "complete", "finish after 3", "close"]);
}

#[tokio::test]
async fn a_mapper_drops_and_repeats_events_and_cannot_lose_one_by_failing() {
    let (sender, on_finish) = std::sync::mpsc::channel();
    let run = ExecutePsop::new(workflow([]), host(), &no_agents())
        .map_events(|event| match event.name() {
            "start" => vec![event.clone(), event],
            "workflow_complete" => vec![],
            _ => panic!("on purpose"),
        })
        .on_finish(|_, events| async move { sender.send(as_json(&events)).unwrap() });
    let (_, events) = observed(run).await;
    assert_eq!(names(&events), ["start", "start", "complete", "close"]);
    assert_eq!(on_finish.recv().unwrap(), events[..3]);
}

#[tokio::test]
async fn an_unread_stream_skips_only_progress_past_its_bound() {
    for (updates, is_whole) in [(7, true), (9, false)] {
        let steps = vec![Does::progress("x".repeat(8 << 20)); updates];
        let (_mock, client) = mock([agent("site", steps)]);
        let (sender, has_finished) = tokio::sync::oneshot::channel();
        let run = ExecutePsop::new(workflow([remote("a", "site")]), host(), &client);
        let run = run.on_finish(|_, _| async { sender.send(()).unwrap() });
        let mut run = run.stream().await.unwrap();
        has_finished.await.unwrap();
        let events: Vec<_> = (&mut run).collect().await;
        let last = events.last().unwrap();
        assert_eq!(run.skipped() == 0, is_whole);
        assert_eq!((last.name(), last.seq), ("close", events.len() as u64 + run.skipped()));
        assert!(events.iter().any(|event| event.name() == "agent_response"));
    }
}

#[tokio::test]
async fn layer_one_reports_no_lifecycle() {
    let (sender, events) = std::sync::mpsc::channel();
    let executor = WorkflowExecutor::new(workflow([]), host(), &no_agents());
    executor.on_event(move |event| sender.send(event.name()).unwrap()).run().await;
    assert_eq!(Vec::from_iter(events.try_iter()), ["workflow_complete"]);
}

#[tokio::test]
async fn cancelling_reaches_the_agent_and_keeps_the_history() {
    let (mock, client) = mock([agent("site", [Does::progress("looking"), Does::hold("never")])]);
    let steps = workflow([local("a").then("b"), remote("b", "site").then("c"), local("c")]);
    let mut run = ExecutePsop::new(steps.clone(), host(), &client).stream().await.unwrap();
    mock.wait_for_messages("site", 1).await;
    run.handle().cancel();
    let events = as_json(&(&mut run).collect::<Vec<_>>().await);
    let result = finished(run.outcome().await);

    assert_eq!(mock.cancels("site").len(), 1);
    assert_eq!(result.error.as_deref(), Some("Workflow execution cancelled"));
    let statuses = Vec::from_iter(result.history.iter().map(|entry| entry.status));
    assert_eq!(statuses, [TaskStatus::Success, TaskStatus::Cancelled]);
    assert!(names(&events).ends_with(&["task_response", "error", "close"]));
    grammar::check(&steps, &events).unwrap();
}

#[tokio::test]
async fn cancelling_at_once_sends_nothing() {
    let puppet = Puppet::new([]);
    let run = ExecutePsop::new(workflow([remote("a", "puppet")]), host(), &puppet.client());
    let run = run.start().await.unwrap();
    run.handle().cancel();
    assert!(finished(run.await).cancelled);
    assert_eq!(puppet.messages(), []);
}

#[tokio::test]
async fn dropping_a_run_or_closing_its_client_cancels_the_remote_task() {
    let (mock, client) = mock([agent("site", [Does::progress("looking"), Does::hold("never")])]);
    let start = || ExecutePsop::new(workflow([remote("a", "site")]), host(), &client).start();
    let run = start().await.unwrap();
    mock.wait_for_messages("site", 1).await;
    drop(run);
    mock.wait_for_cancels("site", 1).await;

    let run = start().await.unwrap();
    mock.wait_for_messages("site", 2).await;
    client.close();
    assert!(finished(run.await).cancelled);
    assert_eq!(mock.cancels("site").len(), 2);
}
