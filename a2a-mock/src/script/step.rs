//! The things that a mock agent can do.

use std::time::Duration;

use a2a_files::{Period, Problem};
use a2a_spec::{Artifact, ContextId, Json, Text};
use negotiation_t::{Extension, Language, Negotiation, Propose, Terms};
use schemars::JsonSchema;
use serde::Deserialize;

/// One action of a mock agent. After the last, the task completes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub enum Step {
    /// Reports `WORKING` with this text.
    Progress(Text),
    /// Does nothing for a while.
    Delay(Period),
    /// Does nothing until the gate of this name is released, or the task is canceled.
    Hold(Text),
    /// Adds an artifact with this text.
    Artifact(Text),
    /// Adds an artifact with this data.
    Data(Json),
    /// Adds an artifact that is written out as in A2A. Its id may be left out.
    Emit(Box<Artifact>),
    /// Streams one artifact in pieces.
    Chunks(Chunks),
    /// Adds an artifact with the parts of the message.
    Echo,
    /// Waits in `INPUT_REQUIRED` with this question, and goes on after the next message.
    Ask(Text),
    /// Waits in `AUTH_REQUIRED` with this text, and goes on after the next message.
    RequireAuth(Text),
    /// Makes a Negotiation-T proposal in `INPUT_REQUIRED`, and goes on if it is accepted. If it is
    /// rejected, so is the task, unless the next step is another proposal.
    Propose(Propose),
    /// Like `propose`, but in a bare message, before there is a task.
    ProposeWithoutTask(Propose),
    /// Completes the task with this text.
    Complete(Text),
    /// Fails the task with this text.
    Fail(Text),
    /// Rejects the task with this text.
    Reject(Text),
    /// Answers with a message, and without a task unless an earlier step has made one.
    Reply(Text),
    /// Ends as an agent with a bug does.
    Crash,
}

macro_rules! steps_with_text {
    ($($name:ident $step:ident,)*) => {
        impl Step {$(
            #[doc = concat!("See [`Step::", stringify!($step), "`].")]
            pub fn $name(text: impl Into<Text>) -> Self {
                Self::$step(text.into())
            }
        )*}
    };
}

steps_with_text! {
    progress Progress,
    hold Hold,
    artifact Artifact,
    ask Ask,
    require_auth RequireAuth,
    complete Complete,
    fail Fail,
    reject Reject,
    reply Reply,
}

impl Step {
    /// See [`Step::Delay`].
    pub fn delay(duration: Duration) -> Self {
        Self::Delay(duration.into())
    }

    /// See [`Step::Data`].
    pub fn data(data: Json) -> Self {
        Self::Data(data)
    }

    /// Streams `texts` as one artifact, without pauses.
    pub fn chunks(texts: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        Self::Chunks(Chunks {
            texts: texts.into_iter().map(Into::into).collect(),
            ..Chunks::default()
        })
    }

    /// See [`Step::Echo`].
    pub fn echo() -> Self {
        Self::Echo
    }

    /// See [`Step::Propose`].
    pub fn propose(proposal: Propose) -> Self {
        Self::Propose(proposal)
    }

    /// See [`Step::Crash`].
    pub fn crash() -> Self {
        Self::Crash
    }

    pub(crate) fn proposal(&self) -> Option<&Propose> {
        match self {
            Self::Propose(proposal) | Self::ProposeWithoutTask(proposal) => Some(proposal),
            _ => None,
        }
    }

    /// Whether it is meant for a message that has no task yet.
    pub(crate) fn avoids_a_task(&self) -> bool {
        matches!(self, Self::Reply(_) | Self::ProposeWithoutTask(_))
    }

    fn is_final(&self) -> bool {
        use Step::{Complete, Crash, Fail, Reject, Reply};
        matches!(self, Complete(_) | Fail(_) | Reject(_) | Reply(_) | Crash)
    }
}

/// An artifact in pieces.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Chunks {
    /// The text of each piece.
    pub texts: Vec<Text>,
    /// How often they are all sent. Once by default.
    pub repeat: usize,
    /// The pause between two pieces.
    pub every: Option<Period>,
}

impl Default for Chunks {
    fn default() -> Self {
        Self { texts: Vec::new(), repeat: 1, every: None }
    }
}

/// What is wrong with a list of steps, each with the position of the step.
pub(super) fn problems(
    steps: &[Step],
    language: Language,
) -> impl Iterator<Item = (usize, Problem)> {
    let may_precede_task =
        |step: &Step| matches!(step, Step::Delay(_) | Step::Hold(_) | Step::ProposeWithoutTask(_));
    let task_from = steps.iter().position(|step| !may_precede_task(step)).unwrap_or(usize::MAX);
    steps.iter().enumerate().filter_map(move |(at, step)| {
        let (code, message) = match step {
            _ if steps[..at].last().is_some_and(Step::is_final) => {
                ("unreachable_step", "the step before this one ends the task".into())
            }
            Step::ProposeWithoutTask(_) if at > task_from => {
                ("task_exists", "an earlier step has made a task; use `propose`".into())
            }
            Step::Chunks(chunks) if chunks.texts.is_empty() || chunks.repeat == 0 => {
                ("empty_artifact", "there is no chunk to send".into())
            }
            Step::Emit(artifact) if artifact.parts.is_empty() => {
                ("empty_artifact", "the artifact has no parts".into())
            }
            _ => ("invalid_proposal", rehearse(step.proposal()?, language).err()?),
        };
        Some((at, Problem::new(code, message)))
    })
}

fn rehearse(proposal: &Propose, language: Language) -> Result<(), String> {
    let (activated, terms) =
        ([Extension::Negotiation.uri().into()], Terms { language, ..Terms::default() });
    Negotiation::new(&activated, ContextId::random(), None, terms)
        .and_then(|mut negotiation| negotiation.propose(proposal))
        .map(drop)
        .map_err(|error| error.to_string())
}
