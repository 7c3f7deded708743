//! Indents JSON without parsing its values, so that what is shown is spelled as it was sent.

use std::borrow::Cow;

use serde::de::IgnoredAny;

/// Indents `text` if it is JSON of a sane depth. `None` if the result is over `limit` characters.
pub(super) fn json(text: &str, limit: usize) -> Option<Cow<'_, str>> {
    indent(text).map_or(Some(text.into()), |pretty| within(pretty, limit))
}

/// The same for the data of a server-sent event, whose other lines stay.
pub(super) fn event(text: &str, limit: usize) -> Option<Cow<'_, str>> {
    let data = Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("data:")));
    let Some(json) = indent(&data.join("\n")) else { return Some(text.into()) };
    let mut block = Some(format!("{DATA_BEGIN}\n{json}\n{DATA_END}"));
    let lines = text.lines().filter_map(|line| {
        if line.starts_with("data:") { block.take() } else { Some(line.to_owned()) }
    });
    within(Vec::from_iter(lines).join("\n"), limit)
}

fn within(text: String, limit: usize) -> Option<Cow<'static, str>> {
    (text.chars().count() <= limit).then_some(text.into())
}

fn indent(text: &str) -> Option<String> {
    serde_json::from_str::<IgnoredAny>(text).ok()?;
    let mut pretty = String::with_capacity(text.len() * 2);
    let (mut depth, mut in_string, mut escaped, mut previous) = (0, false, false, ' ');
    for c in text.chars() {
        if in_string {
            in_string = escaped || c != '"';
            escaped = !escaped && c == '\\';
            pretty.push(c);
            continue;
        } else if c.is_ascii_whitespace() {
            continue;
        }
        let (opened, closes) = (matches!(previous, '{' | '['), matches!(c, '}' | ']'));
        depth -= usize::from(closes);
        if opened != closes || previous == ',' {
            pretty.push('\n');
            pretty.extend(std::iter::repeat_n("  ", depth));
        }
        pretty.push(c);
        match c {
            '{' | '[' if depth == MAX_DEPTH => return None,
            '{' | '[' => depth += 1,
            ':' => pretty.push(' '),
            '"' => in_string = true,
            _ => {}
        }
        previous = c;
    }
    Some(pretty)
}

const MAX_DEPTH: usize = 64;
const DATA_BEGIN: &str = "=== SSE data(JSON display; not wire text) ===";
const DATA_END: &str = "=== End SSE data ===";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_order_duplicates_and_spelling() {
        let pretty = json(r#"{"b":1.50,"b":[ ],"a":["x\n\",{",{}]}"#, 256).unwrap();
        let expected =
            "{\n  \"b\": 1.50,\n  \"b\": [],\n  \"a\": [\n    \"x\\n\\\",{\",\n    {}\n  ]\n}";
        assert_eq!(pretty, expected);
    }

    #[test]
    fn leaves_alone_what_it_cannot_indent() {
        let deep = "[".repeat(65) + &"]".repeat(65);
        for text in ["not json", r#"{"cut":"#, &deep] {
            assert_eq!(json(text, 100_000).unwrap(), text);
        }
        assert_eq!(json("[1,2,3]", 10), None);
    }
}
