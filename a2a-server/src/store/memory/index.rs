//! The order in which a memory store lists its tasks.

use std::collections::hash_map::Entry as Slot;
use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::ops::Bound;

use a2a_spec::{TaskId, TaskState};
use foldhash::fast;

use super::entry::View;
use crate::store::{Owner, Position, Query};

/// Each owner's tasks by context, state and position, so that a page needs no scan. Nor does its
/// total, unless it leaves out tasks for their age.
#[derive(Default)]
pub(super) struct Index {
    owners: HashMap<Owner, Shelf, fast::RandomState>,
    /// SipHash, since callers choose the ids.
    contexts: RandomState,
}

#[derive(Default)]
struct Shelf {
    all: Rankings,
    /// By the hash of the context's id, so that growing the table reads no task.
    by_context: HashMap<u64, Members, fast::RandomState>,
}

/// Most contexts never get a second task.
enum Members {
    One(Position),
    Many(Box<Rankings>),
}

#[derive(Default)]
struct Rankings(Vec<(TaskState, BTreeSet<Position>)>);

impl Index {
    pub(super) fn add(&mut self, owner: &Owner, task: &View<'_>) {
        let Shelf { all, by_context } = self.owners.entry(owner.clone()).or_default();
        match by_context.entry(self.contexts.hash_one(task.context_id)) {
            Slot::Vacant(slot) => _ = slot.insert(Members::One(task.position())),
            Slot::Occupied(slot) => {
                let members = slot.into_mut();
                if let Members::One(first) = members {
                    *members = Members::Many(Box::new(all.only(first)));
                }
                if let Members::Many(rankings) = members {
                    rankings.insert(task.state(), task.position());
                }
            }
        }
        all.insert(task.state(), task.position());
    }

    pub(super) fn remove(&mut self, owner: &Owner, task: &View<'_>) {
        let Some(Shelf { all, by_context }) = self.owners.get_mut(owner) else { return };
        let (state, position) = (task.state(), task.position());
        if let Slot::Occupied(mut slot) = by_context.entry(self.contexts.hash_one(task.context_id))
        {
            let is_empty = match slot.get_mut() {
                Members::One(_) => true,
                Members::Many(rankings) => rankings.remove(state, &position),
            };
            if is_empty {
                slot.remove();
            }
        }
        by_context.shrink_to(by_context.len() * 4);
        if all.remove(state, &position) {
            self.owners.remove(owner);
        }
    }

    /// The tasks of the page and the one after it, and how many match in all.
    pub(super) fn search(&self, query: &Query) -> (Vec<TaskId>, usize) {
        let Some(shelf) = self.owners.get(&query.owner) else { return Default::default() };
        let Some(context) = &query.context_id else { return shelf.all.search(query) };
        match shelf.by_context.get(&self.contexts.hash_one(context)) {
            None => Default::default(),
            Some(Members::One(position)) => shelf.all.only(position).search(query),
            Some(Members::Many(rankings)) => rankings.search(query),
        }
    }
}

impl Rankings {
    fn insert(&mut self, state: TaskState, position: Position) {
        match self.0.iter_mut().find(|(known, _)| *known == state) {
            Some((_, ranking)) => _ = ranking.insert(position),
            None => self.0.push((state, [position].into())),
        }
    }

    /// Tells whether no task is left.
    fn remove(&mut self, state: TaskState, position: &Position) -> bool {
        self.0.retain_mut(|(known, ranking)| {
            *known != state || !ranking.remove(position) || !ranking.is_empty()
        });
        self.0.is_empty()
    }

    /// The task at `position`, without the others.
    fn only(&self, position: &Position) -> Self {
        let holding = self.0.iter().filter(|(_, ranking)| ranking.contains(position));
        Self(holding.map(|(state, _)| (*state, [position.clone()].into())).collect())
    }

    fn search(&self, query: &Query) -> (Vec<TaskId>, usize) {
        let oldest = Position { micros: query.since, id: TaskId::default() };
        let before = query.before.as_ref().map_or(Bound::Unbounded, Bound::Excluded);
        let (mut page, mut total, most) = (Vec::new(), 0, query.limit.saturating_add(1));
        for (state, ranking) in &self.0 {
            if query.state.is_some_and(|wanted| wanted != *state) {
                continue;
            }
            let is_whole = ranking.first().is_some_and(|first| *first >= oldest);
            total += if is_whole { ranking.len() } else { ranking.range(&oldest..).count() };
            let newest_first = ranking.range((Bound::Unbounded, before)).rev();
            page.extend(newest_first.take_while(|it| it.micros >= query.since).take(most));
        }
        page.sort_unstable_by(|left, right| right.cmp(left));
        (page.into_iter().take(most).map(|position| position.id.clone()).collect(), total)
    }
}
