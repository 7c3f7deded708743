//! One value of a document, and the ways to move through it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use serde::de::DeserializeOwned;

use crate::decode::{self, UnknownKeys};
use crate::outline::scalar_length;
use crate::{Document, Position, Problem, Problems, Segment, near_miss};

/// One value of a [`Document`].
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document,
    /// A slice of the document's JSON.
    json: &'a str,
    /// For a list or an object, its number in the document's outline.
    number: usize,
}

impl<'a> Node<'a> {
    /// The root, or a scalar.
    pub(crate) fn new(document: &'a Document, json: &'a str) -> Self {
        Self { document, json, number: 0 }
    }

    /// Reads the value as a `T`, with the leniency that the [crate] describes.
    ///
    /// Unknown keys are ignored, except a near miss of a known key that is itself absent.
    /// Errors about a value's type do not quote the value, which may be a secret.
    pub fn decode<T: DeserializeOwned>(self) -> Result<T, Problems> {
        decode::decode(self, UnknownKeys::RefuseNearMisses)
    }

    /// Like [`Node::decode`], for a format that others extend: no key is taken for a misspelling.
    pub fn decode_foreign<T: DeserializeOwned>(self) -> Result<T, Problems> {
        decode::decode(self, UnknownKeys::Ignore)
    }

    /// What sort of value it is.
    pub fn kind(self) -> Kind {
        match self.json.as_bytes().first() {
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::List,
            Some(b'"') => Kind::Text,
            Some(b't' | b'f') => Kind::Bool,
            Some(b'n') | None => Kind::Null,
            Some(_) => Kind::Number,
        }
    }

    /// The value as JSON, with its key order and number spelling.
    pub fn json(self) -> &'a str {
        self.json
    }

    /// The text of a string. In YAML, where quotes are optional, also that of a number or boolean.
    pub fn text(self) -> Option<Cow<'a, str>> {
        match self.kind() {
            Kind::Text if self.json.contains('\\') => serde_json::from_str(self.json).ok(),
            Kind::Text => self.json.get(1..self.json.len() - 1).map(Cow::Borrowed),
            Kind::Number | Kind::Bool if self.is_yaml() => {
                Some(self.document.spelling(self.offset()).unwrap_or(self.json).into())
            }
            _ => None,
        }
    }

    /// The member `key` of an object, unless it is absent or null.
    pub fn get(self, key: &str) -> Option<Self> {
        let member = self.members().find(|member| member.name == key)?;
        (member.value.kind() != Kind::Null).then_some(member.value)
    }

    /// The items of a list. Any other value has none.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children('[')
    }

    /// The members of an object. Any other value has none.
    pub fn members(self) -> impl Iterator<Item = Member<'a>> {
        let mut children = self.children('{');
        std::iter::from_fn(move || {
            let key = children.next()?;
            Some(Member { name: key.text()?, key, value: children.next()? })
        })
    }

    /// The value at `path`, or else the last one on the way there.
    pub fn at(self, path: &[Segment]) -> Self {
        Finder::default().find(self, path)
    }

    /// Where the value starts.
    pub fn position(self) -> Position {
        self.document.position(self.offset())
    }

    /// An error about this value.
    pub fn problem(self, code: &'static str, message: impl Into<String>) -> Problem {
        self.place(Problem::new(code, message))
    }

    /// The error that this value is not what `expected` describes, such as "a list".
    pub fn wrong_type(self, expected: impl fmt::Display) -> Problem {
        self.problem("wrong_type", format!("expected {expected}, found {}", self.kind()))
    }

    /// Gives a file and position to the problems that have none, following their paths from here.
    #[must_use]
    pub fn locate(self, mut problems: Problems) -> Problems {
        let mut finder = Finder::default();
        for problem in problems.iter_mut().filter(|problem| problem.file.is_none()) {
            problem.file = Some(self.document.name().into());
            problem.position = Some(finder.find(self, &problem.path).position());
        }
        problems.sorted()
    }

    pub(crate) fn place(self, problem: Problem) -> Problem {
        problem.in_file(self.document.name()).on(self.position())
    }

    pub(crate) fn offset(self) -> usize {
        self.json.as_ptr().addr() - self.document.json().as_ptr().addr()
    }

    pub(crate) fn is_yaml(self) -> bool {
        self.document.is_yaml()
    }

    /// The values, and keys if any, inside the bracket `opening`.
    fn children(self, opening: char) -> impl Iterator<Item = Self> {
        let whole = self.document.json();
        let (mut at, mut number) = (self.offset() + 1, self.number + 1);
        let is_open = self.json.starts_with(opening);
        std::iter::from_fn(move || {
            let bytes = is_open.then_some(whole.as_bytes())?;
            while matches!(bytes[at], b',' | b':' | ..=b' ') {
                at += 1;
            }
            let (start, own_number) = (at, number);
            match bytes[at] {
                b']' | b'}' => return None,
                b'[' | b'{' => (at, number) = self.document.outline().pass_over(number),
                _ => at += scalar_length(&bytes[at..]),
            }
            Some(Self { json: &whole[start..at], number: own_number, ..self })
        })
    }
}

