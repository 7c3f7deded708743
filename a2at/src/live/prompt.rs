//! Questions at a terminal.
//!
//! Lines are read in the terminal's ordinary mode, so a prompt can be dropped at any moment, as it
//! is when someone answers from the console, and Ctrl-C stays a signal.

use std::io::Write;
use std::sync::Arc;

use negotiation_t::Proposal;
use tokio::sync::{Mutex, mpsc};
use workflow_engine::{Answer, Question, Subject};
use workflow_host::{answer_in_words, how_to_answer};

use crate::report;
use crate::terminal::{note, one_line, plain};

#[derive(Clone)]
pub(super) struct Keyboard(Arc<Mutex<mpsc::UnboundedReceiver<String>>>);

impl Keyboard {
    pub(super) fn open() -> Self {
        let (typed, lines) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| typed.send(line))
        });
        Self(Arc::new(Mutex::new(lines)))
    }

    /// `None` when the person puts the question off, or the input ends.
    pub(super) async fn ask(self, question: Question, can_park: bool) -> Option<Answer> {
        // What was typed before the question appeared is no answer to it.
        while self.0.lock().await.try_recv().is_ok() {}
        note!("\n{}", report::question(&question));
        let later = if can_park { " Or `later`." } else { "" };
        note!("{}{later}", how_to_answer(&question).lines().last().unwrap_or_default());
        loop {
            let words = self.filled("Answer").await?;
            let answer = match &question.subject {
                _ if can_park && words.eq_ignore_ascii_case("later") => return None,
                Subject::Negotiation(request) if words.eq_ignore_ascii_case("accept") => {
                    self.accept(&request.proposal).await?
                }
                _ => answer_in_words(&question, &words).map_err(Into::into),
            };
            match answer {
                Ok(answer) => return Some(answer),
                Err(error) => note!("{}", plain(&error.to_string())),
            }
        }
    }

    /// Asks for each value that the proposal needs.
    async fn accept(&self, proposal: &Proposal) -> Option<anyhow::Result<Answer>> {
        let (form, mut values) = (proposal.form(), Vec::new());
        for field in &form.fields {
            let label = one_line(&field.name);
            let value = if form.all_required {
                self.filled(&label).await?
            } else {
                self.line(&label).await?
            };
            values.push((&field.name, value));
        }
        Some(
            proposal
                .accept(values)
                .map(|reply| Answer::Negotiation(reply.into()))
                .map_err(Into::into),
        )
    }

    async fn filled(&self, label: &str) -> Option<String> {
        loop {
            let line = self.line(label).await?;
            if !line.is_empty() {
                return Some(line);
            }
        }
    }

    async fn line(&self, label: &str) -> Option<String> {
        write!(std::io::stderr(), "{label}: ").ok()?;
        Some(self.0.lock().await.recv().await?.trim().to_owned())
    }
}
