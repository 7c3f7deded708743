//! Tells whether the owner of a run is alive.
//!
//! A process that owns runs holds a lock on one file, which the system frees the moment it dies.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use uuid::Uuid;

pub(super) struct Owners {
    /// `None` for a journal that no other process can see.
    dir: Option<PathBuf>,
    me: String,
    lock: Option<File>,
    held: HashMap<i64, Weak<i64>>,
}

/// This process's ownership of the run with a key, for as long as the value lives.
pub(super) struct Hold(Arc<i64>);

impl Hold {
    pub(super) fn key(&self) -> i64 {
        *self.0
    }
}

impl Owners {
    pub(super) fn new(dir: Option<PathBuf>) -> Self {
        Self { dir, me: Uuid::new_v4().to_string(), lock: None, held: HashMap::new() }
    }

    pub(super) fn me(&self) -> &str {
        &self.me
    }

    pub(super) fn hold(&mut self, key: i64) -> io::Result<Hold> {
        if let (Some(dir), None) = (&self.dir, &self.lock) {
            fs::create_dir_all(dir)?;
            remove_the_dead(dir)?;
            let lock = File::create(dir.join(&self.me))?;
            lock.lock()?;
            self.lock = Some(lock);
        }
        let hold = Arc::new(key);
        self.held.insert(key, Arc::downgrade(&hold));
        Ok(Hold(hold))
    }

    pub(super) fn forget(&mut self, key: i64) {
        self.held.remove(&key);
    }

    pub(super) fn is_alive(&self, owner: &str, key: i64) -> io::Result<bool> {
        match &self.dir {
            Some(dir) if owner != self.me => is_locked(&dir.join(owner)),
            _ => Ok(self.held.get(&key).is_some_and(|hold| hold.strong_count() > 0)),
        }
    }
}

impl Drop for Owners {
    fn drop(&mut self) {
        if let (Some(dir), Some(_)) = (&self.dir, &self.lock) {
            // What is left behind is removed by a later owner.
            drop(fs::remove_file(dir.join(&self.me)));
        }
    }
}

/// The probe is a shared lock, so that two probes do not take each other for the owner.
fn is_locked(path: &Path) -> io::Result<bool> {
    match File::open(path).map(|file| file.try_lock_shared()) {
        Ok(Ok(())) => Ok(false),
        Ok(Err(TryLockError::WouldBlock)) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Ok(Err(TryLockError::Error(error))) | Err(error) => Err(error),
    }
}

/// Runs inside a write transaction, as does the making of a lock file, so none is seen unlocked.
fn remove_the_dead(dir: &Path) -> io::Result<()> {
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        if !is_locked(&path)? {
            // Its owner may be removing it at this moment.
            drop(fs::remove_file(path));
        }
    }
    Ok(())
}
