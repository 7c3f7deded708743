//! What the last process left undone, and what is too old to keep.

use a2a_spec::Text;
use rusqlite::{Connection, Row};

use super::rows::text;
use super::values::{micros, now};
use super::{Result, SqliteOptions};
use crate::store::{Errand, Notice, Owner, TaskKey};

pub(super) fn left_undone(db: &Connection) -> Result<Vec<Notice>> {
    let select = |sql: &str, notice: fn(TaskKey, u64) -> Notice| -> Result<Vec<Notice>> {
        let read = |row: &Row<'_>| {
            let owner = Owner::decode(&text::<Text>(row, 1)?)?.0;
            Ok(notice(TaskKey { id: text(row, 0)?, owner }, row.get::<_, i64>(2)?.cast_unsigned()))
        };
        db.prepare(&format!("SELECT id, owner, {sql}"))?.query_and_then([], read)?.collect()
    };
    let owed = select("errand FROM errands CROSS JOIN tasks ON number = task", |key, errand| {
        Notice::Owed { key, errand: Errand::decode(errand) }
    })?;
    let orphans = select(&format!("version FROM tasks WHERE {ACTIVE}"), |key, version| {
        Notice::Orphaned { key, version }
    })?;
    Ok([owed, orphans].concat())
}

/// Removes some of what is past its time, and tells whether there may be more.
pub(super) fn prune(db: &Connection, options: &SqliteOptions) -> Result<bool> {
    let delete = |table: &str, which: &str, bound: i64| {
        let some = format!("SELECT rowid FROM {table} WHERE {which}");
        db.execute(&format!("DELETE FROM {table} WHERE rowid IN ({some})"), [bound])
    };
    let some = format!("LIMIT {PRUNED_AT_ONCE}");
    let cutoff = now().saturating_sub(micros(options.retention));
    let values = delete("shared_values", &format!("expires <= ? {some}"), now())?;
    let expired = delete("tasks", &format!("{IDLE} AND micros < ? {some}"), cutoff)?;
    let stored: i64 =
        db.query_row("SELECT ifnull(sum(tasks), 0) FROM totals", [], |row| row.get(0))?;
    let excess = (stored as usize).saturating_sub(options.max_tasks).min(PRUNED_AT_ONCE);
    // The plus keeps SQLite walking the table from its start instead of sorting the state index.
    let early = delete("tasks", &format!("+{ENDED} ORDER BY number LIMIT ?"), excess as i64)?;
    db.execute("DELETE FROM totals WHERE tasks = 0", [])?;
    Ok([values, expired, early].contains(&PRUNED_AT_ONCE))
}

// By the protocol's numbers, which `TaskState` lists.
const ACTIVE: &str = "state IN (1, 2)";
const ENDED: &str = "state IN (3, 4, 5, 7)";
const IDLE: &str = "state IN (3, 4, 5, 6, 7, 8)";

const PRUNED_AT_ONCE: usize = 2_000;
