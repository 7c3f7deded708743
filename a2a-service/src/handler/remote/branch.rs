//! One branch of a parallel delegation.

use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{
    Artifact, Json, Metadata, Part, SendMessageRequest, TaskId, TaskStatus, Text, TraceContext,
};
use tokio::time::timeout;

use super::call::{RemoteCall, Update};
use super::outcome::Outcome;
use crate::event::{Event, NormalizedEvent, Party, kind};
use crate::handler::BoxError;
use crate::object::{Object, members};
use crate::record::RemoteTask;
use crate::remotes::Remote;
use crate::turn::Turn;

pub(super) struct Branch<'a> {
    turn: &'a Turn,
    node_kind: &'static str,
    pub(super) id: Text,
    pub(super) path: Vec<Text>,
    pub(super) task_id: Option<TaskId>,
    pub(super) outcome: Outcome,
}

pub(super) enum Ending {
    /// The remote task has ended, or waits for an answer that it cannot get.
    Settled(TaskStatus, Metadata),
    Broken(String),
    TimedOut,
}

impl<'a> Branch<'a> {
    pub(super) fn new(turn: &'a Turn, node_kind: &'static str, id: Text) -> Self {
        let path = turn.request().sub_task_path.iter().chain([&id]).cloned().collect();
        Self { turn, node_kind, id, path, task_id: None, outcome: Outcome::default() }
    }

    /// Runs the branch. A remote task that is left unfinished gets cancelled.
    pub(super) async fn run(
        &mut self,
        remote: Result<&Arc<Remote>, String>,
        request: SendMessageRequest,
        trace: &TraceContext,
        limit: Duration,
    ) -> Result<Ending, BoxError> {
        let remote = match remote {
            Ok(remote) => remote,
            Err(why) => return Ok(Ending::Broken(why)),
        };
        let mut call = RemoteCall::send(self.turn, remote, trace, request).await?;
        let followed = timeout(limit, self.follow(&mut call, remote)).await;
        let ending = followed.unwrap_or(Ok(Ending::TimedOut))?;
        if let Some(id) = &self.task_id {
            if matches!(&ending, Ending::Settled(status, _) if status.state.is_interrupted()) {
                remote.cancel(id.clone(), Some(trace.clone())).await;
            }
            self.turn.state().record.forget(&remote.name, id);
        }
        Ok(ending)
    }

    /// Shows the caller a frame of this branch.
    pub(super) async fn show(&self, frame: Json) -> Result<(), BoxError> {
        let event = Event::new(kind::SUB_TASK)
            .with("sub_task_path", Json::encode(&self.path)?)
            .with_text("node_kind", self.node_kind)
            .with("data", frame);
        self.relay(event).await
    }

    async fn follow(
        &mut self,
        call: &mut RemoteCall<'_>,
        remote: &Remote,
    ) -> Result<Ending, BoxError> {
        loop {
            match call.next().await {
                Err(why) => return Ok(Ending::Broken(why)),
                Ok(Update::Started(id)) => {
                    self.task_id = Some(id.clone());
                    let task = RemoteTask { agent: remote.name.clone(), id };
                    self.turn.state().record.branches.push(task);
                    self.turn.save_record().await?;
                    call.recorded = true;
                }
                Ok(Update::Chunk(chunk)) => {
                    self.outcome.observe(&chunk);
                    self.show_progress(&chunk.artifact).await?;
                }
                Ok(Update::Status(status, _)) if status.state.is_active() => {}
                Ok(Update::Status(status, metadata)) => {
                    return Ok(Ending::Settled(status, metadata));
                }
            }
        }
    }

    async fn show_progress(&self, artifact: &Artifact) -> Result<(), BoxError> {
        let frames = artifact.parts.iter().filter_map(Part::as_data);
        let frames = Vec::from_iter(frames.filter_map(|frame| Some((frame, members(frame)?))));
        let text = artifact.text();
        if frames.is_empty() && !text.is_empty() {
            return self.show(Event::text(kind::THOUGHT, &text).flat()?).await;
        }
        for (frame, data) in frames {
            if data.text("type").is_some_and(|it| it == kind::SUB_TASK) {
                // The child's own branches know their paths.
                self.relay(Event { kind: kind::SUB_TASK.into(), data }).await?;
            } else {
                self.show(frame.clone()).await?;
            }
        }
        Ok(())
    }

    /// Progress always goes to the caller: no one branch can end the others.
    async fn relay(&self, event: Event) -> Result<(), BoxError> {
        let event = NormalizedEvent::new(Party::RemoteAgent, event);
        self.turn.deliver(event, &crate::Target::Requester).await.map(drop)
    }
}

/// The objects in the list `name` of a delegation, or why it is no such list.
pub(super) fn specs(data: &Metadata, name: &str) -> Result<Vec<Metadata>, String> {
    let listed = data.get(name).map_or(Ok(None), Json::decode);
    listed
        .map(Option::unwrap_or_default)
        .map_err(|_| format!("delegation refused: {name} is not a list of objects"))
}

/// The first of these members, or a new UUID.
pub(super) fn node_id(spec: &Metadata, names: &[&str]) -> Text {
    let given = names.iter().find_map(|name| spec.text(name));
    given.map_or_else(|| uuid::Uuid::new_v4().to_string().into(), |id| Text::from(&*id))
}

/// The frame that ends a branch.
pub(super) fn node_end(status: &str, error: &str) -> Metadata {
    let frame = Event::new("").with_text("event", "node_end").with_text("status", status);
    match status {
        "done" => frame.data,
        "cancelled" => frame.with_text("reason", "用户取消").data,
        _ => frame.with_text("error", error).data,
    }
}

/// The frame that starts a branch.
pub(super) fn node_start(name: &str, value: &str) -> Result<Json, BoxError> {
    let members = [("event", Json::string("node_start")), (name, Json::string(value))];
    Ok(Json::encode(&Metadata::from_iter(members))?)
}
