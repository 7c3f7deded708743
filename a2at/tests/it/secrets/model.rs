//! The `A2AT_*` settings of a policy.

use std::fs;

use axum::Router;
use serde_json::json;

use super::tls::Pki;

#[tokio::test]
async fn a_model_gets_the_agents_trust_but_not_their_identity_or_insecurity() {
    let pki = project("routes: [{ decide: model }]");
    for (identity, mutual, setting, options, exit) in [
        ("server.pem", false, "", "--ca ca.pem", 0),
        ("public.pem", false, "", "--ca ca.pem", 0),
        ("server.pem", false, "A2AT_LLM_SSL_VERIFY=false", "", 0),
        ("server.pem", false, "", "--insecure-tls", PARKED),
        ("server.pem", true, "", "--ca ca.pem --cert client.pem --key client.pem", PARKED),
    ] {
        let server = pki.serve(identity, mutual, model()).await;
        write(&pki, ".env", &format!("{MODEL}{}\n{setting}", server.url()));
        let run = pki.run(&format!("{RUN} {options}")).await.exits(exit);
        assert!(!run.stderr.contains("asking the model"), "{}", run.stderr);
    }
}

#[tokio::test]
async fn the_detail_log_needs_only_its_variable() {
    let pki = project("routes: [{ decide: model }]");
    let server = pki.serve("public.pem", false, model()).await;
    write(&pki, ".env", &format!("{MODEL}{}\nA2AT_LLM_DETAIL_LOG_ENABLED=true", server.url()));

    let stderr = pki.run(RUN).await.exits(0).stderr;

    assert!(stderr.contains("asking the model") && stderr.contains("the model answered"));
    assert!(!stderr.contains("planted"), "{stderr}");
}

#[tokio::test]
async fn the_settings_choose_the_templates_their_language_and_their_length() {
    let pki = project(
        "model_settings: a2at.env\nroutes: [{ decide: allow }]\n\
         tasks: [{ task_t: { template: tilt, slots: { angle: '12' } } }]",
    );
    for (language, text) in [("en-US", "## Angle\n{{angle}}"), ("zh-CN", "## 下倾\n{{angle}} {")]
    {
        write(&pki, &format!("own/templates/Task-T/tilt/v1/{language}/template.md"), text);
        let slots = r#"{"properties": {"angle": {}}}"#;
        write(&pki, &format!("own/slots/Task-T/tilt/v1/{language}/slot.json"), slots);
    }
    let run = async |setting: &str| {
        let own = "A2AT_PROMPT_SOURCE_TYPE=local_file\nA2AT_PROMPT_RESOURCE_LOCAL_ROOT_DIR=own";
        write(&pki, "a2at.env", &format!("{own}\n{setting}"));
        pki.run(&format!("{RUN} --protocol-log")).await
    };

    assert!(run("").await.exits(2).stderr.contains("zh-CN/template.md cannot be rendered"));
    write(&pki, "own/templates/Task-T/tilt/v1/zh-CN/template.md", "## 下倾\n{{angle}}");
    assert!(run("").await.exits(0).stderr.contains(r"## 下倾\n12"));
    assert!(run("A2AT_LANGUAGE=en-US").await.exits(0).stderr.contains(r"## Angle\n12"));
    assert!(run("A2AT_LANGUAGE=fr").await.exits(2).stderr.contains("A2AT_LANGUAGE"));
    let short = run("A2AT_INPUT_TEXT_MAX_CHARS=5").await.exits(1);
    assert!(short.stderr.contains("input.text_too_long"), "{}", short.stderr);
}

fn project(policy: &str) -> Pki {
    let pki = Pki::new();
    let task = json!([{"agent": "Echo", "description": "Look"}]);
    let next = json!([{"step": "end", "condition": "It is dark"}]);
    let workflow = json!({"name": "w", "steps": [{"name": "a", "subtasks": task, "next": next}]});
    write(&pki, "workflow.json", &workflow.to_string());
    write(&pki, "mock.yaml", "agents: [{name: Echo, extensions: [Task-T]}]");
    write(&pki, "policy.yaml", policy);
    pki
}

fn model() -> Router {
    let content = json!({"decision": "yes", "reason": "dark"}).to_string();
    Router::new()
        .fallback(async move || axum::Json(json!({"choices": [{"message": {"content": content}}]})))
}

fn write(pki: &Pki, name: &str, text: &str) {
    let path = pki.0.path().join(name);
    fs::create_dir_all(path.with_file_name("")).expect("a folder");
    fs::write(path, text).expect("a file");
}

const RUN: &str = "run workflow.json --mock mock.yaml --policy policy.yaml --state state";
const MODEL: &str = "A2AT_LLM_PROVIDER=openai\nA2AT_LLM_MODEL=m\nA2AT_LLM_API_KEY=planted\n\
    A2AT_LLM_MAX_ATTEMPTS=1\nA2AT_LLM_BASE_URL=";
/// A person is asked when the model cannot be reached.
const PARKED: i32 = 3;
