use std::collections::BTreeMap;
use std::time::Duration;

use a2a_files::{Period, near_miss};
use a2a_spec::{Json, Metadata, Part};
use serde::Deserialize;

use crate::{document, places};

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Config {
    name: String,
    port: u16,
    enabled: bool,
    mode: Mode,
    routes: Vec<Route>,
    by_code: BTreeMap<u16, Vec<String>>,
    data: Json,
    metadata: Metadata,
    parts: Vec<Part>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    RoundRobin,
    FirstMatch,
    Weighted {
        weight: u8,
    },
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Route {
    agent: String,
    timeout: Option<Period>,
}

fn config(name: &str, text: &str) -> Config {
    document(name, text).decode().unwrap_or_else(|problems| panic!("{problems}"))
}

fn faults(name: &str, text: &str) -> Vec<String> {
    places(&document(name, text).decode::<Config>().expect_err("the file should be refused"))
}

#[test]
fn null_is_empty() {
    let nulls =
        r#"{"name":null,"port":null,"enabled":null,"mode":null,"routes":null,"metadata":null}"#;
    assert_eq!(config("a.json", nulls), Config::default());
    assert_eq!(config("a.yaml", ""), Config::default());
    assert_eq!(config("a.yaml", "by_code:\n  404:\n").by_code, [(404, vec![])].into());
}

#[test]
fn enumerated_values_take_any_case_and_separator() {
    for word in ["first_match", "FIRST_MATCH", "FirstMatch", "first-match", "' First match '"] {
        assert_eq!(config("a.yaml", &format!("mode: {word}")).mode, Mode::FirstMatch);
    }
    assert_eq!(
        config("a.yaml", "mode: {Weighted: {weight: 2}}").mode,
        Mode::Weighted { weight: 2 }
    );
}

#[test]
fn yaml_is_loose_about_quotes_and_json_is_not() {
    let read = config("a.yaml", "name: 1.0\nport: '8080'\nenabled: Yes\n");
    assert_eq!((read.name.as_str(), read.port, read.enabled), ("1.0", 8080, true));
    assert_eq!(
        faults("a.json", r#"{"name":1,"port":"80","enabled":"yes"}"#),
        ["1:9 wrong_type", "1:18 wrong_type", "1:33 wrong_type"]
    );
    assert_eq!(config("a.json", r#"{"port":80.0}"#).port, 80);
}

#[test]
fn raw_json_passes_untouched() {
    let text =
        r#"{"data": {"z": 1.50, "a": null}, "metadata": {"k": 1e3}, "parts": [{"data": [2.0]}]}"#;
    for name in ["a.json", "a.yaml"] {
        let read = config(name, text);
        assert_eq!(read.data.get(), r#"{"z":1.50,"a":null}"#);
        assert_eq!(read.metadata.get("k").unwrap().get(), "1e3");
        assert_eq!(read.parts[0].as_data().unwrap().get(), "[2.0]");
    }
}

#[test]
fn all_problems_come_at_once_and_none_follows_from_another() {
    let yaml = "\
nmae: x
port: 70000
mode: frist_match
routes:
  - agent: [a]
    timeout: soon
  - agnet: b
  - timeout: 5s
parts: [{text: [1]}]
";
    let problems = document("c.yaml", yaml).decode::<Config>().unwrap_err();
    assert_eq!(
        problems.to_string(),
        "\
c.yaml:1:1: error[misspelt_key]: unknown key `nmae`
  fix: did you mean `name`?
c.yaml:2:7: error[invalid_value]: expected a whole number from 0 to 65535
c.yaml:3:7: error[unknown_value]: unknown value `frist_match`
  fix: did you mean `first_match`?
c.yaml:5:12: error[wrong_type]: expected text, found a list
c.yaml:6:14: error[invalid_value]: expected a length of time up to ten years, such as `200ms`, `90s` or `1h 30m`
c.yaml:7:5: error[unknown_key]: unknown key `agnet`
  fix: did you mean `agent`?
c.yaml:8:5: error[missing_key]: `agent` is missing or empty
  fix: give `agent` a value
c.yaml:9:16: error[wrong_type]: expected text, found a list"
    );
}

#[test]
fn only_a_near_miss_of_an_absent_key_is_refused() {
    assert_eq!(config("a.yaml", "name: a\nnames: b\ncolour: red\n$schema: s\n").name, "a");
    assert_eq!(faults("a.yaml", "byCode: {}\n"), ["1:1 misspelt_key"]);
    assert_eq!(document("a.yaml", "names: b").root().decode_foreign(), Ok(Config::default()));
}

#[test]
fn a_misplaced_secret_is_not_quoted() {
    let document = document("a.yaml", "port: hunter2\nroutes: hunter2\nenabled: hunter2\n");
    let problems = document.decode::<Config>().unwrap_err();
    assert_eq!(problems.iter().count(), 3);
    assert!(!format!("{problems} {problems:?} {document:?}").contains("hunter2"));
}

#[test]
fn periods_take_seconds_or_units() {
    let read = |text: &str| document("a.yaml", text).decode::<Period>().ok().map(Period::get);
    let cases =
        [("1.5", 1500), ("'2'", 2000), ("200ms", 200), ("1H 30M", 5_400_000), ("1d", 86_400_000)];
    for (text, millis) in cases {
        assert_eq!(read(text), Some(Duration::from_millis(millis)), "{text}");
    }
    for text in ["-1", "-1s", "1e30", "nan", "1 month", "99999d", "[]"] {
        assert_eq!(read(text), None, "{text}");
    }
}

#[test]
fn near_misses_are_near() {
    let known = ["next", "condition", "subtasks", "诊断无异常"];
    for (word, meant) in [("nxt", "next"), ("conditon", "condition"), ("Sub-Task", "subtasks")] {
        assert_eq!(near_miss(word, known), Some(meant));
    }
    assert_eq!(near_miss("诊断无异长", known), Some("诊断无异常"));
    for word in ["", "n", "name", "content", "status"] {
        assert_eq!(near_miss(word, known), None, "{word}");
    }
}
