use std::fs;

use a2a_files::{Document, MAX_DEPTH, MAX_FILE_BYTES, read_text};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{document, places, refusal};

fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    vec![
        text.into(),
        text.replace('\n', "\r").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
        windows.into(),
    ]
}

#[test]
fn every_encoding_and_line_end_gives_the_same_document() {
    let json = "{\n\"名\": \"粤东\\n专线\\n\"\n}\n";
    for (name, text) in [("a.json", json), ("a", json), ("a.YML", "名: |\n  粤东\n  专线\n")] {
        for bytes in as_saved(text) {
            let document = Document::parse(name, bytes).unwrap();
            assert_eq!(document.root().get("名").unwrap().text().unwrap(), "粤东\n专线\n");
        }
    }
}

#[test]
fn plain_text_is_read_the_same_way() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in as_saved("KEY=值\nOTHER=2\n") {
        fs::write(&file, bytes).unwrap();
        assert_eq!(read_text(&file).unwrap(), "KEY=值\nOTHER=2\n");
    }
}

#[test]
fn another_encoding_is_refused_at_its_first_bad_byte() {
    assert_eq!(refusal("gbk.yaml", b"a: 1\nname: \xd4\xc1\xb6\xab"), ["2:7 encoding"]);
    assert_eq!(refusal("unmarked.json", b"{\0}\0"), ["1:2 encoding"]);
}

#[test]
fn a_missing_or_huge_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("plan.json");
    let missing = Document::read(&path).unwrap_err();
    assert!(missing.to_string().contains("plan.json: error[unreadable]"), "{missing}");

    fs::File::create(&path).unwrap().set_len(MAX_FILE_BYTES as u64 + 1).unwrap();
    assert_eq!(places(&Document::read(&path).unwrap_err()), ["too_large"]);
}

#[test]
fn broken_json_is_pointed_at_by_character() {
    assert_eq!(refusal("a.json", "{\"粤东\": 1，\"b\": 2}"), ["1:9 syntax"]);
    assert_eq!(refusal("a.json", "{\n  // note\n}"), ["2:3 syntax"]);
    assert_eq!(refusal("a.json", "[1,\n]"), ["2:1 syntax"]);
    assert_eq!(refusal("a.json", "{} {}"), ["1:4 syntax"]);
    assert_eq!(refusal("a.json", ""), ["1:1 syntax"]);
}

#[test]
fn slips_of_copying_are_named() {
    let cases = [
        ("a.json", "```json\n{}\n```", "Markdown fence"),
        ("a.yaml", "```yaml\na: 1\n```", "Markdown fence"),
        ("a.yaml", "a:\u{a0}1\nb: 2\n", "no-break"),
        ("a.yaml", "a:\n\tb: 2\n", "tabs"),
    ];
    for (name, text, cause) in cases {
        let problems = Document::parse(name, text).unwrap_err().to_string();
        assert!(problems.contains(cause), "{problems}");
    }
}

#[test]
fn brackets_and_quotes_inside_text_are_only_text() {
    let json = r#"{"a]": ["\\", {"\"[": "}\\\""}, [], 1 ] , "b": {"c":[true,null]}}"#;
    let direct: serde_json::Value = serde_json::from_str(json).unwrap();
    assert_eq!(document("a.json", json).decode(), Ok(direct));
}

#[test]
fn every_repeated_key_is_refused() {
    let json = "{\"a\": {\"b\": 1,\n\"\\u0062\": 2},\n\"c\": {\"b\": 1}, \"a\": 3}";
    assert_eq!(refusal("a.json", json), ["2:1 duplicate_key", "3:16 duplicate_key"]);
    assert_eq!(refusal("a.yaml", "a: 1\nb: 2\n'a': 3\n"), ["3:1 duplicate_key"]);
}

#[test]
fn depth_is_bounded() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for name in ["a.json", "a.yaml"] {
        assert_eq!(document(name, &nested(MAX_DEPTH)).root().json(), nested(MAX_DEPTH));
        assert!(refusal(name, nested(MAX_DEPTH + 1))[0].ends_with("too_deep"));
        assert_eq!(refusal(name, nested(100_000)).len(), 1);
    }
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_is_refused_or_reads_as_the_json_it_holds(
        pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..14),
        name in prop::sample::select(&["a.json", "a.yaml"][..]),
    ) {
        match Document::parse(name, pieces.concat()) {
            Ok(document) => {
                let direct: serde_json::Value = serde_json::from_str(document.root().json()).unwrap();
                prop_assert_eq!(document.decode::<serde_json::Value>().unwrap(), direct);
            }
            Err(problems) => prop_assert!(problems.iter().all(|problem| problem.position.is_some())),
        }
    }
}

const PIECES: [&str; 24] = [
    "{", "}", "[", "]", ",", ": ", "\"", "\"a\"", "a", "粤", "\\", "\n", "\n  ", "- ", "&x ", "*x",
    "<<: ", "1", ".5", "null", "? ", "|\n", "---\n", "#",
];
