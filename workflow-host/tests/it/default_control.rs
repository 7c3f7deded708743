use a2a_t_core::Extension;
use workflow_engine::Subject;
use workflow_host::DefaultControl;

use crate::support::{Bench, CURIOUS_PROBE, Ended, LOOK_AND_MEND, PROBE_AND_FIELD, assert_holds};

async fn run(bench: &Bench) -> Ended {
    bench.run(DefaultControl::new(&bench.mock.cards())).await
}

#[tokio::test]
async fn a_task_is_sent_its_instruction_input_and_upstream_results() {
    let workflow = "
steps:
  - { name: look, subtasks: [{ agent: Probe, description: Measure }], next: [{ step: merge }] }
  - { name: merge, type: SelfLoop, subtasks: [{ agent: Host, description: Merge }], next: [{ step: mend }] }
  - { name: mend, subtasks: [{ agent: Field, skill: splice, description: Mend, input: { data: { z: 1.0 } } }] }
";
    let bench = Bench::new(workflow, PROBE_AND_FIELD);
    assert_eq!(run(&bench).await.steps(), ["look", "merge", "mend"]);
    let expected = concat!(
        r#"[{"text":"Mend"},{"data":{"z":1.0}},{"data":{"stepName":"mend","skill":"splice","#,
        r#""language":"zh","runtimeIntent":"Line 7 is down","upstreamResults":[{"stepName":"merge","#,
        r#""taskResults":[{"agentName":"Host","taskDescription":"Merge","#,
        r#""outputs":["No light",{"port":7,"dBm":-31.50,"fault":true}]}]}]}}]"#,
    );
    assert_eq!(bench.sent("Field"), [expected]);
    assert!(bench.mock.messages("Field")[0].extensions.is_empty());
}

#[tokio::test]
async fn a_condition_is_asked() {
    let bench = Bench::new(LOOK_AND_MEND, PROBE_AND_FIELD);
    assert_eq!(
        run(&bench).await.question().prompt,
        "Go on from look to mend? The condition is: fault"
    );
    assert!(bench.sent("Field").is_empty());
}

#[tokio::test]
async fn negotiation_is_offered_where_declared_and_a_proposal_is_asked() {
    let bench = Bench::new(LOOK_AND_MEND, CURIOUS_PROBE);
    assert!(matches!(run(&bench).await.question().subject, Subject::Negotiation(_)));
    assert_eq!(bench.mock.messages("Probe")[0].extensions, [Extension::Negotiation.uri()]);
}

fn chain(length: usize, step: &str) -> String {
    let link = |at| format!("  - {{ name: s{at}, {step}, next: [{{ step: s{} }}] }}\n", at + 1);
    format!("{}  - name: s{length}\n", (0..length).map(link).collect::<String>())
}

#[tokio::test]
async fn messages_do_not_grow_along_a_chain_of_echoes() {
    let steps = chain(60, "subtasks: [{ agent: Echo, description: Repeat }]");
    let bench = Bench::new(&format!("steps:\n{steps}"), "agents: [{ name: Echo }]");
    assert_eq!(run(&bench).await.steps().len(), 61);
    let sent = bench.sent("Echo");
    assert_eq!(sent[20].len(), sent[59].len());
}

#[tokio::test]
async fn outputs_that_keep_doubling_are_refused() {
    let first =
        "  - { name: a, subtasks: [{ agent: Big, description: Go }], next: [{ step: s0 }] }";
    let steps =
        chain(40, "type: SelfLoop, context_from: '*', subtasks: [{ agent: H, description: M }]");
    let agents =
        format!("agents: [{{ name: Big, steps: [{{ artifact: {} }}] }}]", "x".repeat(1 << 20));
    let bench = Bench::new(&format!("steps:\n{first}\n{steps}"), &agents);
    let control = DefaultControl::new(&bench.mock.cards());
    let result =
        workflow_engine::WorkflowExecutor::new(bench.workflow, control, &bench.client).run().await;
    assert_holds(&result.history.last().unwrap().error, "larger than 16 MiB");
}

#[tokio::test]
async fn a_briefing_that_comes_back_as_text_is_not_passed_on() {
    let echo = r#"'{"stepName":"s0","runtimeIntent":"","upstreamResults":[]}'"#;
    let agents = format!(
        "agents: [{{ name: A, steps: [{{ artifact: {echo} }}, {{ artifact: '{{own}}' }}] }}]"
    );
    let steps = chain(2, "subtasks: [{ agent: A, description: Go }]");
    let bench = Bench::new(&format!("steps:\n{steps}"), &agents);
    run(&bench).await;
    assert_holds(&bench.sent("A")[1], r#""outputs":["{own}"]"#);
}

#[tokio::test]
async fn upstream_outputs_too_large_for_a_message_fail_the_task_unsent() {
    let steps = chain(20, "context_from: '*', subtasks: [{ agent: Big, description: Go }]");
    let agents =
        format!("agents: [{{ name: Big, steps: [{{ artifact: {} }}] }}]", "x".repeat(6 << 20));
    let bench = Bench::new(&format!("steps:\n{steps}"), &agents);
    let control = DefaultControl::new(&bench.mock.cards());
    let result =
        workflow_engine::WorkflowExecutor::new(bench.workflow, control, &bench.client).run().await;
    assert_holds(&result.history.last().unwrap().error, "select fewer with `context_from`");
    assert_eq!(bench.mock.messages("Big").len(), 3);
}
