//! Reads results and errors out of what a remote sends.

use std::borrow::Cow;

use a2a_spec::{ArtifactId, Json, Metadata, Part, TaskStatus};
use indexmap::IndexMap;
use serde::Serialize;

use crate::event::Chunk;
use crate::object::{Object, members};

/// What a remote's artifacts say about how it will have ended.
#[derive(Default)]
pub(super) struct Outcome {
    /// Plain text, which is the result of an agent that puts none in its last status.
    texts: IndexMap<ArtifactId, String>,
    /// The text of an `error` or `exception` frame.
    pub(super) error: Option<String>,
}

impl Outcome {
    pub(super) fn observe(&mut self, chunk: &Chunk) {
        let id = &chunk.artifact.artifact_id;
        if let Some(text) = self.texts.get_mut(id).filter(|_| !chunk.append) {
            text.clear();
        }
        for part in &chunk.artifact.parts {
            if let Some(frame) = proxied(part).as_ref().or(part.as_data()) {
                self.error = error_frame(frame).or(self.error.take());
            } else if let Some(text) = part.as_text() {
                self.texts.entry(id.clone()).or_default().push_str(text);
            }
        }
    }

    /// The text of the status, or else of the artifacts.
    pub(super) fn text(&self, status: &TaskStatus) -> String {
        let said = status_text(status);
        if said.is_empty() {
            Vec::from_iter(self.texts.values().map(String::as_str)).join("\n")
        } else {
            said
        }
    }

    pub(super) fn result(&self, status: &TaskStatus, metadata: &Metadata) -> WorkflowResult {
        let declared = metadata.text("cascade_result").map(Cow::into_owned);
        let marked = || marked_text(status, "workflow_result").map(str::to_owned);
        let result = declared.or_else(marked).unwrap_or_else(|| self.text(status));
        WorkflowResult { workflow_result: result }
    }

    /// Why the task did not complete, if it says.
    pub(super) fn failure(&self, status: &TaskStatus) -> Option<String> {
        let marked = marked_text(status, "upstream_error").map(|text| {
            match Json::from_text(text).ok().as_ref().and_then(members) {
                Some(details) => error_text(&details.object("data").unwrap_or(details)),
                None => text.to_owned(),
            }
        });
        let plain = || Some(status_text(status)).filter(|text| !text.is_empty());
        self.error.clone().or(marked).or_else(plain)
    }
}

#[derive(Serialize)]
pub(super) struct WorkflowResult {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) workflow_result: String,
}

pub(super) const NO_DETAILS: &str = "VA 任务异常终止";

/// The JSON in a text part that stands for a data part.
pub(super) fn proxied(part: &Part) -> Option<Json> {
    Json::from_text(part.as_text().filter(|_| is_marked(part, "data_proxy"))?).ok()
}

pub(super) fn status_text(status: &TaskStatus) -> String {
    status.message.as_ref().map(|message| message.text()).unwrap_or_default()
}

fn marked_text<'a>(status: &'a TaskStatus, vatype: &str) -> Option<&'a str> {
    status.message.as_ref()?.parts.iter().find(|part| is_marked(part, vatype))?.as_text()
}

fn is_marked(part: &Part, vatype: &str) -> bool {
    part.metadata.text("vatype").is_some_and(|marked| marked == vatype)
}

fn error_frame(frame: &Json) -> Option<String> {
    let frame = members(Some(frame).filter(|frame| frame.get().contains(r#""event""#))?)?;
    matches!(&*frame.text("event")?, "error" | "exception")
        .then(|| error_text(&frame.object("data").unwrap_or_default()))
}

fn error_text(details: &Metadata) -> String {
    let message = details.text("message").or_else(|| details.text("msg"));
    match details.text("code") {
        Some(code) => {
            format!("执行报错，错误码：{code}，错误信息：{}", message.unwrap_or_default())
        }
        None => message.unwrap_or("VA 上游报错".into()).into_owned(),
    }
}
