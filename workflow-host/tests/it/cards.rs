use std::fs;

use tempfile::TempDir;
use workflow_host::load_cards;

fn card(name: &str) -> String {
    let interface = r#"{"url": "http://127.0.0.1:1/", "protocolBinding": "JSONRPC"}"#;
    format!(r#"{{"name": "{name}", "supportedInterfaces": [{interface}]}}"#)
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().expect("a folder can be made");
    for (name, text) in files {
        fs::write(folder.path().join(name), text).expect("a file can be written");
    }
    folder
}

#[test]
fn cards_come_alone_in_lists_in_replies_and_in_older_forms() {
    let folder = folder(&[
        ("a.json", &card("A")),
        ("b.JSON", &format!("\u{feff}[{}, {}]", card("B"), card("A"))),
        ("c.json", &format!(r#"{{"agentCards": [{}]}}"#, card("C"))),
        (
            "d.yaml",
            "name: D\nversion: 1.0\nprotocolVersion: 0.3\nurl: http://127.0.0.1:1/\nskills:\n",
        ),
        ("README.md", "Not a card"),
        ("._a.json", "\0"),
    ]);
    let cards = load_cards([folder.path()]).unwrap();
    assert_eq!(Vec::from_iter(cards.iter().map(|card| &card.name)), ["A", "B", "C", "D"]);
    assert_eq!(cards[3].supported_interfaces[0].protocol_version, "0.3");
}

#[test]
fn all_problems_of_all_files_come_at_once() {
    let folder = folder(&[
        ("a.json", &card("A")),
        ("b.json", &card("A").replace(":1/", ":2/")),
        (
            "c.yaml",
            "- nmae: C\n  supportedInterfaces:\n    - url: http://127.0.0.1:1/\n- name: D\n",
        ),
        ("d.json", "{\n\"name\": \"E\", \"skills\": {}}"),
        ("e.json", "{"),
    ]);
    let problems =
        load_cards([folder.path().to_owned(), folder.path().join("f.json")]).unwrap_err();
    let place = |problem: &a2a_files::Problem| {
        let file = problem.file.as_deref().unwrap().rsplit(['/', '\\']).next().unwrap();
        format!("{file}:{} {}", problem.position.map_or(0, |at| at.line), problem.code)
    };
    let expected = [
        "b.json:1 duplicate_name",
        "c.yaml:1 misspelt_key",
        "c.yaml:3 missing_key",
        "c.yaml:4 no_interface",
        "d.json:2 wrong_type",
        "e.json:1 syntax",
        "f.json:0 unreadable",
    ];
    assert_eq!(Vec::from_iter(problems.iter().map(place)), expected);
}

#[test]
fn a_folder_without_cards_is_refused() {
    let problems = load_cards([folder(&[]).path()]).unwrap_err();
    assert_eq!(problems.iter().next().unwrap().code, "no_cards");
}
