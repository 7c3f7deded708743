//! The server and its stores, through their public API.

use a2a_server::{AgentServer, Echo};
use a2a_spec::*;

#[tokio::test]
async fn echo_completes() {
    let server = AgentServer::new(AgentCard::new("Echo", "Repeats"), Echo);
    let request = SendMessageRequest::new(Message::user([Part::text("hi")]));
    let reply = server.send_message(CallContext::new(), request).await.unwrap();
    let SendMessageResponse::Task(task) = reply else { panic!("not a task") };
    assert_eq!((task.status.state, task.artifacts[0].text()), (TaskState::Completed, "hi".into()));
}
