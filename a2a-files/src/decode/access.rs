//! Hands the insides of lists, objects and enums to serde's visitors.

use std::marker::PhantomData;

use serde::de::value::StrDeserializer;
use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use super::{Attempt, Error, Value};
use crate::{Member, Node};

pub(super) struct Items<'a, I> {
    pub(super) items: I,
    pub(super) attempt: &'a Attempt,
}

impl<'a, I: Iterator<Item = Node<'a>>> SeqAccess<'a> for Items<'a, I> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.items.next().map(|item| Value::new(item, self.attempt).read(seed)).transpose()
    }
}

pub(super) struct Members<'a, I> {
    members: I,
    value: Option<Node<'a>>,
    attempt: &'a Attempt,
}

impl<'a, I> Members<'a, I> {
    pub(super) fn new(members: I, attempt: &'a Attempt) -> Self {
        Self { members, value: None, attempt }
    }
}

impl<'a, I: Iterator<Item = Member<'a>>> MapAccess<'a> for Members<'a, I> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(member) = self.members.next() else { return Ok(None) };
        self.value = Some(member.value);
        Value::key(member.key, self.attempt).read(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Error> {
        match self.value.take() {
            Some(value) => Value::new(value, self.attempt).read(seed),
            None => Err(de::Error::custom("a value was asked for before its key")),
        }
    }
}

/// A bare word, or an object whose one key is that word.
pub(super) struct Variant<'a, 'n> {
    pub(super) name: &'n str,
    pub(super) content: Option<Value<'a>>,
}

impl<'a> Variant<'a, '_> {
    fn content(&self) -> Result<Value<'a>, Error> {
        let name = self.name;
        self.content
            .ok_or_else(|| de::Error::custom(format!("`{name}` needs a value: `{name}: ...`")))
    }
}

impl<'a> EnumAccess<'a> for Variant<'a, '_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(StrDeserializer::<Error>::new(self.name))?, self))
    }
}

impl<'a> VariantAccess<'a> for Variant<'a, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.content.map_or(Ok(()), |content| content.read(PhantomData))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value, Error> {
        self.content()?.read(seed)
    }

    fn tuple_variant<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        let content = self.content()?;
        content.deserialize_seq(visitor).map_err(|error| content.claim(error))
    }

    fn struct_variant<V: Visitor<'a>>(
        self,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let content = self.content()?;
        content.deserialize_struct("", known, visitor).map_err(|error| content.claim(error))
    }
}
