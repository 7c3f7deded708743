//! `a2at run`, `check`, `graph` and `init`.

use std::path::Path;

use crate::project::{AGENTS, ALLOW, Project, REPAIR, RUN};
use crate::support::{Finished, a2at};

#[tokio::test]
async fn init_writes_the_example_and_prints_a_command_that_runs_it() {
    let folder = tempfile::tempdir().unwrap();
    let init = Finished::of(&mut a2at(folder.path(), &["init"])).await.exits(0);
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/cross-city");
    for name in ["workflow.yaml", "agents.yaml", "policy.yaml"] {
        let read = |folder: &Path| std::fs::read_to_string(folder.join(name)).unwrap();
        assert_eq!(read(folder.path()), read(&example), "copy {name} to a2at/project");
    }

    let command = Vec::from_iter(init.stdout.lines().last().unwrap().split_whitespace().skip(1));
    let run = Finished::of(&mut a2at(folder.path(), &command)).await.exits(0);
    assert!(run.stdout.contains("The line is up on its protection path"), "{run:?}");
    assert!(run.stderr.contains("West Agent made proposal 1"), "{run:?}");

    std::fs::write(folder.path().join("policy.yaml"), "mine").unwrap();
    Finished::of(&mut a2at(folder.path(), &["init"])).await.exits(2);
    assert_eq!(std::fs::read(folder.path().join("policy.yaml")).unwrap(), b"mine");
}

#[tokio::test]
async fn json_is_one_line_for_each_event_on_every_binding() {
    let project = Project::new(REPAIR, AGENTS).await;
    project.write("policy.yaml", ALLOW);
    for protocol in ["jsonrpc", "rest", "grpc"] {
        let options =
            format!("{RUN} --no-journal --policy policy.yaml --json --protocol {protocol}");
        let run = project.a2at(&options).await.exits(0);
        let events = run.json_lines();
        let names = Vec::from_iter(events.iter().map(|event| event["type"].as_str().unwrap()));
        assert_eq!(names[..3], ["start", "step_start", "task_request"]);
        assert_eq!(names[names.len() - 3..], ["workflow_complete", "complete", "close"]);
        assert!(events.iter().all(|event| event["timestamp"].is_f64()));
        assert_eq!(events[names.len() - 2]["data"]["step_outputs"]["repair"]["Fix"][0], "Repaired");
        assert_eq!(run.stdout.contains("-31.50"), protocol != "grpc");
    }
    assert!(!project.path().join(".a2at").exists());
}

#[tokio::test]
async fn a_failure_names_the_task_and_the_cause() {
    let script = "agents: [{ name: Probe, steps: [{ fail: no light }] }, { name: Fixer }]";
    let project = Project::new(REPAIR, script).await;
    let run = project.a2at(RUN).await.exits(1);
    for expected in ["step diagnose", "Probe", "remote.task_failed", "no light"] {
        assert!(run.stderr.contains(expected), "{expected}: {run:?}");
    }
    assert!(project.a2at("show r").await.exits(0).stdout.contains("no light"));
    assert_eq!(project.received("Fixer"), 0);
}

#[tokio::test]
async fn all_problems_come_at_once_and_nothing_is_sent() {
    let broken = REPAIR.replace("condition:", "conditon:").replace("agent: Fixer", "agent: Fixr");
    let project = Project::new(&broken, AGENTS).await;
    project.write("policy.yaml", "routes:\n  - to: repair\n    cel: 'data.fault =='\n");
    for command in [RUN, "check workflow.yaml --agents cards.json"] {
        let refused = project.a2at(&format!("{command} --policy policy.yaml")).await.exits(2);
        for expected in
            ["workflow.yaml:6:", "`condition`", "workflow.yaml:8:", "`Fixer`", "policy.yaml:3:"]
        {
            assert!(refused.stderr.contains(expected), "{expected}: {}", refused.stderr);
        }
    }
    assert_eq!(project.received("Probe"), 0);
    assert!(!project.path().join(".a2at").exists());
}

#[tokio::test]
async fn a_broken_card_is_reported_with_the_workflows_problems() {
    let project = Project::new(&REPAIR.replace("step: repair", "step: repiar"), AGENTS).await;
    project.write("cards.json", "[\n{\"name\": \"Probe\", \"capabilities\": {}}\n]");
    let refused = project.a2at(RUN).await.exits(2);
    assert!(refused.stderr.contains("cards.json:2:"), "{refused:?}");
    assert!(refused.stderr.contains("unknown_target"), "{refused:?}");
    assert!(!refused.stderr.contains("unknown_agent"), "{refused:?}");
}

#[tokio::test]
async fn check_refuses_the_cards_that_run_refuses() {
    let project = Project::new(REPAIR, AGENTS).await;
    let missing = project.a2at("check workflow.yaml --credentials missing.yaml").await.exits(2);
    assert!(missing.stderr.contains("missing.yaml"), "{missing:?}");
    for (binding, url, cause) in [
        ("JSON RPC.", "http://127.0.0.1:1", "not a known binding"),
        ("JSONRPC", "127.0.0.1:1/a2a", "URL"),
    ] {
        let interfaces = serde_json::json!([{ "protocolBinding": binding, "url": url }]);
        let card = |name| serde_json::json!({ "name": name, "supportedInterfaces": interfaces });
        project.write("cards.json", serde_json::json!([card("Probe"), card("Fixer")]).to_string());
        for command in [RUN, "check workflow.yaml --agents cards.json"] {
            let refused = project.a2at(command).await.exits(2);
            assert!(
                refused.stderr.contains("Probe") && refused.stderr.contains(cause),
                "{refused:?}"
            );
        }
    }
}

