//! The statements of the task store. JSON is made and read outside the database's thread.

use std::time::Duration;

use a2a_spec::{ContextId, TaskState, Text, Timestamp};
use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension, params, params_from_iter};

use super::SqliteOptions;
use crate::store::encoding::{fold, is_artifact};
use crate::store::{
    Condition, Detail, Notice, Owner, Position, Query, Receipt, Record, StoreError, TaskKey,
    Webhook, Write, WriterId, micros_at_or_after,
};

type Result<T> = std::result::Result<T, StoreError>;

/// A [`Write`], encoded.
pub(super) struct NewRows {
    key: TaskKey,
    writer: WriterId,
    condition: Condition,
    context: ContextId,
    /// The number of the new state, and its time.
    status: Option<(i32, i64)>,
    count: u64,
    /// The other events, then those of artifacts.
    lines: [String; 2],
}

impl NewRows {
    pub(super) fn encode(write: Write<'_>) -> Result<Self> {
        let mut lines = [String::new(), String::new()];
        for event in write.events {
            let line = serde_json::to_string(event).map_err(StoreError::corrupt)?;
            lines[usize::from(is_artifact(event))].extend([&line, "\n"]);
        }
        let context = write.events.first().and_then(|event| event.context_id());
        Ok(Self {
            key: write.key.clone(),
            writer: write.writer,
            context: context.cloned().unwrap_or_default(),
            status: write.status().map(|it| (it.state as i32, Position::micros_of(it))),
            count: write.events.len() as u64,
            condition: write.condition,
            lines,
        })
    }

    pub(super) fn append(self, db: &Connection) -> Result<Option<Receipt>> {
        let Some(task) = self.write_task(db)? else { return Ok(None) };
        for (artifacts, lines) in [false, true].iter().zip(&self.lines) {
            if !lines.is_empty() {
                db.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?)")?.execute(params![
                    task.number,
                    artifacts,
                    task.version.cast_signed(),
                    lines
                ])?;
            }
        }
        if let Condition::New(Some(webhook)) = &self.condition {
            task.put_webhook(db, webhook)?;
        }
        Ok(Some(Receipt { version: task.version, webhooks: task.webhooks(db)? }))
    }

    fn write_task(&self, db: &Connection) -> Result<Option<TaskRow>> {
        let (writer, count) = (self.writer.0, self.count.cast_signed());
        let (state, micros) = self.status.unzip();
        if let Condition::New(_) = self.condition {
            let (id, owner, context) = (&*self.key.id, self.key.owner.encode(), &*self.context);
            let inserted = db
                .prepare_cached(
                    "INSERT INTO tasks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                )?
                .execute(params![id, owner, context, state, micros, count, writer])?;
            return if inserted == 0 { Ok(None) } else { find(db, &self.key) };
        }
        let takes_it = |task: &TaskRow| {
            !task.has_ended && self.condition.holds(self.writer, task.writer, task.version)
        };
        let Some(task) = find(db, &self.key)?.filter(takes_it) else { return Ok(None) };
        db.prepare_cached("UPDATE tasks SET version = version + ?, writer = ? WHERE number = ?")?
            .execute([count, writer, task.number])?;
        if self.status.is_some() {
            db.prepare_cached("UPDATE tasks SET state = ?, micros = ? WHERE number = ?")?
                .execute(params![state, micros, task.number])?;
        }
        Ok(Some(TaskRow { version: task.version + self.count, ..task }))
    }
}

pub(super) struct TaskRow {
    number: i64,
    pub(super) version: u64,
    writer: WriterId,
    has_ended: bool,
}

impl TaskRow {
    const COLUMNS: &str = "number, version, writer, state";

    fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            number: row.get(0)?,
            version: row.get::<_, i64>(1)?.cast_unsigned(),
            writer: WriterId(row.get(2)?),
            has_ended: TaskState::from_number(row.get(3)?).is_none_or(TaskState::is_terminal),
        })
    }

    pub(super) fn webhooks(&self, db: &Connection) -> Result<Vec<Webhook>> {
        let mut select = db.prepare_cached("SELECT id, sealed FROM webhooks WHERE task = ?")?;
        let webhooks = select.query_map([self.number], |row| {
            Ok(Webhook { id: text(row, 0)?, sealed: text(row, 1)? })
        })?;
        Ok(webhooks.collect::<rusqlite::Result<_>>()?)
    }

    pub(super) fn put_webhook(&self, db: &Connection, webhook: &Webhook) -> Result<()> {
        db.prepare_cached("INSERT OR REPLACE INTO webhooks VALUES (?, ?, ?)")?.execute(params![
            self.number,
            &*webhook.id,
            &*webhook.sealed
        ])?;
        Ok(())
    }

    pub(super) fn delete_webhook(&self, db: &Connection, id: &str) -> Result<()> {
        db.prepare_cached("DELETE FROM webhooks WHERE task = ? AND id = ?")?
            .execute(params![self.number, id])?;
        Ok(())
    }

    fn events(&self, db: &Connection, detail: Detail) -> Result<StoredTask> {
        let mut select = db.prepare_cached(
            "SELECT lines FROM events WHERE task = ? AND artifacts <= ? ORDER BY artifacts, version",
        )?;
        let rows =
            select.query_map(params![self.number, detail == Detail::Whole], |it| it.get(0))?;
        Ok(StoredTask { version: self.version, rows: rows.collect::<rusqlite::Result<_>>()? })
    }
}

