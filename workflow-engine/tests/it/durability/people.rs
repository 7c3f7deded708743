//! Parking, answering, cancelling and retrying, from this process or another.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use a2a_mock::Step as Does;
use a2a_spec::{Delivery, Json, TaskState};
use serde_json::json;
use workflow_engine::journal::EdgeState;
use workflow_engine::psop::{Step, Subtask};
use workflow_engine::{
    Answer, CallbackError, Callbacks, Command, ExecutePsop, Handover, JournalError,
    NegotiationReply, Outcome, Refusal, RouteDecision, RunError, RunStatus, Runs, StepState,
    Subject, TaskResult,
};

use super::{asks_about_edges, repair};
use crate::support::*;

fn answer(question: u32, answer: Answer) -> Command {
    Command::Answer { question, answer }
}

fn approval() -> Command {
    answer(1, Answer::Route(RouteDecision::allow("approved")))
}

fn refusal(submitted: Result<Handover, RunError>) -> Refusal {
    match submitted {
        Err(RunError::Refused(refusal)) => refusal,
        other => panic!("not refused: {other:?}"),
    }
}

#[tokio::test]
async fn a_parked_run_is_finished_by_a_later_process() {
    let (dir, (mock, client)) = (tempfile::tempdir().unwrap(), mock([agent("site", [])]));
    let run = ExecutePsop::new(repair(), asks_about_edges(), &client).run_id("r");
    let run = run.setup(Json::string("my options")).journal(&Runs::open(&dir).unwrap());
    let questions = parked(run.run().await);
    assert!(matches!(&questions[0].subject, Subject::Route(edge) if edge.next_step == "repair"));

    let runs = Runs::open(&dir).unwrap();
    let stored = runs.read("r").await.unwrap();
    assert_eq!((stored.summary().status, stored.summary().owned), (RunStatus::Parked, false));
    assert_eq!((stored.questions(), stored.setup()), (questions, &Json::string("my options")));
    assert_eq!(stored.view().steps[0].edges[0].state, EdgeState::Waiting);
    assert!(matches!(
        refusal(runs.submit("r", answer(1, Answer::Resend)).await),
        Refusal::Unfit(_)
    ));
    assert_eq!(refusal(runs.submit("r", answer(2, Answer::Resend)).await), Refusal::NotOpen(2));
    assert_eq!(runs.submit("r", approval()).await.unwrap(), Handover::NeedsResume);
    let denial = answer(1, Answer::Route(RouteDecision::deny("too late")));
    assert_eq!(refusal(runs.submit("r", denial).await), Refusal::NotOpen(1));

    let without_cards = ExecutePsop::resume(&runs, "r", host(), &no_agents()).run().await;
    assert!(matches!(without_cards, Err(RunError::UnknownAgents(_))));
    let (result, events) =
        observed(ExecutePsop::resume(&runs, "r", asks_about_edges(), &client)).await;
    assert!(result.success);
    assert_eq!(names(&events)[..3], ["resumed", "question_answered", "route_decision"]);
    assert_eq!(refusal(runs.submit("r", approval()).await), Refusal::Finished);

    let (again, events) = observed(ExecutePsop::resume(&runs, "r", host(), &client)).await;
    assert_eq!((again, events.len(), mock.messages("site").len()), (result, 0, 1));
}

#[tokio::test]
async fn of_racing_answers_only_the_one_that_counts_is_taken() {
    let (runs, (mock, client)) = (Runs::in_memory().unwrap(), mock([agent("site", [])]));
    let denial = answer(1, Answer::Route(RouteDecision::deny("no")));
    for round in 0..20 {
        let (id, sent) = (round.to_string(), mock.messages("site").len());
        let run = ExecutePsop::new(repair(), asks_about_edges(), &client).run_id(&*id);
        parked(run.journal(&runs).run().await);
        let submit = async |command: Command| {
            let handover = runs.submit(&id, command).await;
            // The winner may have finished the run before the loser has looked again.
            if handover.is_ok() && round % 2 == 0 {
                finished(ExecutePsop::resume(&runs, &*id, host(), &client).run().await);
            }
            handover.is_ok()
        };
        let (allowed, denied) = tokio::join!(submit(approval()), submit(denial.clone()));
        assert_ne!(allowed, denied);
        if round % 2 == 1 {
            finished(ExecutePsop::resume(&runs, &*id, host(), &client).run().await);
        }
        assert_eq!(mock.messages("site").len() - sent, usize::from(allowed));
    }
    // Mail that was left behind would keep a run from being pruned.
    assert_eq!(runs.prune(Duration::ZERO).await.unwrap(), 20);
}

