//! What happens to an event once it is routed.

mod local;
mod remote;
mod requester;

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::sync::Arc;

use a2a_files::{Problem, Problems, path};
use a2a_spec::{Message, Part, TaskState, async_trait};

pub(crate) use self::local::{ForwardHandler, HostedHandler, LocalAgentHandler};
use self::remote::RemoteAgentHandler;
use self::requester::RequesterHandler;
use crate::config::RouteConfig;
use crate::dispatcher::Target;
use crate::event::{NormalizedEvent, Party};
use crate::turn::Turn;

/// Acts on the events that the dispatcher sends to one target.
///
/// Register one with [`ServiceBuilder::handler`](crate::ServiceBuilder::handler) and name it under
/// `handlers` in the route config.
#[async_trait]
pub trait Handler: Send + Sync + 'static {
    /// Handles one event. An error is logged, and fails the task without telling the caller why.
    async fn handle(
        &self,
        event: NormalizedEvent,
        target: &Target,
        turn: &Turn,
    ) -> Result<Flow, BoxError>;
}

/// What follows a handled event.
#[derive(Debug)]
#[non_exhaustive]
pub enum Flow {
    /// The event's source goes on. When none is left, the task completes with its answer.
    Continue,
    /// The source stops, and this event is dispatched next.
    Next(NormalizedEvent),
    /// The turn ends in this state.
    End {
        /// A terminal or suspended state.
        state: TaskState,
        /// What to tell the caller.
        message: Option<Box<Message>>,
    },
    /// The handler has ended the turn itself, through [`Turn::task`].
    Ended,
}

impl Flow {
    /// Ends the turn in `state`, with `text` for the caller.
    pub fn end(state: TaskState, text: &str) -> Self {
        let message = (!text.is_empty()).then(|| Box::new(Message::agent([Part::text(text)])));
        Self::End { state, message }
    }

    /// Fails the task, with `why` for the caller.
    pub fn failed(why: &str) -> Self {
        Self::end(TaskState::Failed, why)
    }
}

/// Any error.
pub type BoxError = Box<dyn Error + Send + Sync>;

/// Makes a handler, given the built-in one for its target.
type Factory = Box<dyn Fn(Arc<dyn Handler>) -> Arc<dyn Handler> + Send>;

/// The handlers that a route config can name, and those set in code.
#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) named: BTreeMap<String, Factory>,
    /// By target and source.
    pub(crate) paired: HashMap<(Party, Party), Arc<dyn Handler>>,
}

impl Registry {
    /// Whether a user's handler gets the caller's messages, so that no local agent is needed.
    pub(crate) fn replaces_local_agent(&self, config: &RouteConfig) -> bool {
        let named = config.handlers.get(&Party::LocalAgent);
        named.is_some_and(|name| self.named.contains_key(name))
            || self.paired.contains_key(&(Party::LocalAgent, Party::Requester))
    }

    pub(crate) fn resolve(
        self,
        config: &RouteConfig,
        local: Arc<dyn Handler>,
    ) -> Result<Handlers, Problems> {
        let built_in = |party| -> Arc<dyn Handler> {
            match party {
                Party::Requester => Arc::new(RequesterHandler),
                Party::LocalAgent => local.clone(),
                Party::RemoteAgent => Arc::new(RemoteAgentHandler),
            }
        };
        let mut problems = Problems::new();
        let general = Party::ALL.map(|party| {
            let Some(name) = config.handlers.get(&party) else { return built_in(party) };
            if let Some(factory) = self.named.get(name) {
                return factory(built_in(party));
            }
            if name != built_in_name(party) {
                let known = self.named.keys().map(String::as_str).chain([built_in_name(party)]);
                let message = format!("no {} handler is registered as {name:?}", party.name());
                let problem = Problem::new("unknown_handler", message).suggesting(name, known);
                problems.push(problem.at(path!["handlers", party.name()]));
            }
            built_in(party)
        });
        problems.or(Handlers(Party::ALL.map(|target| {
            let paired = |source| self.paired.get(&(target, source));
            Party::ALL.map(|source| paired(source).unwrap_or(&general[target as usize]).clone())
        })))
    }
}

/// The handler for each target and source.
pub(crate) struct Handlers([[Arc<dyn Handler>; 3]; 3]);

impl Handlers {
    pub(crate) fn find(&self, target: Party, source: Party) -> &dyn Handler {
        &*self.0[target as usize][source as usize]
    }
}

fn built_in_name(party: Party) -> &'static str {
    match party {
        Party::Requester => "orchestrator.handlers.requester_handler.RequesterHandler",
        Party::LocalAgent => "orchestrator.handlers.local_agent_handler.LocalAgentHandler",
        Party::RemoteAgent => "orchestrator.handlers.remote_agent_handler.RemoteAgentHandler",
    }
}

/// The state that a remote event's type names.
fn remote_state(event: &NormalizedEvent) -> Option<TaskState> {
    use TaskState::{
        AuthRequired, Canceled, Completed, Failed, InputRequired, Rejected, Submitted, Working,
    };
    [Completed, Working, Submitted, InputRequired, AuthRequired, Failed, Canceled, Rejected]
        .into_iter()
        .find(|state| crate::dispatcher::state_name(*state).eq_ignore_ascii_case(event.kind()))
}

/// Ends the turn as a remote's task ended, in the remote's words.
fn end_like_remote(state: TaskState, event: NormalizedEvent) -> Flow {
    match event.message {
        Some(message) => Flow::End { state, message: Some(message) },
        None => Flow::end(state, &event.event.content()),
    }
}
