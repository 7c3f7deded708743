//! The parser's events, with aliases expanded within a budget.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, ScanError, StrInput, Tag};

use crate::{Position, Problem, Problems};

pub(super) struct Events<'a> {
    source: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// What may be needed again: anchored values, and values set aside.
    tape: Vec<Entry<'a>>,
    anchors: HashMap<usize, Range<usize>>,
    /// For each open list and mapping: its anchor and where it starts on the tape, if it has one.
    open: Vec<Option<(usize, usize)>>,
    /// How many reasons there are to tape what is parsed.
    taping: usize,
    /// What is left of each stretch of tape being replayed, innermost last.
    replays: Vec<Range<usize>>,
    replayed_bytes: usize,
}

impl<'a> Events<'a> {
    pub(super) fn new(source: &'a str) -> Self {
        Self {
            source,
            parser: Parser::new_from_str(source),
            tape: Vec::new(),
            anchors: HashMap::new(),
            open: Vec::new(),
            taping: 0,
            replays: Vec::new(),
            replayed_bytes: 0,
        }
    }

    /// The next key or value, or `None` where a list, a mapping or the file ends.
    pub(super) fn next(&mut self) -> Result<Option<Item<'a>>, Problems> {
        loop {
            match self.entry()? {
                Entry::Item(item) => return Ok(Some(item)),
                Entry::Alias(range) => self.replay(range),
                Entry::End => return Ok(None),
            }
        }
    }

    /// Passes over the next value, and returns what [`Self::replay`] needs to bring it back.
    pub(super) fn set_aside(&mut self) -> Result<Range<usize>, Problems> {
        let cursor = |events: &Self| events.replays.last().map_or(events.tape.len(), |r| r.start);
        self.drop_finished_replays();
        let (start, mut depth) = (cursor(self), 0_usize);
        self.taping += 1;
        loop {
            match self.entry()? {
                Entry::Item(Item { token: Token::List | Token::Mapping, .. }) => depth += 1,
                Entry::End => depth = depth.saturating_sub(1),
                Entry::Item(_) | Entry::Alias(_) => {}
            }
            if depth == 0 {
                self.taping -= 1;
                return Ok(start..cursor(self));
            }
        }
    }

    pub(super) fn replay(&mut self, range: Range<usize>) {
        self.replays.push(range);
    }

    fn entry(&mut self) -> Result<Entry<'a>, Problems> {
        self.drop_finished_replays();
        let Some(index) = self.replays.last_mut().and_then(Iterator::next) else {
            return self.parse();
        };
        let entry = self.tape[index].clone();
        self.replayed_bytes += match &entry {
            Entry::Item(Item { token: Token::Plain(text) | Token::Quoted(text), .. }) => {
                text.len() + 2
            }
            _ => 2,
        };
        if self.replayed_bytes > MAX_ALIAS_BYTES {
            let message = format!("YAML aliases expand to over {} MiB", MAX_ALIAS_BYTES >> 20);
            return Err(Problem::new("too_large", message).into());
        }
        Ok(entry)
    }

    fn drop_finished_replays(&mut self) {
        while self.replays.pop_if(|range| range.start == range.end).is_some() {}
    }

    fn parse(&mut self) -> Result<Entry<'a>, Problems> {
        while let Some(parsed) = self.parser.next_event() {
            let (event, span) = parsed.map_err(|error| malformed(&error, self.source))?;
            let at = Position { line: span.start.line(), column: span.start.col() + 1 };
            let (token, anchor, tag) = match event {
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    let is_text = !matches!(style, ScalarStyle::Plain { .. })
                        || tag.as_ref().is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                    (
                        if is_text { Token::Quoted(value) } else { Token::Plain(value) },
                        anchor_id,
                        tag,
                    )
                }
                Event::SequenceStart { anchor_id, tag, .. } => (Token::List, anchor_id, tag),
                Event::MappingStart { anchor_id, tag, .. } => (Token::Mapping, anchor_id, tag),
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => return Ok(self.close()),
                Event::Alias { anchor_id, .. } => return self.alias(anchor_id, at),
                _ => continue,
            };
            refuse_custom(tag.as_deref(), at)?;
            let rest = span.end.byte_offset().and_then(|end| self.source.get(end..));
            let before_colon = rest.is_some_and(|rest| rest.trim_ascii_start().starts_with(':'));
            return Ok(self.start(Item { token, at, before_colon }, anchor));
        }
        Ok(Entry::End)
    }

    /// The parser numbers anchors from 1, and gives 0 for none.
    fn start(&mut self, item: Item<'a>, anchor: usize) -> Entry<'a> {
        let is_scalar = matches!(item.token, Token::Plain(_) | Token::Quoted(_));
        let anchored = (anchor != 0).then_some((anchor, self.tape.len()));
        self.taping += usize::from(anchored.is_some());
        let entry = self.taped(Entry::Item(item));
        if is_scalar {
            self.finish(anchored);
        } else {
            self.open.push(anchored);
        }
        entry
    }

    fn close(&mut self) -> Entry<'a> {
        let entry = self.taped(Entry::End);
        let anchored = self.open.pop().flatten();
        self.finish(anchored);
        entry
    }

    fn finish(&mut self, anchored: Option<(usize, usize)>) {
        if let Some((anchor, start)) = anchored {
            self.anchors.insert(anchor, start..self.tape.len());
            self.taping -= 1;
        }
    }

    fn alias(&mut self, anchor: usize, at: Position) -> Result<Entry<'a>, Problems> {
        let circular = || Problem::new("syntax", "an alias is inside the value it names").on(at);
        let range = self.anchors.get(&anchor).ok_or_else(circular)?.clone();
        Ok(self.taped(Entry::Alias(range)))
    }

    fn taped(&mut self, entry: Entry<'a>) -> Entry<'a> {
        if self.taping > 0 {
            self.tape.push(entry.clone());
        }
        entry
    }
}

