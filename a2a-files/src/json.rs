//! The one pass that finds JSON text well formed, shallow enough and free of repeated keys.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::text::Lines;
use crate::{Document, MAX_DEPTH, Node, Problem, Problems};

pub(crate) fn check(document: &Document) -> Problems {
    let mut scan = Scan { document, depth: 0, keys: Vec::new(), problems: Problems::new() };
    let mut parser = serde_json::Deserializer::from_str(document.json());
    if let Err(error) = scan.deserialize(&mut parser).and_then(|()| parser.end()) {
        let offset = Lines::of(document.json()).offset(error.line(), error.column());
        let problem = if scan.depth > MAX_DEPTH {
            too_deep()
        } else {
            malformed(&error, document.json(), offset)
        };
        scan.problems.push(problem.in_file(document.name()).on(document.position(offset)));
    }
    scan.problems.sorted()
}

pub(crate) fn too_deep() -> Problem {
    Problem::new("too_deep", format!("lists and objects nest deeper than {MAX_DEPTH} levels"))
}

/// serde_json's message without the position that it appends.
pub(crate) fn bare_message(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    let message = error.to_string();
    message.strip_suffix(&position).unwrap_or(&message).into()
}

fn malformed(error: &serde_json::Error, text: &str, offset: usize) -> Problem {
    if text.trim_ascii().is_empty() {
        return Problem::new("syntax", "the file is empty");
    }
    let problem = Problem::new("syntax", format!("invalid JSON: {}", bare_message(error)));
    match text[text.floor_char_boundary(offset)..].chars().next() {
        _ if error.is_eof() => problem.with_fix("close every string, list and object"),
        Some('/' | '#') => problem.with_fix("remove the comment: JSON has none, but YAML does"),
        Some('\'' | '“' | '”' | '‘' | '’') => {
            problem.with_fix("use plain double quotes: \"")
        }
        Some('`') => problem.with_fix("remove the Markdown fence"),
        Some('\u{a0}' | '\u{3000}') => problem.with_fix("use an ordinary space"),
        Some('，' | '：') => problem.with_fix("use the ASCII `,` and `:`"),
        _ => problem,
    }
}

struct Scan<'a> {
    document: &'a Document,
    depth: usize,
    /// The keys of every open object, innermost last.
    keys: Vec<(Cow<'a, str>, Node<'a>)>,
    problems: Problems,
}

impl Scan<'_> {
    fn descend<E: de::Error>(&mut self) -> Result<(), E> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(E::custom("too deep")) } else { Ok(()) }
    }

    fn close_object(&mut self, first_key: usize) {
        let keys = &mut self.keys[first_key..];
        keys.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
        for [(name, earlier), (next_name, repeated)] in keys.array_windows() {
            if name == next_name {
                self.problems.push_with(|| {
                    let line = earlier.position().line;
                    repeated
                        .problem(
                            "duplicate_key",
                            format!("the key `{name}` is also on line {line}"),
                        )
                        .with_fix("keep one of the two")
                });
            }
        }
        self.keys.truncate(first_key);
    }
}

impl<'a> DeserializeSeed<'a> for &mut Scan<'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for &mut Scan<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<(), A::Error> {
        self.descend()?;
        let first_key = self.keys.len();
        while let Some(key) = members.next_key::<&RawValue>()? {
            let key = Node::new(self.document, key.get());
            let name = key.text().ok_or_else(|| de::Error::custom("a key is not valid Unicode"))?;
            self.keys.push((name, key));
            members.next_value_seed(&mut *self)?;
        }
        self.close_object(first_key);
        self.depth -= 1;
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        self.descend()?;
        while items.next_element_seed(&mut *self)?.is_some() {}
        self.depth -= 1;
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }
}
