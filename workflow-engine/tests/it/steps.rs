//! Steps, edges, joins and upstream windows.

use std::future::pending;
use std::time::Duration;

use a2a_mock::Step as Does;
use a2a_spec::Json;
use serde_json::json;
use workflow_engine::psop::{CheckedWorkflow, Step, Subtask, TaskInput};
use workflow_engine::{
    CallbackError, Callbacks, ExecutePsop, RunError, TaskResult, TaskStatus, WorkflowExecutor,
};

use crate::support::*;

async fn run(workflow: CheckedWorkflow) -> workflow_engine::ExecutionResult {
    WorkflowExecutor::new(workflow, host(), &no_agents()).run().await
}

#[tokio::test]
async fn a_join_waits_for_its_longer_branch() {
    let a = local("a").then("j").then("b");
    let result = run(workflow([a, local("b").then("c"), local("c").then("j"), local("j")])).await;
    assert_eq!(outputs(&result, "j"), json!(["a", "c"]));
    assert_eq!(Vec::from_iter(result.history.iter().map(|it| &*it.step)), ["a", "b", "c", "j"]);
}

#[tokio::test]
async fn a_ready_step_does_not_wait_for_an_unrelated_one() {
    let (mock, client) = mock([agent("slow", [Does::hold("gate")]), agent("quick", [])]);
    let steps = [remote("slow", "slow"), remote("a", "quick").then("b"), remote("b", "quick")];
    let run = ExecutePsop::new(workflow(steps), host(), &client).start().await.unwrap();
    mock.wait_for_messages("quick", 2).await;
    mock.release("gate");
    assert!(finished(run.await).success);
}

#[tokio::test]
async fn empty_workflows_and_steps_succeed() {
    assert!(run(workflow([])).await.success);
    let root = Step { layer: 3, ..Step::any_success("empty") };
    let result = run(workflow([root.then("next"), local("next")])).await;
    assert_eq!(outputs(&result, "next"), json!(["empty"]));
}

