//! A2A-T: prompts, negotiation messages and users' templates.

use a2a_spec::{Json, Metadata};
use a2a_t_core::llm::{LlmSettings, Model, OpenAi, Request};
use a2a_t_core::{
    Gate, Item, Language, NegotiationContent, NegotiationContext, NegotiationMessage, Prompt,
    Propose, Slots, TemplateUri, Templates,
};
use anyhow::Context;
use bytes::Bytes;
use futures_util::FutureExt;
use negotiation_t::Proposal;

use super::Target;

pub(super) fn targets() -> anyhow::Result<Vec<Target>> {
    let templates = Templates::builtin();
    let (mut prompts, mut negotiations) = (Vec::new(), Vec::new());
    for language in Language::ALL {
        for template in templates.list(language) {
            let slots = template.slots().iter().map(|slot| (&slot.name, "1. 端口: 7\n### more"));
            prompts.push(templates.render(template.uri(), language, &slots.collect())?);
        }
        let propose = Propose::information([Item::named("Port"), Item::named("站点")]);
        let context = NegotiationContext::first(5);
        let asked = NegotiationContent::Propose(propose).render(&context, language)?;
        let proposal = Proposal::from_layers([&asked.metadata()])?.context("no proposal")?;
        let accepted = proposal.accept([("Port", "7"), ("站点", "a\nb")])?;
        negotiations.extend([asked, accepted, proposal.reject("no")?, proposal.abort("never")?]);
    }
    let metadata = negotiations.iter().map(|prompt| serde_json::to_string(&prompt.metadata()));
    let metadata = metadata.collect::<Result<Vec<_>, _>>()?;
    let texts = |prompts: &[Prompt]| Vec::from_iter(prompts.iter().map(|it| it.text.to_string()));
    let (folder, shell) = (tempfile::tempdir()?, xshell::Shell::new()?);
    let uri: TemplateUri = "Task-T/fibre-test/v1".parse()?;

    Ok(vec![
        Target::of_text("prompt", texts(&prompts), move |sample, text| {
            let prompt = &prompts[sample];
            let uri = TemplateUri::from_metadata(&prompt.metadata())?;
            Ok(templates.parse(prompt.extension, &uri, text).is_ok())
        }),
        Target::of_text("negotiation text", texts(&negotiations), move |sample, text| {
            let prompt = Prompt { text: text.into(), ..negotiations[sample].clone() };
            Ok(negotiation(&prompt.metadata()))
        }),
        Target::of_text("negotiation metadata", metadata, |_, text| {
            Ok(serde_json::from_str(text).is_ok_and(|metadata| negotiation(&metadata)))
        }),
        Target::new("model reply", [MODEL_REPLY], |_, input| model_answers(input)),
        Target::new("template files", FILES.map(|(_, text)| text), move |sample, input| {
            for (number, (path, text)) in FILES.into_iter().enumerate() {
                let text = if number == sample { input } else { text.as_bytes() };
                shell.write_file(folder.path().join(path), text)?;
            }
            let slots = Slots::from_iter([("link", "OLT-2"), ("window", "night")]);
            let reading = Templates::load(&folder).and_then(|templates| {
                let prompt = templates.render(&uri, Language::EnUs, &slots)?;
                templates.read(prompt.extension, &prompt.metadata())
            });
            Ok(reading.is_ok())
        }),
    ])
}

fn negotiation(metadata: &Metadata) -> bool {
    if let Ok(Some(proposal)) = Proposal::from_layers([metadata]) {
        drop((proposal.form(), proposal.reject("no")));
    }
    NegotiationMessage::read(metadata, Gate::default()).is_ok()
}

fn model_answers(reply: &[u8]) -> anyhow::Result<bool> {
    let mut settings = LlmSettings::default();
    (settings.model, settings.api_key) = (Some("m".into()), Some("key".into()));
    // The reply comes from here, so nothing is called.
    let reply = Bytes::copy_from_slice(reply);
    let http = move |_, _, _| std::future::ready(Ok(http::Response::new(reply.clone())));
    let model = Model::new(OpenAi::new(&settings, http)?).with_max_attempts(1);
    let question = Request::new("Answer.", &Json::null(), Json::from_text("{}")?);
    Ok(model.ask::<Json>(&question).now_or_never().context("it waits")?.is_ok())
}

const MODEL_REPLY: &str = r#"{"model": "m", "usage": {"total_tokens": 7}, "choices":
    [{"finish_reason": "stop", "message": {"content": "```json\n{\"答\": [1]}\n```", "refusal": null}}]}"#;
const FILES: [(&str, &str); 3] = [
    (
        "scenarios/en-US/scenarios.json",
        r#"{"scenarios": [{"scenario_code": "fibre-test", "scenario_name": "光纤", "description": "d", "example": "e"}]}"#,
    ),
    (
        "templates/Task-T/fibre-test/v1/en-US/template.md",
        "<!-- 光纤 -->\r\n## Task Object\r\n{{link}} (required)\r\n\r\n## Task Description\r\n\
         Test {link} in {{ window }}; report as {csv}.",
    ),
    (
        "slots/Task-T/fibre-test/v1/en-US/slot.json",
        r#"{"properties": {"link": {"description": "d"}, "window": {"enum": ["night", 2]}}, "required": ["link"]}"#,
    ),
];
