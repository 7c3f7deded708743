//! The one thread that uses the database, and commits the writes that queued up together.

use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use tokio::sync::oneshot;

use super::database::Database;
use crate::JournalError;

/// The queue is bounded by its users, who each wait for one request at a time.
#[derive(Debug)]
pub(super) struct Worker(Option<(mpsc::Sender<Request>, JoinHandle<()>)>);

enum Request {
    Read(Box<dyn FnOnce(&mut Database) + Send>),
    Write(Write),
}

/// Runs unless its transaction has already failed, in which case it only learns why.
type Write = Box<dyn FnOnce(&mut Database, &mut Result<(), JournalError>) -> Reply + Send>;
type Reply = Box<dyn FnOnce(Result<(), JournalError>)>;

impl Worker {
    pub(super) fn spawn(database: Database) -> Result<Arc<Self>, JournalError> {
        let (sender, requests) = mpsc::channel();
        let thread = thread::Builder::new().name("journal".into());
        let thread =
            thread.spawn(move || serve(database, &requests)).map_err(JournalError::storage)?;
        Ok(Arc::new(Self(Some((sender, thread)))))
    }

    pub(super) fn read<T, F>(
        &self,
        read: F,
    ) -> impl Future<Output = Result<T, JournalError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Database) -> Result<T, JournalError> + Send + 'static,
    {
        let (reply, replied) = oneshot::channel();
        self.request(Request::Read(Box::new(move |db| drop(reply.send(read(db))))), replied)
    }

    /// Queues the write at once. Only a storage error may leave it half done.
    pub(super) fn write<T, F>(
        &self,
        write: F,
    ) -> impl Future<Output = Result<T, JournalError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Database) -> Result<T, JournalError> + Send + 'static,
    {
        let (reply, replied) = oneshot::channel();
        let write: Write = Box::new(move |db, transaction| {
            let written = transaction.clone().and_then(|()| write(db));
            if let Err(error @ JournalError::Storage(_)) = &written {
                *transaction = Err(error.clone());
            }
            Box::new(move |committed| drop(reply.send(committed.and(written))))
        });
        self.request(Request::Write(write), replied)
    }

    fn request<T>(
        &self,
        request: Request,
        replied: oneshot::Receiver<Result<T, JournalError>>,
    ) -> impl Future<Output = Result<T, JournalError>> + use<T> {
        if let Some((sender, _)) = &self.0 {
            // A request that cannot be queued drops its reply, which is reported below.
            drop(sender.send(request));
        }
        async { replied.await.map_err(|_| JournalError::storage("its thread has stopped"))? }
    }
}

/// Waits for the queue to empty and the database to close.
impl Drop for Worker {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            drop(thread.join());
        }
    }
}

fn serve(mut database: Database, requests: &mpsc::Receiver<Request>) {
    while let Ok(first) = requests.recv() {
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        for request in std::iter::once(first).chain(requests.try_iter().take(MAX_GROUP)) {
            match request {
                Request::Read(read) => reads.push(read),
                Request::Write(write) => writes.push(write),
            }
        }
        if !writes.is_empty() {
            let mut transaction = database.begin();
            let replies = Vec::from_iter(
                writes.into_iter().map(|write| write(&mut database, &mut transaction)),
            );
            let committed = database.end(transaction);
            replies.into_iter().for_each(|reply| reply(committed.clone()));
        }
        reads.into_iter().for_each(|read| read(&mut database));
    }
}

const MAX_GROUP: usize = 4096;
