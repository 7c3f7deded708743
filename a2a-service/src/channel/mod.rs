//! Adapters between front ends' own formats and A2A.

mod normalize;
mod platform;
mod table;

use std::collections::BTreeMap;
use std::time::Duration;

use a2a_spec::{Json, JsonError, Message, Metadata, Part, SendMessageRequest};
use serde::Serialize;

pub(crate) use self::normalize::{ALREADY_SHOWN, Transcript, events_of_artifact};
pub use self::platform::PlatformChannel;
pub(crate) use self::table::{ChannelTable, Channels, Matched};
use crate::Event;

/// Adapts one front end to the custom entry.
///
/// Register it with [`ServiceBuilder::channel`](crate::ServiceBuilder::channel), then give it a
/// path in the channels config. The example `second_front_end` shows all of it.
pub trait Channel: Send + Sync + 'static {
    /// Finds the conversation and the question in a request.
    fn parse_request(&self, request: &RawRequest) -> Result<ChannelRequest, InvalidRequest>;

    /// Builds the message for the executor. The entry sets its context and task.
    ///
    /// By default it has the question as text and `{body, params, headers}` as data.
    fn build_message(
        &self,
        raw: &RawRequest,
        request: &ChannelRequest,
    ) -> Result<SendMessageRequest, JsonError> {
        let parts = [Part::text(&request.query), Part::data(Json::encode(raw)?)];
        Ok(SendMessageRequest::new(Message::user(parts)))
    }

    /// The frame that shows `event` on a stream, if any. An error drops that frame only.
    fn format_event(
        &self,
        event: &Event,
        request: &ChannelRequest,
        elapsed: Duration,
    ) -> Result<Option<Json>, JsonError>;
}

/// A request to the custom entry.
#[derive(Clone, Debug, Default, Serialize)]
pub struct RawRequest {
    /// The JSON body.
    pub body: Metadata,
    /// The query string, without parameters that look like credentials.
    pub params: BTreeMap<String, String>,
    /// The headers that agents may see, with their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// What the route's `{name}` segments captured.
    #[serde(skip)]
    pub path: BTreeMap<String, String>,
}

/// What a channel finds in a request.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChannelRequest {
    /// The conversation, within its caller, project and agent.
    pub conversation_id: String,
    /// The agent that the front end addresses.
    pub agent_id: String,
    /// The project, if the front end has such a thing.
    pub project_id: String,
    /// The user's question.
    pub query: String,
    /// Whether to answer with a stream of frames.
    pub stream: bool,
}

/// A channel's refusal, answered with 400 and `invalid_request`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidRequest(String);

impl InvalidRequest {
    /// A refusal with this text for the caller.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}
