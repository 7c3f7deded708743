use std::time::Duration;

use a2a_spec::{Message, Timestamp};
use a2a_t_core::{Code, NegotiationContent};
use negotiation_t::{
    AgentError, Language, Mode, Negotiation, NegotiationContext, OpenNegotiations, Outcome,
    Performative, Received, Reply, Terms,
};

use crate::{CONTEXT, altered, ask_for_area, from_host, negotiation, proposal_in};

const MODE: Mode = Mode::TaskBound;

#[test]
fn a_wrong_reply_leaves_the_proposal_open() {
    let mut agent = negotiation(MODE, Terms::default());
    let asked = agent.propose(&ask_for_area()).unwrap();
    let (reply, before) = (accept(&asked), agent.clone());
    let other_type = NegotiationContent::Accept(Reply::Target("yes".into()))
        .render(agent.context(), Language::EnUs);
    let wrong = [
        (reply.clone().with_context("other"), "contextId"),
        (reply.clone().with_task("other"), "taskId"),
        (altered(&reply, |it| it.id = NegotiationContext::first(5).id), "id"),
        (altered(&reply, |it| it.round = 2), "round"),
        (altered(&reply, |it| it.max_rounds = 4), "maxRounds"),
        (from_host(MODE, &other_type.unwrap()), "type"),
    ];
    for (message, part) in wrong {
        assert_eq!(agent.receive(&message), Err(AgentError::Mismatch(part)));
    }
    assert_eq!(agent.receive(&asked), Err(AgentError::HostProposed));
    assert_eq!(agent.propose(&ask_for_area()), Err(AgentError::ProposalOpen));
    assert_eq!(agent.conclude(), Err(AgentError::ProposalOpen));
    assert_eq!(agent, before);
}

#[test]
fn rounds_count_up_to_the_limit() {
    let mut agent = negotiation(MODE, Terms { max_rounds: 2, ..Terms::default() });
    for round in 1..=2 {
        let asked = agent.propose(&ask_for_area()).unwrap();
        assert_eq!(proposal_in(&asked).context().round, round);
        assert!(matches!(agent.receive(&accept(&asked)), Ok(Received::Accepted(_))));
        assert_eq!(agent.receive(&accept(&asked)), Ok(Received::Duplicate));
    }
    let Err(AgentError::Content(error)) = agent.propose(&ask_for_area()) else {
        panic!("a third round")
    };
    assert_eq!(error.code(), Code::NegotiationRoundExceeded);
    assert_eq!(agent.conclude(), Ok(Outcome::Agreed));
    assert_eq!(agent.propose(&ask_for_area()), Err(AgentError::Closed));
}

#[test]
fn a_reply_one_round_ahead_can_be_tolerated_in_the_last_round_too() {
    let mut agent =
        negotiation(MODE, Terms { max_rounds: 1, tolerate_next_round: true, ..Terms::default() });
    let reply = accept(&agent.propose(&ask_for_area()).unwrap());
    assert!(agent.receive(&altered(&reply, |it| it.round = 3)).is_err());
    assert!(matches!(
        agent.receive(&altered(&reply, |it| it.round = 2)),
        Ok(Received::Accepted(_))
    ));
}

#[test]
fn it_needs_activation_resumes_from_its_proposal_and_can_give_up() {
    assert_eq!(
        Negotiation::new(&[], CONTEXT.into(), None, Terms::default()),
        Err(AgentError::NotActivated)
    );

    let mut agent = negotiation(MODE, Terms::default());
    let asked = agent.propose(&ask_for_area()).unwrap();
    assert_eq!(Negotiation::resume(&asked, Terms::default()).as_ref(), Ok(&agent));
    let abort = NegotiationContext::from_metadata(&agent.abandon("expired").unwrap().metadata);
    assert_eq!(abort.unwrap().unwrap().performative, Performative::Abort);
    assert_eq!(
        (agent.outcome(), agent.receive(&accept(&asked))),
        (Some(Outcome::Abandoned), Err(AgentError::Closed))
    );
}

#[test]
fn open_negotiations_are_bounded_and_expire() {
    let at = |seconds| Timestamp::from_unix(seconds, 0).unwrap();
    let mut open = OpenNegotiations::new(2, Duration::from_secs(60));
    open.insert("a", 1, at(0)).unwrap();
    open.insert("b", 2, at(0)).unwrap();
    assert_eq!(open.insert("c", 3, at(59)), Err(AgentError::TooManyOpen(2)));
    open.insert("b", 4, at(59)).unwrap();

    open.insert("c", 3, at(60)).unwrap();
    assert_eq!(
        [open.take(&"a", at(60)), open.take(&"b", at(60)), open.take(&"b", at(60))],
        [None, Some(4), None]
    );
    assert_eq!(open.get(&"c", at(119)), Some(&3));
}

fn accept(asked: &Message) -> Message {
    from_host(MODE, &proposal_in(asked).accept([("Area", "Docks")]).expect("a reply"))
}
