//! Vectors that read something: a context, a template URI, or a prompt at the gate.

use a2a_spec::Metadata;
use a2a_t_core::{Extension, Gate, NegotiationContext, TemplateUri, Templates};
use anyhow::Context;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{detail_codes, same, unless_expected_error};

pub(super) fn context(input: &Metadata, expect: &Value) -> anyhow::Result<()> {
    let Ok(Some(context)) = NegotiationContext::from_metadata(input) else {
        return same(json!({ "parsed": null }), expect);
    };
    let broken = context.check_rules().err().as_ref().map(detail_codes).unwrap_or_default();
    same(
        json!({ "parsed": context, "exhausted": context.is_exhausted(), "ruleErrors": broken }),
        expect,
    )
}

pub(super) fn template_uri(input: &Value, expect: &Value) -> anyhow::Result<()> {
    let uri = input["text"].as_str().context("the vector has no text")?.parse::<TemplateUri>();
    let parsed = uri.ok().map(|uri| {
        json!({ "extension": uri.extension_name(), "path": Vec::from_iter(uri.path()), "version": uri.version() })
    });
    same(json!({ "parsed": parsed }), expect)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct GateInput {
    /// An extension's name, or a performative.
    r#as: String,
    template_uri: TemplateUri,
    text: String,
    context: Option<NegotiationContext>,
    max_chars: usize,
}

pub(super) fn gate(input: GateInput, expect: &Value) -> anyhow::Result<()> {
    let GateInput { r#as: role, template_uri, text, context, max_chars } = input;
    let gate = Gate { max_chars };
    let outcome = match Extension::from_name(&role) {
        Some(extension) => {
            Templates::builtin().with_gate(gate).check(extension, &template_uri, &text)
        }
        None => gate.check_negotiation(
            serde_json::from_value(role.into())?,
            &template_uri,
            &text,
            context.as_ref(),
        ),
    };
    unless_expected_error(outcome, expect).map(drop)
}
