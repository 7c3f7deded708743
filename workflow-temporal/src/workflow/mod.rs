//! The Temporal workflow. All in here is replayed from history, so it must be deterministic.

mod driver;
mod flights;
mod handover;
mod places;

use std::sync::mpsc;
use std::time::Duration;

use a2a_spec::Json;
use temporalio_sdk::{
    ActivityOptions, ApplicationFailure, SyncWorkflowContext, WorkflowCancellationToken,
    WorkflowContext, WorkflowContextView, WorkflowResult, WorkflowTermination,
};
use temporalio_workflow::{workflow, workflow_methods};
use workflow_engine::journal::Transcript;
use workflow_engine::machine::Fact;
use workflow_engine::{Moment, Refusal, RunStatus};

use self::driver::{Driver, End};
pub(crate) use self::handover::Handover;
use crate::verbatim::Verbatim;
use crate::wire::{Input, Origin, Page, Prepared, Reply, Standing};
use crate::worker::{Activities, HEARTBEAT_TIMEOUT};
use crate::{NewRun, limits};

/// The workflow type.
pub(crate) const TYPE: &str = "a2at.run";

/// One execution of a run.
#[workflow]
pub(crate) struct PsopRun {
    stage: Stage,
    /// The part of the transcript that earlier executions wrote.
    inherited: Handover,
    reader: Option<mpsc::Sender<Page>>,
}

enum Stage {
    New(NewRun),
    Begun(Box<Transcript>),
    Refused(String),
}

#[workflow_methods]
impl PsopRun {
    /// Takes the run over at once, since an answer may come before `run` is first polled.
    #[init]
    fn new(_context: &WorkflowContextView, input: Verbatim<Input>) -> Self {
        let Verbatim(Input { origin, reader }) = input;
        let (stage, inherited) = match origin {
            Origin::New(run) => (Stage::New(run), Handover::default()),
            Origin::Continued(inherited) => match inherited.open() {
                Ok(transcript) => (Stage::Begun(Box::new(transcript)), inherited),
                Err(error) => (Stage::Refused(error.to_string()), inherited),
            },
        };
        Self { stage, inherited, reader }
    }

    #[run(name = "a2at.run")]
    pub(crate) async fn run(context: &mut WorkflowContext<Self>) -> WorkflowResult<()> {
        begin(context).await;
        let driver = context.state(|run| match &run.stage {
            Stage::Begun(transcript) => Driver::new(context, transcript, &run.inherited),
            Stage::Refused(reason) => Err(reason.clone()),
            Stage::New(_) => unreachable!("`begin` has left this stage"),
        });
        match driver.map_err(failed)?.drive().await {
            End::Continued(handover) => {
                let input = Verbatim(Input::from(Origin::Continued(handover)));
                match context.continue_as_new(input, Default::default())? {}
            }
            End::Finished(result) if result.cancelled => Err(WorkflowTermination::cancelled()),
            End::Finished(result) => result.error.as_deref().map_or(Ok(()), |it| Err(failed(it))),
        }
    }

    #[update_validator(answer)]
    fn check_answer(
        &self,
        _context: &WorkflowContextView,
        reply: &Verbatim<Reply>,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let Stage::Begun(transcript) = &self.stage else {
            return Err(Refusal::NotOpen(reply.0.question).into());
        };
        Ok(transcript.scheduler().check(&Fact::Command(reply.0.clone().into()))?)
    }

    #[update]
    pub(crate) fn answer(
        &mut self,
        context: &mut SyncWorkflowContext<Self>,
        reply: Verbatim<Reply>,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let now = context.workflow_time().map(Moment::from).unwrap_or_default();
        Ok(self.begun_mut().apply(now, Fact::Command(reply.0.into()))?)
    }

    #[query]
    pub(crate) fn status(&self, _context: &WorkflowContextView) -> Standing {
        let (status, open_questions) = match &self.stage {
            Stage::New(_) => (RunStatus::Running, 0),
            Stage::Begun(run) => (run.scheduler().status(), run.scheduler().open_questions()),
            Stage::Refused(_) => (RunStatus::Failed, 0),
        };
        Standing { status, open_questions }
    }

    #[query]
    pub(crate) fn transcript(&self, _context: &WorkflowContextView, offset: usize) -> Page {
        self.page(offset, limits::PAGE_BYTES)
    }
}

impl PsopRun {
    fn page(&self, offset: usize, most: usize) -> Page {
        let rest = match &self.stage {
            Stage::New(_) => &[][..],
            Stage::Begun(transcript) => transcript.lines().get(offset..).unwrap_or_default(),
            Stage::Refused(reason) => return Page::Refused(reason.clone()),
        };
        // The page ends before a character that it would split.
        let chunk = rest[..rest.len().min(most)].utf8_chunks().next();
        let text = chunk.map(|chunk| chunk.valid()).unwrap_or_default();
        Page::Text { text: text.to_owned(), more: text.len() < rest.len() }
    }

    fn begun(&self) -> &Transcript {
        let Stage::Begun(transcript) = &self.stage else { unreachable!("{NOT_BEGUN}") };
        transcript
    }

    fn begun_mut(&mut self) -> &mut Transcript {
        let Stage::Begun(transcript) = &mut self.stage else { unreachable!("{NOT_BEGUN}") };
        transcript
    }
}

/// A replay ends by dropping the workflow, whether or not the run has finished.
impl Drop for PsopRun {
    fn drop(&mut self) {
        if let Some(reader) = &self.reader {
            drop(reader.send(self.page(0, usize::MAX)));
        }
    }
}

/// Has a worker plan a new run. Planning touches no agent, so Temporal may retry it.
async fn begin(context: &WorkflowContext<PsopRun>) {
    let new = context.state(|run| match &run.stage {
        Stage::New(run) => Some(run.clone()),
        _ => None,
    });
    let Some(run) = new else { return };
    let options = ActivityOptions::with_start_to_close_timeout(HEARTBEAT_TIMEOUT)
        // A cancellation is for the scheduler to take, once there is one.
        .cancellation_token(WorkflowCancellationToken::new())
        .build();
    let stage = match context.execute_activity(Activities::prepare, Verbatim(run), options).await {
        Ok(Verbatim(Prepared { plan, caps })) => {
            let caps = Json::encode(&caps).expect("names and numbers have a JSON form");
            Stage::Begun(Box::new(Transcript::start(plan, caps, now(context))))
        }
        Err(error) => Stage::Refused(flights::cause_of(&error)),
    };
    context.state_mut(|run| run.stage = stage);
}

fn now(context: &WorkflowContext<PsopRun>) -> Moment {
    context.workflow_time().map(Moment::from).unwrap_or_default()
}

fn failed(reason: impl Into<String>) -> WorkflowTermination {
    ApplicationFailure::non_retryable(reason.into()).into()
}

/// Ten years, which every duration in Temporal can hold.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
const NOT_BEGUN: &str = "only a run that has begun is driven or answered";
