//! Reads a task's log in slices, since one large reply would outlast the timeout, and with it every
//! call behind it on the connection. A log only grows, so the slices fit together.

use std::sync::LazyLock;

use a2a_spec::StreamResponse;
use redis::Script;

use super::{Replica, script};
use crate::store::{Detail, StoreError};

/// Part of the log of the task with this name.
pub(super) struct Slice {
    pub(super) name: String,
    pub(super) detail: Detail,
    pub(super) start: u64,
    pub(super) events: Vec<String>,
    /// How long the log was when reading began.
    pub(super) length: u64,
}

impl Replica {
    /// The task's version, which is 0 if it is missing, and its log from `start` on.
    pub(super) async fn slice(
        &self,
        name: String,
        detail: Detail,
        start: u64,
    ) -> Result<(u64, Slice), StoreError> {
        let (version, length, events) = self
            .run(&READ, |script| script.arg(&name).arg(log_for(detail)).arg(start).arg(SLICE_BYTES))
            .await?;
        Ok((version, Slice { name, detail, start, events, length }))
    }

    /// Hands over the events of `slice` and of the rest of its log.
    pub(super) async fn read_on(
        &self,
        mut slice: Slice,
        mut take: impl FnMut(StreamResponse),
    ) -> Result<(), StoreError> {
        let length = slice.length;
        loop {
            let next = slice.start + slice.events.len() as u64;
            for (_, event) in (slice.start..length).zip(slice.events) {
                take(serde_json::from_str(&event).map_err(StoreError::corrupt)?);
            }
            if next >= length {
                return Ok(());
            }
            (_, slice) = self.slice(slice.name, slice.detail, next).await?;
            if slice.length < length {
                return Err(StoreError::unavailable("a task was removed while it was read"));
            }
        }
    }
}

pub(super) fn log_for(detail: Detail) -> &'static str {
    match detail {
        Detail::Whole => "log",
        Detail::WithoutArtifacts => "dialogue",
    }
}

static READ: LazyLock<Script> = script!("read");

const SLICE_BYTES: usize = 2 << 20;
