//! A run as a stream that can be picked up where it broke.

use std::time::{Duration, Instant};

use a2a_spec::Text;
use a2a_transport::sse;
use axum::Extension;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use http::request::Parts;
use http::{HeaderMap, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedSemaphorePermit;
use workflow_engine::Event;
use workflow_engine::journal::{RunSummary, RunView, StepView, StoredRun};

use super::guard::{Visitor, lapse};
use super::{ApiError, Inquiry, Shared};
use crate::LiveRuns;

/// Where a run stands after the events sent so far.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    /// The run's stage.
    pub summary: RunSummary,
    /// Why it failed, once it has.
    pub error: Option<Text>,
    /// The steps that changed, in the workflow's order. A stream's first has them all.
    pub steps: Vec<StepView>,
    /// All open questions.
    pub inquiries: Vec<Inquiry>,
}

#[derive(Deserialize)]
pub(super) struct Options {
    #[serde(default)]
    progress: bool,
}

pub(super) async fn stream(
    State(console): Shared,
    visitor: Extension<Visitor>,
    Path(id): Path<String>,
    options: Result<Query<Options>, QueryRejection>,
    request: Parts,
) -> Result<Response, ApiError> {
    let (with_progress, sent) = (options?.progress, last_event_id(&request.headers)?);
    let permit = console.streams.clone().try_acquire_owned().map_err(|_| {
        ApiError::unavailable(format!("{MAX_STREAMS} event streams are open already"))
    })?;
    let run = visitor.runs.read(&id).await?;
    let last = run.events_after(0).last().map_or(0, |event| event.seq);
    if sent > last {
        return Err(ApiError::bad_request(format!("Last-Event-ID is past the last event, {last}")));
    }
    let watcher = Watcher {
        live: console.live.clone(),
        run,
        sent,
        with_progress,
        shown: None,
        _permit: permit,
    };
    if watcher.is_done() {
        // This is what stops an `EventSource` from reconnecting.
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let items = stream::unfold((watcher, None), Watcher::next).flat_map(stream::iter);
    let items = items.take_until(console.stopping.clone().cancelled_owned());
    let items = items.take_until(lapse(console, request, visitor.0.caller));
    Ok(sse::response(items, KEEP_ALIVE, Item::write).into_response())
}

fn last_event_id(headers: &HeaderMap) -> Result<u64, ApiError> {
    let Some(id) = headers.get("last-event-id").filter(|id| !id.is_empty()) else { return Ok(0) };
    let number = id.to_str().ok().and_then(|id| id.parse().ok());
    number.ok_or_else(|| ApiError::bad_request("Last-Event-ID must be the number of an event"))
}

struct Watcher {
    live: LiveRuns,
    run: StoredRun,
    sent: u64,
    with_progress: bool,
    shown: Option<Vec<StepView>>,
    _permit: OwnedSemaphorePermit,
}

/// A watcher, and how long it rests before it looks again. It has not looked yet without that.
type Turn = (Watcher, Option<Duration>);

impl Watcher {
    async fn next((mut watcher, rest): Turn) -> Option<(Vec<Item>, Turn)> {
        if let Some(rest) = rest {
            if watcher.is_done() {
                return None;
            }
            tokio::time::sleep(rest).await;
            // The client reconnects, and is then told why the run cannot be read.
            watcher.live.changed(&mut watcher.run).await.ok()?;
        }
        let began = Instant::now();
        let items = watcher.news();
        // A view costs as much as its run is large, so large runs are viewed less often.
        Some((items, (watcher, Some(LEAST_REST.max(began.elapsed() * 4)))))
    }

    /// Whoever watches progress stays, since a retry can revive a finished run.
    fn is_done(&self) -> bool {
        !self.with_progress
            && self.run.summary().status.is_finished()
            && self.run.events_after(self.sent).is_empty()
    }

    fn news(&mut self) -> Vec<Item> {
        let events = self.run.events_after(self.sent);
        self.sent = events.last().map_or(self.sent, |event| event.seq);
        let mut items = Vec::from_iter(events.iter().cloned().map(Item::Event));
        if self.with_progress {
            items.push(Item::Progress(self.progress()));
        }
        items
    }

    fn progress(&mut self) -> Progress {
        let RunView { summary, error, steps, .. } = self.run.view();
        let changed = match self.shown.take() {
            None => steps.clone(),
            Some(shown) => {
                let pairs = steps.iter().zip(&shown);
                pairs.filter(|(now, before)| now != before).map(|(now, _)| now.clone()).collect()
            }
        };
        self.shown = Some(steps);
        Progress { summary, error, steps: changed, inquiries: Inquiry::all_of(&self.run) }
    }
}

enum Item {
    Event(Event),
    Progress(Progress),
}

impl Item {
    fn write(self, to: &mut sse::Writer) {
        match self {
            Self::Event(event) => to.id(event.seq).json(&event),
            Self::Progress(progress) => to.name("progress").json(&progress),
        }
    }
}

pub(super) const MAX_STREAMS: usize = 256;
const KEEP_ALIVE: Duration = Duration::from_secs(10);
const LEAST_REST: Duration = Duration::from_millis(50);
