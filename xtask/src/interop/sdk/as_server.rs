//! Our server, checked by the SDK's clients.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use a2a_server::{AgentResult, AgentServer, Push, Turn};
use a2a_spec::signing::{Algorithm, CardSigner};
use a2a_spec::{AgentCard, Artifact, Json, Part};
use a2a_transport::{A2aService, Listener};
use anyhow::{Context, anyhow, ensure};
use serde::Deserialize;
use tokio::process::Command;

use super::{CHUNKS, fixture, script};
use crate::conformance::Report;

pub(super) async fn run(current: &Path, older: &Path, report: &mut Report) -> anyhow::Result<()> {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let signer = CardSigner::from_pem("rust", Algorithm::ES256, key.serialize_pem().as_bytes())?;
    let mut extended_card = fixture("card.json")?;
    signer.sign(&mut extended_card)?;

    // The 0.3 client fails on a card whose security it cannot read.
    let card = AgentCard {
        security_schemes: extended_card.security_schemes.clone(),
        skills: extended_card.skills.clone(),
        ..AgentCard::new("Echo", "Repeats what it is sent")
    };
    let server = AgentServer::builder(card, agent)
        .extended_card(extended_card)
        .push(Push::new().allow_host("127.0.0.1"))
        .build();
    let listener = Listener::bind(([127, 0, 0, 1], 0).into()).await?;
    let serving = listener.spawn(A2aService::new(server.card().clone(), server.api()));

    let (url, keys) = (serving.url(), signer.key_set()?);
    collect("1.0", script(current, "client.py").args([url, keys.get()]), report).await?;
    collect("0.3", script(older, "client_v03.py").arg(url), report).await
}

async fn agent(turn: Turn) -> AgentResult {
    let script = turn.message().metadata.get("script").and_then(Json::as_string);
    if script.as_deref() == Some("reply") {
        return Ok(turn.reply("hello").await?);
    }
    turn.working().await?;
    match script.as_deref() {
        Some("ask") => return Ok(turn.require_input("Which port?").await?),
        Some("chunks") => {
            let chunk = |n: usize| Artifact::with_id("count", [Part::text(format!("{n} "))]);
            turn.artifact(chunk(0)).await?;
            for n in 1..CHUNKS - 1 {
                turn.append(chunk(n)).await?;
            }
            turn.append_last(chunk(CHUNKS - 1)).await?;
        }
        _ => turn.artifact(Artifact::new(turn.message().parts.clone()).named("echo")).await?,
    }
    Ok(turn.complete().await?)
}

/// Runs a client and records the outcome that it prints for each of its checks.
async fn collect(version: &str, client: &mut Command, report: &mut Report) -> anyhow::Result<()> {
    #[derive(Deserialize)]
    struct Outcome {
        case: String,
        failure: Option<String>,
    }

    let finished = client.stdout(Stdio::piped()).spawn()?.wait_with_output();
    let output = tokio::time::timeout(Duration::from_mins(5), finished).await;
    let output = output.with_context(|| format!("the {version} client did not finish"))??;
    for outcome in serde_json::Deserializer::from_slice(&output.stdout).into_iter() {
        let Outcome { case, failure } = outcome?;
        let outcome = failure.map_or(Ok(()), |failure| Err(anyhow!(failure)));
        report.record(&format!("SDK {version} client, {case}"), outcome);
    }
    ensure!(output.status.success(), "the {version} client ended with {}", output.status);
    ensure!(!output.stdout.is_empty(), "the {version} client checked nothing");
    Ok(())
}