/// The content is left out, since it may hold secrets.
impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {:?}", self.kind(), self.position())
    }
}

/// A key of an object and its value.
#[derive(Clone, Debug)]
pub struct Member<'a> {
    /// The text of the key.
    pub name: Cow<'a, str>,
    /// The key, for pointing at it.
    pub key: Node<'a>,
    /// The value.
    pub value: Node<'a>,
}

impl Member<'_> {
    /// The error that this unknown key is a near miss of one of the `absent` known keys, if it is.
    pub fn misspelling<'k>(&self, absent: impl IntoIterator<Item = &'k str>) -> Option<Problem> {
        near_miss(&self.name, absent).map(|meant| self.mistaken_for(meant))
    }

    /// The error that this key is unknown and was meant as another.
    pub fn mistaken_for(&self, meant: &str) -> Problem {
        let problem = self.key.problem("misspelt_key", format!("unknown key `{}`", self.name));
        problem.with_fix(format!("did you mean `{meant}`?"))
    }
}

/// The sorts of value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `null`, or nothing in YAML.
    Null,
    /// `true` or `false`.
    Bool,
    /// A number.
    Number,
    /// A string.
    Text,
    /// An array, or a sequence in YAML.
    List,
    /// An object, or a mapping in YAML.
    Object,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "null",
            Self::Bool => "a boolean",
            Self::Number => "a number",
            Self::Text => "text",
            Self::List => "a list",
            Self::Object => "an object",
        })
    }
}

/// Follows paths, scanning each list and object once however many paths lead through it.
#[derive(Default)]
struct Finder<'a> {
    lists: HashMap<usize, Vec<Node<'a>>>,
    objects: HashMap<usize, Vec<Member<'a>>>,
}

impl<'a> Finder<'a> {
    fn find(&mut self, mut node: Node<'a>, path: &[Segment]) -> Node<'a> {
        for segment in path {
            match self.child(node, segment) {
                Some(child) => node = child,
                None => break,
            }
        }
        node
    }

    fn child(&mut self, node: Node<'a>, segment: &Segment) -> Option<Node<'a>> {
        match segment {
            Segment::Index(index) => {
                let items = self.lists.entry(node.offset());
                items.or_insert_with(|| node.items().collect()).get(*index).copied()
            }
            Segment::Key(key) => {
                let members = self.objects.entry(node.offset());
                let members = members.or_insert_with(|| node.members().collect());
                let exact = members.iter().find(|member| member.name == *key);
                let respelt = || members.iter().find(|member| crate::same_word(&member.name, key));
                exact.or_else(respelt).map(|member| member.value)
            }
        }
    }
}
