//! The `remote_agent` handler: the three forms of delegation.

mod branch;
mod call;
mod delegate;
mod outcome;
mod seen;
mod sub_agents;
mod wire;
mod workflows;

use a2a_files::same_word;
use a2a_spec::{Json, JsonError, TaskState, async_trait};
use serde::Serialize;

use self::delegate::Start;
use super::{BoxError, Flow, Handler};
use crate::dispatcher::{Target, state_name};
use crate::event::{Event, NormalizedEvent, Party, kind};
use crate::turn::Turn;

pub(super) struct RemoteAgentHandler;

#[async_trait]
impl Handler for RemoteAgentHandler {
    async fn handle(
        &self,
        event: NormalizedEvent,
        target: &Target,
        turn: &Turn,
    ) -> Result<Flow, BoxError> {
        let Target::RemoteAgent(key) = target else {
            return Err("the remote_agent handler needs a remote agent as its target".into());
        };
        let depth = {
            let mut state = turn.state();
            state.delegations += 1;
            turn.request().depth.saturating_add(state.delegations)
        };
        let waiting = turn.state().record.delegate.clone();
        let (limit, data) = (turn.shared.dispatcher.max_cascade_depth(), &event.event.data);
        let form = kind::DELEGATIONS.into_iter().find(|form| same_word(form, event.kind()));
        let start = match (event.source, form.unwrap_or(event.kind()), waiting) {
            (Party::Requester, kind::RECOVER, Some(task)) => Start::Reattach(task.id),
            (Party::Requester, _, Some(task)) => Start::Resume(task.id),
            _ if depth > limit => {
                turn.shared.metrics.refused("max_cascade_depth");
                let why = format!("delegation refused: max_cascade_depth ({limit}) was reached");
                return Ok(Flow::Next(failure(TaskState::Failed, &why)?));
            }
            (_, kind::DELEGATE, _) => Start::New(data),
            (_, kind::SUB_AGENT_DISPATCH, _) => {
                return sub_agents::run(data, key, depth, turn).await;
            }
            (_, kind::MULTI_DELEGATE, _) => return workflows::run(data, key, depth, turn).await,
            (_, other, _) => {
                tracing::warn!(kind = ?other, "skipped a type of delegation that no handler knows");
                return Ok(Flow::Continue);
            }
        };
        delegate::run(start, key, depth, turn).await
    }
}

/// The event for a delegation's state. If it is terminal, the agent runs with `cascade_result`.
fn state_event(
    state: TaskState,
    text: &str,
    cascade_result: &impl Serialize,
) -> Result<NormalizedEvent, JsonError> {
    let event = Event::text(state_name(state), text);
    let event = event.with("cascade_result", Json::encode(cascade_result)?);
    Ok(NormalizedEvent::new(Party::RemoteAgent, event))
}

fn failure(state: TaskState, why: &str) -> Result<NormalizedEvent, JsonError> {
    state_event(
        state,
        why,
        &Json::from_text(r#"{"workflow_result":null,"error":"upstream_failed"}"#)?,
    )
}
