//! Writing to a terminal: results to stdout, the rest to stderr, and others' text as text.

use std::borrow::Cow;
use std::io::{self, Write};
use std::time::Duration;

use a2a_spec::Json;
use serde::Serialize;

/// Prints a line of results. Unlike `println!`, it returns an error when the pipe has closed.
macro_rules! say {
    ($($format:tt)*) => {{
        use std::io::Write as _;
        writeln!(std::io::stdout(), $($format)*)
    }};
}

/// Prints a line of progress. A closed stderr must not stop the work that it reports on.
macro_rules! note {
    ($($format:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), $($format)*);
    }};
}

pub(crate) use {note, say};

/// Prints `value` as one line of JSON.
pub(crate) fn say_json(value: &impl Serialize) -> io::Result<()> {
    say_json_lines([value])
}

/// Prints each value as one line of JSON, all in one write.
pub(crate) fn say_json_lines(values: impl IntoIterator<Item: Serialize>) -> io::Result<()> {
    let mut lines = String::new();
    for value in values {
        // JSON escapes the C0 controls but not the C1 ones, which terminals obey too.
        let spell = |c| format!("\\u{:04x}", u32::from(c));
        lines += &escape(&serde_json::to_string(&value)?, is_command, spell);
        lines.push('\n');
    }
    io::stdout().write_all(lines.as_bytes())
}

/// Others' text with its lines and tabs, and with everything else that a terminal obeys spelt out.
pub(crate) fn plain(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_command(c) && c != '\n' && c != '\t', |c| c.escape_default().collect())
}

/// Like [`plain`], for names and cells that must stay on one line.
pub(crate) fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, is_command, |c| c.escape_default().collect())
}

/// `text` as one word of a command that a person may paste into a shell.
pub(crate) fn shell_word(text: &str) -> String {
    shell_words::quote(&one_line(text)).into_owned()
}

/// A value for people: a string as itself, anything else as JSON.
pub(crate) fn value(value: &Json) -> String {
    plain(&value.as_string().unwrap_or(value.get().into())).into_owned()
}

/// A duration to the precision that a person cares about.
pub(crate) fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{} ms", duration.as_millis()),
        1..60 => format!("{:.1} s", duration.as_secs_f64()),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// Indents every line after the first, so that others' text cannot pass for our own lines.
pub(crate) fn hanging(text: &str, columns: usize) -> String {
    plain(text.trim_end()).replace('\n', &format!("\n{:columns$}", ""))
}

fn escape(text: &str, needs: impl Fn(char) -> bool, spell: fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(&needs) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if needs(c) { escaped.push_str(&spell(c)) } else { escaped.push(c) }
    }
    escaped.into()
}

/// Controls, and the marks that reorder the text around them.
fn is_command(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_spelt_out_and_chinese_is_kept() {
        let text = "端口\u{1b}[2J\u{9b}\u{202e}\r\nup";
        assert_eq!(plain(text), "端口\\u{1b}[2J\\u{9b}\\u{202e}\\r\nup");
        assert_eq!(one_line(text), "端口\\u{1b}[2J\\u{9b}\\u{202e}\\r\\nup");
    }
}
