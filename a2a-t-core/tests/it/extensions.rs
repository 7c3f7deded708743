use a2a_spec::{AgentCard, Json, Metadata, Role, Text};
use a2a_t_core::{
    ActivationError, Builtin, Code, Extension, Language, NegotiationContent, NegotiationContext,
    Slots, TemplateUri, Templates, check_outgoing,
};

#[test]
fn the_catalogue_has_all_its_codes() {
    assert_eq!(Code::ALL.len(), 42);
    assert!(Code::ALL.iter().all(|&code| Code::from_name(code.as_str()) == Some(code)));
    assert_eq!(Code::ALL.iter().filter(|code| code.blames_installation()).count(), 4);
}

#[test]
fn aliases_are_recognised_and_the_canonical_uri_wins() {
    let alias = Extension::Negotiation.aliases()[1];
    assert!(Extension::Negotiation.declared_by(&AgentCard::new("a", "b").with_extension(alias)));
    assert_eq!(Extension::from_uri(&alias.to_lowercase()), None);

    let old = Metadata::new().with(alias, Json::string("old"));
    assert_eq!(Extension::Negotiation.text_in(&old).unwrap().unwrap(), "old");
    let both = old.with(Extension::Negotiation.uri(), Json::string("new"));
    assert_eq!(Extension::Negotiation.text_in(&both).unwrap().unwrap(), "new");
}

#[test]
fn the_older_negotiation_protocol_is_reported_as_unsupported() {
    let object = Json::from_text(r#"{"negotiationType":"information","round":1}"#).unwrap();
    let metadata = Metadata::new().with(Extension::Negotiation.aliases()[0], object);
    assert!(
        Extension::Negotiation.text_in(&metadata).unwrap_err().message().contains("not supported")
    );
}

#[test]
fn outgoing_messages_are_checked_against_the_card() {
    let (task, negotiation) = (Extension::Task, Extension::Negotiation);
    let mut card = AgentCard::new("a", "b").with_extension(task.aliases()[0]);
    let (content, none) = (Metadata::new().with(task.uri(), Json::string("## A")), Metadata::new());
    let both = [Text::from(task.uri()), negotiation.uri().into()];

    assert_eq!(check_outgoing(&card, &[], &none), Ok(()));
    assert_eq!(check_outgoing(&card, &[], &content), Err(ActivationError::NotActivated(task)));
    assert_eq!(check_outgoing(&card, &both[..1], &none), Err(ActivationError::NoContent(task)));
    assert_eq!(
        check_outgoing(&card, &both, &content),
        Err(ActivationError::NotDeclared(negotiation))
    );
    card.capabilities.extensions[0].required = true;
    assert_eq!(check_outgoing(&card, &both[..1], &content), Ok(()));
    assert!(matches!(
        check_outgoing(&card, &[], &none),
        Err(ActivationError::RequiredNotActivated(_))
    ));
}

#[test]
fn two_prompts_share_a_message_under_the_negotiations_template() {
    let task = Templates::builtin()
        .render_partial(&Builtin::EnergySaving.uri(), Language::EnUs, &Slots::new())
        .unwrap();
    let abort = NegotiationContent::Abort("late".into())
        .render(&NegotiationContext::first(5), Language::EnUs)
        .unwrap();
    for (first, second) in [(&task, &abort), (&abort, &task)] {
        let mut message = first.to_message(Role::User);
        second.attach_to(&mut message);
        assert_eq!(TemplateUri::from_metadata(&message.metadata).unwrap(), abort.template);
        assert_eq!((message.extensions.len(), message.metadata.len()), (2, 4));
    }

    let mut message = task.to_message(Role::User);
    task.attach_aliases_to(&mut message);
    let alias = Extension::Task.aliases()[0];
    assert_eq!(message.metadata.get(alias), message.metadata.get(Extension::Task.uri()));
    assert_eq!(message.extensions, [Extension::Task.uri(), alias]);
}
