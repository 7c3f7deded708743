//! Checks a policy against the workflow and the agents that it is to run with.

use std::collections::{BTreeSet, HashMap, HashSet};

use a2a_files::{Problem, Problems, near_miss, path};
use a2a_spec::{AgentCard, Text};
use a2a_t_core::Extension;
use workflow_engine::psop::{Step, StepType, Subtask, Workflow};

use super::Compiled;
use super::table::Table;
use super::tasks::{Source, names_in};

pub(super) fn check(policy: &Compiled, workflow: &Workflow, cards: &[AgentCard]) -> Problems {
    let cards = cards.iter().map(|card| (card.name.as_str(), card)).collect();
    let mut checker = Checker { policy, cards, used: HashSet::new(), problems: Problems::new() };
    for step in &workflow.steps {
        step.subtasks.iter().for_each(|subtask| checker.task(step, subtask));
        checker.edges(step);
    }
    checker.unused_rules(workflow);
    checker.limits();
    policy.document.root().locate(checker.problems)
}

struct Checker<'a> {
    policy: &'a Compiled,
    cards: HashMap<&'a str, &'a AgentCard>,
    /// The list and number of each rule that something in the workflow matches.
    used: HashSet<(&'static str, usize)>,
    problems: Problems,
}

impl Checker<'_> {
    fn task(&mut self, step: &Step, subtask: &Subtask) {
        let (rules, names) = (&self.policy.tasks, names_in(step, subtask));
        self.mark("tasks", &rules.timeouts, names);
        if step.step_type == StepType::SelfLoop {
            return self.mark("tasks", &rules.outputs, names);
        }
        self.mark("tasks", &rules.content, names);
        self.mark("tasks", &rules.negotiate, names);
        self.mark("tasks", &rules.retries, names);
        for kind in super::proposals::KINDS {
            self.mark("proposals", &self.policy.proposals.0, [names[0], names[1], names[2], kind]);
        }

        let content = rules.content.matching(names).next();
        if let Some(rule) =
            content.filter(|it| matches!(&it.action, Source::Own(own) if own.prompt.is_some()))
        {
            self.needs(subtask, Extension::Task, rule.number, "task_t");
        }
        if let Some(rule) = rules.negotiate.matching(names).next().filter(|rule| rule.action) {
            self.needs(subtask, Extension::Negotiation, rule.number, "negotiate");
        }
    }

    fn needs(&mut self, subtask: &Subtask, extension: Extension, rule: usize, key: &str) {
        let card = self.cards.get(subtask.agent.as_str());
        if card.is_some_and(|card| !extension.declared_by(card)) {
            let message = format!("the card of `{}` does not declare {extension}", subtask.agent);
            let problem =
                Problem::new("undeclared_extension", message).at(path!["tasks", rule, key]);
            let problem = problem.with_fix("narrow the rule, or declare the extension on the card");
            if !self.problems.iter().any(|known| *known == problem) {
                self.problems.push(problem);
            }
        }
    }

    fn edges(&mut self, step: &Step) {
        let rules = &self.policy.routes.0;
        for edge in step.next.iter().filter(|edge| edge.is_conditional()) {
            let (from, to, condition) =
                (step.name.as_str(), edge.step.as_str(), edge.condition.trim());
            self.mark("routes", rules, [from, to, condition]);
            let mut matching = rules.matching([from, to, condition]).peekable();
            let how = if matching.peek().is_some() {
                "only rules with `when` cover"
            } else {
                "no rule covers"
            };
            if matching.all(|rule| rule.when.is_some()) {
                let message = format!("{how} `{condition}` ({from} -> {to}), so a person is asked");
                let problem = Problem::new("uncovered_condition", message).at(path!["routes"]);
                let fix = "add a rule with this `condition`, with `decide: ask` if that is meant";
                self.problems.push(problem.with_fix(fix).warning());
            }
        }
    }

    fn mark<const N: usize, A>(
        &mut self,
        list: &'static str,
        table: &Table<N, A>,
        names: [&str; N],
    ) {
        self.used.extend(table.matching(names).map(|rule| (list, rule.number)));
    }

    /// A policy may serve several workflows, so an idle rule is only a warning. But one that
    /// nearly names something that no rule names is a slip, and may be the guard of a repair.
    fn unused_rules(&mut self, workflow: &Workflow) {
        let mut known = None;
        let selected: HashSet<_> =
            self.policy.selections.iter().flat_map(|rule| &rule.names).collect();
        for rule in &self.policy.selections {
            if self.used.contains(&(rule.list, rule.number)) {
                continue;
            }
            let known = known.get_or_insert_with(|| Names::of(workflow));
            let slip = rule.names.iter().find_map(|(key, name)| {
                let known = known.under(key).filter(|known| !known.contains(name))?;
                let unselected =
                    known.iter().filter(|known| !selected.contains(&(*key, (*known).clone())));
                let others = unselected.take(SEARCHED).filter(|known| !are_siblings(known, name));
                let meant = near_miss(name, others.map(Text::as_str))?;
                let problem =
                    Problem::new("misspelt_name", format!("the workflow has no `{name}`"));
                Some(problem.suggesting(name, [meant]).at(path![rule.list, rule.number, *key]))
            });
            self.problems.push(slip.unwrap_or_else(|| {
                let problem =
                    Problem::new("unused_rule", "nothing in the workflow is affected by this rule");
                problem.at(path![rule.list, rule.number]).warning()
            }));
        }
    }

    fn limits(&mut self) {
        let named: BTreeSet<_> = self.cards.keys().copied().collect();
        let limited = self.policy.limits.keys().map(String::as_str);
        for agent in limited.filter(|agent| !named.is_empty() && !named.contains(agent)) {
            let problem = Problem::new("unknown_agent", format!("no card is named `{agent}`"));
            let problem = problem.suggesting(agent, named.iter().copied());
            self.problems.push(problem.at(path!["agents", agent]).warning());
        }
    }
}

