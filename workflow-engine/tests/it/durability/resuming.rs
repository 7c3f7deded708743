//! What a later process owes a run: its caps, its `on_finish` and its setup.

use std::future::pending;
use std::sync::mpsc;

use a2a_mock::Step as Does;
use a2a_spec::Json;
use tokio::sync::oneshot;
use workflow_engine::{EngineClient, ExecutePsop, Outcome, RunStatus, Runs};

use super::{asks_about_edges, repair};
use crate::support::*;

#[tokio::test]
async fn resumed_tasks_count_against_the_cap() {
    let held = |gate| a2a_mock::Rule::new([Does::progress("at work"), Does::hold(gate)]);
    let site =
        agent("site", []).rule(held("one").when_text("one")).rule(held("two").when_text("two"));
    let ((mock, uncapped), runs) = (mock([site]), Runs::in_memory().unwrap());
    let steps = workflow([remote("one", "site"), remote("two", "site")]);
    let run = ExecutePsop::new(steps, host(), &uncapped).run_id("r").journal(&runs);
    let run = run.start().await.unwrap();
    mock.wait_for_messages("site", 2).await;
    run.handle().detach();
    assert!(matches!(run.await, Ok(Outcome::Detached)));

    let capped = client_of(&mock).max_concurrent("site", 1).build().unwrap();
    let mut resumed = ExecutePsop::resume(&runs, "r", host(), &capped).stream().await.unwrap();
    let later = ExecutePsop::new(workflow([remote("three", "site")]), host(), &capped);
    let mut later = later.stream().await.unwrap();
    mock.release("one");
    let first_end = next_event(&mut resumed, "task_response").await.at;
    assert_eq!(mock.messages("site").len(), 2);
    mock.release("two");
    assert!(next_event(&mut later, "agent_request").await.at > first_end);
    assert!(finished(later.outcome().await).success && finished(resumed.outcome().await).success);
}

#[test]
fn on_finish_that_a_crash_cut_short_is_called_by_the_resume() {
    let (runs, client) = (Runs::in_memory().unwrap(), EngineClient::builder().build().unwrap());
    let process = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (entered, has_entered) = oneshot::channel();
    let run = ExecutePsop::new(workflow([local("a")]), host(), &client).run_id("r").journal(&runs);
    let run = run.on_finish(|_, _| async {
        entered.send(()).unwrap();
        pending().await
    });
    let _run =
        process().block_on(async { (run.start().await.unwrap(), has_entered.await.is_ok()) });

    process().block_on(async {
        assert_eq!(runs.summary("r").await.unwrap().status, RunStatus::Interrupted);
        let (sender, calls) = mpsc::channel();
        for sender in [sender.clone(), sender] {
            let run = ExecutePsop::resume(&runs, "r", host(), &client);
            let run = run.on_finish(|_, events| async move {
                sender.send(events.last().map(|last| last.name())).unwrap();
            });
            assert!(finished(run.run().await).success);
            assert_eq!(runs.summary("r").await.unwrap().status, RunStatus::Succeeded);
        }
        assert_eq!(Vec::from_iter(calls), [Some("complete")]);
    });
}

#[tokio::test]
async fn a_setup_given_on_resuming_is_kept() {
    let ((_mock, client), runs) = (mock([agent("site", [])]), Runs::in_memory().unwrap());
    let run = ExecutePsop::new(repair(), asks_about_edges(), &client).run_id("r").journal(&runs);
    parked(run.setup(Json::string("lenient")).run().await);
    let resume = || ExecutePsop::resume(&runs, "r", asks_about_edges(), &client);
    parked(resume().setup(Json::string("strict")).run().await);
    parked(resume().run().await);
    assert_eq!(runs.read("r").await.unwrap().setup(), &Json::string("strict"));
}
