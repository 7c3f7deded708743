//! Stored runs: parking, answering, resuming, cancelling, and being killed.

mod stored;

use std::collections::HashSet;
use std::process::Stdio;
use std::time::Duration;

use futures_util::future::join_all;
use rustix::process::Signal;

use crate::project::{AGENTS, ALLOW, Project, REPAIR, RUN};
use crate::support::{Finished, Running, a2at};

#[tokio::test]
async fn a_parked_run_is_finished_by_an_answer_from_another_folder() {
    let project = Project::new(REPAIR, AGENTS).await;
    let parked = project.a2at(RUN).await.exits(3);
    assert!(parked.stderr.contains("a2at answer r --question 1 (--allow | --deny)"), "{parked:?}");
    assert_eq!(project.a2at("runs --json").await.json_lines()[0]["status"], "parked");
    project.a2at("resume r").await.exits(3);
    project.a2at("answer r").await.exits(2);
    project.a2at("answer r --accept").await.exits(2);
    assert_eq!(project.received("Fixer"), 0);

    for pinned in ["workflow.yaml", "cards.json"] {
        std::fs::remove_file(project.path().join(pinned)).unwrap();
    }
    let (elsewhere, state) = (tempfile::tempdir().unwrap(), project.path().join(".a2at"));
    let answer =
        ["answer", "r", "--allow", "--reason", "change 88", "--state", state.to_str().unwrap()];
    let finished = Finished::of(&mut a2at(elsewhere.path(), &answer)).await.exits(0);
    assert!(finished.stdout.contains("Repaired"));
    assert_eq!((project.received("Probe"), project.received("Fixer")), (1, 1));

    let shown = project.a2at("show r").await.exits(0).stdout;
    let remote_id = project.view("r").await["steps"][0]["tasks"][0]["remoteTaskId"].take();
    assert!(shown.contains("change 88") && shown.contains(remote_id.as_str().unwrap()), "{shown}");
    project.a2at("answer r --deny").await.exits(2);
    project.a2at(RUN).await.exits(2);
    assert_eq!((project.received("Probe"), project.received("Fixer")), (1, 1));
}

#[tokio::test]
async fn a_denied_edge_sends_nothing() {
    let project = Project::new(REPAIR, AGENTS).await;
    project.a2at(RUN).await.exits(3);
    project.a2at("answer r --deny").await.exits(0);
    assert_eq!(project.received("Fixer"), 0);
}

#[tokio::test]
async fn without_a_journal_a_question_that_nobody_can_answer_fails_the_run() {
    let project = Project::new(REPAIR, AGENTS).await;
    project.a2at(&format!("{RUN} --no-journal")).await.exits(1);
    assert_eq!(project.received("Fixer"), 0);
}

