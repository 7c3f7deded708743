//! Finding the values in a rendered prompt.

use serde::{Deserialize, Serialize};

use super::Source;
use super::template::{Piece, owner};
use crate::sections::split;
use crate::{Language, Sections, Slots, Template, TemplateUri};

/// What a received prompt says. [`Template::missing`] tells what it lacks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// The template that its sender named.
    pub template: TemplateUri,
    /// The language of its headings, and so of the slot names.
    pub language: Language,
    /// The values that it provides, trimmed.
    pub slots: Slots,
}

impl Template<'_> {
    pub(super) fn extract(&self, received: &Sections) -> Slots {
        let (preamble, sections) = split(self.text());
        let mut found = self.match_prose(preamble, received.preamble()).unwrap_or_default();
        let mut owned = Vec::new();
        for section in sections {
            let Some(body) = received.body(section.heading) else { continue };
            match owner(section.body) {
                Some((_, name)) => owned.extend(self.slot(name).map(|_| (name, body))),
                None => found.extend(self.match_prose(section.body, body).unwrap_or_default()),
            }
        }
        // A section of its own is the surer source, so it comes last and wins.
        let filled = found.into_iter().chain(owned).filter(|(_, value)| !value.is_empty());
        filled.collect()
    }

    /// The values of placeholders inside a sentence, if the words around them are unchanged.
    /// Each value ends where the words after it first occur.
    fn match_prose<'t>(&self, pattern: &'t str, text: &'t str) -> Option<Vec<(&'t str, &'t str)>> {
        let pieces = self.pieces(pattern.trim());
        let [Piece::Literal(opening), rest @ ..] = pieces.as_slice() else { return None };
        let mut text = text.strip_prefix(opening)?;
        let mut values = Vec::new();
        for (index, pair) in rest.chunks(2).enumerate() {
            let [Piece::Slot(name), Piece::Literal(words)] = pair else { return None };
            let value;
            (value, text) = match (2 * (index + 1) == rest.len(), words.is_empty()) {
                (true, _) => (text.strip_suffix(words)?, ""),
                (false, false) => text.split_once(words)?,
                (false, true) => return None,
            };
            values.push((*name, value.trim()));
        }
        Some(values)
    }
}

impl Source {
    /// How many of its headings the prompt has. `None` if the prompt cannot have come from it.
    pub(super) fn likeness(&self, received: &Sections) -> Option<usize> {
        let sections = split(&self.text).1;
        let shared = sections.iter().filter(|section| received.contains(section.heading)).count();
        (shared > 0 || sections.is_empty()).then_some(shared)
    }
}
