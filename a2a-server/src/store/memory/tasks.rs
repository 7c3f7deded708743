//! The tasks of a memory store, and which of them to forget.

use std::collections::hash_map::Entry as Slot;
use std::collections::{BTreeSet, HashMap, VecDeque};

use a2a_spec::TaskId;
use foldhash::fast::RandomState;

use super::MemoryOptions;
use super::entry::Entry;
use super::index::Index;
use crate::store::{
    Condition, Page, Position, Query, Receipt, StoreError, TaskKey, Webhook, WebhookPut, Write,
};
use crate::weight::Weight;

pub(super) struct Tasks {
    /// The server makes the ids, so no caller can pick ones that collide.
    entries: HashMap<TaskId, Box<Entry>, RandomState>,
    /// Apart from the entries, since few tasks have any.
    webhooks: HashMap<TaskId, Vec<Webhook>, RandomState>,
    shelves: Shelves,
    bounds: MemoryOptions,
}

impl Tasks {
    pub(super) fn new(bounds: MemoryOptions) -> Self {
        let (entries, webhooks) = Default::default();
        Self { entries, webhooks, shelves: Shelves::default(), bounds }
    }

    pub(super) fn find(&self, key: &TaskKey) -> Option<&Entry> {
        self.entries.get(&key.id).map(|entry| &**entry).filter(|entry| entry.owner == key.owner)
    }

    pub(super) fn append(&mut self, write: Write<'_>) -> Result<Option<Receipt>, StoreError> {
        let Write { key, writer, condition, events } = write;
        if matches!(condition, Condition::New(_)) && !self.make_room(1) {
            return Err(StoreError::Full("all of it is taken by running tasks"));
        }
        let entry = match (self.entries.entry(key.id.clone()), condition) {
            (Slot::Vacant(slot), Condition::New(webhook)) => {
                let entry = slot.insert(Box::new(Entry::new(key.owner.clone())));
                if let Some(webhook) = webhook {
                    entry.weight = webhook.weight();
                    self.webhooks.insert(key.id.clone(), vec![webhook]);
                }
                entry
            }
            (Slot::Occupied(slot), condition)
                if slot.get().takes(&key.owner, writer, &condition) =>
            {
                let entry = slot.into_mut();
                self.shelves.remove(entry);
                entry
            }
            _ => return Ok(None),
        };
        entry.append(writer, events);
        self.shelves.add(entry);
        Ok(Some(Receipt { version: entry.version, webhooks: self.webhooks_of(&key.id) }))
    }

    pub(super) fn webhooks_of(&self, id: &TaskId) -> Vec<Webhook> {
        self.webhooks.get(id).cloned().unwrap_or_default()
    }

    pub(super) fn list(&self, query: &Query) -> Page {
        let (ids, total) = self.shelves.index.search(query);
        let (mut tasks, mut bytes) = (Vec::new(), 0);
        for entry in ids.iter().take(query.limit).filter_map(|id| self.entries.get(id)) {
            let task = entry.record(query.detail).task;
            bytes += task.weight();
            if bytes > query.max_bytes && !tasks.is_empty() {
                break;
            }
            tasks.push(task);
        }
        Page { has_more: tasks.len() < ids.len(), tasks, total }
    }

    pub(super) fn put_webhook(&mut self, key: &TaskKey, new: &Webhook, limit: usize) -> WebhookPut {
        let outcome = self.change_webhooks(key, |webhooks| {
            match webhooks.iter().position(|webhook| webhook.id == new.id) {
                Some(position) => webhooks[position] = new.clone(),
                None if webhooks.len() < limit => webhooks.push(new.clone()),
                None => return WebhookPut::TooMany,
            }
            WebhookPut::Stored
        });
        self.make_room(0);
        outcome.unwrap_or(WebhookPut::NoTask)
    }

    pub(super) fn delete_webhook(&mut self, key: &TaskKey, id: &str) -> bool {
        self.change_webhooks(key, |webhooks| webhooks.retain(|webhook| webhook.id != id)).is_some()
    }

    fn change_webhooks<T>(
        &mut self,
        key: &TaskKey,
        change: impl FnOnce(&mut Vec<Webhook>) -> T,
    ) -> Option<T> {
        let entry = self.entries.get_mut(&key.id).filter(|entry| entry.owner == key.owner)?;
        self.shelves.unweigh(entry);
        let webhooks = self.webhooks.entry(key.id.clone()).or_default();
        entry.weight -= webhooks.weight();
        let outcome = change(webhooks);
        entry.weight += webhooks.weight();
        self.shelves.weigh(entry);
        Some(outcome)
    }

