//! The tasks of a memory store, and which of them to forget.

use std::collections::hash_map::Entry as Slot;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::mem;

use a2a_spec::{Task, TaskFold, TaskId};

use super::MemoryOptions;
use super::index::Index;
use crate::store::{
    Condition, Detail, Owner, Page, Position, Query, Receipt, Record, StoreError, TaskKey, Webhook,
    WebhookPut, Write, WriterId,
};
use crate::weight::Weight;

pub(super) struct Tasks {
    entries: HashMap<TaskId, Box<Entry>>,
    shelves: Shelves,
    bounds: MemoryOptions,
}

pub(super) struct Entry {
    owner: Owner,
    body: Body,
    pub(super) version: u64,
    pub(super) webhooks: Box<[Webhook]>,
    events_weight: usize,
}

/// Most retained tasks have ended, and need nothing that serves writing.
enum Body {
    Open(Box<TaskFold>, WriterId),
    Ended(Task),
}

impl Tasks {
    pub(super) fn new(bounds: MemoryOptions) -> Self {
        Self { entries: HashMap::new(), shelves: Shelves::default(), bounds }
    }

    pub(super) fn find(&self, key: &TaskKey) -> Option<&Entry> {
        self.entries.get(&key.id).map(|entry| &**entry).filter(|entry| entry.owner == key.owner)
    }

    pub(super) fn append(&mut self, write: Write<'_>) -> Result<Option<Receipt>, StoreError> {
        let Write { key, writer, condition, events } = write;
        if matches!(condition, Condition::New(_)) && !self.make_room(1) {
            return Err(StoreError::Full("all of it is taken by running tasks"));
        }
        let (entry, mut fold) = match (self.entries.entry(key.id.clone()), condition) {
            (Slot::Vacant(slot), Condition::New(webhook)) => {
                let entry = Entry {
                    owner: key.owner.clone(),
                    body: Body::Ended(Task::default()),
                    version: 0,
                    webhooks: webhook.into_iter().collect(),
                    events_weight: 0,
                };
                (slot.insert(Box::new(entry)), TaskFold::default())
            }
            (Slot::Occupied(slot), condition) if slot.get().takes(key, writer, &condition) => {
                let entry = slot.into_mut();
                self.shelves.remove(entry);
                let fold = entry.body.take_fold();
                (entry, fold)
            }
            _ => return Ok(None),
        };
        events.iter().for_each(|event| fold.apply(event.clone()));
        entry.body = if fold.task().status.state.is_terminal() {
            Body::Ended(fold.into_task())
        } else {
            Body::Open(Box::new(fold), writer)
        };
        entry.version += events.len() as u64;
        entry.events_weight += events.weight();
        self.shelves.add(entry);
        Ok(Some(Receipt { version: entry.version, webhooks: entry.webhooks.to_vec() }))
    }

    pub(super) fn list(&self, query: &Query) -> Page {
        let (ids, total) = self.shelves.index.search(query);
        let entries = ids.into_iter().filter_map(|id| self.entries.get(id));
        Page { tasks: entries.map(|entry| entry.record(query.detail).task).collect(), total }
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
        let mut webhooks = entry.webhooks.to_vec();
        let outcome = change(&mut webhooks);
        entry.webhooks = webhooks.into();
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
            let Some(entry) = oldest.and_then(|id| self.entries.remove(&id)) else { return false };
            self.shelves.remove(&entry);
        }
        true
    }
}

impl Entry {
    pub(super) fn record(&self, detail: Detail) -> Record {
        let task = self.body.task();
        let task = Task {
            id: task.id.clone(),
            context_id: task.context_id.clone(),
            status: task.status.clone(),
            artifacts: if detail == Detail::Whole { task.artifacts.clone() } else { Vec::new() },
            history: task.history.clone(),
            metadata: task.metadata.clone(),
        };
        Record { task, version: self.version }
    }

    fn takes(&self, key: &TaskKey, writer: WriterId, condition: &Condition) -> bool {
        let Body::Open(_, last_writer) = self.body else { return false };
        self.owner == key.owner && condition.holds(writer, last_writer, self.version)
    }

    fn weight(&self) -> usize {
        self.events_weight + self.webhooks.iter().map(|it| it.sealed.weight()).sum::<usize>()
    }
}

impl Body {
    fn task(&self) -> &Task {
        match self {
            Self::Open(fold, _) => fold.task(),
            Self::Ended(task) => task,
        }
    }

    fn take_fold(&mut self) -> TaskFold {
        match self {
            Self::Open(fold, _) => mem::take(fold),
            Self::Ended(task) => mem::take(task).into(),
        }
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
        let task = entry.body.task();
        self.index.add(&entry.owner, task);
        if task.status.state.is_terminal() {
            self.ended.push_back(task.id.clone());
        } else if task.status.state.is_interrupted() {
            self.waiting.insert(Position::of(task));
        }
        self.weigh(entry);
    }

    /// An ended task never changes, so it leaves `ended` only from the front, by eviction.
    fn remove(&mut self, entry: &Entry) {
        let task = entry.body.task();
        self.index.remove(&entry.owner, task);
        if task.status.state.is_interrupted() {
            self.waiting.remove(&Position::of(task));
        }
        self.unweigh(entry);
    }

    fn weigh(&mut self, entry: &Entry) {
        self.weight += entry.weight();
        if entry.body.task().status.state.is_interrupted() {
            self.waiting_weight += entry.weight();
        }
    }

    fn unweigh(&mut self, entry: &Entry) {
        self.weight -= entry.weight();
        if entry.body.task().status.state.is_interrupted() {
            self.waiting_weight -= entry.weight();
        }
    }
}
