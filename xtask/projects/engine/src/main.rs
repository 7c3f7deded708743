//! The engine on an agent in the same process, with no transport and no server.

use std::sync::Arc;

use workflow_engine::a2a_spec::{
    A2aApi, A2aError, AgentCard, CallContext, CancelTaskRequest, GetTaskRequest, Message,
    Operation, Part, SendMessageRequest, SendMessageResponse, Task, async_trait,
};
use workflow_engine::psop::{Step, Subtask, Workflow};
use workflow_engine::{Callbacks, EngineClient, MessageContent, WorkflowExecutor};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let step = Step::new("greet").task(Subtask::new("Shout", "hello"));
    let workflow = Workflow::new("Greeting").step(step).check()?;
    let mut card = AgentCard::new("Shout", "Repeats it louder");
    card.capabilities.streaming = Some(false);
    let client = EngineClient::builder().agent(card, Arc::new(Shout)).build()?;
    let control = Callbacks::new().on_task(async |task| Ok(MessageContent::text(task.instruction)));

    let result = WorkflowExecutor::new(workflow, control, &client).run().await;
    assert!(result.success, "{result:?}");
    assert_eq!(result.step_outputs["greet"]["hello"][0].get(), r#""HELLO""#);
    Ok(())
}

/// Answers at once, so it has no tasks.
struct Shout;

#[async_trait]
impl A2aApi for Shout {
    async fn send_message(
        &self,
        _: CallContext,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        let reply = Message::agent([Part::text(request.message.text().to_uppercase())]);
        Ok(SendMessageResponse::Message(reply))
    }

    async fn get_task(&self, _: CallContext, _: GetTaskRequest) -> Result<Task, A2aError> {
        Err(Operation::GetTask.unsupported())
    }

    async fn cancel_task(&self, _: CallContext, _: CancelTaskRequest) -> Result<Task, A2aError> {
        Err(Operation::CancelTask.unsupported())
    }
}
