use a2a_t_core::{Builtin, Code, Extension, Gate, Language, Sections, Slots, Templates};
use proptest::prelude::*;

use crate::{TRICKY, seeded};

#[test]
fn a_task_renders_with_the_wires_headings() {
    let slots = Slots::from_iter([
        ("operation_type", "Create"),
        ("task_description", "Plan the night."),
        ("task_object", "Area: Docks"),
        ("undeclared", "dropped"),
    ]);
    let prompt =
        Templates::builtin().render(&Builtin::EnergySaving.uri(), Language::EnUs, &slots).unwrap();
    assert_eq!(
        prompt.text,
        "## Operation Type\nCreate\n\n## Task Type\nWireless network energy saving\n\n\
         ## Task Description\nPlan the night.\n\n## Task Object\nArea: Docks\n\n\
         ## Task Target\n\n## Task Context\n\n## Expected Output\n"
    );
}

#[test]
fn every_builtin_reads_back_in_both_languages() {
    let templates = Templates::builtin();
    for language in Language::ALL {
        assert_eq!(templates.list(language).count(), Builtin::ALL.len());
        for template in templates.list(language) {
            let value = |name: &str| format!("1. {name}\n### detail\n{{00:00~06:00,2Mbps}}");
            let slots: Slots =
                template.slots().iter().map(|slot| (&slot.name, value(&slot.name))).collect();
            let prompt = templates.render(template.uri(), language, &slots).unwrap();
            let reading = templates.read(prompt.extension, &prompt.metadata()).unwrap();
            assert_eq!((reading.language, reading.slots), (language, slots));
        }
    }
}

#[test]
fn all_blank_required_slots_are_named() {
    let slots = Slots::from_iter([("任务描述", "\u{3000}"), ("操作类型", "创建")]);
    let error = Templates::builtin()
        .render(&Builtin::EnergySaving.uri(), Language::ZhCn, &slots)
        .unwrap_err();
    let labels: Vec<_> =
        error.details().iter().filter_map(|detail| detail.fact("slot_label")).collect();
    assert_eq!((error.code(), labels), (Code::SlotNotProvided, vec!["任务描述", "任务对象"]));
}

#[test]
fn slots_take_any_json_value() {
    let slots: Slots = serde_json::from_str(r#"{"a": 1.50, "b": null, "c": {"d": true}}"#).unwrap();
    assert_eq!(slots, Slots::from_iter([("a", "1.50"), ("c", r#"{"d":true}"#)]));
}

#[test]
fn received_text_is_refused_when_it_cannot_be_trusted() {
    let (templates, uri) = (Templates::builtin(), Builtin::PrivateLineComplaint.uri());
    let code = |extension, text| templates.parse(extension, &uri, text).unwrap_err().code();
    assert_eq!(
        code(Extension::Task, "## Task Object\na\n## Task Object \r\nb"),
        Code::ContentFormatError
    );
    assert_eq!(code(Extension::Task, "Please fix my line."), Code::ContentFormatError);
    assert_eq!(code(Extension::Task, " \n"), Code::NegotiationInvalidInput);
    assert_eq!(code(Extension::Notification, "## Task Object\na"), Code::NegotiationInvalidInput);
}

#[test]
fn the_limit_counts_code_points_on_receipt_and_utf16_units_on_sending() {
    let uri = Builtin::IncidentSubscription.uri();
    let slots = Slots::from_iter([("notification_topic", "📡")]);
    let text = Templates::builtin().render(&uri, Language::EnUs, &slots).unwrap().text;
    let tight = Templates::builtin().with_gate(Gate { max_chars: text.chars().count() });

    assert_eq!(tight.check(Extension::Notification, &uri, &text), Ok(()));
    assert_eq!(
        tight.render(&uri, Language::EnUs, &slots).unwrap_err().code(),
        Code::InputTextTooLong
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_value_cannot_forge_a_section(value in TRICKY) {
        let (templates, uri) = (Templates::builtin(), Builtin::IncidentSubscription.uri());
        match templates.render(&uri, Language::EnUs, &Slots::from_iter([("notification_topic", &value)])) {
            Err(error) => prop_assert_eq!(error.code(), Code::SlotRuleViolation),
            Ok(prompt) => {
                let sections = Sections::parse(&prompt.text).unwrap();
                let sent = value.replace("\r\n", "\n").replace('\r', "\n");
                prop_assert_eq!(sections.iter().count(), 5);
                prop_assert_eq!(sections.body("Notification Topic").unwrap_or_default(), sent.trim());
            }
        }
    }
}
