//! `a2at answer`.

use a2a_spec::Json;
use anyhow::{Context, anyhow, bail};
use workflow_engine::{
    Answer, Command, MessageContent, Question, RouteDecision, Subject, TaskResult,
};

use super::resume::Continuation;
use crate::exit::{Failure, Outcome};
use crate::report;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten, next_help_heading = "The answer")]
    reply: Reply,
    #[command(flatten, next_help_heading = "Options")]
    stored: Continuation,
    #[cfg(feature = "temporal")]
    #[command(flatten)]
    temporal: crate::temporal::TemporalOptions,
}

pub(crate) async fn run(args: Args) -> Outcome {
    #[cfg(feature = "temporal")]
    if let Some(remote) = args.temporal.connect().await? {
        let run = remote.read(&args.stored.run).await?;
        let answer = args.answer(&run.questions())?;
        return args.stored.on_temporal(&remote)?.answer(run, answer).await;
    }
    let (runs, stored) = args.stored.read().await?;
    let answer = args.answer(&stored.questions())?;
    let command = answer.map(|(question, answer)| Command::Answer { question, answer });
    args.stored.go_on(&runs, &stored, command).await
}

impl Args {
    /// The question's id with its answer; `None` if the person is to be asked at the terminal.
    fn answer(&self, open: &[Question]) -> Result<Option<(u32, Answer)>, Failure> {
        let at_terminal =
            self.reply.choice.is_none() && self.stored.live.asks() && !open.is_empty();
        (!at_terminal).then(|| self.reply.to_one_of(open)).transpose().map_err(Failure::bad_input)
    }
}

#[derive(Debug, clap::Args)]
struct Reply {
    /// The question's number. Needed when several are open.
    #[arg(long, value_name = "N")]
    question: Option<u32>,
    #[command(flatten)]
    choice: Option<Choice>,
    /// A value that the proposal asks for. Repeatable.
    #[arg(long, value_name = "NAME=VALUE", requires = "accept", value_parser = name_and_value)]
    set: Vec<(String, String)>,
    /// An output of the task. Repeatable.
    #[arg(long, value_name = "JSON", requires = "done")]
    output: Vec<Json>,
    /// Why. It is stored with the decision, and an agent that proposed is told.
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(Debug, clap::Args)]
#[group(multiple = false)]
struct Choice {
    /// Takes the edge.
    #[arg(long)]
    allow: bool,
    /// Does not take the edge.
    #[arg(long)]
    deny: bool,
    /// Accepts the proposal.
    #[arg(long)]
    accept: bool,
    /// Rejects the proposal. The agent may make another.
    #[arg(long)]
    reject: bool,
    /// Ends the negotiation, which fails the task.
    #[arg(long)]
    abort: bool,
    /// Sends this text as the task's message.
    #[arg(long)]
    text: Option<String>,
    /// Counts the task as done.
    #[arg(long)]
    done: bool,
    /// Looks at the agent once more for a send that is in doubt.
    #[arg(long)]
    look_again: bool,
    /// Sends it again, although the agent may have acted on it.
    #[arg(long)]
    resend: bool,
    /// Fails the task or the decision.
    #[arg(long)]
    fail: bool,
}

impl Reply {
    fn to_one_of(&self, open: &[Question]) -> anyhow::Result<(u32, Answer)> {
        let listed = || Vec::from_iter(open.iter().map(report::question)).join("\n");
        let question = match (self.question, open) {
            (_, []) => bail!("the run has no open question"),
            (None, [only]) => only,
            (None, _) => bail!("several questions are open; choose with --question\n{}", listed()),
            (Some(id), _) => (open.iter().find(|question| question.id == id))
                .with_context(|| format!("question {id} is not open; these are:\n{}", listed()))?,
        };
        let answer = self.answer(&question.subject)?.ok_or_else(|| {
            anyhow!(
                "answer with {}\n{}",
                report::answer_options(question),
                report::question(question)
            )
        })?;
        Ok((question.id, answer))
    }

    /// `None` unless the choice is one that the subject offers.
    fn answer(&self, subject: &Subject) -> anyhow::Result<Option<Answer>> {
        let Some(choice) = &self.choice else { return Ok(None) };
        let reason = self.reason.clone().unwrap_or_else(|| "decided by an operator".into());
        Ok(Some(match (subject, choice) {
            (_, Choice { fail: true, .. }) => {
                Answer::Fail(workflow_engine::Failure::execution(reason))
            }
            (Subject::Route(_), Choice { allow, deny, .. }) if *allow || *deny => {
                Answer::Route(RouteDecision { allowed: *allow, reason: reason.into() })
            }
            (Subject::Task(_), Choice { text: Some(text), .. }) => {
                Answer::Content(MessageContent::text(text))
            }
            (Subject::SelfTask(_) | Subject::InDoubt(_), Choice { done: true, .. }) => {
                Answer::Result(TaskResult::success(self.output.clone()))
            }
            (Subject::InDoubt(_), Choice { look_again: true, .. }) => Answer::LookAgain,
            (Subject::InDoubt(_), Choice { resend: true, .. }) => Answer::Resend,
            (Subject::Negotiation(request), _) => {
                let answer = match choice {
                    Choice { accept: true, .. } => negotiation_t::Answer::Accept {
                        values: self.set.iter().cloned().collect(),
                        text: self.reason.clone(),
                    },
                    Choice { reject: true, .. } => negotiation_t::Answer::Reject { reason },
                    Choice { abort: true, .. } => negotiation_t::Answer::Abort { reason },
                    _ => return Ok(None),
                };
                Answer::Negotiation(request.proposal.reply(&answer)?.into())
            }
            _ => return Ok(None),
        }))
    }
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}
