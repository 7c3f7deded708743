//! Negotiation-T with the upstream Python engine and SDK.

use std::path::Path;
use std::process::Stdio;

use a2a_server::{Agent, AgentResult, AgentServer, Turn};
use a2a_spec::{AgentCard, Artifact, Binding, Json, Part, async_trait};
use a2a_t_core::{Builtin, Extension, Kind, Language, Templates};
use a2a_transport::net::HttpClient;
use a2a_transport::{A2aService, CardResolver, Client, Listener};
use anyhow::{Context, ensure};
use negotiation_t::{Intake, Prompt, Proposal, Step};
use serde::Deserialize;
use tokio::process::Command;
use workflow_engine::{CallbackError, EngineClient, MessageContent, NegotiationReply};

use crate::conformance::Report;
use crate::tools::{self, Peer};

pub(super) async fn run(report: &mut Report) -> anyhow::Result<()> {
    let python = tools::python("upstream")?;
    their_host_and_our_agent(&python, report).await?;
    our_host_and_their_agent(&python, report).await
}

async fn their_host_and_our_agent(python: &Path, report: &mut Report) -> anyhow::Result<()> {
    let card = AgentCard::new("Diagnosis", "Diagnoses private lines")
        .with_extension(Extension::Task.uri())
        .with_extension(Extension::Negotiation.uri());
    let intake = Intake::new(Templates::builtin(), [Builtin::PrivateLineComplaint.uri()]);
    let server = AgentServer::new(card, Diagnosis(intake));
    let service = A2aService::new(server.card().clone(), server.api());
    let serving = Listener::bind(([127, 0, 0, 1], 0).into()).await?.spawn(service);

    let host = script(python, "host.py").arg(serving.url()).stdout(Stdio::piped()).spawn()?;
    let output = host.wait_with_output().await?;
    ensure!(
        output.status.success() && !output.stdout.is_empty(),
        "host.py failed: {}",
        output.status
    );
    for line in String::from_utf8(output.stdout)?.lines() {
        let run: TheirRun = serde_json::from_str(line).with_context(|| line.to_owned())?;
        report.record(&format!("negotiation/their-host/{}", run.case), run.check());
    }
    Ok(())
}

/// Reports the values that it ends up with.
struct Diagnosis(Intake);

#[async_trait]
impl Agent for Diagnosis {
    async fn execute(&self, turn: Turn) -> AgentResult {
        let request = match self.0.on_task(turn.call(), turn.message(), turn.previous()) {
            Step::Ready(request) => request,
            Step::Ask(proposal) => return Ok(turn.require_input(proposal).await?),
            Step::Refuse(reason) => return Ok(turn.reject(reason).await?),
            Step::Aborted(reason) => return Ok(turn.fail(reason).await?),
        };
        turn.artifact(Artifact::new(request.slots.iter().map(|(_, value)| Part::text(value))))
            .await?;
        Ok(turn.complete().await?)
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct TheirRun {
    case: String,
    decision: String,
    rounds: Vec<u32>,
    error_code: Option<String>,
    outputs: Vec<String>,
}

impl TheirRun {
    fn check(&self) -> anyhow::Result<()> {
        let (rounds, error_code, outputs): (&[u32], _, &[&str]) = match self.decision.as_str() {
            "accept" => (&[1, 2], None, &["round 1", "round 2"]),
            "reject" => (&[1], Some("a2a.task_rejected"), &[]),
            "abort" => (&[1], Some("negotiation.aborted"), &[]),
            _ => (&[1], Some("host.closed"), &[]),
        };
        let fits = self.rounds == rounds
            && self.error_code.as_deref() == error_code
            && self.outputs == outputs;
        ensure!(fits, "expected {rounds:?}, {error_code:?} and {outputs:?}, got {self:?}");
        Ok(())
    }
}

async fn our_host_and_their_agent(python: &Path, report: &mut Report) -> anyhow::Result<()> {
    let agent = Peer::start(&mut script(python, "agent.py")).await?;
    let card = CardResolver::new(HttpClient::new()).resolve(&agent.address).await?;
    for binding in [Binding::JsonRpc, Binding::Rest] {
        let connector = Client::new(HttpClient::new()).require(binding);
        let client = EngineClient::builder().cards([card.clone()], &connector).build()?;
        for (language, task_free) in
            Language::ALL.into_iter().flat_map(|it| [(it, false), (it, true)])
        {
            let mode = if task_free { "task-free" } else { "task-bound" };
            let outcome = negotiate(&client, &card.name, language, task_free).await;
            report.record(&format!("negotiation/our-host/{binding:?}/{language}/{mode}"), outcome);
        }
    }
    Ok(())
}

async fn negotiate(
    client: &EngineClient,
    agent: &str,
    language: Language,
    task_free: bool,
) -> anyhow::Result<()> {
    let content = MessageContent::text("Save energy")
        .with_extension(Extension::Negotiation.uri())
        .with_metadata("language", Json::encode(&language)?)
        .with_metadata("taskFree", Json::encode(&task_free)?);
    let sending = client.send_task(agent, content).negotiate(|request| async move {
        Ok(NegotiationReply::Send(answer(&request.proposal).map_err(CallbackError::other)?.into()))
    });
    let result = sending.await?;
    ensure!(result.failure.is_none() && result.text == "agreed in 3 rounds", "{}", result.text);
    Ok(())
}

/// Each answer repeats what we read from the proposal, so the agent checks our parsing too.
fn answer(proposal: &Proposal) -> anyhow::Result<Prompt> {
    let form = proposal.form();
    Ok(match form.kind.context("the proposal has no type")? {
        Kind::Information => {
            ensure!(form.all_required, "the relationship was not read");
            proposal.accept(form.fields.iter().map(|field| &field.name).zip(["港区", "01:00"]))?
        }
        Kind::Target => {
            proposal.reject(format!("{} No.", form.fields.first().context("no field")?))?
        }
        Kind::Feasibility => {
            proposal.confirm(format!("{} Yes.", form.question.context("no question")?))?
        }
    })
}

fn script(python: &Path, name: &str) -> Command {
    let mut command = Command::new(python);
    command.arg(tools::root().join("interop/negotiation").join(name)).kill_on_drop(true);
    command
}
