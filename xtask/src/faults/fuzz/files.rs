//! The files that people write: the loader, settings, workflows, and policies.

use a2a_files::{Document, Period, Problems, Variables};
use a2a_mock::Script;
use a2a_service::ServiceConfig;
use a2a_spec::{AgentCard, Json};
use futures_util::FutureExt;
use serde_json::json;
use workflow_engine::ControlPoint;
use workflow_engine::psop::CheckedWorkflow;
use workflow_host::{Policy, PolicyControl};

use super::Target;
use super::values::{CARDS, DATA};
use crate::faults::{route_request, task_request};

pub(super) fn targets() -> anyhow::Result<Vec<Target>> {
    let utf16 = "\u{feff}名: [é, 😀]\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let workflow = CheckedWorkflow::from_document(&Document::parse("w.yaml", WORKFLOWS[0])?)?;
    // Templates are looked for in a folder that holds nothing.
    let folder = std::rc::Rc::new(tempfile::tempdir()?);
    let compile = move |text: &[u8]| {
        Policy::from_document(Document::parse("policy.yaml", text)?, folder.path())
    };
    let (compile_expression, compile_template) = (compile.clone(), compile.clone());
    let (route, task) = (route_request()?, task_request()?);
    Ok(vec![
        Target::new("loader", [YAML.into(), DATA.into(), utf16] as [Vec<u8>; 3], |_, input| {
            Ok(shown(Document::parse("file", input).and_then(|it| it.decode::<Json>())).is_some())
        }),
        Target::new("card file", CARDS, |_, input| {
            let card = Document::parse("card.json", input).and_then(|it| it.decode::<AgentCard>());
            Ok(shown(card).is_some())
        }),
        Target::of_text("period", ["1h 30m", "0.5"], |_, text| Ok(text.parse::<Period>().is_ok())),
        Target::of_file("variables", [VARIABLES], |path| {
            Variables::read(path).and_then(|file| file.get("LAST").map(drop))
        })?,
        Target::of_file("mock script", [MOCK_SCRIPT], |path| {
            Script::load(path).map(|script| script.cards())
        })?,
        Target::of_file("service settings", [SERVICE], |path| ServiceConfig::load(path))?,
        Target::new("workflow", WORKFLOWS, |_, input| {
            let document = Document::parse("workflow", input);
            let checked = shown(document.and_then(|it| CheckedWorkflow::from_document(&it)));
            Ok(checked.map(|workflow| workflow.to_mermaid()).is_some())
        }),
        Target::new("policy", [POLICY], move |_, input| {
            let policy = shown(compile(input));
            Ok(policy.map(|policy| policy.check(&workflow, &[]).to_string()).is_some())
        }),
        Target::of_text("policy expression", EXPRESSIONS, move |_, text| {
            let file = json!({ "routes": [{ "cel": text }] }).to_string();
            let Some(control) = control(compile_expression(file.as_bytes())) else {
                return Ok(false);
            };
            Ok(control.on_route(route.clone()).now_or_never().is_some_and(|it| it.is_ok()))
        }),
        Target::of_text("policy template", TEMPLATES, move |_, text| {
            let file = json!({ "tasks": [{ "text": text }] }).to_string();
            let Some(control) = control(compile_template(file.as_bytes())) else {
                return Ok(false);
            };
            Ok(control.on_task(task.clone()).now_or_never().is_some_and(|it| it.is_ok()))
        }),
    ])
}

fn control(policy: Result<Policy, Problems>) -> Option<PolicyControl> {
    shown(policy.and_then(|policy| PolicyControl::builder(policy, []).build()))
}

/// Problems are written out, since that cuts the text at their positions.
fn shown<T>(result: Result<T, Problems>) -> Option<T> {
    result.map_err(|problems| problems.to_string()).ok()
}

const YAML: &str = "\u{feff}# note\r\nbase: &a { x: 1, 'y''s': \"\\u00e9\" }\r\nmore:\r\n  <<: *a\r\n  \
                    list: [*a, ~, 0x1f, 1e3, No]\r\n  任务: |\r\n    text\r\n? key\r\n: - !!str 1\r\n";
const WORKFLOWS: [&str; 2] = [
    include_str!("cross-city/workflow.yaml"),
    r#"{"name": "w", "steps": [
    {"name": "a", "stepType": "AnySuccess", "subtasks": [{"agent": "A", "description": "任务"}],
     "next": [{"step": "b", "condition": "x"}, {"step": "c"}]},
    {"name": "b", "type": "SelfLoop", "contextFrom": ["*"], "subtasks": [{"agent": "H", "description": "d"}],
     "next": [{"step": "c"}]},
    {"name": "c", "context_from": ["a"], "subtasks": [{"agent": "A", "description": "d"}], "next": [{"step": "end"}]}]}"#,
];
const POLICY: &str = include_str!("cross-city/policy.yaml");
const MOCK_SCRIPT: &str = include_str!("cross-city/agents.yaml");
const SERVICE: &str = include_str!("service/service.yaml");
const VARIABLES: &str =
    "# 注\r\nexport A=名 # c\r\n$env:B=\"x\\n\r\n${A}\" # d\nset C='${A}\\''\nLAST=${B}${D:-é}";
const EXPRESSIONS: [&str; 3] = [
    "intent.contains('线') && size(intent) * 2 - 1 > 3 % 2 || !(1.5 / 2.0 < 1.0)",
    "[1, 2, 3].map(x, x + 1).exists(x, {'a': x}['a'] == 2) ? intent.matches('^.+$') : false",
    "intent.substring(1, 2).lowerAscii().split('a')[0] != string(int('7')) && duration('1s') < duration('1h')",
];
const TEMPLATES: [&str; 2] = [
    "{{ instruction | upper }}: {{ intent[1:] ~ (2 * 3) }} {{ {'a': [1]} | tojson }}",
    "{% for n in range(3) %}{% if n > 1 %}{{ 'ab' * n }}{% endif %}{% endfor %}{{ intent | indent(2) }}",
];
