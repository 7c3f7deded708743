//! Hands events to the host. An observer that panics never affects the run.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::{Event, EventKind, ExecutionResult};

#[derive(Default)]
pub(crate) struct Observers {
    pub(crate) mapper: Option<Mapper>,
    pub(crate) on_event: Vec<OnEvent>,
    pub(crate) on_finish: Option<OnFinish>,
    /// The events so far, if `on_finish` wants them.
    events: Vec<Event>,
    /// Held back until `on_finish` has returned.
    close: Option<Event>,
}

type Mapper = Box<dyn FnMut(Event) -> Vec<Event> + Send>;
type OnEvent = Box<dyn FnMut(&Event) + Send>;
type OnFinish = Box<dyn FnOnce(Arc<ExecutionResult>, Vec<Event>) -> BoxFuture<'static, ()> + Send>;

impl Observers {
    pub(crate) fn want_events(&self) -> bool {
        !self.on_event.is_empty() || self.on_finish.is_some()
    }

    /// Takes the events of earlier processes, which only `on_finish` gets. It is called for a run
    /// that had finished unless the run has `concluded`.
    pub(crate) fn recall(&mut self, mut events: Vec<Event>, concluded: bool) {
        if self.on_finish.is_some() {
            self.close = events.pop_if(|last| is_close(last)).filter(|_| !concluded);
            self.events = events.into_iter().flat_map(|event| self.map(event)).collect();
        }
    }

    pub(super) fn publish(&mut self, event: Event) {
        // A retry can follow at once on the end of a run.
        self.close();
        if is_close(&event) {
            self.close = Some(event);
        } else {
            self.pass_on(event);
        }
    }

    /// Does nothing for a run that had concluded before this process took it.
    pub(super) async fn finish(&mut self, result: Arc<ExecutionResult>) {
        if let (Some(close), Some(on_finish)) = (&self.close, self.on_finish.take()) {
            let events = std::mem::take(&mut self.events);
            let call = AssertUnwindSafe(async { on_finish(result, events).await });
            if call.catch_unwind().await.is_err() {
                tracing::error!(run = %close.execution_id, "on_finish panicked");
            }
        }
    }

    pub(super) fn close(&mut self) {
        if let Some(close) = self.close.take() {
            self.pass_on(close);
        }
    }

    fn pass_on(&mut self, event: Event) {
        if self.mapper.is_none() {
            return self.notify(event);
        }
        self.map(event).into_iter().for_each(|event| self.notify(event));
    }

    fn map(&mut self, event: Event) -> Vec<Event> {
        let Some(mapper) = &mut self.mapper else { return vec![event] };
        catch_unwind(AssertUnwindSafe(|| mapper(event.clone()))).unwrap_or_else(|_| {
            tracing::error!(run = %event.execution_id, "the event mapper panicked");
            vec![event]
        })
    }

    fn notify(&mut self, event: Event) {
        for observer in &mut self.on_event {
            if catch_unwind(AssertUnwindSafe(|| observer(&event))).is_err() {
                tracing::error!(run = %event.execution_id, "an event observer panicked");
            }
        }
        if self.on_finish.is_some() {
            self.events.push(event);
        }
    }
}

fn is_close(event: &Event) -> bool {
    matches!(event.kind, EventKind::Close {})
}
