//! The messages that delegations send.

use a2a_spec::{
    Content, ContextId, Json, JsonError, Message, Metadata, Part, SendMessageRequest, TaskId, Text,
    TraceContext,
};
use serde::Serialize;

use crate::object::Object;
use crate::request::{DEPTH_KEY, input};
use crate::span::Span;
use crate::turn::Turn;

/// A piece of work for a remote workflow.
pub(super) struct Assignment {
    pub(super) intent: String,
    pub(super) description: String,
    pub(super) target_agent: String,
}

impl Assignment {
    pub(super) fn read(data: &Metadata) -> Self {
        let text = |names: &[&str]| {
            names.iter().find_map(|name| data.text(name)).unwrap_or_default().into_owned()
        };
        Self {
            intent: text(&["intent", "query_intent"]),
            description: text(&["task_description", "query_description"]),
            target_agent: text(&["target_agent"]),
        }
    }

    pub(super) fn describe(&self, span: &Span) {
        span.set("query_intent", || &self.intent);
        span.set("target_agent", || &self.target_agent);
        span.set_content("query_description", || &self.description);
    }

    pub(super) fn request(&self, depth: u32, turn: &Turn) -> Result<SendMessageRequest, JsonError> {
        let with_inputs = |inputs: Option<Metadata>| {
            let inputs = inputs.unwrap_or_default().with("query", Json::string(&self.description));
            Json::encode(&inputs.with("intent", Json::string(&self.intent)))
        };
        let body = &turn.request().body;
        let custom = body.object("custom_data").unwrap_or_default();
        let custom_inputs = with_inputs(custom.object("inputs"))?;
        let body = body
            .clone()
            .with("input", with_inputs(body.object("input"))?)
            .with("custom_data", Json::encode(&custom.with("inputs", custom_inputs))?);
        let data = workflow_data(body, &self.target_agent, &self.intent, turn)?;
        let message = Message::user([Part::text(&self.description), data]);
        request(message, turn.request().conv_id.clone(), depth)
    }
}

/// The caller's answer to a remote's question, with any files that came with it.
pub(super) fn answer(id: TaskId, depth: u32, turn: &Turn) -> Result<SendMessageRequest, JsonError> {
    let asked = turn.request();
    let intent = input(&asked.body, "intent").unwrap_or_default();
    let data = workflow_data(asked.body.clone(), &turn.origin().agent_id, &intent, turn)?;
    let files = turn.task.message().parts.iter();
    let files = files.filter(|part| matches!(part.content, Content::Raw(_) | Content::Url(_)));
    let parts = [Part::text(&asked.query)].into_iter().chain(files.cloned()).chain([data]);
    request(Message::user(parts).with_task(id), asked.conv_id.clone(), depth)
}

/// The caller's message as it came.
pub(super) fn forwarded(
    task_id: Option<TaskId>,
    depth: u32,
    turn: &Turn,
) -> Result<SendMessageRequest, JsonError> {
    let message =
        Message { task_id, reference_task_ids: Vec::new(), ..turn.task.message().clone() };
    let mut request = request(message, turn.request().conv_id.clone(), depth)?;
    let given = turn.task.request();
    request.metadata = given.metadata.clone();
    request
        .configuration
        .accepted_output_modes
        .clone_from(&given.configuration.accepted_output_modes);
    Ok(request)
}

pub(super) fn sub_agent(
    query: &str,
    context: ContextId,
    sub_task_path: &[Text],
    trace: &TraceContext,
    depth: u32,
    turn: &Turn,
) -> Result<SendMessageRequest, JsonError> {
    #[derive(Serialize)]
    struct Data<'a> {
        session_context: Session<'a>,
    }
    #[derive(Serialize)]
    struct Session<'a> {
        headers: &'a Metadata,
        params: &'a Metadata,
        trace_id: Text,
        body: &'a Metadata,
        sub_task_path: &'a [Text],
        session_id: &'a str,
        traceparent: String,
    }

    let asked = turn.request();
    let session_context = Session {
        headers: &asked.headers,
        params: &asked.params,
        trace_id: turn.trace_id(),
        body: &asked.body,
        sub_task_path,
        session_id: &asked.session_id,
        traceparent: trace.to_string(),
    };
    let data = Part::data(Json::encode(&Data { session_context })?);
    request(Message::user([Part::text(query), data]), context, depth)
}

fn workflow_data(
    body: Metadata,
    agent_id: &str,
    intent: &str,
    turn: &Turn,
) -> Result<Part, JsonError> {
    #[derive(Serialize)]
    struct Data<'a> {
        headers: &'a Metadata,
        body: Metadata,
        params: &'a Metadata,
        trace_id: Text,
        agent_id: &'a str,
        target: Target<'a>,
    }
    #[derive(Serialize)]
    struct Target<'a> {
        conversation_id: &'a str,
        #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
        kind: Option<&'a str>,
        #[serde(skip_serializing_if = "str::is_empty")]
        intent: &'a str,
    }

    let asked = turn.request();
    let kind = (!intent.is_empty()).then_some("workflow");
    let data = Data {
        headers: &asked.headers,
        body: body.with("stream", Json::encode(&true)?),
        params: &asked.params,
        trace_id: turn.trace_id(),
        agent_id,
        target: Target { conversation_id: &asked.conv_id, kind, intent },
    };
    Json::encode(&data).map(Part::data)
}

fn request(
    mut message: Message,
    context: ContextId,
    depth: u32,
) -> Result<SendMessageRequest, JsonError> {
    message.metadata.insert(DEPTH_KEY, Json::encode(&depth)?);
    let mut request = SendMessageRequest::new(message.with_context(context));
    // Or the first event would bring the whole message back.
    request.configuration.history_length = Some(0);
    Ok(request)
}
