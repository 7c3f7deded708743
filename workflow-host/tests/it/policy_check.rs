use a2a_files::Problems;
use a2a_spec::AgentCard;
use a2a_transport::net::HttpClient;
use workflow_host::control_point;

use crate::support::{LOOK_AND_MEND, assert_holds, policy, try_policy, workflow};

/// Each problem as `line code`, with the fix if it names something.
fn summary(problems: &Problems) -> Vec<String> {
    let line = |problem: &a2a_files::Problem| {
        let fix = problem.fix.as_deref().and_then(|fix| fix.strip_prefix("did you mean"));
        let line = problem.position.map_or(0, |at| at.line);
        format!("{line} {}{}", problem.code, fix.unwrap_or_default())
    };
    problems.iter().map(line).collect()
}

fn refusal(yaml: &str) -> Vec<String> {
    summary(&try_policy(yaml).expect_err("the policy should be refused"))
}

#[test]
fn unknown_keys_and_values_are_refused() {
    let yaml =
        "routes:\n  - conditon: a\n    decide: alow\ntasks:\n  - timeout: soon\n    colour: red\n";
    assert_eq!(
        refusal(yaml),
        [
            "2 unknown_key `condition`?",
            "3 unknown_value `allow`?",
            "5 invalid_value",
            "6 unknown_key"
        ]
    );
}

#[test]
fn every_bad_rule_is_reported_at_its_line() {
    let yaml = "\
routes:
  - { to: a, cel: 'data.fault ==' }
  - { to: b, cel: 'dta.fault && text.contians(\"x\")' }
  - { to: c, cel: 'true', decide: allow }
  - { to: d }
  - { to: , decide: allow }
  - { to: e, decide: deny, guidance: Think }
tasks:
  - { step: a, text: '{{ intent' }
  - { step: b, data: { deep: ['{{ intnet }}'] } }
  - { step: c, timeout: 0 }
  - { step: d, task_t: { template: private-line } }
  - { step: e, task_t: { template: private-line-complaint, slots: { task_objet: a, task_context: '' } } }
proposals:
  - { when: 'text == \"\"', decide: reject }
";
    let expected = [
        "2 bad_expression",
        "3 unknown_variable `data`?",
        "3 bad_expression `contains`?",
        "4 no_decision",
        "5 no_decision",
        "6 blank_selector",
        "7 shadowed_rule",
        "7 unused_key",
        "9 bad_template",
        "10 unknown_variable `intent`?",
        "11 invalid_value",
        "12 unknown_template",
        "13 missing_slot",
        "13 missing_slot",
        "13 unknown_slot `task_object`?",
        "15 unknown_variable",
    ];
    assert_eq!(refusal(yaml), expected);
}

#[test]
fn a_guard_behind_a_wider_rule_is_refused() {
    let yaml =
        "routes:\n  - { from: look, decide: allow }\n  - { from: look, to: mend, decide: ask }\n";
    assert_eq!(refusal(yaml), ["3 shadowed_rule"]);
}

#[tokio::test]
async fn the_largest_expressions_compile_and_larger_ones_are_refused() {
    let nested = |depth| format!("{}true{}", "(".repeat(depth), ")".repeat(depth));
    let rule = |cel: &str| format!("routes: [{{ cel: '{cel}' }}]");
    let bench = crate::support::Bench::new(LOOK_AND_MEND, crate::support::PROBE_AND_FIELD);
    let sum = |terms| format!("{}1>0", "1+".repeat(terms));
    let exists = format!("{}true{}", "[1].exists(x, ".repeat(20), ")".repeat(20));
    for cel in [nested(24), sum(23), exists, vec!["true"; 500].join(" && ")] {
        assert_eq!(bench.follow(&rule(&cel)).await.steps().len(), 2);
    }
    let chain = format!("data{}", ".a".repeat(2000));
    for cel in [nested(25), nested(2000), sum(2000), chain, "true || ".repeat(2000) + "true"] {
        assert_eq!(refusal(&rule(&cel)), ["1 bad_expression"]);
    }
}

#[test]
fn the_longest_chains_in_a_template_do_not_overflow_the_stack() {
    let rule = |chain: &str| format!("tasks: [{{ text: '{{{{ {chain} }}}} {{{{ nobody }}}}' }}]");
    for chain in ["-".repeat(64_000), "1+".repeat(32_000), "not ".repeat(16_000)] {
        // The unknown name is found only once all of the template has been read.
        assert_eq!(refusal(&rule(&format!("{chain}1"))), ["1 unknown_variable"]);
    }
    assert_eq!(refusal(&rule(&"1".repeat(65_000))), ["1 bad_template"]);
}

#[test]
fn the_check_finds_what_does_not_fit_the_workflow() {
    let yaml = "\
routes:
  - { to: mned, decide: ask }
  - { condition: something else, decide: allow }
tasks:
  - { agent: Probe, negotiate: true }
  - { step: look, outputs: [done] }
agents: { Feild: { max_concurrent: 1 } }
";
    let cards = [AgentCard::new("Probe", ""), AgentCard::new("Field", "")];
    let problems = policy(yaml).check(&workflow(LOOK_AND_MEND), &cards);
    let expected = [
        "2 uncovered_condition",
        "2 misspelt_name `mend`?",
        "3 unused_rule",
        "5 undeclared_extension",
        "6 unused_rule",
        "7 unknown_agent `Field`?",
    ];
    assert_eq!(summary(&problems), expected);
    assert!(problems.has_errors());

    let fitting = policy("routes: [{ condition: fault, decide: ask }]");
    assert!(fitting.check(&workflow(LOOK_AND_MEND), &cards).is_empty());
    let guarded = policy("routes: [{ when: data.fault, decide: allow }]");
    assert_eq!(summary(&guarded.check(&workflow(LOOK_AND_MEND), &[])), ["1 uncovered_condition"]);
}

#[test]
fn a_rule_for_another_workflows_numbered_step_is_only_idle() {
    let policy = policy("tasks: [{ step: step7, timeout: 1m }]");
    assert_eq!(
        summary(&policy.check(&workflow("steps: [{ name: step1 }]"), &[])),
        ["1 unused_rule"]
    );
}

#[test]
fn a_rule_that_needs_what_is_not_there_is_refused_before_the_run() {
    let refused =
        |yaml| control_point(Some(policy(yaml)), None, &[], &HttpClient::new()).err().unwrap();
    assert_eq!(summary(&refused("\nroutes: [{ decide: callbacks }]")), ["2 no_callbacks"]);
    let problems = refused("model_settings: absent.env\nroutes: [{ decide: model }]");
    assert_eq!(summary(&problems), ["2 no_model"]);
    assert_holds(&problems.to_string(), "absent.env");
}
