//! serde's errors, in the words of someone editing a file.

use std::fmt;

use serde::de::{self, Expected, Unexpected};

use crate::{Node, Problem};

#[derive(Debug)]
pub(super) enum Error {
    /// On its way up to the value that it is about.
    Raised(Cause),
    /// Without a problem if it only follows from an earlier one.
    Placed { offset: usize, problem: Option<Box<Problem>> },
}

#[derive(Debug)]
pub(super) enum Cause {
    WrongType { expected: String },
    Missing(&'static str),
    Unknown { code: &'static str, what: &'static str, word: String, known: &'static [&'static str] },
    Invalid(String),
}

impl Cause {
    pub(super) fn describe(self, node: Node<'_>) -> Problem {
        match self {
            Self::WrongType { expected } => node.wrong_type(expected),
            Self::Missing(key) => {
                let problem = node.problem("missing_key", format!("`{key}` is missing or empty"));
                problem.with_fix(format!("give `{key}` a value"))
            }
            Self::Unknown { code, what, word, known } => {
                let problem = node.problem(code, format!("unknown {what} `{word}`"));
                problem.suggesting(&word, known.iter().copied())
            }
            Self::Invalid(message) => node.problem("invalid_value", message),
        }
    }
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Raised(Cause::Invalid(message.to_string()))
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::Raised(Cause::WrongType { expected: in_plain_words(expected) })
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::custom(format_args!("expected {}", in_plain_words(expected)))
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        Self::Raised(Cause::Unknown {
            code: "unknown_value",
            what: "value",
            word: word.into(),
            known,
        })
    }

    fn unknown_field(word: &str, known: &'static [&'static str]) -> Self {
        Self::Raised(Cause::Unknown { code: "unknown_key", what: "key", word: word.into(), known })
    }

    fn missing_field(key: &'static str) -> Self {
        Self::Raised(Cause::Missing(key))
    }

    fn duplicate_field(key: &'static str) -> Self {
        Self::custom(format_args!("`{key}` is given twice, in two spellings"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Raised(Cause::WrongType { expected }) => write!(f, "expected {expected}"),
            Self::Raised(Cause::Missing(key)) => write!(f, "`{key}` is missing"),
            Self::Raised(Cause::Unknown { what, word, .. }) => write!(f, "unknown {what} `{word}`"),
            Self::Raised(Cause::Invalid(message)) => f.write_str(message),
            Self::Placed { problem: Some(problem), .. } => f.write_str(&problem.message),
            Self::Placed { problem: None, .. } => f.write_str("an inner value is invalid"),
        }
    }
}

impl std::error::Error for Error {}

/// serde names Rust's types.
fn in_plain_words(expected: &dyn Expected) -> String {
    let expected = expected.to_string();
    match expected.as_str() {
        "a string" => "text",
        "a sequence" => "a list",
        "a map" => "an object",
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "u32" => "a whole number from 0 to 4294967295",
        "u64" | "usize" => "a whole number from 0",
        "i8" | "i16" | "i32" | "i64" | "isize" => "a whole number",
        "f32" | "f64" => "a number",
        other if other.starts_with("a nonzero u") => "a whole number from 1",
        other if other.starts_with("struct ") => "an object",
        _ => return expected,
    }
    .into()
}
