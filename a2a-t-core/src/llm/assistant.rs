//! Prompts from free text and from data of any shape.

use a2a_spec::Json;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::validation::{Finding, findings_schema};
use super::{Model, Request};
use crate::gate::check_present;
use crate::{
    Code, Error, Kind, Language, NegotiationContext, NegotiationData, Prompt, Slots, TemplateUri,
    Templates,
};

/// Writes and judges A2A-T content with a model.
///
/// The model only supplies values and verdicts. Rendering, and the gate before each call, are the
/// same code as without one.
#[derive(Clone, Debug)]
pub struct Assistant {
    pub(super) model: Model,
    pub(super) templates: Templates,
    pub(super) language: Language,
}

impl Assistant {
    /// Writes in `language`.
    pub fn new(model: Model, templates: Templates, language: Language) -> Self {
        Self { model, templates, language }
    }

    /// Renders a template with the values that `text` states.
    pub async fn generate(&self, template: &TemplateUri, text: &str) -> Result<Prompt, Error> {
        self.check_input(text)?;
        self.templates.render(template, self.language, &self.extract(template, json!(text)).await?)
    }

    /// Renders a template with the values in `data`, whose own `schema` may explain it.
    pub async fn generate_from_data(
        &self,
        template: &TemplateUri,
        data: &Json,
        schema: Option<&Json>,
    ) -> Result<Prompt, Error> {
        self.check_input(data.get())?;
        let slots = self.extract(template, json!({ "data": data, "schema": schema })).await?;
        self.templates.render(template, self.language, &slots)
    }

    /// Recognises the scenario of `text`, then renders its template.
    pub async fn generate_any(&self, text: &str) -> Result<Prompt, Error> {
        self.generate(&self.recognize(text).await?, text).await
    }

    /// The template for what `text` asks, or `scenario.not_matched`.
    pub async fn recognize(&self, text: &str) -> Result<TemplateUri, Error> {
        #[derive(Deserialize)]
        struct Answer {
            matched: bool,
            scenario_code: Option<String>,
            error_message: Option<String>,
        }
        self.check_input(text)?;
        let scenarios = self.templates.scenarios(self.language);
        let codes = scenarios.iter().map(|scenario| json!(scenario.scenario_code));
        let request = request(
            "Decide which one of `scenarios` the `request` belongs to. If none fits, or several \
             do, set `matched` to false and say why in `error_message`.",
            &json!({ "scenarios": scenarios, "request": text }),
            &json!({
                "type": "object",
                "properties": {
                    "matched": { "type": "boolean" },
                    "scenario_code": { "enum": codes.chain([Value::Null]).collect::<Vec<_>>() },
                    "error_message": { "type": ["string", "null"] },
                },
                "required": ["matched"],
            }),
        )?;
        let answer: Answer = self.model.ask_once(&request, "scenario").await?;
        let reason = match answer.scenario_code.filter(|_| answer.matched) {
            Some(code) => match self.templates.resolve(&code, self.language) {
                Some(template) => return Ok(template),
                None => format!("the scenario {code:?} has no template"),
            },
            None => answer.error_message.unwrap_or_else(|| "the text fits no scenario".into()),
        };
        Err(Error::because(Code::ScenarioNotMatched, reason))
    }

    /// Renders the negotiation message that `text` describes. `context` says what it does.
    pub async fn generate_negotiation(
        &self,
        template: &TemplateUri,
        context: &NegotiationContext,
        text: &str,
    ) -> Result<Prompt, Error> {
        self.check_input(text)?;
        let kind = Kind::for_message(template, context.performative)?;
        let request = request(
            "Turn `text` into the fields of a negotiation message of the given `type`, \
             `performative` and `round`. Fill only the fields for that message, in the language \
             of the text, and add nothing that the text does not say. In a reply, `conclusion` is \
             what the text decides, even if the performative differs.",
            &json!({ "type": kind, "performative": context.performative, "round": context.round, "text": text }),
            schemars::schema_for!(NegotiationData).as_value(),
        )?;
        let render = |data: NegotiationData| {
            data.render(template, context, self.language).map_err(|error| match error.code() {
                Code::NegotiationContentInvalid => {
                    Error::because(Code::NegotiationContentExtractFailed, error.message())
                        .with_fact("field", error.fact("field").unwrap_or_default())
                }
                _ => error,
            })
        };
        self.model.ask_for(&request, "negotiation", render).await
    }

    pub(super) async fn extract(
        &self,
        template: &TemplateUri,
        source: Value,
    ) -> Result<Slots, Error> {
        #[derive(Deserialize)]
        struct Answer {
            slots: Slots,
            #[serde(default)]
            slot_errors: Vec<Finding>,
        }
        let template = self.templates.get(template, self.language)?;
        let nullable = |name: &str| (name.to_owned(), json!({ "type": ["string", "null"] }));
        let properties: Map<_, _> =
            template.slots().iter().map(|slot| nullable(&slot.name)).collect();
        let request = request(
            "Find in `source` a value for each of the `slots` of `template`. Use only what the \
             source states, in its own language, and null for a slot that it does not cover. \
             Report a value that breaks its slot's description in `slot_errors`.",
            &json!({ "template": template.text(), "slots": template.slots(), "source": source }),
            &json!({
                "type": "object",
                "properties": {
                    "slots": { "type": "object", "properties": properties, "additionalProperties": false },
                    "slot_errors": findings_schema("slot"),
                },
                "required": ["slots"],
            }),
        )?;
        let answer: Answer = self.model.ask_once(&request, "slots").await?;
        // Rendering knows for certain which blank slots matter.
        let findings = answer.slot_errors.into_iter().map(|finding| finding.into_error("slot"));
        let faults: Vec<_> =
            findings.filter(|fault| fault.code() != Code::SlotNotProvided).collect();
        match faults.first() {
            Some(first) => Err(Error::summing_up(first.code(), faults)),
            None => Ok(answer.slots),
        }
    }

    fn check_input(&self, text: &str) -> Result<(), Error> {
        self.templates.gate().check_length(text).and_then(|()| check_present(text))
    }
}

pub(super) fn request(instructions: &str, input: &Value, schema: &Value) -> Result<Request, Error> {
    let encode =
        |value| Json::encode(value).map_err(|error| Error::invalid_input(error.to_string()));
    Ok(Request::new(instructions, &encode(input)?, encode(schema)?))
}
