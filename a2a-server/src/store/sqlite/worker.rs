//! The thread that owns the database. What queues up during one commit shares the next.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode};
use tokio::sync::{oneshot, watch};

use super::{SqliteOptions, file, upkeep};
use crate::store::StoreError;

pub(super) struct Worker {
    /// As long as there are callers waiting, each for its one job.
    jobs: Mutex<Option<mpsc::Sender<Job>>>,
    /// Its sender is dropped once the file is closed.
    is_open: watch::Receiver<()>,
}

/// Does its work, and returns what tells its caller once the commit's outcome is known.
type Job = Box<dyn FnOnce(&Connection) -> Answer + Send>;
type Answer = Box<dyn FnOnce(&Result<(), StoreError>)>;

impl Worker {
    pub(super) async fn start(path: PathBuf, options: SqliteOptions) -> Result<Self, StoreError> {
        let (jobs, queue) = mpsc::channel();
        let (report, opened) = oneshot::channel();
        let (while_open, is_open) = watch::channel(());
        let thread = move || {
            let _while_open = while_open;
            match file::open(&path) {
                Ok(db) => {
                    drop(report.send(Ok(())));
                    serve(&db, &queue, &options);
                }
                Err(error) => drop(report.send(Err(error))),
            }
        };
        let spawned = std::thread::Builder::new().name("task-store".into()).spawn(thread);
        spawned.map_err(StoreError::unavailable)?;
        opened.await.map_err(StoreError::unavailable)??;
        Ok(Self { jobs: Mutex::new(Some(jobs)), is_open })
    }

    /// Does all of `work` or none, and returns once that is durable.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (job, result) = job(work);
        if let Some(jobs) = &*self.jobs.lock() {
            drop(jobs.send(job));
        } else {
            drop(job);
        }
        result.await.map_err(|_| StoreError::unavailable("it has been closed"))?
    }

    pub(super) async fn close(&self) {
        self.jobs.lock().take();
        let _ = self.is_open.clone().changed().await;
    }
}

fn job<T: Send + 'static>(
    work: impl FnOnce(&Connection) -> Result<T, StoreError> + Send + 'static,
) -> (Job, oneshot::Receiver<Result<T, StoreError>>) {
    let (sender, result) = oneshot::channel();
    let job: Job = Box::new(move |db| {
        let outcome = atomically(db, work);
        Box::new(move |commit| {
            drop(sender.send(outcome.and_then(|it| commit.clone().map(|()| it))))
        })
    });
    (job, result)
}

fn serve(db: &Connection, queue: &mpsc::Receiver<Job>, options: &SqliteOptions) {
    let mut next_pruning = Instant::now();
    loop {
        if next_pruning <= Instant::now() {
            let more_to_do =
                atomically(db, |db| upkeep::prune(db, options)).unwrap_or_else(|error| {
                    tracing::warn!(%error, "old tasks were not removed");
                    false
                });
            next_pruning =
                Instant::now() + if more_to_do { PRUNING_PAUSE } else { PRUNING_INTERVAL };
        }
        let first = match queue.recv_timeout(next_pruning.saturating_duration_since(Instant::now()))
        {
            Ok(job) => job,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        let begun = execute(db, "BEGIN");
        // A full disk can end the transaction. A job after that would commit by itself, and then
        // be told that it had failed.
        let more = std::iter::from_fn(|| (!db.is_autocommit()).then(|| queue.try_recv().ok())?);
        let jobs = std::iter::once(first).chain(more).take(JOBS_PER_COMMIT);
        let answers: Vec<Answer> = jobs.map(|job| job(db)).collect();
        let commit = begun.and_then(|()| execute(db, "COMMIT"));
        if !db.is_autocommit() {
            drop(execute(db, "ROLLBACK"));
        }
        answers.into_iter().for_each(|answer| answer(&commit));
    }
}

fn atomically<T>(
    db: &Connection,
    work: impl FnOnce(&Connection) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    execute(db, "SAVEPOINT job")?;
    let outcome = work(db);
    // After some errors SQLite has already rolled everything back, savepoint included.
    let undone = if outcome.is_ok() { Ok(()) } else { execute(db, "ROLLBACK TO job") };
    let released = undone.and_then(|()| execute(db, "RELEASE job"));
    outcome.and_then(|value| released.map(|()| value))
}

fn execute(db: &Connection, sql: &str) -> Result<(), StoreError> {
    db.prepare_cached(sql)?.execute([])?;
    Ok(())
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            None | Some(ErrorCode::DatabaseCorrupt) => Self::corrupt(error),
            Some(_) => Self::unavailable(error),
        }
    }
}

const JOBS_PER_COMMIT: usize = 512;
const PRUNING_INTERVAL: Duration = Duration::from_secs(60);
/// Lets requests in between the rounds of a long pruning.
const PRUNING_PAUSE: Duration = Duration::from_millis(20);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_job_learns_the_truth_when_sqlite_rolls_a_batch_back() {
        let db = Connection::open_in_memory().unwrap();
        db.execute_batch("CREATE TABLE kept (n NOT NULL ON CONFLICT ROLLBACK)").unwrap();
        let (jobs, queue) = mpsc::channel();
        let results = ["1", "NULL", "3"].map(|n| {
            let (job, result) =
                job(move |db| execute(db, &format!("INSERT INTO kept VALUES ({n})")));
            jobs.send(job).unwrap();
            result
        });
        drop(jobs);
        serve(&db, &queue, &SqliteOptions::default());

        assert_eq!(results.map(|mut it| it.try_recv().unwrap().is_ok()), [false, false, true]);
        assert_eq!(db.query_row("SELECT sum(n) FROM kept", [], |row| row.get(0)), Ok(3));
    }
}
