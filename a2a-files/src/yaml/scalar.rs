//! YAML 1.2 scalars as JSON.

use std::borrow::Cow;

use serde_json::Number;

/// The JSON for a scalar without quotes, unless it is text.
///
/// Digits with a leading zero stay text, so that a code such as `007` keeps its zeros.
pub(super) fn resolve(plain: &str) -> Option<Cow<'_, str>> {
    match plain {
        "" | "~" | "null" | "Null" | "NULL" => Some("null".into()),
        "true" | "True" | "TRUE" => Some("true".into()),
        "false" | "False" | "FALSE" => Some("false".into()),
        _ if !plain.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => None,
        _ if plain.parse::<Number>().is_ok() => Some(plain.into()),
        _ => respell_number(plain).map(Cow::Owned),
    }
}

pub(super) fn write_string(text: &str, json: &mut String) {
    if text.bytes().any(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
        json.push_str(&serde_json::Value::from(text).to_string());
    } else {
        json.extend(["\"", text, "\""]);
    }
}

/// The numbers that only YAML spells so: `0x1F`, `0o17`, `+1`, `.5` and `5.`.
fn respell_number(plain: &str) -> Option<String> {
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = plain.strip_prefix(prefix).filter(|digits| !digits.starts_with('+')) {
            return u128::from_str_radix(digits, radix).ok().map(|number| number.to_string());
        }
    }
    plain.parse::<f64>().ok()?;
    let sign = if plain.starts_with('-') { "-" } else { "" };
    let unsigned = plain.trim_start_matches(['+', '-']);
    let (digits, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let before = if digits.starts_with('.') { "0" } else { "" };
    let after = if digits.ends_with('.') { "0" } else { "" };
    let json = format!("{sign}{before}{digits}{after}{exponent}");
    json.parse::<Number>().is_ok().then_some(json)
}
