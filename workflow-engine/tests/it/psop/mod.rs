//! Workflows as data: each input lies beside what it must give.
//!
//! `valid/NAME.*` has its Mermaid in `NAME.mmd`, and `invalid/NAME.*` its problems in `NAME.txt`.
//! `UPDATE_EXPECTED=1` writes those anew.

mod graphs;

use std::path::{Path, PathBuf};
use std::{env, fs};

use a2a_files::Document;
use a2a_spec::{AgentCard, AgentSkill, Json};
use workflow_engine::psop::{CheckedWorkflow, Step, StepType, Subtask, TaskInput, Workflow};

#[test]
fn invalid_workflows_get_all_their_problems() {
    let cards = [AgentCard::new("RAN Agent", "").with_skill(AgentSkill::new("diagnose", ""))];
    for (path, document) in cases("invalid") {
        let problems = CheckedWorkflow::from_document_with_cards(&document, &cards).unwrap_err();
        expect(&path.with_extension("txt"), &format!("{problems}\n"));
    }
}

#[test]
fn valid_workflows_are_drawn_and_survive_serialising() {
    for (path, document) in cases("valid") {
        let workflow = CheckedWorkflow::from_document(&document).unwrap();
        expect(&path.with_extension("mmd"), &workflow.to_mermaid());
        let json = serde_json::to_string(&workflow).unwrap();
        assert_eq!(serde_json::from_str::<CheckedWorkflow>(&json).unwrap(), workflow);
    }
}

#[test]
fn every_spelling_reads_as_the_same_workflow_built_in_code() {
    let data = TaskInput::Data(Json::from_text(r#"{"z":-31.50,"a":[1e3]}"#).unwrap());
    let built = Workflow::new("Spellings")
        .step(Step::any_success("1").task(Subtask::new("RAN Agent", "").input(data)).then("local"))
        .step(
            Step::self_loop("local")
                .task(Subtask::new("Host", "Merge").skill("merge"))
                .then_if("last", "故障")
                .then("endNode")
                .context_from(["1"]),
        )
        .step(Step::new("last").context_from(["*"]));
    let read = CheckedWorkflow::load(folder("valid").join("spellings.yaml")).unwrap();
    assert_eq!(*read, built);
    assert_eq!(read.steps[1].step_type, StepType::SelfLoop);
}

#[test]
fn serde_refuses_what_a_file_may_not_say() {
    let misspelt = r#"{"steps": [{"name": "a", "next": [{"step": "end", "conditon": "x"}]}]}"#;
    let error = serde_json::from_str::<Workflow>(misspelt).unwrap_err();
    assert!(error.to_string().contains("did you mean `condition`?"), "{error}");

    let cyclic = r#"{"steps": [{"name": "a", "next": [{"step": "a"}]}]}"#;
    assert_eq!(serde_json::from_str::<Workflow>(cyclic).unwrap().steps.len(), 1);
    let error = serde_json::from_str::<CheckedWorkflow>(cyclic).unwrap_err();
    assert!(error.to_string().contains("steps[0].next[0].step: error[cycle]"), "{error}");
}

#[test]
fn an_unknown_skill_is_only_a_warning_and_local_tasks_need_no_card() {
    let workflow = Workflow::new("")
        .step(Step::new("a").task(Subtask::new("RAN Agent", "Look").skill("look")))
        .step(Step::self_loop("b").task(Subtask::new("Nobody", "Merge")));
    let problems = workflow.check().unwrap().check_agents([&AgentCard::new("RAN Agent", "")]);
    assert_eq!(Vec::from_iter(problems.iter().map(|problem| problem.code)), ["unknown_skill"]);
    assert!(!problems.has_errors());
}

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/psop").join(name)
}

fn cases(name: &str) -> Vec<(PathBuf, Document)> {
    let files = fs::read_dir(folder(name)).expect("the folder of cases exists").flatten();
    let inputs = files.map(|file| file.path());
    let inputs =
        inputs.filter(|path| path.extension().is_some_and(|it| it == "json" || it == "yaml"));
    let read = |path: PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let document = Document::parse(name, fs::read(&path).expect("the case is readable"));
        (path, document.expect("the case is well formed"))
    };
    let cases: Vec<_> = inputs.map(read).collect();
    assert!(!cases.is_empty());
    cases
}

fn expect(file: &Path, actual: &str) {
    if env::var_os("UPDATE_EXPECTED").is_some() {
        fs::write(file, actual).expect("the file is writable");
    }
    let expected = a2a_files::read_text(file).unwrap_or_else(|problems| panic!("{problems}"));
    assert!(actual == expected, "{} differs from:\n{actual}", file.display());
}
