//! Judging the meaning of a received prompt, and reading parameters from it.

use std::collections::HashSet;

use a2a_spec::{Json, Metadata};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Assistant;
use super::assistant::request;
use super::model::{bad_schema, compile};
use super::provider::answer_invalid;
use crate::{Code, Error, Extension, NegotiationContext, NegotiationMessage, Reading, Slot};

impl Assistant {
    /// Judges the prompt that `metadata` carries for `extension`, and returns its parameters in
    /// the shape of the caller's JSON `schema`. The gate and parsing come first, without a call.
    ///
    /// For a negotiation, `id`, `round` and `maxRounds` are added to an object of parameters.
    ///
    /// # Errors
    ///
    /// `negotiation.semantic_rejected`, with the findings as details and the parameters found so
    /// far as the fact `params`.
    pub async fn validate(
        &self,
        extension: Extension,
        metadata: &Metadata,
        schema: &Json,
    ) -> Result<Json, Error> {
        let text = extension.text_in(metadata)?;
        let (family, expected, context) = if extension == Extension::Negotiation {
            let read = NegotiationMessage::read(metadata, self.templates.gate())?;
            let rules = "Times must be in order and statements must agree. An Accept must supply \
                         what it claims to, and a Reject or Abort must give a reason.";
            let (kind, performative) = (read.content.kind(), read.context.performative);
            let expected = json!({ "type": kind, "performative": performative, "rules": rules });
            ("negotiation", expected, Some(read.context))
        } else {
            let read = self.templates.read(extension, metadata)?;
            let template = self.templates.get(&read.template, read.language)?;
            ("content", json!({ "template": template.text(), "slots": template.slots() }), None)
        };
        let schema: Value = schema.decode().map_err(bad_schema)?;
        let validator = compile(&schema)?;
        let request = request(
            "Judge whether `prompt` is complete, consistent and as `expected`. Its values are \
             under its `## ` headings, and an empty section provides nothing. List each fault in \
             `errors`; `semantic_verdict` is true only if there is none. Put what the prompt \
             states into `params`, shaped by `params_schema`, and invent nothing.",
            &json!({ "expected": expected, "params_schema": schema, "prompt": text }),
            &json!({
                "type": "object",
                "properties": {
                    "semantic_verdict": { "type": "boolean" },
                    "errors": findings_schema(family),
                    "params": { "type": ["object", "array", "null"] },
                },
                "required": ["semantic_verdict", "params"],
            }),
        )?;
        let finish = |verdict: Verdict| {
            if !verdict.semantic_verdict || !verdict.errors.is_empty() {
                return Err(rejection(verdict.errors, family).with_fact("params", verdict.params));
            }
            let params: Value = verdict.params.decode().map_err(answer_invalid)?;
            validator.validate(&params).map_err(|error| {
                answer_invalid(format_args!("its params do not fit the schema: {}", error.masked()))
            })?;
            match &context {
                Some(context) => with_context(verdict.params, &params, context),
                None => Ok(verdict.params),
            }
        };
        self.model.ask_for(&request, "validation", finish).await
    }

    /// Checks a prompt that names no template: its scenario, its slots, their declared limits,
    /// and then their meaning.
    pub async fn check_compliance(&self, text: &str) -> Result<Reading, Error> {
        #[derive(Deserialize)]
        struct Answer {
            passed: bool,
            #[serde(default)]
            errors: Vec<Finding>,
        }
        let uri = self.recognize(text).await?;
        let slots = self.extract(&uri, json!(text)).await?;
        let template = self.templates.get(&uri, self.language)?;
        template.check_complete(&slots)?;
        for slot in template.slots() {
            slots.get(&slot.name).map(|value| check_limits(slot, value)).transpose()?;
        }
        let request = request(
            "Judge whether each of `values` is stated in `prompt`, fits its entry in `slots` and \
             agrees with the others. List each fault in `errors`; `passed` is true only if there \
             is none.",
            &json!({ "slots": template.slots(), "values": slots, "prompt": text }),
            &json!({
                "type": "object",
                "properties": { "passed": { "type": "boolean" }, "errors": findings_schema("slot") },
                "required": ["passed"],
            }),
        )?;
        let finish = |answer: Answer| {
            if answer.passed && answer.errors.is_empty() {
                Ok(())
            } else {
                Err(rejection(answer.errors, "slot"))
            }
        };
        self.model.ask_for(&request, "compliance", finish).await?;
        Ok(Reading { template: uri, language: self.language, slots })
    }
}

