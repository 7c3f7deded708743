//! Numbered lists of names and values.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Language;
use crate::sections::{is_blank, is_line_break, normalize_line_ends};

/// One entry of a list in a negotiation message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    /// What it is about: one line, without `: `.
    pub name: String,
    /// A hint or question in a proposal; the value or a reason in a reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
}

impl Item {
    /// An item with a value.
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: Some(value.into()) }
    }

    /// An item without one.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), value: None }
    }

    /// The value, unless it is absent or blank.
    pub fn filled(&self) -> Option<&str> {
        self.value.as_deref().filter(|value| !is_blank(value))
    }

    /// Whether a reader will take the name for a name, and for nothing more.
    pub(super) fn has_sound_name(&self) -> bool {
        let name = &self.name;
        !is_blank(name) && !name.contains(is_line_break) && split_name(name).is_none()
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.filled() {
            Some(value) => write!(f, "{}: {value}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// One numbered line for each item. A line inside a value that looks like an entry of the list is
/// indented, as Markdown nests lists, so that a value cannot forge an item.
pub(super) fn render(items: &[Item], language: Language) -> String {
    let mut lines = Vec::with_capacity(items.len());
    for (number, item) in (1..).zip(items) {
        let Some(value) = item.filled().map(normalize_line_ends) else {
            lines.push(format!("{number}. {}", item.name));
            continue;
        };
        let mut value = value.split('\n');
        let (separator, first) = (language.pick(": ", "："), value.next().unwrap_or_default());
        lines.push(format!("{number}. {}{separator}{first}", item.name));
        lines.extend(value.map(|line| {
            if looks_like_entry(line) { format!("{NESTING}{line}") } else { line.to_owned() }
        }));
    }
    lines.join("\n")
}

/// Reads a list and the relationship line after it. Peers' models write lists freely, so a line
/// that does not carry the next number continues the item before it.
pub(super) fn parse(body: &str) -> (Vec<Item>, Option<String>) {
    let (mut items, mut relationship) = (Vec::<Item>::new(), None);
    let is_numbered =
        body.lines().any(|line| numbered(line).is_some_and(|(number, _)| number == 1));
    let mut count = 0;
    for line in body.lines() {
        if let Some(stated) = relationship_in(line) {
            relationship = Some(stated.trim().to_owned());
        } else if let Some((_, entry)) = numbered(line).filter(|(number, _)| *number == count + 1) {
            count += 1;
            items.push(item_from(entry));
        } else if let Some(open) = items.last_mut().filter(|_| is_numbered) {
            let nested = line.strip_prefix(NESTING).filter(|line| looks_like_entry(line));
            let value = open.value.get_or_insert_default();
            value.push('\n');
            value.push_str(nested.unwrap_or(line));
        } else if !is_numbered && !is_blank(line) {
            items.push(item_from(line.trim_start().trim_start_matches("- ")));
        }
    }
    for item in &mut items {
        item.value = item.filled().map(|value| value.trim().to_owned());
    }
    (items, relationship)
}

pub(super) fn relationship_label(language: Language) -> &'static str {
    language.pick("Relationship between missing items: ", "缺失项之间的关系：")
}

fn relationship_in(line: &str) -> Option<&str> {
    Language::ALL.into_iter().find_map(|language| line.strip_prefix(relationship_label(language)))
}

fn looks_like_entry(line: &str) -> bool {
    let line = line.trim_start_matches(' ');
    numbered(line).is_some() || relationship_in(line).is_some()
}

fn numbered(line: &str) -> Option<(usize, &str)> {
    let (digits, entry) = line.split_once(". ")?;
    Some((digits.parse().ok()?, entry))
}

fn item_from(entry: &str) -> Item {
    match split_name(entry) {
        Some((name, value)) => Item::new(name.trim(), value),
        None => Item::named(entry.trim().trim_end_matches(':')),
    }
}

/// Splits at the first separator of either language.
fn split_name(entry: &str) -> Option<(&str, &str)> {
    let splits = [": ", "："].into_iter().filter_map(|separator| entry.split_once(separator));
    splits.min_by_key(|(name, _)| name.len())
}

const NESTING: &str = "   ";
