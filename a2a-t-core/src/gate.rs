//! What a receiver checks before it looks at the meaning of a prompt.

use serde::{Deserialize, Serialize};

use crate::sections::is_blank;
use crate::{Code, Error, Kind, NegotiationContext, Performative, TemplateUri};

/// The receiver gate: length, template, presence of text and the negotiation's rules, in that
/// order. The first failure wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Gate {
    /// The most code points that a text may have.
    pub max_chars: usize,
}

impl Gate {
    /// The limit that peers apply unless configured otherwise.
    pub const DEFAULT_MAX_CHARS: usize = 16384;

    /// Checks a negotiation message that is expected to be a `performative`.
    pub fn check_negotiation(
        self,
        performative: Performative,
        template: &TemplateUri,
        text: &str,
        context: Option<&NegotiationContext>,
    ) -> Result<(), Error> {
        self.check_length(text)?;
        Kind::for_message(template, performative)?;
        check_present(text)?;
        context.ok_or_else(NegotiationContext::missing)?.check_rules()
    }

    /// Checks only the length of a text.
    pub(crate) fn check_length(self, text: &str) -> Result<(), Error> {
        self.limit(text.chars().count())
    }

    /// Counts UTF-16 units, which is never less than any peer counts.
    pub(crate) fn check_sendable(self, text: &str) -> Result<(), Error> {
        self.limit(text.encode_utf16().count())
    }

    fn limit(self, length: usize) -> Result<(), Error> {
        let max = self.max_chars;
        if length <= max {
            return Ok(());
        }
        let message = format!("the text has {length} characters and the limit is {max}");
        Err(Error::new(Code::InputTextTooLong, message)
            .with_fact("actual_length", length)
            .with_fact("max_chars", max))
    }
}

impl Default for Gate {
    fn default() -> Self {
        Self { max_chars: Self::DEFAULT_MAX_CHARS }
    }
}

pub(crate) fn check_present(text: &str) -> Result<(), Error> {
    if is_blank(text) { Err(Error::invalid_input("the text is blank")) } else { Ok(()) }
}
