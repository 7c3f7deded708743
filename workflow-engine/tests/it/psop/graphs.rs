//! The indexed form against a plain model, and at its largest.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use workflow_engine::psop::{CheckedWorkflow, MAX_STEPS, Step, StepIndex, Workflow};

#[test]
fn the_longest_chain_is_checked_and_one_step_more_is_refused() {
    let link = |at: usize| Step::new(at.to_string()).then((at + 1).to_string());
    let mut steps: Vec<_> = (0..MAX_STEPS - 1).map(link).collect();
    steps.push(Step::new((MAX_STEPS - 1).to_string()).context_from(["0"]));
    let workflow = Workflow { steps, ..Workflow::default() }.check().unwrap();
    assert_eq!(
        positions(&Vec::from_iter(workflow.window(workflow.index(MAX_STEPS - 1).unwrap()))),
        [0]
    );
    drop(workflow);

    let steps = vec![Step::default(); MAX_STEPS + 1];
    let problems = Workflow { steps, ..Workflow::default() }.check().unwrap_err();
    assert_eq!(Vec::from_iter(problems.iter().map(|problem| problem.code)), ["too_many_steps"]);
}

#[test]
fn a_flood_of_problems_is_counted() {
    let steps = (0..5_000).map(|at| Step::new(format!("step {at}")).then(format!("stop {at}")));
    let problems = Workflow { steps: steps.collect(), ..Workflow::default() }.check().unwrap_err();
    assert_eq!(problems.iter().count() + problems.omitted(), 5_000);
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn windows_hold_the_ancestors_nearest_first(edges in dags()) {
        let workflow = build(&edges, |_| vec!["*".into()]).check().unwrap();
        for step in workflow.indices() {
            prop_assert_eq!(positions(workflow.predecessors(step)), parents(&edges, step.get()));
            prop_assert_eq!(positions(&Vec::from_iter(workflow.window(step))), ancestors(&edges, step.get()));
            let mut ancestors = ancestors(&edges, step.get());
            ancestors.sort_unstable();
            let seen = workflow.indices().filter(|other| workflow.sees(step, *other));
            prop_assert_eq!(positions(&Vec::from_iter(seen)), ancestors);
        }
    }

    #[test]
    fn every_ancestor_may_be_named_and_no_other_step(edges in dags(), pick in any::<usize>()) {
        let named = |step| Vec::from_iter(ancestors(&edges, step).iter().map(usize::to_string));
        let checked: CheckedWorkflow = build(&edges, named).check().unwrap();
        let last = checked.index(SIZE - 1).unwrap();
        prop_assert_eq!(positions(&Vec::from_iter(checked.window(last))), ancestors(&edges, SIZE - 1));

        let strangers = |step: usize| {
            let ancestors = ancestors(&edges, step);
            (0..SIZE).filter(move |other| !ancestors.contains(other)).map(|other| other.to_string())
        };
        let mixed = |step| named(step).into_iter().chain(strangers(step).skip(pick % 7)).collect();
        let problems = build(&edges, mixed).check().unwrap_err();
        let expected: usize = (0..SIZE).map(|step| strangers(step).skip(pick % 7).count()).sum();
        prop_assert!(problems.iter().all(|problem| problem.code == "context_not_ancestor"));
        prop_assert_eq!(problems.iter().count() + problems.omitted(), expected);
    }
}

/// More than the 64 sources that one sweep takes.
const SIZE: usize = 90;

/// Edges that go forward in an order other than the written one.
fn dags() -> impl Strategy<Value = Vec<(usize, usize)>> {
    let order = Just(Vec::from_iter(0..SIZE)).prop_shuffle();
    (order, prop::collection::btree_set((0..SIZE, 1..9_usize), 0..220)).prop_map(|(order, hops)| {
        let edge = |(from, hop): (usize, usize)| Some((order[from], *order.get(from + hop)?));
        hops.into_iter().filter_map(edge).collect()
    })
}

fn build(edges: &[(usize, usize)], context: impl Fn(usize) -> Vec<String>) -> Workflow {
    let step = |at: usize| {
        let targets = edges.iter().filter(|(from, _)| *from == at);
        let step = Step::new(at.to_string()).context_from(context(at));
        targets.fold(step, |step, (_, to)| step.then(to.to_string()))
    };
    (0..SIZE).map(step).fold(Workflow::default(), Workflow::step)
}

fn parents(edges: &[(usize, usize)], step: usize) -> Vec<usize> {
    let mut parents = Vec::from_iter(edges.iter().filter(|edge| edge.1 == step).map(|edge| edge.0));
    parents.sort_unstable();
    parents
}

fn ancestors(edges: &[(usize, usize)], step: usize) -> Vec<usize> {
    let (mut found, mut queue) = (Vec::new(), VecDeque::from(parents(edges, step)));
    while let Some(next) = queue.pop_front() {
        if !found.contains(&next) {
            found.push(next);
            queue.extend(parents(edges, next));
        }
    }
    found
}

fn positions(steps: &[StepIndex]) -> Vec<usize> {
    steps.iter().map(|step| step.get()).collect()
}
