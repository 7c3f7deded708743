//! Users' JSON passes through untouched.

use a2a_spec::{Json, JsonError, MAX_JSON_DEPTH, Metadata, Part};

#[test]
fn key_order_and_number_spelling_survive_and_whitespace_does_not() {
    let given =
        "{\"data\": {\n\"z\": 1.50, \"a\": [9007199254740993, 1e2], \"s\": \"a \\\" [ b\\\\\" },
                 \"metadata\": {\"z\": -0.0, \"a\": { } } }";
    let part: Part = serde_json::from_str(given).unwrap();
    assert_eq!(
        serde_json::to_string(&part).unwrap(),
        r#"{"data":{"z":1.50,"a":[9007199254740993,1e2],"s":"a \" [ b\\"},"metadata":{"z":-0.0,"a":{}}}"#
    );
}

#[test]
fn depth_is_limited_wherever_json_enters() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(Json::from_text(&nested(MAX_JSON_DEPTH)).is_ok());
    for depth in [MAX_JSON_DEPTH + 1, 100_000] {
        let deep = nested(depth);
        assert!(matches!(Json::from_text(&deep), Err(JsonError::TooDeep)));
        for part in
            [format!(r#"{{"data":{deep}}}"#), format!(r#"{{"text":"","metadata":{{"k":{deep}}}}}"#)]
        {
            let error = serde_json::from_str::<Part>(&part).unwrap_err();
            assert!(error.to_string().contains("deeper than 100"), "{error}");
        }
    }
    assert!(Json::string(&nested(1000)).as_string().is_some());
}

#[test]
fn what_is_not_one_json_value_is_refused() {
    for wrong in ["", "{", "1 2", "{'a':1}", "NaN"] {
        assert!(matches!(Json::from_text(wrong), Err(JsonError::Malformed(_))), "{wrong}");
    }
    assert!(serde_json::from_str::<Metadata>("[1]").is_err());
}

#[test]
fn merging_metadata_replaces_in_place_and_leaves_clones_alone() {
    let original: Metadata = serde_json::from_str(r#"{"b":1,"a":2}"#).unwrap();
    let mut merged = original.clone();
    merged.merge(&serde_json::from_str(r#"{"c":3,"b":4}"#).unwrap());
    assert_eq!(serde_json::to_string(&merged).unwrap(), r#"{"b":4,"a":2,"c":3}"#);
    assert_eq!(serde_json::to_string(&original).unwrap(), r#"{"b":1,"a":2}"#);
}
