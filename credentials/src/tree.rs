//! A file of secrets, decrypted, with the place of each value kept for messages.

use a2a_files::{Document, Kind, Node, Problems};
use indexmap::IndexMap;
use secrecy::{ExposeSecret, SecretString};

use crate::login::json_object;
use crate::{SecretKey, reveal};

#[derive(Clone)]
pub(crate) struct Tree<'a> {
    node: Node<'a>,
    /// The keys that lead here, such as `Agent A.bearerAuth.password`.
    path: String,
    value: Value<'a>,
}

#[derive(Clone)]
enum Value<'a> {
    Object(IndexMap<String, Tree<'a>>),
    List(Vec<Tree<'a>>),
    Text(SecretString),
    Other,
}

impl<'a> Tree<'a> {
    /// Decrypts every `enc:` string in `document`, used or not.
    pub(crate) fn decrypt(
        document: &'a Document,
        key: Option<&SecretKey>,
    ) -> Result<Self, Problems> {
        let mut problems = Problems::new();
        let tree = Self::new(document.root(), String::new(), key, &mut problems);
        problems.or(tree)
    }

    fn new(node: Node<'a>, path: String, key: Option<&SecretKey>, problems: &mut Problems) -> Self {
        let mut child = |name: &str, node| {
            let path = if path.is_empty() { name.into() } else { format!("{path}.{name}") };
            Self::new(node, path, key, problems)
        };
        let value = match (node.kind(), node.text()) {
            (Kind::Object, _) => Value::Object(
                node.members().map(|it| (it.name.to_string(), child(&it.name, it.value))).collect(),
            ),
            (Kind::List, _) => Value::List(
                node.items().enumerate().map(|(at, item)| child(&at.to_string(), item)).collect(),
            ),
            (Kind::Text, Some(text)) => reveal(&text, key).map_or_else(
                |error| {
                    problems.push(node.problem("bad_secret", format!("`{path}`: {error}")));
                    Value::Other
                },
                Value::Text,
            ),
            _ => Value::Other,
        };
        Self { node, path, value }
    }

    /// Lays `other` over this: objects merge, and all else replaces.
    pub(crate) fn merge(&mut self, other: &Self) {
        let (Value::Object(ours), Value::Object(theirs)) = (&mut self.value, &other.value) else {
            return self.clone_from(other);
        };
        for (name, value) in theirs {
            ours.entry(name.clone()).and_modify(|it| it.merge(value)).or_insert(value.clone());
        }
        (self.node, self.path) = (other.node, other.path.clone());
    }

    /// The member `name`, unless it is absent or null.
    pub(crate) fn get(&self, name: &str) -> Option<&Self> {
        let Value::Object(members) = &self.value else { return None };
        members.get(name).filter(|member| !member.is_null())
    }

    /// All members, null ones too. Null has none.
    pub(crate) fn members(&self) -> Result<Vec<(&str, &Self)>, Problems> {
        match &self.value {
            Value::Object(members) => Ok(members.iter().map(|(k, v)| (k.as_str(), v)).collect()),
            _ if self.is_null() => Ok(Vec::new()),
            _ => Err(self.problem("wrong_type", "must be an object")),
        }
    }

    /// A string, or a number or boolean as it is spelled.
    pub(crate) fn text(&self) -> Result<&str, Problems> {
        match &self.value {
            Value::Text(text) => Ok(text.expose_secret()),
            Value::Other if self.is_null() => Ok(""),
            Value::Other => Ok(self.node.json()),
            Value::Object(_) | Value::List(_) => Err(self.problem("wrong_type", "must be text")),
        }
    }

    pub(crate) fn json(&self) -> String {
        match &self.value {
            Value::Object(members) => {
                let members = members.iter().map(|(name, value)| (name.as_str(), value.json()));
                json_object(members).expose_secret().into()
            }
            Value::List(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(Self::json)).join(","))
            }
            Value::Text(text) => serde_json::Value::from(text.expose_secret()).to_string(),
            Value::Other => self.node.json().into(),
        }
    }

    pub(crate) fn problem(&self, code: &'static str, complaint: &str) -> Problems {
        let subject =
            if self.path.is_empty() { "the file".into() } else { format!("`{}`", self.path) };
        self.node.problem(code, format!("{subject} {complaint}")).into()
    }

    fn is_null(&self) -> bool {
        matches!(self.node.kind(), Kind::Null)
    }
}
