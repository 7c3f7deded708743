//! A page of tasks, read from indexes. The total of a context or of recent tasks is counted there.

use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use super::Result;
use super::rows::{StoredTask, TaskRow, text};
use crate::store::{Page, Position, Query};

/// A [`Page`], yet to be read.
pub(super) struct StoredPage {
    tasks: Vec<StoredTask>,
    total: usize,
    has_more: bool,
}

impl StoredPage {
    pub(super) fn load(db: &Connection, query: &Query) -> Result<Self> {
        let (mut found, mut total) = (Vec::new(), 0);
        for range in Range::all_for(db, query)? {
            total += range.count(db)?;
            found.extend(range.newest(db, query)?);
        }
        found.sort_unstable_by(|(left, _), (right, _)| right.cmp(left));

        let (mut tasks, mut room) = (Vec::new(), query.max_bytes);
        for (_, row) in found.iter().take(query.limit) {
            let allowed = if tasks.is_empty() { usize::MAX } else { room };
            let Some(task) = row.events(db, query.detail, allowed)? else { break };
            room = room.saturating_sub(task.bytes);
            tasks.push(task);
        }
        Ok(Self { has_more: tasks.len() < found.len(), tasks, total })
    }

    pub(super) fn decode(self) -> Result<Page> {
        let tasks = self.tasks.into_iter().map(|task| Ok(task.decode()?.task));
        Ok(Page {
            tasks: tasks.collect::<Result<_>>()?,
            total: self.total,
            has_more: self.has_more,
        })
    }
}

/// Matching tasks that one index has in the order of their positions.
struct Range {
    /// What follows `FROM`.
    sql: String,
    values: Vec<Value>,
    /// How many there are, if that is known without counting.
    total: Option<usize>,
}

impl Range {
    /// That of the conversation, or else one for each state.
    fn all_for(db: &Connection, query: &Query) -> Result<Vec<Self>> {
        let (owner, wanted) = (query.owner.encode(), query.state.map(|state| state as i32));
        let range = |index: &str, more: &str, values: Vec<Value>, total| Self {
            sql: format!("tasks INDEXED BY {index} WHERE owner = ? AND micros >= ? AND {more}"),
            values: [vec![owner.clone().into(), query.since.into()], values].concat(),
            total,
        };
        if let Some(context) = &query.context_id {
            let context = context.to_string().into();
            let (more, values) = match wanted {
                Some(state) => ("context = ? AND state = ?", vec![context, state.into()]),
                None => ("context = ?", vec![context]),
            };
            return Ok(vec![range("tasks_by_context", more, values, None)]);
        }
        let mut select = db.prepare_cached(
            "SELECT state, tasks FROM totals WHERE owner = ? AND tasks > 0 AND state = ifnull(?, state)",
        )?;
        let ranges = select.query_map((&owner, wanted), |row| {
            let total = (query.since == i64::MIN).then_some(row.get::<_, i64>(1)? as usize);
            Ok(range("tasks_by_owner", "state = ?", vec![row.get(0)?], total))
        })?;
        Ok(ranges.collect::<rusqlite::Result<_>>()?)
    }

    fn count(&self, db: &Connection) -> Result<usize> {
        if let Some(total) = self.total {
            return Ok(total);
        }
        let mut select = db.prepare_cached(&format!("SELECT count(*) FROM {}", self.sql))?;
        Ok(select.query_row(params_from_iter(&self.values), |row| row.get::<_, i64>(0))? as usize)
    }

    /// Those that may be on the page, and one more to tell whether there is another.
    fn newest(self, db: &Connection, query: &Query) -> Result<Vec<(Position, TaskRow)>> {
        let Self { mut sql, mut values, .. } = self;
        if let Some(before) = &query.before {
            sql.push_str(" AND (micros, id) < (?, ?)");
            values.extend([before.micros.into(), before.id.to_string().into()]);
        }
        values.push(i64::try_from(query.limit.saturating_add(1)).unwrap_or(i64::MAX).into());
        let mut select = db.prepare_cached(&format!(
            "SELECT {}, micros, id FROM {sql} ORDER BY micros DESC, id DESC LIMIT ?",
            TaskRow::COLUMNS
        ))?;
        let rows = select.query_map(params_from_iter(&values), |row| {
            Ok((Position { micros: row.get(4)?, id: text(row, 5)? }, TaskRow::read(row)?))
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }
}
