//! A send through each binding, with client and server in this process.

use std::sync::Arc;

use a2a_server::{Agent, AgentServer, Echo};
use a2a_spec::{
    A2aApi, AgentCard, AgentInterface, Binding, CallContext, Dialect, Json, Message, Part,
    SendMessageRequest, SendMessageResponse, Task, TaskState,
};
use a2a_transport::net::{HttpClient, Identity, ServerTls, TlsPolicy};
use a2a_transport::{A2aService, Client, Listener, ListenerBuilder, Serving};
use anyhow::{bail, ensure};
use bench_common::Cost;

use crate::Case;

pub fn cases() -> Vec<Case> {
    let name = |way| format!("send, N KiB of data, {way}");
    let over = |way, binding, dialect, tls| {
        Case::new(name(way), 10, move |kib| over_the_wire(binding, dialect, tls, kib))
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
