//! What passes through Temporal. None of it holds a secret.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::Duration;

use a2a_spec::Text;
use serde::{Deserialize, Serialize};
use workflow_engine::machine::Plan;
use workflow_engine::psop::CheckedWorkflow;
use workflow_engine::{Answer, Command, RunStatus};

use crate::workflow::Handover;

/// A run to [start](crate::Temporal::start).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NewRun {
    /// The run's id, which is also its workflow id in Temporal.
    pub id: Text,
    /// What to run.
    pub workflow: CheckedWorkflow,
    /// What the run is for. Callbacks get it unchanged.
    pub intent: Text,
    /// The language that callbacks get, in place of the engine's default.
    pub language: Option<Text>,
    /// The time that a task may take, in place of the worker's.
    pub task_timeout: Option<Duration>,
    /// How many proposals are answered per task, in place of the worker's.
    pub max_negotiation_exchanges: Option<u32>,
}

impl NewRun {
    /// A run of `workflow` with the limits of the worker that takes it up.
    pub fn new(id: impl Into<Text>, workflow: CheckedWorkflow) -> Self {
        Self {
            id: id.into(),
            workflow,
            intent: Text::default(),
            language: None,
            task_timeout: None,
            max_negotiation_exchanges: None,
        }
    }
}

/// The input of one execution.
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Input {
    pub(crate) origin: Origin,
    /// Set where the execution is replayed only to be read.
    #[serde(skip)]
    pub(crate) reader: Option<mpsc::Sender<Page>>,
}

impl From<Origin> for Input {
    fn from(origin: Origin) -> Self {
        Self { origin, reader: None }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Origin {
    New(NewRun),
    Continued(Handover),
}

/// What a worker makes of a [`NewRun`].
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Prepared {
    pub(crate) plan: Plan,
    pub(crate) caps: Caps,
}

/// How many tasks each agent that has a cap takes at a time.
pub(crate) type Caps = BTreeMap<Text, usize>;

/// The input of an activity.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Timed<W> {
    pub(crate) work: W,
    /// Counted from when a worker starts on it.
    pub(crate) time_left: Duration,
    /// The bytes of history that are kept free for the result.
    pub(crate) room: usize,
    /// How often to show that the worker lives.
    pub(crate) heartbeat: Duration,
}

/// The input of the `answer` update.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub(crate) question: u32,
    pub(crate) answer: Answer,
}

impl From<Reply> for Command {
    fn from(Reply { question, answer }: Reply) -> Self {
        Self::Answer { question, answer }
    }
}

/// The result of the `status` query.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Standing {
    pub(crate) status: RunStatus,
    pub(crate) open_questions: usize,
}

/// The result of the `transcript` query.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Page {
    /// The text from the offset that was asked for. With `more`, it may end inside a line.
    Text { text: String, more: bool },
    /// The run never began, and why.
    Refused(String),
}
