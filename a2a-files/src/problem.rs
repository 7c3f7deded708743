//! What is wrong with a file, where, and how to fix it.

use std::fmt::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use crate::near_miss;

/// Everything found wrong in one go. The first [`Problems::LIMIT`] are kept, the rest counted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Problems {
    problems: Vec<Problem>,
    omitted: usize,
}

impl Problems {
    /// How many problems are kept.
    pub const LIMIT: usize = 100;

    /// No problems.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a problem. When there is no room, an error takes the place of a warning.
    pub fn push(&mut self, problem: Problem) {
        if self.is_full() {
            self.omitted += 1;
            let warning = self.problems.iter().rposition(|kept| !kept.is_error());
            let Some(warning) = warning.filter(|_| problem.is_error()) else { return };
            self.problems.remove(warning);
        }
        self.problems.push(problem);
    }

    /// Adds an error, but only builds it if it would be kept. For messages that are costly.
    pub fn push_with(&mut self, error: impl FnOnce() -> Problem) {
        if self.is_full() && self.iter().all(Problem::is_error) {
            self.omitted += 1;
        } else {
            self.push(error());
        }
    }

    /// Adds all of `other`.
    pub fn append(&mut self, other: Self) {
        self.omitted += other.omitted;
        self.extend(other.problems);
    }

    /// Adds those of `other` that point at a place without a problem so far. The rest would only
    /// follow from what is known, as "the name is blank" does from "the name is a list".
    pub fn append_elsewhere(&mut self, mut other: Self) {
        let is_known = |new: &Problem| {
            self.iter().any(|old| (&old.file, old.position) == (&new.file, new.position))
        };
        other.problems.retain(|new| !is_known(new));
        self.append(other);
    }

    /// `value`, unless there is an error.
    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.has_errors() { Err(self) } else { Ok(value) }
    }

    /// Orders the problems by file and position.
    #[must_use]
    pub fn sorted(mut self) -> Self {
        self.problems.sort_by(|a, b| (&a.file, a.position).cmp(&(&b.file, b.position)));
        self
    }

    /// The problems that were kept.
    pub fn iter(&self) -> std::slice::Iter<'_, Problem> {
        self.problems.iter()
    }

    /// Whether there is neither an error nor a warning.
    pub fn is_empty(&self) -> bool {
        self.problems.is_empty()
    }

    /// Whether there is more than warnings.
    pub fn has_errors(&self) -> bool {
        self.iter().any(Problem::is_error)
    }

    /// How many more problems there were than were kept.
    pub fn omitted(&self) -> usize {
        self.omitted
    }

    pub(crate) fn in_file(mut self, name: &str) -> Self {
        self.problems.iter_mut().for_each(|problem| problem.file = Some(name.into()));
        self
    }

    #[cfg(feature = "documents")]
    pub(crate) fn iter_mut(&mut self) -> std::slice::IterMut<'_, Problem> {
        self.problems.iter_mut()
    }

    fn is_full(&self) -> bool {
        self.problems.len() == Self::LIMIT
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self { problems: vec![problem], omitted: 0 }
    }
}

impl Extend<Problem> for Problems {
    fn extend<I: IntoIterator<Item = Problem>>(&mut self, problems: I) {
        problems.into_iter().for_each(|problem| self.push(problem));
    }
}

impl FromIterator<Problem> for Problems {
    fn from_iter<I: IntoIterator<Item = Problem>>(problems: I) -> Self {
        let mut all = Self::new();
        all.extend(problems);
        all
    }
}

impl IntoIterator for Problems {
    type Item = Problem;
    type IntoIter = std::vec::IntoIter<Problem>;

    fn into_iter(self) -> Self::IntoIter {
        self.problems.into_iter()
    }
}

impl<'a> IntoIterator for &'a Problems {
    type Item = &'a Problem;
    type IntoIter = std::slice::Iter<'a, Problem>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, problem) in self.iter().enumerate() {
            write!(f, "{}{problem}", if index == 0 { "" } else { "\n" })?;
        }
        if self.omitted > 0 {
            write!(f, "\nand {} more", self.omitted)?;
        }
        Ok(())
    }
}

