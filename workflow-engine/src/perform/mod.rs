//! Does the [`Work`](crate::machine::Work) that the scheduler asks for, for every driver.
//!
//! Nothing here keeps a deadline or decides an outcome. Drop the work to stop it.

mod remote;

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use a2a_spec::CallContext;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use tokio::time::timeout;

pub(crate) use self::remote::{ALREADY_COMPLETED, FIRST_POLL};
use crate::machine::{AgentCall, AgentOperation, Callback, Report};
use crate::{CallbackError, ControlPoint, EngineClient, Failure};

/// Calls the control point. A panic is a failure like any other.
pub async fn callback(control: &dyn ControlPoint, callback: Callback) -> Report {
    let name = match &callback {
        Callback::Task(_) => "onTask",
        Callback::SelfTask(_) => "onSelfTask",
        Callback::Route(_) => "onRoute",
        Callback::Negotiation(_) => "onNegotiation",
    };
    let call = async {
        match callback {
            Callback::Task(it) => control.on_task(it).await.map(Report::Content),
            Callback::SelfTask(it) => control.on_self_task(it).await.map(Report::Result),
            Callback::Route(it) => control.on_route(it).await.map(Report::Decision),
            Callback::Negotiation(it) => control.on_negotiation(*it).await.map(Report::Reply),
        }
    };
    Report::Failed(match AssertUnwindSafe(call).catch_unwind().await {
        Ok(Ok(report)) => return report,
        Ok(Err(CallbackError::Ask(prompt))) => return Report::Ask(prompt),
        Ok(Err(CallbackError::Failed(failure))) => failure,
        Ok(Err(CallbackError::Missing)) => {
            Failure::broken_rule("no_handler", format_args!("the host has no {name} callback"))
        }
        Err(_) => Failure::execution(format_args!("the {name} callback panicked")),
    })
}

/// Talks to an agent, and yields what to report. `context` is the basis of each request's.
///
/// A driver that cannot hold a send open may drop it once an item has named the task, and report
/// a transient [`Report::Broke`]. The scheduler then asks for a wait.
pub fn agent_call(
    client: &EngineClient,
    call: AgentCall,
    context: CallContext,
) -> impl Stream<Item = Report> + Send + Unpin {
    // The protocol log takes its correlation fields from this span.
    let span = tracing::debug_span!(
        target: "PROTOCOL",
        "call",
        executionId = %call.origin.execution_id,
        logicalTaskId = %call.origin.task_id,
        attempt = call.origin.attempt,
        agent = %call.agent,
        contextId = %call.context_id,
        remoteTaskId = call.task_id.as_deref(),
        channel = "task",
    );
    let mut reports = remote::reports(client, call, context);
    stream::poll_fn(move |waker| span.in_scope(|| reports.poll_next_unpin(waker)))
}

/// A send that was given up before it named its task. If it ever does, the task is cancelled.
#[derive(Debug)]
pub struct Straggler(AgentCall);

impl Straggler {
    /// How long such a send is still listened to, and how long cancelling its task may take.
    pub const PATIENCE: Duration = Duration::from_secs(60);

    /// What `call` would become if it were given up; `None` unless it is a send.
    pub fn of(call: &AgentCall) -> Option<Self> {
        matches!(call.operation, AgentOperation::Send { .. }).then(|| {
            Self(AgentCall {
                agent: call.agent.clone(),
                context_id: call.context_id.clone(),
                task_id: None,
                operation: AgentOperation::Cancel,
                origin: call.origin.clone(),
            })
        })
    }

    /// Cancels the task that the send's first report names, unless it has ended.
    pub async fn cancel(self, first: Report, client: &EngineClient, context: CallContext) {
        if let Report::Item(item) = first
            && item.context_id() == Some(&self.0.context_id)
            && item.state().is_none_or(|state| !state.is_terminal())
            && let Some(id) = item.task_id()
        {
            let cancel = AgentCall { task_id: Some(id.clone()), ..self.0 };
            // No run is left to tell how it went.
            let _ = timeout(Self::PATIENCE, agent_call(client, cancel, context).count()).await;
        }
    }
}
