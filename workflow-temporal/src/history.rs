//! Reads a run's transcript by replaying its history in this process.
//!
//! A query returns one page, and a worker replays a run that it does not hold for each query. So
//! reading a whole run by queries would cost the square of its size.

use std::sync::mpsc;

use temporalio_common::protos::temporal::api::enums::v1::EventType;
use temporalio_common::protos::temporal::api::history::v1::{History, HistoryEvent};
use temporalio_sdk::WorkflowContextView;
use temporalio_sdk::workflow_interceptors::{
    InitializeWorkflowInput, InitializeWorkflowOutput, WorkflowInterceptor,
    WorkflowInterceptorConstructor, WorkflowNext,
};
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

use crate::Error;
use crate::verbatim::Verbatim;
use crate::wire::{Input, Page};
use crate::workflow::PsopRun;

/// The transcript as far as workers have taken the run, on one page.
pub(crate) async fn transcript(mut events: Vec<HistoryEvent>) -> Result<Page, Error> {
    events.truncate(settled_length(&events));
    if events.is_empty() {
        return Ok(Page::Text { text: String::new(), more: false });
    }
    // The SDK's replayer is not `Send`, so it gets a thread of its own.
    let runtime = tokio::runtime::Handle::current();
    let replay = tokio::task::spawn_blocking(move || runtime.block_on(replay(events)));
    replay.await.map_err(Error::service)?
}

/// Up to the commands of the last completed workflow task. The facts that follow from later events
/// get their times only when a worker takes those.
fn settled_length(events: &[HistoryEvent]) -> usize {
    let is_completion = |it: &HistoryEvent| it.event_type() == EventType::WorkflowTaskCompleted;
    // An activity that has not started is cancelled among the commands.
    let is_command = |it: &&HistoryEvent| {
        it.is_command_event() || it.event_type() == EventType::ActivityTaskCanceled
    };
    let Some(last) = events.iter().rposition(is_completion) else { return 0 };
    last + 1 + events[last + 1..].iter().take_while(is_command).count()
}

async fn replay(events: Vec<HistoryEvent>) -> Result<Page, Error> {
    let (reader, transcript) = mpsc::channel();
    let options = WorkflowReplayerOptions::new()
        .register_workflow::<PsopRun>()
        .map_err(Error::service)?
        .workflow_interceptor(WorkflowInterceptorConstructor::new(move |_| Tap(reader.clone())))
        .build();
    let replayer = WorkflowReplayer::new(options).map_err(Error::service)?;
    replayer.replay_workflow(History { events }.into()).await.map_err(|error| {
        Error::service(format_args!("another release may have written the run: {error}"))
    })?;
    transcript.try_recv().map_err(|_| Error::service("the replay left no transcript"))
}

/// Tells the replayed workflow where to leave its transcript.
struct Tap(mpsc::Sender<Page>);

impl WorkflowInterceptor for Tap {
    fn initialize_workflow(
        &self,
        _context: WorkflowContextView,
        mut input: InitializeWorkflowInput,
        next: WorkflowNext<'_, InitializeWorkflowInput, InitializeWorkflowOutput>,
    ) -> InitializeWorkflowOutput {
        if let Some(Verbatim(input)) = input.input_mut::<Verbatim<Input>>() {
            input.reader = Some(self.0.clone());
        }
        next.run(input)
    }
}
