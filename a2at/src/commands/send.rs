//! `a2at send`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use a2a_spec::{CancelTaskRequest, Json, Message, Part, SendMessageRequest};
use a2a_transport::MAX_MESSAGE_BYTES;
use anyhow::{Context, ensure};

use super::card::{Agent, CallOptions};
use super::task::follow::{Follower, Until};
use super::task::show::Show;
use crate::exit::{Exit, Failure, Outcome};
use crate::signals::{Signals, Stop};
use crate::terminal::{note, one_line};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The agent's base URL, or the URL of its card
    url: String,
    /// What to say; `-` reads it from stdin
    #[arg(required_unless_present_any = ["data", "file"])]
    text: Option<String>,
    /// Add a data part (repeatable)
    #[arg(long, value_name = "JSON")]
    data: Vec<Json>,
    /// Add a file part (repeatable)
    #[arg(long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// Continue this task
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Speak in this conversation
    #[arg(long, value_name = "ID")]
    context: Option<String>,
    /// Print the task as soon as it exists, and leave it running
    #[arg(long)]
    no_wait: bool,
    /// With --json, print every event instead of the result alone
    #[arg(long, conflicts_with = "no_wait")]
    stream: bool,
    #[command(flatten)]
    options: CallOptions,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let mut request = SendMessageRequest::new(args.message().map_err(Failure::bad_input)?);
    request.configuration.return_immediately = args.no_wait;
    let agent = args.options.agent(&args.url).await?;
    request.message.extensions.clone_from(&agent.call.extensions);
    let show = match (args.options.json, args.stream) {
        (true, true) => Show::JsonEvents,
        (true, false) => Show::JsonResult,
        (false, _) if args.no_wait => Show::Id,
        (false, _) => Show::text(),
    };
    let until = if args.no_wait { Until::Started } else { Until::CallersTurn };

    let mut signals = Signals::catch()?;
    let mut follower = Follower::new(&agent, show, until);
    let stop = tokio::select! {
        sent = follower.send(request) => return follower.finish(sent),
        stop = signals.next() => stop,
    };
    match (follower.task_id(), stop) {
        (Some(id), Stop::Interrupt) => tokio::select! {
            canceled = cancel(&agent, CancelTaskRequest::new(id)) => canceled?,
            _ = signals.next() => {}
        },
        (Some(id), Stop::Terminate) => note!("Task {} goes on at the agent.", one_line(id)),
        (None, _) => note!("The agent has named no task yet, so its work may go on."),
    }
    Ok(Exit::Interrupted)
}

async fn cancel(agent: &Agent, request: CancelTaskRequest) -> anyhow::Result<()> {
    let id = request.id.clone();
    let task = agent.api.cancel_task(agent.call.clone(), request).await;
    super::task::show::note_status(&task.with_context(|| format!("cannot cancel task {id}"))?);
    Ok(())
}

impl Args {
    fn message(&self) -> anyhow::Result<Message> {
        let text = match self.text.as_deref() {
            Some("-") => Some(String::from_utf8(read(io::stdin())?).context("stdin is not UTF-8")?),
            text => text.map(String::from),
        };
        let mut parts = Vec::from_iter(text.map(Part::text));
        parts.extend(self.data.iter().cloned().map(Part::data));
        for path in &self.file {
            parts.push(file_part(path).with_context(|| format!("cannot send {}", path.display()))?);
        }
        let mut message = Message::user(parts);
        message.task_id = self.task.as_ref().map(Into::into);
        message.context_id = self.context.as_ref().map(Into::into);
        // An empty id would silently start a new task.
        let ids = [&self.task, &self.context];
        ensure!(!ids.into_iter().flatten().any(String::is_empty), "an id cannot be empty");
        Ok(message)
    }
}

fn file_part(path: &Path) -> anyhow::Result<Part> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok(Part::raw(read(File::open(path)?)?).with_filename(&*name))
}

fn read(source: impl Read) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_MESSAGE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_MESSAGE_BYTES, "it is over {MAX_MESSAGE_BYTES} bytes");
    Ok(bytes)
}
