//! The deserializer of one value.

use std::borrow::Cow;

use serde::de::{self, DeserializeSeed, Deserializer, Visitor};
use serde::forward_to_deserialize_any;
use serde_json::Number;

use super::access::{Items, Members, Variant};
use super::{Attempt, Cause, Error, UnknownKeys};
use crate::{Kind, Member, Node, json, same_word};

#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub(super) node: Node<'a>,
    pub(super) attempt: &'a Attempt,
    /// Keys are always text, so they stand for numbers too.
    is_key: bool,
}

impl<'a> Value<'a> {
    pub(super) fn new(node: Node<'a>, attempt: &'a Attempt) -> Self {
        Self { node, attempt, is_key: false }
    }

    pub(super) fn key(node: Node<'a>, attempt: &'a Attempt) -> Self {
        Self { node, attempt, is_key: true }
    }

    pub(super) fn read<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self).map_err(|error| self.claim(error))
    }

    /// Places an error here, unless it belongs to a value further in.
    pub(super) fn claim(self, error: Error) -> Error {
        let Error::Raised(cause) = error else { return error };
        let is_new = !self.attempt.explains(self.node, &cause);
        let problem = is_new.then(|| Box::new(cause.describe(self.node)));
        Error::Placed { offset: self.node.offset(), problem }
    }

    /// Text that stands for a number or a boolean.
    fn loose_text(self) -> Option<Cow<'a, str>> {
        let is_loose = self.node.kind() == Kind::Text && (self.is_key || self.node.is_yaml());
        self.node.text().filter(|_| is_loose)
    }

    fn number<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.loose_text().and_then(|text| text.trim().parse().ok()) {
            Some(number) => visit_number(&number, visitor),
            None => self.deserialize_any(visitor),
        }
    }

    fn whole_number<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.node.json().strip_suffix(".0").and_then(|whole| whole.parse().ok()) {
            Some(number) => visit_number(&number, visitor),
            None => self.number(visitor),
        }
    }

    fn members(self) -> impl Iterator<Item = Member<'a>> {
        self.node.members().filter(move |member| {
            !self.attempt.leaves_out(member.key) && !self.attempt.leaves_out(member.value)
        })
    }

    fn report_misspelt_keys(self, known: &[&str]) {
        let members: Vec<_> = self.node.members().collect();
        let (present, unknown): (Vec<_>, Vec<_>) =
            members.iter().partition(|member| known.contains(&&*member.name));
        let is_absent = |key: &&str| !present.iter().any(|member| same_word(&member.name, key));
        for member in unknown.into_iter().filter(|member| !self.attempt.leaves_out(member.key)) {
            if let Some(problem) = member.misspelling(known.iter().copied().filter(is_absent)) {
                self.attempt.report_misspelt(member.key, problem);
            }
        }
    }
}

macro_rules! forward {
    ($target:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
            self.$target(visitor)
        }
    )*};
}

impl<'a> Deserializer<'a> for Value<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.node.kind() {
            Kind::Null => visitor.visit_unit(),
            Kind::Bool => visitor.visit_bool(self.node.json() == "true"),
            Kind::Number => visit_number(&self.node.json().parse().map_err(from_json)?, visitor),
            Kind::Text => self.deserialize_str(visitor),
            Kind::List => self.deserialize_seq(visitor),
            Kind::Object => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.loose_text().map(|text| text.to_ascii_lowercase()).as_deref() {
            Some("true" | "yes" | "on") => visitor.visit_bool(true),
            Some("false" | "no" | "off") => visitor.visit_bool(false),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.node.text() {
            Some(Cow::Borrowed(text)) => visitor.visit_borrowed_str(text),
            Some(Cow::Owned(text)) => visitor.visit_string(text),
            None if self.node.kind() == Kind::Null => visitor.visit_borrowed_str(""),
            None => Err(wrong_type("text")),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.node.kind() == Kind::Null { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        // Raw values announce themselves by a name that only serde_json's own parser can answer.
        if !name.starts_with("$serde_json") {
            return visitor.visit_newtype_struct(self);
        }
        let mut parser = serde_json::Deserializer::from_str(self.node.json());
        parser.deserialize_newtype_struct(name, visitor).map_err(from_json)
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        if !matches!(self.node.kind(), Kind::List | Kind::Null) {
            return Err(wrong_type("a list"));
        }
        let mut items = self.node.items().filter(|item| !self.attempt.leaves_out(*item));
        let read = visitor.visit_seq(Items { items: &mut items, attempt: self.attempt })?;
        items.next().map_or(Ok(read), |_| Err(de::Error::custom("the list has too many items")))
    }

    fn deserialize_tuple<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        if !matches!(self.node.kind(), Kind::Object | Kind::Null) {
            return Err(wrong_type("an object"));
        }
        visitor.visit_map(Members::new(self.members(), self.attempt))
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if !matches!(self.node.kind(), Kind::Object | Kind::Null) {
            return Err(wrong_type("an object"));
        }
        let mut has_unknown = false;
        // Editors read `$schema`, so even a type that denies unknown keys lets it by.
        let members = self.members().filter(|member| member.name != "$schema").filter(|member| {
            let is_known = known.contains(&&*member.name);
            has_unknown |= !is_known;
            !is_known || member.value.kind() != Kind::Null
        });
        let read = visitor.visit_map(Members::new(members, self.attempt));
        // After an error further in, the next attempt comes back here.
        let is_finished = !matches!(read, Err(Error::Placed { .. }));
        if has_unknown && is_finished && self.attempt.unknown_keys == UnknownKeys::RefuseNearMisses
        {
            self.report_misspelt_keys(known);
        }
        read
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let mut members = self.node.members();
        let (word, content) = match (self.node.text(), members.next(), members.next()) {
            (Some(word), ..) => (word, None),
            (None, Some(only), None) => (only.name, Some(Self::new(only.value, self.attempt))),
            _ => return Err(wrong_type(&format!("one of `{}`", known.join("`, `")))),
        };
        if content.is_some_and(|content| self.attempt.leaves_out(content.node)) {
            return Err(Error::Placed { offset: self.node.offset(), problem: None });
        }
        let exact = known.iter().find(|name| **name == word);
        let name = exact.or_else(|| known.iter().find(|name| same_word(name, &word)));
        visitor.visit_enum(Variant { name: name.copied().unwrap_or(&word), content })
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    forward!(deserialize_str: deserialize_string deserialize_char deserialize_identifier);
    forward!(number: deserialize_f32 deserialize_f64);
    forward!(whole_number: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    forward!(whole_number: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);

    forward_to_deserialize_any!(<W: Visitor<'a>> i128 u128 bytes byte_buf unit unit_struct tuple_struct);
}

fn visit_number<'a, V: Visitor<'a>>(number: &Number, visitor: V) -> Result<V::Value, Error> {
    match (number.as_u64(), number.as_i64()) {
        (Some(whole), _) => visitor.visit_u64(whole),
        (_, Some(whole)) => visitor.visit_i64(whole),
        _ => visitor.visit_f64(number.as_f64().unwrap_or(f64::NAN)),
    }
}

fn wrong_type(expected: &str) -> Error {
    Error::Raised(Cause::WrongType { expected: expected.into() })
}

fn from_json(error: serde_json::Error) -> Error {
    de::Error::custom(json::bare_message(&error))
}
