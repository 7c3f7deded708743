//! A workflow as an A2A agent: one task is one run.

mod bookmark;
mod follow;
mod lease;
mod report;

use std::fmt;
use std::sync::Arc;

use a2a_server::store::{Detail, Owner, StoreError, TaskKey, TaskStore};
use a2a_server::{Agent, AgentResult, Stop, Turn};
use a2a_spec::{
    AgentCard, AgentSkill, CallContext, Caller, Message, Part, Task, TaskId, TaskState, Text,
};
use async_trait::async_trait;
use futures_util::FutureExt;
use serde::Deserialize;
use tokio::sync::OnceCell;
use workflow_engine::journal::{JournalError, RunFilter, RunStatus, RunSummary};
use workflow_engine::psop::CheckedWorkflow;
use workflow_engine::{Answer, Command, Question, RunError};

use self::bookmark::Bookmark;
use self::follow::{Follower, MAX_RESUMPTIONS};
pub use self::lease::JournalLease;
use crate::{Host, LiveError, LiveRuns, NewRun, answer_in_words};

/// Serves a workflow as an agent.
///
/// A message starts a journaled run with its text as the intent. Events arrive as `WORKING`
/// statuses. Each step has an artifact, which grows by its agents' chunks until the step's outputs
/// replace them. When the run parks, the task becomes
/// `INPUT_REQUIRED` with a question, which the caller's next message answers. Cancelling the task
/// cancels the run, as does a failure of the task store. Stopping the server does not.
///
/// Replicas on one task store need one journal, which [`JournalLease`] sees to.
#[derive(Clone)]
pub struct WorkflowAgent {
    workflow: CheckedWorkflow,
    host: Host,
    live: LiveRuns,
    tasks: Arc<dyn TaskStore>,
    language: Option<Text>,
    resumed: Arc<OnceCell<usize>>,
}

impl WorkflowAgent {
    /// Runs `workflow` on `host`, for a server whose store is `tasks`.
    pub fn new(
        workflow: CheckedWorkflow,
        host: Host,
        live: LiveRuns,
        tasks: Arc<dyn TaskStore>,
    ) -> Self {
        Self { workflow, host, live, tasks, language: None, resumed: Arc::default() }
    }

    /// Sets the language that callbacks are given.
    #[must_use]
    pub fn with_language(self, language: impl Into<Text>) -> Self {
        Self { language: Some(language.into()), ..self }
    }

    /// A card named after the workflow, with one skill and no interfaces.
    pub fn card(&self) -> AgentCard {
        fn or<'a>(text: &'a str, otherwise: &'a str) -> &'a str {
            if text.trim().is_empty() { otherwise } else { text }
        }

        let name = or(&self.workflow.name, "Workflow");
        let description = or(&self.workflow.description, "Runs a workflow for the message's text.");
        let skill = AgentSkill::new(or(&self.workflow.id, "run-workflow"), description);
        AgentCard::new(name, description).with_skill(AgentSkill { name: name.into(), ..skill })
    }

    /// Starts a run without an A2A task, which a restart resumes like any other of this agent.
    pub async fn start(&self, caller: Option<Caller>, intent: Text) -> Result<Text, LiveError> {
        let id = format!("{WITHOUT_TASK}{}", TaskId::random()).into();
        self.live.start(&self.host, self.new_run(id, caller, intent)).await
    }

    /// Resumes the runs of this agent that a stop or a crash left unfinished, and counts them.
    ///
    /// Call it at start-up: a task store in memory has forgotten their tasks. With a durable store,
    /// a run whose task was cancelled meanwhile is cancelled too, and one whose task has otherwise
    /// ended or is gone is left to a person. It is done once, which may have been when the first
    /// task was recovered.
    pub async fn resume_interrupted(&self) -> Result<usize, ServeError> {
        let resume = async || {
            let mut wanted = Vec::new();
            for run in self.interrupted().await? {
                if self.reconcile(&run).await? {
                    wanted.push(run);
                }
            }
            Ok(self.live.resume_together(&wanted).await)
        };
        self.resumed.get_or_try_init(resume).await.copied()
    }

