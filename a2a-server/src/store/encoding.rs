//! How the durable stores write down owners, states and events.

use a2a_spec::StreamResponse;

use super::{Errand, Owner, StoreError};

impl Owner {
    /// `[tenant, caller]` in JSON, which shows where it ends, so more can follow it in a key.
    pub(super) fn encode(&self) -> String {
        serde_json::json!([self.tenant, self.caller]).to_string()
    }

    /// The owner at the start of `text`, and what follows.
    pub(super) fn decode(text: &str) -> Result<(Self, &str), StoreError> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        let first = values.next().ok_or_else(|| StoreError::corrupt("a task has no owner"))?;
        let (tenant, caller) = first.map_err(StoreError::corrupt)?;
        Ok((Self { tenant, caller }, &text[values.byte_offset()..]))
    }
}

impl Errand {
    /// No task has version 0.
    pub(super) fn encode(self) -> u64 {
        match self {
            Self::CleanUp => 0,
            Self::Delivery(version) => version,
        }
    }

    pub(super) fn decode(number: u64) -> Self {
        if number == 0 { Self::CleanUp } else { Self::Delivery(number) }
    }
}

/// Whether the event matters to a task's artifacts, and so to nothing else in it.
pub(super) fn is_artifact(event: &StreamResponse) -> bool {
    matches!(event, StreamResponse::ArtifactUpdate(_))
}

/// Why a store that was written in a later format is not opened.
pub(super) fn newer_format(store: impl std::fmt::Display, found: i64, known: i64) -> StoreError {
    StoreError::Open(format!(
        "{store} was written in format {found}, and this version reads up to {known}; upgrade it"
    ))
}
