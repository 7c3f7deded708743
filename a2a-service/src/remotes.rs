//! The table of agents that may be called.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{
    A2aApi, A2aError, AgentCard, AgentInterface, Binding, CallContext, CancelTaskRequest,
    Connector, Delivery, ErrorKind, GetTaskRequest, ListTasksRequest, Task, TaskId, Text,
    TraceContext,
};
use a2a_transport::{CARD_PATH, CardResolver};
use tokio::sync::OnceCell;

use crate::config::HttpUrl;
use crate::handler::BoxError;
use crate::record::{RemoteTask, Sent, Stray};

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

    pub(crate) async fn cancel(&self, stray: Stray, trace: Option<TraceContext>) {
        let (Stray::Task(RemoteTask { agent, .. }) | Stray::Message(Sent { agent, .. })) = &stray;
        match (self.0.get(agent), stray) {
            (Some(remote), Stray::Task(task)) => remote.cancel(task.id, trace).await,
            (Some(remote), Stray::Message(sent)) => remote.cancel_unnamed(sent, trace).await,
            (None, stray) => {
                tracing::warn!(
                    ?stray,
                    "cannot cancel a task at a remote that is no longer configured"
                );
            }
        }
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
        /// For a JSON-RPC address, whose card only says how to log in: the way without one.
        plain: Option<Arc<dyn A2aApi>>,
    },
}

/// How the remotes in the settings are reached.
pub(crate) struct Dialer {
    pub(crate) cards: CardResolver,
    pub(crate) connector: Arc<dyn Connector>,
    /// Whether a JSON-RPC address is asked for its card too.
    pub(crate) reads_all_cards: bool,
}

impl Remote {
    pub(crate) fn new(name: &str, url: Option<HttpUrl>, api: Arc<dyn A2aApi>) -> Self {
        Self { name: name.into(), url, reach: Reach::Direct(api) }
    }

    /// A URL that ends in `.json` is that of a card. Any other speaks JSON-RPC.
    pub(crate) fn at(name: &str, url: &HttpUrl, dialer: &Dialer) -> Result<Self, A2aError> {
        let Dialer { cards, connector, reads_all_cards } = dialer;
        let plain = (!url.as_str().ends_with(".json"))
            .then(|| connector.connect(&only_at(url, AgentCard::new(name, ""))));
        let reach = match plain.transpose()? {
            Some(api) if !reads_all_cards => Reach::Direct(api),
            plain => {
                let (url, cards, connector) = (url.clone(), cards.clone(), connector.clone());
                Reach::ByCard { url, cards, connector, api: OnceCell::new(), plain }
            }
        };
        Ok(Self { name: name.into(), url: Some(url.clone()), reach })
    }

    pub(crate) async fn api(&self) -> Result<&dyn A2aApi, A2aError> {
        let (url, cards, connector, api, plain) = match &self.reach {
            Reach::Direct(api) => return Ok(&**api),
            Reach::ByCard { url, cards, connector, api, plain } => {
                (url, cards, connector, api, plain)
            }
        };
        let connect = async {
            match (cards.resolve(url.as_str()).await, plain) {
                (Ok(card), None) => connector.connect(&card),
                (Ok(card), Some(_)) => connector.connect(&only_at(url, card)),
                (Err(error), Some(plain)) if error.kind() == ErrorKind::MethodNotFound => {
                    tracing::warn!(remote = ?self.name, "the remote has no card, so it gets no credentials");
                    Ok(plain.clone())
                }
                (Err(error), _) => Err(error),
            }
        };
        match (api.get_or_try_init(|| Box::pin(connect)).await, plain) {
            (Ok(api), _) => Ok(&**api),
            (Err(error), Some(plain)) => {
                tracing::warn!(remote = ?self.name, %error, "cannot read the remote's card, so this call has no credentials");
                Ok(&**plain)
            }
            (Err(error), None) => Err(error.with_delivery(Delivery::NotSent)),
        }
    }

    /// A failure is only logged: our own task has ended whatever the remote says.
    pub(crate) async fn cancel(&self, id: TaskId, trace: Option<TraceContext>) {
        if let Err(error) = self.try_cancel(&id, brief_call(trace)).await {
            tracing::warn!(remote = ?self.name, task = ?id, %error, "cannot cancel a remote task");
        }
    }

    /// Succeeds only once the remote shows the task as ended.
    async fn try_cancel(&self, id: &TaskId, call: CallContext) -> Result<(), BoxError> {
        let api = self.api().await?;
        match api.cancel_task(call.clone(), CancelTaskRequest::new(id)).await {
            Ok(task) if task.status.state.is_terminal() => Ok(()),
            Ok(task) => Err(format!(
                "the remote took the cancel and left the task in {}",
                task.status.state
            )
            .into()),
            // The task has ended, or the remote will not stop it.
            Err(refusal) if refusal.kind() == ErrorKind::TaskNotCancelable => {
                let request = GetTaskRequest { history_length: Some(0), ..GetTaskRequest::new(id) };
                match api.get_task(call, request).await {
                    Ok(task) if task.status.state.is_terminal() => Ok(()),
                    _ => Err(refusal.into()),
                }
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Cancels the task of a message that the remote may have taken, but never answered.
    async fn cancel_unnamed(&self, sent: Sent, trace: Option<TraceContext>) {
        match self.find(&sent, brief_call(trace.clone())).await {
            Ok(id) => self.cancel(id, trace).await,
            Err(error) => {
                tracing::warn!(remote = ?self.name, context = ?sent.context, message_id = ?sent.message, %error, "cannot cancel a remote task that was never named");
            }
        }
    }

    async fn find(&self, sent: &Sent, call: CallContext) -> Result<TaskId, BoxError> {
        let request =
            ListTasksRequest { context_id: Some(sent.context.clone()), ..Default::default() };
        let mut tasks = self.api().await?.list_tasks(call, request).await?.tasks;
        tasks.retain(|task| task.history.iter().any(|it| it.message_id == sent.message));
        match <[Task; 1]>::try_from(tasks) {
            Ok([task]) => Ok(task.id),
            // Not finding it proves nothing, and of several, one is a caller's own retry.
            Err(tasks) => {
                Err(format!("the remote shows {} tasks for the message", tasks.len()).into())
            }
        }
    }
}

fn only_at(url: &HttpUrl, card: AgentCard) -> AgentCard {
    let supported_interfaces = vec![AgentInterface::new(Binding::JsonRpc, url.as_str())];
    AgentCard { supported_interfaces, ..card }
}

fn brief_call(trace: Option<TraceContext>) -> CallContext {
    let mut call = CallContext::new().with_timeout(CANCEL_TIMEOUT);
    call.trace = trace;
    call
}
