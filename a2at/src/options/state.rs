//! Where runs are stored.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use workflow_engine::Runs;
use workflow_engine::journal::StoredRun;

use crate::exit::Failure;

#[derive(Clone, Debug, clap::Args)]
pub(crate) struct StateOptions {
    /// The folder that holds the journal of runs.
    #[arg(long, value_name = "DIR", env = "A2AT_STATE", default_value = ".a2at")]
    pub(crate) state: PathBuf,
}

impl StateOptions {
    /// Opens the journal, making it if there is none.
    pub(crate) fn runs(&self) -> Result<Runs, Failure> {
        Runs::open(&self.state)
            .with_context(|| format!("cannot open the journal in {}", self.state.display()))
            .map_err(Failure::bad_input)
    }

    /// Opens a journal that must be there, so that a mistyped folder is not made.
    pub(crate) fn existing_runs(&self) -> Result<Runs, Failure> {
        if !self.state.is_dir() {
            let folder = self.state.display();
            let error = anyhow!("no runs are stored in {folder}; name another folder with --state");
            return Err(Failure::bad_input(error));
        }
        self.runs()
    }

    pub(crate) async fn read(&self, id: &str) -> Result<(Runs, StoredRun), Failure> {
        let runs = self.existing_runs()?;
        let stored = runs.read(id).await.map_err(Failure::bad_input)?;
        Ok((runs, stored))
    }

    /// Tells the journal in this folder from every other. It is made up on first use.
    pub(crate) fn journal_id(&self) -> Result<String, Failure> {
        let path = self.state.join("journal-id");
        let read_or_make = || {
            let mut file = File::options().read(true).append(true).create(true).open(&path)?;
            file.lock()?;
            let mut id = io::read_to_string(&file)?;
            if id.is_empty() {
                id = uuid::Uuid::new_v4().to_string();
                file.write_all(id.as_bytes())?;
            }
            io::Result::Ok(id)
        };
        let id = read_or_make().with_context(|| format!("cannot use {}", path.display()));
        id.map_err(Failure::bad_input)
    }

    /// Where the mock agents of a run keep their tasks while it is unfinished.
    pub(crate) fn mock_state(&self, run: &str) -> PathBuf {
        let name = uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_OID, run.as_bytes());
        self.state.join("mock").join(name.to_string())
    }

    /// How a later command names this folder.
    pub(crate) fn as_option(&self) -> String {
        match self.state.to_string_lossy() {
            folder if folder == ".a2at" => String::new(),
            folder => format!(" --state {}", crate::terminal::shell_word(&folder)),
        }
    }
}