#[tokio::test]
async fn object_input_reaches_the_callback_as_written() {
    let data = Json::from_text(r#"{"port":7,"dBm":-31.50}"#).unwrap();
    let step = Step::self_loop("a").task(Subtask::new("host", "a").input(TaskInput::Data(data)));
    let echo = Callbacks::new().on_self_task(|task| async move {
        Ok(TaskResult::success([Json::encode(&task.input).unwrap()]))
    });
    let result = WorkflowExecutor::new(workflow([step]), echo, &no_agents()).run().await;
    assert_eq!(result.step_outputs["a"]["a"][0].get(), r#"{"data":{"port":7,"dBm":-31.50}}"#);
}

#[tokio::test]
async fn the_status_message_of_a_failed_task_is_no_output() {
    let (_mock, client) = mock([agent("site", [Does::fail("no light")])]);
    let result =
        WorkflowExecutor::new(workflow([remote("a", "site")]), host(), &client).run().await;
    assert_eq!(outputs(&result, "a"), json!([]));
    assert_eq!(result.history[0].error, "Agent returned state=TASK_STATE_FAILED");
    assert_eq!(json!(result.history[0].error_details), json!({ "statusMessage": "no light" }));
    assert_eq!(result.error.unwrap(), "Step execution failed");
}

#[tokio::test]
async fn a_lost_race_cancels_the_remote_task() {
    let slow = agent("slow", [Does::progress("looking"), Does::hold("never")]);
    let (mock, client) = mock([slow, agent("quick", [Does::hold("gate"), Does::artifact("ok")])]);
    let race =
        Step::any_success("a").task(Subtask::new("slow", "s")).task(Subtask::new("quick", "a"));
    let run = tokio::spawn(observed(ExecutePsop::new(workflow([race]), host(), &client)));
    mock.wait_for_messages("slow", 1).await;
    mock.release("gate");
    let (result, events) = run.await.unwrap();
    assert_eq!(json!(result.step_outputs), json!({ "a": { "a": ["ok"] } }));
    assert_eq!((result.history.len(), mock.cancels("slow").len()), (1, 1));
    assert!(events.iter().any(|event| event["data"]["errorCode"] == "workflow.cancelled"));
}

#[tokio::test(start_paused = true)]
async fn a_late_or_panicking_callback_is_a_failure() {
    let late = host().on_route(|_| pending());
    let steps = || workflow([local("a").then_if("b", "yes").then("c"), local("b"), local("c")]);
    let result = WorkflowExecutor::new(steps(), late, &no_agents()).run().await;
    assert_eq!(result.error.unwrap(), "onRoute failed for edge a -> b: no result within 600s");
    assert_eq!(result.history.len(), 1);

    let panicking = host().on_self_task(|_| async { panic!("on purpose") });
    let result = WorkflowExecutor::new(steps(), panicking, &no_agents()).run().await;
    assert_eq!(result.history[0].error, "the onSelfTask callback panicked");
}

#[tokio::test]
async fn a_question_fails_a_run_that_has_nobody_to_ask() {
    let asking = host().on_self_task(|_| async { Err(CallbackError::ask("Is it safe?")) });
    let result = WorkflowExecutor::new(workflow([local("a")]), asking, &no_agents()).run().await;
    assert_eq!(result.history[0].error, "this run has nobody to ask: Is it safe?");
}

#[tokio::test]
async fn layer_two_refuses_an_unknown_agent_before_sending() {
    let (mock, client) = mock([agent("site", [])]);
    let steps = || workflow([remote("a", "site").then("b"), remote("b", "sight")]);
    let refused = ExecutePsop::new(steps(), host(), &client).run().await;
    assert!(matches!(refused, Err(RunError::UnknownAgents(_))));
    assert_eq!(mock.messages("site"), []);

    let result = WorkflowExecutor::new(steps(), host(), &client).run().await;
    assert_eq!(result.history[1].status, TaskStatus::Failed);
}

/// Anything quadratic or recursive would not get through these.
#[tokio::test]
async fn long_chains_and_wide_fans_complete() {
    const STEPS: usize = 30_000;
    let name = |index: usize| if index < STEPS { index.to_string() } else { "end".into() };
    let link = |index| local(&name(index)).then(name(index + 1)).context_from(["*"]);
    let nearest = || {
        Callbacks::new().on_self_task(|task| async move {
            let parent = task.workflow_input.upstream_results.iter().next();
            Ok(TaskResult::success(parent.map(|step| Json::string(&step.step_name))))
        })
    };
    let chain = WorkflowExecutor::new(workflow((0..STEPS).map(link)), nearest(), &no_agents());
    assert_eq!(outputs(&chain.run().await, "29999"), json!(["29998"]));

    let fan = (0..STEPS).map(|index| local(&name(index)).then("join"));
    let result = run(workflow(fan.chain([local("join")]))).await;
    assert_eq!(result.step_outputs["join"]["join"].len(), STEPS);

    let denied = local("root").then_if("0", "no");
    assert_eq!(run(workflow((0..STEPS).map(link).chain([denied]))).await.history.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_cap_is_shared_by_runs_and_queueing_takes_none_of_a_tasks_time() {
    let minute = Duration::from_secs(60);
    let puppet = Puppet::new((0..6).map(|_| vec![Beat::Pause(minute), completed("ok")]));
    let client = puppet.builder().max_concurrent("puppet", 2).task_timeout(minute + minute / 2);
    let client = client.build().unwrap();
    let pair = || workflow([remote("a", "puppet"), remote("b", "puppet")]);
    let start = tokio::time::Instant::now();
    let runs = (0..3).map(|_| WorkflowExecutor::new(pair(), host(), &client).run());
    assert!(futures_util::future::join_all(runs).await.iter().all(|result| result.success));
    assert_eq!(start.elapsed().as_secs(), 180);
}
