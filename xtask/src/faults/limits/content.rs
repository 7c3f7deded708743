//! The limits of A2A-T content, negotiations and models.

use a2a_spec::{AgentCard, AgentInterface, Binding, CallContext, Json, Message, Role, Timestamp};
use a2a_t_core::llm::{LlmSettings, Model, OpenAi, Request, Scripted};
use a2a_t_core::{
    Builtin, Extension, Gate, Item, Language, NegotiationContent, NegotiationContext,
    NegotiationMessage, Prompt, Propose, Slots, Templates,
};
use a2a_transport::Client;
use anyhow::{Context, bail};
use negotiation_t::{Intake, Proposal, Step};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use workflow_engine::EngineClient;
use workflow_engine::extensions::ExtensionSender;

use super::apart::skip;
use super::edge;
use super::logins::fetch;
use super::slow::{EVENTS_HEAD, finish, time_edge};
use crate::faults::direct_http;

pub(super) async fn all() -> anyhow::Result<()> {
    texts().await?;
    negotiations().await?;
    subscriptions().await?;
    models().await
}

async fn texts() -> anyhow::Result<()> {
    type Write = fn(&str) -> Result<Prompt, a2a_t_core::Error>;
    const LENGTHS: [usize; 2] = [16_384, 16_385];
    let proposal = |value: &str| {
        let propose = Propose::information([Item::new("Port", value)]);
        NegotiationContent::Propose(propose).render(&NegotiationContext::first(5), Language::EnUs)
    };
    let request = |value: &str| complaint(&[("task_object", value)]);
    let writers: [(_, Write); 2] = [("a prompt", request), ("a negotiation message", proposal)];
    for (name, write) in writers {
        let short: Prompt = write("线")?;
        let value = |length: usize| "线".repeat(length + 1 - short.text.chars().count());
        edge(&format!("characters of {name} to send"), LENGTHS, "16384", async |length| {
            Ok(write(&value(length)).map(drop)?)
        })
        .await?;
        edge(&format!("characters of {name} to read"), LENGTHS, "16384", async |length| {
            let text = short.text.replace('线', &value(length));
            let metadata = Prompt { text, ..short.clone() }.metadata();
            Ok(match short.extension {
                Extension::Task => Templates::builtin().read(Extension::Task, &metadata).map(drop),
                _ => NegotiationMessage::read(&metadata, Gate::default()).map(drop),
            }?)
        })
        .await?;
    }
    Ok(())
}

async fn negotiations() -> anyhow::Result<()> {
    let (start, blank) = (Timestamp::from_unix(0, 0)?, complaint(&[])?);
    let intake = || Intake::new(Templates::builtin(), [Builtin::PrivateLineComplaint.uri()]);
    edge("rounds", [5, 6], "round_exceeded", async |rounds| {
        let (intake, mut said) = (intake(), blank.clone());
        for _ in 0..rounds {
            said = asked(&intake, &said, 0, start)?.accept([("Task Object", "port 7")])?;
        }
        Ok(())
    })
    .await?;
    edge("open proposals", [10_000, 10_001], "limit of 10000", async |count| {
        let intake = intake();
        (0..count).try_for_each(|context| asked(&intake, &blank, context, start).map(drop))
    })
    .await?;
    edge("seconds of an open proposal", [86_399, 86_400], "no proposal", async |seconds| {
        let (intake, later) = (intake(), Timestamp::from_unix(seconds as i64, 0)?);
        let reply = asked(&intake, &blank, 0, start)?.accept([("Task Object", "port 7")])?;
        asked(&intake, &reply, 0, later).map(drop)
    })
    .await
}

fn complaint(values: &[(&str, &str)]) -> Result<Prompt, a2a_t_core::Error> {
    let (uri, slots) = (Builtin::PrivateLineComplaint.uri(), Slots::from_iter(values.to_vec()));
    Templates::builtin().render_partial(&uri, Language::EnUs, &slots)
}

/// The proposal with which `intake` answers.
fn asked(
    intake: &Intake,
    said: &Prompt,
    context: usize,
    at: Timestamp,
) -> anyhow::Result<Proposal> {
    let call = CallContext::new().with_extension(Extension::Negotiation.uri());
    let message = said.to_message(Role::User).with_context(context.to_string());
    match intake.before_task(&call, &message, at) {
        Step::Ask(Message { metadata, .. }) => Proposal::from_layers([&metadata])?.context("none"),
        step => bail!("{step:?}"),
    }
}

async fn subscriptions() -> anyhow::Result<()> {
    let uri = Builtin::IncidentSubscription.uri();
    let prompt = Templates::builtin().render(&uri, Language::EnUs, &Slots::new())?;
    let acknowledge = async |mut tcp: TcpStream, delay| {
        tcp.write_all(EVENTS_HEAD.as_bytes()).await?;
        skip(delay).await;
        let task = json!({"task": {"id": "t", "status": {"state": "TASK_STATE_WORKING"}}});
        finish(tcp, &format!("data: {task}\n\n")).await
    };
    time_edge("a subscription's acknowledgement", 300, "within 300s", acknowledge, async |at| {
        let card = json!({"name": "A",
            "capabilities": {"streaming": true, "extensions": [{"uri": prompt.extension.uri()}]}});
        let card = serde_json::from_str::<AgentCard>(&card.to_string())?
            .with_interface(AgentInterface::new(Binding::Rest, format!("http://{at}")));
        let client = EngineClient::builder().cards([card], &Client::new(direct_http())).build()?;
        let sender = ExtensionSender::new(&client);
        let subscription = sender.open_notification("A", prompt.clone(), |_, _| {})?;
        Ok(subscription.acknowledgement().await.map(drop)?)
    })
    .await
}

async fn models() -> anyhow::Result<()> {
    let question = Request::new("Answer.", &Json::null(), Json::from_text("{}")?);
    edge("tries at a model", [3, 4], "unusable", async |tries| {
        let answers = std::iter::repeat_n("no JSON", tries - 1).chain(["{}"]);
        Ok(Model::new(Scripted::new(answers)).ask::<Json>(&question).await.map(drop)?)
    })
    .await?;
    let reply = r#"{"choices": [{"message": {"content": "{}"}}]}"#;
    fetch("a call to a model", [600, 16 << 20], reply, async |url| {
        let mut settings = LlmSettings::default();
        (settings.model, settings.base_url) = (Some("m".into()), Some(url.into()));
        let provider = OpenAi::new(&settings, |request, limit, deadline| async move {
            direct_http().fetch(request, limit, Some(deadline)).await
        })?;
        Ok(Model::new(provider).with_max_attempts(1).ask::<Json>(&question).await.map(drop)?)
    })
    .await
}
