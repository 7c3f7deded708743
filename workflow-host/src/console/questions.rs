//! The questions that wait for people, and their decisions.

use axum::extract::rejection::{JsonRejection, PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use http::StatusCode;
use indexmap::IndexMap;
use negotiation_t::Form;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use workflow_engine::journal::{JournalError, RunFilter, RunSummary, StoredRun};
use workflow_engine::{Answer, Command, Question, Refusal, Subject};

use super::guard::Visitor;
use super::{ApiError, Shared, runs};
use crate::answers::{Verb, answer_by_verb};

/// An open question, with all that is needed to ask it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Inquiry {
    /// The run that asks.
    pub run: RunSummary,
    /// What it asks.
    pub question: Question,
    /// For a proposal, its statements and the fields to fill in.
    pub form: Option<Form>,
    /// What may be decided.
    pub choices: &'static [Choice],
}

impl Inquiry {
    pub(super) fn all_of(run: &StoredRun) -> Vec<Self> {
        Vec::from_iter(run.questions().into_iter().map(|question| Self {
            run: run.summary().clone(),
            form: match &question.subject {
                Subject::Negotiation(request) => Some(request.proposal.form()),
                _ => None,
            },
            choices: Choice::fitting(&question.subject),
            question,
        }))
    }
}

/// A person's decision on a question.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// One of the question's choices.
    pub choice: Choice,
    /// The reason; with `send` the message, and with `done` the output, as JSON or text.
    #[serde(default)]
    pub text: String,
    /// With `accept`, a value for each field of the form, by its name.
    #[serde(default)]
    pub values: IndexMap<String, String>,
}

impl Decision {
    fn answer(self, question: &Question) -> Result<Answer, ApiError> {
        let fitting = Choice::fitting(&question.subject);
        if !fitting.contains(&self.choice) {
            let fitting = serde_json::to_string(fitting).unwrap_or_default();
            return Err(ApiError::bad_request(format!("this question takes one of {fitting}")));
        }
        let text = self.text.trim();
        match (&question.subject, self.choice) {
            (Subject::Negotiation(request), Choice::Accept) => {
                let text = (!text.is_empty()).then(|| text.to_owned());
                let acceptance = negotiation_t::Answer::Accept { values: self.values, text };
                let reply = request.proposal.reply(&acceptance).map_err(ApiError::bad_request)?;
                Ok(Answer::Negotiation(reply.into()))
            }
            (_, Choice::Send) if text.is_empty() => {
                Err(ApiError::bad_request("there is no text to send"))
            }
            _ => answer_by_verb(question, self.choice.verb(), text).map_err(ApiError::bad_request),
        }
    }
}

/// What a person can decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    /// Follow the edge.
    Allow,
    /// Do not follow it.
    Deny,
    /// Agree to the proposal.
    Accept,
    /// Decline it. The agent may propose again.
    Reject,
    /// End the negotiation, which fails the task.
    Abort,
    /// Send the text to the agent.
    Send,
    /// The task has succeeded.
    Done,
    /// Look for the message at the agent once more.
    Look,
    /// The agent did not act on the message: send it again.
    Resend,
    /// Fail the task or the routing.
    Fail,
}

impl Choice {
    fn fitting(subject: &Subject) -> &'static [Self] {
        match subject {
            Subject::Route(_) => &[Self::Allow, Self::Deny, Self::Fail],
            Subject::Negotiation(_) => &[Self::Accept, Self::Reject, Self::Abort, Self::Fail],
            Subject::Task(_) => &[Self::Send, Self::Fail],
            Subject::SelfTask(_) => &[Self::Done, Self::Fail],
            Subject::InDoubt(_) => &[Self::Look, Self::Done, Self::Resend, Self::Fail],
        }
    }

    fn verb(self) -> Verb {
        match self {
            Self::Allow | Self::Accept => Verb::Yes,
            Self::Deny | Self::Reject => Verb::No,
            Self::Abort => Verb::Abort,
            Self::Send => Verb::Send,
            Self::Done => Verb::Done,
            Self::Look => Verb::Look,
            Self::Resend => Verb::Resend,
            Self::Fail => Verb::Fail,
        }
    }
}

pub(super) async fn list(
    visitor: Extension<Visitor>,
    filter: Result<Query<RunFilter>, QueryRejection>,
) -> Result<Json<Vec<Inquiry>>, ApiError> {
    let filter = RunFilter { with_questions: true, ..filter?.0 };
    let mut inquiries = Vec::new();
    for run in visitor.runs.list(&filter).await? {
        match visitor.runs.read(&run.id).await {
            Ok(run) => inquiries.extend(Inquiry::all_of(&run)),
            // One damaged run must not keep people from answering the others.
            Err(error @ (JournalError::NotFound(_) | JournalError::Corrupt(_))) => {
                tracing::warn!(run = ?run.id, %error, "cannot read the run's questions");
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(Json(inquiries))
}

pub(super) async fn decide(
    State(console): Shared,
    visitor: Extension<Visitor>,
    path: Result<Path<(String, u32)>, PathRejection>,
    decision: Result<Json<Decision>, JsonRejection>,
) -> Result<StatusCode, ApiError> {
    let (Path((id, number)), Json(decision)) = (path?, decision?);
    let run = visitor.runs.read(&id).await?;
    let question = run.questions().into_iter().find(|question| question.id == number);
    let answer = decision.answer(&question.ok_or(Refusal::NotOpen(number))?)?;
    runs::submit(&console, run.summary(), Command::Answer { question: number, answer }).await
}
