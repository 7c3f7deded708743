//! A served workflow, through restarts.

use a2a_spec::TaskState;
use rustix::process::Signal;
use serde_json::json;

use super::{CONVERSATION, Replica};
use crate::project::{AGENTS, ALLOW, Project, REPAIR};

const SERVE: [&str; 2] = ["--workflow=workflow.yaml", "--agents=cards.json"];

const SLOW_AGENTS: &str = "
agents:
  - { name: Probe, steps: [{ progress: Looking }, { hold: gate }, { artifact: No light }] }
  - { name: Fixer, steps: [{ artifact: Repaired }] }
";

#[tokio::test]
async fn its_question_reaches_the_caller_and_is_answered_after_a_restart() {
    let project = Project::new(REPAIR, AGENTS).await;
    let first = Replica::start(project.path(), &SERVE).await;
    let question = first.ask("Line 42 is down").await.1;
    assert!(question["answer"].as_str().unwrap().contains("诊断出网络侧故障"), "{question}");
    assert_eq!(first.tasks().await[0].status.state, TaskState::InputRequired);
    first.process.stop(Signal::KILL).await;

    let second = Replica::start(project.path(), &SERVE).await;
    let answer = second.ask("yes").await.1;
    assert_eq!(answer["success"], true);
    assert!(answer["answer"].as_str().unwrap().contains("Repaired"), "{answer}");
    assert_eq!((project.received("Probe"), project.received("Fixer")), (1, 1));
}

#[tokio::test]
async fn a_run_goes_on_after_a_kill_and_repeats_nothing() {
    let project = Project::new(REPAIR, SLOW_AGENTS).await;
    project.write("policy.yaml", ALLOW);
    let args = [SERVE[0], SERVE[1], "--policy=policy.yaml"];
    let first = Replica::start(project.path(), &args).await;
    first.begin("Line 42 is down").await;
    project.agents.wait_for_messages("Probe", 1).await;
    first.process.stop(Signal::KILL).await;
    project.agents.release("gate");

    let second = Replica::start(project.path(), &args).await;
    let task = second.task_when(|task| !task.status.state.is_active()).await;
    assert_eq!(task.status.state, TaskState::Completed, "{task:?}");
    assert_eq!((project.received("Probe"), project.received("Fixer")), (1, 1));
}

#[tokio::test]
async fn cancelling_the_conversation_cancels_the_runs_remote_task() {
    let project = Project::new(REPAIR, SLOW_AGENTS).await;
    let replica = Replica::start(project.path(), &SERVE).await;
    replica.begin("Line 42 is down").await;
    project.agents.wait_for_messages("Probe", 1).await;

    replica.post(&format!("{CONVERSATION}/cancel"), &json!({})).await;
    let cancelled = project.agents.wait_for_cancels("Probe", 1);
    tokio::time::timeout(crate::support::PATIENCE, cancelled).await.unwrap();
    assert_eq!(replica.tasks().await[0].status.state, TaskState::Canceled);
}

#[tokio::test]
async fn a_run_keeps_its_agents_when_the_server_gets_others() {
    let (project, live) = (Project::new(REPAIR, AGENTS).await, Project::new(REPAIR, AGENTS).await);
    let first = Replica::start(project.path(), &SERVE).await;
    first.ask("A rehearsal").await;
    first.process.stop(Signal::TERM).await;

    project.write("cards.json", serde_json::to_vec(&live.agents.cards()).unwrap());
    let second = Replica::start(project.path(), &SERVE).await;
    assert_eq!(second.ask("yes").await.1["success"], true);
    assert_eq!((project.received("Fixer"), live.received("Fixer")), (1, 0));
    second.ask("Line 42 is down").await;
    assert_eq!((project.received("Probe"), live.received("Probe")), (1, 1));
}

#[tokio::test]
async fn a_question_of_the_services_mock_agents_is_answered_only_there() {
    let project = Project::new(REPAIR, AGENTS).await;
    project.write("policy.yaml", ALLOW);
    let proposal = "{ propose: { information: { items: [{ name: Port }] } } }, { artifact";
    project.write("mock.yaml", AGENTS.replace("{ artifact", proposal));
    let args = [SERVE[0], "--mock=mock.yaml", "--policy=policy.yaml"];
    let replica = Replica::start(project.path(), &args).await;
    replica.ask("Line 42 is down").await;
    let run = format!("task-{}", replica.tasks().await[0].id);

    for command in [format!("answer {run} --accept --set Port=7"), format!("resume {run}")] {
        let refused = project.a2at(&command).await.exits(2);
        assert!(refused.stderr.contains("answer in its console"), "{}", refused.stderr);
    }
    let question = format!("/api/runs/{run}/questions/1");
    let accept = |port| json!({ "choice": "accept", "values": { "Port": port } });
    let mut console = Replica::of(&mut project.command("console --listen 127.0.0.1:0")).await;
    console.url.pop();
    let (status, refusal) = console.post(&question, &accept("6")).await;
    assert_eq!((status, &refusal["code"]), (409, &json!("refused")), "{refusal}");

    assert_eq!(replica.post(&format!("/console{question}"), &accept("7")).await.0, 204);
    let answer = replica.ask("And?").await.1;
    assert!(answer["answer"].as_str().unwrap().contains("Repaired"), "{answer}");
}
