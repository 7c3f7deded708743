//! The scheduler against a simple model, over random graphs, outcomes and finishing orders.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use a2a_spec::{
    Artifact, Part, StreamResponse, Task, TaskArtifactUpdateEvent, TaskState, TaskStatus,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use workflow_engine::machine::{
    Action, AgentCall, AgentOperation, Callback, Fact, Limits, Plan, Report, Scheduler, Ticket,
    Work,
};
use workflow_engine::psop::{CheckedWorkflow, Step, StepType, Subtask};
use workflow_engine::{
    Callbacks, Command, Event, Failure, MessageContent, Moment, RouteDecision, TaskResult,
};

use crate::grammar;
use crate::support::{as_json, remote, workflow};

/// A step whose edges lead that many places further on, and what each of its jobs answers.
#[derive(Clone, Debug)]
struct Node {
    step_type: StepType,
    tasks: Vec<bool>,
    edges: BTreeMap<usize, &'static str>,
}

fn graphs() -> impl Strategy<Value = Vec<Node>> {
    let types = [StepType::AllSuccess, StepType::AnySuccess, StepType::SelfLoop];
    let condition =
        prop_oneof![8 => Just(""), 5 => Just("yes"), 6 => Just("no"), 1 => Just("error")];
    let node = (
        prop::sample::select(types.to_vec()),
        vec(prop::bool::weighted(0.93), 0..4),
        prop::collection::btree_map(1..5_usize, condition, 0..4),
    );
    vec(node.prop_map(|(step_type, tasks, edges)| Node { step_type, tasks, edges }), 0..12)
}

fn build(graph: &[Node]) -> CheckedWorkflow {
    let step = |(at, node): (usize, &Node)| {
        let tasks = node.tasks.iter().map(|succeeds| Subtask::new("agent", succeeds.to_string()));
        let step = Step {
            step_type: node.step_type,
            subtasks: tasks.collect(),
            ..Step::new(at.to_string())
        };
        let edges = node.edges.iter().filter(|(hop, _)| at + *hop < graph.len());
        edges.fold(step, |step, (hop, condition)| step.then_if((at + hop).to_string(), *condition))
    };
    // Backwards, so that the document's order is no help.
    workflow(graph.iter().enumerate().rev().map(step))
}

/// The steps that would run if a failure stopped only its own successors, and whether none fails.
fn model(graph: &[Node]) -> (BTreeSet<String>, bool) {
    let (mut has_parent, mut is_allowed) = (vec![false; graph.len()], vec![false; graph.len()]);
    let (mut ran, mut success) = (BTreeSet::new(), true);
    for (at, node) in graph.iter().enumerate() {
        let edges = || node.edges.iter().filter(|(hop, _)| at + *hop < graph.len());
        let runs = !has_parent[at] || is_allowed[at];
        let wins = node.step_type == StepType::AnySuccess && node.tasks.contains(&true);
        let routes =
            (wins || !node.tasks.contains(&false)) && edges().all(|(_, it)| *it != "error");
        ran.extend(runs.then(|| at.to_string()));
        success &= !runs || routes;
        for (hop, condition) in edges() {
            has_parent[at + hop] = true;
            is_allowed[at + hop] |= runs && routes && *condition != "no";
        }
    }
    (ran, success)
}

/// A driver that answers the open work in a chosen order.
struct Bench {
    scheduler: Scheduler,
    /// By job, the reports still to come, last first.
    open: BTreeMap<usize, (Ticket, Vec<Report>)>,
    events: Vec<Event>,
}

impl Bench {
    fn start(plan: Plan, events: bool) -> Self {
        let scheduler = Scheduler::start(plan, Moment(0), events);
        let mut bench = Self { scheduler, open: BTreeMap::new(), events: Vec::new() };
        bench.drain();
        bench
    }

    fn apply(&mut self, fact: Fact) {
        self.scheduler.apply(Moment(0), fact).expect("the fact is current");
        self.drain();
    }

    fn drain(&mut self) {
        self.events.extend(iter::from_fn(|| self.scheduler.poll_event()));
        while let Some(action) = self.scheduler.poll_action() {
            match action {
                Action::Start { ticket, work, .. } => {
                    self.open.insert(ticket.job, (ticket, reports(work)));
                }
                Action::Stop { job } => drop(self.open.remove(&job)),
                Action::Hurry { .. } => {}
            }
        }
    }

