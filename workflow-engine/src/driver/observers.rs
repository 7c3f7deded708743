//! Hands events to the host. An observer that panics never affects the run.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::{Event, EventKind, ExecutionResult};

#[derive(Default)]
pub(crate) struct Observers {
    pub(crate) on_event: Vec<OnEvent>,
    pub(crate) on_finish: Option<OnFinish>,
    /// The events so far, if `on_finish` wants them.
    pub(crate) events: Vec<Event>,
    /// Held back until `on_finish` has returned.
    close: Option<Event>,
}

type OnEvent = Box<dyn FnMut(&Event) + Send>;
type OnFinish = Box<dyn FnOnce(Arc<ExecutionResult>, Vec<Event>) -> BoxFuture<'static, ()> + Send>;

impl Observers {
    pub(crate) fn want_events(&self) -> bool {
        !self.on_event.is_empty() || self.on_finish.is_some()
    }

    pub(super) fn publish(&mut self, event: Event) {
        // A retry can follow at once on the end of a run.
        if let Some(close) = self.close.take() {
            self.notify(&close);
        }
        if matches!(event.kind, EventKind::Close {}) {
            self.close = Some(event);
        } else {
            self.notify(&event);
            if self.on_finish.is_some() {
                self.events.push(event);
            }
        }
    }

    /// Does nothing for a run that had finished before this process took it.
    pub(super) async fn finish(mut self, result: Arc<ExecutionResult>) {
        let Some(close) = self.close.take() else { return };
        if let Some(on_finish) = self.on_finish.take() {
            let events = std::mem::take(&mut self.events);
            let call = AssertUnwindSafe(async { on_finish(result, events).await });
            if call.catch_unwind().await.is_err() {
                tracing::error!(run = %close.execution_id, "on_finish panicked");
            }
        }
        self.notify(&close);
    }

    fn notify(&mut self, event: &Event) {
        for observer in &mut self.on_event {
            if catch_unwind(AssertUnwindSafe(|| observer(event))).is_err() {
                tracing::error!(run = %event.execution_id, "an event observer panicked");
            }
        }
    }
}
