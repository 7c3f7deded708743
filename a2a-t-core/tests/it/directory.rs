use std::fs;

use a2a_t_core::{Builtin, Code, Error, Extension, Language, Slots, TemplateUri, Templates};
use tempfile::TempDir;

const TEMPLATE: &str = "templates/Task-T/fibre-test/v1/en-US/template.md";
const SLOTS: &str = "slots/Task-T/fibre-test/v1/en-US/slot.json";
const DECLARED: &str =
    r#"{"properties": {"link": {}, "window": {"enum": ["night", 2]}}, "required": ["link"]}"#;

#[test]
fn a_users_template_renders_and_reads_back() {
    let text = "\u{feff}<!-- Tests a fibre -->\r\n## Task Object\r\n{{link}} (required)\r\n\r\n\
                ## Task Description\r\nTest {link} in {{ window }}; report as {csv}.";
    let templates = load(&[(TEMPLATE, text), (SLOTS, DECLARED)]).unwrap();
    let slots = Slots::from_iter([("link", "OLT-2"), ("window", "night; late")]);
    let prompt = templates.render(&fibre_test(), Language::EnUs, &slots).unwrap();

    assert!(
        prompt
            .text
            .ends_with("OLT-2\n\n## Task Description\nTest OLT-2 in night; late; report as {csv}.")
    );
    assert_eq!(templates.read(Extension::Task, &prompt.metadata()).unwrap().slots, slots);
    let template = templates.get(&fibre_test(), Language::EnUs).unwrap();
    assert_eq!(template.description(), Some("Tests a fibre"));
    assert_eq!(template.slots()[1].allowed, ["night", "2"]);
    assert_eq!(
        templates.get(&fibre_test(), Language::ZhCn).unwrap_err().code(),
        Code::TemplateNotFound
    );
}

#[test]
fn values_cannot_join_into_a_heading() {
    let templates =
        load(&[(TEMPLATE, "## Task\nSee:\n{link}{window}"), (SLOTS, DECLARED)]).unwrap();
    let slots = Slots::from_iter([("link", "#"), ("window", "# Forged")]);
    let error = templates.render(&fibre_test(), Language::EnUs, &slots).unwrap_err();
    assert_eq!(error.code(), Code::SlotRuleViolation);
}

#[test]
fn each_file_falls_back_to_the_builtin_one_and_fixed_folders_are_ignored() {
    let uri = Builtin::PrivateLineComplaint.uri();
    let templates = load(&[
        (&format!("templates/{uri}/en-US/template.md"), "## Task Object\n{{task_object}}"),
        ("templates/Negotiation-T/common/abort/v1/en-US/template.md", "{"),
        ("templates/Task-T/service-recovery/v1/en-US/template.md", "## Mine"),
        ("slots/Task-T/service-recovery/v1/en-US/slot.json", DECLARED),
        ("prompts/anything.md", "{"),
    ])
    .unwrap();

    let template = templates.get(&uri, Language::EnUs).unwrap();
    assert_eq!((template.text().lines().count(), template.slots().len()), (2, 2));
    let resolved = |code| templates.resolve(code, Language::EnUs).map(|uri| uri.to_string());
    assert_eq!(resolved("service-recovery").unwrap(), "Task-T/service-recovery/v1");
    assert_eq!(resolved("ran-energy-saving").unwrap(), Builtin::EnergySaving.uri().as_str());
    assert_eq!(resolved("../x"), None);
}

#[test]
fn a_broken_directory_names_the_file() {
    let unreadable = [
        (SLOTS, "{"),
        (SLOTS, "[]"),
        (SLOTS, r#"{"properties": {"a": {}, "a": {}}}"#),
        (SLOTS, r#"{"properties": {"a": {"x": 1, "x": 2}}}"#),
        (SLOTS, r#"{"properties": {"link": {}}, "requierd": ["link"]}"#),
        (SLOTS, r#"{"properties": {"link": {}}, "required": ["lnik"]}"#),
        ("scenarios/en-US/scenarios.json", r#"{"scenarios": [{"scenario_code": "a"}]}"#),
        ("templates/short/en-US/template.md", "## A"),
    ];
    for (path, text) in unreadable {
        let error = load(&[(path, text)]).expect_err(text);
        assert_eq!(error.code(), Code::InfraResourceReadFailed, "{text}");
        assert!(
            error.message().contains(path) && error.fact("resource_path").unwrap().ends_with(path),
            "{error}"
        );
    }
    let unusable: [(&[_], _); 4] = [
        (&[(TEMPLATE, "\n"), (SLOTS, DECLARED)], Code::TemplateRenderFailed),
        (&[(TEMPLATE, "## A\nTest {{link}."), (SLOTS, DECLARED)], Code::TemplateRenderFailed),
        (&[(TEMPLATE, "## A\nTest {{port}}."), (SLOTS, DECLARED)], Code::TemplateRenderFailed),
        (&[(TEMPLATE, "## A")], Code::SlotSchemaNotFound),
    ];
    for (files, code) in unusable {
        let error = load(files).unwrap_err();
        assert!(error.code() == code && error.message().contains(TEMPLATE), "{error}");
    }
}

#[test]
fn a_wrong_root_is_a_configuration_error() {
    let missing = TempDir::new().unwrap().path().join("absent");
    assert_eq!(Templates::load(missing).unwrap_err().code(), Code::InfraConfigInvalid);
    assert_eq!(
        load(&[("Task-T/x/v1/en-US/template.md", "")]).unwrap_err().code(),
        Code::InfraConfigInvalid
    );
}

fn fibre_test() -> TemplateUri {
    "Task-T/fibre-test/v1".parse().expect("a valid URI")
}

pub(crate) fn load(files: &[(&str, &str)]) -> Result<Templates, Error> {
    let root = TempDir::new().expect("a directory");
    for (path, text) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().expect("a folder")).expect("folders");
        fs::write(path, text).expect("a file");
    }
    Templates::load(root.path())
}
