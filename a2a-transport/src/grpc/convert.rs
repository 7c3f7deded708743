//! Between the public types and the fields of protobuf messages.

use std::collections::BTreeMap;
use std::fmt;

use a2a_spec::{ArtifactId, ContextId, FieldViolation, MessageId, Role, TaskId, TaskState, Text};

/// The protobuf form of an `S`.
pub(super) trait Proto<S>: Sized {
    fn of(value: &S) -> Result<Self, Unfit>;

    fn read(self) -> Result<S, Unfit>;
}

/// A value that has no form on the other side, and the field that holds it.
#[derive(Debug)]
pub(super) struct Unfit(Box<FieldViolation>);

impl Unfit {
    pub(super) fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(FieldViolation { field: String::new(), description: cause.to_string() }))
    }

    /// Extends the path outwards.
    pub(super) fn within(mut self, field: &str) -> Self {
        let separator = if self.0.field.is_empty() { "" } else { "." };
        self.0.field = format!("{field}{separator}{}", self.0.field);
        self
    }
}

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.field.as_str() {
            "" => f.write_str(&self.0.description),
            field => write!(f, "{field}: {}", self.0.description),
        }
    }
}

impl From<prost::DecodeError> for Unfit {
    fn from(error: prost::DecodeError) -> Self {
        Self::new(error)
    }
}

/// As the error of the request that holds the value.
impl From<Unfit> for a2a_spec::A2aError {
    fn from(unfit: Unfit) -> Self {
        match *unfit.0 {
            FieldViolation { field, description } if field.is_empty() => {
                Self::new(a2a_spec::ErrorKind::InvalidParams, description)
            }
            FieldViolation { field, description } => Self::invalid_field(field, description),
        }
    }
}

macro_rules! strings {
    ($($name:ty),*) => {$(
        impl Proto<$name> for String {
            fn of(value: &$name) -> Result<Self, Unfit> {
                Ok(value.as_str().into())
            }

            fn read(self) -> Result<$name, Unfit> {
                Ok(<$name>::from(self))
            }
        }

        /// A string without presence is unset when it is empty.
        impl Proto<Option<$name>> for String {
            fn of(value: &Option<$name>) -> Result<Self, Unfit> {
                Ok(value.as_deref().unwrap_or_default().into())
            }

            fn read(self) -> Result<Option<$name>, Unfit> {
                Ok((!self.is_empty()).then(|| <$name>::from(self)))
            }
        }
    )*};
}

strings!(String, Text, TaskId, ContextId, MessageId, ArtifactId);

macro_rules! enums {
    ($($name:ident),*) => {$(
        impl Proto<$name> for i32 {
            fn of(value: &$name) -> Result<Self, Unfit> {
                Ok(*value as i32)
            }

            fn read(self) -> Result<$name, Unfit> {
                $name::from_number(self)
                    .ok_or_else(|| Unfit::new(format_args!("{self} is no {}", stringify!($name))))
            }
        }
    )*};
}

enums!(Role, TaskState);

impl Proto<Option<TaskState>> for i32 {
    fn of(state: &Option<TaskState>) -> Result<Self, Unfit> {
        Self::of(&state.unwrap_or_default())
    }

    fn read(self) -> Result<Option<TaskState>, Unfit> {
        (self != 0).then(|| self.read()).transpose()
    }
}

impl Proto<u32> for i32 {
    fn of(count: &u32) -> Result<Self, Unfit> {
        Self::try_from(*count).map_err(|_| Unfit::new(format_args!("must be at most {}", i32::MAX)))
    }

    fn read(self) -> Result<u32, Unfit> {
        u32::try_from(self).map_err(|_| Unfit::new("must not be negative"))
    }
}

impl Proto<bool> for bool {
    fn of(value: &bool) -> Result<Self, Unfit> {
        Ok(*value)
    }

    fn read(self) -> Result<bool, Unfit> {
        Ok(self)
    }
}

impl<S, P: Proto<S>> Proto<Option<S>> for Option<P> {
    fn of(value: &Option<S>) -> Result<Self, Unfit> {
        value.as_ref().map(P::of).transpose()
    }

    fn read(self) -> Result<Option<S>, Unfit> {
        self.map(P::read).transpose()
    }
}

impl<S, P: Proto<S>> Proto<Vec<S>> for Vec<P> {
    fn of(items: &Vec<S>) -> Result<Self, Unfit> {
        convert_all(items.iter(), P::of)
    }

    fn read(self) -> Result<Vec<S>, Unfit> {
        convert_all(self.into_iter(), P::read)
    }
}

impl<S, P: Proto<S>> Proto<BTreeMap<String, S>> for BTreeMap<String, P> {
    fn of(entries: &BTreeMap<String, S>) -> Result<Self, Unfit> {
        entries.iter().map(|(key, value)| Ok((key.clone(), P::of(value)?))).collect()
    }

    fn read(self) -> Result<BTreeMap<String, S>, Unfit> {
        self.into_iter().map(|(key, value)| Ok((key, P::read(value)?))).collect()
    }
}

/// Unlike `collect`, it leaves no spare capacity in what a server may go on to store.
fn convert_all<A, B>(
    items: impl ExactSizeIterator<Item = A>,
    convert: impl Fn(A) -> Result<B, Unfit>,
) -> Result<Vec<B>, Unfit> {
    let mut converted = Vec::with_capacity(items.len());
    for item in items {
        converted.push(convert(item)?);
    }
    Ok(converted)
}

/// Declares prost messages, each the [`Proto`] of the public type with the same name and fields.
macro_rules! messages {
    ($($name:ident { $($tag:tt $field:ident: $ty:ty = [$($kind:tt)*],)* })*) => {$(
        #[derive(prost::Message, PartialEq)]
        #[prost(skip_debug)]
        pub(super) struct $name {
            $(#[prost($($kind)*, tag = $tag)] $field: $ty,)*
        }

        impl Proto<a2a_spec::$name> for $name {
            fn of(value: &a2a_spec::$name) -> Result<Self, Unfit> {
                Ok(Self {$(
                    $field: Proto::of(&value.$field).map_err(|it| it.within(stringify!($field)))?,
                )*})
            }

            fn read(self) -> Result<a2a_spec::$name, Unfit> {
                Ok(a2a_spec::$name {$(
                    $field: self.$field.read().map_err(|it| it.within(stringify!($field)))?,
                )*})
            }
        }
    )*};
}
pub(super) use messages;

/// Declares a prost message that is one `oneof`, after the public enum of the same name.
macro_rules! oneof {
    ($name:ident($members:ident = $path:tt, $tags:tt) { $($tag:tt $member:ident: $ty:ty,)* }) => {
        #[derive(prost::Message, PartialEq)]
        #[prost(skip_debug)]
        pub(super) struct $name {
            #[prost(oneof = $path, tags = $tags)]
            member: Option<$members>,
        }

        #[derive(prost::Oneof, PartialEq)]
        #[prost(skip_debug)]
        enum $members {
            $(#[prost(message, tag = $tag)] $member($ty),)*
        }

        impl $name {
            fn with_member(value: &a2a_spec::$name) -> Result<Self, Unfit> {
                $(if let a2a_spec::$name::$member(inner) = value {
                    return Ok(Self { member: Some($members::$member(Proto::of(inner)?)) });
                })*
                Ok(Self { member: None })
            }

            fn into_member(self) -> Result<Option<a2a_spec::$name>, Unfit> {
                Ok(match self.member {
                    $(Some($members::$member(inner)) => Some(a2a_spec::$name::$member(inner.read()?)),)*
                    None => None,
                })
            }
        }
    };
}
pub(super) use oneof;
