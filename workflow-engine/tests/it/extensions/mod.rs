//! A2A-T end to end: the engine against agents on the real server.

mod authorization;
mod negotiation;
mod notification;

use std::sync::Arc;

use a2a_server::{Agent, AgentServer};
use a2a_spec::{A2aApi, AgentCard, Binding};
use a2a_t_core::Extension;
use a2a_transport::net::HttpClient;
use a2a_transport::{A2aService, CardResolver, Client, Listener, Serving};
use workflow_engine::EngineClient;

const AGENT: &str = "Domain";
const BINDINGS: [Binding; 3] = [Binding::JsonRpc, Binding::Rest, Binding::Grpc];

fn card() -> AgentCard {
    let card = AgentCard::new(AGENT, "Speaks all of A2A-T");
    Extension::ALL.into_iter().fold(card, |card, extension| card.with_extension(extension.uri()))
}

fn in_process(card: AgentCard, api: Arc<dyn A2aApi>) -> EngineClient {
    EngineClient::builder().agent(card, api).build().expect("a valid client")
}

async fn over_the_wire(
    binding: Binding,
    card: AgentCard,
    agent: impl Agent,
) -> (EngineClient, Serving) {
    let server = AgentServer::new(card, agent);
    let service = A2aService::new(server.card().clone(), server.api());
    let serving = Listener::bind(([127, 0, 0, 1], 0).into()).await.expect("a port").spawn(service);
    let card = CardResolver::new(HttpClient::new()).resolve(serving.url()).await.expect("a card");
    let connector = Client::new(HttpClient::new()).require(binding);
    (EngineClient::builder().cards([card], &connector).build().expect("a valid client"), serving)
}
