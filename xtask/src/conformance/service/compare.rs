//! Compares a recording with a replay, but for what differs on every run.

use anyhow::{Context, ensure};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Match {
    Exact,
    /// Objects may have more members, and lists more items at their end.
    AtLeast,
}

/// An expected text that ends in this stands for any text that starts like it.
pub(super) const ANY_REST: char = '…';

pub(super) fn compare(
    place: &str,
    expected: &Value,
    found: &Value,
    how: Match,
) -> anyhow::Result<()> {
    let same = match (expected, found) {
        (Value::Object(expected), Value::Object(found)) => {
            for (name, value) in expected {
                let ours = found.get(name).with_context(|| format!("{place}.{name} is missing"))?;
                if !(VARYING.contains(&name.as_str()) && both_are_set(value, ours)) {
                    compare(&format!("{place}.{name}"), value, ours, how)?;
                }
            }
            let extra = found.keys().find(|name| !expected.contains_key(*name));
            ensure!(how == Match::AtLeast || extra.is_none(), "{place} also has {extra:?}");
            true
        }
        (Value::Array(expected), Value::Array(found)) => {
            for (at, (expected, found)) in expected.iter().zip(found).enumerate() {
                compare(&format!("{place}[{at}]"), expected, found, how)?;
            }
            expected.len() == found.len() || how == Match::AtLeast && expected.len() < found.len()
        }
        (Value::Number(expected), Value::Number(found)) => expected.as_f64() == found.as_f64(),
        (Value::String(expected), Value::String(found)) => expected
            .strip_suffix(ANY_REST)
            .map_or(expected == found, |start| found.starts_with(start)),
        _ => expected == found,
    };
    ensure!(same, "{place}: expected {expected}, found {found}");
    Ok(())
}

fn both_are_set(expected: &Value, found: &Value) -> bool {
    let is_id = |value: &Value| value.as_str().is_some_and(|text| !text.is_empty());
    expected.is_number() && found.is_number() || is_id(expected) && is_id(found)
}

/// Generated ids and times.
const VARYING: [&str; 10] = [
    "artifactId",
    "createdTime",
    "elapsed_ms",
    "execution_time",
    "id",
    "messageId",
    "taskId",
    "timestamp",
    "trace_id",
    "traceparent",
];
