//! Hands a task's stored events to its readers in this process, in order and without waiting.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker};

use a2a_spec::{A2aError, Delivery, ErrorKind, StreamResponse};
use foldhash::fast::RandomState;
use parking_lot::Mutex;

use crate::store::TaskKey;
use crate::weight::Weight;
use crate::{Limits, Stop, Turn};

/// The feeds of the tasks that are being run, read or written here.
pub(crate) struct Feeds {
    open: Mutex<HashMap<TaskKey, Weak<Feed>, RandomState>>,
    max_backlog: usize,
    max_readers: usize,
}

impl Feeds {
    pub(crate) fn new(limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            open: Mutex::default(),
            max_backlog: limits.max_backlog_bytes,
            max_readers: limits.max_streams_per_task,
        })
    }

    /// The task's feed, which lasts as long as somebody holds it.
    pub(crate) fn open(self: &Arc<Self>, key: TaskKey) -> Arc<Feed> {
        let mut open = self.open.lock();
        let known = open.entry(key.clone()).or_default();
        known.upgrade().unwrap_or_else(|| {
            let feed = Arc::new(Feed {
                key,
                version: tokio::sync::Mutex::new(None),
                turn: Mutex::default(),
                backlog: Mutex::default(),
                feeds: Arc::clone(self),
            });
            *known = Arc::downgrade(&feed);
            feed
        })
    }

    pub(crate) fn find(&self, key: &TaskKey) -> Option<Arc<Feed>> {
        self.open.lock().get(key)?.upgrade()
    }

    pub(crate) fn all(&self) -> Vec<Arc<Feed>> {
        self.open.lock().values().filter_map(Weak::upgrade).collect()
    }
}

/// One task's events on their way to its readers, who share a single backlog.
pub(crate) struct Feed {
    pub(crate) key: TaskKey,
    /// The version of the task up to which events were published, once known. It is locked from
    /// before a call to the store until after publishing, so that readers see the store's order.
    pub(crate) version: tokio::sync::Mutex<Option<u64>>,
    /// The turn that last wrote to the task, while it runs here.
    pub(crate) turn: Mutex<Option<Turn>>,
    backlog: Mutex<Backlog>,
    feeds: Arc<Feeds>,
}

impl Feed {
    /// Starts reading with the next item that is published.
    pub(crate) fn join(self: &Arc<Self>) -> Result<Reader, A2aError> {
        let mut backlog = self.backlog.lock();
        if backlog.readers >= self.feeds.max_readers {
            let message = format!("a task can have {} open streams", self.feeds.max_readers);
            return Err(A2aError::new(ErrorKind::ResourceExhausted, message));
        }
        let free = backlog.seats.iter().position(|seat| matches!(seat, Seat::Free));
        let seat = free.unwrap_or_else(|| {
            backlog.seats.push(Seat::Free);
            backlog.seats.len() - 1
        });
        backlog.seats[seat] = Seat::Reading;
        backlog.readers += 1;
        let next = backlog.first + backlog.entries.len() as u64;
        Ok(Reader { feed: Arc::clone(self), seat, next })
    }

    /// Adds `items` to the backlog, first cutting off the readers who are too far behind.
    pub(crate) fn publish(&self, items: impl IntoIterator<Item = Item>) {
        let mut backlog = self.backlog.lock();
        let unread = backlog.readers;
        if unread == 0 {
            return;
        }
        while backlog.weight > self.feeds.max_backlog && backlog.pop().is_some() {}
        let items = items.into_iter();
        backlog.entries.reserve(items.size_hint().1.unwrap_or_default());
        for item in items {
            let weight = size_of::<Entry>() + item.weight();
            backlog.weight += weight;
            backlog.entries.push_back(Entry { item, unread, weight });
        }
        backlog.seats.iter_mut().for_each(Seat::wake);
    }

    /// Makes `next` the task's turn, and stops any other.
    pub(crate) fn hand_over(&self, next: Option<&Turn>, why: Stop) {
        let mut turn = self.turn.lock();
        if turn.as_ref().zip(next).is_some_and(|(turn, next)| turn.is(next)) {
            return;
        }
        if let Some(previous) = std::mem::replace(&mut *turn, next.cloned()) {
            previous.stop(why);
        }
    }

    /// Ends the streams that are open now.
    pub(crate) fn fail(&self, error: A2aError) {
        self.publish([Item::Failure(error)]);
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let mut open = self.feeds.open.lock();
        // The task may have been given a new feed since this one lost its last holder.
        if let Some((key, known)) = open.remove_entry(&self.key)
            && known.strong_count() > 0
        {
            open.insert(key, known);
        }
    }
}

/// What a reader is told.
#[derive(Clone)]
pub(crate) enum Item {
    Event(StreamResponse),
    /// The agent's turn is over, though the task's state does not show it.
    TurnOver,
    Failure(A2aError),
}

impl Weight for Item {
    fn weight(&self) -> usize {
        match self {
            Self::Event(event) => event.weight(),
            Self::TurnOver | Self::Failure(_) => 0,
        }
    }
}

/// A position in a feed.
pub(crate) struct Reader {
    feed: Arc<Feed>,
    seat: usize,
    next: u64,
}

impl Reader {
    pub(crate) fn poll_item(&mut self, cx: &Context<'_>) -> Poll<Item> {
        let mut backlog = self.feed.backlog.lock();
        let Some(offset) = self.next.checked_sub(backlog.first) else {
            return Poll::Ready(Item::Failure(fell_behind()));
        };
        let Some(entry) = backlog.entries.get_mut(offset as usize) else {
            // An idle stream holds no room for events.
            if backlog.entries.is_empty() {
                backlog.entries = VecDeque::new();
            }
            backlog.seats[self.seat] = Seat::Waiting(cx.waker().clone());
            return Poll::Pending;
        };
        self.next += 1;
        entry.unread -= 1;
        if entry.unread > 0 || offset > 0 {
            return Poll::Ready(entry.item.clone());
        }
        backlog.pop().map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let mut backlog = self.feed.backlog.lock();
        backlog.seats[self.seat] = Seat::Free;
        backlog.readers -= 1;
        let read = self.next.saturating_sub(backlog.first) as usize;
        backlog.entries.iter_mut().skip(read).for_each(|entry| entry.unread -= 1);
        while backlog.entries.front().is_some_and(|entry| entry.unread == 0) {
            backlog.pop();
        }
    }
}

#[derive(Default)]
struct Backlog {
    entries: VecDeque<Entry>,
    /// The position of the first entry among all that were ever published.
    first: u64,
    weight: usize,
    seats: Vec<Seat>,
    readers: usize,
}

impl Backlog {
    fn pop(&mut self) -> Option<Item> {
        let entry = self.entries.pop_front()?;
        self.first += 1;
        self.weight -= entry.weight;
        Some(entry.item)
    }
}

struct Entry {
    item: Item,
    /// How many readers have yet to see it. The last one takes it instead of a clone.
    unread: usize,
    weight: usize,
}

enum Seat {
    Free,
    Reading,
    Waiting(Waker),
}

impl Seat {
    fn wake(&mut self) {
        if matches!(self, Self::Waiting(_))
            && let Self::Waiting(waker) = std::mem::replace(self, Self::Reading)
        {
            waker.wake();
        }
    }
}

fn fell_behind() -> A2aError {
    let message = "the stream fell too far behind its task; subscribe to the task again";
    A2aError::new(ErrorKind::ResourceExhausted, message).with_delivery(Delivery::Unknown)
}
