//! The orchestration center.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::Json;
use a2a_transport::net::HttpClient;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::endpoint::{Call, Endpoint, escaped, json};
use super::{BaseUrl, CenterAuth, CenterError};

/// Loads and finds workflows.
#[derive(Clone, Debug)]
pub struct OrchestrationClient(Endpoint);

impl OrchestrationClient {
    /// A client without credentials. Behind the center's web front end, `base` ends in
    /// `/api/orchestrate`.
    pub fn new(base: BaseUrl, http: HttpClient) -> Self {
        Self(Endpoint::new("orchestration center", base, http))
    }

    /// Authenticates each request.
    #[must_use]
    pub fn with_auth(mut self, auth: Arc<dyn CenterAuth>) -> Self {
        self.0.auth = auth;
        self
    }

    /// The document of the workflow with this id, not yet checked.
    pub async fn load(&self, id: &str) -> Result<Json, CenterError> {
        if id.trim().is_empty() || matches!(id, "." | "..") {
            return Err(CenterError::InvalidInput(format!("{id:?} is not a workflow id")));
        }
        let path = format!("/api/v1/orchestrate/psop/{}", escaped(id));
        let body = self.0.call(&path, Call::Get, LOAD_TIMEOUT).await?;
        let Envelope::<Json> { data } = self.0.parse(&body)?;
        let workflow = data.map_or_else(|| self.0.parse(&body), Ok)?;
        if workflow.is_object() { Ok(workflow) } else { Err(self.0.bad_reply("it is no workflow")) }
    }

    /// The `top_n` workflows, from 1 to 20, that best fit an intent of up to 10,000 characters.
    pub async fn search(&self, intent: &str, top_n: u8) -> Result<Vec<PsopSummary>, CenterError> {
        if intent.trim().is_empty() || intent.chars().count() > MAX_INTENT_CHARS {
            let rule = format!("an intent must have 1 to {MAX_INTENT_CHARS} characters");
            return Err(CenterError::InvalidInput(rule));
        }
        if !TOP_N.contains(&top_n) {
            let rule = format!("a search gives {} to {} results", TOP_N.start(), TOP_N.end());
            return Err(CenterError::InvalidInput(rule));
        }
        let query = Call::Query(json(&serde_json::json!({"intent": intent, "top_n": top_n}))?);
        let body = self.0.call("/api/v1/orchestrate/search", query, SEARCH_TIMEOUT).await?;
        let Envelope::<Vec<Value>> { data } = self.0.parse(&body)?;
        Ok(data.iter().flatten().filter(|hit| hit.is_object()).map(PsopSummary::read).collect())
    }
}

/// A workflow that a search found. Text that the center leaves out is empty.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct PsopSummary {
    /// What [`OrchestrationClient::load`] takes.
    pub workflow_id: String,
    /// The kind of document, such as `psop`.
    pub workflow_type: String,
    /// Its name.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Its labels.
    pub tags: Vec<String>,
    /// When it was made, as the center spells it.
    pub created_at: String,
    /// How well it fits; 1.0 if the center does not say.
    pub score: f64,
    /// The intent that it was made for.
    pub user_intent: String,
    /// The outline that it was made from.
    pub related_preflow: String,
    /// Its tasks in brief.
    pub tasks_summary: String,
}

impl PsopSummary {
    fn read(hit: &Value) -> Self {
        let id = if hit["workflow_id"].is_null() { "id" } else { "workflow_id" };
        Self {
            workflow_id: text(&hit[id]),
            workflow_type: text(&hit["workflow_type"]),
            name: text(&hit["name"]),
            description: text(&hit["description"]),
            tags: hit["tags"].as_array().into_iter().flatten().map(text).collect(),
            created_at: text(&hit["created_at"]),
            score: hit["score"].as_f64().unwrap_or(1.0),
            user_intent: text(&hit["user_intent"]),
            related_preflow: text(&hit["related_preflow"]),
            tasks_summary: text(&hit["tasks_summary"]),
        }
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

#[derive(Deserialize)]
struct Envelope<T> {
    data: Option<T>,
}

const MAX_INTENT_CHARS: usize = 10_000;
const TOP_N: RangeInclusive<u8> = 1..=20;
const LOAD_TIMEOUT: Duration = Duration::from_secs(30);

/// A language model ranks the results.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(120);
