//! The handler that faces the caller.

use a2a_spec::{TaskState, async_trait};

use super::{BoxError, Flow, Handler, end_like_remote, remote_state};
use crate::dispatcher::{Target, state_name};
use crate::event::{NormalizedEvent, Party, kind};
use crate::object::Object;
use crate::turn::Turn;

pub(super) struct RequesterHandler;

#[async_trait]
impl Handler for RequesterHandler {
    async fn handle(
        &self,
        event: NormalizedEvent,
        _: &Target,
        turn: &Turn,
    ) -> Result<Flow, BoxError> {
        if event.source == Party::RemoteAgent {
            return from_remote(event, turn).await;
        }
        let event = event.event;
        match event.kind.as_str() {
            kind::INPUT_REQUIRED => {
                return Ok(Flow::end(TaskState::InputRequired, &event.content()));
            }
            kind::AUTH_REQUIRED => return Ok(Flow::end(TaskState::AuthRequired, &event.content())),
            kind::FAILED => {
                let why = event.data.text("content").or_else(|| event.data.text("error"));
                return Ok(Flow::failed(&why.unwrap_or("the local agent failed".into())));
            }
            kind::HEARTBEAT => turn.heartbeat.relay(event, turn).await?,
            kind::DELEGATE => {}
            kind::TOOL_START => {
                let tool = event.data.text("plugin").unwrap_or_default();
                turn.emit_step(event.data.text("content").as_ref().unwrap_or(&tool), &tool).await?;
                turn.emit(&event).await?;
            }
            _ => turn.emit(&event).await?,
        }
        Ok(Flow::Continue)
    }
}

async fn from_remote(mut event: NormalizedEvent, turn: &Turn) -> Result<Flow, BoxError> {
    if let Some(chunk) = event.artifact {
        turn.emit_chunk(*chunk).await?;
        return Ok(Flow::Continue);
    }
    match remote_state(&event) {
        Some(TaskState::Canceled | TaskState::Rejected) => {
            event.event.kind = state_name(TaskState::Failed).into();
            return Ok(Flow::Next(event));
        }
        Some(state) if !state.is_active() => return Ok(end_like_remote(state, event)),
        Some(_) if event.message.is_none() => {}
        Some(_) => turn.set_status(TaskState::Working, event.message.map(|said| *said)).await?,
        None => turn.emit(&event.event).await?,
    }
    Ok(Flow::Continue)
}
