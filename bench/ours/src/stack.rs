//! The server, the client and the service.

use std::sync::Arc;

use a2a_server::store::MemoryStore;
use a2a_server::{Agent, AgentResult, AgentServer, Turn};
use a2a_service::{Service, ServiceConfig};
use a2a_spec::{
    AgentCard, Artifact, CallContext, Connector, Message, Part, SendMessageRequest, TaskFold,
    TaskState, Text, async_trait,
};
use a2a_transport::net::HttpClient;
use a2a_transport::{A2aService, CardResolver, Client, Listener};
use anyhow::ensure;
use bench_common::Serve;
use futures_util::TryStreamExt;

/// Serves every binding on the one port, as it does by default.
pub async fn serve(serve: Serve) -> anyhow::Result<()> {
    let server = AgentServer::new(AgentCard::new("echo", "Repeats a message."), Echo(serve));
    let service = A2aService::new(server.card().clone(), server.api());
    listen("/").await?.serve(service, std::future::pending()).await;
    Ok(())
}

pub async fn delegate(url: &str) -> anyhow::Result<()> {
    let mut config = ServiceConfig::default();
    config.remotes.insert("echo".into(), url.parse()?);
    let service = Service::builder(config).store(Arc::new(MemoryStore::new())).build().await?;
    listen("/a2a/").await?.serve(service.router(), std::future::pending()).await;
    Ok(())
}

pub async fn discover(url: &str) -> anyhow::Result<(AgentCard, Client)> {
    let http = HttpClient::new();
    Ok((CardResolver::new(http.clone()).resolve(url).await?, Client::new(http)))
}

pub async fn call(url: &str, stream: bool) -> anyhow::Result<()> {
    let (card, client) = discover(url).await?;
    let (agent, text) = (client.connect(&card)?, Text::from(bench_common::text()));
    bench_common::measure(100, || {
        let (agent, text) = (agent.clone(), text.clone());
        async move {
            let request = SendMessageRequest::new(Message::user([Part::text(&text)]));
            let mut fold = TaskFold::default();
            if stream {
                let mut events = agent.send_streaming_message(CallContext::new(), request).await?;
                while let Some(event) = events.try_next().await? {
                    fold.apply(event);
                }
            } else {
                fold.apply(agent.send_message(CallContext::new(), request).await?.into());
            }
            ensure!(fold.task().status.state == TaskState::Completed);
            ensure!(fold.task().artifacts[0].parts[0].as_text() == Some(&*text));
            Ok(1)
        }
    })
    .await?
    .print()
}

/// Tells the driver the address and the `path` of JSON-RPC.
async fn listen(path: &str) -> anyhow::Result<Listener> {
    let listener = Listener::bind(([127, 0, 0, 1], 0).into()).await?;
    println!("{}{path}", listener.local_addr());
    Ok(listener)
}

struct Echo(Serve);

#[async_trait]
impl Agent for Echo {
    async fn execute(&self, turn: Turn) -> AgentResult {
        let Serve { pace, chunks, .. } = self.0;
        turn.working().await?;
        for at in 0..chunks {
            pace.before_chunk().await;
            let chunk = Artifact::with_id("echo", turn.message().parts.clone());
            match at {
                0 => turn.artifact(chunk).await?,
                _ if at + 1 == chunks => turn.append_last(chunk).await?,
                _ => turn.append(chunk).await?,
            }
        }
        Ok(turn.complete().await?)
    }
}
