//! The `metadata` object of messages, parts, artifacts, tasks and events.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Json, Text};

/// A JSON object whose keys keep their order and whose values stay raw.
///
/// Clones share the entries until one of them changes. An empty one allocates nothing.
#[derive(Clone, Default)]
pub struct Metadata(Option<Arc<Entries>>);

type Entries = IndexMap<Text, Json>;

impl Metadata {
    /// An object without entries.
    pub const fn new() -> Self {
        Self(None)
    }

    /// Adds or replaces an entry.
    #[must_use]
    pub fn with(mut self, key: impl Into<Text>, value: Json) -> Self {
        self.insert(key, value);
        self
    }

    /// Adds an entry, or replaces it in place and returns the old value.
    pub fn insert(&mut self, key: impl Into<Text>, value: Json) -> Option<Json> {
        self.entries_mut().insert(key.into(), value)
    }

    /// Removes an entry, keeping the order of the others.
    pub fn remove(&mut self, key: &str) -> Option<Json> {
        self.get(key)?;
        self.entries_mut().shift_remove(key)
    }

    /// Adds the entries of `newer`, whose values win.
    pub fn merge(&mut self, newer: &Self) {
        if newer.is_empty() {
            return;
        }
        if self.is_empty() {
            self.clone_from(newer);
        } else {
            self.extend(newer.iter().map(|(key, value)| (key, value.clone())));
        }
    }

    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.0.as_ref()?.get(key)
    }

    /// Whether there is an entry under `key`.
    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The entries, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&Text, &Json)> {
        self.0.iter().flat_map(|entries| entries.iter())
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |entries| entries.len())
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn entries_mut(&mut self) -> &mut Entries {
        Arc::make_mut(self.0.get_or_insert_default())
    }
}

impl<K: Into<Text>> Extend<(K, Json)> for Metadata {
    fn extend<I: IntoIterator<Item = (K, Json)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<K: Into<Text>> FromIterator<(K, Json)> for Metadata {
    fn from_iter<I: IntoIterator<Item = (K, Json)>>(entries: I) -> Self {
        let mut metadata = Self::new();
        metadata.extend(entries);
        metadata
    }
}

/// Key order plays no part in equality.
impl PartialEq for Metadata {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl Eq for Metadata {}

impl fmt::Debug for Metadata {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl Serialize for Metadata {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries = Option::<Entries>::deserialize(deserializer)?;
        Ok(Self(entries.filter(|entries| !entries.is_empty()).map(Arc::new)))
    }
}

impl JsonSchema for Metadata {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Metadata".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "object" })
    }
}
