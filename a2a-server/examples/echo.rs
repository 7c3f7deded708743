//! An agent and its server: `cargo run -p a2a-server --example echo`, then `a2at send URL hello`.

use std::error::Error;
use std::time::Duration;

use a2a_server::{AgentResult, AgentServer, Turn};
use a2a_spec::{AgentCard, Artifact};
use a2a_transport::{A2aService, Listener};

async fn echo(turn: Turn) -> AgentResult {
    turn.working().await?;
    turn.artifact(Artifact::new(turn.message().parts.clone())).await?;
    Ok(turn.complete().await?)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let server = AgentServer::new(AgentCard::new("Echo", "Repeats what it is sent"), echo);
    let service = A2aService::new(server.card().clone(), server.api());
    let serving = Listener::bind("127.0.0.1:0".parse()?).await?.spawn(service);
    println!("{}", serving.url());

    tokio::signal::ctrl_c().await?;
    server.shutdown(Duration::from_secs(10)).await;
    serving.shutdown().await;
    Ok(())
}
