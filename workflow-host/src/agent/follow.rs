//! Mirrors a run into its task, from the journal, whichever process drives the run.

use a2a_server::{AgentResult, Turn, TurnError};
use a2a_spec::{Message, Part, TaskState};
use workflow_engine::journal::{RunStatus, StoredRun};

use super::bookmark::Bookmark;
use super::report;
use crate::{LiveError, LiveRuns};

pub(super) struct Follower<'a> {
    pub(super) live: &'a LiveRuns,
    pub(super) turn: &'a Turn,
    pub(super) id: &'a str,
    pub(super) bookmark: Bookmark,
}

impl Follower<'_> {
    /// Reports until the run ends or parks. `taken` is what became of the turn's message.
    pub(super) async fn follow(mut self, taken: Result<Option<String>, LiveError>) -> AgentResult {
        let never_started = taken.is_err() && self.bookmark.is_at_start();
        let (state, message) = match self.until_it_rests(taken).await {
            Ok(ending) => ending,
            // The server is about to stop this turn, and leaves the task to be recovered.
            Err(LiveError::Stopping) => std::future::pending().await,
            Err(error) => {
                tracing::error!(run = self.id, %error, "cannot start or follow the run");
                trouble(never_started)
            }
        };
        Ok(self.turn.status(state, Some(message), self.bookmark.to_metadata(self.id)?).await?)
    }

    async fn until_it_rests(
        &mut self,
        taken: Result<Option<String>, LiveError>,
    ) -> Result<(TaskState, Message), LiveError> {
        let (complaint, caller) = (taken?, self.turn.call().caller.as_ref());
        let mut run = self.live.runs().for_caller(caller.cloned()).read(self.id).await?;
        let mut resumptions = 0;
        loop {
            if let Err(error) = self.report_events(&run).await {
                tracing::debug!(run = self.id, %error, "the task takes no more events");
            }
            if let Some(result) = run.result() {
                return Ok(report::ending(run.workflow(), &result));
            }
            match run.summary().status {
                RunStatus::Parked if !run.summary().owned => {
                    let open = run.questions();
                    self.bookmark.question = open.first().map(|question| question.id);
                    return Ok((TaskState::InputRequired, report::questions(complaint, &open)));
                }
                RunStatus::Interrupted if resumptions == MAX_RESUMPTIONS => {
                    return Ok(trouble(false));
                }
                RunStatus::Interrupted => {
                    resumptions += 1;
                    self.live.resume(caller, self.id).await?;
                    run.refresh().await?;
                }
                _ => self.live.changed(&mut run).await?,
            }
        }
    }

    async fn report_events(&mut self, run: &StoredRun) -> Result<(), TurnError> {
        for event in run.events_after(self.bookmark.last_event) {
            self.bookmark.last_event = event.seq;
            if let Some(chunk) = report::chunk(event) {
                match self.turn.append(chunk.clone()).await {
                    Err(TurnError::UnknownArtifact(_)) => self.turn.artifact(chunk).await?,
                    appended => appended?,
                }
            }
            if let Some(artifact) = report::artifact(event) {
                self.turn.artifact(artifact).await?;
            }
            if let Some(message) = report::progress(event) {
                let metadata = self.bookmark.to_metadata(self.id).unwrap_or_default();
                self.turn.status(TaskState::Working, Some(message), metadata).await?;
            }
        }
        Ok(())
    }
}

/// A run that has begun is not lost, so its task must not end. The cause is for the log only.
fn trouble(never_started: bool) -> (TaskState, Message) {
    let (state, text) = match never_started {
        true => (TaskState::Failed, "The run could not be started."),
        false => (TaskState::InputRequired, "The run is held up. Send a message to try again."),
    };
    (state, Message::agent([Part::text(text)]))
}

/// How often one turn resumes a run that keeps stopping, as it does on a full disk.
pub(super) const MAX_RESUMPTIONS: u32 = 3;
