//! `a2at card`, and finding the agent for the commands that call one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use a2a_files::Period;
use a2a_spec::signing::CardVerifier;
use a2a_spec::{A2aApi, AgentCard, CallContext, Connector, Delivery, ErrorKind, Json, Text};
use a2a_transport::CardResolver;
use anyhow::Context;
use http::{HeaderName, HeaderValue};

use crate::exit::{Exit, Failure, Outcome};
use crate::options::connect::AgentOptions;
use crate::terminal::{note, one_line, plain, say, say_json};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The agent's base URL, or the URL of its card
    url: String,
    /// Show the card that the agent gives to authenticated callers
    #[arg(long)]
    extended: bool,
    /// Fail unless a key of this JSON Web Key Set signed the card
    #[arg(long, value_name = "FILE")]
    verify: Option<PathBuf>,
    #[command(flatten)]
    options: CallOptions,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let verifier = args.verify.as_deref().map(verifier).transpose().map_err(Failure::bad_input)?;
    let check = |card: &AgentCard| verifier.iter().try_for_each(|verifier| verify(verifier, card));
    let found = args.options.find(&args.url).await?;
    // Before the extended card is asked for, since this card says where credentials go.
    check(&found.card)?;
    let mut card = found.card.clone();
    if args.extended {
        let agent = found.connect()?;
        card = agent.api.get_extended_agent_card(agent.call, Default::default()).await?;
        check(&card)?;
    }
    if args.options.json { say_json(&card) } else { show(&card) }?;
    Ok(Exit::Success)
}

fn verifier(key_set: &Path) -> anyhow::Result<CardVerifier> {
    let keys: Json = a2a_files::load(key_set)?;
    CardVerifier::from_key_set(keys.get()).with_context(|| key_set.display().to_string())
}

fn verify(verifier: &CardVerifier, card: &AgentCard) -> anyhow::Result<()> {
    let verified = verifier.verify(card)?;
    let gap = if verified.covers_empty_values { "" } else { ", except for its empty values" };
    note!("Signed by the key {}{gap}.", one_line(&verified.key_id));
    Ok(())
}

fn show(card: &AgentCard) -> std::io::Result<()> {
    say!("{} {}\n{}", one_line(&card.name), one_line(&card.version), plain(&card.description))?;
    let interfaces = card.supported_interfaces.iter().map(|it| {
        let tenant = it.tenant.as_ref().map(|name| format!("  tenant {name}")).unwrap_or_default();
        format!("{:9}  {}  {}{tenant}", it.protocol_binding, it.protocol_version, it.url)
    });
    section("Interfaces", interfaces)?;

    let offers = &card.capabilities;
    let capabilities = [
        (offers.streaming, "streaming"),
        (offers.push_notifications, "push notifications"),
        (offers.extended_agent_card, "extended card"),
    ];
    let offered = capabilities.into_iter().filter(|(offered, _)| *offered == Some(true));
    section("Capabilities", offered.map(|(_, name)| name.into()))?;
    let required = |required| if required { " (required)" } else { "" };
    let extensions = offers.extensions.iter();
    section("Extensions", extensions.map(|it| format!("{}{}", it.uri, required(it.required))))?;
    let ways =
        card.security_requirements.iter().map(|way| Vec::from_iter(way.schemes.keys().cloned()));
    section("Authentication, any of", ways.map(|schemes| schemes.join(" and ")))?;
    section("Skills", card.skills.iter().map(|it| format!("{}: {}", it.id, it.description)))
}

fn section(title: &str, lines: impl Iterator<Item = String>) -> std::io::Result<()> {
    for (index, line) in lines.enumerate() {
        if index == 0 {
            say!("\n{title}")?;
        }
        say!("  {}", one_line(&line))?;
    }
    Ok(())
}

/// The options of every command that talks to one agent.
#[derive(Debug, clap::Args)]
pub(super) struct CallOptions {
    /// Print results as lines of A2A 1.0 JSON
    #[arg(long)]
    pub json: bool,
    /// Give up after this long, such as 30 or 5m
    #[arg(long, value_name = "SECS")]
    timeout: Option<Period>,
    /// Activate an extension (repeatable)
    #[arg(long = "extension", value_name = "URI")]
    extensions: Vec<String>,
    /// Add a header to every request (repeatable)
    #[arg(short = 'H', long = "header", value_name = "NAME: VALUE")]
    headers: Vec<String>,
    #[command(flatten)]
    connection: AgentOptions,
}

impl CallOptions {
    pub(super) async fn agent(&self, url: &str) -> Result<Agent, Failure> {
        self.find(url).await?.connect()
    }

    async fn find(&self, url: &str) -> Result<Found, Failure> {
        let call = self.context().map_err(Failure::bad_input)?;
        let http = self.connection.http().map_err(Failure::bad_input)?;
        let connector = self.connection.connector().map_err(Failure::bad_input)?;
        match CardResolver::new(http).resolve_with(url, call.clone()).await {
            Ok(card) => Ok(Found { card, call, connector }),
            Err(error) => Err(match (error.kind(), error.delivery()) {
                (ErrorKind::InvalidRequest, Delivery::NotSent) => Failure::bad_input(error),
                _ => anyhow::anyhow!("cannot get the agent's card: {error}").into(),
            }),
        }
    }

    fn context(&self) -> anyhow::Result<CallContext> {
        let mut call = self
            .extensions
            .iter()
            .map(Text::from)
            .fold(CallContext::new(), CallContext::with_extension);
        for header in &self.headers {
            // Not left to clap, whose error would quote the secret.
            let (name, value) = parse_header(header).context("--header takes `NAME: VALUE`")?;
            call = call.with_header(name, value);
        }
        Ok(self.timeout.into_iter().map(Period::get).fold(call, CallContext::with_timeout))
    }
}

fn parse_header(header: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = header.split_once(':')?;
    let mut value: HeaderValue = value.trim().parse().ok()?;
    value.set_sensitive(true);
    Some((name.trim().parse().ok()?, value))
}

/// An agent of which only the card has been seen.
struct Found {
    card: AgentCard,
    call: CallContext,
    connector: Arc<dyn Connector>,
}

impl Found {
    fn connect(self) -> Result<Agent, Failure> {
        let api = self.connector.connect(&self.card).map_err(Failure::bad_input)?;
        Ok(Agent { api, streams: self.card.streams(), call: self.call })
    }
}

pub(super) struct Agent {
    pub api: Arc<dyn A2aApi>,
    pub streams: bool,
    pub call: CallContext,
}
