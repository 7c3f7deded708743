//! What a subscription's listener is given.

use std::collections::HashMap;

use a2a_spec::{Artifact, StreamResponse};

use crate::ReceivedMessage;
use crate::response::Response;

/// One event of a subscription.
#[derive(Clone, Copy, Debug)]
pub struct Notification<'a> {
    event: &'a StreamResponse,
    fresh: &'a [Artifact],
    assembled: &'a Response,
}

impl<'a> Notification<'a> {
    /// The artifacts that this event brings: that of an update, or those of a snapshot that are
    /// new or changed. They are the network's events.
    pub fn artifacts(&self) -> &'a [Artifact] {
        self.fresh
    }

    /// The event as it arrived.
    pub fn event(&self) -> &'a StreamResponse {
        self.event
    }

    /// The bare message, or else the task as assembled so far. A long subscription keeps at least
    /// the newest 256 artifacts, and as many parts of each.
    pub fn received(&self) -> ReceivedMessage {
        match self.event {
            StreamResponse::Message(message) => message.clone().into(),
            _ => self.assembled.task_view(),
        }
    }
}

/// The task of a stream that may never end, in bounded memory.
#[derive(Default)]
pub(super) struct Assembly {
    response: Response,
    fresh: Vec<Artifact>,
    updates_since_trim: usize,
}

impl Assembly {
    pub(super) fn apply<'a>(&'a mut self, event: &'a StreamResponse) -> Notification<'a> {
        self.fresh.clear();
        match event {
            StreamResponse::Message(_) => {}
            StreamResponse::Task(snapshot) => {
                let known = self.response.task().into_iter().flat_map(|task| &task.artifacts);
                let known: HashMap<_, _> = known.map(|it| (&it.artifact_id, it)).collect();
                let is_fresh =
                    |artifact: &&Artifact| known.get(&artifact.artifact_id) != Some(artifact);
                self.fresh.extend(snapshot.artifacts.iter().filter(is_fresh).cloned());
                self.response.apply(event.clone());
            }
            StreamResponse::StatusUpdate(_) => self.update(event),
            StreamResponse::ArtifactUpdate(update) => {
                self.fresh.push(update.artifact.clone());
                self.update(event);
            }
        }
        Notification { event, fresh: &self.fresh, assembled: &self.response }
    }

    pub(super) fn response(&self) -> &Response {
        &self.response
    }

    fn update(&mut self, event: &StreamResponse) {
        self.updates_since_trim += 1;
        if self.updates_since_trim > RETAINED
            && let Some(mut task) = self.response.task().cloned()
        {
            task.history.clear();
            keep_newest(&mut task.artifacts);
            task.artifacts.iter_mut().for_each(|artifact| keep_newest(&mut artifact.parts));
            self.response.apply(StreamResponse::Task(task));
            self.updates_since_trim = 0;
        }
        self.response.apply(event.clone());
    }
}

fn keep_newest<T>(items: &mut Vec<T>) {
    items.drain(..items.len().saturating_sub(RETAINED));
}

const RETAINED: usize = 256;
