//! Tests of the loader through its public API.

mod decoding;
mod locating;
mod pem;
mod text;
mod variables;
mod yaml;

use a2a_files::{Document, Problems};

fn document(name: &str, text: &str) -> Document {
    Document::parse(name, text).unwrap_or_else(|problems| panic!("{problems}"))
}

fn refusal(name: &str, bytes: impl Into<Vec<u8>>) -> Vec<String> {
    places(&Document::parse(name, bytes).expect_err("the file should be refused"))
}

/// Each problem as `line:column code`.
fn places(problems: &Problems) -> Vec<String> {
    let place = |problem: &a2a_files::Problem| match problem.position {
        Some(at) => format!("{}:{} {}", at.line, at.column, problem.code),
        None => problem.code.to_owned(),
    };
    problems.iter().map(place).collect()
}
