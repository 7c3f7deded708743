//! The variables of a template, and their values.

use a2a_spec::Json;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::sections::is_blank;

/// Values by slot name, in order. A blank value counts as none.
///
/// It reads from any JSON object: `null` is blank, and what is no string becomes its JSON text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Slots(IndexMap<String, String>);

impl Slots {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a value.
    pub fn insert(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.insert(name.into(), value.into());
    }

    /// The value of a slot, unless it is blank.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.as_given(name).filter(|value| !is_blank(value))
    }

    /// Each name with its value, blank ones left out.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        all.filter(|(_, value)| !is_blank(value))
    }

    pub(super) fn as_given(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }
}

impl<N: Into<String>, V: Into<String>> Extend<(N, V)> for Slots {
    fn extend<I: IntoIterator<Item = (N, V)>>(&mut self, values: I) {
        self.0.extend(values.into_iter().map(|(name, value)| (name.into(), value.into())));
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Slots {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(values: I) -> Self {
        let mut slots = Self::new();
        slots.extend(values);
        slots
    }
}

impl<'de> Deserialize<'de> for Slots {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = IndexMap::<String, Json>::deserialize(deserializer)?;
        let given = values.into_iter().filter(|(_, value)| !value.is_null());
        Ok(given.map(|(name, value)| (name, text_of(&value))).collect())
    }
}

/// The declaration of a slot. Rendering enforces only `required`; the rest guides people and
/// models.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Slot {
    /// The name in placeholders and data.
    pub name: String,
    /// Whether it needs a value.
    pub required: bool,
    /// What the value means.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// What the value must be like, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraint: Option<String>,
    /// Values that would do.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<String>,
    /// If there are any, the only values that will do.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<String>,
    /// A regular expression that the value must match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// The least number that will do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimum: Option<f64>,
    /// The greatest number that will do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maximum: Option<f64>,
}

pub(super) fn text_of(value: &Json) -> String {
    value.as_string().map_or_else(|| value.get().to_owned(), String::from)
}
