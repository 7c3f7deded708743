//! Shared values, which expire.

use std::time::Duration;

use a2a_spec::{Text, Timestamp};
use rusqlite::{Connection, OptionalExtension, params};

use super::Result;
use super::rows::text;
use crate::store::micros_at_or_after;

pub(super) fn get(db: &Connection, key: &str) -> Result<Option<Text>> {
    let sql = "SELECT value FROM shared_values WHERE key = ? AND expires > ?";
    Ok(db.prepare_cached(sql)?.query_row(params![key, now()], |row| text(row, 0)).optional()?)
}

pub(super) fn set(db: &Connection, key: &str, value: &str, ttl: Duration) -> Result<()> {
    db.prepare_cached("INSERT OR REPLACE INTO shared_values VALUES (?, ?, ?)")?
        .execute(params![key, value, now().saturating_add(micros(ttl))])?;
    Ok(())
}

pub(super) fn remove(db: &Connection, key: &str) -> Result<()> {
    db.prepare_cached("DELETE FROM shared_values WHERE key = ?")?.execute([key])?;
    Ok(())
}

pub(super) fn now() -> i64 {
    micros_at_or_after(Timestamp::now())
}

pub(super) fn micros(span: Duration) -> i64 {
    span.as_micros().try_into().unwrap_or(i64::MAX)
}
