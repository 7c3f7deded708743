//! What a host checks against an agent's card before it sends.

use a2a_spec::{AgentCard, Metadata, Text};

use crate::Extension;

/// Checks the first message of a task against the card of its agent.
pub fn check_outgoing(
    card: &AgentCard,
    extensions: &[Text],
    metadata: &Metadata,
) -> Result<(), ActivationError> {
    check_required(card, extensions)?;
    if Extension::Task.activated_in(extensions) || Extension::Task.content_in(metadata).is_some() {
        check_carried(Extension::Task, card, extensions, metadata)?;
    }
    if Extension::Negotiation.activated_in(extensions) && !Extension::Negotiation.declared_by(card)
    {
        return Err(ActivationError::NotDeclared(Extension::Negotiation));
    }
    Ok(())
}

/// Checks a message whose whole purpose is `extension`: an authorization or a subscription.
pub fn check_standalone(
    extension: Extension,
    card: &AgentCard,
    extensions: &[Text],
    metadata: &Metadata,
) -> Result<(), ActivationError> {
    check_carried(extension, card, extensions, metadata)?;
    check_required(card, extensions)
}

/// Why a message must not be sent to an agent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ActivationError {
    /// The card requires the extension with this URI.
    #[error("the agent requires the extension {0:?}, which the message does not activate")]
    RequiredNotActivated(String),
    /// The card lacks the extension.
    #[error("the agent's card does not declare {0}")]
    NotDeclared(Extension),
    /// The message's `extensions` lack it.
    #[error("the message does not activate {0}")]
    NotActivated(Extension),
    /// The message's metadata has nothing under its URI.
    #[error("the message has no {0} content in its metadata")]
    NoContent(Extension),
}

fn check_required(card: &AgentCard, extensions: &[Text]) -> Result<(), ActivationError> {
    let is_activated = |uri: &str| match Extension::from_uri(uri) {
        Some(extension) => extension.activated_in(extensions),
        None => extensions.iter().any(|active| active == uri),
    };
    let mut declared = card.capabilities.extensions.iter();
    match declared.find(|declared| declared.required && !is_activated(&declared.uri)) {
        Some(missing) => Err(ActivationError::RequiredNotActivated(missing.uri.clone())),
        None => Ok(()),
    }
}

fn check_carried(
    extension: Extension,
    card: &AgentCard,
    extensions: &[Text],
    metadata: &Metadata,
) -> Result<(), ActivationError> {
    if !extension.declared_by(card) {
        Err(ActivationError::NotDeclared(extension))
    } else if !extension.activated_in(extensions) {
        Err(ActivationError::NotActivated(extension))
    } else if extension.content_in(metadata).is_none_or(|content| content.is_null()) {
        Err(ActivationError::NoContent(extension))
    } else {
        Ok(())
    }
}
