//! Listing, starting and steering runs.

use a2a_spec::{Caller, Text};
use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workflow_engine::journal::{RunFilter, RunSummary, RunView};
use workflow_engine::{Command, Refusal};

use super::guard::Visitor;
use super::{ApiError, Console, Shared};

/// What a visitor can do in this console.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Info {
    /// Who the visitor is, if the console requires authentication.
    pub caller: Option<Caller>,
    /// Whether the runs of every caller are shown.
    pub all_callers: bool,
    /// The workflow that can be started, if one is served.
    pub workflow: Option<ServedWorkflow>,
}

/// A workflow that can be started.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ServedWorkflow {
    /// Its name.
    pub name: String,
    /// What it does.
    pub description: String,
}

/// A request to run the served workflow.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StartRun {
    /// What the run is for.
    pub intent: Text,
}

pub(super) async fn info(State(console): Shared, visitor: Extension<Visitor>) -> Json<Info> {
    let card = console.workflow.as_ref().map(|workflow| workflow.card());
    Json(Info {
        caller: visitor.0.caller,
        all_callers: console.all_callers,
        workflow: card
            .map(|card| ServedWorkflow { name: card.name, description: card.description }),
    })
}

pub(super) async fn list(
    visitor: Extension<Visitor>,
    filter: Result<Query<RunFilter>, QueryRejection>,
) -> Result<Json<Vec<RunSummary>>, ApiError> {
    Ok(Json(visitor.runs.list(&filter?.0).await?))
}

pub(super) async fn start(
    State(console): Shared,
    visitor: Extension<Visitor>,
    request: Result<Json<StartRun>, JsonRejection>,
) -> Result<(StatusCode, Json<RunSummary>), ApiError> {
    let none = || ApiError::new(StatusCode::CONFLICT, "no_workflow", "no workflow is served here");
    let workflow = console.workflow.as_ref().ok_or_else(none)?;
    let id = workflow.start(visitor.caller.clone(), request?.0.intent).await?;
    Ok((StatusCode::CREATED, Json(visitor.runs.summary(&id).await?)))
}

pub(super) async fn view(
    visitor: Extension<Visitor>,
    Path(id): Path<String>,
) -> Result<Json<RunView>, ApiError> {
    Ok(Json(visitor.runs.read(&id).await?.view()))
}

pub(super) async fn cancel(
    State(console): Shared,
    visitor: Extension<Visitor>,
    Path(id): Path<String>,
) -> Result<StatusCode, ApiError> {
    submit(&console, &visitor.runs.summary(&id).await?, Command::Cancel).await
}

pub(super) async fn retry(
    State(console): Shared,
    visitor: Extension<Visitor>,
    Path(id): Path<String>,
) -> Result<StatusCode, ApiError> {
    submit(&console, &visitor.runs.summary(&id).await?, Command::RetryFailed).await
}

pub(super) async fn resume(
    State(console): Shared,
    visitor: Extension<Visitor>,
    Path(id): Path<String>,
) -> Result<StatusCode, ApiError> {
    let run = visitor.runs.summary(&id).await?;
    if run.status.is_finished() {
        return Err(Refusal::Finished.into());
    }
    console.live.resume(run.caller.as_ref(), &run.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// `run` was found among the visitor's, so they may act for its caller.
pub(super) async fn submit(
    console: &Console,
    run: &RunSummary,
    command: Command,
) -> Result<StatusCode, ApiError> {
    console.live.submit(run.caller.as_ref(), &run.id, command).await.map_err(|error| {
        let mut refusal = ApiError::from(error);
        if refusal.code == "no_host" {
            refusal.message += ". The command is stored and takes effect when the run is resumed";
        }
        refusal
    })?;
    Ok(StatusCode::NO_CONTENT)
}
