//! A run as the stream of its events.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll};

use a2a_spec::Metadata;
use futures_util::Stream;
use tokio::sync::mpsc;

use crate::{Event, EventKind, ExecutePsop, Outcome, Run, RunError, RunHandle};

/// A [`Run`] as the stream of its events, which ends when the run stops. Dropping it drops the run.
///
/// The run never waits for the reader. While 64 MiB of what agents streamed are unread, further
/// `agent_status_update`, `agent_artifact_update` and `agent_message_event` events are
/// [skipped](Self::skipped). All others are kept: the workflow bounds their number, and
/// `agent_response` has the whole result.
#[derive(Debug)]
#[must_use = "dropping a run stops it"]
pub struct RunStream {
    run: Run,
    events: mpsc::UnboundedReceiver<Event>,
    backlog: Arc<Backlog>,
}

impl RunStream {
    pub(crate) async fn start(run: ExecutePsop) -> Result<Self, RunError> {
        let ((sender, events), backlog) = (mpsc::unbounded_channel(), Arc::<Backlog>::default());
        let shared = Arc::clone(&backlog);
        let run = run.on_event(move |event| {
            if !sender.is_closed() && shared.admits(event) {
                drop(sender.send(event.clone()));
            }
        });
        Ok(Self { run: run.start().await?, events, backlog })
    }

    /// A way to cancel the run or answer it from elsewhere.
    pub fn handle(&self) -> RunHandle {
        self.run.handle()
    }

    /// How many events were left out because the reader was too far behind. Each leaves a gap in
    /// [`Event::seq`], and a journal still has it.
    pub fn skipped(&self) -> u64 {
        self.backlog.skipped.load(Relaxed)
    }

    /// Waits for the run to stop, without reading the events that are left.
    pub async fn outcome(self) -> Result<Outcome, RunError> {
        drop(self.events);
        self.run.await
    }
}

impl Stream for RunStream {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        let next = self.events.poll_recv(context);
        if let Poll::Ready(Some(event)) = &next
            && let Some(bytes) = streamed_bytes(event)
        {
            self.backlog.bytes.fetch_sub(bytes, Relaxed);
        }
        next
    }
}

#[derive(Debug, Default)]
struct Backlog {
    bytes: AtomicUsize,
    skipped: AtomicU64,
}

impl Backlog {
    fn admits(&self, event: &Event) -> bool {
        let Some(bytes) = streamed_bytes(event) else { return true };
        let has_room = self.bytes.load(Relaxed) < MAX_UNREAD_MIB << 20;
        if has_room {
            self.bytes.fetch_add(bytes, Relaxed);
        } else if self.skipped.fetch_add(1, Relaxed) == 0 {
            tracing::warn!(
                run = %event.execution_id,
                "{MAX_UNREAD_MIB} MiB of events are unread, so agents' progress is being skipped",
            );
        }
        has_room
    }
}

/// The size of an event that an agent can cause any number of.
fn streamed_bytes(event: &Event) -> Option<usize> {
    let entries = |metadata: &Metadata| -> usize {
        metadata.iter().map(|(key, value)| key.len() + value.get().len()).sum()
    };
    match &event.kind {
        EventKind::AgentStatusUpdate { text, metadata, .. }
        | EventKind::AgentArtifactUpdate { text, metadata, .. }
        | EventKind::AgentMessageEvent { text, metadata, .. } => {
            Some(size_of::<Event>() + text.len() + entries(metadata))
        }
        _ => None,
    }
}

const MAX_UNREAD_MIB: usize = 64;
