//! A send and a stream through each binding, with client and server in this process.

use std::sync::Arc;

use a2a_server::{Agent, AgentServer, Echo};
use a2a_spec::{
    A2aApi, AgentCard, AgentInterface, Binding, CallContext, Dialect, Json, Message, Part,
    SendMessageRequest, SendMessageResponse, Task, TaskFold, TaskState,
};
use a2a_transport::net::{HttpClient, Identity, ServerTls, TlsPolicy};
use a2a_transport::{A2aService, Client, Listener, ListenerBuilder, Serving};
use anyhow::{bail, ensure};
use bench_common::Cost;
use futures_util::TryStreamExt;

use crate::Case;

pub fn cases() -> Vec<Case> {
    let name = |way| format!("send, N KiB of data, {way}");
    let over = |way, binding, dialect, tls| {
        Case::new(name(way), 10, move |kib| over_the_wire(binding, dialect, tls, kib))
    };
    let streamed = |way, binding| {
        Case::new(format!("stream, N chunks, {way}"), 1000, move |chunks| stream(binding, chunks))
    };
    vec![
        Case::new(name("in process"), 10, async |kib| {
            send_data(AgentServer::new(card(), Echo).api(), kib).await
        }),
        over("JSON-RPC", Binding::JsonRpc, Dialect::V1, false),
        over("JSON-RPC 0.3", Binding::JsonRpc, Dialect::V03, false),
        over("REST", Binding::Rest, Dialect::V1, false),
        over("gRPC", Binding::Grpc, Dialect::V1, false),
        over("JSON-RPC, TLS", Binding::JsonRpc, Dialect::V1, true),
        over("gRPC, TLS", Binding::Grpc, Dialect::V1, true),
        streamed("JSON-RPC", Binding::JsonRpc),
        streamed("REST", Binding::Rest),
        streamed("gRPC", Binding::Grpc),
    ]
}

/// Serves `agent` on loopback.
pub async fn serve(listener: ListenerBuilder, agent: impl Agent) -> anyhow::Result<Serving> {
    let server = AgentServer::new(card(), agent);
    let listener = listener.bind(([127, 0, 0, 1], 0).into()).await?;
    Ok(listener.spawn(A2aService::new(server.card().clone(), server.api())))
}

/// Sends `message` and returns its task, which must have completed.
pub async fn complete(agent: &dyn A2aApi, message: Message) -> anyhow::Result<Task> {
    match agent.send_message(CallContext::new(), SendMessageRequest::new(message)).await? {
        SendMessageResponse::Task(task) if task.status.state == TaskState::Completed => Ok(task),
        _ => bail!("the task did not complete"),
    }
}

pub fn card() -> AgentCard {
    AgentCard::new("echo", "Repeats a message.")
}

async fn over_the_wire(
    binding: Binding,
    dialect: Dialect,
    tls: bool,
    kib: usize,
) -> anyhow::Result<Cost> {
    let (mut listener, mut http) = (Listener::builder(), HttpClient::builder());
    if tls {
        let folder = bench_common::scratch()?;
        let (certificate, key) = (folder.path().join("cert.pem"), folder.path().join("key.pem"));
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        std::fs::write(&certificate, issued.cert.pem())?;
        std::fs::write(&key, issued.signing_key.serialize_pem())?;
        listener = listener.tls(ServerTls::new(Identity::from_files(&certificate, key, None)?)?);
        http = http.tls(TlsPolicy::trusted_ca(certificate)?);
    }
    let serving = serve(listener, Echo).await?;
    let mut interface = AgentInterface::new(binding, serving.url());
    interface.protocol_version = dialect.version().into();
    let cost = send_data(Client::new(http.build()).connect_to(&interface)?, kib).await;
    serving.shutdown().await;
    cost
}

async fn send_data(agent: Arc<dyn A2aApi>, kib: usize) -> anyhow::Result<Cost> {
    let parts = [Part::data(Json::encode(&bench_common::readings(kib).0)?)];
    bench_common::measure(1, || {
        let (agent, parts) = (agent.clone(), parts.clone());
        async move {
            let task = complete(&*agent, Message::user(parts.clone())).await?;
            ensure!(task.artifacts[0].parts == parts, "the echo differs");
            Ok(1)
        }
    })
    .await
}

async fn stream(binding: Binding, chunks: usize) -> anyhow::Result<Cost> {
    let serving = serve(Listener::builder(), move |turn| crate::stores::echo(turn, chunks)).await?;
    let agent = Client::default().connect_to(&AgentInterface::new(binding, serving.url()))?;
    let cost = bench_common::measure(1, || {
        let agent = agent.clone();
        async move {
            let request =
                SendMessageRequest::new(Message::user([Part::text(bench_common::text())]));
            let mut events = agent.send_streaming_message(CallContext::new(), request).await?;
            let mut fold = TaskFold::default();
            while let Some(event) = events.try_next().await? {
                fold.apply(event);
            }
            ensure!(fold.task().status.state == TaskState::Completed);
            ensure!(fold.task().artifacts[0].parts.len() == chunks);
            Ok(1)
        }
    })
    .await;
    serving.shutdown().await;
    cost
}
