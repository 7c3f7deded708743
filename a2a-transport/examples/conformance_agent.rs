//! The agent that the official conformance kit tests, on all three bindings.
//!
//! ```sh
//! cargo run -p a2a-transport --features grpc --example conformance_agent -- [full|bare|extension]
//! ```
//!
//! It listens on a free loopback port and prints its URL. See `docs/conformance.md`.

use std::error::Error;

use a2a_server::{AgentResult, AgentServer, Push, Turn};
use a2a_spec::{AgentCard, AgentExtension, AgentSkill, Artifact, Json, Part};
use a2a_transport::{A2aService, Listener};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut card = AgentCard::new("Conformance agent", "Does what a message's id asks for")
        .with_skill(AgentSkill::new("tck", "Plays the conformance kit's scenarios"));
    let server = match std::env::args().nth(1).as_deref().unwrap_or("full") {
        "full" => AgentServer::builder(card.clone(), agent)
            .extended_card(card)
            .push(Push::new().allow_host("127.0.0.1"))
            .build(),
        // The kit sees the errors for missing capabilities only on an agent that has none.
        "bare" => {
            card.capabilities.streaming = Some(false);
            AgentServer::new(card, agent)
        }
        "extension" => {
            let uri = "urn:a2a:tck:required-extension".into();
            card.capabilities.extensions.push(AgentExtension {
                uri,
                required: true,
                ..Default::default()
            });
            AgentServer::new(card, agent)
        }
        other => return Err(format!("expected full, bare or extension, not {other:?}").into()),
    };

    // Serving 0.3 would add members to the card, and the kit allows none that it does not know.
    let service = A2aService::builder().agent(server.card().clone(), server.api()).serve_v03(false);
    let listener = Listener::bind(([127, 0, 0, 1], 0).into()).await?;
    println!("{}", listener.url());
    listener.serve(service.build()?, std::future::pending()).await;
    Ok(())
}

/// The kit picks a scenario by the start of the message's id.
async fn agent(turn: Turn) -> AgentResult {
    let asks = |scenario| turn.message().message_id.starts_with(scenario);
    let file = |part: Part| part.with_filename("output.txt").with_media_type("text/plain");

    if asks("tck-message-response") {
        return Ok(turn.reply("Direct message response").await?);
    } else if asks("tck-input-required") {
        return Ok(turn.require_input("Tell me more").await?);
    } else if asks("tck-stream-002") {
        return Ok(turn.complete().await?);
    }

    turn.working().await?;
    let result = if asks("tck-artifact-data") {
        Some(Part::data(Json::from_text(r#"{"key":"value","count":42}"#)?))
    } else if asks("tck-artifact-file-url") {
        Some(file(Part::url("https://example.com/output.txt")))
    } else if asks("tck-artifact-file") {
        Some(file(Part::raw("Generated file content")))
    } else if asks("tck-artifact-text") || asks("tck-stream") {
        Some(Part::text("Generated text content"))
    } else {
        None
    };
    if let Some(part) = result {
        turn.artifact(Artifact::new([part])).await?;
    }
    Ok(turn.complete_with("Hello from TCK").await?)
}
