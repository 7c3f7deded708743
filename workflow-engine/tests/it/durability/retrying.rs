//! What a failure does to open questions, and what a person's retry sends.

use std::sync::Arc;
use std::time::Duration;

use a2a_mock::Step as Does;
use a2a_spec::{A2aError, ErrorKind, TaskState};
use serde_json::json;
use workflow_engine::{
    Answer, CallbackError, Command, ExecutePsop, Failure, Handover, Outcome, RouteDecision,
    RunError, Runs, Subject,
};

use super::{asks_about_edges, repair};
use crate::support::*;

/// A repair that failed here when it could no longer be read, and then could not be cancelled.
async fn lost_repair() -> (Arc<Puppet>, Runs) {
    let denied = || Beat::Fail(A2aError::new(ErrorKind::Unauthenticated, "the token expired"));
    let puppet = Puppet::new([vec![task("WORKING")]]).polled([denied()]).cancel_gives(denied());
    let runs = unsettled(&puppet).await;
    (puppet, runs)
}

/// Runs a task that fails here and is not seen to stop at the agent.
async fn unsettled(puppet: &Arc<Puppet>) -> Runs {
    let runs = Runs::in_memory().expect("SQLite opens");
    let run = ExecutePsop::new(workflow([remote("a", "puppet")]), host(), &puppet.client());
    let result = finished(run.run_id("r").journal(&runs).run().await);
    assert!(result.history[0].error_details.contains_key("cleanupError"));
    runs
}

fn internal_error() -> Vec<Beat> {
    vec![Beat::Fail(A2aError::new(ErrorKind::Internal, "the store is down"))]
}

async fn retry(puppet: &Arc<Puppet>, runs: &Runs) -> Result<Outcome, RunError> {
    ExecutePsop::resume(runs, "r", host(), &puppet.client()).retry_failed().run().await
}

#[tokio::test]
async fn a_retry_takes_the_result_of_a_task_that_went_on() {
    for polls in [vec![completed("first")], vec![task("WORKING"), completed("first")]] {
        let (puppet, runs) = lost_repair().await;
        puppet.then([], polls);
        assert_eq!(outputs(&finished(retry(&puppet, &runs).await), "a"), json!(["first"]));
        assert_eq!(puppet.messages().len(), 1);
    }
}

#[tokio::test]
async fn a_retry_starts_over_once_the_task_is_seen_to_have_stopped() {
    for state in ["FAILED", "CANCELED", "INPUT_REQUIRED"] {
        let (puppet, runs) = lost_repair().await;
        puppet.then([vec![completed("second")]], [task(state)]);
        assert_eq!(outputs(&finished(retry(&puppet, &runs).await), "a"), json!(["second"]));
        let sent = puppet.messages();
        assert!(sent[0].context_id != sent[1].context_id && sent[1].task_id.is_none());
    }
}

#[tokio::test]
async fn a_retry_that_cannot_find_the_task_is_in_doubt() {
    let (puppet, runs) = lost_repair().await;
    let question = parked(retry(&puppet, &runs).await).remove(0);
    assert!(matches!(question.subject, Subject::InDoubt(_)));
    assert_eq!(puppet.messages().len(), 1);

    puppet.then([vec![completed("second")]], []);
    let resend = Command::Answer { question: question.id, answer: Answer::Resend };
    assert_eq!(runs.submit("r", resend).await.unwrap(), Handover::NeedsResume);
    let resumed = ExecutePsop::resume(&runs, "r", host(), &puppet.client()).run().await;
    assert_eq!(outputs(&finished(resumed), "a"), json!(["second"]));
    assert_eq!(puppet.messages()[1].task_id, None);
}

#[tokio::test]
async fn a_send_that_met_the_agents_own_error_is_looked_for_before_a_retry() {
    let acted = Puppet::new([internal_error()]).polled([completed("first")]);
    let runs = unsettled(&acted).await;
    assert_eq!(outputs(&finished(retry(&acted, &runs).await), "a"), json!(["first"]));

    let traceless = Puppet::new([internal_error()]);
    let runs = unsettled(&traceless).await;
    assert!(matches!(parked(retry(&traceless, &runs).await)[0].subject, Subject::InDoubt(_)));
    assert_eq!((acted.messages().len(), traceless.messages().len()), (1, 1));
}

