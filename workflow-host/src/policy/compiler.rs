//! What compiling any rule takes: its expressions, its templates and its problems.

use a2a_files::{Kind, Node, Problem, Problems, path};
use a2a_spec::{Json, Text};
use indexmap::IndexMap;

use super::check::Selection;
use super::expression::Expression;
use super::table::{Rule, Table};
use super::template::{JsonTemplate, Template};
use super::variables::Scope;

/// Compiles one rule. What fails to compile is reported and comes back as `None`.
pub(super) struct Compiler<'a> {
    pub(super) node: Node<'a>,
    pub(super) number: usize,
    pub(super) scope: Scope,
    pub(super) problems: &'a mut Problems,
    pub(super) selections: &'a mut Vec<Selection>,
}

impl Compiler<'_> {
    /// A selector left empty would widen the rule to everything, so it is refused.
    pub(super) fn selectors<const N: usize>(
        &mut self,
        selectors: [(&'static str, Option<&str>); N],
    ) -> [Option<Text>; N] {
        for member in self.node.members() {
            let narrows =
                member.name == "when" || selectors.iter().any(|(key, _)| *key == member.name);
            let is_blank = member.value.kind() == Kind::Null
                || member.value.text().is_some_and(|text| text.trim().is_empty());
            if narrows && is_blank {
                let problem =
                    member.key.problem("blank_selector", format!("`{}` is empty", member.name));
                self.problems
                    .push(problem.with_fix("fill it in, or remove it to match everything"));
            }
        }
        let selectors = selectors.map(|(key, name)| Some((key, Text::from(name?.trim()))));
        let names = selectors.iter().flatten().cloned().collect();
        self.selections.push(Selection { list: self.scope.list(), number: self.number, names });
        selectors.map(|selector| selector.map(|(_, name)| name))
    }

    /// Refuses the keys that are given although nothing would read them.
    pub(super) fn only_with<const N: usize>(&mut self, keys: [(&str, bool, &str); N]) {
        for (key, is_read, needs) in keys {
            if !is_read && self.node.get(key).is_some() {
                let problem = Problem::new("unused_key", format!("`{key}` has no effect here"));
                self.report(key, problem.with_fix(format!("use it with {needs}, or remove it")));
            }
        }
    }

    /// Adds a rule that has no guard.
    pub(super) fn add<const N: usize, A>(
        &mut self,
        table: &mut Table<N, A>,
        selectors: &[Option<Text>; N],
        action: Option<A>,
    ) {
        self.add_guarded(table, selectors, None, false, action);
    }

    /// `may_pass` says that the action itself can leave a match to the next rule.
    pub(super) fn add_guarded<const N: usize, A>(
        &mut self,
        table: &mut Table<N, A>,
        selectors: &[Option<Text>; N],
        when: Option<&str>,
        may_pass: bool,
        action: Option<A>,
    ) {
        let guard = when.filter(|when| !when.trim().is_empty());
        let guard = guard.and_then(|when| self.expression("when", when));
        let Some(action) = action.filter(|_| guard.is_some() == when.is_some()) else { return };
        let (always_decides, selectors) = (guard.is_none() && !may_pass, selectors.clone());
        let rule = Rule { number: self.number, selectors, when: guard, always_decides, action };
        if let Some(earlier) = table.push(rule) {
            let message = format!("rule {} of this list always wins over this one", earlier + 1);
            let problem = self.node.problem("shadowed_rule", message);
            self.problems.append_elsewhere(problem.with_fix("put the narrower rule first").into());
        }
    }

    pub(super) fn expression(&mut self, key: &str, source: &str) -> Option<Expression> {
        self.keep(&[key], Expression::compile(source, self.scope))
    }

    pub(super) fn template(&mut self, key: &str, source: Option<&str>) -> Option<Template> {
        self.keep(&[key], Template::compile(source?, self.scope))
    }

    pub(super) fn templates(
        &mut self,
        keys: &[&str],
        sources: &IndexMap<String, String>,
    ) -> IndexMap<String, Template> {
        let compile = |(name, source): (&String, &String)| {
            let keys = [keys, &[name.as_str()]].concat();
            Some((name.clone(), self.keep(&keys, Template::compile(source, self.scope))?))
        };
        sources.iter().filter_map(compile).collect()
    }

    pub(super) fn json_template(&mut self, key: &str, json: &Json) -> Option<JsonTemplate> {
        self.keep(&[key], JsonTemplate::compile(json, self.scope))
    }

    /// Reports a problem at the value of `key`, or at the rule if it has none.
    pub(super) fn report(&mut self, key: &str, problem: Problem) {
        self.problems.append(self.node.locate(problem.at(path![key]).into()));
    }

    pub(super) fn keep<T>(&mut self, keys: &[&str], compiled: Result<T, Problems>) -> Option<T> {
        let place = || self.node.at(&Vec::from_iter(keys.iter().map(|&key| key.into())));
        compiled.map_err(|problems| self.problems.append(place().locate(problems))).ok()
    }

    /// Reports a rule that does not have exactly one of `decide` and `cel`.
    pub(super) fn undecided<T>(&mut self) -> Option<T> {
        let problem = Problem::new("no_decision", "a rule needs exactly one of `decide` and `cel`");
        self.report("cel", problem.with_fix("to use both, write the expression under `when`"));
        None
    }
}

/// Who decides in a rule's place.
#[derive(Debug)]
pub(super) enum Delegate {
    Person { question: Option<Template> },
    Model { guidance: String },
    Callbacks,
}