    /// Forgets tasks until `wanted` more fit, and tells whether they do.
    fn make_room(&mut self, wanted: usize) -> bool {
        let MemoryOptions { max_tasks, max_bytes } = self.bounds;
        while self.entries.len() + wanted > max_tasks || self.shelves.weight > max_bytes {
            let Shelves { ended, waiting, waiting_weight, .. } = &mut self.shelves;
            let crowded = waiting.len() > max_tasks / 2 || *waiting_weight > max_bytes / 2;
            let oldest = if crowded { None } else { ended.pop_front() };
            let oldest = oldest.or_else(|| waiting.first().map(|position| position.id.clone()));
            let Some((id, entry)) = oldest.and_then(|id| self.entries.remove_entry(&id)) else {
                return false;
            };
            self.webhooks.remove(&id);
            self.shelves.remove(&entry);
        }
        true
    }
}

/// The orders and sums that are kept over the entries.
#[derive(Default)]
struct Shelves {
    index: Index,
    /// In the order in which they ended.
    ended: VecDeque<TaskId>,
    waiting: BTreeSet<Position>,
    weight: usize,
    waiting_weight: usize,
}

impl Shelves {
    fn add(&mut self, entry: &Entry) {
        let task = entry.task();
        self.index.add(&entry.owner, &task);
        if task.state().is_terminal() {
            self.ended.push_back(task.position().id);
        } else if task.state().is_interrupted() {
            self.waiting.insert(task.position());
        }
        self.weigh(entry);
    }

    /// An ended task never changes, so it leaves `ended` only from the front, by eviction.
    fn remove(&mut self, entry: &Entry) {
        let task = entry.task();
        self.index.remove(&entry.owner, &task);
        if task.state().is_interrupted() {
            self.waiting.remove(&task.position());
        }
        self.unweigh(entry);
    }

    fn weigh(&mut self, entry: &Entry) {
        self.weight += entry.weight;
        if entry.task().state().is_interrupted() {
            self.waiting_weight += entry.weight;
        }
    }

    fn unweigh(&mut self, entry: &Entry) {
        self.weight -= entry.weight;
        if entry.task().state().is_interrupted() {
            self.waiting_weight -= entry.weight;
        }
    }
}

#[cfg(test)]
mod tests {
    use a2a_spec::{StreamResponse, Task, TaskState, TaskStatus, Timestamp};

    use super::*;
    use crate::store::{Detail, Owner, WriterId};

    #[test]
    fn listings_agree_with_a_scan_while_tasks_change_and_are_forgotten() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut tasks = Tasks::new(MemoryOptions { max_tasks: 12, ..MemoryOptions::default() });
        let states = [TaskState::InputRequired, TaskState::Completed, TaskState::Failed];
        let context_of = |number: u8| format!("c{}", number % 7);
        let owner_of =
            |number: u8| Owner { tenant: None, caller: (number < 9).then(|| "a".into()) };
        for second in 0..2000 {
            let number = random.u8(..30);
            let key = TaskKey { id: number.to_string().into(), owner: owner_of(number) };
            let timestamp = Timestamp::from_unix(second, 0).ok();
            let status = TaskStatus { state: states[random.usize(..3)], message: None, timestamp };
            let (id, context_id) = (key.id.clone(), context_of(number).into());
            let events = [StreamResponse::Task(Task { id, context_id, status, ..Task::default() })];
            let condition = tasks.find(&key).map_or(Condition::New(None), |_| Condition::Any);
            let write = Write { key: &key, writer: WriterId(1), condition, events: &events };
            tasks.append(write).unwrap();

            let query = Query {
                owner: owner_of(random.u8(..30)),
                context_id: random.bool().then(|| context_of(random.u8(..)).into()),
                state: random.bool().then(|| states[random.usize(..3)]),
                since: i64::MIN,
                before: None,
                limit: 100,
                max_bytes: usize::MAX,
                detail: Detail::Whole,
            };
            let owned = tasks.entries.values().filter(|entry| entry.owner == query.owner);
            let mut scan = Vec::from_iter(owned.map(|entry| entry.record(Detail::Whole).task));
            scan.retain(|task| {
                query.context_id.as_ref().is_none_or(|id| *id == task.context_id)
                    && query.state.is_none_or(|state| state == task.status.state)
            });
            scan.sort_by_key(|task| std::cmp::Reverse(Position::of(task)));
            let page = tasks.list(&query);
            assert_eq!((page.total, page.tasks), (scan.len(), scan), "after {second}");
        }
    }
}
