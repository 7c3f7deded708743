//! Vectors that render a prompt. What is rendered must also read back.

use std::collections::BTreeMap;

use a2a_t_core::{
    Gate, Language, NegotiationContext, NegotiationData, NegotiationMessage, Performative, Prompt,
    Sections, Slots, TemplateUri, Templates,
};
use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::{same, unless_expected_error};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PromptInput {
    language: Language,
    template_uri: TemplateUri,
    slots: Slots,
    files: Option<Files>,
}

pub(super) fn prompt(input: PromptInput, expect: &Value) -> anyhow::Result<()> {
    let PromptInput { language, template_uri, slots, files } = input;
    // Upstream finds a broken template when it renders. We give the same code when it loads.
    let Some(templates) = templates(files)?
        .map_or_else(|error| unless_expected_error(Err(error), expect), |it| Ok(Some(it)))?
    else {
        return Ok(());
    };
    let Some(prompt) =
        unless_expected_error(templates.render(&template_uri, language, &slots), expect)?
    else {
        return Ok(());
    };
    let theirs = compare(&prompt, expect)?;
    let ours = templates.read(prompt.extension, &prompt.metadata())?;
    ensure!(ours.language == language, "it reads back as {}", ours.language);
    ensure!(
        templates.parse(prompt.extension, &template_uri, theirs)? == ours,
        "their text reads differently"
    );
    for (name, value) in slots.iter().filter(|(_, value)| prompt.text.contains(value)) {
        same(ours.slots.get(name), &value.trim().into())?;
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NegotiationInput {
    language: Language,
    performative: Performative,
    template_uri: TemplateUri,
    context: NegotiationContext,
    content: NegotiationData,
    files: Option<Files>,
}

pub(super) fn negotiation(input: NegotiationInput, expect: &Value) -> anyhow::Result<()> {
    let NegotiationInput { language, performative, template_uri, context, content, files } = input;
    // A user's directory has no say in these templates, but it must load.
    templates(files)??;
    let rendered = content.render(&template_uri, &context.stamped(performative), language);
    let Some(prompt) = unless_expected_error(rendered, expect)? else { return Ok(()) };
    let theirs = Prompt { text: compare(&prompt, expect)?.to_owned(), ..prompt.clone() };
    let read = NegotiationMessage::read(&theirs.metadata(), Gate::default())?;
    let again = read.content.render(&read.context, read.language);
    ensure!(again? == prompt, "their text reads back as {:?}", read.content);
    Ok(())
}

type Files = BTreeMap<String, String>;

fn templates(files: Option<Files>) -> anyhow::Result<Result<Templates, a2a_t_core::Error>> {
    let Some(files) = files else { return Ok(Ok(Templates::builtin())) };
    let root = tempfile::tempdir()?;
    for (name, text) in files {
        ensure!(!name.contains("..") && !name.starts_with('/'), "{name} is outside the directory");
        xshell::Shell::new()?.write_file(root.path().join(name), text)?;
    }
    Ok(Templates::load(root.path()))
}

/// Compares a rendering with the recorded one, and returns the recorded text.
fn compare<'a>(prompt: &Prompt, expect: &'a Value) -> anyhow::Result<&'a str> {
    let uri = prompt.extension.uri();
    let theirs = expect["metadata"][uri].as_str().context("the vector has no text")?;
    if expect["match"] == "text" {
        same(prompt.metadata(), &expect["metadata"])?;
        return Ok(theirs);
    }
    same(Prompt { text: theirs.to_owned(), ..prompt.clone() }.metadata(), &expect["metadata"])?;
    let wanted = expect["sections"].as_array().context("the vector has no sections")?;
    let sections = Sections::parse(&prompt.text)?;
    same(sections.iter().count(), &wanted.len().into())?;
    for ((heading, body), wanted) in sections.iter().zip(wanted) {
        same(heading, &wanted["heading"])?;
        if wanted["role"] == "prose" {
            ensure!(!body.is_empty(), "the section {heading:?} is empty");
        } else {
            same(body, &wanted["body"])?;
        }
    }
    Ok(theirs)
}
