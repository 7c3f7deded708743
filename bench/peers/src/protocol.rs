//! `a2a-protocol-server`.

use std::pin::Pin;
use std::sync::Arc;

use a2a_protocol_server::dispatch::grpc::{GrpcConfig, GrpcDispatcher};
use a2a_protocol_server::{
    AgentExecutor, EventEmitter, EventQueueWriter, JsonRpcDispatcher, RequestContext,
    RequestHandlerBuilder, RestDispatcher, serve_with_addr,
};
use a2a_protocol_types::{A2aResult, TaskState};
use bench_common::{Binding, Serve};
use tonic::transport::server::TcpIncoming;

pub async fn serve(serve: Serve) -> anyhow::Result<()> {
    let handler = Arc::new(RequestHandlerBuilder::new(Echo(serve)).without_agent_card().build()?);
    let address = match serve.binding {
        Binding::Jsonrpc => serve_with_addr("127.0.0.1:0", JsonRpcDispatcher::new(handler)).await?,
        Binding::Rest => serve_with_addr("127.0.0.1:0", RestDispatcher::new(handler)).await?,
        Binding::Grpc => {
            let service = GrpcDispatcher::new(handler, GrpcConfig::default()).into_service();
            let incoming =
                TcpIncoming::from(bench_common::listen().await?).with_nodelay(Some(true));
            let server = tonic::transport::Server::builder().add_service(service);
            return Ok(server.serve_with_incoming(incoming).await?);
        }
    };
    println!("{address}");
    std::future::pending().await
}

struct Echo(Serve);

impl AgentExecutor for Echo {
    fn execute<'a>(
        &'a self,
        context: &'a RequestContext,
        queue: &'a dyn EventQueueWriter,
    ) -> Pin<Box<dyn Future<Output = A2aResult<()>> + Send + 'a>> {
        let Serve { pace, chunks, .. } = self.0;
        Box::pin(async move {
            let emit = EventEmitter::new(context, queue);
            emit.status(TaskState::Working).await?;
            for at in 0..chunks {
                pace.before_chunk().await;
                let parts = context.message.parts.clone();
                emit.artifact("echo", parts, Some(at > 0), Some(at + 1 == chunks)).await?;
            }
            emit.status(TaskState::Completed).await
        })
    }
}
