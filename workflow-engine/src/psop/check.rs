//! The rules that a workflow must keep.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use a2a_files::{Segment, path};

use super::checked::Index;
use super::graph::{Cycle, Lists, Walk};
use super::{
    ALL_ANCESTORS, CheckedWorkflow, MAX_STEPS, Problem, Problems, Step, StepIndex, Subtask,
    TERMINAL_TARGETS, TaskInput, Workflow, is_blank,
};

pub(super) fn check(workflow: Workflow) -> Result<CheckedWorkflow, Problems> {
    if workflow.steps.len() > MAX_STEPS {
        return Err(too_many_steps().into());
    }
    let index = Checker::new(&workflow.steps).run()?;
    Ok(CheckedWorkflow::new(workflow, index))
}

pub(super) fn too_many_steps() -> Problem {
    Problem::new("too_many_steps", format!("the workflow has more than {MAX_STEPS} steps"))
        .with_fix("split it into several workflows")
}

struct Checker<'a> {
    steps: &'a [Step],
    /// The position of each name. The terminal targets come after the steps.
    positions: HashMap<&'a str, usize>,
    /// For each target, the last step that was seen to list it.
    listed_by: Vec<Option<usize>>,
    /// Each name in a `context_from`: its step, its place in the list, and the step it names.
    sources: Vec<(usize, usize, usize)>,
    problems: Problems,
}

impl<'a> Checker<'a> {
    fn new(steps: &'a [Step]) -> Self {
        let targets = steps.len() + TERMINAL_TARGETS.len();
        let mut positions = HashMap::with_capacity(targets);
        positions.extend(TERMINAL_TARGETS.into_iter().zip(steps.len()..));
        let (listed_by, problems) = (vec![None; targets], Problems::new());
        Self { steps, positions, listed_by, sources: Vec::new(), problems }
    }

    fn run(mut self) -> Result<Index, Problems> {
        (0..self.steps.len()).for_each(|step| self.name(step));
        let (mut targets, mut sources) = (Lists::new(), Lists::new());
        for (index, step) in self.steps.iter().enumerate() {
            for (place, subtask) in step.subtasks.iter().enumerate() {
                self.subtask(subtask, |key| path!["steps", index, "subtasks", place, key]);
            }
            let edges = step.next.iter().enumerate();
            targets.push(edges.map(|(place, edge)| self.target(index, place, &edge.step)));
            let names = step.context_from.as_deref().filter(|names| *names != [ALL_ANCESTORS]);
            let names = names.unwrap_or_default().iter().enumerate();
            sources.push(names.filter_map(|(place, name)| self.source(index, place, name)));
        }
        let index = Index { predecessors: targets.reversed(), targets, sources };
        self.graph(&index);
        self.problems.or(index)
    }

    fn name(&mut self, step: usize) {
        let name = self.steps[step].name.as_str();
        let problem = match self.positions.entry(name) {
            _ if is_blank(name) => {
                Problem::new("blank_name", "the step has no name").with_fix("give it a `name`")
            }
            Entry::Vacant(entry) => {
                entry.insert(step);
                return;
            }
            Entry::Occupied(entry) if *entry.get() >= self.steps.len() => {
                Problem::new("reserved_name", format!("`{name}` means the end of a branch"))
                    .with_fix("rename the step")
            }
            Entry::Occupied(_) => {
                Problem::new("duplicate_name", format!("an earlier step is named `{name}`"))
                    .with_fix("rename one of the two")
            }
        };
        self.problems.push_with(|| problem.at(path!["steps", step, "name"]));
    }

    fn subtask(&mut self, subtask: &Subtask, path: impl Fn(&str) -> Vec<Segment>) {
        let mut report = |code, key, message: &str, fix: &str| {
            self.problems.push_with(|| Problem::new(code, message).with_fix(fix).at(path(key)));
        };
        if is_blank(&subtask.agent) {
            let fix = "set `agent` to the name on an agent's card, or any name for a local task";
            report("blank_agent", "agent", "the task names no agent", fix);
        }
        let is_usable = match &subtask.input {
            Some(TaskInput::Text(text)) => !is_blank(text),
            Some(TaskInput::Data(data)) => !data.is_null(),
            None => true,
        };
        if !is_usable {
            let message = "an input needs exactly one of `text` and `data`, with a value";
            report("bad_input", "input", message, "keep one of the two, or remove `input`");
        }
        if subtask.input.is_none() && is_blank(&subtask.description) {
            let fix = "give it a `description` or an `input`";
            report("blank_task", "description", "the task does not say what to do", fix);
        }
    }

