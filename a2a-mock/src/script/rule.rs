//! Choosing what to do by the message.

use std::borrow::Cow;
use std::collections::HashMap;

use a2a_spec::{Json, Part, SendMessageRequest};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Step;

/// Steps for the messages that meet all of some conditions.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// What the message must meet. Without conditions, every message does.
    when: When,
    /// How many messages the rule takes before it is passed over.
    pub(crate) times: Option<u64>,
    /// What the agent does. Without any steps, it echoes.
    pub(crate) steps: Vec<Step>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct When {
    /// Occurs in a text part, a data part or the metadata.
    text: Option<String>,
    /// Is the `skill` or `skillId` of the metadata or of a data part.
    skill: Option<String>,
}

impl Rule {
    /// A rule that takes every message.
    pub fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        Self { steps: steps.into_iter().collect(), ..Self::default() }
    }

    /// Takes only messages with `text` in a text part, a data part or the metadata.
    #[must_use]
    pub fn when_text(mut self, text: impl Into<String>) -> Self {
        self.when.text = Some(text.into());
        self
    }

    /// Takes only messages whose metadata, or a data part, has this as `skill` or `skillId`.
    #[must_use]
    pub fn when_skill(mut self, skill: impl Into<String>) -> Self {
        self.when.skill = Some(skill.into());
        self
    }

    /// Takes only so many messages.
    #[must_use]
    pub fn times(self, times: u64) -> Self {
        Self { times: Some(times), ..self }
    }

    pub(super) fn skill(&self) -> Option<&str> {
        self.when.skill.as_deref()
    }

    pub(crate) fn matches(&self, request: &SendMessageRequest) -> bool {
        self.when.text.as_ref().is_none_or(|text| mentions(request, text))
            && self.skill().is_none_or(|skill| asks_for(request, skill))
    }
}

fn mentions(request: &SendMessageRequest, text: &str) -> bool {
    let message = &request.message;
    let metadata = message.metadata.iter().chain(request.metadata.iter()).map(|(_, value)| value);
    let mut values = message.parts.iter().filter_map(Part::as_data).chain(metadata);
    // Reading and writing again undoes needless escapes, with which some clients write Chinese.
    let normal = |value: &Json| value.decode().map(|value: serde_json::Value| value.to_string());
    let quoted = Json::string(text);
    let escaped = &quoted.get()[1..quoted.get().len() - 1];
    message.parts.iter().filter_map(Part::as_text).any(|part| part.contains(text))
        || values.any(|it| normal(it).is_ok_and(|it| it.contains(escaped) || it.contains(text)))
}

fn asks_for(request: &SendMessageRequest, skill: &str) -> bool {
    let is_skill = |value: Option<&Json>| value.and_then(Json::as_string) == Some(Cow::from(skill));
    let data = request.message.parts.iter().filter_map(Part::as_data);
    let objects: Vec<HashMap<String, Json>> = data.filter_map(|it| it.decode().ok()).collect();
    ["skill", "skillId"].into_iter().any(|key| {
        is_skill(request.message.metadata.get(key))
            || is_skill(request.metadata.get(key))
            || objects.iter().any(|object| is_skill(object.get(key)))
    })
}
