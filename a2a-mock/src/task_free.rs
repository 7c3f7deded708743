//! Where an agent's open proposals wait while no task can hold them.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{fs, io};

use a2a_server::Turn;
use a2a_spec::Timestamp;
use negotiation_t::OpenNegotiations;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

/// One entry for each caller and context.
pub(crate) struct TaskFree<T> {
    open: Mutex<OpenNegotiations<Uuid, T>>,
    /// Holds a copy of each entry, for the process that gets the reply after a restart.
    folder: Option<PathBuf>,
}

impl<T: Serialize + DeserializeOwned> TaskFree<T> {
    pub(crate) fn new(folder: Option<PathBuf>) -> Self {
        Self { open: Mutex::default(), folder }
    }

    pub(crate) fn insert(&self, turn: &Turn, entry: T) -> Result<(), BoxError> {
        let (key, json) = (key(turn), serde_json::to_vec(&entry)?);
        let mut open = self.open.lock();
        open.insert(key, entry, Timestamp::now())?;
        if let Some(folder) = &self.folder {
            fs::create_dir_all(folder)?;
            fs::write(file(folder, key), json)?;
        }
        Ok(())
    }

    pub(crate) fn take(&self, turn: &Turn) -> Result<Option<T>, BoxError> {
        let (key, mut open) = (key(turn), self.open.lock());
        let entry = open.take(&key, Timestamp::now());
        let Some(file) = self.folder.as_deref().map(|folder| file(folder, key)) else {
            return Ok(entry);
        };
        let json = match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read?,
        };
        fs::remove_file(file)?;
        Ok(Some(serde_json::from_slice(&json)?))
    }
}

/// The context is the client's text, so it cannot be a file's name itself.
fn key(turn: &Turn) -> Uuid {
    let caller = turn.call().caller.as_deref().unwrap_or_default();
    Uuid::new_v5(&Uuid::new_v5(&Uuid::nil(), caller.as_bytes()), turn.context_id().as_bytes())
}

fn file(folder: &Path, key: Uuid) -> PathBuf {
    folder.join(format!("{key}.json"))
}

type BoxError = Box<dyn Error + Send + Sync>;
