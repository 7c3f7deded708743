//! A run's questions while a command attends it.

use std::collections::VecDeque;

use futures_util::future::{BoxFuture, OptionFuture};
use workflow_engine::{Answer, Event, EventKind, Question};

use super::prompt::Keyboard;
use crate::terminal::{note, plain};

/// The open questions, put to the person at the terminal one at a time.
pub(crate) struct Questions {
    keyboard: Option<Keyboard>,
    waiting: VecDeque<Question>,
    asking: Option<(Question, BoxFuture<'static, Option<Answer>>)>,
}

impl Questions {
    /// `open` are those that the run already has. Unless it `asks`, none is put to anyone.
    pub(crate) fn new(asks: bool, open: Vec<Question>) -> Self {
        Self { keyboard: asks.then(Keyboard::open), waiting: open.into(), asking: None }
    }

    /// Whether a person is there to answer.
    pub(crate) fn are_attended(&self) -> bool {
        self.keyboard.is_some()
    }

    /// Puts a question again, because its answer was refused.
    pub(crate) fn repeat(&mut self, question: Question, refusal: impl ToString) {
        note!("{}", plain(&refusal.to_string()));
        self.waiting.push_front(question);
    }

    pub(crate) fn observe(&mut self, event: &Event) {
        match &event.kind {
            EventKind::QuestionAsked { question } if self.keyboard.is_some() => {
                self.waiting.push_back(Question::clone(question));
            }
            EventKind::QuestionAnswered { question: id, .. }
            | EventKind::QuestionWithdrawn { question: id } => {
                self.waiting.retain(|question| question.id != *id);
                if self.asking.take_if(|(question, _)| question.id == *id).is_some() {
                    note!("\nQuestion {id} is no longer open.");
                }
            }
            _ => {}
        }
    }

    /// Returns whether a prompt is on the screen.
    pub(crate) fn ask_next(&mut self, can_park: bool) -> bool {
        if let (None, Some(keyboard)) = (&self.asking, &self.keyboard)
            && let Some(question) = self.waiting.pop_front()
        {
            let answer = Box::pin(keyboard.clone().ask(question.clone(), can_park));
            self.asking = Some((question, answer));
        }
        self.asking.is_some()
    }

    /// The question on the screen with its answer, or with none if the person has put it off.
    pub(crate) async fn answered(&mut self) -> Option<(Question, Option<Answer>)> {
        let answer = OptionFuture::from(self.asking.as_mut().map(|(_, answer)| answer)).await?;
        Some((self.asking.take()?.0, answer))
    }

    pub(crate) fn give_up(&mut self) {
        (self.keyboard, self.asking) = (None, None);
    }
}