#[derive(Deserialize)]
struct Verdict {
    semantic_verdict: bool,
    #[serde(default)]
    errors: Vec<Finding>,
    params: Json,
}

/// A fault that a model reports.
#[derive(Deserialize)]
pub(super) struct Finding {
    slot_name: String,
    code: String,
    facts: Option<Map<String, Value>>,
}

impl Finding {
    /// A code from outside `family` becomes the family's `rule_violation`.
    pub(super) fn into_error(self, family: &str) -> Error {
        let (fallback, label) = match family {
            "slot" => (Code::SlotRuleViolation, "slot_label"),
            "content" => (Code::ContentRuleViolation, "section_label"),
            _ => (Code::NegotiationRuleViolation, "section_label"),
        };
        let code =
            Code::from_name(&self.code).filter(|code| code.family() == family).unwrap_or(fallback);
        let facts = self.facts.unwrap_or_default();
        let said = facts.get("reason").and_then(Value::as_str).unwrap_or(code.as_str());
        let error = Error::new(code, format!("{:?}: {said}", self.slot_name))
            .with_fact(label, self.slot_name);
        facts.iter().fold(error, |error, (name, value)| match value.as_str() {
            Some(text) => error.with_fact(name, text),
            None => error.with_fact(name, value),
        })
    }
}

pub(super) fn findings_schema(family: &str) -> Value {
    let codes: Vec<_> =
        Code::ALL.iter().filter(|code| code.family() == family).map(|code| code.as_str()).collect();
    json!({
        "type": "array",
        "items": {
            "type": "object",
            "properties": {
                "slot_name": { "type": "string" },
                "code": { "type": "string", "description": format!("One of {}", codes.join(", ")) },
                "facts": { "type": ["object", "null"], "description": "Has `reason`, a sentence" },
            },
            "required": ["slot_name", "code"],
        },
    })
}

fn rejection(findings: Vec<Finding>, family: &str) -> Error {
    if findings.is_empty() {
        return Error::new(
            Code::NegotiationSemanticRejected,
            "the model judged the prompt invalid",
        );
    }
    let details = findings.into_iter().map(|finding| finding.into_error(family)).collect();
    Error::summing_up(Code::NegotiationSemanticRejected, details)
}

/// The context is certain, so it wins over what the model read.
fn with_context(params: Json, parsed: &Value, context: &NegotiationContext) -> Result<Json, Error> {
    if let Some(entries) = parsed.as_array() {
        let mut names = HashSet::new();
        let unique = entries
            .iter()
            .all(|entry| entry["name"].as_str().is_some_and(|name| names.insert(name)));
        return if unique {
            Ok(params)
        } else {
            Err(answer_invalid("its params need unique names"))
        };
    }
    let mut merged: Metadata = params.decode().map_err(answer_invalid)?;
    let mut place: Metadata = context.to_json().decode().map_err(answer_invalid)?;
    place.remove("performative");
    merged.merge(&place);
    Json::encode(&merged).map_err(answer_invalid)
}

fn check_limits(slot: &Slot, value: &str) -> Result<(), Error> {
    let value = value.trim();
    let number = value.parse::<f64>().ok();
    let pattern =
        slot.pattern.as_ref().map(|pattern| compile(&json!({ "pattern": pattern }))).transpose()?;
    let fits = (slot.allowed.is_empty() || slot.allowed.iter().any(|allowed| allowed == value))
        && pattern.is_none_or(|pattern| pattern.is_valid(&json!(value)))
        && slot.minimum.is_none_or(|least| number.is_some_and(|number| number >= least))
        && slot.maximum.is_none_or(|most| number.is_some_and(|number| number <= most));
    if fits {
        return Ok(());
    }
    Err(Error::new(
        Code::SlotConstraintViolated,
        format!("the slot {:?} does not allow {value:?}", slot.name),
    )
    .with_fact("slot_label", &slot.name)
    .with_fact("actual", value))
}
