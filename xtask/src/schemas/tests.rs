//! Real files, and the values of a real run, against the schemas.

use std::sync::Arc;

use a2a_mock::{Mock, Script};
use a2a_spec::{CallContext, ListTasksRequest, Message, Part, SendMessageRequest};
use a2a_transport::net::HttpClient;
use futures_util::{StreamExt, TryStreamExt};
use serde::Serialize;
use serde_json::{Value, json};
use workflow_engine::psop::CheckedWorkflow;
use workflow_engine::{Callbacks, ControlPoint, EngineClient, ExecutePsop, Runs};
use workflow_host::{CallbackCall, Policy};

use crate::tools;

#[test]
fn the_examples_files_are_valid() {
    for (schema, file) in [
        ("workflow", "cross-city/workflow.yaml"),
        ("mock", "cross-city/agents.yaml"),
        ("policy", "cross-city/policy.yaml"),
        ("workflow", "python-host/workflow.yaml"),
        ("mock", "python-host/agents.yaml"),
        ("service", "service/service.yaml"),
        ("mock", "service/travel.yaml"),
    ] {
        let document =
            a2a_files::Document::read(tools::root().join("examples").join(file)).unwrap();
        assert_valid(schema, &serde_json::from_str::<Value>(document.root().json()).unwrap());
    }
}

#[test]
fn wrong_values_are_not_valid() {
    for (schema, wrong) in [
        ("workflow", json!({ "steps": [{ "name": 7 }] })),
        ("policy", json!({ "routes": [{ "decide": "perhaps" }] })),
        ("a2a-task", json!({ "id": "t", "status": { "state": "done" } })),
        ("a2a-message", json!({ "messageId": "m", "role": "ROLE_USER", "parts": [{}] })),
        ("callback-reply", json!({ "allowed": "yes" })),
        ("event", json!({ "type": "step_start", "data": {}, "timestamp": 1.5 })),
        ("event", json!({ "type": "no_such_event", "data": {}, "timestamp": 1.5 })),
    ] {
        assert!(
            !jsonschema::is_valid(super::all()[schema].as_value(), &wrong),
            "{schema}: {wrong}"
        );
    }
}

#[tokio::test]
async fn the_values_of_a_run_are_valid() {
    let example = tools::root().join("examples/cross-city");
    let mock = Mock::serve(Script::load(example.join("agents.yaml")).unwrap()).await.unwrap();
    let (cards, policy) = (mock.cards(), Policy::load(example.join("policy.yaml")).unwrap());
    let policy =
        workflow_host::control_point(Some(policy), None, &cards, &HttpClient::new()).unwrap();
    let client = EngineClient::builder().cards(cards.clone(), &mock.connector()).build().unwrap();
    let workflow = CheckedWorkflow::load(example.join("workflow.yaml")).unwrap();
    assert_valid("workflow", &workflow);

    let runs = Runs::in_memory().unwrap();
    let run = ExecutePsop::new(workflow, validating(policy), &client).journal(&runs).run_id("r");
    let events: Vec<_> = run.stream().await.unwrap().collect().await;
    assert!(events.iter().any(|event| event.name() == "complete"), "{events:#?}");
    events.iter().for_each(|event| assert_valid("event", event));
    assert_valid("run", &runs.read("r").await.unwrap().view());
    cards.iter().for_each(|card| assert_valid("a2a-agent-card", card));

    let agent = mock.api("Repair Agent").unwrap();
    let request = SendMessageRequest::new(Message::user([Part::text("Fix")]));
    assert_valid("a2a-send-message-request", &request);
    let stream = agent.send_streaming_message(CallContext::new(), request).await.unwrap();
    let items: Vec<_> = stream.try_collect().await.unwrap();
    items.iter().for_each(|item| assert_valid("a2a-stream-response", item));
    let tasks = agent.list_tasks(CallContext::new(), ListTasksRequest::default()).await.unwrap();
    assert_valid("a2a-list-tasks-response", &tasks);
    assert_valid("a2a-task", &tasks.tasks[0]);
}

/// Checks each request and reply on its way to `control` and back.
fn validating(control: Arc<dyn ControlPoint>) -> Callbacks {
    macro_rules! through {
        ($callback:ident, $call:ident) => {{
            let control = control.clone();
            move |request| {
                let control = control.clone();
                assert_valid(
                    "callback-request",
                    &CallbackCall::$call(Clone::clone(&request).into()),
                );
                async move {
                    control
                        .$callback(request)
                        .await
                        .inspect(|it| assert_valid("callback-reply", it))
                }
            }
        }};
    }
    Callbacks::new()
        .on_task(through!(on_task, OnTask))
        .on_self_task(through!(on_self_task, OnSelfTask))
        .on_route(through!(on_route, OnRoute))
        .on_negotiation(through!(on_negotiation, OnNegotiation))
}

#[track_caller]
fn assert_valid(schema: &str, value: &impl Serialize) {
    let value = serde_json::to_value(value).expect("JSON");
    if let Err(error) = jsonschema::validate(super::all()[schema].as_value(), &value) {
        panic!("{schema} at {}: {error}", error.instance_path());
    }
}
