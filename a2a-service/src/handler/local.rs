//! The `local_agent` handler, for each kind of local agent.

use std::sync::Arc;

use a2a_spec::{Json, TaskState, Text, async_trait};
use futures_util::StreamExt;

use super::{BoxError, Flow, Handler, end_like_remote, remote_state};
use crate::agent::{Invocation, InvocationContext, LocalAgent};
use crate::dispatcher::Target;
use crate::event::{Event, NormalizedEvent, Party, kind};
use crate::turn::Turn;

/// Runs an agent that produces events: for a message, and again for each delegation's result.
pub(crate) struct LocalAgentHandler(pub(crate) Arc<dyn LocalAgent>);

#[async_trait]
impl Handler for LocalAgentHandler {
    async fn handle(
        &self,
        event: NormalizedEvent,
        _: &Target,
        turn: &Turn,
    ) -> Result<Flow, BoxError> {
        // The agent takes over, so no remote may be left waiting, nor be taken up after a crash.
        if turn.abandon_unfinished() {
            turn.cancels_done().await;
        }

        let cascade_result = (event.source == Party::RemoteAgent)
            .then(|| event.event.data.get("cascade_result").cloned().unwrap_or_default());
        if cascade_result.is_some() {
            let failed = matches!(
                remote_state(&event),
                Some(TaskState::Failed | TaskState::Canceled | TaskState::Rejected)
            );
            let why = event.event.content();
            turn.state().failure = failed.then(|| why.to_string());
            if failed {
                if std::mem::replace(&mut turn.state().fell_back, true) {
                    return Ok(Flow::failed(&why));
                }
                turn.emit(&Event::text(kind::FAILED, &why)).await?;
            }
        }
        turn.save_record().await?;

        let mut events = self.0.run(invocation(turn, cascade_result));
        while let Some(event) = events.next().await {
            let event = match event {
                Ok(event) => NormalizedEvent::new(Party::LocalAgent, event),
                Err(error) => {
                    tracing::error!(task = %turn.task.task_id(),
                        error = &*error as &dyn std::error::Error,
                        "the local agent failed"
                    );
                    turn.heartbeat.end("error", turn).await?;
                    return Ok(Flow::failed("the local agent failed"));
                }
            };
            match turn.relay(event).await? {
                Flow::Continue => {}
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Continue)
    }
}

fn invocation(turn: &Turn, cascade_result: Option<Json>) -> Invocation {
    let (request, origin) = (turn.request(), turn.origin());
    Invocation {
        query: if turn.state().resumed { Text::default() } else { request.query.clone() },
        conv_id: request.conv_id.clone(),
        cascade_result,
        context: InvocationContext {
            body: request.body.clone(),
            is_sub_agent: !request.sub_task_path.is_empty(),
            headers: request.headers.clone(),
            params: request.params.clone(),
            caller: turn.task.call().caller.clone(),
            project_id: origin.project_id.clone(),
            agent_id: origin.agent_id.clone(),
            task_id: turn.task.task_id().clone(),
        },
        trace: turn.trace().clone(),
    }
}

/// Hands the whole turn to an agent that writes to the task itself.
pub(crate) struct HostedHandler(pub(crate) Arc<dyn a2a_server::Agent>);

#[async_trait]
impl Handler for HostedHandler {
    async fn handle(&self, _: NormalizedEvent, _: &Target, turn: &Turn) -> Result<Flow, BoxError> {
        self.0.execute(turn.task.clone()).await.map(|()| Flow::Ended)
    }
}

/// Stands in for a local agent: delegates every message to this remote, and ends as it does.
pub(crate) struct ForwardHandler(pub(crate) Text);

#[async_trait]
impl Handler for ForwardHandler {
    async fn handle(
        &self,
        event: NormalizedEvent,
        _: &Target,
        turn: &Turn,
    ) -> Result<Flow, BoxError> {
        if event.source == Party::RemoteAgent {
            let state = remote_state(&event).filter(|state| !state.is_active());
            return Ok(end_like_remote(state.unwrap_or(TaskState::Completed), event));
        }
        let delegation = NormalizedEvent::new(Party::LocalAgent, Event::new(kind::DELEGATE));
        turn.deliver(delegation, &Target::RemoteAgent(self.0.clone())).await
    }
}
