//! The tables and their queries.

use std::fs::{DirBuilder, OpenOptions};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{io, thread};

use a2a_spec::{Text, Timestamp};
use rusqlite::{Connection, ErrorCode, Params, Row, params};

use super::owners::{Hold, Owners};
use crate::journal::{Append, FORMAT_VERSION, Lines, Mail, Scope};
use crate::{JournalError, Moment, RunFilter, RunStatus, RunSummary};

type Result<T> = std::result::Result<T, JournalError>;

pub(super) struct Database {
    connection: Connection,
    owners: Owners,
}

impl Database {
    pub(super) fn open(dir: &Path) -> Result<Self> {
        let path = dir.join("journal.db");
        create_private(dir, &path).map_err(JournalError::storage)?;
        Self::prepare(Connection::open(path)?, Owners::new(Some(dir.join("owners"))))
    }

    pub(super) fn in_memory() -> Result<Self> {
        Self::prepare(Connection::open_in_memory()?, Owners::new(None))
    }

    fn prepare(connection: Connection, owners: Owners) -> Result<Self> {
        connection.busy_timeout(BUSY_TIMEOUT)?;
        let database = Self { connection, owners };
        let version = database.version()?;
        database.enable_wal()?;
        database.connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")?;
        if version == 0 {
            let created = database.begin().and_then(|()| {
                // Another process may have got here first.
                if database.version()? == 0 {
                    database.connection.execute_batch(SCHEMA)?;
                    database.connection.pragma_update(None, "user_version", FORMAT_VERSION)?;
                }
                Ok(())
            });
            database.end(created)?;
        }
        Ok(database)
    }

    fn version(&self) -> Result<u32> {
        let version = self.connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        JournalError::check_version(version).map(|()| version)
    }

    /// SQLite does not apply its busy timeout when two connections change the mode at once.
    fn enable_wal(&self) -> Result<()> {
        let start = Instant::now();
        loop {
            match self.connection.pragma_update(None, "journal_mode", "WAL") {
                Err(error)
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                        && start.elapsed() < BUSY_TIMEOUT =>
                {
                    thread::sleep(Duration::from_millis(5));
                }
                enabled => return Ok(enabled?),
            }
        }
    }

    pub(super) fn begin(&self) -> Result<()> {
        self.execute("BEGIN IMMEDIATE", []).map(drop)
    }

    /// Commits if all went well, and leaves no transaction open either way.
    pub(super) fn end(&self, transaction: Result<()>) -> Result<()> {
        let committed = transaction.and_then(|()| self.execute("COMMIT", []).map(drop));
        if !self.connection.is_autocommit() {
            self.execute("ROLLBACK", [])?;
        }
        committed
    }

    pub(super) fn create(&mut self, run: &RunSummary, line: &str) -> Result<Hold> {
        let RunSummary { id, workflow, intent, caller, status, started_at, .. } = run;
        let created = self.execute(
            "INSERT INTO runs (id, workflow, intent, caller, status, started_at, updated_at, owner)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7) ON CONFLICT (id) DO NOTHING",
            params![
                id.as_str(),
                workflow.as_str(),
                intent.as_str(),
                caller.as_deref(),
                status.name(),
                micros(*started_at),
                self.owners.me()
            ],
        )?;
        if created == 0 {
            return Err(JournalError::Exists(id.clone()));
        }
        let key = self.connection.last_insert_rowid();
        self.execute("INSERT INTO lines (run, text) VALUES (?1, ?2)", params![key, line])?;
        self.owners.hold(key).map_err(JournalError::storage)
    }

    pub(super) fn claim(&mut self, id: &Text) -> Result<Hold> {
        let (key, summary) = self.summary(id)?;
        if summary.owned {
            return Err(JournalError::Owned(id.clone()));
        }
        self.execute("UPDATE runs SET owner = ?2 WHERE key = ?1", params![key, self.owners.me()])?;
        self.owners.hold(key).map_err(JournalError::storage)
    }

