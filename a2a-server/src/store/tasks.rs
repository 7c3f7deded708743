//! What a server asks of a store.

use std::fmt;

use a2a_spec::{
    CallContext, Caller, ContextId, StreamResponse, Task, TaskId, TaskState, TaskStatus, Text,
    Timestamp,
};
use async_trait::async_trait;
use futures_util::stream::BoxStream;

use super::{Errand, StoreError};

/// The tasks of one agent, each an ordered log of events.
///
/// A task's *version* is the number of its events. A task of another owner is treated as missing.
/// Every method is atomic, also among the processes that share the store.
#[async_trait]
pub trait TaskStore: Send + Sync + 'static {
    /// Adds events to a task's log, at a cost that does not depend on what is already there.
    ///
    /// Gives `None`, and changes nothing, if the task has ended or the condition does not hold.
    async fn append(&self, write: Write<'_>) -> Result<Option<Receipt>, StoreError>;

    /// The task that its events add up to.
    async fn read(&self, key: &TaskKey, detail: Detail) -> Result<Option<Record>, StoreError>;

    /// The events after `version`, or `None` if the task is missing. A store that only one process
    /// can open is never asked for any that exist.
    async fn events_after(
        &self,
        key: &TaskKey,
        version: u64,
    ) -> Result<Option<Vec<StreamResponse>>, StoreError>;

    /// One page of an owner's tasks, by descending [`Position`].
    async fn list(&self, query: &Query) -> Result<Page, StoreError>;

    /// Adds a webhook to a task that has fewer than `limit`, or replaces the one with its id.
    async fn put_webhook(
        &self,
        key: &TaskKey,
        webhook: &Webhook,
        limit: usize,
    ) -> Result<WebhookPut, StoreError>;

    /// A task's webhooks in any order, or `None` if the task is missing.
    async fn webhooks(&self, key: &TaskKey) -> Result<Option<Vec<Webhook>>, StoreError>;

    /// Removes a webhook if it is there, and tells whether the task is.
    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> Result<bool, StoreError>;

    /// Forgets an errand that is done. A store that is not durable need not keep any.
    async fn settle(&self, _key: &TaskKey, _errand: Errand) -> Result<(), StoreError> {
        Ok(())
    }

    /// Lets go of an errand that is not done, so that it is [announced](Notice::Owed) again. A store
    /// that announces errands only when it opens has nothing to do.
    fn release(&self, _key: &TaskKey, _errand: Errand) {}

    /// What the server could not know from its own calls. It is asked for once.
    fn notices(&self) -> BoxStream<'static, Notice>;

    /// Whether tasks outlive this process.
    fn is_durable(&self) -> bool;

    /// Checks that the store answers.
    async fn ping(&self) -> Result<(), StoreError>;

    /// Lets go of the store, so that another process can take over the unfinished tasks at once.
    async fn close(&self);
}

/// Names a task on behalf of its owner.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TaskKey {
    /// The task.
    pub id: TaskId,
    /// Who asks.
    pub owner: Owner,
}

/// Whom a task belongs to. Anonymous callers of one tenant share their tasks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Owner {
    /// The tenant that the request named.
    pub tenant: Option<Text>,
    /// The authenticated caller.
    pub caller: Option<Caller>,
}

impl Owner {
    /// The owner on whose behalf a request is made.
    pub fn of(call: &CallContext, tenant: Option<Text>) -> Self {
        Self { tenant, caller: call.caller.clone() }
    }
}

/// Events for a task's log.
#[derive(Debug)]
pub struct Write<'a> {
    /// The task.
    pub key: &'a TaskKey,
    /// Becomes the task's writer.
    pub writer: WriterId,
    /// What must hold for the events to be added.
    pub condition: Condition,
    /// At least one. A new task's first event is the task, without artifacts.
    pub events: &'a [StreamResponse],
}

impl Write<'_> {
    /// The status in which the events leave the task, if they change it.
    pub fn status(&self) -> Option<&TaskStatus> {
        self.events.iter().rev().find_map(|event| match event {
            StreamResponse::Task(task) => Some(&task.status),
            StreamResponse::StatusUpdate(update) => Some(&update.status),
            StreamResponse::Message(_) | StreamResponse::ArtifactUpdate(_) => None,
        })
    }
}

