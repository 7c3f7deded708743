//! The watch that a client keeps on an open stream.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use a2a_spec::{A2aError, Delivery, ErrorKind, EventStream, OnActivity, StreamResponse, TaskId};
use futures_util::{Stream, StreamExt};
use pin_project_lite::pin_project;
use tokio::time::{Sleep, sleep_until, timeout};

use super::invalid_reply;

/// Ends a stream that is silent for too long, outlasts its deadline or strays to another task.
pub(super) struct Watch {
    idle: Duration,
    deadline: Option<Instant>,
    task: Option<TaskId>,
    heard: Arc<AtomicBool>,
    had_event: bool,
    /// Whether the latest event is one after which agents end their stream.
    is_settled: bool,
}

impl Watch {
    pub(super) fn new(idle: Duration, deadline: Option<Instant>, task: Option<TaskId>) -> Self {
        let heard = Arc::new(AtomicBool::new(true));
        Self { idle, deadline, task, heard, had_event: false, is_settled: false }
    }

    /// What the binding calls on each sign of life.
    pub(super) fn on_activity(&self, callers_own: Option<OnActivity>) -> OnActivity {
        let heard = Arc::clone(&self.heard);
        OnActivity::new(move || {
            heard.store(true, Ordering::Relaxed);
            callers_own.iter().for_each(OnActivity::notify);
        })
    }

    /// When to give up if nothing is heard from now on.
    pub(super) fn next_limit(&self) -> Option<Instant> {
        let now = tokio::time::Instant::now().into_std();
        now.checked_add(self.idle).into_iter().chain(self.deadline).min()
    }

    pub(super) fn guard(self, events: EventStream) -> EventStream {
        Box::pin(Guarded { events: Some(events), watch: self, timer: None })
    }

    fn check(&mut self, event: StreamResponse) -> Result<StreamResponse, A2aError> {
        let is_first = !std::mem::replace(&mut self.had_event, true);
        self.is_settled = match &event {
            StreamResponse::Message(_) => is_first,
            update => update.state().is_some_and(|state| !state.is_active()),
        };
        if self.is_overdue() {
            return Err(self.timed_out());
        }
        self.heard.store(true, Ordering::Relaxed);
        let id = match &event {
            StreamResponse::Message(_) => None,
            StreamResponse::Task(task) => Some(&task.id),
            update => update.task_id().filter(|id| !id.is_empty()),
        };
        if let Some(id) = id {
            check_task(id, self.task.as_ref())?;
            self.task.get_or_insert_with(|| id.clone());
        }
        Ok(event)
    }

    fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= tokio::time::Instant::now().into_std())
    }

    fn timed_out(&self) -> A2aError {
        let message = if self.is_overdue() {
            "the deadline passed while the stream was open".into()
        } else {
            format!("the stream was silent for {:?}", self.idle)
        };
        A2aError::new(ErrorKind::DeadlineExceeded, message)
    }
}

/// Refuses a task without an id, or other than the one that was asked for.
pub(super) fn check_task(id: &TaskId, expected: Option<&TaskId>) -> Result<(), A2aError> {
    match expected {
        _ if id.is_empty() => Err(invalid_reply("a task has no id")),
        Some(expected) if expected != id => {
            Err(invalid_reply(format_args!("it is about task {id:?} instead of {expected:?}")))
        }
        _ => Ok(()),
    }
}

pin_project! {
    struct Guarded {
        events: Option<EventStream>,
        watch: Watch,
        #[pin]
        timer: Option<Sleep>,
    }

    impl PinnedDrop for Guarded {
        fn drop(this: Pin<&mut Self>) {
            let this = this.project();
            if let Some(events) = this.events.take().filter(|_| this.watch.is_settled) {
                await_end(events);
            }
        }
    }
}

/// Callers leave at the last event, and the end of the body may come a moment later. To hang up
/// before that would cost the next call a new connection.
fn await_end(mut events: EventStream) {
    const PATIENCE: Duration = Duration::from_secs(1);
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        runtime.spawn(async move { _ = timeout(PATIENCE, events.next()).await });
    }
}

impl Stream for Guarded {
    type Item = Result<StreamResponse, A2aError>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let mut this = self.project();
        let Some(events) = this.events else { return Poll::Ready(None) };
        let error = match events.poll_next_unpin(cx) {
            Poll::Ready(Some(item)) => match item.and_then(|event| this.watch.check(event)) {
                Ok(event) => return Poll::Ready(Some(Ok(event))),
                Err(error) => Some(error),
            },
            Poll::Ready(None) => None,
            Poll::Pending => {
                if this.watch.heard.swap(false, Ordering::Relaxed) {
                    this.timer.set(this.watch.next_limit().map(|at| sleep_until(at.into())));
                }
                if this.timer.as_pin_mut().is_none_or(|timer| timer.poll(cx).is_pending()) {
                    return Poll::Pending;
                }
                Some(this.watch.timed_out())
            }
        };
        *this.events = None;
        // An event proves that the agent took the request, whatever the error says.
        Poll::Ready(error.map(|error| {
            Err(if this.watch.had_event { error.with_delivery(Delivery::Unknown) } else { error })
        }))
    }
}

#[cfg(test)]
mod tests {
    use futures_util::stream;
    use tokio::time::{self, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn keep_alives_put_off_the_idle_limit_and_not_the_deadline() {
        let minutes = Duration::from_mins;
        for (deadline, expected_end) in [(None, minutes(102)), (Some(minutes(30)), minutes(30))] {
            let start = time::Instant::now();
            let watch = Watch::new(minutes(2), deadline.map(|it| (start + it).into_std()), None);
            let on_activity = watch.on_activity(None);
            let only_keep_alives = stream::once(async move {
                for _ in 0..100 {
                    sleep(minutes(1)).await;
                    on_activity.notify();
                }
                std::future::pending().await
            });
            let error = watch.guard(Box::pin(only_keep_alives)).next().await.unwrap().unwrap_err();
            assert_eq!(
                (error.kind(), start.elapsed()),
                (ErrorKind::DeadlineExceeded, expected_end)
            );
        }
    }
}
