//! Opening the file of a task store.

use std::error::Error;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::store::StoreError;
use crate::store::encoding::newer_format;

pub(super) fn open(path: &Path) -> Result<Connection, StoreError> {
    let name = format!("the task store {}", path.display());
    try_open(path, &name).map_err(|error| {
        let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
        match (code, error.downcast::<StoreError>()) {
            (_, Ok(refusal)) => *refusal,
            (Some(ErrorCode::DatabaseBusy), _) => {
                StoreError::Open(format!("{name} is in use by another process"))
            }
            (_, Err(cause)) => StoreError::Open(format!("{name} cannot be opened: {cause}")),
        }
    })
}

fn try_open(path: &Path, name: &str) -> Result<Connection, Box<dyn Error>> {
    create_if_missing(path)?;
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    // SQLite gives `:memory:` and `file:` names a meaning, which an absolute path never has.
    let db = Connection::open_with_flags(std::path::absolute(path)?, flags)?;
    db.busy_timeout(PREDECESSOR_PATIENCE)?;
    // A second process would take this one's running tasks for abandoned.
    db.pragma_update(None, "locking_mode", "EXCLUSIVE")?;

    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let number = |sql| db.query_row(sql, [], |row| row.get::<_, i64>(0));
    let is_new = number("SELECT count(*) FROM sqlite_schema")? == 0;
    if !is_new && number("PRAGMA application_id")? != APPLICATION_ID {
        return Err("it is a database of some other kind".into());
    }
    let format = number("PRAGMA user_version")?;
    if format > FORMAT {
        return Err(newer_format(name, format, FORMAT).into());
    }
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;

    #[cfg(unix)]
    for suffix in ["", "-wal"] {
        let mut file = path.as_os_str().to_owned();
        file.push(suffix);
        if fs::metadata(&file).is_ok_and(|it| it.permissions().mode() & 0o077 != 0) {
            fs::set_permissions(file, fs::Permissions::from_mode(0o600))?;
        }
    }
    db.execute_batch(SETTINGS)?;
    if is_new {
        let schema = include_str!("schema.sql");
        db.execute_batch(&format!(
            "BEGIN; {schema} PRAGMA application_id = {APPLICATION_ID}; \
             PRAGMA user_version = {FORMAT}; COMMIT;"
        ))?;
    }
    db.set_prepared_statement_cache_capacity(64);
    Ok(db)
}

/// Never opens a file that exists: closing it would drop this process's locks on it.
fn create_if_missing(path: &Path) -> io::Result<()> {
    let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        folder.mode(0o700);
        file.mode(0o600);
    }
    if let Some(parent) = path.parent() {
        folder.recursive(true).create(parent)?;
    }
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

const FORMAT: i64 = 1;
/// "A2AS" in ASCII.
const APPLICATION_ID: i64 = 0x4132_4153;
/// How long the process before this one may take to let go of the file.
const PREDECESSOR_PATIENCE: Duration = Duration::from_secs(2);
/// On macOS only `fullfsync` gets a commit past the drive's cache. Elsewhere it changes nothing.
const SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; \
    PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -32768; \
    PRAGMA journal_size_limit = 67108864;";
