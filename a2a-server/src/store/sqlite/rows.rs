//! The rows of one task. JSON is made and read outside the database's thread.

use a2a_spec::{ContextId, TaskFold, TaskState};
use rusqlite::{Connection, OptionalExtension, params};

use super::Result;
use crate::store::encoding::is_artifact;
use crate::store::{
    Condition, Detail, Errand, Position, Receipt, Record, StoreError, TaskKey, Webhook, Write,
    WriterId,
};

/// A [`Write`], encoded.
pub(super) struct NewRows {
    key: TaskKey,
    writer: WriterId,
    condition: Condition,
    context: ContextId,
    /// The number of the new state, and its time.
    status: Option<(i32, i64)>,
    count: u64,
    overrules: bool,
    rests: bool,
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
            overrules: write.overrules(),
            rests: write.rests(),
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
        let (version, webhooks) = (task.version, task.webhooks(db)?);
        let delivery = (self.rests && !webhooks.is_empty()).then_some(Errand::Delivery(version));
        for errand in delivery.into_iter().chain(self.overrules.then_some(Errand::CleanUp)) {
            db.prepare_cached("INSERT INTO errands VALUES (?, ?)")?
                .execute([task.number, errand.encode().cast_signed()])?;
        }
        Ok(Some(Receipt { version, webhooks }))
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
    pub(super) const COLUMNS: &str = "number, version, writer, state";

    pub(super) fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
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

    pub(super) fn settle(&self, db: &Connection, errand: Errand) -> Result<()> {
        db.prepare_cached("DELETE FROM errands WHERE task = ? AND errand = ?")?
            .execute([self.number, errand.encode().cast_signed()])?;
        Ok(())
    }

    /// Its events, unless they take more than `room` bytes.
    pub(super) fn events(
        &self,
        db: &Connection,
        detail: Detail,
        room: usize,
    ) -> Result<Option<StoredTask>> {
        let mut select = db.prepare_cached(
            "SELECT lines FROM events WHERE task = ? AND artifacts <= ? ORDER BY artifacts, version",
        )?;
        let mut task = StoredTask { version: self.version, bytes: 0, rows: Vec::new() };
        for row in
            select.query_map(params![self.number, detail == Detail::Whole], |it| it.get(0))?
        {
            let row: String = row?;
            task.bytes += row.len();
            if task.bytes > room {
                return Ok(None);
            }
            task.rows.push(row);
        }
        Ok(Some(task))
    }
}

/// A task's events, yet to be read.
pub(super) struct StoredTask {
    version: u64,
    pub(super) bytes: usize,
    rows: Vec<String>,
}

impl StoredTask {
    pub(super) fn decode(self) -> Result<Record> {
        let mut fold = TaskFold::default();
        // Each row is freed once it is read, so that a large task is not in memory twice.
        for row in self.rows {
            for line in row.lines() {
                fold.apply(serde_json::from_str(line).map_err(StoreError::corrupt)?);
            }
        }
        Ok(Record { task: fold.into_task(), version: self.version })
    }
}

pub(super) fn find(db: &Connection, key: &TaskKey) -> Result<Option<TaskRow>> {
    let sql = format!("SELECT {} FROM tasks WHERE id = ? AND owner = ?", TaskRow::COLUMNS);
    let names = params![&*key.id, key.owner.encode()];
    Ok(db.prepare_cached(&sql)?.query_row(names, TaskRow::read).optional()?)
}

pub(super) fn read(db: &Connection, key: &TaskKey, detail: Detail) -> Result<Option<StoredTask>> {
    find(db, key)?.map_or(Ok(None), |task| task.events(db, detail, usize::MAX))
}

pub(super) fn text<T: for<'a> From<&'a str>>(
    row: &rusqlite::Row<'_>,
    column: usize,
) -> rusqlite::Result<T> {
    Ok(row.get_ref(column)?.as_str()?.into())
}
