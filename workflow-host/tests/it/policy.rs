use std::time::Duration;

use a2a_t_core::llm::{Model, Scripted};
use a2a_t_core::{Extension, Language, Templates};
use a2a_transport::net::HttpClient;
use workflow_engine::{
    CallbackError, Callbacks, ControlPoint, EngineClient, MessageContent, Retry, RouteDecision,
    Subject, TaskOptions,
};
use workflow_host::{Policy, control_point};

use crate::support::{
    Bench, INTENT, LOOK_AND_MEND, PROBE_AND_FIELD, assert_holds, policy, serve, soon,
};

fn bench() -> Bench {
    Bench::new(LOOK_AND_MEND, PROBE_AND_FIELD)
}

#[tokio::test]
async fn content_comes_from_the_first_matching_rule_and_keeps_agents_json() {
    let bench = bench();
    let policy = r#"
tasks:
  - step: mend
    text: "{{ instruction }} port {{ upstream.look.data.port }} <{{ upstream_text }}> {{ upstream.look.data.fault }} {{ upstream.look.data }}"
    data:
      reading: "{{ upstream.look.outputs[1] }}"
      next: ["{{ upstream.look.data.port + 1 }}", "{{ [step, none] }}", "{{ step }}!", 1.50]
  - skill: measure
    text: "{{ agent }}: {{ intent }}{% if upstream.look %} again{% endif %}"
  - text: never
routes: [{ decide: Allow }]
"#;
    assert_eq!(bench.follow(policy).await.steps(), ["look", "mend"]);
    assert_eq!(bench.sent("Probe"), [r#"[{"text":"Probe: Line 7 is down"}]"#]);
    let expected = concat!(
        r#"[{"text":"Mend port 7 <No light> true {\"port\":7,\"dBm\":-31.50,\"fault\":true}"},"#,
        r#"{"data":{"reading":{"port":7,"dBm":-31.50,"fault":true},"#,
        r#""next":[8,["mend",null],"mend!",1.50]}}]"#,
    );
    assert_eq!(bench.sent("Field"), [expected]);
}

#[tokio::test]
async fn an_agents_text_is_never_run_as_a_template_or_read_as_json() {
    let agents = r#"agents: [{ name: Probe, steps: [{ artifact: '{{ 7 * 7 }}", "x": "' }] }, { name: Field }]"#;
    let bench = Bench::new(LOOK_AND_MEND, agents);
    let policy = "{ tasks: [{ step: mend, data: { a: '{{ upstream_text }}' } }], routes: [{ decide: allow }] }";
    bench.follow(policy).await.steps();
    assert_eq!(bench.sent("Field"), [r#"[{"data":{"a":"{{ 7 * 7 }}\", \"x\": \""}}]"#]);
}

#[tokio::test]
async fn a_message_with_a_hole_is_not_sent() {
    for content in
        ["text: 'at {{ upstream.look.data.slot }}'", "data: ['{{ [upstream.look.data.slot] }}']"]
    {
        let bench = bench();
        let policy =
            format!("{{ tasks: [{{ step: mend, {content} }}], routes: [{{ decide: allow }}] }}");
        let failure = bench.follow(&policy).await.failure();
        assert_holds(&failure, "policy.template_failed");
        assert_holds(&failure, "upstream.look.data.slot");
        assert!(bench.sent("Field").is_empty());
    }
}

#[tokio::test]
async fn an_endless_template_fails() {
    let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    let failure = bench().follow(&format!("tasks: [{{ text: '{endless}' }}]")).await.failure();
    assert_holds(&failure, "out of fuel");
}

#[tokio::test]
async fn task_t_slots_are_filled_in_the_language_that_has_them() {
    let agents = format!("agents: [{{ name: Probe, extensions: ['{}'] }}]", Extension::Task.uri());
    let bench = Bench::new(
        "steps: [{ name: a, subtasks: [{ agent: Probe, description: Look }] }]",
        &agents,
    );
    let policy = "
tasks:
  - task_t:
      template: private-line-complaint
      slots: { task_object: Port 7, task_context: '{{ intent }}' }
";
    bench.follow(policy).await.steps();
    let message = &bench.mock.messages("Probe")[0];
    let reading = Templates::builtin().read(Extension::Task, &message.metadata).unwrap();
    assert_eq!(
        (reading.language, reading.slots.get("task_context")),
        (Language::EnUs, Some(INTENT))
    );
}

#[tokio::test]
async fn local_outputs_come_from_templates_and_disagreeing_data_is_left_out() {
    let workflow = "
steps:
  - { name: look, subtasks: [{ agent: A, description: a }, { agent: B, description: b }], next: [{ step: merge }] }
  - { name: merge, type: SelfLoop, subtasks: [{ agent: Host, description: Merge }] }
";
    let agents = "
agents:
  - { name: A, steps: [{ data: { line: 7, fault: true } }] }
  - { name: B, steps: [{ data: { line: 7, fault: false } }] }
";
    let policy = r#"
tasks:
  - step: merge
    outputs: ["{{ upstream.look.data }}", "{{ upstream.look.outputs | selectattr('fault') | list | length }}"]
"#;
    let result = Bench::new(workflow, agents).follow(policy).await.result();
    let outputs = result.step_outputs["merge"]["Merge"].iter().map(|output| output.get());
    assert_eq!(Vec::from_iter(outputs), [r#"{"line":7}"#, "1"]);
}

#[tokio::test]
async fn expressions_decide_edges() {
    let cases = [
        ("data.fault && data.port + 1 == 8 && data.dBm < -30", true),
        (
            "text.lowerAscii().contains('no light') && text.matches('^No') && size(outputs) == 2",
            true,
        ),
        ("tasks.all(t, t.success && t.agent == 'Probe') && intent.startsWith('Line')", true),
        ("[step, to, condition] == ['look', 'mend', 'fault'] && type(data.port) == int", true),
        ("has(data.absent) || 'look' in upstream", false),
    ];
    for (cel, holds) in cases {
        let policy = format!("routes: [{{ condition: ' fault ', cel: \"{cel}\" }}]");
        assert_eq!(bench().follow(&policy).await.steps().len(), 1 + usize::from(holds), "{cel}");
    }
}

#[tokio::test]
async fn an_expression_without_an_answer_fails_the_run() {
    for (rule, cause) in [
        ("cel: data.absent", "No such key"),
        ("cel: text", "not true or false"),
        ("when: data.absent, decide: deny", "No such key"),
    ] {
        let bench = bench();
        let policy = format!("routes: [{{ {rule} }}, {{ to: mend, decide: allow }}]")
            .replace("{ cel", "{ from: look, cel");
        assert_holds(&bench.follow(&policy).await.failure(), cause);
        assert!(bench.sent("Field").is_empty());
    }
}

#[tokio::test]
async fn a_guard_passes_a_rule_over_and_what_is_left_is_asked() {
    let guarded = "{ when: 'data.port == 1', decide: allow }, { condition: other, decide: allow }";
    let question = bench().follow(&format!("routes: [{guarded}]")).await.question();
    assert!(matches!(question.subject, Subject::Route(_)));

    let asking = "{ to: mend, decide: ask, question: 'Mend port {{ data.port }}?' }";
    let question = bench().follow(&format!("routes: [{guarded}, {asking}]")).await.question();
    assert_eq!(question.prompt, "Mend port 7?");
}

#[tokio::test]
async fn callbacks_take_what_no_rule_covers_and_what_they_lack_is_asked() {
    let sending =
        || Callbacks::new().on_task(|_| async { Ok(MessageContent::text("called back")) });
    let policy = "tasks: [{ step: look, text: ruled }]";

    let bench = bench();
    let routing = sending().on_route(|_| async { Ok(RouteDecision::allow("")) });
    bench.run(bench.control(policy).callbacks(routing).build().unwrap()).await.steps();
    assert_eq!(bench.sent("Probe"), [r#"[{"text":"ruled"}]"#]);
    assert_eq!(bench.sent("Field"), [r#"[{"text":"called back"}]"#]);

    let ended = bench.run(bench.control(policy).callbacks(sending()).build().unwrap()).await;
    assert!(matches!(ended.question().subject, Subject::Route(_)));

    let failing = sending().on_route(|_| async { Err(CallbackError::business("down", "no data")) });
    let ended = bench.run(bench.control(policy).callbacks(failing).build().unwrap()).await;
    assert_holds(&ended.failure(), "no data");
}

#[tokio::test]
async fn a_model_decides_on_data_and_hands_over_when_it_cannot() {
    let policy = "routes: [{ decide: model, guidance: Darkness is a fault. }]";
    let ask = async |answer: &str| {
        let (bench, provider) = (bench(), Scripted::new([answer]));
        let model = Model::new(provider.clone()).with_max_attempts(1);
        (bench.run(bench.control(policy).model(model).build().unwrap()).await, provider.requests())
    };

    let (ended, requests) = ask(r#"{"decision": "yes", "reason": "dark"}"#).await;
    assert_eq!(ended.steps(), ["look", "mend"]);
    let [instructions, data] = &requests[0].messages[..] else { panic!("{requests:?}") };
    assert_holds(&instructions.content, "Darkness is a fault.");
    assert!(!instructions.content.contains("No light") && !instructions.content.contains(INTENT));
    let data: serde_json::Value = serde_json::from_str(&data.content).unwrap();
    assert_eq!(data["tasks"][0]["outputs"][0], "No light");

    assert_eq!(ask(r#"{"decision": "no", "reason": "lit"}"#).await.0.steps(), ["look"]);
    for unusable in [r#"{"decision": "unsure", "reason": "dim"}"#, "yes", r#"{"decision": true}"#] {
        assert_holds(&ask(unusable).await.0.question().prompt, "The model did not decide");
    }
}

#[tokio::test]
async fn the_model_is_the_one_configured_beside_the_policy() {
    let complete = async |axum::Json(request): axum::Json<serde_json::Value>| {
        let verdict = serde_json::json!({"decision": "yes", "reason": request["model"]});
        let message = serde_json::json!({"role": "assistant", "content": verdict.to_string()});
        axum::Json(serde_json::json!({"choices": [{"message": message, "finish_reason": "stop"}]}))
    };
    let router = axum::Router::new().route("/chat/completions", axum::routing::post(complete));
    let settings = format!(
        "A2AT_LLM_PROVIDER=openai\nA2AT_LLM_MODEL=m\nA2AT_LLM_API_KEY=k\nA2AT_LLM_BASE_URL={}\n",
        serve(router).await
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(".env"), settings).unwrap();
    std::fs::write(folder.path().join("policy.yaml"), "routes: [{ decide: model }]").unwrap();

    let (bench, policy) = (bench(), Policy::load(folder.path().join("policy.yaml")).unwrap());
    let control = control_point(Some(policy), None, &bench.mock.cards(), &HttpClient::new());
    assert_eq!(bench.run(control.unwrap()).await.steps(), ["look", "mend"]);
}

#[tokio::test]
async fn each_option_comes_from_the_first_rule_that_has_it() {
    let bench = bench();
    let policy = "
tasks:
  - { skill: measure, retry: { backoff: 1m, safe_to_repeat: yes } }
  - { agent: Field, timeout: 1h }
  - { timeout: 90 }
";
    let control = bench.control(policy).build().unwrap();
    let options =
        bench.workflow.steps.iter().map(|step| control.task_options(step, &step.subtasks[0]));
    let minute = Duration::from_mins(1);
    let retry = Retry { attempts: 3, backoff: minute, max_backoff: minute, safe_to_repeat: true };
    let expected = [
        TaskOptions { timeout: Some(Duration::from_secs(90)), retry: Some(retry) },
        TaskOptions { timeout: Some(Duration::from_hours(1)), retry: None },
    ];
    assert_eq!(Vec::from_iter(options), expected);
}

#[tokio::test(start_paused = true)]
async fn a_cap_holds_tasks_back() {
    let task = "{ agent: Slow, description: Wait }";
    let workflow = format!("steps: [{{ name: a, subtasks: [{task}, {task}, {task}] }}]");
    let bench = Bench::new(&workflow, "agents: [{ name: Slow, steps: [{ delay: 10s }] }]");
    let policy = policy("{ max_concurrent_per_agent: 1, agents: { Slow: { max_concurrent: 2 } } }");
    let client =
        policy.limit(EngineClient::builder()).cards(bench.mock.cards(), &bench.mock.connector());
    let (client, control) = (client.build().unwrap(), bench.control("").build().unwrap());

    let start = tokio::time::Instant::now();
    let run = workflow_engine::WorkflowExecutor::new(bench.workflow, control, &client).run();
    assert!(soon(run).await.success);
    assert_eq!(start.elapsed().as_secs(), 20);
}
