//! The negotiation loop.

use std::sync::Arc;

use a2a_spec::Delivery;
use negotiation_t::Extension;
use serde_json::{Value, json};
use workflow_engine::{ExecutePsop, Failure, MessageContent, SendMessageResult};

use crate::support::*;

fn proposal(round: u32) -> Value {
    let context = json!({ "id": "n", "round": round, "maxRounds": 5, "performative": "PROPOSE" });
    let metadata = json!({
        Extension::Negotiation.uri(): "## Required Information Items\n1. Port",
        "templateUri": "Negotiation-T/information-negotiation/propose/v1",
        "negotiationContext": context,
    });
    says("need input", metadata)
}

fn on_task(round: u32) -> Beat {
    task_with("INPUT_REQUIRED", proposal(round), Value::Null)
}

fn bare(message: Value) -> Vec<Beat> {
    vec![Beat::Say(json!({ "message": message }))]
}

async fn negotiate(puppet: &Arc<Puppet>) -> Result<SendMessageResult, Failure> {
    let client = puppet.builder().max_negotiation_exchanges(2).build().expect("it is valid");
    let task = client.send_task("puppet", negotiable("go"));
    task.negotiate(|request| async move {
        assert_eq!(request.previous_exchanges.len() as u32 + 1, request.proposal.context().round);
        assert_eq!(request.original_submission, negotiable("go"));
        Ok(accept(&request))
    })
    .await
}

fn reason(outcome: Result<SendMessageResult, Failure>) -> Value {
    json!(outcome.expect_err("it fails").details.get("reason"))
}

#[tokio::test]
async fn a_task_free_proposal_is_answered_in_its_context() {
    let puppet = Puppet::new([bare(proposal(1)), bare(proposal(2)), vec![completed("done")]]);
    assert_eq!(json!(negotiate(&puppet).await.unwrap().outputs), json!(["done"]));
    let sent = puppet.messages();
    assert!(sent.iter().all(|it| it.task_id.is_none() && it.context_id == sent[0].context_id));
    assert_eq!(
        std::collections::HashSet::<_>::from_iter(sent.iter().map(|it| &it.message_id)).len(),
        3
    );
}

#[tokio::test]
async fn a_bad_task_free_proposal_is_never_a_result() {
    assert_eq!(reason(negotiate(&Puppet::new([bare(proposal(0))])).await), "invalid_propose");
    let repeated = Puppet::new([bare(proposal(1)), bare(proposal(1))]);
    assert_eq!(reason(negotiate(&repeated).await), "duplicate_propose");
    let after_a_task = Puppet::new([vec![on_task(1)], bare(proposal(2))]);
    assert_eq!(reason(negotiate(&after_a_task).await), "invalid_propose");
    assert_eq!(*after_a_task.cancelled.lock(), ["t"]);
}

#[tokio::test]
async fn a_proposal_needs_activation() {
    let puppet = Puppet::new([vec![on_task(1)]]);
    let task = puppet.client().send_task("puppet", MessageContent::text("go"));
    assert_eq!(reason(task.negotiate(|it| async move { Ok(accept(&it)) }).await), "not_activated");
    assert_eq!(*puppet.cancelled.lock(), ["t"]);
}

#[tokio::test(start_paused = true)]
async fn a_duplicate_at_the_budget_limit_is_waited_out() {
    let puppet = Puppet::new([vec![on_task(1)], vec![on_task(2)], vec![on_task(2)]]);
    let puppet = puppet.polled([on_task(2), task("INPUT_REQUIRED"), completed("done")]);
    assert_eq!(negotiate(&puppet).await.unwrap().text, "done");
    assert_eq!(puppet.messages().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_reply_is_settled_only_by_its_id_or_a_state_that_moved() {
    let broken = || Puppet::new([vec![on_task(1)], vec![connection_error(Delivery::Unknown)]]);
    assert_eq!(negotiate(&broken().polled([completed("done")])).await.unwrap().text, "done");

    let unmoved = broken().polled([on_task(1)]);
    assert_eq!(negotiate(&unmoved).await.unwrap_err().message, "connection reset");
    assert_eq!((unmoved.messages().len(), unmoved.cancelled.lock().len()), (2, 1));
}

#[tokio::test]
async fn an_abort_fails_the_task_and_cancels_it_if_it_goes_on() {
    let puppet = Puppet::new([vec![on_task(1)], vec![task("WORKING")]]);
    let aborting = host().on_negotiation(|it| async move { Ok(it.proposal.abort("no")?.into()) });
    let run = ExecutePsop::new(workflow([remote("a", "puppet")]), aborting, &puppet.client());
    let (result, events) = observed(run).await;
    assert_eq!(result.history[0].error_code, Failure::NEGOTIATION_ABORTED);
    assert_eq!(*puppet.cancelled.lock(), ["t"]);
    let order =
        ["negotiation_request", "negotiation_resolved", "agent_request", "negotiation_failed"];
    assert_eq!(names(&events)[5..9], order);
    assert_eq!(events[8]["data"]["exchange"], 1);
}
