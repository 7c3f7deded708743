use a2a_files::Document;
use a2a_mock::{Mock, Script};
use a2a_spec::TaskState;

use crate::{saying, task_for, texts};

const SCRIPT: &str = "
agents:
  - name: 诊断
    skills: [diagnose]
    extensions: [task-t]
    description:
    card: { version: 2.0.0, capabilities: { streaming: false } }
    rules:
      - when: { text: port 7 }
        steps: [{ fail: No light }]
    steps:
      - delay: 1ms
      - artifact: 正常
      - data: { dBm: -31.50, fault: false }
      - chunks: { texts: [a, b], repeat: 2, every: 1ms }
      - emit: { name: report, parts: [{ text: whole }] }
      - Echo
";

#[tokio::test]
async fn a_file_plays_the_same_however_it_was_saved() {
    let windows = format!("\u{feff}{}", SCRIPT.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [SCRIPT.into(), windows.into_bytes(), utf16] {
        let script = Script::from_document(&Document::parse("agents.yaml", bytes).unwrap());
        let mock = Mock::in_process(script.unwrap());
        let card = mock.card("诊断").unwrap();
        assert_eq!(
            (&*card.version, card.streams(), &*card.skills[0].id),
            ("2.0.0", false, "diagnose")
        );

        assert!(negotiation_t::Extension::Task.declared_by(card));

        let agent = mock.api("诊断").unwrap();
        assert_eq!(task_for(&*agent, saying("port 7")).await.status.state, TaskState::Failed);
        let task = task_for(&*agent, saying("port 8")).await;
        assert_eq!(texts(&task), ["正常", "", "abab", "whole", "port 8"]);
        let data = task.artifacts[1].parts[0].as_data().unwrap();
        assert_eq!(data.get(), r#"{"dBm":-31.50,"fault":false}"#);
    }
}

#[test]
fn mistakes_in_meaning_are_all_reported_with_their_lines() {
    let script = "agents:
  - name: A
    skills: [repair]
    rules:
      - when: { skill: repiar }
    steps:
      - propose: { information: { items: [] } }
      - proposeWithoutTask: { information: { items: [{ name: Port }] } }
      - fail: Broken
      - echo
  - name: A
";
    let problems = Script::from_yaml(script).unwrap_err();
    let found = Vec::from_iter(problems.iter().map(|it| (it.position.unwrap().line, it.code)));
    let expected = [
        (5, "unknown_skill"),
        (7, "invalid_proposal"),
        (8, "task_exists"),
        (10, "unreachable_step"),
        (11, "duplicate_agent"),
    ];
    assert_eq!(found, expected);
}

#[test]
fn mistakes_in_spelling_name_the_remedy() {
    for (steps, remedy) in [("artefact: x", "`artifact`"), ("delay: soon", "200ms")] {
        let script = format!("agents:\n  - name: A\n    steps:\n      - {steps}\n");
        let report = Script::from_yaml(&script).unwrap_err().to_string();
        assert!(report.starts_with("script.yaml:4:") && report.contains(remedy), "{report}");
    }
}

#[test]
fn the_manuals_script_loads() {
    let manual = std::fs::read_to_string("../docs/mock.md").unwrap().replace("\r\n", "\n");
    let (_, example) = manual.split_once("```yaml\n").unwrap();
    let cards = Script::from_yaml(example.split_once("```").unwrap().0).unwrap().cards();
    assert_eq!(Vec::from_iter(cards.iter().map(|card| &*card.name)), ["Diagnosis", "Repair"]);
}
