use a2a_t_core::Extension;
use a2a_t_core::llm::{Model, Scripted};
use workflow_engine::Subject;

use crate::support::{Bench, CURIOUS_PROBE, assert_holds};

fn bench() -> Bench {
    Bench::new(
        "steps: [{ name: look, subtasks: [{ agent: Probe, description: Look }] }]",
        CURIOUS_PROBE,
    )
}

/// The performative and text of the reply to the proposal.
fn reply(bench: &Bench) -> String {
    let metadata = &bench.mock.messages("Probe")[1].metadata;
    let context = a2a_t_core::NegotiationContext::from_metadata(metadata).ok().flatten();
    let text = Extension::Negotiation.content_in(metadata).expect("the reply has content");
    format!("{} {text}", context.expect("the reply has a context").performative)
}

#[tokio::test]
async fn accepting_discloses_only_what_was_asked() {
    let bench = bench();
    let policy = "
proposals:
  - { kind: target, decide: reject }
  - kind: INFORMATION
    decide: accept
    values: { area: '{{ intent }}', Port: '{{ proposal.round }}', Password: hunter2 }
";
    assert_eq!(bench.follow(policy).await.steps(), ["look"]);
    for part in ["Accept", "Area: Line 7 is down", "Port: 1"] {
        assert_holds(&reply(&bench), part);
    }
    assert!(!reply(&bench).contains("hunter2"));
}

#[tokio::test]
async fn a_rule_without_all_that_is_asked_leaves_it_to_a_person() {
    let bench = bench();
    let ended = bench.follow("proposals: [{ decide: accept, values: { Area: North } }]").await;
    assert!(matches!(ended.question().subject, Subject::Negotiation(_)));
    assert_eq!(bench.sent("Probe").len(), 1);
}

#[tokio::test]
async fn a_rule_without_all_that_is_asked_leaves_it_to_the_next() {
    let bench = bench();
    let policy = "proposals: [{ decide: accept, values: { Area: North } }, { decide: reject }]";
    bench.follow(policy).await.result();
    assert_holds(&reply(&bench), "Reject");
}

#[tokio::test]
async fn an_expression_accepts_or_rejects() {
    for (field, expected) in [("Area", "Accept"), ("Slot", "Reject")] {
        let bench = bench();
        let policy = format!(
            "proposals: [{{ cel: \"'{field}' in proposal.fields\", values: {{ Area: N, Port: 7 }} }}]"
        );
        bench.follow(&policy).await.result();
        assert_holds(&reply(&bench), expected);
    }
}

#[tokio::test]
async fn aborting_tells_the_agent_and_stopping_does_not() {
    let aborted = bench();
    let failure =
        aborted.follow("proposals: [{ decide: abort, reason: Too late }]").await.failure();
    assert_holds(&failure, "negotiation.aborted");
    assert_holds(&reply(&aborted), "Too late");

    let stopped = bench();
    let failure =
        stopped.follow("proposals: [{ decide: stop, reason: 'Not {{ agent }}' }]").await.failure();
    assert_holds(&failure, "policy.stopped: Not Probe");
    assert_eq!(stopped.sent("Probe").len(), 1);
}

#[tokio::test]
async fn negotiation_can_be_withheld() {
    let bench = bench();
    bench.follow("tasks: [{ negotiate: false }]").await.failure();
    assert!(bench.mock.messages("Probe")[0].extensions.is_empty());
}

#[tokio::test]
async fn a_model_must_supply_what_was_asked() {
    let ask = async |bench: &Bench, values: &str| {
        let answer = format!(r#"{{"decision": "yes", "reason": "known", "values": {values}}}"#);
        let control = bench.control("proposals: [{ decide: model }]");
        bench
            .run(
                control.model(Model::new(Scripted::new([answer]))).build().expect("it has a model"),
            )
            .await
    };

    let bench = bench();
    ask(&bench, r#"{"Area": "North", "Port": "7", "Other": "unasked"}"#).await.steps();
    assert_holds(&reply(&bench), "Area: North");
    assert!(!reply(&bench).contains("unasked"));
    assert_holds(
        &ask(&bench, r#"{"Area": "North"}"#).await.question().prompt,
        "left items unanswered",
    );
}
