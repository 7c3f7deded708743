//! `a2at resume`.

use a2a_files::Problems;
use workflow_engine::Command;
use workflow_engine::journal::{Handover, JournalError, Runs, StoredRun};

use crate::exit::{Exit, Failure, Outcome};
use crate::host::Setup;
use crate::live::{Attendant, LiveOptions};
use crate::options::host::DecisionOptions;
use crate::options::state::StateOptions;
use crate::terminal::{note, say_json};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    stored: Continuation,
    /// Runs the failed tasks and decisions of a failed run again. What succeeded is kept.
    #[arg(long)]
    retry_failed: bool,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let (runs, stored) = args.stored.read().await?;
    args.stored.go_on(&runs, &stored, args.retry_failed.then_some(Command::RetryFailed)).await
}

/// A stored run, and what may differ when it goes on.
#[derive(Debug, clap::Args)]
pub(super) struct Continuation {
    /// The run's id.
    pub(super) run: String,
    #[command(flatten)]
    state: StateOptions,
    #[command(flatten)]
    pub(super) live: LiveOptions,
    #[command(flatten, next_help_heading = "In place of what the run started with")]
    decisions: DecisionOptions,
}

impl Continuation {
    pub(super) async fn read(&self) -> Result<(Runs, StoredRun), Failure> {
        self.state.read(&self.run).await
    }

    #[cfg(feature = "temporal")]
    pub(super) fn on_temporal<'a>(
        &'a self,
        remote: &'a crate::temporal::Remote,
    ) -> Result<crate::temporal::Follower<'a>, Failure> {
        if !self.decisions.is_empty() {
            let error = "on Temporal the workers decide: give --policy and --callbacks to them";
            return Err(Failure::bad_input(anyhow::anyhow!(error)));
        }
        remote.follower(&self.run, self.live)
    }

    /// Gives `command` to the process that has the run, or else takes the run on here.
    pub(super) async fn go_on(
        &self,
        runs: &Runs,
        stored: &StoredRun,
        command: Option<Command>,
    ) -> Outcome {
        let (mut setup, mut problems) = (Setup::of(stored)?, Problems::new());
        self.decisions.apply(&mut setup, &mut problems);
        problems.or(()).map_err(Failure::bad_input)?;
        let tie = setup.tie_to_service().filter(|_| command != Some(Command::Cancel));
        let refuse_here =
            || tie.map_or(Ok(()), |why| Err(Failure::bad_input(anyhow::anyhow!(why))));
        if !stored.summary().owned {
            refuse_here()?;
        }
        let mut open = stored.questions();
        match &command {
            Some(Command::Answer { question, .. }) => open.retain(|open| open.id != *question),
            // Cancelling decides nothing, so a policy that no longer loads must not prevent it.
            Some(Command::Cancel) => {
                (setup.policy, setup.callbacks, open) = (None, None, Vec::new())
            }
            None if stored.summary().owned => {
                return Err(Failure::bad_input(JournalError::Owned(self.run.as_str().into())));
            }
            _ => {}
        }
        if let Some(command) = command {
            let handover = runs.submit(&self.run, command).await.map_err(Failure::bad_input)?;
            if handover != Handover::NeedsResume {
                return handed_over(handover, self.live.json);
            }
        }
        // The service may have let go of the run just now. It finds the command when it goes on.
        refuse_here()?;
        let started = setup.start(Some(&self.state.mock_state(&self.run))).await?;
        let journal = Some((runs, &self.state));
        let attendant = Attendant { id: &self.run, started: &started, journal, options: self.live };
        attendant.attend(attendant.resumed(runs), open).await
    }
}

fn handed_over(handover: Handover, json: bool) -> Outcome {
    let applied = handover == Handover::Applied;
    if json {
        say_json(&serde_json::json!({ "handedOver": true, "applied": applied }))?;
    } else if applied {
        note!("Taken by the process that has the run.");
    } else {
        note!("Stored. The process that has the run has not taken it yet.");
    }
    Ok(Exit::Success)
}
