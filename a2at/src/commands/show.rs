//! `a2at show`.

use std::io::{self, Write};

use a2a_spec::Timestamp;
use console::style;
use workflow_engine::journal::{EdgeState, RunView, StepState, StepView, TaskView};
use workflow_engine::{Event, MessageContent, NegotiationReply};

use crate::exit::{Exit, Outcome};
use crate::options::state::StateOptions;
use crate::report::{self, between};
use crate::terminal::{duration, hanging, one_line, say_json, say_json_lines};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The run's id.
    run: String,
    #[command(flatten)]
    state: StateOptions,
    /// Prints the run as one JSON object.
    #[arg(long)]
    json: bool,
    /// Prints the run's events as JSON lines, as `run --json` does.
    #[arg(long, conflicts_with = "json")]
    events: bool,
    #[cfg(feature = "temporal")]
    #[command(flatten)]
    temporal: crate::temporal::TemporalOptions,
}

pub(crate) async fn run(args: Args) -> Outcome {
    #[cfg(feature = "temporal")]
    if let Some(remote) = args.temporal.connect().await? {
        let run = remote.read(&args.run).await?;
        return args.show(run.events_after(0), || run.view());
    }
    let (_, stored) = args.state.read(&args.run).await?;
    args.show(stored.events_after(0), || stored.view())
}

impl Args {
    fn show(&self, events: &[Event], view: impl FnOnce() -> RunView) -> Outcome {
        if self.events {
            events.chunks(1024).try_for_each(say_json_lines)?;
        } else {
            print(&view(), self.json)?;
        }
        Ok(Exit::Success)
    }
}

pub(crate) fn print(view: &RunView, json: bool) -> io::Result<()> {
    if json {
        return say_json(view);
    }
    let mut out = io::BufWriter::new(io::stdout().lock());
    let run = &view.summary;
    let end = if run.owned { Timestamp::now() } else { run.updated_at };
    let took = duration(between(run.started_at, end));
    writeln!(out, "Run {} of {}", one_line(&run.id), one_line(&run.workflow))?;
    field(&mut out, 2, "status", &run.status.to_string())?;
    field(&mut out, 2, "started", &format!("{}, took {took}", run.started_at))?;
    field(&mut out, 2, "intent", &run.intent)?;
    field(&mut out, 2, "error", view.error.as_deref().unwrap_or_default())?;

    let mut steps = Vec::from_iter(&view.steps);
    steps.sort_by_key(|step| (step.started_at.is_none(), step.started_at));
    for step in steps {
        write_step(&mut out, step, (run.started_at, end))?;
    }
    for question in &view.questions {
        writeln!(out, "\n{}", report::question(question))?;
        field(&mut out, 2, "answer with", report::answer_options(question))?;
    }
    out.flush()
}

fn write_step(
    out: &mut impl Write,
    step: &StepView,
    run: (Timestamp, Timestamp),
) -> io::Result<()> {
    let state = match step.state {
        StepState::Pending => style("not started").dim(),
        StepState::Running => style("running").cyan(),
        StepState::Waiting => style("waiting for a person").yellow(),
        StepState::Succeeded => style("succeeded").green(),
        StepState::Failed => style("failed").red(),
        StepState::Cancelled => style("cancelled").red(),
        StepState::Dead => style("not taken").dim(),
    };
    writeln!(out, "\n{}  {state}", style(one_line(&step.name)).bold())?;
    let Some(start) = step.started_at else { return Ok(()) };
    let end = step.ended_at.unwrap_or(run.1);
    let (offset, took) = (duration(between(run.0, start)), duration(between(start, end)));
    writeln!(out, "  |{}|  at {offset}, for {took}", bar(run, (start, end)))?;
    step.tasks.iter().try_for_each(|task| write_task(out, task))?;
    for edge in step.edges.iter().filter(|edge| !edge.condition.trim().is_empty()) {
        let state = match edge.state {
            EdgeState::Undecided => "undecided",
            EdgeState::Waiting => "waiting for a person",
            EdgeState::Allowed => "allowed",
            EdgeState::Denied => "denied",
            EdgeState::Dead => "not reached",
            EdgeState::Failed => "not decided",
        };
        writeln!(out, "  edge to {}: {state}", one_line(&edge.next))?;
        field(out, 4, "condition", &edge.condition)?;
        field(out, 4, "reason", &edge.reason)?;
    }
    Ok(())
}

fn write_task(out: &mut impl Write, task: &TaskView) -> io::Result<()> {
    let status = format!("{:?}", task.status).to_lowercase();
    let took = task.started_at.zip(task.ended_at).map(|(start, end)| duration(between(start, end)));
    let took = took.map(|took| format!(" after {took}")).unwrap_or_default();
    writeln!(
        out,
        "  {}, by {}: {status}{took}",
        one_line(&task.description),
        one_line(&task.agent)
    )?;
    field(out, 4, "context", task.context_id.as_deref().unwrap_or_default())?;
    field(out, 4, "remote task", task.remote_task_id.as_deref().unwrap_or_default())?;
    for round in &task.negotiation {
        let reply = match &round.reply {
            None => "not answered".to_owned(),
            Some(NegotiationReply::Stop { reason, .. }) => format!("stopped: {reason}"),
            Some(NegotiationReply::Send(content)) => sent(content),
        };
        field(out, 4, &format!("proposal {}", round.exchange), &reply)?;
    }
    field(out, 4, "output", &report::values(&task.outputs))?;
    if let Some(failure) = &task.failure {
        field(out, 4, "error", &report::failure(failure))?;
    }
    field(out, 4, "not stopped", task.cleanup_error.as_deref().unwrap_or_default())
}

fn sent(reply: &MessageContent) -> String {
    let prompt = negotiation_t::Extension::Negotiation.content_in(&reply.metadata);
    let prompt = prompt.map(crate::terminal::value).unwrap_or_default();
    format!(
        "answered\n{}",
        Vec::from_iter(prompt.lines().filter(|line| !line.is_empty())).join("\n")
    )
}

fn field(out: &mut impl Write, indent: usize, label: &str, text: &str) -> io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    writeln!(out, "{:indent$}{}: {}", "", style(label).dim(), hanging(text, indent + 2))
}

/// Where `span` lies within `whole`, so that bars above each other show what ran in parallel.
fn bar(whole: (Timestamp, Timestamp), span: (Timestamp, Timestamp)) -> String {
    const WIDTH: usize = 40;
    let total = between(whole.0, whole.1).as_nanos().max(1);
    let column = |at| (between(whole.0, at).as_nanos() * WIDTH as u128 / total) as usize;
    let start = column(span.0).min(WIDTH - 1);
    let filled = start..column(span.1).max(start + 1);
    (0..WIDTH).map(|at| if filled.contains(&at) { '█' } else { ' ' }).collect()
}
