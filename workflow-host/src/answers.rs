//! Answers to a run's questions, in a person's words.

use std::fmt::Write;

use a2a_spec::Json;
use indexmap::IndexMap;
use negotiation_t::{Form, Proposal};
use workflow_engine::{
    Answer, Failure, MessageContent, NegotiationReply, Question, RouteDecision, Subject, TaskResult,
};

/// Reads `words` as the answer to `question`. [`how_to_answer`] lists what may be said.
///
/// The first word decides, in English or Chinese, and the rest is a reason or content. Nothing is
/// guessed: a reply that opens with another word is refused.
pub fn answer_in_words(question: &Question, words: &str) -> Result<Answer, UnclearAnswer> {
    let words = words.trim();
    let (first, rest) = words.split_once(is_break).unwrap_or((words, ""));
    let rest = rest.trim_start_matches(is_break);
    let verb = Verb::of(first.trim_end_matches(['.', '!', '！']));
    answer_by_verb(question, verb.ok_or_else(|| unclear(question))?, rest)
}

/// `rest` is the reason or the content that goes with `verb`.
pub(crate) fn answer_by_verb(
    question: &Question,
    verb: Verb,
    rest: &str,
) -> Result<Answer, UnclearAnswer> {
    let reason = |otherwise| if rest.is_empty() { otherwise } else { rest };
    Ok(match (&question.subject, verb) {
        (_, Verb::Fail) => Answer::Fail(Failure::new(FAILED, reason("a person failed it"))),
        (Subject::Route(_), Verb::Yes) => {
            Answer::Route(RouteDecision::allow(reason("a person allowed it")))
        }
        (Subject::Route(_), Verb::No) => {
            Answer::Route(RouteDecision::deny(reason("a person denied it")))
        }
        (Subject::Negotiation(request), Verb::Yes | Verb::No | Verb::Abort) => {
            let proposal = &request.proposal;
            let reply = match verb {
                Verb::Yes => proposal.reply(&acceptance(proposal, rest)),
                Verb::No => proposal.reject(reason("A person rejected it.")),
                _ => proposal.abort(reason("A person ended the negotiation.")),
            };
            let reply = reply.map_err(|error| UnclearAnswer(error.to_string()))?;
            Answer::Negotiation(NegotiationReply::from(reply))
        }
        (Subject::Task(_), Verb::Send) if !rest.is_empty() => {
            Answer::Content(MessageContent::text(rest))
        }
        (Subject::SelfTask(_) | Subject::InDoubt(_), Verb::Done) => {
            let output = || Json::from_text(rest).unwrap_or_else(|_| Json::string(rest));
            Answer::Result(TaskResult::success((!rest.is_empty()).then(output)))
        }
        (Subject::InDoubt(_), Verb::Resend) => Answer::Resend,
        (Subject::InDoubt(_), Verb::Look) => Answer::LookAgain,
        _ => return Err(unclear(question)),
    })
}

/// The lines to show under a question's prompt: what a proposal says, and what may be answered.
///
/// They hold an agent's text, which must be shown as text.
pub fn how_to_answer(question: &Question) -> String {
    match &question.subject {
        Subject::Negotiation(request) => describe(&request.proposal.form()) + choices(question),
        _ => choices(question).into(),
    }
}

/// Words that do not answer the question. The text says what would.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UnclearAnswer(String);

fn unclear(question: &Question) -> UnclearAnswer {
    UnclearAnswer(format!("the answer is unclear. {}", choices(question)))
}

fn choices(question: &Question) -> &'static str {
    match question.subject {
        Subject::Route(_) => "Answer `yes [REASON]`, `no [REASON]` or `fail [REASON]`.",
        Subject::Negotiation(_) => {
            "Answer `accept [NAME=VALUE; ...]`, `reject [REASON]`, `abort [REASON]` or `fail [REASON]`."
        }
        Subject::Task(_) => "Answer `send TEXT` or `fail [REASON]`.",
        Subject::SelfTask(_) => "Answer `done [OUTPUT]` or `fail [REASON]`.",
        Subject::InDoubt(_) => {
            "Answer `look` to search the agent again, `resend` if it did not act, \
             `done [OUTPUT]` if it did, or `fail [REASON]`."
        }
    }
}

fn describe(form: &Form) -> String {
    let mut lines = format!("{}\n", form.summary.trim());
    let items = form.statements.iter().map(|item| ("-", item));
    for (mark, item) in items.chain(form.fields.iter().map(|item| ("?", item))) {
        let _ = writeln!(lines, "{mark} {item}");
    }
    form.question.iter().fold(lines, |lines, question| format!("{lines}{question}\n"))
}

/// Each line or `;`-separated piece that starts with a field's name gives that field's value.
fn acceptance(proposal: &Proposal, words: &str) -> negotiation_t::Answer {
    let fields = proposal.form().fields;
    let (mut values, mut text) = (IndexMap::<String, String>::new(), String::new());
    for piece in words.split_inclusive(SEPARATORS) {
        let named = piece.split_once(['=', ':', '：']).and_then(|(name, value)| {
            let field = fields.iter().find(|field| a2a_files::same_word(&field.name, name))?;
            Some((field.name.clone(), value.to_owned()))
        });
        match named {
            Some(value) => values.extend([value]),
            // A value may itself hold a separator.
            None => values.last_mut().map_or(&mut text, |(_, value)| value).push_str(piece),
        }
    }
    let tidy = |text: &str| text.trim().trim_end_matches(SEPARATORS).trim_end().to_owned();
    values.values_mut().for_each(|value| *value = tidy(value));
    negotiation_t::Answer::Accept {
        values,
        text: Some(tidy(&text)).filter(|text| !text.is_empty()),
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Verb {
    Yes,
    No,
    Abort,
    Fail,
    Send,
    Done,
    Resend,
    Look,
}

impl Verb {
    fn of(word: &str) -> Option<Self> {
        Some(match word.to_lowercase().as_str() {
            "yes" | "y" | "allow" | "accept" | "approve" | "是" | "同意" | "允许" | "接受" => {
                Self::Yes
            }
            "no" | "n" | "deny" | "reject" | "否" | "不同意" | "拒绝" => Self::No,
            "abort" | "中止" => Self::Abort,
            "fail" | "失败" => Self::Fail,
            "send" | "发送" => Self::Send,
            "done" | "完成" => Self::Done,
            "resend" | "重发" => Self::Resend,
            "look" | "重查" => Self::Look,
            _ => return None,
        })
    }
}

fn is_break(c: char) -> bool {
    c.is_whitespace() || ",:，：。".contains(c)
}

const SEPARATORS: [char; 3] = ['\n', ';', '；'];
const FAILED: &str = "person.failed";
