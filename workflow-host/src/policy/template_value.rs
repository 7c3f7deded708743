//! JSON as templates see it. A list or object that a template only hands on keeps its key order
//! and number spelling.

use std::fmt;
use std::sync::{Arc, OnceLock};

use a2a_spec::MAX_JSON_DEPTH;
use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object, ObjectRepr, Serde, ValueKind};
use minijinja::{Error, ErrorKind, Value};
use serde_json::value::RawValue;

pub(super) fn from_json(json: &RawValue) -> Value {
    if json.get().starts_with(['[', '{']) {
        return Value::from_object(Container { json: json.to_owned(), children: OnceLock::new() });
    }
    match (json.get().parse::<i128>(), serde_json::from_str::<serde_json::Value>(json.get())) {
        (Ok(whole), _) => whole.into(),
        (_, Ok(scalar)) => Serde(scalar).into(),
        _ => Value::UNDEFINED,
    }
}

pub(super) fn to_json(value: &Value, depth: usize) -> Result<String, Error> {
    if let Some(container) = value.downcast_object_ref::<Container>() {
        return Ok(container.json.get().into());
    }
    let unfit = |why: String| Error::new(ErrorKind::InvalidOperation, why);
    let joined = |each: &dyn Fn(Value) -> Result<String, Error>| {
        value.try_iter()?.map(each).collect::<Result<Vec<_>, _>>().map(|all| all.join(","))
    };
    let member = |key: Value| {
        let member = to_json(&value.get_item(&key)?, depth + 1)?;
        Ok(format!("{}:{member}", serde_json::Value::from(key.to_string())))
    };
    match value.kind() {
        _ if depth > MAX_JSON_DEPTH => Err(unfit("the value nests too deeply".into())),
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        ValueKind::Seq | ValueKind::Iterable => {
            Ok(format!("[{}]", joined(&|item| to_json(&item, depth + 1))?))
        }
        ValueKind::Map => Ok(format!("{{{}}}", joined(&member)?)),
        _ => serde_json::to_string(value).map_err(|error| unfit(error.to_string())),
    }
}

/// A list or an object, opened when it is first looked into.
#[derive(Debug)]
struct Container {
    json: Box<RawValue>,
    children: OnceLock<Children>,
}

#[derive(Debug)]
enum Children {
    Items(Vec<Value>),
    Members(IndexMap<String, Value>),
}

impl Container {
    fn is_list(&self) -> bool {
        self.json.get().starts_with('[')
    }

    fn children(&self) -> &Children {
        self.children.get_or_init(|| {
            let text = self.json.get();
            if self.is_list() {
                let items: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
                return Children::Items(items.into_iter().map(from_json).collect());
            }
            let members: IndexMap<_, &RawValue> = serde_json::from_str(text).unwrap_or_default();
            Children::Members(
                members.into_iter().map(|(key, json)| (key, from_json(json))).collect(),
            )
        })
    }
}

impl Object for Container {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.is_list() { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match self.children() {
            Children::Items(items) => items.get(key.as_usize()?).cloned(),
            Children::Members(members) => members.get(key.as_str()?).cloned(),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match self.children() {
            Children::Items(items) => Enumerator::Seq(items.len()),
            Children::Members(members) => {
                Enumerator::Values(members.keys().map(|key| key.as_str().into()).collect())
            }
        }
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.json.get())
    }
}
