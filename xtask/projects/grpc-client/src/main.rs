//! A client that has only the gRPC binding, calling the echo agent at `AGENT_URL`.

use a2a_transport::a2a_spec::{
    CallContext, Connector, Message, Part, SendMessageRequest, SendMessageResponse,
};
use a2a_transport::{CardResolver, Client};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let card = CardResolver::default().resolve(&std::env::var("AGENT_URL")?).await?;
    let agent = Client::default().connect(&card)?;
    let request = SendMessageRequest::new(Message::user([Part::text("hello")]));
    match agent.send_message(CallContext::new(), request).await? {
        SendMessageResponse::Task(task) => assert_eq!(task.artifacts[0].text(), "hello"),
        other => panic!("no task: {other:?}"),
    }
    Ok(())
}
