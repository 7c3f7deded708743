//! The types, as their users and peers meet them.

mod cards;
mod errors;
mod fold;
mod proto_json;
mod raw_json;
mod round_trip;
mod signing;
mod trace;
mod v03;

use serde::de::DeserializeOwned;
use serde_json::Value;

/// Reads from text, as every caller does.
fn try_read<T: DeserializeOwned>(json: &Value) -> Result<T, String> {
    serde_json::from_str(&json.to_string()).map_err(|error| error.to_string())
}

#[track_caller]
fn read<T: DeserializeOwned>(json: &Value) -> T {
    try_read(json).expect("the JSON is readable")
}
