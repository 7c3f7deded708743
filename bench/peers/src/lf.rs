//! The official SDK.

use std::sync::Arc;

use a2a::{
    A2AError, Artifact, Message, Part, Role, SendMessageRequest, SendMessageResponse,
    StreamResponse, TaskArtifactUpdateEvent, TaskState, TaskStatus, TaskStatusUpdateEvent,
};
use a2a_client::A2AClient;
use a2a_client::jsonrpc::JsonRpcTransport;
use a2a_pb::proto::a2a_service_server::A2aServiceServer;
use anyhow::{bail, ensure};
use axum::serve::ListenerExt;
use bench_common::{Binding, Serve};
use futures_util::stream::{self, BoxStream, StreamExt};
use tonic::transport::server::TcpIncoming;

pub async fn serve(serve: Serve) -> anyhow::Result<()> {
    let listener = bench_common::listen().await?;
    let handler = || {
        let store = a2a_server::InMemoryTaskStore::new();
        Arc::new(a2a_server::DefaultRequestHandler::new(Echo(serve), store))
    };
    let router = match serve.binding {
        Binding::Jsonrpc => a2a_server::jsonrpc::jsonrpc_router(handler()),
        Binding::Rest => a2a_server::rest::rest_router(handler()),
        Binding::Grpc => {
            let store = a2a_server_for_grpc::InMemoryTaskStore::new();
            let handler = a2a_server_for_grpc::DefaultRequestHandler::new(Echo(serve), store);
            let service = A2aServiceServer::new(a2a_grpc::GrpcHandler::new(Arc::new(handler)));
            let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
            let server = tonic::transport::Server::builder().add_service(service);
            return Ok(server.serve_with_incoming(incoming).await?);
        }
    };
    let listener = listener.tap_io(|stream| stream.set_nodelay(true).expect("an open socket"));
    Ok(axum::serve(listener, router).await?)
}

pub async fn call(url: String) -> anyhow::Result<()> {
    let transport = JsonRpcTransport::new(a2a_client::default_reqwest_client(None)?, url);
    let (client, text) = (Arc::new(A2AClient::new(transport)), bench_common::text());
    bench_common::measure(100, || {
        let (client, text) = (client.clone(), text.clone());
        async move {
            let message = Message::new(Role::User, vec![Part::text(&text)]);
            let request =
                SendMessageRequest { message, configuration: None, metadata: None, tenant: None };
            let SendMessageResponse::Task(task) = client.send_message(&request).await? else {
                bail!("the reply is not a task");
            };
            ensure!(task.status.state == TaskState::Completed);
            ensure!(task.artifacts.unwrap_or_default()[0].parts[0].as_text() == Some(&*text));
            Ok(1)
        }
    })
    .await?
    .print()
}

struct Echo(Serve);

type Events = BoxStream<'static, Result<StreamResponse, A2AError>>;

impl Echo {
    fn events(&self, (task_id, context_id): (String, String), message: Option<Message>) -> Events {
        let Serve { pace, chunks, .. } = self.0;
        let status = |state| {
            StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
                task_id: task_id.clone(),
                context_id: context_id.clone(),
                status: TaskStatus { state, message: None, timestamp: None },
                metadata: None,
            })
        };
        let (working, completed) = (status(TaskState::Working), status(TaskState::Completed));
        let parts = message.map(|message| message.parts).unwrap_or_default();
        let copies = std::iter::repeat_n((task_id, context_id, parts), chunks).enumerate();
        let updates =
            stream::iter(copies).then(move |(at, (task_id, context_id, parts))| async move {
                pace.before_chunk().await;
                StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
                    task_id,
                    context_id,
                    artifact: Artifact {
                        artifact_id: "echo".into(),
                        name: None,
                        description: None,
                        parts,
                        metadata: None,
                        extensions: None,
                    },
                    append: Some(at > 0),
                    last_chunk: Some(at + 1 == chunks),
                    metadata: None,
                })
            });
        stream::iter([working]).chain(updates).chain(stream::iter([completed])).map(Ok).boxed()
    }
}

macro_rules! executor {
    ($($sdk:ident),*) => {$(
        impl $sdk::AgentExecutor for Echo {
            fn execute(&self, context: $sdk::ExecutorContext) -> Events {
                self.events((context.task_id, context.context_id), context.message)
            }

            fn cancel(&self, _: $sdk::ExecutorContext) -> Events {
                stream::empty().boxed()
            }
        }
    )*};
}

executor!(a2a_server, a2a_server_for_grpc);