/// `step7` is no slip for `step1`.
fn are_siblings(a: &str, b: &str) -> bool {
    a.trim_end_matches(char::is_numeric) == b.trim_end_matches(char::is_numeric)
}

/// What one rule of the file selects by.
#[derive(Debug)]
pub(super) struct Selection {
    pub(super) list: &'static str,
    pub(super) number: usize,
    pub(super) names: Vec<(&'static str, Text)>,
}

/// Everything in a workflow that a rule can select.
struct Names {
    steps: BTreeSet<Text>,
    agents: BTreeSet<Text>,
    skills: BTreeSet<Text>,
    conditions: BTreeSet<Text>,
}

impl Names {
    fn of(workflow: &Workflow) -> Self {
        let tasks = || workflow.steps.iter().flat_map(|step| &step.subtasks);
        let edges = || workflow.steps.iter().flat_map(|step| &step.next);
        let steps =
            workflow.steps.iter().map(|step| &step.name).chain(edges().map(|edge| &edge.step));
        let trimmed = |name: &Text| Text::from(name.trim());
        Self {
            steps: steps.map(trimmed).collect(),
            agents: tasks().map(|task| trimmed(&task.agent)).collect(),
            skills: tasks().map(|task| trimmed(&task.skill)).collect(),
            conditions: edges().map(|edge| trimmed(&edge.condition)).collect(),
        }
    }

    fn under(&self, key: &str) -> Option<&BTreeSet<Text>> {
        match key {
            "step" | "from" | "to" => Some(&self.steps),
            "agent" => Some(&self.agents),
            "skill" => Some(&self.skills),
            "condition" => Some(&self.conditions),
            _ => None,
        }
    }
}

/// The most names that one slip is compared with.
const SEARCHED: usize = 5_000;
