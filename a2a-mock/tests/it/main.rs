//! Scripts, as files and as code, played by served agents.

mod files;
mod negotiation;
mod steps;

use a2a_mock::{Mock, MockAgent, Script, Step};
use a2a_spec::{A2aApi, CallContext, Message, Part, SendMessageRequest, SendMessageResponse, Task};

fn playing(steps: impl IntoIterator<Item = Step>) -> Mock {
    Mock::in_process(Script::new([MockAgent::new("A").steps(steps)]))
}

fn saying(text: &str) -> Message {
    Message::user([Part::text(text)])
}

async fn send(agent: &dyn A2aApi, message: Message) -> SendMessageResponse {
    let sent = agent.send_message(CallContext::new(), SendMessageRequest::new(message)).await;
    sent.expect("the agent takes the message")
}

async fn task_for(agent: &dyn A2aApi, message: Message) -> Task {
    match send(agent, message).await {
        SendMessageResponse::Task(task) => task,
        SendMessageResponse::Message(message) => panic!("expected a task, got {message:?}"),
    }
}

fn texts(task: &Task) -> Vec<String> {
    task.artifacts.iter().map(|artifact| artifact.text()).collect()
}