#[tokio::test]
async fn a_mock_agents_proposal_is_answered_by_a_later_process() {
    let project = Project::new(REPAIR, AGENTS).await;
    project.a2at("init example").await.exits(0);
    let run = "run example/workflow.yaml --mock example/agents.yaml --run-id r";
    assert!(project.a2at(run).await.exits(3).stderr.contains("needs: Access port"));
    let mut answer = project.command("answer r --accept --set");
    let routed = Finished::of(answer.arg("Access port=W-7")).await.exits(3);
    assert!(routed.stderr.contains("The network is at fault"), "{routed:?}");
    assert!(project.a2at("show r").await.stdout.contains("W-7"));
    project.a2at("answer r --deny").await.exits(2);
    project.a2at("cancel r").await.exits(0);
    assert_eq!(project.path().join(".a2at/mock").read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn retry_failed_repeats_only_what_failed() {
    let flaky = "rules: [{ times: 1, steps: [{ fail: busy }] }], steps";
    let project =
        Project::new(REPAIR, &AGENTS.replace("Fixer, steps", &format!("Fixer, {flaky}"))).await;
    project.write("policy.yaml", ALLOW);
    project.a2at(&format!("{RUN} --policy policy.yaml")).await.exits(1);
    project.a2at("resume r").await.exits(1);
    assert_eq!(project.received("Fixer"), 1);
    project.a2at("resume r --retry-failed").await.exits(0);
    assert_eq!((project.received("Probe"), project.received("Fixer")), (1, 2));
}

#[tokio::test]
async fn ctrl_c_cancels_the_remote_task() {
    let (project, run) = mid_repair().await;
    assert_eq!(run.stop(Signal::INT).await, Some(130));
    assert_eq!(project.agents.cancels("Fixer").len(), 1);
    assert_eq!(project.view("r").await["summary"]["status"], "cancelled");
}

#[tokio::test]
async fn sigterm_detaches_and_resume_attaches_again() {
    let (project, run) = mid_repair().await;
    assert!(project.a2at("resume r").await.exits(2).stderr.contains("process"));
    assert_eq!(run.stop(Signal::TERM).await, Some(130));
    project.agents.release("repair");
    assert!(project.a2at("resume r").await.exits(0).stdout.contains("Repaired"));
    assert_eq!((project.received("Fixer"), project.agents.cancels("Fixer").len()), (1, 0));
}

#[tokio::test]
async fn cancel_reaches_the_remote_task_whether_or_not_a_process_has_the_run() {
    for killed in [false, true] {
        let (project, run) = mid_repair().await;
        let _alive = if killed { run.stop(Signal::KILL).await.and(None) } else { Some(run) };
        project.a2at("cancel r").await.exits(0);
        project.agents.wait_for_cancels("Fixer", 1).await;
    }
}

#[tokio::test]
async fn prune_deletes_only_finished_runs() {
    let project = Project::new(REPAIR, AGENTS).await;
    project.a2at("run workflow.yaml --agents cards.json --run-id done").await.exits(3);
    project.a2at("answer done --deny").await.exits(0);
    project.a2at(RUN).await.exits(3);
    assert_eq!(project.a2at("prune --json").await.json_lines()[0]["pruned"], 0);
    assert_eq!(project.a2at("prune --older-than 0s --json").await.json_lines()[0]["pruned"], 1);
    let left = project.a2at("runs --json").await.json_lines();
    assert_eq!(Vec::from_iter(left.iter().map(|run| &run["id"])), ["r"]);
}

#[tokio::test]
async fn a_journal_that_cannot_be_written_stops_the_run_before_any_send() {
    let project = Project::new(REPAIR, AGENTS).await;
    let refused = project.a2at(&format!("{RUN} --state cards.json/state")).await.exits(2);
    assert!(refused.stderr.contains("cannot open the journal"), "{refused:?}");
    assert_eq!(project.received("Probe"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hundred_kills_cause_no_duplicate_and_lose_no_run() {
    let step = |at: usize| {
        let next = if at + 2 < STEPS { format!("[{{ step: s{} }}]", at + 2) } else { "[]".into() };
        format!(
            "- {{ name: s{at}, subtasks: [{{ agent: Fixer, description: task-{at}. }}], next: {next} }}\n"
        )
    };
    let workflow = format!("steps:\n{}", String::from_iter((0..STEPS).map(step)));
    let script = "agents: [{ name: Fixer, steps: [{ progress: busy }, { delay: 5ms }, { artifact: done }] }]";
    join_all((0..2).map(async |seed| {
        let (mut random, mut kills) = (fastrand::Rng::with_seed(seed), 0);
        while kills < 50 {
            let project = Project::new(&workflow, script).await;
            kills += finish_despite_kills(&project, &mut random).await;
            let sent = Vec::from_iter(
                project.agents.messages("Fixer").iter().map(a2a_spec::Message::text),
            );
            assert_eq!(
                (sent.len(), HashSet::<_>::from_iter(&sent).len()),
                (STEPS, STEPS),
                "{sent:?}"
            );
            assert_eq!(project.view("r").await["summary"]["status"], "succeeded");
        }
    }))
    .await;
}

/// Returns how many processes were killed before one saw the run to its end.
async fn finish_despite_kills(project: &Project, random: &mut fastrand::Rng) -> usize {
    let (mut command, mut kills) = (RUN.to_owned(), 0);
    loop {
        let mut process = project.command(&format!("{command} --json"));
        let mut process = Running::start(process.stderr(Stdio::null()));
        // Counting events spreads the kills over the run, however slow the machine is.
        process.skip_lines(random.usize(1..25)).await;
        tokio::time::sleep(Duration::from_micros(random.u64(..3000))).await;
        command = match process.stop(Signal::KILL).await {
            Some(0) => return kills,
            None => {
                kills += 1;
                "resume r".to_owned()
            }
            // In doubt. Like an operator, the test may resend only what the agent never got.
            Some(3) => {
                let question = project.view("r").await["questions"][0].take();
                let lost = question["subject"]["inDoubt"]["message"]["messageId"]
                    .as_str()
                    .expect("a send in doubt");
                let arrived =
                    project.agents.messages("Fixer").iter().any(|it| it.message_id == lost);
                let choice = if arrived { "--look-again" } else { "--resend" };
                format!("answer r --question {} {choice}", question["id"])
            }
            Some(code) => panic!("`{command}` exited with {code}"),
        };
    }
}

/// A run whose repair has started and waits for the gate `repair`.
async fn mid_repair() -> (Project, Running) {
    let held = "{ progress: under-way }, { hold: repair }, { artifact: Repaired }";
    let project = Project::new(REPAIR, &AGENTS.replace("{ artifact: Repaired }", held)).await;
    project.write("policy.yaml", ALLOW);
    let mut run =
        Running::start(&mut project.command(&format!("{RUN} --policy policy.yaml --json")));
    while !run.line().await.contains("under-way") {}
    (project, run)
}

const STEPS: usize = 20;
