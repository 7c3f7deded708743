use a2a_spec::{Json, Message, Metadata, Part, TaskState};
use a2a_t_core::{Code, TemplateUri};
use negotiation_t::{
    Answer, Extension, Host, HostError, Item, Kind, Language, Mode, NegotiationContext, Observed,
    Performative, Propose, Terms,
};

use crate::{activated, altered, ask_for_area, negotiation, proposal_in, stored, task_in};

#[test]
fn results_and_plain_questions_are_no_proposals() {
    let (mut host, plain) = (Host::new(&activated(), 3), Message::agent([Part::text("done")]));
    assert_eq!(host.observe_message(&plain), Ok(Observed::Nothing));
    assert_eq!(
        host.observe_task(&task_in(TaskState::Completed, question())),
        Ok(Observed::Nothing)
    );
    assert_eq!(
        host.observe_task(&task_in(TaskState::InputRequired, plain)),
        Err(HostError::UnsupportedInputRequired)
    );
    assert_eq!(Host::new(&[], 3).observe_message(&question()), Err(HostError::NotActivated));
}

#[test]
fn broken_metadata_on_a_bare_message_is_never_a_result() {
    let without = |key| {
        let mut message = question();
        message.metadata.remove(key);
        message
    };
    let broken = [
        without(NegotiationContext::KEY),
        without(Extension::Negotiation.uri()),
        altered(&question(), |context| context.round = 0),
        altered(&question(), |context| context.round = 6),
        altered(&question(), |context| context.performative = Performative::Accept),
    ];
    for message in broken {
        assert_eq!(
            Host::new(&activated(), 3).observe_message(&message).unwrap_err().name(),
            "invalid_propose"
        );
    }
}

#[test]
fn a_duplicate_costs_nothing_even_when_the_budget_is_spent() {
    let (mut host, first) = (Host::new(&activated(), 1), altered(&question(), |it| it.round = 2));
    let mut observe =
        |message: &Message| host.observe_task(&task_in(TaskState::InputRequired, message.clone()));
    assert!(matches!(observe(&first), Ok(Observed::Ask(_))));
    assert_eq!(observe(&first), Ok(Observed::AlreadyAnswered));
    assert_eq!(
        observe(&altered(&first, |it| it.round = 1)).unwrap_err().name(),
        "invalid_progression"
    );
    assert_eq!(
        observe(&altered(&first, |it| it.max_rounds = 9)).unwrap_err().name(),
        "invalid_progression"
    );
    assert_eq!(observe(&question()), Err(HostError::BudgetExhausted { max: 1 }));

    let mut host = Host::new(&activated(), 3);
    host.observe_message(&first).unwrap();
    assert_eq!(host.observe_message(&first), Err(HostError::DuplicatePropose));
}

#[test]
fn a_reply_must_answer_the_open_proposal_once() {
    let (mut host, asked) = (Host::new(&activated(), 3), question());
    host.observe_message(&asked).unwrap();
    let reply = proposal_in(&asked).confirm("Docks").unwrap().to_message(a2a_spec::Role::User);
    let other_type = Json::string("Negotiation-T/target-negotiation/accept-reject/v1");
    let wrong = [
        Message { extensions: Vec::new(), ..reply.clone() },
        Message { metadata: Metadata::new(), ..reply.clone() },
        Message {
            metadata: reply.metadata.clone().with(TemplateUri::KEY, other_type),
            ..reply.clone()
        },
        altered(&reply, |context| context.round += 1),
        altered(&reply, |context| context.id = "other".into()),
        altered(&reply, |context| context.performative = Performative::Propose),
    ];
    for message in wrong {
        assert_eq!(
            host.reply(&message.extensions, &message.metadata).unwrap_err().name(),
            "invalid_reply"
        );
    }
    assert_eq!(host.reply(&reply.extensions, &reply.metadata), Ok(Performative::Accept));
    assert!(host.reply(&reply.extensions, &reply.metadata).is_err());
}

#[test]
fn a_stored_proposal_is_answered_in_its_own_type_and_language() {
    let content = Propose::Target {
        description: "请确认".into(),
        understanding: vec![Item::new("区域", "园区")],
        clarify: vec![Item::new("速率", "按用户？")],
        alignment: Vec::new(),
        confirm: None,
    };
    let terms = Terms { language: Language::ZhCn, ..Terms::default() };
    let proposal =
        stored(&proposal_in(&negotiation(Mode::TaskFree, terms).propose(&content).unwrap()));
    let form = proposal.form();
    assert_eq!(
        (form.kind, &*form.statements[0].name, &*form.fields[0].name),
        (Some(Kind::Target), "区域", "速率")
    );

    let answer: Answer =
        serde_json::from_str(r#"{"accept":{"values":{"速率":"是"},"text":"同意"}}"#).unwrap();
    let reply = proposal.reply(&answer).unwrap();
    assert_eq!(reply.text, "## 目标协商结果\nAccept\n\n## 目标协商结果内容\n同意\n- 速率: 是");
    assert_eq!(reply.context, Some(proposal.context().stamped(Performative::Accept)));
}

#[test]
fn an_empty_accept_is_refused_and_an_untyped_proposal_can_only_be_aborted() {
    let error = proposal_in(&question()).accept([("Area", " ")]).unwrap_err();
    assert_eq!(error.code(), Code::NegotiationContentInvalid);

    let mut untyped = question();
    untyped.metadata.remove(TemplateUri::KEY);
    assert_eq!(proposal_in(&untyped).kind(), Some(Kind::Information));
    untyped.metadata.insert(Extension::Negotiation.uri(), Json::string("Which port?"));
    let proposal = proposal_in(&untyped);
    assert_eq!(proposal.form().summary, "Which port?");
    assert!(proposal.confirm("7").is_err() && proposal.abort("unclear").is_ok());
}

fn question() -> Message {
    negotiation(Mode::TaskFree, Terms::default()).propose(&ask_for_area()).expect("a proposal")
}
