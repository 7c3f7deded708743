//! Turns YAML into JSON text, as it streams from the parser.

mod events;
mod scalar;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use self::events::{Events, Item, Token};
use crate::{MAX_DEPTH, Position, Problem, Problems, json};

pub(crate) struct Converted {
    pub(crate) json: String,
    /// The numbers and booleans that JSON spells another way, by offset.
    pub(crate) spellings: HashMap<usize, String>,
}

pub(crate) fn convert(source: &str) -> Result<Converted, Problems> {
    let mut converter = Converter::new(source, None);
    converter.document()?;
    Ok(Converted { json: converter.json, spellings: converter.spellings })
}

/// Converts `source` again to learn where each key and value came from.
pub(crate) fn marks(source: &str) -> Vec<Mark> {
    let mut converter = Converter::new(source, Some(Vec::new()));
    converter.document().ok().and(converter.marks).unwrap_or_default()
}

/// Ties an offset in the JSON to a place in the YAML. The size limits keep all three in range.
pub(crate) struct Mark {
    offset: u32,
    line: u32,
    column: u32,
}

impl Mark {
    pub(crate) fn offset(&self) -> usize {
        self.offset as usize
    }

    pub(crate) fn position(&self) -> Position {
        Position { line: self.line as usize, column: self.column as usize }
    }
}

struct Converter<'a> {
    events: Events<'a>,
    json: String,
    spellings: HashMap<usize, String>,
    marks: Option<Vec<Mark>>,
    /// The keys of every open mapping, innermost last.
    keys: Vec<Cow<'a, str>>,
}

impl<'a> Converter<'a> {
    fn new(source: &'a str, marks: Option<Vec<Mark>>) -> Self {
        let (events, json) = (Events::new(source), String::with_capacity(source.len()));
        Self { events, json, spellings: HashMap::new(), marks, keys: Vec::new() }
    }

    fn document(&mut self) -> Result<(), Problems> {
        let Some(root) = self.events.next()? else {
            self.json.push_str("null");
            return Ok(());
        };
        self.value(root, 1)?;
        // A closing `---` starts an empty document, which says nothing.
        while let Some(item) = self.events.next()? {
            if !item.token.is_null() {
                let problem = Problem::new("syntax", "the file holds a second YAML document");
                return Err(problem.with_fix("move it to a file of its own").on(item.at).into());
            }
        }
        Ok(())
    }

    fn value(&mut self, item: Item<'a>, depth: usize) -> Result<(), Problems> {
        self.mark(item.at);
        match item.token {
            Token::Quoted(text) => scalar::write_string(&text, &mut self.json),
            Token::Plain(text) => match scalar::resolve(&text) {
                None => scalar::write_string(&text, &mut self.json),
                Some(json) => {
                    if json != text && json != "null" {
                        self.spellings.insert(self.json.len(), text.as_ref().into());
                    }
                    self.json.push_str(&json);
                }
            },
            _ if depth > MAX_DEPTH => return Err(json::too_deep().on(item.at).into()),
            Token::List => {
                self.json.push('[');
                while let Some(item) = self.events.next()? {
                    self.separate();
                    self.value(item, depth + 1)?;
                }
                self.json.push(']');
            }
            Token::Mapping => {
                let first_key = self.keys.len();
                self.json.push('{');
                self.members(depth)?;
                self.json.push('}');
                self.keys.truncate(first_key);
            }
        }
        Ok(())
    }

    /// Writes a mapping's own members, then those of `<<` that it lacks.
    fn members(&mut self, depth: usize) -> Result<(), Problems> {
        let first_key = self.keys.len();
        let merges = self.own_members(None, depth)?;
        if merges.is_empty() {
            return Ok(());
        }
        let mut taken = self.keys[first_key..].iter().cloned().collect();
        self.merge_all(merges, &mut taken, depth)
    }

    /// Writes the members that are not `taken`, and returns the values of `<<`.
    fn own_members(
        &mut self,
        mut taken: Option<&mut HashSet<Cow<'a, str>>>,
        depth: usize,
    ) -> Result<Vec<Range<usize>>, Problems> {
        let mut merges = Vec::new();
        while let Some(key) = self.events.next()? {
            let name = match key.token {
                Token::Plain(name) if name == "<<" => {
                    merges.push(self.events.set_aside()?);
                    continue;
                }
                Token::Plain(name) | Token::Quoted(name) => name,
                Token::List | Token::Mapping => {
                    let problem = Problem::new("syntax", "a key must be text")
                        .with_fix("put quotes around text that starts with `{` or `[`");
                    return Err(problem.on(key.at).into());
                }
            };
            if taken.as_mut().is_some_and(|taken| !taken.insert(name.clone())) {
                self.events.set_aside()?;
                continue;
            }
            self.separate();
            self.mark(key.at);
            scalar::write_string(&name, &mut self.json);
            self.json.push(':');
            self.keys.push(name);
            let value = self.events.next()?.filter(|it| key.before_colon || !it.token.is_null());
            self.value(value.ok_or_else(|| lone_key(key.at))?, depth + 1)?;
        }
        Ok(merges)
    }

    fn merge_all(
        &mut self,
        merges: Vec<Range<usize>>,
        taken: &mut HashSet<Cow<'a, str>>,
        depth: usize,
    ) -> Result<(), Problems> {
        for merge in merges {
            self.events.replay(merge);
            if let Some(item) = self.events.next()? {
                self.merge(item, taken, depth)?;
            }
        }
        Ok(())
    }

    /// A merge within a merge adds no level to the JSON, but counts as one to bound the stack.
    fn merge(
        &mut self,
        item: Item<'a>,
        taken: &mut HashSet<Cow<'a, str>>,
        depth: usize,
    ) -> Result<(), Problems> {
        match item.token {
            _ if depth > MAX_DEPTH => Err(json::too_deep().on(item.at).into()),
            Token::Mapping => {
                let merges = self.own_members(Some(taken), depth)?;
                self.merge_all(merges, taken, depth + 1)
            }
            Token::List => {
                while let Some(item) = self.events.next()? {
                    self.merge(item, taken, depth + 1)?;
                }
                Ok(())
            }
            Token::Plain(_) | Token::Quoted(_) => {
                let message = "`<<` takes a mapping or a list of mappings";
                Err(Problem::new("syntax", message).on(item.at).into())
            }
        }
    }

    fn separate(&mut self) {
        if !self.json.ends_with(['[', '{']) {
            self.json.push(',');
        }
    }

    fn mark(&mut self, Position { line, column }: Position) {
        if let Some(marks) = &mut self.marks {
            let narrow = |number| u32::try_from(number).unwrap_or(u32::MAX);
            let offset = narrow(self.json.len());
            marks.push(Mark { offset, line: narrow(line), column: narrow(column) });
        }
    }
}

/// YAML reads `{a: 1, b:2}` and `{a: one, two}` as having a second key that is null. Passing over
/// that key would drop a condition, or half of a sentence.
fn lone_key(at: Position) -> Problem {
    Problem::new("syntax", "this is read as a key without a value")
        .with_fix("put an ASCII `:` and a space after a key, and quotes around text with a comma")
        .on(at)
}
