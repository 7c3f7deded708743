use a2a_t_core::Extension;
use workflow_engine::{Answer, NegotiationReply, Question, RouteDecision};
use workflow_host::{answer_in_words, how_to_answer};

use crate::support::{Bench, CURIOUS_PROBE, LOOK_AND_MEND, PROBE_AND_FIELD, assert_holds};

async fn question(agents: &str, policy: &str) -> Question {
    Bench::new(LOOK_AND_MEND, agents).follow(policy).await.question()
}

#[tokio::test]
async fn only_a_plain_yes_allows_an_edge() {
    let question = question(PROBE_AND_FIELD, "").await;
    let read = |words| answer_in_words(&question, words).ok();
    assert_eq!(read(" Yes, it is dark"), Some(Answer::Route(RouteDecision::allow("it is dark"))));
    assert_eq!(read("同意，已核实"), Some(Answer::Route(RouteDecision::allow("已核实"))));
    assert_eq!(read("不同意。"), Some(Answer::Route(RouteDecision::deny("a person denied it"))));
    for unclear in ["", "yesterday", "yes?", "maybe yes", "是否继续", "resend", "done"] {
        assert_eq!(read(unclear), None, "{unclear}");
    }
}

#[tokio::test]
async fn a_proposal_is_shown_and_filled_in() {
    let question = question(CURIOUS_PROBE, "").await;
    assert_holds(&how_to_answer(&question), "? Area\n? Port\n");

    let answer = answer_in_words(&question, "accept area=North; East; Port：a=7").unwrap();
    let Answer::Negotiation(NegotiationReply::Send(content)) = answer else { panic!("{answer:?}") };
    let text = Extension::Negotiation.content_in(&content.metadata).unwrap().get();
    assert_holds(text, "Area: North; East");
    assert_holds(text, "Port: a=7");
    assert!(answer_in_words(&question, "accept").is_err());
}

#[tokio::test]
async fn a_person_can_write_a_message() {
    let question = question(PROBE_AND_FIELD, "tasks: [{ decide: ask }]").await;
    let sent = answer_in_words(&question, "send Check port 7").unwrap();
    assert_eq!(sent, Answer::Content(workflow_engine::MessageContent::text("Check port 7")));
    assert!(answer_in_words(&question, "send").is_err());
}