impl std::error::Error for Problems {}

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Problem {
    /// Names the rule that is broken, such as `duplicate_key`.
    pub code: &'static str,
    /// Whether the file can be used all the same.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub fix: Option<String>,
    /// The file or address.
    pub file: Option<String>,
    /// The place in the file.
    pub position: Option<Position>,
    /// The way to the value at fault, for a problem found after the file was read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<Segment>,
}

impl Problem {
    /// An error without a place.
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        let (severity, message) = (Severity::Error, message.into());
        Self { code, severity, message, fix: None, file: None, position: None, path: Vec::new() }
    }

    /// Names the value at fault, which [`Node::locate`](crate::Node::locate) turns into a position.
    #[must_use]
    pub fn at(self, path: Vec<Segment>) -> Self {
        Self { path, ..self }
    }

    /// Names the file.
    #[must_use]
    pub fn in_file(self, name: impl Into<String>) -> Self {
        Self { file: Some(name.into()), ..self }
    }

    /// Says what to do.
    #[must_use]
    pub fn with_fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    /// Offers the known word nearest to `word` as the fix. Failing that, and if there is no fix
    /// yet, lists the known words when they are few.
    #[must_use]
    pub fn suggesting<'a>(self, word: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        match near_miss(word, known.iter().copied()) {
            Some(meant) => self.with_fix(format!("did you mean `{meant}`?")),
            None if self.fix.is_none() && (1..=LISTED_WORDS).contains(&known.len()) => {
                self.with_fix(format!("use one of `{}`", known.join("`, `")))
            }
            None => self,
        }
    }

    /// Makes it a warning.
    #[must_use]
    pub fn warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub(crate) fn on(self, position: Position) -> Self {
        Self { position: Some(position), ..self }
    }

    fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut place = self.file.clone().unwrap_or_default();
        if let Some(Position { line, column }) = self.position {
            write!(place, ":{line}:{column}")?;
        } else {
            for segment in &self.path {
                match segment {
                    Segment::Key(key) if place.is_empty() => place.push_str(key),
                    Segment::Key(key) => write!(place, ".{key}")?,
                    Segment::Index(index) => write!(place, "[{index}]")?,
                }
            }
        }
        if !place.is_empty() {
            write!(f, "{}: ", Printable(&place))?;
        }
        let severity = if self.is_error() { "error" } else { "warning" };
        write!(f, "{severity}[{}]: {}", self.code, Printable(&self.message))?;
        self.fix.iter().try_for_each(|fix| write!(f, "\n  fix: {}", Printable(fix)))
    }
}

impl std::error::Error for Problem {}

/// How bad a [`Problem`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The file cannot be used.
    Error,
    /// The file can be used, but may not say what its author meant.
    Warning,
}

/// A place in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Position {
    /// The line, from 1.
    pub line: usize,
    /// The character within the line, from 1.
    pub column: usize,
}

/// One step on the way to a value. [`path!`](crate::path) makes a list of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Segment {
    /// A member of an object.
    Key(String),
    /// An item of a list, from 0.
    Index(usize),
}

impl From<&str> for Segment {
    fn from(key: &str) -> Self {
        Self::Key(key.into())
    }
}

impl From<&String> for Segment {
    fn from(key: &String) -> Self {
        Self::Key(key.clone())
    }
}

impl From<usize> for Segment {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// The way to a value, from keys and indices: `path!["steps", 3, "name"]`.
#[macro_export]
macro_rules! path {
    ($($segment:expr),* $(,)?) => { ::std::vec![$($crate::Segment::from($segment)),*] };
}

/// Text from a file, which must not be able to steer the terminal that shows it.
struct Printable<'a>(&'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                write!(f, "{}", c.escape_default())
            }
            _ if c.is_control() => write!(f, "{}", c.escape_default()),
            _ => f.write_char(c),
        })
    }
}

const LISTED_WORDS: usize = 16;