    /// Brings an interrupted run in line with its task, and tells whether it is to go on.
    async fn reconcile(&self, run: &RunSummary) -> Result<bool, ServeError> {
        let Some(id) = run.id.strip_prefix(OF_TASK).filter(|_| self.tasks.is_durable()) else {
            return Ok(true);
        };
        let stored = self.live.runs().read(&run.id).await.map_err(LiveError::from)?;
        let owner = Owner { tenant: stored.plan().note.clone(), caller: run.caller.clone() };
        let key = TaskKey { id: id.into(), owner };
        let record = self.tasks.read(&key, Detail::WithoutArtifacts).await?;
        match record.map(|record| record.task.status.state) {
            Some(state) if !state.is_terminal() => return Ok(true),
            Some(TaskState::Canceled) => self.cancel(run.caller.as_ref(), &run.id).await?,
            _ => {
                tracing::warn!(run = %run.id, "no task is known to wait for the run, so it is not resumed")
            }
        }
        Ok(false)
    }

    async fn interrupted(&self) -> Result<Vec<RunSummary>, LiveError> {
        let mut filter = RunFilter {
            status: Some(RunStatus::Interrupted),
            workflow: Some(self.workflow.name.clone()),
            ..RunFilter::default()
        };
        let mut runs = Vec::new();
        loop {
            let page = self.live.runs().list(&filter).await?;
            let Some(last) = page.last() else { return Ok(runs) };
            filter.before = Some(last.id.clone());
            runs.extend(page.into_iter().filter(|run| is_served(&run.id)));
        }
    }

    fn new_run(&self, id: Text, caller: Option<Caller>, intent: Text) -> NewRun {
        let run = NewRun::new(self.workflow.clone(), intent);
        NewRun { id: Some(id), caller, language: self.language.clone(), ..run }
    }

    /// Does what the turn's message asks, once however often the turn is recovered. Returns what
    /// to tell the caller if it was an answer that could not be used.
    async fn take_message(
        &self,
        turn: &Turn,
        id: &Text,
        bookmark: &Bookmark,
    ) -> Result<Option<String>, LiveError> {
        let caller = turn.call().caller.as_ref();
        if bookmark.is_at_start() && turn.previous().is_some() {
            // A run that this journal lacks may have begun in another replica's.
            self.live.runs().for_caller(caller.cloned()).summary(id).await?;
            return Ok(None);
        }
        if bookmark.is_at_start() {
            let run = self.new_run(id.clone(), caller.cloned(), words_of(turn.message()).into());
            // With the caller, the tenant finds the task again after a restart.
            let note = turn.request().tenant.clone();
            let run = NewRun { note, trace: turn.call().trace.clone(), ..run };
            return self.live.start(&self.host, run).await.map(|_| None);
        }
        let open = self.live.runs().for_caller(caller.cloned()).read(id).await?.questions();
        let command = match answer_of(turn.message(), bookmark.question, &open) {
            Ok(Some(command)) => command,
            Ok(None) => return Ok(None),
            Err(unclear) => return Ok(Some(unclear)),
        };
        match self.live.submit(caller, id, command).await {
            Err(LiveError::Run(RunError::Refused(refusal))) => Ok(Some(refusal.to_string())),
            submitted => submitted.map(|()| None),
        }
    }

    async fn cancel(&self, caller: Option<&Caller>, id: &str) -> Result<(), LiveError> {
        match self.live.submit(caller, id, Command::Cancel).await {
            // It has ended, or has not begun and its turn will cancel it.
            Err(LiveError::Run(
                RunError::Refused(_) | RunError::Journal(JournalError::NotFound(_)),
            )) => Ok(()),
            // The command is stored, and whoever resumes the run obeys it first.
            Err(error @ (LiveError::NoHost(_) | LiveError::Stopping)) => {
                tracing::warn!(run = id, %error, "the run's remote tasks are not cancelled yet");
                Ok(())
            }
            submitted => submitted,
        }
    }

