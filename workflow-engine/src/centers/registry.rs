//! The registry center.

use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{AgentCard, Json};
use a2a_transport::net::HttpClient;
use serde::{Deserialize, Serialize};

use super::endpoint::{Call, Endpoint, escaped, json};
use super::{BaseUrl, CenterAuth, CenterError};

/// Reads and registers agent cards. Cards come back in the A2A 1.0 shape, whatever they were in.
#[derive(Clone, Debug)]
pub struct RegistryClient {
    endpoint: Endpoint,
    timeout: Duration,
}

impl RegistryClient {
    /// A client without credentials, other than a certificate that `http` may have.
    pub fn new(base: BaseUrl, http: HttpClient) -> Self {
        Self { endpoint: Endpoint::new("registry", base, http), timeout: Duration::from_secs(30) }
    }

    /// Authenticates each request.
    #[must_use]
    pub fn with_auth(mut self, auth: Arc<dyn CenterAuth>) -> Self {
        self.endpoint.auth = auth;
        self
    }

    /// Limits the wait for a whole response. The default is 30 s.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// All published cards.
    pub async fn cards(&self) -> Result<Vec<AgentCard>, CenterError> {
        self.list(CARDS).await
    }

    /// The card with exactly this name. It is an error if several organizations have one.
    pub async fn card(
        &self,
        name: &str,
        organization: Option<&str>,
    ) -> Result<Option<AgentCard>, CenterError> {
        let mut path = format!("{CARDS}?name={}", escaped(name));
        path.extend(organization.map(|name| format!("&organization={}", escaped(name))));
        let mut cards = self.list(&path).await?;
        // The server may match loosely, and another agent must never stand in for this one.
        cards.retain(|card| {
            let provider = card.provider.as_ref().map(|provider| provider.organization.as_str());
            card.name == name && organization.is_none_or(|wanted| provider == Some(wanted))
        });
        match cards.len() {
            0 | 1 => Ok(cards.pop()),
            count => Err(CenterError::AmbiguousAgent { name: name.into(), count }),
        }
    }

    /// Adds a card. The request is never repeated.
    ///
    /// The registry takes only http(s) URLs. So in an unsigned card, a gRPC `host:port` gets the
    /// scheme that another interface has on that port.
    pub async fn register(&self, card: &AgentCard) -> Result<(), CenterError> {
        let body = json(&Registration { agent_cards: [&with_schemes(card)] })?;
        self.endpoint.call(CARDS, Call::Create(body), self.timeout).await.map(drop)
    }

    async fn list(&self, path: &str) -> Result<Vec<AgentCard>, CenterError> {
        let body = self.endpoint.call(path, Call::Get, self.timeout).await?;
        let Listing { agent_cards, data } = self.endpoint.parse(&body)?;
        match (agent_cards, data) {
            (Some(cards), _) => Ok(cards),
            (None, Some(data)) => self.endpoint.parse(data.get().as_bytes()),
            (None, None) => Ok(Vec::new()),
        }
    }
}

fn with_schemes(card: &AgentCard) -> AgentCard {
    let mut complete = card.clone();
    for interface in complete.supported_interfaces.iter_mut().filter(|_| card.signatures.is_empty())
    {
        let mut origins = card.supported_interfaces.iter().filter_map(|other| {
            let (scheme, rest) = other.url.split_once("://")?;
            (rest.split('/').next()? == interface.url).then_some(scheme)
        });
        if let Some(scheme) = origins.next() {
            interface.url = format!("{scheme}://{}", interface.url);
        }
    }
    complete
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Registration<'a> {
    agent_cards: [&'a AgentCard; 1],
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    agent_cards: Option<Vec<AgentCard>>,
    data: Option<Json>,
}

const CARDS: &str = "/rest/v1/registry-center/agent-cards";