/// What a [`Write`] expects of its task.
#[derive(Debug)]
pub enum Condition {
    /// It does not exist yet. It is created, along with a webhook if one is given.
    New(Option<Webhook>),
    /// Its last write came from the same writer.
    SameWriter,
    /// It is just as the same writer left it, at this version.
    Continues(u64),
    /// It is at this version.
    Version(u64),
    /// It exists.
    Any,
}

impl Condition {
    /// Whether `writer` may write to an existing task in this condition.
    pub fn holds(&self, writer: WriterId, last_writer: WriterId, version: u64) -> bool {
        match self {
            Self::New(_) => false,
            Self::SameWriter => writer == last_writer,
            Self::Continues(expected) => writer == last_writer && *expected == version,
            Self::Version(expected) => *expected == version,
            Self::Any => true,
        }
    }
}

/// Tells the turns of a task apart, so that one that was replaced can write no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WriterId(pub i64);

impl WriterId {
    /// An id that no other turn has.
    pub fn random() -> Self {
        Self(fastrand::i64(..))
    }
}

/// A task just after a write.
#[derive(Debug)]
pub struct Receipt {
    /// Its version.
    pub version: u64,
    /// The webhooks that are owed the events.
    pub webhooks: Vec<Webhook>,
}

/// A stored task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The task.
    pub task: Task,
    /// How many events it is made of.
    pub version: u64,
}

/// How much of a task to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// All of it.
    Whole,
    /// All but the artifacts, at a cost that does not depend on them.
    WithoutArtifacts,
}

/// Which tasks to list.
#[derive(Clone, Debug)]
pub struct Query {
    /// Whose.
    pub owner: Owner,
    /// Only those of this conversation.
    pub context_id: Option<ContextId>,
    /// Only those in this state.
    pub state: Option<TaskState>,
    /// Only those whose [`Position::micros`] is at least this.
    pub since: i64,
    /// Where the previous page ended.
    pub before: Option<Position>,
    /// The most tasks to return.
    pub limit: usize,
    /// About how much to load, as the store counts. The first task is returned whatever its size.
    pub max_bytes: usize,
    /// How much of each.
    pub detail: Detail,
}

/// The answer to a [`Query`].
#[derive(Debug, Default)]
pub struct Page {
    /// The tasks, newest first.
    pub tasks: Vec<Task>,
    /// How many match, on this and all other pages.
    pub total: usize,
    /// Whether there is another page.
    pub has_more: bool,
}

/// A task's place in listings. The id settles equal times.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The time of its status, in microseconds since the Unix epoch.
    pub micros: i64,
    /// The task.
    pub id: TaskId,
}

impl Position {
    /// Where `task` is listed.
    pub fn of(task: &Task) -> Self {
        Self { micros: Self::micros_of(&task.status), id: task.id.clone() }
    }

    /// The time by which a task in this status is listed.
    pub fn micros_of(status: &TaskStatus) -> i64 {
        status.timestamp.map_or(0, micros_at_or_after)
    }
}

pub(crate) fn micros_at_or_after(time: Timestamp) -> i64 {
    let (seconds, nanos) = time.to_unix();
    seconds * 1_000_000 + i64::from(nanos + 999) / 1_000
}

/// A webhook, in a form that a store need not understand.
#[derive(Clone, PartialEq, Eq)]
pub struct Webhook {
    /// Unique within the task.
    pub id: Text,
    /// Its address and credentials, encrypted if the server has a key.
    pub sealed: Text,
}

impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhook").field("id", &self.id).finish_non_exhaustive()
    }
}

/// The outcome of [`TaskStore::put_webhook`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WebhookPut {
    /// The task has the webhook.
    Stored,
    /// The task is missing.
    NoTask,
    /// The task is at its limit.
    TooMany,
}

/// News from a store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// Another process wrote to this task.
    Appended(TaskKey),
    /// Notices may have been lost, so any task may have changed.
    Unknown,
    /// An active task that no other process works on. Unless this one does, it is recovered.
    Orphaned {
        /// The task.
        key: TaskKey,
        /// The version at which it was left. Whoever first writes after it has the task.
        version: u64,
    },
    /// An errand that another process left undone, and that is now this one's.
    Owed {
        /// The task.
        key: TaskKey,
        /// What is to be done.
        errand: Errand,
    },
}
