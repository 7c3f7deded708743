//! Short ways for an agent to say something.

use a2a_spec::{Message, Part, Text};

/// What can stand for an agent's message: text, parts, or a [`Message`].
pub trait IntoMessage: Send {
    /// The message. The turn fills in its role and ids.
    fn into_message(self) -> Message;
}

impl IntoMessage for Message {
    fn into_message(self) -> Message {
        self
    }
}

impl IntoMessage for Vec<Part> {
    fn into_message(self) -> Message {
        Message::agent(self)
    }
}

impl IntoMessage for Part {
    fn into_message(self) -> Message {
        Message::agent([self])
    }
}

impl IntoMessage for Text {
    fn into_message(self) -> Message {
        Part::text(self).into_message()
    }
}

impl IntoMessage for String {
    fn into_message(self) -> Message {
        Part::text(self).into_message()
    }
}

impl IntoMessage for &str {
    fn into_message(self) -> Message {
        Part::text(self).into_message()
    }
}
