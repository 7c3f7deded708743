//! The order in which a memory store lists its tasks.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::ops::Bound;

use a2a_spec::{TaskId, TaskState};

use super::entry::View;
use crate::store::{Owner, Position, Query};

/// Each owner's tasks by state and position, so that a page and its total need no scan.
#[derive(Default)]
pub(super) struct Index {
    owners: HashMap<Owner, Vec<(TaskState, Ranking)>>,
    hasher: RandomState,
}

/// The value is the hash of the task's context id. Scanning these is quick, where an index of
/// contexts would cost every write a cache miss and every task more memory.
type Ranking = BTreeMap<Position, u64>;

impl Index {
    pub(super) fn add(&mut self, owner: &Owner, task: &View<'_>) {
        let rankings = self.owners.entry(owner.clone()).or_default();
        let known = rankings.iter().position(|(state, _)| *state == task.state());
        let at = known.unwrap_or_else(|| {
            rankings.push((task.state(), Ranking::new()));
            rankings.len() - 1
        });
        rankings[at].1.insert(task.position(), self.hasher.hash_one(task.context_id));
    }

    pub(super) fn remove(&mut self, owner: &Owner, task: &View<'_>) {
        let Some(rankings) = self.owners.get_mut(owner) else { return };
        if let Some((_, ranking)) = rankings.iter_mut().find(|it| it.0 == task.state()) {
            ranking.remove(&task.position());
        }
        if rankings.iter().all(|(_, ranking)| ranking.is_empty()) {
            self.owners.remove(owner);
        }
    }

    /// The tasks of the page and the one after it, and how many match in all.
    pub(super) fn search(&self, query: &Query) -> (Vec<&TaskId>, usize) {
        let context = query.context_id.as_ref().map(|id| self.hasher.hash_one(id));
        let in_context = |(_, hash): &(&Position, &u64)| context.is_none_or(|it| it == **hash);
        let oldest = Position { micros: query.since, id: TaskId::default() };
        let before = query.before.as_ref().map_or(Bound::Unbounded, Bound::Excluded);
        let (mut page, mut total, most) = (Vec::new(), 0, query.limit.saturating_add(1));
        for (state, ranking) in self.owners.get(&query.owner).into_iter().flatten() {
            if query.state.is_some_and(|wanted| wanted != *state) {
                continue;
            }
            total += match (context, query.since) {
                (None, i64::MIN) => ranking.len(),
                _ => ranking.range(&oldest..).filter(in_context).count(),
            };
            let newest_first = ranking.range((Bound::Unbounded, before)).rev();
            let recent = newest_first.take_while(|(position, _)| position.micros >= query.since);
            page.extend(recent.filter(in_context).map(|(position, _)| position).take(most));
        }
        page.sort_unstable_by(|left, right| right.cmp(left));
        (page.into_iter().take(most).map(|position| &position.id).collect(), total)
    }
}
