//! Filling a template with values.

use super::Source;
use crate::sections::{apparent_headings, is_blank, split};
use crate::{Code, Error, Slot, Slots, TemplateUri};

/// One template in one language, with its slots.
#[derive(Clone, Copy, Debug)]
pub struct Template<'a> {
    pub(super) uri: &'a TemplateUri,
    pub(super) source: &'a Source,
    pub(super) slots: &'a [Slot],
}

impl<'a> Template<'a> {
    /// Its name.
    pub fn uri(&self) -> &'a TemplateUri {
        self.uri
    }

    /// Its Markdown, with placeholders and guidance.
    pub fn text(&self) -> &'a str {
        &self.source.text
    }

    /// The comment on its first line, if it has one.
    pub fn description(&self) -> Option<&'a str> {
        let line = self.text().lines().next()?.trim();
        Some(line.strip_prefix("<!--")?.strip_suffix("-->")?.trim())
    }

    /// Its slots, in the order declared.
    pub fn slots(&self) -> &'a [Slot] {
        self.slots
    }

    /// The heading of the section that the slot fills alone.
    pub fn heading_of(&self, slot: &str) -> Option<&'a str> {
        let mut sections = split(self.text()).1.into_iter();
        let owned =
            sections.find(|section| owner(section.body).is_some_and(|(_, name)| name == slot));
        owned.map(|section| section.heading)
    }

    /// The slot that a person means by `label`: its name or its heading, in any letter case.
    pub fn slot_labelled(&self, label: &str) -> Option<&'a Slot> {
        let fits = |known: &str| a2a_files::same_word(known, label);
        self.slot(label).or_else(|| {
            let mut slots = self.slots.iter();
            slots.find(|slot| fits(&slot.name) || self.heading_of(&slot.name).is_some_and(fits))
        })
    }

    /// The required slots that are blank in `values`.
    pub fn missing(&self, values: &Slots) -> Vec<&'a Slot> {
        self.slots.iter().filter(|slot| slot.required && values.get(&slot.name).is_none()).collect()
    }

    /// Fails with `slot.not_provided`, and a detail for each, if any are [missing](Self::missing).
    pub fn check_complete(&self, values: &Slots) -> Result<(), Error> {
        let not_provided = |Slot { name, .. }: &Slot| {
            Error::new(Code::SlotNotProvided, format!("the required slot {name:?} has no value"))
                .with_fact("slot_label", name)
        };
        let details: Vec<_> = self.missing(values).into_iter().map(not_provided).collect();
        if details.is_empty() {
            Ok(())
        } else {
            Err(Error::summing_up(Code::SlotNotProvided, details))
        }
    }

    /// Finds the faults that no values can mend.
    pub(super) fn check(&self) -> Result<(), Error> {
        if is_blank(self.text()) {
            return Err(self.broken("it is empty"));
        }
        if self.text().matches('{').count() != self.text().matches('}').count() {
            return Err(self.broken("its counts of `{` and `}` differ"));
        }
        self.fill(&Slots::new()).map(drop)
    }

    pub(super) fn fill(&self, values: &Slots) -> Result<String, Error> {
        let forges = |slot: &&Slot| {
            values.get(&slot.name).is_some_and(|value| apparent_headings(value).next().is_some())
        };
        if let Some(slot) = self.slots.iter().find(forges) {
            return Err(forgery(&slot.name));
        }
        let frame = self.frame(values);
        let mut text = String::with_capacity(frame.len());
        let mut used = Vec::new();
        for piece in self.pieces(&frame) {
            match piece {
                Piece::Literal(literal) => text.push_str(literal),
                Piece::Slot(name) => {
                    text.push_str(values.as_given(name).unwrap_or_default());
                    used.push(name);
                }
                Piece::Undeclared(name) => {
                    let slots = format!("its slot file in slots/{}", self.uri);
                    return Err(self.broken(&format!("{slots} does not declare {name:?}")));
                }
            }
        }
        // Values that are harmless alone can still join with their neighbours into a heading.
        if apparent_headings(&text).count() > apparent_headings(&frame).count() {
            return Err(forgery(&used.join(", ")));
        }
        Ok(text)
    }

    /// The template with each section that a slot owns reduced to its placeholder, or to nothing.
    fn frame(&self, values: &Slots) -> String {
        let (preamble, sections) = split(self.text());
        let mut frame = preamble.to_owned();
        for (index, section) in sections.iter().enumerate() {
            frame.extend([section.line, "\n"]);
            let Some((blank_lines, name)) = owner(section.body) else {
                frame.push_str(section.body);
                continue;
            };
            if self.slot(name).is_some() && values.get(name).is_some() {
                frame.extend([blank_lines, "{{", name, "}}\n"]);
            }
            if index + 1 < sections.len() {
                frame.push('\n');
            }
        }
        frame
    }

    /// Cuts `text` at its placeholders. `{name}` is one only if the name is declared.
    pub(super) fn pieces<'t>(&self, text: &'t str) -> Vec<Piece<'t>> {
        let (mut pieces, mut literal_from, mut at) = (Vec::new(), 0, 0);
        while let Some(offset) = text[at..].find('{') {
            at += offset;
            let found = match (enclosed(&text[at..], "{{", "}}"), enclosed(&text[at..], "{", "}")) {
                (Some((name, length)), _) | (_, Some((name, length)))
                    if self.slot(name).is_some() =>
                {
                    Some((Piece::Slot(name), length))
                }
                (Some((name, length)), _) => Some((Piece::Undeclared(name), length)),
                _ => None,
            };
            let Some((piece, length)) = found else {
                at += 1;
                continue;
            };
            pieces.extend([Piece::Literal(&text[literal_from..at]), piece]);
            at += length;
            literal_from = at;
        }
        pieces.push(Piece::Literal(&text[literal_from..]));
        pieces
    }

    pub(super) fn slot(&self, name: &str) -> Option<&'a Slot> {
        self.slots.iter().find(|slot| slot.name == name)
    }

    fn broken(&self, reason: &str) -> Error {
        let message = format!("{} cannot be rendered: {reason}", self.source.origin);
        Error::new(Code::TemplateRenderFailed, message)
            .with_fact("template_uri", self.uri)
            .with_fact("reason", reason)
    }
}

/// Literals and placeholders alternate, and a literal, perhaps empty, comes first and last.
pub(super) enum Piece<'t> {
    Literal(&'t str),
    Slot(&'t str),
    Undeclared(&'t str),
}

/// The slot whose `{{placeholder}}` opens a body, and the blank lines before it.
pub(super) fn owner(body: &str) -> Option<(&str, &str)> {
    let opening = body.trim_start();
    let (name, _) = enclosed(opening, "{{", "}}")?;
    let before = &body[..body.len() - opening.len()];
    Some((before.trim_end_matches(|character| character != '\n'), name))
}

/// The name between `open` and `close` at the start of `text`, and the length of all three.
fn enclosed<'t>(text: &'t str, open: &str, close: &str) -> Option<(&'t str, usize)> {
    let rest = text.strip_prefix(open)?;
    let end = rest.find(['{', '}', '\n'])?;
    let name = rest[..end].trim();
    (rest[end..].starts_with(close) && !name.is_empty())
        .then_some((name, open.len() + end + close.len()))
}

fn forgery(slot: &str) -> Error {
    let message =
        format!("the value of {slot:?} would start a line with `## `, which opens a section");
    Error::new(Code::SlotRuleViolation, message).with_fact("slot_label", slot)
}
