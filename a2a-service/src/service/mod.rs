//! A running service.

mod builder;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{A2aApi, A2aError, AgentCard};
use axum::Router;

pub use self::builder::{BuildError, ServiceBuilder};
use crate::ServiceConfig;
use crate::conversations::Conversations;

/// One replica of the service. Clones share it.
#[derive(Clone)]
pub struct Service {
    conversations: Arc<Conversations>,
    router: Router,
    drain: Duration,
}

impl Service {
    /// Starts from these settings.
    pub fn builder(config: ServiceConfig) -> ServiceBuilder {
        ServiceBuilder::new(config)
    }

    /// Every endpoint, to be served at the root of a listener.
    pub fn router(&self) -> Router {
        self.router.clone()
    }

    /// The standard entry, for callers in this process.
    pub fn api(&self) -> Arc<dyn A2aApi> {
        self.conversations.clone()
    }

    /// The card, without the interfaces that depend on the address it is fetched from.
    pub fn card(&self) -> &AgentCard {
        self.conversations.server.card()
    }

    /// The remote of this name, reached as the service reaches it.
    pub async fn remote(&self, name: &str) -> Result<&dyn A2aApi, A2aError> {
        let remote = self.conversations.shared.remotes.named(name);
        remote.map_err(|unknown| A2aError::invalid_field("name", unknown))?.api().await
    }

    /// Refuses new turns, and gives running ones `drain_seconds` to finish.
    ///
    /// A durable store keeps the rest for another replica or a restart. On the memory store they
    /// fail, and their remote tasks are cancelled.
    /// Keep the listener open until this returns, so that their streams can end.
    pub async fn drain(&self) {
        self.conversations.server.shutdown(self.drain).await;
        let shared = &self.conversations.shared;
        shared.cancels.close();
        shared.cancels.wait().await;
        if let Some(exporter) = &shared.spans.0 {
            exporter.flush().await;
        }
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").field("name", &self.card().name).finish_non_exhaustive()
    }
}
