//! How far a task's caller has been told about its run.

use a2a_spec::{Json, JsonError, Metadata, Task};
use serde::{Deserialize, Serialize};

use super::report;

/// Kept in the task's metadata and written with each status, so a later turn goes on from it.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Bookmark {
    /// The number of the last event that was reported.
    pub(super) last_event: u64,
    /// The last question that was put.
    pub(super) question: Option<u32>,
}

impl Bookmark {
    pub(super) fn of(task: Option<&Task>) -> Self {
        let Some(task) = task else { return Self::default() };
        let saved: Self =
            task.metadata.get(KEY).and_then(|it| it.decode().ok()).unwrap_or_default();
        // Chunks come between statuses, and carry their own numbers.
        let chunks = task.artifacts.iter().filter_map(|it| report::chunk_number(it.parts.last()?));
        Self { last_event: chunks.fold(saved.last_event, u64::max), ..saved }
    }

    /// Whether the run may not have started yet.
    pub(super) fn is_at_start(&self) -> bool {
        self.last_event == 0
    }

    pub(super) fn to_metadata(self, run_id: &str) -> Result<Metadata, JsonError> {
        Ok(Metadata::new().with("runId", Json::string(run_id)).with(KEY, Json::encode(&self)?))
    }
}

const KEY: &str = "runProgress";
