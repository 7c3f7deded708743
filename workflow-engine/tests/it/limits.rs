//! The default limits on time and on tries, just under and just over.

use std::sync::Arc;
use std::time::Duration;

use a2a_spec::Delivery;
use futures_util::FutureExt;
use tokio::time::{Instant, advance, sleep};
use workflow_engine::{
    ExecutePsop, Failure, Outcome, Retry, RouteDecision, Runs, SendMessageResult, TaskOptions,
};

use crate::support::*;

async fn send(puppet: &Arc<Puppet>) -> Result<SendMessageResult, Failure> {
    puppet.client().send_task("puppet", negotiable("go")).await
}

fn pause(millis: u64) -> Beat {
    Beat::Pause(Duration::from_millis(millis))
}

#[tokio::test(start_paused = true)]
async fn a_task_has_ten_minutes() {
    let after = |millis| Puppet::new([vec![task("WORKING"), pause(millis), completed("done")]]);
    assert_eq!(send(&after(599_900)).await.unwrap().text, "done");
    let late = after(600_100);
    assert_eq!(send(&late).await.unwrap_err().code, Failure::TIMEOUT);
    assert_eq!(*late.cancelled.lock(), ["t"]);
}

#[tokio::test(start_paused = true)]
async fn a_routing_decision_has_ten_minutes() {
    for (millis, in_time) in [(599_900, true), (600_100, false)] {
        let control = host().on_route(move |_| async move {
            sleep(Duration::from_millis(millis)).await;
            Ok(RouteDecision::allow(""))
        });
        let steps = workflow([local("a").then_if("end", "yes")]);
        let result = finished(ExecutePsop::new(steps, control, &no_agents()).run().await);
        assert_eq!(result.success, in_time, "{result:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn polls_back_off_to_twenty_seconds() {
    let polls = std::iter::repeat_n(task("WORKING"), 10).chain([completed("done")]);
    let (puppet, start) = (Puppet::new([vec![task("WORKING")]]).polled(polls), Instant::now());
    send(&puppet).await.unwrap();
    // Eight pauses double from 100 ms to 12.8 s.
    assert_eq!(start.elapsed(), Duration::from_millis(25_500 + 3 * 20_000));
}

#[tokio::test]
async fn three_proposals_are_answered() {
    let (mock, client) = mock([3, 4].map(|it| agent(&it.to_string(), vec![propose(); it])));
    let send = |agent| {
        client.send_task(agent, negotiable("go")).negotiate(|it| async move { Ok(accept(&it)) })
    };
    assert_eq!(send("3").await.unwrap().failure, None);
    send("4").await.unwrap_err();
    assert_eq!((mock.messages("4").len(), mock.cancels("4").len()), (1 + 3, 1));
}

#[tokio::test(start_paused = true)]
async fn a_retried_task_has_three_tries() {
    for (refusals, succeeds) in [(2, true), (3, false)] {
        let refused = std::iter::repeat_n(vec![connection_error(Delivery::NotSent)], refusals);
        let puppet = Puppet::new(refused.chain([vec![completed("done")]]));
        let options = TaskOptions { retry: Some(Retry::default()), ..TaskOptions::default() };
        let sent = puppet.client().send_task("puppet", negotiable("go")).options(options).await;
        assert_eq!((sent.is_ok(), puppet.messages().len()), (succeeds, 3));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_has_five_seconds() {
    for (millis, in_time) in [(4_900, true), (5_100, false)] {
        let puppet = Puppet::new([vec![task("WORKING"), hang()]]).cancel_gives(pause(millis));
        let failure = send(&puppet).await.unwrap_err();
        assert_eq!(failure.details.contains_key("cleanupError"), !in_time);
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_that_leaves_its_task_unfinished_is_reported() {
    for state in ["WORKING", "INPUT_REQUIRED", "AUTH_REQUIRED"] {
        let puppet = Puppet::new([vec![task("WORKING"), hang()]]).cancel_gives(task(state));
        assert!(send(&puppet).await.unwrap_err().details.contains_key("cleanupError"), "{state}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_detaching_run_gives_its_sends_five_seconds() {
    // While this blocks, the clock does not jump ahead of the journal's thread.
    let (_blocker, blocked) = std::sync::mpsc::channel::<()>();
    tokio::task::spawn_blocking(move || blocked.recv());
    for (silence, in_time) in [(pause(4_900), true), (hang(), false)] {
        let puppet = Puppet::new([vec![silence, task("WORKING"), hang()]]);
        let runs = Runs::in_memory().unwrap();
        let run = ExecutePsop::new(workflow([remote("a", "puppet")]), host(), &puppet.client());
        let mut run = run.run_id("r").journal(&runs).start().await.unwrap();
        while puppet.messages().is_empty() {
            tokio::task::yield_now().await;
        }
        let start = Instant::now();
        run.handle().detach();
        let outcome = loop {
            match (&mut run).now_or_never() {
                Some(outcome) => break outcome,
                None => advance(Duration::from_millis(10)).await,
            }
            // The journal's thread keeps up, since it has nothing older to do.
            runs.summary("r").await.unwrap();
        };
        assert!(matches!(outcome, Ok(Outcome::Detached)));
        assert!(in_time || start.elapsed().as_secs() == 5);
        let view = runs.read("r").await.unwrap().view();
        assert_eq!(view.steps[0].tasks[0].remote_task_id.is_some(), in_time);
    }
}
