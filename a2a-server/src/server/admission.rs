//! Holds a message to what the agent's card promises.

use a2a_spec::{A2aError, AgentCard, CallContext, ErrorKind, SendMessageRequest, Validate};

pub(super) fn check(
    card: &AgentCard,
    call: &CallContext,
    request: &SendMessageRequest,
) -> Result<(), A2aError> {
    request.validate()?;
    let message = &request.message;
    // Stores index tasks by these two.
    let names = [
        ("message.contextId", message.context_id.as_deref()),
        ("tenant", request.tenant.as_deref()),
    ];
    for (field, name) in names {
        if name.is_some_and(|name| name.len() > MAX_NAME_BYTES) {
            return Err(A2aError::invalid_field(field, format!("is over {MAX_NAME_BYTES} bytes")));
        }
    }
    let mut extensions = card.capabilities.extensions.iter();
    if let Some(missing) = extensions.find(|it| it.required && !call.activates(&it.uri)) {
        let message = format!("this agent requires the extension {}", missing.uri);
        return Err(A2aError::new(ErrorKind::ExtensionSupportRequired, message));
    }
    let mut media_types = message.parts.iter().filter_map(|part| part.media_type.as_deref());
    if let Some(unread) = media_types.find(|media_type| !reads(card, media_type)) {
        let message = format!("this agent does not read parts of type {unread:?}");
        return Err(A2aError::new(ErrorKind::ContentTypeNotSupported, message));
    }
    Ok(())
}

fn reads(card: &AgentCard, media_type: &str) -> bool {
    let of_skills = card.skills.iter().flat_map(|skill| &skill.input_modes);
    card.default_input_modes.is_empty()
        || card.default_input_modes.iter().chain(of_skills).any(|mode| covers(mode, media_type))
}

/// Besides media ranges, cards in use have bare words such as `text` and `json`.
fn covers(mode: &str, media_type: &str) -> bool {
    let matches = |pattern: &str, name: &str| pattern == "*" || pattern.eq_ignore_ascii_case(name);
    let (kind, subtype) = split(media_type);
    let subtype = subtype.unwrap_or_default();
    match split(mode) {
        (word, None) => matches(word, kind) || matches(word, subtype),
        (kinds, Some(subtypes)) => matches(kinds, kind) && matches(subtypes, subtype),
    }
}

fn split(media_type: &str) -> (&str, Option<&str>) {
    let essence = media_type.split(';').next().unwrap_or_default().trim();
    essence.split_once('/').map_or((essence, None), |(kind, subtype)| (kind, Some(subtype)))
}

const MAX_NAME_BYTES: usize = 1024;

#[cfg(test)]
mod tests {
    use super::covers;

    #[test]
    fn modes_cover_media_types_as_ranges_and_as_words() {
        for mode in ["*/*", "*", "text/*", "TEXT/Plain", "text", "plain", "text/plain; q=1"] {
            assert!(covers(mode, "text/plain; charset=utf-8"), "{mode}");
        }
        for mode in ["image/*", "text/html", "json", ""] {
            assert!(!covers(mode, "text/plain"), "{mode}");
        }
    }
}