    fn report(&mut self, choice: usize) {
        let at = choice % self.open.len();
        let (ticket, reports) = self.open.values_mut().nth(at).expect("it is in range");
        let fact = Fact::Report(*ticket, reports.pop().expect("work ends with its last report"));
        self.apply(fact);
    }
}

fn reports(work: Work) -> Vec<Report> {
    vec![match work {
        Work::Callback(Callback::Task(it)) => Report::Content(MessageContent::text(it.instruction)),
        Work::Callback(Callback::SelfTask(it)) => Report::Result(TaskResult {
            success: it.instruction == "true",
            ..TaskResult::default()
        }),
        Work::Callback(Callback::Route(edge)) => match &*edge.condition {
            "error" => Report::Failed(Failure::execution("no answer")),
            condition => {
                Report::Decision(RouteDecision { allowed: condition == "yes", reason: "".into() })
            }
        },
        Work::Clear { .. } => Report::Cleared,
        Work::Agent(AgentCall { operation: AgentOperation::Cancel, .. }) => Report::Cleaned(None),
        Work::Agent(AgentCall {
            operation: AgentOperation::Send { message, .. },
            context_id,
            ..
        }) => {
            let item = |state| {
                let (status, context_id) = (TaskStatus::now(state), context_id.clone());
                let task = Task { id: "t".into(), context_id, status, ..Task::default() };
                Report::Item(Box::new(StreamResponse::Task(task)))
            };
            let end =
                if message.text() == "true" { TaskState::Completed } else { TaskState::Failed };
            return vec![Report::Ended, item(end), item(TaskState::Working)];
        }
        other => panic!("nothing leads to {other:?}"),
    }]
}

fn play(plan: &Plan, order: &[usize], cancel_at: Option<usize>) -> Bench {
    let mut bench = Bench::start(plan.clone(), true);
    for (turn, choice) in order.iter().cycle().take(1000).enumerate() {
        match bench.scheduler.result() {
            Some(_) => return bench,
            None if cancel_at == Some(turn) => bench.apply(Fact::Command(Command::Cancel)),
            None => bench.report(*choice),
        }
    }
    panic!("the run does not end");
}

#[test]
fn an_endless_response_is_cut_off_and_its_task_cancelled() {
    let plan = Plan::new(workflow([remote("a", "agent")]), &Callbacks::new(), Limits::default());
    let mut bench = Bench::start(plan, false);
    bench.report(0);
    bench.report(0);
    let ticket = bench.open[&0].0;
    let artifact = Artifact::with_id("a", [Part::text("x".repeat(1 << 20))]);
    let chunk = TaskArtifactUpdateEvent { task_id: "t".into(), artifact, ..Default::default() };
    for _ in 0..256 {
        assert_eq!(bench.open[&0].0, ticket, "the send goes on until the last MiB");
        let item = Box::new(StreamResponse::ArtifactUpdate(chunk.clone()));
        bench.apply(Fact::Report(ticket, Report::Item(item)));
    }
    assert!(matches!(bench.open[&0].1[..], [Report::Cleaned(_)]));
    bench.report(0);
    let result = bench.scheduler.result().unwrap();
    assert_eq!(result.history[0].error, "the agent sent more than 256 MiB for one task");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn runs_match_the_model(
        graph in graphs(),
        order in vec(0..100_usize, 1..30),
        cancel_at in prop::option::weighted(0.2, 0..40_usize),
    ) {
        let plan = Plan::new(build(&graph), &Callbacks::new(), Limits::default());
        let bench = play(&plan, &order, cancel_at);
        let events = as_json(&bench.events);
        prop_assert_eq!(grammar::check(&plan.workflow, &events), Ok(()));
        prop_assert!(bench.open.is_empty());

        let started = events.iter().filter(|event| event["type"] == "step_start");
        let ran = BTreeSet::from_iter(started.filter_map(|it| Some(it["data"]["step"].as_str()?.to_owned())));
        let (may_run, success) = model(&graph);
        let result = bench.scheduler.result().expect("it ended");
        prop_assert_eq!(result.success, success && !result.cancelled);
        let ran_as_it_should = if result.success { ran == may_run } else { ran.is_subset(&may_run) };
        prop_assert!(ran_as_it_should, "{:?} ran, and the model has {:?}", ran, may_run);
    }
}