#[derive(Clone)]
pub(super) struct Item<'a> {
    pub(super) token: Token<'a>,
    pub(super) at: Position,
    pub(super) before_colon: bool,
}

#[derive(Clone)]
pub(super) enum Token<'a> {
    /// A scalar without quotes, whose spelling decides its type.
    Plain(Cow<'a, str>),
    Quoted(Cow<'a, str>),
    List,
    Mapping,
}

impl Token<'_> {
    pub(super) fn is_null(&self) -> bool {
        matches!(self, Self::Plain(text) if super::scalar::resolve(text).is_some_and(|json| json == "null"))
    }
}

#[derive(Clone)]
enum Entry<'a> {
    Item(Item<'a>),
    Alias(Range<usize>),
    End,
}

/// Dropping a tag would change the meaning: `!ok && x` is a tag and the text `&& x`.
fn refuse_custom(tag: Option<&Tag>, at: Position) -> Result<(), Problems> {
    if tag.is_none_or(Tag::is_yaml_core_schema) {
        return Ok(());
    }
    let problem = Problem::new("syntax", "YAML tags are not supported");
    Err(problem.with_fix("put quotes around text that starts with `!`").on(at).into())
}

fn malformed(error: &ScanError, source: &str) -> Problem {
    let at = Position { line: error.marker().line(), column: error.marker().col() + 1 };
    // The parser often notices on the line after the slip.
    let near =
        Vec::from_iter(source.lines().take(at.line).skip(at.line.saturating_sub(2))).concat();
    let fix = if near.contains("```") {
        "remove the Markdown fence"
    } else if near.contains(['\u{a0}', '\u{3000}']) {
        "replace the no-break or wide space nearby"
    } else if near.contains('\t') {
        "indent with spaces, not tabs"
    } else if near.contains(['：', '，']) {
        "between keys and values, use the ASCII `: ` and `,`"
    } else {
        "check the indentation, and quote text that holds `: ` or starts with a symbol"
    };
    Problem::new("syntax", format!("invalid YAML: {}", error.info())).with_fix(fix).on(at)
}

const MAX_ALIAS_BYTES: usize = 16 << 20;
