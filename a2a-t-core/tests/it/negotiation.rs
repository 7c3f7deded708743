use a2a_spec::Json;
use a2a_t_core::NegotiationContent::{Abort, Accept, Reject};
use a2a_t_core::{
    Code, Gate, Item, Kind, Language, NegotiationContent, NegotiationContext, NegotiationMessage,
    Performative, Propose, Reply,
};
use proptest::prelude::*;

use crate::{TRICKY, seeded};

#[test]
fn all_seven_templates_read_back_in_both_languages() {
    let (items, none) = (vec![Item::new("Area", "Docks: north"), Item::named("Rate")], Vec::new);
    let (description, question) = (String::from("See below."), Some(String::from("Go ahead?")));
    let proposals = [
        Propose::information(items.clone()),
        Propose::Target {
            description: description.clone(),
            understanding: items.clone(),
            clarify: items.clone(),
            alignment: none(),
            confirm: None,
        },
        Propose::Feasibility {
            description: description.clone(),
            evaluate: none(),
            alternative: items.clone(),
            confirm: None,
        },
        Propose::Feasibility {
            description,
            evaluate: none(),
            alternative: none(),
            confirm: question,
        },
    ];
    let replies =
        [Reply::Information(items), Reply::Target("Yes".into()), Reply::Feasibility("6h".into())];
    let mut contents = Vec::from(proposals.map(NegotiationContent::Propose));
    contents.extend(replies.clone().map(Accept).into_iter().chain(replies.map(Reject)));
    contents.push(Abort("Out of time".into()));

    let templates: std::collections::BTreeSet<_> =
        contents.iter().map(|it| it.template()).collect();
    assert_eq!(templates.len(), 7);
    for (content, language) in
        contents.iter().flat_map(|it| Language::ALL.map(|language| (it, language)))
    {
        let prompt = content.render(&NegotiationContext::first(5), language).unwrap();
        let read = NegotiationMessage::read(&prompt.metadata(), Gate::default()).unwrap();
        assert_eq!((&read.content, read.language), (content, language));
    }
}

#[test]
fn a_reply_renders_as_peers_expect() {
    let reply = Accept(Reply::Information(vec![Item::new("区域", "园区"), Item::named("时段")]));
    let prompt = reply.render(&NegotiationContext::first(5), Language::ZhCn).unwrap();
    assert_eq!(
        prompt.text,
        "## 信息协商结果\nAccept\n\n## 信息协商结果内容\n1. 区域：园区\n2. 时段"
    );
    assert_eq!(prompt.context.unwrap().performative, Performative::Accept);
}

#[test]
fn contexts_take_whole_floats_and_nothing_looser() {
    let read = |round: &str| {
        let text =
            format!(r#"{{"id":"n","round":{round},"maxRounds":5.0,"performative":"PROPOSE"}}"#);
        NegotiationContext::from_json(&Json::from_text(&text).unwrap()).ok().map(|it| it.round)
    };
    assert_eq!([read("2.0"), read("2e0")], [Some(2); 2]);
    assert_eq!(["0", "-1", "1.5", "\"1\"", "true", "null", "1e30"].map(read), [None; 7]);
    let as_list = Json::from_text(r#"["n",1,5,"PROPOSE"]"#).unwrap();
    assert!(NegotiationContext::from_json(&as_list).is_err());
}

#[test]
fn text_that_contradicts_its_envelope_is_refused() {
    let template = Accept(Reply::Target(String::new())).template();
    let code =
        |text| NegotiationContent::parse(text, &template, Performative::Accept).unwrap_err().code();
    assert_eq!(code("## Feasibility Negotiation Result\nAccept"), Code::NegotiationTypeMismatch);
    assert_eq!(code("## Target Negotiation\nHm"), Code::NegotiationPhaseMismatch);
    assert_eq!(code("## Target Negotiation Result\nReject"), Code::NegotiationConclusionMismatch);
    assert_eq!(code("## Target Negotiation Result\nAccept"), Code::NegotiationMissingResultContent);
    assert_eq!(
        code("## Target Negotiation Result\nAccept\n## 目标协商结果\nReject"),
        Code::ContentFormatError
    );
    assert_eq!(code("Yes."), Code::NegotiationFieldMissing);

    let both = "## Target Negotiation\na\n## Content to Clarify\n1. b\n## Target Clarification Confirmation Request\nc";
    assert_eq!(
        Propose::parse(both, Kind::Target).unwrap_err().code(),
        Code::NegotiationMutuallyExclusiveSections
    );
}

#[test]
fn a_list_without_numbers_is_read_line_by_line() {
    let parsed =
        Propose::parse("## Required Information Items\n- Area: a name\n- Rate", Kind::Information);
    let items = vec![Item::new("Area", "a name"), Item::named("Rate")];
    assert_eq!(parsed, Ok(Propose::Information { items, relationship: None }));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_value_cannot_forge_a_section_or_an_item(value in TRICKY, chinese: bool) {
        let language = Language::ALL[usize::from(chinese)];
        let content = Accept(Reply::Information(vec![Item::new("First", &value), Item::new("Last", "z")]));
        match content.render(&NegotiationContext::first(5), language) {
            Err(error) => prop_assert_eq!(error.code(), Code::NegotiationContentInvalid),
            Ok(prompt) => {
                let sent = value.replace("\r\n", "\n").replace('\r', "\n");
                let first = Item { name: "First".into(), value: Some(sent.trim().to_owned()).filter(|it| !it.is_empty()) };
                let read = NegotiationMessage::read(&prompt.metadata(), Gate::default()).unwrap();
                prop_assert_eq!(read.content, Accept(Reply::Information(vec![first, Item::new("Last", "z")])));
            }
        }
    }
}
