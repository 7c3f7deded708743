//! Authorization-T and Notification-T, which run beside workflows rather than in them.
//!
//! Each call has a context of its own, emits no workflow event and never negotiates.
//! `examples/authorize_and_subscribe.rs` shows both against an agent.

mod listening;
mod notification;
mod subscription;

use std::time::Duration;

use a2a_spec::{CallContext, ContextId, MessageId, SendMessageRequest};
use a2a_t_core::Extension;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::{Instrument, Span};

pub use notification::Notification;
pub use subscription::{Heartbeat, Subscription};

use crate::response::Response;
use crate::{EngineClient, Failure, MessageContent, SendMessageResult};
use listening::Listening;

/// Sends authorizations and opens subscriptions. Clones share the subscriptions.
///
/// A call fails before any traffic unless the agent's card declares the extension, and the
/// content both activates it and has metadata under its URI.
#[derive(Clone, Debug)]
pub struct ExtensionSender {
    client: EngineClient,
    acknowledgement_timeout: Duration,
    idle_timeout: Duration,
    closed: CancellationToken,
    streams: TaskTracker,
}

impl ExtensionSender {
    /// Reaches the agents of `client`. Closing the client closes the sender too; the end of a
    /// run does not.
    pub fn new(client: &EngineClient) -> Self {
        Self {
            client: client.clone(),
            acknowledgement_timeout: Duration::from_mins(5),
            idle_timeout: client.limits().task_timeout,
            closed: client.closed().child_token(),
            streams: TaskTracker::new(),
        }
    }

    /// Sets how long a subscription waits to be acknowledged. The default is 5 minutes.
    #[must_use]
    pub fn with_acknowledgement_timeout(self, timeout: Duration) -> Self {
        Self { acknowledgement_timeout: timeout, ..self }
    }

    /// Sets how long a subscription may be silent. The default is the client's task timeout.
    #[must_use]
    pub fn with_idle_timeout(self, timeout: Duration) -> Self {
        Self { idle_timeout: timeout, ..self }
    }

    /// Sends an authorization and waits until it is applied. Any other end is an error.
    pub async fn authorize(
        &self,
        agent: &str,
        content: impl Into<MessageContent>,
    ) -> Result<SendMessageResult, Failure> {
        let content = content.into();
        self.check(Extension::Authorization, agent, &content)?;
        let sending = self.client.send_task(agent, content).into_future();
        let result = self.closed.run_until_cancelled(sending).await.ok_or_else(closed)??;
        match result.failure {
            Some(failure) => Err(explained(failure, &result.text)),
            None => Ok(result),
        }
    }

    /// Sends an authorization and returns the agent's answer as it is, without polling. It is
    /// applied only if its [state](SendMessageResult::task_state) is `COMPLETED`.
    pub async fn send_authorization(
        &self,
        agent: &str,
        content: impl Into<MessageContent>,
    ) -> Result<SendMessageResult, Failure> {
        let content = content.into();
        self.check(Extension::Authorization, agent, &content)?;
        let (call, request) = envelope(&content);
        let timeout = self.client.limits().task_timeout;
        let span = log_span("authorization", agent, &request);
        let sending = self.client.api(agent)?.send_message(call, request).instrument(span);
        let answer = self.closed.run_until_cancelled(tokio::time::timeout(timeout, sending)).await;
        let late = |_| {
            Failure::new(Failure::TIMEOUT, format!("the agent did not answer within {timeout:?}"))
        };
        let mut response = Response::default();
        response.apply(answer.ok_or_else(closed)?.map_err(late)??.into());
        Ok(response.into_result())
    }

    /// Opens a subscription on the current tokio runtime and returns its handle at once.
    ///
    /// `listener` gets every event in order, the acknowledgement included, and must not block.
    /// Task states in later events do not end the subscription, and neither does dropping the
    /// handle: it runs until it is closed, the agent ends the stream, or it goes idle.
    pub fn open_notification(
        &self,
        agent: &str,
        content: impl Into<MessageContent>,
        listener: impl FnMut(&Subscription, Notification<'_>) + Send + 'static,
    ) -> Result<Subscription, Failure> {
        let content = content.into();
        self.check(Extension::Notification, agent, &content)?;
        let agent = self.client.agent(agent)?;
        if !agent.card.streams() {
            return Err(Failure::execution("the agent's card does not declare streaming"));
        }
        let subscription = Subscription::new(self.closed.child_token());
        let listening = Listening {
            subscription: subscription.clone(),
            listener: Box::new(listener),
            acknowledgement_timeout: self.acknowledgement_timeout,
            idle_timeout: self.idle_timeout,
        };
        let (call, request) = envelope(&content);
        let span = log_span("notification", &agent.card.name, &request);
        self.streams.spawn(listening.run(agent.api.clone(), call, request).instrument(span));
        Ok(subscription)
    }

    /// Closes every subscription and open call, and waits up to 2 seconds for the streams to end.
    pub async fn close(&self) {
        self.closed.cancel();
        self.streams.close();
        if tokio::time::timeout(Duration::from_secs(2), self.streams.wait()).await.is_err() {
            tracing::warn!(
                streams = self.streams.len(),
                "a notification listener is still running"
            );
        }
    }

    fn check(
        &self,
        extension: Extension,
        agent: &str,
        content: &MessageContent,
    ) -> Result<(), Failure> {
        if self.closed.is_cancelled() {
            return Err(closed());
        }
        content.check()?;
        let card = &self.client.agent(agent)?.card;
        a2a_t_core::check_standalone(extension, card, &content.extensions, &content.metadata)
            .map_err(Failure::execution)
    }
}

fn envelope(content: &MessageContent) -> (CallContext, SendMessageRequest) {
    let call = content.extensions.iter().fold(CallContext::new(), CallContext::with_extension);
    let message = content.to_message(MessageId::random(), ContextId::random(), None);
    (call, SendMessageRequest::new(message))
}

/// Ties entries of the protocol log to this call.
fn log_span(channel: &str, agent: &str, request: &SendMessageRequest) -> Span {
    let context = request.message.context_id.as_deref();
    tracing::debug_span!(target: "PROTOCOL", "call", agent, contextId = context, channel)
}

/// Adds the agent's own words to a failure whose response the caller does not get.
fn explained(failure: Failure, words: &str) -> Failure {
    if words.is_empty() {
        return failure;
    }
    Failure {
        message: format!("{}: {}", failure.message, a2a_spec::redact(words)).into(),
        ..failure
    }
}

fn closed() -> Failure {
    Failure::new(Failure::CANCELLED, "the extension sender is closed")
}