    fn target(&mut self, from: usize, place: usize, name: &str) -> Option<StepIndex> {
        let path = || path!["steps", from, "next", place, "step"];
        let target = self.positions.get(name).copied();
        match target {
            None if is_blank(name) => self.problems.push_with(|| {
                let problem = Problem::new("blank_target", "the edge leads nowhere").at(path());
                problem.with_fix("set `step` to a step's name, or to `end`")
            }),
            None => self.problems.push_with(|| {
                let known = neighbours(self.steps, from).chain(["end"]);
                no_such_step("unknown_target", name).suggesting(name, known).at(path())
            }),
            Some(target) if self.listed_by[target] == Some(from) => self.problems.push_with(|| {
                let message = format!("the step already has an edge to `{name}`");
                let fix = "keep one edge, and join the conditions with \"or\"";
                Problem::new("duplicate_target", message).with_fix(fix).at(path())
            }),
            Some(target) => self.listed_by[target] = Some(from),
        }
        target.filter(|&target| target < self.steps.len()).map(StepIndex::new)
    }

    fn source(&mut self, step: usize, place: usize, name: &str) -> Option<StepIndex> {
        let path = || path!["steps", step, "context_from", place];
        match self.positions.get(name) {
            _ if name == ALL_ANCESTORS => self.problems.push_with(|| {
                Problem::new("context_star_mixed", "`*` already stands for every ancestor")
                    .with_fix("keep either `*` or the names")
                    .at(path())
            }),
            Some(&source) if source < self.steps.len() => {
                self.sources.push((step, place, source));
                return Some(StepIndex::new(source));
            }
            _ => self.problems.push_with(|| {
                let known = neighbours(self.steps, step);
                no_such_step("context_unknown", name).suggesting(name, known).at(path())
            }),
        }
        None
    }

    fn graph(&mut self, index: &Index) {
        let steps = self.steps;
        let walk = Walk::new(index, |cycle| self.problems.push_with(|| in_cycle(steps, &cycle)));
        let pairs = self.sources.iter().map(|&(step, _, source)| (source, step));
        for unrelated in walk.unreachable(pairs) {
            let (step, place, source) = self.sources[unrelated];
            let (name, source) = (&steps[step].name, &steps[source].name);
            self.problems.push_with(|| {
                let message = format!("no edges lead from `{source}` to `{name}`");
                Problem::new("context_not_ancestor", message)
                    .with_fix("name only steps that come before this one, or add the edge")
                    .at(path!["steps", step, "context_from", place])
            });
        }
    }
}

fn no_such_step(code: &'static str, name: &str) -> Problem {
    Problem::new(code, format!("no step is named `{name}`"))
        .with_fix("add the step or fix the name")
}

/// The other names around a step. Searching a huge workflow whole for each typo would be slow.
fn neighbours(steps: &[Step], step: usize) -> impl Iterator<Item = &str> {
    let around = step.saturating_sub(2_000)..steps.len().min(step + 2_000);
    around.filter(move |&index| index != step).map(|index| steps[index].name.as_str())
}

fn in_cycle(steps: &[Step], cycle: &Cycle<'_>) -> Problem {
    let name = |step: &usize| steps[*step].name.as_str();
    let mut names: Vec<_> = cycle.steps.iter().take(8).map(name).collect();
    names.extend((cycle.steps.len() > 8).then_some("..."));
    names.extend(cycle.steps.first().map(name));
    Problem::new("cycle", format!("this edge closes a cycle: {}", names.join(" -> ")))
        .with_fix("remove an edge: a step runs at most once")
        .at(path!["steps", cycle.last_step, "next", cycle.last_edge, "step"])
}