    pub(super) fn append(&mut self, key: i64, append: &Append) -> Result<()> {
        let mine = "SELECT 1 FROM runs WHERE key = ?1 AND owner = ?2";
        if !self.connection.prepare_cached(mine)?.exists(params![key, self.owners.me()])? {
            return Err(JournalError::Corrupt("another process has taken the run over".into()));
        }
        if !append.lines.is_empty() {
            self.execute(
                "INSERT INTO lines (run, text) VALUES (?1, ?2)",
                params![key, append.lines],
            )?;
        }
        if let Some(now) = append.standing {
            self.execute(
                "UPDATE runs SET status = ?2, open_questions = ?3, updated_at = ?4 WHERE key = ?1",
                params![key, now.status.name(), now.open_questions, now.at.0.cast_signed()],
            )?;
        }
        append.mail_taken.iter().try_for_each(|id| self.delete_mail(*id))?;
        if append.release { self.release(key) } else { Ok(()) }
    }

    /// This process may have claimed the run again since the lease was dropped.
    pub(super) fn release_if_dropped(&mut self, key: i64) -> Result<()> {
        let held = self.owners.is_alive(self.owners.me(), key).map_err(JournalError::storage)?;
        if held { Ok(()) } else { self.release(key) }
    }

    fn release(&mut self, key: i64) -> Result<()> {
        self.owners.forget(key);
        let release = "UPDATE runs SET owner = NULL WHERE key = ?1 AND owner = ?2";
        self.execute(release, params![key, self.owners.me()]).map(drop)
    }

    pub(super) fn summary(&self, id: &Text) -> Result<(i64, RunSummary)> {
        let mut query = self.connection.prepare_cached("SELECT * FROM runs WHERE id = ?1")?;
        let mut rows = query.query([id.as_str()])?;
        let row = rows.next()?.ok_or_else(|| JournalError::NotFound(id.clone()))?;
        Ok((row.get("key")?, self.summarise(row)?))
    }

    pub(super) fn list(&self, scope: &Scope, filter: &RunFilter) -> Result<Vec<RunSummary>> {
        let (everyone, caller) = scope_params(scope);
        let before = match &filter.before {
            Some(id) => match self.summary(id)? {
                (key, run) if everyone || run.caller.as_deref() == caller => key,
                _ => return Err(JournalError::NotFound(id.clone())),
            },
            None => i64::MAX,
        };
        let stored_status = filter.status.map(|status| match status {
            RunStatus::Interrupted => RunStatus::Running.name(),
            status => status.name(),
        });
        let mut query = self.connection.prepare_cached(
            "SELECT * FROM runs WHERE key < ?1 AND (?2 OR caller IS ?3)
             AND (?4 IS NULL OR status = ?4) AND (?5 IS NULL OR workflow = ?5)
             AND (NOT ?6 OR open_questions > 0) ORDER BY key DESC",
        )?;
        let workflow = filter.workflow.as_deref();
        let params =
            params![before, everyone, caller, stored_status, workflow, filter.with_questions];
        let wanted = |run: &RunSummary| filter.status.is_none_or(|status| status == run.status);
        let runs = query.query_and_then(params, |row| self.summarise(row))?;
        runs.filter(|run| run.as_ref().map_or(true, wanted)).take(filter.page_size()).collect()
    }

    fn summarise(&self, row: &Row<'_>) -> Result<RunSummary> {
        let text = |column| row.get::<_, String>(column);
        let time = |column| row.get(column).map(|at: i64| Moment(at.cast_unsigned()).timestamp());
        let owned = match row.get::<_, Option<String>>("owner")? {
            Some(owner) => {
                self.owners.is_alive(&owner, row.get("key")?).map_err(JournalError::storage)?
            }
            None => false,
        };
        let status = match text("status")?.parse().map_err(JournalError::Corrupt)? {
            RunStatus::Running if !owned => RunStatus::Interrupted,
            status => status,
        };
        Ok(RunSummary {
            id: text("id")?.into(),
            workflow: text("workflow")?.into(),
            intent: text("intent")?.into(),
            caller: row.get::<_, Option<String>>("caller")?.map(Into::into),
            status,
            open_questions: row.get("open_questions")?,
            owned,
            started_at: time("started_at")?,
            updated_at: time("updated_at")?,
        })
    }