#[tokio::test]
async fn check_finds_conditions_that_the_policy_does_not_cover() {
    let project = Project::new(REPAIR, AGENTS).await;
    project.write("policy.yaml", "routes: []");
    let problems =
        project.a2at("check workflow.yaml --policy policy.yaml --json").await.json_lines();
    assert_eq!(problems[0]["code"], "uncovered_condition");
    project.write("policy.yaml", ALLOW);
    let clean = project.a2at("check workflow.yaml --policy policy.yaml").await.exits(0);
    assert_eq!((&*clean.stdout, &*clean.stderr), ("workflow.yaml: ok\n", ""));
}

#[tokio::test]
async fn files_saved_on_windows_run_like_clean_ones() {
    let project = Project::new(REPAIR, AGENTS).await;
    let utf16 = |text: &str| {
        let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))
    };
    project.write("workflow.yaml", utf16(REPAIR));
    project
        .write("policy.yaml", utf16("routes:\n- condition: 诊断出网络侧故障\n  decide: Allow\n"));
    project.a2at(&format!("{RUN} --policy policy.yaml")).await.exits(0);
    assert_eq!(project.received("Fixer"), 1);
}

#[tokio::test]
async fn an_agent_is_found_by_its_url() {
    let workflow = "steps: [{ name: a, subtasks: [{ agent: Probe, description: Look }] }]";
    let project = Project::new(workflow, AGENTS).await;
    let run = project.a2at(&format!("run workflow.yaml --agents {}", project.agents.url())).await;
    assert!(run.exits(0).stdout.contains(r#"{"fault":true,"dBm":-31.50}"#));
}

#[tokio::test]
async fn a_timeout_cancels_the_remote_task() {
    let script =
        "agents: [{ name: Probe, steps: [{ progress: busy }, { hold: never }] }, { name: Fixer }]";
    let project = Project::new(REPAIR, script).await;
    let run = project.a2at(&format!("{RUN} --timeout 2")).await.exits(1);
    assert!(run.stderr.contains("workflow.timeout"), "{run:?}");
    assert_eq!(project.agents.cancels("Probe").len(), 1);
}

#[tokio::test]
async fn others_text_cannot_command_the_terminal() {
    let workflow = r#"{ name: "w\e[2J", steps: [{ name: "a\e]0;x\a", subtasks: [{ agent: Probe, description: "d\x9b" }] }] }"#;
    let script = r#"agents: [{ name: Probe, steps: [{ artifact: "\e[31mred\x9b\u202e" }] }]"#;
    let project = Project::new(workflow, script).await;
    for command in
        [RUN, "show r", "show r --json", "show r --events", "runs", "graph workflow.yaml"]
    {
        let shown = project.a2at(command).await.exits(0);
        let text = shown.stdout + &shown.stderr;
        assert!(!text.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{command}: {text:?}");
    }
}

#[tokio::test]
async fn completions_name_the_commands() {
    let script = Finished::of(&mut a2at(Path::new("."), &["completions", "bash"])).await.exits(0);
    assert!(script.stdout.contains("--retry-failed"));
}

#[tokio::test]
async fn a_policy_repeats_a_task_only_if_it_is_declared_safe() {
    let flaky = "Probe, rules: [{ times: 2, steps: [{ fail: busy }] }], steps";
    for (safe, exit, sent) in [(false, 1, 1), (true, 0, 3)] {
        let project = Project::new(REPAIR, &AGENTS.replace("Probe, steps", flaky)).await;
        let retry = format!("{{ backoff: 1ms, safe_to_repeat: {safe} }}");
        project
            .write("policy.yaml", format!("{ALLOW}\ntasks: [{{ agent: Probe, retry: {retry} }}]"));
        project.a2at(&format!("{RUN} --policy policy.yaml")).await.exits(exit);
        assert_eq!(project.received("Probe"), sent);
    }
}

#[tokio::test]
async fn a_policys_timeout_fails_its_task_alone() {
    let project = Project::new(REPAIR, &AGENTS.replace("artifact: Repaired", "hold: never")).await;
    project.write("policy.yaml", format!("{ALLOW}\ntasks: [{{ step: repair, timeout: 2s }}]"));
    let failed = project.a2at(&format!("{RUN} --policy policy.yaml")).await.exits(1);
    assert!(
        failed.stderr.contains("step repair") && failed.stderr.contains("within 2s"),
        "{failed:?}"
    );
}

#[tokio::test]
async fn a_policys_cap_sends_one_task_at_a_time() {
    let tasks = ["a", "b", "c"].map(|it| format!("{{ agent: Fixer, description: {it} }}"));
    let workflow = format!("steps: [{{ name: all, subtasks: [{}] }}]", tasks.join(", "));
    let project = Project::new(&workflow, AGENTS).await;
    project.write("policy.yaml", "agents: { Fixer: { max_concurrent: 1 } }");
    let run = project.a2at(&format!("{RUN} --policy policy.yaml --json")).await.exits(0);
    let mut traffic = Vec::from_iter(run.json_lines().iter().map(|event| event["type"].clone()));
    traffic.retain(|name| name == "agent_request" || name == "agent_response");
    assert_eq!(traffic, ["agent_request", "agent_response"].repeat(3));
}

#[tokio::test]
async fn a_reader_that_has_left_causes_no_complaint() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = a2at(Path::new("."), &["completions", "bash"]);
    let process = command.stdout(writer).stderr(std::process::Stdio::piped()).spawn().unwrap();
    let output = process.wait_with_output().await.unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(1), &b""[..]));
}
