//! What a turn's message says, and what of it agents may see.

use std::borrow::Cow;

use a2a_spec::{
    CallContext, Content, ContextId, Json, JsonError, Message, Metadata, Part, Text, TraceContext,
    is_sensitive_name,
};
use uuid::Uuid;

use crate::object::{Object, members};

/// The key in a message's metadata that counts the delegations which led to it.
pub(crate) const DEPTH_KEY: &str = "cascade_depth";

/// The caller's side of a turn.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The first text part that is not empty.
    pub query: Text,
    /// The body of the front end's request, or else the last data part.
    pub body: Metadata,
    /// The headers of the front end's request that agents may see.
    pub headers: Metadata,
    /// Its query parameters.
    pub params: Metadata,
    /// Names the conversation to agents: its id, with a suffix for an authenticated caller.
    pub conv_id: ContextId,
    /// The conversation at the root of the chain of sub-agents.
    pub session_id: Text,
    /// The sub-agents from the root down to this one.
    pub sub_task_path: Vec<Text>,
    /// How many delegations led to this turn.
    pub depth: u32,
    pub(crate) trace_id: Option<Text>,
    pub(crate) parent: Option<TraceContext>,
}

impl Request {
    pub(crate) fn read(message: &Message, context: &ContextId, call: &CallContext) -> Self {
        let query = message.parts.iter().find_map(|part| match &part.content {
            Content::Text(text) if !text.is_empty() => Some(text.clone()),
            _ => None,
        });
        let data = last_data(message);
        let session = data.object("session_context");
        let envelope = session.as_ref().unwrap_or(&data);
        let text = |name| envelope.text(name).map(|text| Text::from(&*text));
        let sub_task_path = sub_task_path(envelope);
        let conv_id = conv_id(context, call);
        let in_message = envelope.text("traceparent").and_then(|text| text.parse().ok());
        Self {
            query: query.unwrap_or_default(),
            body: envelope.object("body").unwrap_or_else(|| data.without(&["session_context"])),
            headers: envelope.object("headers").unwrap_or_default(),
            params: envelope.object("params").unwrap_or_default(),
            session_id: text("session_id").unwrap_or_else(|| conv_id.as_str().into()),
            depth: declared_depth(message).max(sub_task_path.len().try_into().unwrap_or(u32::MAX)),
            trace_id: text("trace_id"),
            parent: same_trace_or(call.trace.as_ref(), in_message),
            conv_id,
            sub_task_path,
        }
    }
}

/// Whether another agent's delegation sent `message`.
pub(crate) fn is_delegated(message: &Message) -> bool {
    declared_depth(message) > 0
}

/// `input.NAME` of a front end's body, or else `custom_data.inputs.NAME`.
pub(crate) fn input(body: &Metadata, name: &str) -> Option<String> {
    let read = |inputs: Metadata| inputs.text(name).map(Cow::into_owned);
    let custom = || read(body.object("custom_data")?.object("inputs")?);
    body.object("input").and_then(read).or_else(custom)
}

/// Which headers and query parameters get into messages, and so into the store and to agents.
#[derive(Debug)]
pub(crate) struct AllowList(pub(crate) Vec<String>);

impl AllowList {
    pub(crate) fn has_header(&self, name: &str) -> bool {
        self.0.iter().any(|listed| listed.eq_ignore_ascii_case(name))
    }

    pub(crate) fn has_param(&self, name: &str) -> bool {
        !is_sensitive_name(name) || self.has_header(name)
    }

    /// Filters the front end's request that another service has wrapped in `message`.
    pub(crate) fn apply(&self, message: &mut Message) -> Result<(), JsonError> {
        for Part { content, .. } in &mut message.parts {
            let Content::Data(value) = content else { continue };
            let Some(mut data) = members(value) else { continue };
            let mut changed = data.contains_key("body") && self.filter(&mut data)?;
            if let Some(mut session) = data.object("session_context")
                && self.filter(&mut session)?
            {
                data.insert("session_context", Json::encode(&session)?);
                changed = true;
            }
            if changed {
                *value = Json::encode(&data)?;
            }
        }
        Ok(())
    }

    fn filter(&self, envelope: &mut Metadata) -> Result<bool, JsonError> {
        let mut filter = |member, allowed: fn(&Self, &str) -> bool| {
            let given = envelope.object(member).unwrap_or_default();
            let kept = given.iter().filter(|(name, _)| allowed(self, name));
            let kept: Metadata = kept.map(|(name, value)| (name, value.clone())).collect();
            if kept.len() < given.len() {
                envelope.insert(member, Json::encode(&kept)?);
            }
            Ok::<_, JsonError>(kept.len() < given.len())
        };
        Ok(filter("headers", Self::has_header)? | filter("params", Self::has_param)?)
    }
}

pub(crate) fn sub_task_path(holder: &Metadata) -> Vec<Text> {
    let path = holder.get("sub_task_path").and_then(|path| path.decode::<Vec<Json>>().ok());
    let text = |node: &Json| Text::from(node.as_string().as_deref().unwrap_or(node.get()));
    path.unwrap_or_default().iter().map(text).collect()
}

fn last_data(message: &Message) -> Metadata {
    message.parts.iter().rev().find_map(Part::as_data).and_then(members).unwrap_or_default()
}

/// gRPC peers spell whole numbers with a fraction.
fn declared_depth(message: &Message) -> u32 {
    message.metadata.get(DEPTH_KEY).and_then(|depth| depth.decode::<f64>().ok()).unwrap_or(0.0)
        as u32
}

/// Agents keep their memory by conversation id, and two callers may well choose the same one.
fn conv_id(context: &ContextId, call: &CallContext) -> ContextId {
    let Some(caller) = &call.caller else { return context.clone() };
    let (digest, _) = Uuid::new_v5(&Uuid::NAMESPACE_OID, caller.as_bytes()).as_u64_pair();
    format!("{context}.{digest:016x}").into()
}

/// The message's position wins over a header from another trace, which a proxy may have begun.
fn same_trace_or(
    header: Option<&TraceContext>,
    in_message: Option<TraceContext>,
) -> Option<TraceContext> {
    let agrees = |header: &&TraceContext| {
        in_message.as_ref().is_none_or(|it| it.trace_id == header.trace_id)
    };
    header.filter(agrees).cloned().or(in_message)
}