    pub(super) fn read(&self, id: &Text, cursor: u64) -> Result<Lines> {
        let mut query = self.connection.prepare_cached(
            "SELECT position, text FROM lines
             WHERE run = (SELECT key FROM runs WHERE id = ?1) AND position > ?2 ORDER BY position",
        )?;
        let mut rows = query.query(params![id.as_str(), cursor.cast_signed()])?;
        let mut lines = Lines { text: String::new(), cursor };
        while let Some(row) = rows.next()? {
            lines.cursor = row.get::<_, i64>(0)?.cast_unsigned();
            lines.text.push_str(row.get_ref(1)?.as_str().map_err(JournalError::storage)?);
        }
        Ok(lines)
    }

    pub(super) fn post(&self, id: &Text, command: &str) -> Result<u64> {
        let (key, _) = self.summary(id)?;
        self.execute("INSERT INTO mail (run, command) VALUES (?1, ?2)", params![key, command])?;
        Ok(self.connection.last_insert_rowid().cast_unsigned())
    }

    pub(super) fn delete_mail(&self, id: u64) -> Result<()> {
        self.execute("DELETE FROM mail WHERE id = ?1", [id.cast_signed()]).map(drop)
    }

    pub(super) fn mail(&self, id: &Text) -> Result<Vec<Mail>> {
        let mut query = self.connection.prepare_cached(
            "SELECT id, command FROM mail WHERE run = (SELECT key FROM runs WHERE id = ?1) ORDER BY id",
        )?;
        let mail = query.query_and_then([id.as_str()], |row| {
            Ok(Mail { id: row.get::<_, i64>(0)?.cast_unsigned(), command: row.get(1)? })
        })?;
        mail.collect()
    }

    pub(super) fn prune_some(&self, scope: &Scope, before: Moment) -> Result<u64> {
        let (everyone, caller) = scope_params(scope);
        let mut query = self.connection.prepare_cached(
            "SELECT * FROM runs WHERE status IN ('succeeded', 'failed', 'cancelled')
             AND updated_at < ?1 AND (?2 OR caller IS ?3)
             AND NOT EXISTS (SELECT 1 FROM mail WHERE run = key)",
        )?;
        let params = params![before.0.cast_signed(), everyone, caller];
        let runs = query.query_and_then(params, |row| self.summarise(row))?;
        let unowned = runs.filter(|run| !run.as_ref().is_ok_and(|run| run.owned));
        let old: Vec<RunSummary> = unowned.take(PRUNED_AT_ONCE).collect::<Result<_>>()?;
        for run in &old {
            self.execute("DELETE FROM runs WHERE id = ?1", [run.id.as_str()])?;
        }
        Ok(old.len() as u64)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }
}

/// SQLite gives its side files the mode of the database.
fn create_private(dir: &Path, file: &Path) -> io::Result<()> {
    let (mut folder, mut options) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        folder.mode(0o700);
        options.mode(0o600);
    }
    folder.recursive(true).create(dir)?;
    // Closing a file that exists would drop the locks that SQLite holds on it in this process.
    match options.write(true).create_new(true).open(file) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn scope_params(scope: &Scope) -> (bool, Option<&str>) {
    match scope {
        Scope::All => (true, None),
        Scope::Only(caller) => (false, caller.as_deref()),
    }
}

fn micros(time: Timestamp) -> i64 {
    let (seconds, nanos) = time.to_unix();
    seconds * 1_000_000 + i64::from(nanos / 1000)
}

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
const PRUNED_AT_ONCE: usize = 256;

const SCHEMA: &str = "
CREATE TABLE runs (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    workflow TEXT NOT NULL,
    caller TEXT,
    status TEXT NOT NULL,
    open_questions INTEGER NOT NULL DEFAULT 0,
    started_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    owner TEXT,
    intent TEXT NOT NULL
) STRICT;
CREATE TABLE lines (
    position INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX lines_by_run ON lines (run);
CREATE TABLE mail (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    command TEXT NOT NULL
) STRICT;
CREATE INDEX mail_by_run ON mail (run);
";
