//! What a task remembers about its delegations, so that any replica can carry on.

use a2a_spec::{ContextId, Json, JsonError, MessageId, Metadata, TaskId, Text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Kept in the task's metadata.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Record {
    /// The task of the current `delegate`, running or waiting for the caller.
    pub(crate) delegate: Option<RemoteTask>,
    /// The running branches of a parallel delegation.
    pub(crate) branches: Vec<RemoteTask>,
    /// What nobody would know to cancel if this process died: messages that have no task yet, and
    /// tasks that are being cancelled. Only a durable store is told of these.
    pub(crate) strays: Vec<Stray>,
    /// Every task that `delegate` has started.
    pub(crate) sub_tasks: Vec<TaskId>,
    /// Whether heartbeats were running when the task was suspended.
    pub(crate) beating: bool,
}

impl Record {
    pub(crate) fn read(metadata: &Metadata) -> Self {
        let delegate = RemoteTask {
            agent: member(metadata, "remote_agent"),
            id: member(metadata, "remote_task_id"),
        };
        Self {
            delegate: (!delegate.id.is_empty()).then_some(delegate),
            branches: member(metadata, "running_branches"),
            strays: member(metadata, "stray_delegations"),
            sub_tasks: member(metadata, "sub_tasks"),
            beating: member(metadata, "heartbeat_running"),
        }
    }

    /// The metadata that turns `stored` into this record.
    pub(crate) fn changes_since(&self, stored: &Self) -> Result<Metadata, JsonError> {
        let mut changes = Metadata::new();
        if self.delegate != stored.delegate {
            let RemoteTask { agent, id } = self.delegate.clone().unwrap_or_default();
            changes.insert("remote_agent", Json::string(&agent));
            changes.insert("remote_task_id", Json::string(&id));
        }
        if self.branches != stored.branches {
            changes.insert("running_branches", Json::encode(&self.branches)?);
        }
        if self.strays != stored.strays {
            changes.insert("stray_delegations", Json::encode(&self.strays)?);
        }
        if self.sub_tasks != stored.sub_tasks {
            changes.insert("sub_tasks", Json::encode(&self.sub_tasks)?);
        }
        if self.beating != stored.beating {
            changes.insert("heartbeat_running", Json::encode(&self.beating)?);
        }
        Ok(changes)
    }

    /// Forgets a remote task that needs no more attention.
    pub(crate) fn forget(&mut self, agent: &Text, id: &TaskId) {
        let is_it = |task: &RemoteTask| task.agent == *agent && task.id == *id;
        self.delegate.take_if(|task| is_it(task));
        self.branches.retain(|task| !is_it(task));
    }

    /// Forgets the remote tasks that have not ended, and returns them.
    pub(crate) fn take_unfinished(&mut self) -> Vec<Stray> {
        self.branches.drain(..).chain(self.delegate.take()).map(Stray::Task).collect()
    }
}

/// A task at a named remote.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RemoteTask {
    pub(crate) agent: Text,
    pub(crate) id: TaskId,
}

/// What identifies a message at a remote that has not named its task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Sent {
    pub(crate) agent: Text,
    pub(crate) context: ContextId,
    pub(crate) message: MessageId,
}

/// Work at a remote that is to be cancelled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stray {
    Task(RemoteTask),
    Message(Sent),
}

fn member<T: DeserializeOwned + Default>(metadata: &Metadata, name: &str) -> T {
    metadata.get(name).and_then(|value| value.decode().ok()).unwrap_or_default()
}
