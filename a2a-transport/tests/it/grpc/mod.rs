//! What is particular to gRPC. The suite that all bindings share covers the rest.

mod connection;
mod peers;
mod requests;
mod round_trip;

use std::sync::Arc;

use a2a_spec::{
    A2aApi, A2aError, AgentCard, AgentInterface, Binding, CallContext, CancelTaskRequest,
    EventStream, GetExtendedAgentCardRequest, GetTaskRequest, ListTasksRequest, ListTasksResponse,
    SendMessageRequest, SendMessageResponse, StreamResponse, Task, async_trait,
};
use a2a_transport::net::{HttpClient, Proxy};
use a2a_transport::{A2aService, Client, Listener, Serving};
use futures_util::stream;
use parking_lot::Mutex;

/// Records what it is asked, and answers with what it holds.
#[derive(Default)]
struct Canned {
    sends: Mutex<Vec<SendMessageRequest>>,
    lists: Mutex<Vec<ListTasksRequest>>,
    tasks: Mutex<Vec<Task>>,
    events: Mutex<Vec<Result<StreamResponse, A2aError>>>,
    card: Mutex<AgentCard>,
}

#[async_trait]
impl A2aApi for Canned {
    async fn send_message(
        &self,
        _: CallContext,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse, A2aError> {
        self.sends.lock().push(request.clone());
        Ok(SendMessageResponse::Message(request.message))
    }

    async fn send_streaming_message(
        &self,
        _: CallContext,
        _: SendMessageRequest,
    ) -> Result<EventStream, A2aError> {
        Ok(Box::pin(stream::iter(self.events.lock().clone())))
    }

    async fn get_task(&self, _: CallContext, request: GetTaskRequest) -> Result<Task, A2aError> {
        Err(A2aError::task_not_found(&request.id))
    }

    async fn cancel_task(
        &self,
        _: CallContext,
        request: CancelTaskRequest,
    ) -> Result<Task, A2aError> {
        Ok(Task { id: request.id, metadata: request.metadata, ..Task::default() })
    }

    async fn list_tasks(
        &self,
        _: CallContext,
        request: ListTasksRequest,
    ) -> Result<ListTasksResponse, A2aError> {
        self.lists.lock().push(request);
        Ok(ListTasksResponse { tasks: self.tasks.lock().clone(), ..Default::default() })
    }

    async fn get_extended_agent_card(
        &self,
        _: CallContext,
        _: GetExtendedAgentCardRequest,
    ) -> Result<AgentCard, A2aError> {
        Ok(self.card.lock().clone())
    }
}

struct Served {
    agent: Arc<Canned>,
    client: Arc<dyn A2aApi>,
    serving: Serving,
}

impl Served {
    async fn start() -> Self {
        let agent = Arc::new(Canned::default());
        let service = A2aService::builder().agent(AgentCard::default(), agent.clone());
        let service = service.max_request_bytes(LIMIT).build().expect("a service");
        let serving = listener().await.spawn(service);
        Self { agent, client: connect(serving.url()), serving }
    }
}

async fn listener() -> Listener {
    Listener::bind(([127, 0, 0, 1], 0).into()).await.expect("a free port")
}

fn http_client() -> HttpClient {
    HttpClient::builder().proxy(Proxy::None).build()
}

fn connect(address: &str) -> Arc<dyn A2aApi> {
    let client = Client::new(http_client()).max_reply_bytes(LIMIT);
    client.connect_to(&AgentInterface::new(Binding::Grpc, address)).expect("a usable address")
}

/// `bytes` as the length-delimited field `tag`.
fn field(tag: u32, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoded = Vec::new();
    prost::encoding::bytes::encode(tag, &bytes.as_ref().to_vec(), &mut encoded);
    encoded
}

/// `message` after its gRPC prefix.
fn framed(message: &[u8]) -> Vec<u8> {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()
}

/// The most bytes in a request or a reply.
const LIMIT: usize = 1 << 20;