#[tokio::test]
async fn a_task_that_runs_despite_the_agents_own_error_is_cancelled() {
    let puppet = Puppet::new([internal_error()]).polled([task("WORKING")]);
    let failure = puppet.client().send_task("puppet", negotiable("go")).await.unwrap_err();
    assert_eq!(failure.message, "the store is down");
    assert_eq!(*puppet.cancelled.lock(), ["t"]);
}

#[tokio::test]
async fn a_task_that_the_agent_has_forgotten_is_in_doubt() {
    let forgotten = Beat::Fail(A2aError::new(ErrorKind::TaskNotFound, "no such task"));
    let puppet = Puppet::new([vec![task("WORKING")]]).cancel_gives(forgotten);
    let runs = unsettled(&puppet).await;
    assert!(matches!(parked(retry(&puppet, &runs).await)[0].subject, Subject::InDoubt(_)));
    assert_eq!(puppet.messages().len(), 1);
}

#[tokio::test]
async fn a_task_that_completed_as_its_time_ran_out_is_not_done_again() {
    let too_late = Beat::Fail(A2aError::new(ErrorKind::TaskNotCancelable, "it has ended"));
    for cancel in [too_late, completed("first")] {
        let puppet = Puppet::new([vec![task("WORKING"), hang()]]).polled([completed("first")]);
        let (puppet, runs) = (puppet.cancel_gives(cancel), Runs::in_memory().unwrap());
        let client = puppet.builder().task_timeout(Duration::from_secs(2)).build().unwrap();
        let run = ExecutePsop::new(workflow([remote("a", "puppet")]), host(), &client);
        let failure = finished(run.run_id("r").journal(&runs).run().await).history[0].failure();
        let Failure { code, details, .. } = failure.unwrap();
        assert_eq!(code, Failure::TIMEOUT);
        assert_eq!(json!(details)["cleanupError"], "the agent had already completed the task");

        assert_eq!(outputs(&finished(retry(&puppet, &runs).await), "a"), json!(["first"]));
        assert_eq!(puppet.messages().len(), 1);
        let view = runs.read("r").await.unwrap().view();
        assert_eq!(view.steps[0].tasks[0].remote_state, Some(TaskState::Completed));
    }
}

#[tokio::test]
async fn nobody_is_asked_to_approve_what_can_no_longer_start() {
    for question_comes_first in [true, false] {
        let flaky = a2a_mock::Rule::new([Does::hold("survey"), Does::fail("busy")]).times(1);
        let probe = agent("probe", [Does::hold("probe")]);
        let (mock, client) = mock([probe, agent("site", []), agent("flaky", []).rule(flaky)]);
        let look = remote("look", "probe").then("diagnose");
        let steps = [remote("survey", "flaky"), look.then_if("repair", "yes")];
        let (steps, runs) = (steps.into_iter().chain(repair().steps.clone()), Runs::in_memory());
        let runs = runs.unwrap();
        let run = ExecutePsop::new(workflow(steps), asks_about_edges(), &client).run_id("r");
        let mut run = run.journal(&runs).stream().await.unwrap();
        let mut gates = [("probe", "question_asked"), ("survey", "error")];
        gates.rotate_left(usize::from(!question_comes_first));
        mock.release(gates[0].0);
        next_event(&mut run, gates[0].1).await;
        mock.release(gates[1].0);
        assert!(!finished(run.outcome().await).success);
        assert_eq!(runs.summary("r").await.unwrap().open_questions, 0);

        let retry = ExecutePsop::resume(&runs, "r", asks_about_edges(), &client).retry_failed();
        assert_eq!(parked(retry.run().await)[0].step, "look");
        assert_eq!(mock.messages("site"), []);
    }
}

#[tokio::test]
async fn an_edge_that_fails_takes_the_questions_of_its_step_with_it() {
    for edges in [["ask", "fail"], ["fail", "ask"]] {
        let step = local("a").then_if("b", edges[0]).then_if("c", edges[1]);
        let control = host().on_route(|edge| async move {
            Err::<RouteDecision, _>(match &*edge.condition {
                "ask" => CallbackError::ask("Go on?"),
                _ => CallbackError::other("down"),
            })
        });
        let run = ExecutePsop::new(workflow([step, local("b"), local("c")]), control, &no_agents());
        let result = finished(run.journal(&Runs::in_memory().unwrap()).run().await);
        assert!(result.error.as_ref().unwrap().ends_with(": down") && result.history.len() == 1);
    }
}
