//! The task that reads a subscription's stream.

use std::sync::Arc;
use std::time::Duration;

use a2a_spec::{A2aApi, CallContext, OnActivity, SendMessageRequest, TaskState};
use futures_util::StreamExt;
use tokio::time::{Instant, sleep};

use super::notification::Assembly;
use super::{Notification, Subscription, explained};
use crate::response::Response;
use crate::{Failure, SendMessageResult};

pub(super) struct Listening {
    pub(super) subscription: Subscription,
    pub(super) listener: Listener,
    pub(super) acknowledgement_timeout: Duration,
    pub(super) idle_timeout: Duration,
}

type Listener = Box<dyn FnMut(&Subscription, Notification<'_>) + Send>;

impl Listening {
    pub(super) async fn run(
        mut self,
        api: Arc<dyn A2aApi>,
        mut call: CallContext,
        request: SendMessageRequest,
    ) {
        let subscription = self.subscription.clone();
        let watched = subscription.clone();
        call.on_activity = Some(OnActivity::new(move || watched.note_activity()));
        // The limit is kept here, so that it is the same on every binding and in process.
        call.idle_timeout = Some(self.idle_timeout.saturating_mul(2));
        let (to_acknowledge, idle) = (self.acknowledgement_timeout, self.idle_timeout);
        let outcome = tokio::select! {
            biased;
            () = subscription.closed().cancelled() => Ok(()),
            outcome = self.read(&*api, call, request) => outcome,
            failure = unacknowledged(&subscription, to_acknowledge) => Err(failure),
            failure = silence(&subscription, idle) => Err(failure),
        };
        subscription.end(outcome);
    }

    async fn read(
        &mut self,
        api: &dyn A2aApi,
        call: CallContext,
        request: SendMessageRequest,
    ) -> Result<(), Failure> {
        let mut events = api.send_streaming_message(call, request).await?;
        let (mut assembly, mut served) = (Assembly::default(), false);
        // A burst of events never yields, so closing is checked for each.
        while self.subscription.is_active()
            && let Some(event) = events.next().await.transpose()?
        {
            self.subscription.note_event();
            let notification = assembly.apply(&event);
            served |=
                event.state() == Some(TaskState::Working) || !notification.artifacts().is_empty();
            (self.listener)(&self.subscription, notification);
            if !self.subscription.is_acknowledged()
                && let Some(state) = assembly.response().state()
            {
                self.subscription.acknowledge(Ok(accepted(state, assembly.response())?));
            }
        }
        // Servers acknowledge with SUBMITTED before their agent has looked, so a refusal can follow.
        match assembly.response().state() {
            Some(state) if !served => accepted(state, assembly.response()).map(drop),
            _ => Ok(()),
        }
    }
}

/// Leaves nobody waiting when the listener panics or the runtime stops.
impl Drop for Listening {
    fn drop(&mut self) {
        self.subscription
            .end(Err(Failure::execution("the listener panicked or its runtime stopped")));
    }
}

fn accepted(state: TaskState, response: &Response) -> Result<SendMessageResult, Failure> {
    let result = response.clone().into_result();
    let waits =
        || Failure::execution(format_args!("the agent answered the subscription with {state}"));
    match result.failure.clone().or_else(|| state.is_interrupted().then(waits)) {
        Some(failure) => Err(explained(failure, &result.text)),
        None => Ok(result),
    }
}

async fn unacknowledged(subscription: &Subscription, limit: Duration) -> Failure {
    sleep(limit).await;
    if subscription.is_acknowledged() {
        std::future::pending::<()>().await;
    }
    Failure::new(
        Failure::TIMEOUT,
        format!("the subscription was not acknowledged within {limit:?}"),
    )
}

async fn silence(subscription: &Subscription, limit: Duration) -> Failure {
    let opened = Instant::now();
    loop {
        let silent_for = subscription.last_activity().unwrap_or(opened).elapsed();
        if silent_for >= limit {
            return Failure::new(
                Failure::TIMEOUT,
                format!("the subscription was silent for {limit:?}"),
            );
        }
        sleep(limit - silent_for).await;
    }
}
