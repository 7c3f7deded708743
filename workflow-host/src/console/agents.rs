//! The agents that runs call, and whether they answer.

use std::error::Error;
use std::time::Duration;

use a2a_spec::{
    A2aApi, A2aError, AgentCard, CallContext, ErrorKind, GetTaskRequest, TaskId, redact,
};
use async_trait::async_trait;
use axum::extract::State;
use axum::{Extension, Json};
use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Serialize;
use workflow_engine::{EngineClient, Runs};

use super::guard::Visitor;
use super::{ApiError, Shared};

/// Knows which agents a console shows.
#[async_trait]
pub trait Directory: Send + Sync + 'static {
    /// The agents, each just probed, for a visitor who may see `runs`.
    async fn agents(&self, runs: &Runs) -> Result<Vec<AgentReport>, Box<dyn Error + Send + Sync>>;
}

#[async_trait]
impl Directory for EngineClient {
    async fn agents(&self, _: &Runs) -> Result<Vec<AgentReport>, Box<dyn Error + Send + Sync>> {
        let mut probes = Vec::new();
        for card in self.cards() {
            probes.push(match self.api(&card.name) {
                Ok(api) => AgentReport::probe(card.clone(), Ok(&**api)),
                Err(failure) => {
                    let error = A2aError::new(ErrorKind::Connection, failure.to_string());
                    AgentReport::probe(card.clone(), Err(error))
                }
            });
        }
        Ok(join_all(probes).await)
    }
}

/// An agent, and how it took a harmless call.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AgentReport {
    /// Its card.
    pub card: AgentCard,
    /// How it took the call.
    pub health: Health,
    /// What went wrong, or empty.
    pub detail: String,
}

impl AgentReport {
    /// Asks the agent for a task that does not exist, which makes no agent do anything.
    pub async fn probe(mut card: AgentCard, api: Result<&dyn A2aApi, A2aError>) -> Self {
        let request = GetTaskRequest::new(TaskId::random());
        let call = async { api?.get_task(CallContext::new(), request).await };
        let (health, detail) = match tokio::time::timeout(PATIENCE, call).await {
            Ok(Ok(_)) => (Health::Answers, String::new()),
            Ok(Err(error)) => match Health::of(error.kind()) {
                Health::Answers => (Health::Answers, String::new()),
                health => (health, redact(error.message()).into_owned()),
            },
            Err(_) => (Health::Unreachable, format!("no answer in {PATIENCE:?}")),
        };
        for interface in &mut card.supported_interfaces {
            interface.url = redact(&interface.url).into_owned();
        }
        Self { card, health, detail }
    }
}

/// How an agent took a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    /// It answered as an A2A agent does.
    Answers,
    /// It turned our credentials down.
    Refuses,
    /// Something answered, with an error.
    Faulty,
    /// Nothing answered.
    Unreachable,
}

impl Health {
    fn of(error: ErrorKind) -> Self {
        match error {
            ErrorKind::TaskNotFound | ErrorKind::UnsupportedOperation => Self::Answers,
            ErrorKind::Unauthenticated | ErrorKind::PermissionDenied => Self::Refuses,
            ErrorKind::Connection | ErrorKind::DeadlineExceeded => Self::Unreachable,
            _ => Self::Faulty,
        }
    }
}

pub(super) async fn list(
    State(console): Shared,
    visitor: Extension<Visitor>,
) -> Result<Json<Vec<AgentReport>>, ApiError> {
    let mut agents =
        console.directory.agents(&visitor.runs).await.map_err(ApiError::unavailable)?;
    agents.sort_by(|a, b| a.card.name.cmp(&b.card.name));
    Ok(Json(agents))
}

const PATIENCE: Duration = Duration::from_secs(5);
