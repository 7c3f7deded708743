//! Lenient reading of the JSON objects that front ends and agents send.

use std::borrow::Cow;

use a2a_spec::{Json, Metadata};

/// Reads members without minding that they are missing, null or of another type.
pub(crate) trait Object {
    /// The member as text, unless it is missing or empty. Other values give their JSON.
    fn text(&self, name: &str) -> Option<Cow<'_, str>>;

    /// The member, if it is an object.
    fn object(&self, name: &str) -> Option<Metadata>;

    /// A copy that lacks these members.
    fn without(&self, names: &[&str]) -> Metadata;
}

impl Object for Metadata {
    fn text(&self, name: &str) -> Option<Cow<'_, str>> {
        let value = self.get(name).filter(|value| !matches!(value.get(), "null" | r#""""#))?;
        Some(value.as_string().unwrap_or(Cow::Borrowed(value.get())))
    }

    fn object(&self, name: &str) -> Option<Metadata> {
        members(self.get(name)?)
    }

    fn without(&self, names: &[&str]) -> Metadata {
        let kept = self.iter().filter(|(name, _)| !names.contains(&name.as_str()));
        kept.map(|(name, value)| (name, value.clone())).collect()
    }
}

/// The members of `value`, if it is an object.
pub(crate) fn members(value: &Json) -> Option<Metadata> {
    value.is_object().then(|| value.decode().ok()).flatten()
}

/// Whether `value` is anything but `false`, `null`, zero or empty.
pub(crate) fn is_truthy(value: &Json) -> bool {
    !matches!(value.get(), "false" | "null" | r#""""# | "[]" | "{}")
        && value.get().parse::<f64>() != Ok(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_empty_and_zero_values_are_false() {
        for text in ["false", "null", "0", "-0.0", "0e3", r#""""#, "[]", "{}"] {
            assert!(!is_truthy(&text.parse().unwrap()), "{text}");
        }
        for text in ["true", "1", r#""false""#, r#""0""#, "[0]"] {
            assert!(is_truthy(&text.parse().unwrap()), "{text}");
        }
    }
}