/// A task's events, yet to be read.
pub(super) struct StoredTask {
    version: u64,
    rows: Vec<String>,
}

impl StoredTask {
    pub(super) fn decode(self) -> Result<Record> {
        let events = self.rows.iter().flat_map(|row| row.lines()).map(serde_json::from_str);
        Ok(Record { task: fold(events)?, version: self.version })
    }
}

pub(super) fn find(db: &Connection, key: &TaskKey) -> Result<Option<TaskRow>> {
    let sql = format!("SELECT {} FROM tasks WHERE id = ? AND owner = ?", TaskRow::COLUMNS);
    let names = params![&*key.id, key.owner.encode()];
    Ok(db.prepare_cached(&sql)?.query_row(names, TaskRow::read).optional()?)
}

pub(super) fn read(db: &Connection, key: &TaskKey, detail: Detail) -> Result<Option<StoredTask>> {
    find(db, key)?.map(|task| task.events(db, detail)).transpose()
}

pub(super) fn list(db: &Connection, query: &Query) -> Result<(Vec<StoredTask>, usize)> {
    let index = match query {
        Query { context_id: Some(_), .. } => "tasks_by_context",
        Query { state: Some(_), .. } => "tasks_by_state",
        _ => "tasks_by_owner",
    };
    let mut matching = format!("tasks INDEXED BY {index} WHERE owner = ? AND micros >= ?");
    let mut values: Vec<Value> = vec![query.owner.encode().into(), query.since.into()];
    if let Some(context) = &query.context_id {
        matching.push_str(" AND context = ?");
        values.push(context.to_string().into());
    }
    if let Some(state) = query.state {
        matching.push_str(" AND state = ?");
        values.push((state as i32).into());
    }
    let total: i64 = db
        .prepare_cached(&format!("SELECT count(*) FROM {matching}"))?
        .query_row(params_from_iter(&values), |row| row.get(0))?;
    if let Some(before) = &query.before {
        matching.push_str(" AND (micros, id) < (?, ?)");
        values.extend([before.micros.into(), before.id.to_string().into()]);
    }
    values.push(i64::try_from(query.limit).unwrap_or(i64::MAX).into());
    let columns = TaskRow::COLUMNS;
    let sql = format!("SELECT {columns} FROM {matching} ORDER BY micros DESC, id DESC LIMIT ?");
    let mut select = db.prepare_cached(&sql)?;
    let rows = select.query_map(params_from_iter(&values), TaskRow::read)?;
    let tasks = rows.map(|task| task?.events(db, query.detail)).collect::<Result<_>>()?;
    Ok((tasks, total as usize))
}

pub(super) fn orphans(db: &Connection) -> Result<Vec<Notice>> {
    let mut select = db.prepare(&format!("SELECT id, owner, version FROM tasks WHERE {ACTIVE}"))?;
    let orphans = select.query_and_then([], |row| {
        let key = TaskKey { id: text(row, 0)?, owner: Owner::decode(&text::<Text>(row, 1)?)?.0 };
        Ok(Notice::Orphaned { key, version: row.get::<_, i64>(2)?.cast_unsigned() })
    })?;
    orphans.collect()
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
    let stored: i64 = db.query_row("SELECT count(*) FROM tasks", [], |row| row.get(0))?;
    let excess = (stored as usize).saturating_sub(options.max_tasks).min(PRUNED_AT_ONCE);
    // The plus keeps SQLite walking the table from its start instead of sorting the state index.
    let early = delete("tasks", &format!("+{ENDED} ORDER BY number LIMIT ?"), excess as i64)?;
    Ok([values, expired, early].contains(&PRUNED_AT_ONCE))
}

pub(super) fn value(db: &Connection, key: &str) -> Result<Option<Text>> {
    let sql = "SELECT value FROM shared_values WHERE key = ? AND expires > ?";
    Ok(db.prepare_cached(sql)?.query_row(params![key, now()], |row| text(row, 0)).optional()?)
}

pub(super) fn set_value(db: &Connection, key: &str, value: &str, ttl: Duration) -> Result<()> {
    db.prepare_cached("INSERT OR REPLACE INTO shared_values VALUES (?, ?, ?)")?
        .execute(params![key, value, now().saturating_add(micros(ttl))])?;
    Ok(())
}

pub(super) fn remove_value(db: &Connection, key: &str) -> Result<()> {
    db.prepare_cached("DELETE FROM shared_values WHERE key = ?")?.execute([key])?;
    Ok(())
}

fn text<T: for<'a> From<&'a str>>(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<T> {
    Ok(row.get_ref(column)?.as_str()?.into())
}

fn now() -> i64 {
    micros_at_or_after(Timestamp::now())
}

fn micros(span: Duration) -> i64 {
    span.as_micros().try_into().unwrap_or(i64::MAX)
}

// By the protocol's numbers, which `TaskState` lists.
const ACTIVE: &str = "state IN (1, 2)";
const ENDED: &str = "state IN (3, 4, 5, 7)";
const IDLE: &str = "state IN (3, 4, 5, 6, 7, 8)";

const PRUNED_AT_ONCE: usize = 2_000;
