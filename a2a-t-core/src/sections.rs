//! A prompt as a sequence of `## ` sections.

use indexmap::IndexMap;

use crate::{Code, Error};

/// The sections of a prompt, with trimmed headings and bodies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sections {
    preamble: String,
    bodies: IndexMap<String, String>,
}

impl Sections {
    /// Splits a prompt.
    ///
    /// # Errors
    ///
    /// `content.format_error` if a heading comes twice, since a value may have forged one.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = normalize_line_ends(text);
        let (preamble, sections) = split(&text);
        let mut bodies = IndexMap::new();
        for RawSection { heading, body, .. } in sections {
            if bodies.insert(heading.to_owned(), body.trim().to_owned()).is_some() {
                let reason = format!("the section {heading:?} comes twice");
                return Err(Error::because(Code::ContentFormatError, reason)
                    .with_fact("section_label", heading));
            }
        }
        Ok(Self { preamble: preamble.trim().to_owned(), bodies })
    }

    /// The text before the first heading.
    pub fn preamble(&self) -> &str {
        &self.preamble
    }

    /// The body under `heading`, unless it is absent or empty.
    pub fn body(&self, heading: &str) -> Option<&str> {
        self.bodies.get(heading).map(String::as_str).filter(|body| !body.is_empty())
    }

    /// Whether there is a section of this heading, even an empty one.
    pub fn contains(&self, heading: &str) -> bool {
        self.bodies.contains_key(heading)
    }

    /// Each heading with its body, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.bodies.iter().map(|(heading, body)| (heading.as_str(), body.as_str()))
    }
}

/// A section as it was written.
pub(crate) struct RawSection<'a> {
    /// The heading's line, without its line end.
    pub(crate) line: &'a str,
    /// The text of the heading, trimmed.
    pub(crate) heading: &'a str,
    pub(crate) body: &'a str,
}

/// The text before the first heading, and the sections. Lines end in LF.
pub(crate) fn split(text: &str) -> (&str, Vec<RawSection<'_>>) {
    let (mut preamble, mut sections) = (text, Vec::<RawSection<'_>>::new());
    let (mut at, mut body_start) = (0, 0);
    for line in text.split_inclusive('\n') {
        if let Some(heading) = heading_of(line) {
            *sections.last_mut().map_or(&mut preamble, |open| &mut open.body) =
                &text[body_start..at];
            body_start = at + line.len();
            let line = line.trim_end_matches('\n');
            sections.push(RawSection { line, heading, body: &text[body_start..] });
        }
        at += line.len();
    }
    (preamble, sections)
}

pub(crate) fn normalize_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The lines that any reader might take for headings. It is wider than what [`split`] takes:
/// peers trim lines, and break them at more characters than LF.
pub(crate) fn apparent_headings(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_line_break).filter_map(|line| heading_of(line.trim_start()))
}

pub(crate) fn is_line_break(character: char) -> bool {
    matches!(character, '\n'..='\r' | '\u{1c}'..='\u{1e}' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

fn heading_of(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("##")?;
    (rest.starts_with(char::is_whitespace) && !is_blank(rest)).then(|| rest.trim())
}
