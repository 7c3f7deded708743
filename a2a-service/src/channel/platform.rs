//! The built-in format of the custom entry.

use std::borrow::Cow;
use std::time::Duration;

use a2a_spec::{Json, JsonError, Metadata};
use serde::Serialize;

use super::{Channel, ChannelRequest, InvalidRequest, RawRequest};
use crate::event::{Event, kind};
use crate::object::{Object, is_truthy};
use crate::request::input;

/// The request and frame format of openJiuwen's service.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlatformChannel;

impl PlatformChannel {
    /// The name under which it is registered.
    pub const CLASS: &str = "channels.mobile_bank_channel.MobileBankChannel";
}

impl Channel for PlatformChannel {
    fn parse_request(&self, request: &RawRequest) -> Result<ChannelRequest, InvalidRequest> {
        let required = |name: &str| {
            let value =
                request.variable(name).or_else(|| request.body.text(name).map(Cow::into_owned));
            value.ok_or_else(|| InvalidRequest::new(format!("{name} is required")))
        };
        Ok(ChannelRequest {
            conversation_id: required("conversation_id")?,
            agent_id: required("agent_id")?,
            project_id: request.variable("project_id").unwrap_or_default(),
            query: input(&request.body, "query").unwrap_or_default(),
            stream: request.body.get("stream").is_none_or(is_truthy),
        })
    }

    fn format_event(
        &self,
        event: &Event,
        request: &ChannelRequest,
        elapsed: Duration,
    ) -> Result<Option<Json>, JsonError> {
        let envelope = Envelope {
            success: true,
            agent_id: &request.agent_id,
            conversation_id: &request.conversation_id,
            output: Some(""),
            error: Some(""),
            execution_time: elapsed.as_secs_f64(),
            custom_rsp_data: None,
            error_code: (event.kind == kind::STEP).then_some(""),
        };
        let data = &event.data;
        match event.kind.as_str() {
            kind::WORKFLOW_FRAME => {
                let Some(event) = data.text("event") else { return Ok(None) };
                let data =
                    data.get("data").cloned().map_or(Data::Members(Metadata::new()), Data::Raw);
                Envelope { output: None, error: None, ..envelope }
                    .around(Body::Workflow { event, data })
            }
            kind::INPUT_REQUIRED => envelope.around(Body::interrupt(data)),
            kind::FAILED => Envelope { success: false, error: Some(&event.content()), ..envelope }
                .around(Body::interrupt(data)),
            kind::SUB_TASK => {
                let node_kind = data.text("node_kind").unwrap_or("agent".into());
                let frame = data.object("data").unwrap_or_default();
                envelope.around(Body::SubTask {
                    event: kind::SUB_TASK,
                    sub_task_path: data.get("sub_task_path"),
                    data: &Body::inner(&frame, &node_kind),
                    node_kind: &node_kind,
                })
            }
            other => {
                let rest = || data.without(&["content", "plugin"]);
                envelope.around(Body::agent(other.into(), data, Data::own_or(data, rest), None))
            }
        }
    }
}

impl RawRequest {
    /// A path variable. `conv_id` is another name for `conversation_id`.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        let short = || self.path.get("conv_id").filter(|_| name == "conversation_id");
        self.path.get(name).or_else(short).cloned()
    }
}

#[derive(Serialize)]
struct Envelope<'a> {
    success: bool,
    agent_id: &'a str,
    conversation_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    execution_time: f64,
    custom_rsp_data: Option<Body<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_code: Option<&'a str>,
}

impl<'a> Envelope<'a> {
    fn around(self, body: Body<'a>) -> Result<Option<Json>, JsonError> {
        Json::encode(&Self { custom_rsp_data: Some(body), ..self }).map(Some)
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Body<'a> {
    Agent {
        data: Data,
        event: Cow<'a, str>,
        content: Cow<'a, str>,
        #[serde(rename = "createdTime")]
        created_time: i64,
        latency: &'static str,
        plugin: Cow<'a, str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        display: Option<&'a Json>,
    },
    Workflow {
        event: Cow<'a, str>,
        data: Data,
    },
    SubTask {
        event: &'static str,
        sub_task_path: Option<&'a Json>,
        node_kind: &'a str,
        data: &'a Body<'a>,
    },
    Verbatim(&'a Metadata),
}

impl<'a> Body<'a> {
    fn agent(
        event: Cow<'a, str>,
        from: &'a Metadata,
        data: Data,
        display: Option<&'a Json>,
    ) -> Self {
        Self::Agent {
            data,
            event,
            content: from.text("content").unwrap_or_default(),
            created_time: jiff::Timestamp::now().as_millisecond(),
            latency: "",
            plugin: from.text("plugin").unwrap_or_default(),
            display,
        }
    }

    fn interrupt(from: &'a Metadata) -> Self {
        Self::agent("interrupt_start".into(), from, Data::Members(Metadata::new()), None)
    }

    /// The frame of one parallel branch.
    fn inner(frame: &'a Metadata, node_kind: &str) -> Self {
        let event = frame.text("event");
        if matches!(event.as_deref(), Some("node_start" | "node_end")) {
            Self::Verbatim(frame)
        } else if node_kind == "workflow" {
            let data = Data::own_or(frame, || frame.clone());
            Self::Workflow { event: event.unwrap_or("message".into()), data }
        } else {
            let event = frame.text("type").or(event).unwrap_or(kind::THOUGHT.into());
            let rest = Data::Members(frame.without(&["type", "content", "plugin"]));
            Self::agent(event, frame, rest, frame.get("display"))
        }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Data {
    Raw(Json),
    Members(Metadata),
}

impl Data {
    fn own_or(frame: &Metadata, otherwise: impl FnOnce() -> Metadata) -> Self {
        let own = frame.get("data").filter(|data| data.is_object());
        own.cloned().map_or_else(|| Self::Members(otherwise()), Self::Raw)
    }
}