#[tokio::test]
async fn an_answer_behind_a_waiting_cancel_is_refused() {
    let (runs, (_mock, client)) = (Runs::in_memory().unwrap(), mock([agent("site", [])]));
    let run = ExecutePsop::new(repair(), asks_about_edges(), &client).run_id("r");
    parked(run.journal(&runs).run().await);
    assert_eq!(runs.submit("r", Command::Cancel).await.unwrap(), Handover::NeedsResume);
    assert_eq!(refusal(runs.submit("r", approval()).await), Refusal::NotOpen(1));
}

#[tokio::test]
async fn another_process_reads_and_answers_while_other_branches_run() {
    let slow = agent("slow", [Does::artifact("so far"), Does::hold("gate")]);
    let (dir, (mock, client)) = (tempfile::tempdir().unwrap(), mock([agent("site", []), slow]));
    let steps = workflow(repair().steps.iter().cloned().chain([remote("survey", "slow")]));
    let run = ExecutePsop::new(steps, asks_about_edges(), &client).run_id("r");
    let run = run.journal(&Runs::open(&dir).unwrap()).start().await.unwrap();

    let other = Runs::open(&dir).unwrap();
    let mut stored = other.read("r").await.unwrap();
    while stored.view().steps[2].tasks[0].artifacts.is_empty() {
        stored.changed().await.unwrap();
    }
    assert_eq!((stored.summary().status, stored.summary().open_questions), (RunStatus::Running, 1));
    let taken = ExecutePsop::resume(&other, "r", host(), &client).run().await;
    assert!(matches!(taken, Err(RunError::Journal(JournalError::Owned(_)))));

    let seen = stored.view().last_event;
    assert_ne!(other.submit("r", approval()).await.unwrap(), Handover::NeedsResume);
    mock.wait_for_messages("site", 1).await;
    mock.release("gate");
    assert!(finished(run.await).success);
    assert!(stored.refresh().await.unwrap());
    assert_eq!(stored.events_after(seen)[0].seq, seen + 1);
    assert_eq!(stored.summary(), &other.summary("r").await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_question_outlasts_every_deadline() {
    let (_mock, client) = mock([agent("site", [])]);
    let run = ExecutePsop::new(repair(), asks_about_edges(), &client).wait_for_answers();
    let mut run = run.stream().await.unwrap();
    next_event(&mut run, "question_asked").await;
    tokio::time::sleep(Duration::from_secs(30 * 24 * 3600)).await;
    run.handle().answer(1, Answer::Route(RouteDecision::allow("at last"))).await.unwrap();
    assert_eq!(finished(run.outcome().await).history.len(), 2);
}

#[tokio::test]
async fn every_callback_can_ask() {
    let (mock, client) = mock([agent("site", [propose(), Does::artifact("done")])]);
    let runs = Runs::in_memory().unwrap();
    let asking = || {
        asks_about_edges()
            .on_task(|_| async { Err(CallbackError::ask("What?")) })
            .on_self_task(|_| async { Err(CallbackError::ask("How?")) })
            .on_negotiation(|_| async { Err(CallbackError::ask("Which port?")) })
    };
    let mut outcome =
        ExecutePsop::new(repair(), asking(), &client).run_id("r").journal(&runs).run().await;
    for id in 1..=4 {
        let reply = match &parked(outcome)[0].subject {
            Subject::SelfTask(_) => Answer::Result(TaskResult::success([])),
            Subject::Route(_) => Answer::Route(RouteDecision::allow("")),
            Subject::Task(_) => Answer::Content(negotiable("repair")),
            Subject::Negotiation(request) => {
                let slip = Answer::Negotiation(NegotiationReply::Send(negotiable("yes")));
                assert!(matches!(
                    refusal(runs.submit("r", answer(id, slip)).await),
                    Refusal::Unfit(_)
                ));
                assert_eq!(runs.read("r").await.unwrap().view().steps[1].state, StepState::Waiting);
                Answer::Negotiation(accept(request))
            }
            Subject::InDoubt(doubt) => panic!("{doubt:?}"),
        };
        assert_eq!(runs.submit("r", answer(id, reply)).await.unwrap(), Handover::NeedsResume);
        outcome = ExecutePsop::resume(&runs, "r", asking(), &client).run().await;
    }
    assert_eq!(outputs(&finished(outcome), "repair"), json!(["done"]));

    let task = &runs.read("r").await.unwrap().view().steps[1].tasks[0];
    assert_eq!((task.sent.len(), task.remote_state), (2, Some(TaskState::Completed)));
    assert_eq!(task.remote_task_id, mock.messages("site")[1].task_id);
    assert!(task.negotiation[0].reply.is_some() && task.ended_at > task.started_at);
}

#[tokio::test]
async fn stopping_leaves_the_remote_task_and_cancelling_does_not() {
    let (mock, client) = mock([agent("site", [Does::progress("at work"), Does::hold("never")])]);
    let runs = Runs::in_memory().unwrap();
    let run = ExecutePsop::new(repair(), host(), &client)
        .run_id("r")
        .journal(&runs)
        .start()
        .await
        .unwrap();
    mock.wait_for_messages("site", 1).await;
    drop(run);
    let mut stored = runs.read("r").await.unwrap();
    while stored.summary().status != RunStatus::Interrupted {
        stored.changed().await.unwrap();
    }
    assert!(stored.view().steps[1].tasks[0].remote_task_id.is_some());

    let run = ExecutePsop::resume(&runs, "r", host(), &client).start().await.unwrap();
    run.handle().detach();
    assert!(matches!(run.await, Ok(Outcome::Detached)));
    assert!(mock.cancels("site").is_empty());

    assert_eq!(runs.submit("r", Command::Cancel).await.unwrap(), Handover::NeedsResume);
    assert!(
        finished(ExecutePsop::resume(&runs, "r", Callbacks::new(), &client).run().await).cancelled
    );
    assert_eq!((mock.messages("site").len(), mock.cancels("site").len()), (1, 1));
    assert_eq!(refusal(runs.submit("r", Command::RetryFailed).await), Refusal::NothingFailed);
}

#[tokio::test]
async fn a_doubt_is_settled_by_a_person() {
    let puppet = Puppet::new([vec![connection_error(Delivery::Unknown)]]);
    let (runs, client) = (Runs::in_memory().unwrap(), puppet.client());
    let run = ExecutePsop::new(workflow([remote("a", "puppet")]), host(), &client).run_id("r");
    let questions = parked(run.journal(&runs).run().await);
    assert!(
        matches!(&questions[0].subject, Subject::InDoubt(it) if it.message == puppet.messages()[0])
    );

    let done = Answer::Result(TaskResult::success([Json::string("seen in the log")]));
    let resume = async |command| {
        assert_eq!(runs.submit("r", command).await.unwrap(), Handover::NeedsResume);
        ExecutePsop::resume(&runs, "r", host(), &client).run().await
    };
    assert_eq!(parked(resume(answer(1, Answer::LookAgain)).await)[0].id, 2);
    assert_eq!(outputs(&finished(resume(answer(2, done)).await), "a"), json!(["seen in the log"]));
    assert_eq!(puppet.messages().len(), 1);
}

#[tokio::test]
async fn retrying_repeats_only_what_failed() {
    let flaky = a2a_mock::Rule::new([Does::fail("busy")]).times(1);
    let (mock, client) = mock([agent("steady", []), agent("flaky", []).rule(flaky)]);
    let both = Step::new("a").task(Subtask::new("steady", "s")).task(Subtask::new("flaky", "f"));
    let steps = workflow([both.then_if("b", "yes"), local("b")]);
    let (runs, is_down) = (Runs::in_memory().unwrap(), Arc::new(AtomicBool::new(true)));
    let control = Arc::new(host().on_route(move |_| {
        let is_down = is_down.swap(false, Ordering::Relaxed);
        async move {
            if is_down { Err(CallbackError::other("down")) } else { Ok(RouteDecision::allow("")) }
        }
    }));
    let run = ExecutePsop::new(steps, Arc::clone(&control), &client).run_id("r").journal(&runs);
    assert!(!finished(run.run().await).success);
    let view = runs.read("r").await.unwrap().view();
    assert_eq!(view.steps[0].tasks[1].failure.as_ref().unwrap().code, "remote.task_failed");

    let retry =
        || ExecutePsop::resume(&runs, "r", Arc::clone(&control), &client).retry_failed().run();
    assert_eq!(
        finished(retry().await).error.as_deref(),
        Some("onRoute failed for edge a -> b: down")
    );
    assert_eq!(runs.read("r").await.unwrap().view().steps[0].edges[0].state, EdgeState::Failed);
    let result = finished(retry().await);
    assert_eq!((result.success, result.history.len()), (true, 3));
    let flaky = mock.messages("flaky");
    assert_eq!((mock.messages("steady").len(), flaky.len()), (1, 2));
    assert_ne!(flaky[0].context_id, flaky[1].context_id);
    assert!(matches!(retry().await, Err(RunError::Refused(Refusal::NothingFailed))));
}
