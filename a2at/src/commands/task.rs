//! `a2at task`.

pub(super) mod follow;
pub(super) mod show;

use std::collections::HashSet;

use a2a_spec::{CancelTaskRequest, GetTaskRequest, ListTasksRequest, Task, TaskState};
use anyhow::anyhow;

use self::follow::{Follower, Until};
use self::show::{Show, state_name};
use super::card::CallOptions;
use crate::exit::{Exit, Outcome};
use crate::signals::Signals;
use crate::terminal::{note, one_line, say, say_json};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Shows a task and its results.
    Get {
        /// Also show this many of the newest messages [default: none, or all with --json]
        #[arg(long, value_name = "N")]
        history: Option<u16>,
        #[command(flatten)]
        task: OneTask,
    },
    /// Lists tasks, most recently updated first.
    List(List),
    /// Follows a task until it ends. Ctrl-C leaves it running.
    Watch(OneTask),
    /// Cancels a task.
    Cancel(OneTask),
}

#[derive(Debug, clap::Args)]
struct OneTask {
    /// The agent's base URL, or the URL of its card
    url: String,
    /// The task's id
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    id: String,
    #[command(flatten)]
    options: CallOptions,
}

#[derive(Debug, clap::Args)]
struct List {
    /// The agent's base URL, or the URL of its card
    url: String,
    /// Only tasks of this conversation
    #[arg(long, value_name = "ID")]
    context: Option<String>,
    /// Only tasks in this state, such as working or input-required
    #[arg(long, value_name = "STATE", value_parser = state)]
    status: Option<TaskState>,
    /// How many to list at most
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    options: CallOptions,
}

pub(crate) async fn run(args: Args) -> Outcome {
    match args.action {
        Action::Get { history, task } => get(task, history).await,
        Action::List(args) => list(args).await,
        Action::Watch(task) => watch(task).await,
        Action::Cancel(task) => cancel(task).await,
    }
}

async fn get(OneTask { url, id, options }: OneTask, history: Option<u16>) -> Outcome {
    let agent = options.agent(&url).await?;
    let history_length = history.map(u32::from).or((!options.json).then_some(0));
    let request = GetTaskRequest { history_length, ..GetTaskRequest::new(id) };
    let task = agent.api.get_task(agent.call, request).await?;
    if options.json { say_json(&task) } else { show::task(&task) }?;
    Ok(Exit::Success)
}

async fn list(args: List) -> Outcome {
    let agent = args.options.agent(&args.url).await?;
    let mut request = ListTasksRequest {
        context_id: args.context.map(Into::into),
        status: args.status,
        page_size: Some(args.limit.min(ListTasksRequest::MAX_PAGE_SIZE)),
        history_length: Some(0),
        ..Default::default()
    };
    let (mut listed, limit) = (HashSet::new(), args.limit as usize);
    loop {
        let page = agent.api.list_tasks(agent.call.clone(), request.clone()).await?;
        let before = listed.len();
        for task in &page.tasks {
            if listed.len() < limit && listed.insert(task.id.clone()) {
                if args.options.json { say_json(task) } else { say_row(task) }?;
            }
        }
        // A page with nothing new also ends it, in case the agent ignores the token.
        if page.next_page_token.is_empty() || listed.len() == limit || listed.len() == before {
            note!("{} of {} tasks.", listed.len(), listed.len().max(page.total_size as usize));
            return Ok(Exit::Success);
        }
        request.page_token = Some(page.next_page_token);
    }
}

fn say_row(task: &Task) -> std::io::Result<()> {
    let time = task.status.timestamp.map(|time| time.to_string()).unwrap_or_default();
    let (id, context) = (one_line(&task.id), one_line(&task.context_id));
    say!("{id}  {:14}  {time}  {context}", state_name(task.status.state))
}

async fn watch(OneTask { url, id, options }: OneTask) -> Outcome {
    let agent = options.agent(&url).await?;
    let show = if options.json { Show::JsonEvents } else { Show::text() };
    let mut signals = Signals::catch()?;
    let mut follower = Follower::new(&agent, show, Until::Ended);
    tokio::select! {
        watched = follower.watch(id.into()) => follower.finish(watched),
        _ = signals.next() => Ok(Exit::Interrupted),
    }
}

async fn cancel(OneTask { url, id, options }: OneTask) -> Outcome {
    let agent = options.agent(&url).await?;
    let task = agent.api.cancel_task(agent.call, CancelTaskRequest::new(id)).await?;
    if options.json { say_json(&task) } else { say_row(&task) }?;
    match task.status.state {
        state if state.is_terminal() && state != TaskState::Canceled => {
            Err(anyhow!("the task had already ended as {}", state_name(state)).into())
        }
        _ => Ok(Exit::Success),
    }
}

fn state(text: &str) -> Result<TaskState, String> {
    let states = || TaskState::ALL.iter().copied().filter(|it| *it != TaskState::Unspecified);
    let is_named = |state: &TaskState| {
        [state.name(), &state_name(*state)].iter().any(|name| a2a_files::same_word(name, text))
    };
    let names = || Vec::from_iter(states().map(state_name)).join(", ");
    states().find(is_named).ok_or_else(|| format!("expected one of {}", names()))
}
