//! The HTTP API behind the web console.
//!
//! | Under `/console/api/` | Takes | Gives |
//! |---|---|---|
//! | `GET info` | | [`Info`] |
//! | `GET runs` | a [`RunFilter`](workflow_engine::journal::RunFilter) as the query | run summaries |
//! | `POST runs` | [`StartRun`] | the run's summary |
//! | `GET runs/{id}` | | [`RunView`](workflow_engine::journal::RunView) |
//! | `GET runs/{id}/layout` | | [`Layout`] |
//! | `GET runs/{id}/events` | `Last-Event-ID` | its events; with `?progress=true` also [`Progress`] |
//! | `POST runs/{id}/cancel`, `retry`, `resume` | | nothing |
//! | `POST runs/{id}/questions/{number}` | [`Decision`] | nothing |
//! | `GET questions` | `before` and `limit`, which count runs | [`Inquiry`] list |
//! | `GET agents` | | [`AgentReport`] list |
//!
//! A refusal is an [`ApiError`].

mod agents;
mod error;
mod events;
mod guard;
mod layout;
mod questions;
mod runs;

use std::fmt;
use std::sync::Arc;

use a2a_transport::MAX_MESSAGE_BYTES;
use a2a_transport::auth::Authenticator;
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use http::Uri;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub use self::agents::{AgentReport, Directory, Health};
pub use self::error::ApiError;
pub use self::events::Progress;
pub use self::layout::{Frame, Layout, Route};
pub use self::questions::{Choice, Decision, Inquiry};
pub use self::runs::{Info, ServedWorkflow, StartRun};
use crate::{LiveRuns, WorkflowAgent};

/// Serves runs to people. Each caller sees and steers only their own.
pub struct Console {
    live: LiveRuns,
    directory: Box<dyn Directory>,
    workflow: Option<WorkflowAgent>,
    authenticator: Option<Arc<dyn Authenticator>>,
    public_url: Option<Uri>,
    all_callers: bool,
    stopping: CancellationToken,
    streams: Arc<Semaphore>,
    layouts: Arc<Semaphore>,
}

impl Console {
    /// Shows the runs of `live` and the agents of `directory`.
    pub fn new(live: LiveRuns, directory: impl Directory) -> Self {
        Self {
            live,
            directory: Box::new(directory),
            workflow: None,
            authenticator: None,
            public_url: None,
            all_callers: false,
            stopping: CancellationToken::new(),
            streams: Arc::new(Semaphore::new(events::MAX_STREAMS)),
            layouts: Arc::new(Semaphore::new(layout::AT_ONCE)),
        }
    }

    /// Lets people start runs of this workflow.
    #[must_use]
    pub fn workflow(self, workflow: WorkflowAgent) -> Self {
        Self { workflow: Some(workflow), ..self }
    }

    /// Requires authentication for the whole API.
    #[must_use]
    pub fn authenticator(self, authenticator: Arc<dyn Authenticator>) -> Self {
        Self { authenticator: Some(authenticator), ..self }
    }

    /// Answers to the host of `url`. Otherwise only IP addresses and `localhost` are accepted.
    #[must_use]
    pub fn public_url(self, url: Uri) -> Self {
        Self { public_url: Some(url), ..self }
    }

    /// Lets whoever is admitted see and steer the runs of every caller.
    #[must_use]
    pub fn all_callers(self) -> Self {
        Self { all_callers: true, ..self }
    }

    /// Ends the event streams on `stopping`, so that they do not hold up a graceful shutdown.
    #[must_use]
    pub fn stop_on(self, stopping: CancellationToken) -> Self {
        Self { stopping, ..self }
    }

    /// The API under `/console/api/`, beside the routes of `page`.
    ///
    /// `page` gets the `Host` check and the security headers. It gets no authentication, since a
    /// browser must load it before it can present a token, so it must hold no data.
    pub fn router(self, page: Router) -> Router {
        let console = Arc::new(self);
        let api = Router::new()
            .route("/info", get(runs::info))
            .route("/runs", get(runs::list).post(runs::start))
            .route("/runs/{id}", get(runs::view))
            .route("/runs/{id}/layout", get(layout::get))
            .route("/runs/{id}/events", get(events::stream))
            .route("/runs/{id}/cancel", post(runs::cancel))
            .route("/runs/{id}/retry", post(runs::retry))
            .route("/runs/{id}/resume", post(runs::resume))
            .route("/runs/{id}/questions/{number}", post(questions::decide))
            .route("/questions", get(questions::list))
            .route("/agents", get(agents::list))
            .route_layer(DefaultBodyLimit::max(MAX_MESSAGE_BYTES))
            .route_layer(from_fn_with_state(console.clone(), guard::authenticate))
            .with_state(console.clone());
        page.nest("/console/api", api).route_layer(from_fn_with_state(console, guard::protect))
    }
}

impl fmt::Debug for Console {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Console").field("all_callers", &self.all_callers).finish_non_exhaustive()
    }
}

type Shared = axum::extract::State<Arc<Console>>;
