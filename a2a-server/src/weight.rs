//! Estimates of memory use, by which queues and stores are bounded.

use a2a_spec::{
    Artifact, Content, Message, Metadata, Part, StreamResponse, Task, TaskStatus, Text,
};

use crate::store::Webhook;

/// Something whose size in memory can be estimated without serialising it.
pub(crate) trait Weight {
    fn weight(&self) -> usize;
}

impl Weight for StreamResponse {
    fn weight(&self) -> usize {
        match self {
            Self::Task(task) => task.weight(),
            Self::Message(message) => message.weight(),
            Self::StatusUpdate(update) => update.status.weight() + update.metadata.weight(),
            Self::ArtifactUpdate(update) => update.artifact.weight() + update.metadata.weight(),
        }
    }
}

impl Weight for Task {
    fn weight(&self) -> usize {
        size_of::<Self>()
            + self.context_id.len()
            + self.status.weight()
            + self.artifacts.weight()
            + self.history.weight()
            + self.metadata.weight()
    }
}

impl Weight for TaskStatus {
    fn weight(&self) -> usize {
        size_of::<Self>() + self.message.as_deref().map_or(0, Weight::weight)
    }
}

impl Weight for Message {
    fn weight(&self) -> usize {
        let references = self.reference_task_ids.iter().map(|id| size_of_val(id) + id.len());
        size_of::<Self>()
            + self.message_id.len()
            + self.parts.weight()
            + self.metadata.weight()
            + self.extensions.weight()
            + references.sum::<usize>()
    }
}

impl Weight for Artifact {
    fn weight(&self) -> usize {
        size_of::<Self>()
            + self.artifact_id.len()
            + self.name.as_slice().weight()
            + self.description.as_slice().weight()
            + self.parts.weight()
            + self.metadata.weight()
            + self.extensions.weight()
    }
}

impl Weight for Part {
    fn weight(&self) -> usize {
        let content = match &self.content {
            Content::Text(text) | Content::Url(text) => text.len(),
            Content::Raw(bytes) => bytes.len(),
            Content::Data(data) => data.get().len(),
        };
        size_of::<Self>()
            + content
            + self.metadata.weight()
            + self.filename.as_slice().weight()
            + self.media_type.as_slice().weight()
    }
}

impl Weight for Metadata {
    fn weight(&self) -> usize {
        self.iter().map(|(key, value)| key.weight() + value.get().len()).sum()
    }
}

impl Weight for Webhook {
    fn weight(&self) -> usize {
        self.sealed.weight()
    }
}

impl Weight for Text {
    fn weight(&self) -> usize {
        size_of::<Self>() + self.len()
    }
}

impl<T: Weight> Weight for [T] {
    fn weight(&self) -> usize {
        self.iter().map(Weight::weight).sum()
    }
}
