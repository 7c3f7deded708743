//! Lengths of time, as people write them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Problem;

/// A length of time up to ten years: a number of seconds, or text such as `200ms`, `90s`,
/// `1h 30m` or `7d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Period(Duration);

impl Period {
    /// The length of time.
    pub const fn get(self) -> Duration {
        self.0
    }

    fn bounded(duration: Option<Duration>) -> Option<Self> {
        duration.filter(|duration| *duration <= LONGEST).map(Self)
    }

    fn seconds(seconds: f64) -> Option<Self> {
        Self::bounded(Duration::try_from_secs_f64(seconds).ok())
    }
}

impl From<Duration> for Period {
    fn from(duration: Duration) -> Self {
        Self(duration.min(LONGEST))
    }
}

impl FromStr for Period {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let with_units = || {
            let span: Span = text.trim().to_ascii_lowercase().parse().ok()?;
            let signed = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
            Self::bounded(signed.try_into().ok())
        };
        let period = text.trim().parse().map_or_else(|_| with_units(), Self::seconds);
        period.ok_or_else(|| Problem::new("invalid_value", format!("expected {EXPECTED}")))
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PeriodVisitor)
    }
}

impl JsonSchema for Period {
    fn schema_name() -> Cow<'static, str> {
        "Period".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A number of seconds, or text such as `200ms`, `90s` or `1h 30m`.",
            "type": ["number", "string"],
            "minimum": 0,
        })
    }
}

struct PeriodVisitor;

impl Visitor<'_> for PeriodVisitor {
    type Value = Period;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(EXPECTED)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Period, E> {
        text.parse().map_err(|_| E::invalid_value(Unexpected::Str(text), &self))
    }

    fn visit_f64<E: de::Error>(self, seconds: f64) -> Result<Period, E> {
        Period::seconds(seconds).ok_or_else(|| E::invalid_value(Unexpected::Float(seconds), &self))
    }

    fn visit_u64<E: de::Error>(self, seconds: u64) -> Result<Period, E> {
        self.visit_f64(seconds as f64)
    }

    fn visit_i64<E: de::Error>(self, seconds: i64) -> Result<Period, E> {
        self.visit_f64(seconds as f64)
    }
}

const LONGEST: Duration = Duration::from_hours(10 * 365 * 24);
const EXPECTED: &str = "a length of time up to ten years, such as `200ms`, `90s` or `1h 30m`";