    /// Cancels the run and waits for its end. If this process dies first, the task store has
    /// another do it. After an error, the cancel stays in the journal for the next start.
    async fn wind_up(&self, caller: Option<&Caller>, task: &Task) -> Result<(), LiveError> {
        let id = &*run_id(&task.id);
        self.cancel(caller, id).await?;
        let mut run = match self.live.runs().for_caller(caller.cloned()).read(id).await {
            Err(JournalError::NotFound(_)) => {
                if !Bookmark::of(Some(task)).is_at_start() {
                    tracing::warn!(
                        run = id,
                        "cannot cancel the remote tasks of a run that this journal lacks"
                    );
                }
                return Ok(());
            }
            read => read?,
        };
        let mut resumptions = 0..MAX_RESUMPTIONS;
        while !run.summary().status.is_finished() {
            if run.summary().owned {
                self.live.changed(&mut run).await?;
            } else if resumptions.next().is_some() {
                self.live.resume(caller, id).await?;
                run.refresh().await?;
            } else {
                tracing::warn!(run = id, "the run's remote tasks are not cancelled yet");
                break;
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Agent for WorkflowAgent {
    async fn execute(&self, turn: Turn) -> AgentResult {
        // Having polled this, the turn is not dropped between starting a run and cancelling it.
        if turn.stopped().now_or_never().is_some() {
            return Ok(());
        }
        let (id, bookmark) = (run_id(turn.task_id()), Bookmark::of(turn.previous()));
        // No run may start for a task that a crash could make the server forget.
        turn.working().await?;
        turn.saved().await?;

        let taken = self.take_message(&turn, &id, &bookmark).await;
        let follower = Follower { live: &self.live, turn: &turn, id: &id, bookmark };
        let stop = tokio::select! {
            biased;
            stop = turn.stopped() => stop,
            followed = follower.follow(taken) => return followed,
        };
        match stop {
            // The store may be down for long, and the run must not go on meanwhile.
            Stop::Canceled | Stop::StoreFailed => {
                Ok(self.cancel(turn.call().caller.as_ref(), &id).await?)
            }
            _ => Ok(()),
        }
    }

    /// Runs that were resumed one by one could together pass an agent's cap.
    async fn recover(&self, turn: Turn) -> AgentResult {
        // The turn meets the same trouble with the journal, and reports it.
        drop(self.resume_interrupted().await);
        self.execute(turn).await
    }

    /// The journal hears first, or a crash could leave a cancelled task's run to be resumed.
    async fn canceling(&self, call: &CallContext, task: &Task) -> AgentResult {
        Ok(self.cancel(call.caller.as_ref(), &run_id(&task.id)).await?)
    }

    async fn canceled(&self, call: CallContext, task: Task) -> AgentResult {
        Ok(self.wind_up(call.caller.as_ref(), &task).await?)
    }

    /// The caller has been told that the task failed, so its run must do no more.
    async fn abandoned(&self, call: CallContext, task: Task) -> AgentResult {
        self.canceled(call, task).await
    }
}

impl fmt::Debug for WorkflowAgent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorkflowAgent").field("name", &self.workflow.name).finish_non_exhaustive()
    }
}

/// Why a workflow cannot be served.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// The journal failed.
    #[error(transparent)]
    Runs(#[from] LiveError),
    /// The task store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Another journal has the [`JournalLease`].
    #[error("a running replica on this task store keeps its runs in another journal")]
    OtherJournal,
}

fn run_id(task_id: &str) -> Text {
    format!("{OF_TASK}{task_id}").into()
}

fn is_served(run_id: &str) -> bool {
    run_id.starts_with(OF_TASK) || run_id.starts_with(WITHOUT_TASK)
}

/// The text parts, or for a message without any, its data as JSON.
fn words_of(message: &Message) -> String {
    let texts = Vec::from_iter(message.parts.iter().filter_map(Part::as_text));
    let data = || message.parts.iter().filter_map(Part::as_data).map(|data| data.get()).collect();
    if texts.is_empty() { data() } else { texts }.join("\n")
}

/// Words answer only the question that the caller was shown. If that has been settled meanwhile,
/// they must not count for the next one.
fn answer_of(
    message: &Message,
    shown: Option<u32>,
    open: &[Question],
) -> Result<Option<Command>, String> {
    #[derive(Deserialize)]
    struct Exact {
        question: u32,
        answer: a2a_spec::Json,
    }

    let exact = message.parts.iter().filter_map(Part::as_data).find_map(|data| data.decode().ok());
    let id = exact.as_ref().map(|exact: &Exact| exact.question).or(shown);
    let Some(question) = open.iter().find(|question| Some(question.id) == id) else {
        return Ok(None);
    };
    let answer: Answer = match exact {
        Some(exact) => exact.answer.decode().map_err(|error| error.to_string())?,
        None => answer_in_words(question, &words_of(message)).map_err(|error| error.to_string())?,
    };
    Ok(Some(Command::Answer { question: question.id, answer }))
}

const OF_TASK: &str = "task-";
const WITHOUT_TASK: &str = "served-";
