//! The agents that the service's console shows.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Duration;

use a2a_service::Service;
use a2a_service::config::HttpUrl;
use a2a_spec::{A2aError, AgentCard, ErrorKind};
use a2a_transport::CardResolver;
use a2a_transport::net::HttpClient;
use async_trait::async_trait;
use futures_util::future::join_all;
use tokio::time::timeout;
use workflow_engine::{EngineClient, Runs};
use workflow_host::console::{AgentReport, Directory};

/// The service's remotes, and the agents of its workflow.
pub(super) struct ServiceAgents {
    pub(super) service: Service,
    pub(super) remotes: BTreeMap<String, HttpUrl>,
    pub(super) http: HttpClient,
    pub(super) client: Option<EngineClient>,
}

impl ServiceAgents {
    async fn report(&self, name: &str, url: &HttpUrl) -> AgentReport {
        let cards = CardResolver::new(self.http.clone());
        let (card, api) = tokio::join!(
            timeout(PATIENCE, cards.resolve(url.as_str())),
            timeout(PATIENCE, self.service.remote(name)),
        );
        // A remote may well answer without having a card.
        let cardless = || AgentCard::new(name, "A remote agent whose card could not be read.");
        let late = |_| Err(A2aError::new(ErrorKind::DeadlineExceeded, "its card did not arrive"));
        let card = card.ok().and_then(Result::ok).unwrap_or_else(cardless);
        AgentReport::probe(card, api.unwrap_or_else(late)).await
    }
}

#[async_trait]
impl Directory for ServiceAgents {
    async fn agents(&self, runs: &Runs) -> Result<Vec<AgentReport>, Box<dyn Error + Send + Sync>> {
        let mut agents =
            join_all(self.remotes.iter().map(|(name, url)| self.report(name, url))).await;
        if let Some(client) = &self.client {
            agents.extend(client.agents(runs).await?);
        }
        Ok(agents)
    }
}

const PATIENCE: Duration = Duration::from_secs(5);
