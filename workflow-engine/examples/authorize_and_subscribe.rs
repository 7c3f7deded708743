//! A host approves an operation in advance, then hears of each time that the agent runs it.
//!
//! ```sh
//! cargo run -p a2a-workflow-engine --example authorize_and_subscribe
//! ```

use std::error::Error;

use a2a_server::{Agent, AgentResult, AgentServer, Turn};
use a2a_spec::{A2aError, AgentCard, Json, async_trait};
use a2a_t_core::{Builtin, Extension, Language, Slots, Templates};
use a2a_transport::net::HttpClient;
use a2a_transport::{A2aService, CardResolver, Client, Listener, Serving};
use parking_lot::Mutex;
use serde_json::json;
use workflow_engine::EngineClient;
use workflow_engine::extensions::ExtensionSender;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let agent = serve_agent().await?;
    let http = HttpClient::new();
    let card = CardResolver::new(http.clone()).resolve(agent.url()).await?;
    let client = EngineClient::builder().cards([card], &Client::new(http)).build()?;
    let sender = ExtensionSender::new(&client);
    let templates = Templates::builtin();

    let policy = Slots::from_iter([
        ("authorization_policy_operation_type", "add authorization policy"),
        (
            "network_operation_authorization_policy_list",
            "1. business scenario is storm response, handling type is service recovery, \
             operation name is ring switchover, validity period is permanently valid",
        ),
    ]);
    let grant = templates.render(&Builtin::AuthorizationPolicy.uri(), Language::EnUs, &policy)?;
    println!("authorization: {}", sender.authorize("Transport", grant).await?.text);

    let interest = Slots::from_iter([
        ("subscribe_condition", "Subnetwork: North-1"),
        ("notification_data_format", "Plan name, access port, automatic recovery authorised"),
    ]);
    let request = templates.render(&Builtin::ServiceRecovery.uri(), Language::EnUs, &interest)?;
    let subscription = sender.open_notification("Transport", request, |_, notification| {
        let parts = notification.artifacts().iter().flat_map(|artifact| &artifact.parts);
        parts.filter_map(|part| part.as_data()).for_each(|event| println!("event: {event}"));
    })?;
    subscription.acknowledgement().await?;
    subscription.completion().await?;
    println!("the agent ended the stream after {} messages", subscription.heartbeat().events);
    Ok(())
}

async fn serve_agent() -> Result<Serving, Box<dyn Error>> {
    let card = AgentCard::new("Transport", "Restores transport services")
        .with_extension(Extension::Authorization.uri())
        .with_extension(Extension::Notification.uri());
    let server = AgentServer::new(card, Transport::default());
    let service = A2aService::new(server.card().clone(), server.api());
    Ok(Listener::bind(([127, 0, 0, 1], 0).into()).await?.spawn(service))
}

#[derive(Default)]
struct Transport {
    templates: Templates,
    policies: Mutex<Vec<String>>,
}

#[async_trait]
impl Agent for Transport {
    async fn execute(&self, turn: Turn) -> AgentResult {
        let is_grant = Extension::Authorization.activated_in(&turn.message().extensions);
        let extension = if is_grant { Extension::Authorization } else { Extension::Notification };
        match self.templates.read(extension, &turn.message().metadata) {
            Ok(request) if is_grant => self.grant(&turn, &request.slots).await,
            Ok(request) => self.notify(&turn, &request.slots).await,
            Err(error) => {
                Ok(turn.refuse(A2aError::invalid_field("metadata", error.to_string())).await?)
            }
        }
    }
}

impl Transport {
    async fn grant(&self, turn: &Turn, slots: &Slots) -> AgentResult {
        let operation = slots.get("authorization_policy_operation_type");
        let list = slots.get("network_operation_authorization_policy_list");
        let (Some("add authorization policy"), Some(list)) = (operation, list) else {
            return Ok(turn.reject("this agent only adds policies").await?);
        };
        self.policies.lock().extend(list.lines().map(str::to_owned));
        turn.artifact(Extension::Authorization.report("success")).await?;
        Ok(turn.complete().await?)
    }

    async fn notify(&self, turn: &Turn, slots: &Slots) -> AgentResult {
        turn.progress("Subscribed").await?;
        for (plan, port) in [("ring switchover", "N42-7-5"), ("board reset", "N17-2-1")] {
            let operation = format!("operation name is {plan},");
            let authorised = self.policies.lock().iter().any(|policy| policy.contains(&operation));
            let scope = slots.get("subscribe_condition");
            let event =
                json!({ "plan": plan, "port": port, "authorised": authorised, "scope": scope });
            turn.artifact(Extension::Notification.event(&Json::encode(&event)?)).await?;
        }
        Ok(turn.complete().await?)
    }
}
