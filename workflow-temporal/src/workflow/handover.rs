//! What one execution leaves to the next when the run continues as new.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde::{Deserialize, Serialize};
use workflow_engine::JournalError;
use workflow_engine::journal::Transcript;

use crate::limits::{self, PAYLOAD_BYTES};

/// The whole transcript, so that a run never depends on executions that Temporal may have deleted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Handover {
    /// The lines of each execution, deflated once and in base64.
    parts: Vec<String>,
    /// Their length before that.
    length: usize,
}

impl Handover {
    /// Adds what `transcript` has gained; `None` if the whole no longer fits a payload.
    pub(super) fn extended(&self, transcript: &Transcript) -> Option<Self> {
        let lines = transcript.lines();
        let mut deflated = DeflateEncoder::new(Vec::new(), Compression::default());
        for chunk in lines.get(self.length..)?.chunks(64 << 10) {
            deflated.write_all(chunk).ok()?;
            // Deflating the rest in vain could outlast the workflow task.
            if deflated.get_ref().len() > PAYLOAD_BYTES {
                return None;
            }
        }
        let mut parts = self.parts.clone();
        parts.push(STANDARD.encode(deflated.finish().ok()?));
        let next = Self { parts, length: lines.len() };
        (next.length <= MAX_LENGTH && limits::size_of(&next) <= PAYLOAD_BYTES).then_some(next)
    }

    pub(super) fn open(&self) -> Result<Transcript, JournalError> {
        let mut lines = String::new();
        for part in &self.parts {
            let deflated = STANDARD.decode(part).map_err(JournalError::storage)?;
            let mut part = DeflateDecoder::new(&*deflated).take((MAX_LENGTH - lines.len()) as u64);
            part.read_to_string(&mut lines).map_err(JournalError::storage)?;
        }
        Transcript::reopen(lines)
    }

    pub(super) fn length(&self) -> usize {
        self.length
    }
}

/// Each execution replays the transcript within a workflow task, which has ten seconds.
const MAX_LENGTH: usize = 128 << 20;
