//! Ordered rules, found by what they select.

use std::collections::HashMap;

use a2a_spec::Text;

use super::expression::Expression;

/// Rules with `N` selectors each. Finding the matches does not read the rules for other names.
#[derive(Debug)]
pub(super) struct Table<const N: usize, A> {
    rules: Vec<Rule<N, A>>,
    /// The rules by their first selector that is set, and under `""` those that have none.
    by_name: HashMap<Text, Vec<usize>>,
}

#[derive(Debug)]
pub(super) struct Rule<const N: usize, A> {
    /// Its position in the file's list.
    pub(super) number: usize,
    pub(super) selectors: [Option<Text>; N],
    pub(super) when: Option<Expression>,
    /// Whether a match is never passed on to the next rule.
    pub(super) always_decides: bool,
    pub(super) action: A,
}

impl<const N: usize, A> Table<N, A> {
    /// Adds a rule. Returns the number of an earlier one that leaves it nothing to match.
    pub(super) fn push(&mut self, rule: Rule<N, A>) -> Option<usize> {
        let names = rule.selectors.each_ref().map(|name| name.as_deref().unwrap_or_default());
        let covering = self.matching(names).find(|earlier| earlier.always_decides);
        let covering = covering.map(|earlier| earlier.number);
        let first = rule.selectors.iter().flatten().next().cloned().unwrap_or_default();
        self.by_name.entry(first).or_default().push(self.rules.len());
        self.rules.push(rule);
        covering
    }

    /// The rules whose selectors all match, in order.
    pub(super) fn matching<'a>(
        &'a self,
        names: [&str; N],
    ) -> impl Iterator<Item = &'a Rule<N, A>> + use<'a, N, A> {
        let names = names.map(str::trim);
        let matches = |&index: &usize| {
            let mut pairs = self.rules[index].selectors.iter().zip(names);
            pairs.all(|(selector, name)| selector.as_ref().is_none_or(|selected| selected == name))
        };
        let candidates = names.into_iter().chain([""]).filter_map(|name| self.by_name.get(name));
        let mut found: Vec<_> = candidates.flatten().copied().filter(matches).collect();
        found.sort_unstable();
        found.dedup();
        found.into_iter().map(|index| &self.rules[index])
    }

    /// The action of the first match, in a table without guards.
    pub(super) fn first(&self, names: [&str; N]) -> Option<&A> {
        self.matching(names).next().map(|rule| &rule.action)
    }
}

impl<const N: usize, A> Default for Table<N, A> {
    fn default() -> Self {
        Self { rules: Vec::new(), by_name: HashMap::new() }
    }
}
