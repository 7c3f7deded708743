//! Gathers what an agent says into the result of one activity.

use std::pin::pin;
use std::time::Duration;

use a2a_spec::{CallContext, Delivery, StreamResponse, TaskState};
use futures::StreamExt;
use futures::future::OptionFuture;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use workflow_engine::machine::{AgentCall, CallError, Report};
use workflow_engine::perform::{self, Straggler};
use workflow_engine::{EngineClient, Failure};

use crate::limits::{self, PAYLOAD_BYTES};

/// Sends a message, and lets go of the response soon after it has named a task that is at work.
///
/// The task's id is then in the history, where a wait on any worker finds it.
pub(super) async fn send(
    client: &EngineClient,
    call: AgentCall,
    interruption: impl Future<Output = Report>,
) -> Vec<Report> {
    let straggler = Straggler::of(&call).filter(|_| call.task_id.is_none());
    let mut response = spawn_call(client, call);
    let (mut batch, mut interruption) = (Batch::default(), pin!(interruption));
    let (mut linger, mut is_at_work) = (None, false);
    let last = loop {
        tokio::select! {
            biased;
            report = &mut interruption => break report,
            report = response.recv() => match report {
                Some(Report::Item(item)) => {
                    if !matches!(*item, StreamResponse::Message(_)) {
                        is_at_work = item.state().map_or(is_at_work || linger.is_none(), TaskState::is_active);
                        linger.get_or_insert_with(|| Box::pin(sleep(LINGER)));
                    }
                    if let Err(too_large) = batch.add(Report::Item(item)) {
                        return batch.end(too_large.map_or_else(let_go, Report::Failed));
                    }
                }
                Some(report) => return batch.end(report),
                None => return batch.end(Report::Lost),
            },
            Some(()) = OptionFuture::from(linger.as_mut()), if is_at_work => break let_go(),
        }
    };
    if let (Report::Expired, Some(straggler), true) = (&last, straggler, batch.reports.is_empty()) {
        let client = client.clone();
        tokio::spawn(async move {
            if let Ok(Some(first)) = timeout(Straggler::PATIENCE, response.recv()).await {
                straggler.cancel(first, &client, CallContext::new()).await;
            }
        });
    }
    batch.end(last)
}

/// Waits for a task, looks for it or cancels it.
pub(super) async fn repeatable(
    client: &EngineClient,
    call: AgentCall,
    interruption: impl Future<Output = Report>,
) -> Vec<Report> {
    let mut interruption = pin!(interruption);
    // When the updates outgrow a payload, the task is read anew: its snapshot sums them up.
    loop {
        let mut reports = perform::agent_call(client, call.clone(), CallContext::new());
        let mut batch = Batch::default();
        loop {
            let report = tokio::select! {
                biased;
                report = &mut interruption => return batch.end(report),
                report = reports.next() => report,
            };
            let Some(report) = report else { return batch.reports };
            match batch.add(report) {
                Ok(()) => {}
                Err(Some(too_large)) => return vec![Report::Failed(too_large)],
                Err(None) => break,
            }
        }
    }
}

/// Makes the call on a task of its own, which ends when the receiver is dropped.
fn spawn_call(client: &EngineClient, call: AgentCall) -> mpsc::Receiver<Report> {
    let (client, (sender, receiver)) = (client.clone(), mpsc::channel(16));
    tokio::spawn(async move {
        let reports = perform::agent_call(&client, call, CallContext::new());
        let mut reports = pin!(reports.take_until(sender.closed()));
        while let Some(report) = reports.next().await
            && sender.send(report).await.is_ok()
        {}
    });
    receiver
}

/// To the scheduler, a response that was let go is one that broke off: it waits for the task.
fn let_go() -> Report {
    Report::Broke(CallError {
        failure: Failure::execution("the response was left for a wait"),
        delivery: Delivery::Unknown,
        transient: true,
        retry_after: None,
    })
}

/// Reports that fit one payload.
#[derive(Default)]
struct Batch {
    reports: Vec<Report>,
    bytes: usize,
}

impl Batch {
    /// Fails with `None` if the report would fit a batch of its own.
    fn add(&mut self, report: Report) -> Result<(), Option<Failure>> {
        let bytes = self.bytes + limits::check_size("the agent's response", &report)?;
        if bytes > PAYLOAD_BYTES {
            return Err(None);
        }
        self.bytes = bytes + ",".len();
        self.reports.push(report);
        Ok(())
    }

    /// The last report may use the room between our bound and Temporal's.
    fn end(mut self, last: Report) -> Vec<Report> {
        self.reports.push(last);
        self.reports
    }
}

/// A task that ends this soon needs no second activity.
const LINGER: Duration = Duration::from_millis(250);
