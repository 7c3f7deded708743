//! `.env` files.
//!
//! Ours are shared with Python programs, so the grammar is python-dotenv's. The crate `dotenvy`
//! reads them as a shell does: it refuses `NAME=A2A Service` and `C:\templates`, and turns the
//! password `pa$s` into `pa`.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use crate::{Position, Problem, Problems, read_text};

/// The variables of a `.env` file. Names take any letter case, and the last line of a name wins.
///
/// A value runs to the end of its line or to ` #`, unless it is in quotes. Outside single quotes,
/// `${NAME}` and `${NAME:-default}` stand for an earlier variable, or else one of the process.
#[derive(Default)]
pub struct Variables {
    file: String,
    entries: HashMap<String, Entry>,
}

struct Entry {
    line: usize,
    /// The value, or what is wrong with the line.
    value: Result<String, &'static str>,
}

impl Variables {
    /// Reads a file. A malformed line may be meant for another program, so it is a problem only
    /// once its variable is asked for.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Problems> {
        let text = read_text(&path)?;
        let mut variables = Self { file: path.as_ref().display().to_string(), ..Self::default() };
        let (mut rest, mut line) = (text.as_str(), 1);
        while !rest.is_empty() {
            let (statement, after) = rest.split_at(variables.statement(rest, line)?);
            line += statement.matches('\n').count();
            rest = after;
        }
        Ok(variables)
    }

    /// The value of a variable, if the file has one.
    pub fn get(&self, name: &str) -> Result<Option<&str>, Problems> {
        let value = self.entries.get(&name.to_ascii_uppercase()).map(|it| it.value.as_deref());
        value.transpose().map_err(|reason| self.problem(name, reason).into())
    }

    /// A problem at the line of a variable: its name, then `reason`. It never quotes the value.
    pub fn problem(&self, name: &str, reason: &str) -> Problem {
        let problem = Problem::new("bad_variable", format!("{name} {reason}")).in_file(&self.file);
        match self.entries.get(&name.to_ascii_uppercase()) {
            Some(entry) => problem.on(Position { line: entry.line, column: 1 }),
            None => problem,
        }
    }

    /// Takes the statement that `text` opens with, and returns its length.
    fn statement(&mut self, text: &str, line: usize) -> Result<usize, Problems> {
        let first = line_of(text);
        let statement = first.trim_start();
        let statement =
            KEYWORDS.iter().find_map(|word| statement.strip_prefix(word)).unwrap_or(statement);
        let statement = statement.trim_start();
        let is_name = |it: char| it.is_ascii_alphanumeric() || "_.-".contains(it);
        let after_name = statement.trim_start_matches(is_name);
        let name = &statement[..statement.len() - after_name.len()];
        if name.is_empty() {
            return Ok(first.len());
        }

        let mut length = first.len();
        let value = match after_name.trim_start().strip_prefix('=') {
            None => Err("is not NAME=value"),
            Some(value) => match value.trim_start().chars().next() {
                Some(quote @ ('"' | '\'')) => {
                    let start = first.len() - value.trim_start().len() + 1;
                    quoted(&text[start..], quote).map(|(value, taken)| {
                        length = start + taken;
                        (value, quote == '"')
                    })
                }
                _ => Ok((unquoted(value).into(), true)),
            },
        };
        let value = match value {
            Ok((value, true)) => Ok(self.expand(&value).ok_or_else(|| {
                let problem = Problem::new("too_large", format!("{name} expands past 64 KiB"));
                problem.in_file(&self.file).on(Position { line, column: 1 })
            })?),
            other => other.map(|(value, _)| value),
        };
        self.entries.insert(name.to_ascii_uppercase(), Entry { line, value });
        Ok(length)
    }

    fn expand(&self, mut text: &str) -> Option<String> {
        let (mut expanded, mut added) = (String::new(), 0);
        while let Some((before, rest)) = text.split_once("${")
            && let Some((reference, after)) = rest.split_once('}')
        {
            let (name, default) = reference.split_once(":-").unwrap_or((reference, ""));
            let earlier = self.get(name).ok().flatten().map(String::from);
            let value = earlier.or_else(|| std::env::var(name).ok());
            let value = value.as_deref().unwrap_or(default);
            added += value.len();
            if added > MAX_EXPANSION_BYTES {
                return None;
            }
            expanded.extend([before, value]);
            text = after;
        }
        Some(expanded + text)
    }
}

/// The values are left out, since they may be secrets.
impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Variables").field("file", &self.file).finish_non_exhaustive()
    }
}

fn line_of(text: &str) -> &str {
    text.split_inclusive('\n').next().unwrap_or_default()
}

fn unquoted(value: &str) -> &str {
    let mut marks = value.match_indices('#').map(|(at, _)| &value[..at]);
    marks.find(|before| before.ends_with(char::is_whitespace)).unwrap_or(value).trim()
}

/// The value that ends at the next `quote`, and the length of `text` up to the end of that line.
fn quoted(text: &str, quote: char) -> Result<(String, usize), &'static str> {
    let mut value = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character == quote {
            let tail = line_of(characters.as_str());
            if !matches!(tail.trim_start().chars().next(), None | Some('#')) {
                break;
            }
            return Ok((value, text.len() - characters.as_str().len() + tail.len()));
        }
        if character != '\\' {
            value.push(character);
            continue;
        }
        match (characters.next(), quote) {
            (Some(escaped @ ('\\' | '\'')), _) | (Some(escaped @ '"'), '"') => value.push(escaped),
            (Some('n'), '"') => value.push('\n'),
            (Some('r'), '"') => value.push('\r'),
            (Some('t'), '"') => value.push('\t'),
            (other, _) => value.extend(std::iter::once('\\').chain(other)),
        }
    }
    Err("has an unclosed quote, or text after its closing quote")
}

/// What sh, cmd and PowerShell put before a name.
const KEYWORDS: [&str; 5] = ["export ", "export\t", "set ", "SET ", "$env:"];

/// What references may add to one value.
const MAX_EXPANSION_BYTES: usize = 64 << 10;
