//! The `negotiationContext` entry of a message's metadata.

use std::fmt;

use a2a_spec::{Json, Metadata, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use uuid::Uuid;

use crate::sections::is_blank;
use crate::{Code, Error};

/// Places a message in a negotiation.
///
/// Reading checks the shape only; [`check_rules`](Self::check_rules) does the rest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NegotiationContext {
    /// Chosen by the proposer.
    #[serde(deserialize_with = "non_blank")]
    pub id: Text,
    /// Counts proposals from 1. A reply repeats the round it answers.
    #[serde(deserialize_with = "counting_number")]
    pub round: u32,
    /// The last round. It never changes for an id.
    #[serde(deserialize_with = "counting_number")]
    pub max_rounds: u32,
    /// What the message does.
    pub performative: Performative,
}

impl NegotiationContext {
    /// The metadata key under which it travels.
    pub const KEY: &str = "negotiationContext";

    /// The `maxRounds` that peers use unless configured otherwise.
    pub const DEFAULT_MAX_ROUNDS: u32 = 5;

    /// The first proposal of a new negotiation, with a random id.
    pub fn first(max_rounds: u32) -> Self {
        let id = Uuid::new_v4().to_string().into();
        Self { id, round: 1, max_rounds, performative: Performative::Propose }
    }

    /// The context in `metadata`, if there is one.
    pub fn from_metadata(metadata: &Metadata) -> Result<Option<Self>, Error> {
        metadata.get(Self::KEY).filter(|json| !json.is_null()).map(Self::from_json).transpose()
    }

    /// Reads a context. Whole floats count as integers, since protobuf turns `1` into `1.0`.
    pub fn from_json(json: &Json) -> Result<Self, Error> {
        if !json.is_object() {
            return Err(Error::invalid_input("negotiationContext is not an object"));
        }
        json.decode().map_err(|error| {
            Error::invalid_input(format!("negotiationContext is malformed: {error}"))
        })
    }

    /// The value for the metadata.
    pub fn to_json(&self) -> Json {
        Json::encode(self).expect("a context has a JSON form")
    }

    /// The same place in the negotiation, for a message that does something else.
    #[must_use]
    pub fn stamped(&self, performative: Performative) -> Self {
        Self { performative, ..self.clone() }
    }

    /// Whether the round is past the last. The last one itself can be answered.
    pub fn is_exhausted(&self) -> bool {
        self.round > self.max_rounds
    }

    /// Checks that the id is a UUID and the rounds are not exhausted.
    ///
    /// # Errors
    ///
    /// `negotiation.rule_violation`, with one detail for each broken rule.
    pub fn check_rules(&self) -> Result<(), Error> {
        let Self { id, round, max_rounds, .. } = self;
        let mut broken = Vec::new();
        if id.parse::<uuid::fmt::Hyphenated>().is_err() {
            let message = format!("the negotiation id {id:?} is not a UUID");
            broken.push(
                Error::new(Code::NegotiationInvalidContextId, message).with_fact("actual", id),
            );
        }
        if self.is_exhausted() {
            let message = format!("round {round} is past the last round, {max_rounds}");
            broken.push(
                Error::new(Code::NegotiationRoundExceeded, message)
                    .with_fact("round", round)
                    .with_fact("max_rounds", max_rounds),
            );
        }
        if broken.is_empty() {
            Ok(())
        } else {
            Err(Error::summing_up(Code::NegotiationRuleViolation, broken))
        }
    }

    pub(crate) fn missing() -> Error {
        Error::invalid_input("the metadata has no negotiationContext")
    }
}

/// What a negotiation message does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Performative {
    /// The agent asks.
    Propose,
    /// The host agrees, or supplies what was asked for.
    Accept,
    /// The host declines. The agent may propose again.
    Reject,
    /// Either side ends the negotiation, and the task with it.
    Abort,
}

impl Performative {
    /// How a prompt states it, in both languages.
    pub const fn word(self) -> &'static str {
        match self {
            Self::Propose => "Propose",
            Self::Accept => "Accept",
            Self::Reject => "Reject",
            Self::Abort => "Abort",
        }
    }

    /// Checks the conclusion that a reply states against this performative.
    pub(super) fn check_conclusion(self, actual: &str) -> Result<(), Error> {
        if actual.trim().eq_ignore_ascii_case(self.word()) {
            return Ok(());
        }
        let message = format!("the conclusion is {actual:?} but the performative is {self}");
        Err(Error::new(Code::NegotiationConclusionMismatch, message)
            .with_fact("expected", self)
            .with_fact("actual", actual))
    }
}

impl fmt::Display for Performative {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.word())
    }
}

fn non_blank<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
    let id = Text::deserialize(deserializer)?;
    if is_blank(&id) { Err(de::Error::custom("the id is blank")) } else { Ok(id) }
}

fn counting_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    let number = f64::deserialize(deserializer)?;
    if number.fract() == 0.0 && (1.0..=f64::from(u32::MAX)).contains(&number) {
        Ok(number as u32)
    } else {
        Err(de::Error::custom(format_args!("{number} is not a whole number of at least 1")))
    }
}
