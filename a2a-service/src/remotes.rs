//! The table of agents that may be called.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{
    A2aApi, A2aError, AgentCard, AgentInterface, Binding, CallContext, CancelTaskRequest,
    Connector, Delivery, ErrorKind, TaskId, Text, TraceContext,
};
use a2a_transport::{CARD_PATH, CardResolver};
use futures_util::future::join_all;
use tokio::sync::OnceCell;

use crate::config::HttpUrl;
use crate::record::RemoteTask;

/// How long a remote gets to take a cancellation.
pub(crate) const CANCEL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Remotes(pub(crate) BTreeMap<Text, Arc<Remote>>);

impl Remotes {
    /// The remote of this name, or why there is none.
    pub(crate) fn named(&self, name: &str) -> Result<&Arc<Remote>, String> {
        self.0.get(name).ok_or_else(|| format!("no remote agent named {name:?} is configured"))
    }

    /// The remote at this address, with or without a trailing slash.
    pub(crate) fn at(&self, url: &str) -> Result<&Arc<Remote>, String> {
        fn base(url: &str) -> &str {
            url.trim_end_matches(CARD_PATH).trim_end_matches('/')
        }
        let same = |known: &HttpUrl| base(known.as_str()) == base(url);
        let found = self.0.values().find(|remote| remote.url.as_ref().is_some_and(same));
        found.ok_or_else(|| "the sub-agent's URL is not that of a configured remote agent".into())
    }

    pub(crate) async fn cancel(&self, tasks: Vec<RemoteTask>, trace: Option<&TraceContext>) {
        let known = tasks.into_iter().filter_map(|task| Some((self.0.get(&task.agent)?, task.id)));
        join_all(known.map(|(remote, id)| remote.cancel(id, trace.cloned()))).await;
    }
}

pub(crate) struct Remote {
    pub(crate) name: Text,
    pub(crate) url: Option<HttpUrl>,
    reach: Reach,
}

enum Reach {
    Direct(Arc<dyn A2aApi>),
    /// The card is fetched on first use, so that services may start in any order.
    ByCard {
        url: HttpUrl,
        cards: CardResolver,
        connector: Arc<dyn Connector>,
        api: OnceCell<Arc<dyn A2aApi>>,
    },
}

impl Remote {
    pub(crate) fn new(name: &str, url: Option<HttpUrl>, api: Arc<dyn A2aApi>) -> Self {
        Self { name: name.into(), url, reach: Reach::Direct(api) }
    }

    /// A URL that ends in `.json` is that of a card. Any other speaks JSON-RPC.
    pub(crate) fn at(
        name: &str,
        url: &HttpUrl,
        cards: &CardResolver,
        connector: &Arc<dyn Connector>,
    ) -> Result<Self, A2aError> {
        let reach = if url.as_str().ends_with(".json") {
            let (url, cards, connector) = (url.clone(), cards.clone(), connector.clone());
            Reach::ByCard { url, cards, connector, api: OnceCell::new() }
        } else {
            let interface = AgentInterface::new(Binding::JsonRpc, url.as_str());
            Reach::Direct(connector.connect(&AgentCard::new(name, "").with_interface(interface))?)
        };
        Ok(Self { name: name.into(), url: Some(url.clone()), reach })
    }

    pub(crate) async fn api(&self) -> Result<&dyn A2aApi, A2aError> {
        match &self.reach {
            Reach::Direct(api) => Ok(&**api),
            Reach::ByCard { url, cards, connector, api } => {
                let connect =
                    || Box::pin(async { connector.connect(&cards.resolve(url.as_str()).await?) });
                let api = api.get_or_try_init(connect).await;
                api.map(|api| &**api).map_err(|error| error.with_delivery(Delivery::NotSent))
            }
        }
    }

    /// A failure is only logged: our own task has ended whatever the remote says.
    pub(crate) async fn cancel(&self, id: TaskId, trace: Option<TraceContext>) {
        let mut call = CallContext::new().with_timeout(CANCEL_TIMEOUT);
        call.trace = trace;
        match async { self.api().await?.cancel_task(call, CancelTaskRequest::new(&id)).await }.await
        {
            Err(error) if error.kind() != ErrorKind::TaskNotCancelable => {
                tracing::warn!(remote = ?self.name, task = ?id, %error, "cannot cancel a remote task");
            }
            _ => {}
        }
    }
}
