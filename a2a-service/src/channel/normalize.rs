//! From a task's A2A events to the events that channels format.

use a2a_spec::{A2aError, Artifact, Content, Json, Message, Part, StreamResponse, TaskState};

use crate::dispatcher::state_name;
use crate::event::{Answer, Event, kind};
use crate::object::{Object, members};

/// Marks the status message of a failure that the stream has shown as an event before.
pub(crate) const ALREADY_SHOWN: &str = "already_shown";

/// Reads one turn's stream, and remembers how it ended.
#[derive(Default)]
pub(crate) struct Transcript {
    answer: Answer,
    state: TaskState,
    said: String,
}

impl Transcript {
    /// What a stream item shows. A snapshot shows nothing, since it holds earlier turns.
    pub(crate) fn read(&mut self, item: Result<StreamResponse, A2aError>) -> Vec<Event> {
        let events = match item {
            Ok(StreamResponse::ArtifactUpdate(update)) => events_of_artifact(&update.artifact),
            Ok(StreamResponse::StatusUpdate(update)) => {
                self.read_status(update.status.state, update.status.message.as_deref())
            }
            Ok(StreamResponse::Task(_) | StreamResponse::Message(_)) => Vec::new(),
            Err(error) => {
                let why = Message::agent([Part::text(error.message())]);
                self.read_status(TaskState::Failed, Some(&why))
            }
        };
        events.iter().for_each(|event| self.answer.observe(event));
        events
    }

    /// The answer or the question that the turn ended with, and why it failed if it did.
    pub(crate) fn conclude(mut self) -> (String, Option<String>) {
        let answer = self.answer.take().unwrap_or_default();
        match self.state {
            TaskState::Completed => (answer, None),
            state if state.is_interrupted() && answer.is_empty() => (self.said, None),
            state if state.is_interrupted() => (answer, None),
            state if state.is_terminal() && !self.said.is_empty() => (answer, Some(self.said)),
            state => (answer, Some(format!("the task is {}", state_name(state)))),
        }
    }

    fn read_status(&mut self, state: TaskState, message: Option<&Message>) -> Vec<Event> {
        (self.state, self.said) = (state, message.map(Message::text).unwrap_or_default());
        let kind = match state {
            _ if message.is_some_and(|it| it.metadata.contains_key(ALREADY_SHOWN)) => {
                return Vec::new();
            }
            TaskState::Failed | TaskState::Rejected => kind::FAILED,
            TaskState::InputRequired | TaskState::AuthRequired => kind::INPUT_REQUIRED,
            TaskState::Working if !self.said.is_empty() => kind::THOUGHT,
            // A plain A2A agent has no answer events, only this text.
            TaskState::Completed if !self.said.is_empty() && self.answer.is_empty() => {
                kind::FINAL_ANSWER_CHUNK
            }
            _ => return Vec::new(),
        };
        vec![Event::text(kind, &self.said)]
    }
}

/// One event for each part that is not text. The text is the first one's content if it has none.
pub(crate) fn events_of_artifact(artifact: &Artifact) -> Vec<Event> {
    let declared = artifact.metadata.text("type");
    let declared = declared.as_deref();
    let mut events: Vec<_> =
        artifact.parts.iter().filter_map(|part| event_of_part(part, declared)).collect();
    let text = artifact.text();
    match events.first_mut() {
        _ if text.is_empty() => {}
        Some(first) if first.kind != kind::WORKFLOW_FRAME && first.content().is_empty() => {
            first.data.insert("content", Json::string(&text));
        }
        Some(_) => events.insert(0, Event::text(kind::THOUGHT, &text)),
        None => events.push(Event::text(declared.unwrap_or(kind::THOUGHT), &text)),
    }
    events
}

fn event_of_part(part: &Part, declared: Option<&str>) -> Option<Event> {
    let bare = || Event::new(declared.unwrap_or(kind::THOUGHT));
    let name = || part.filename.as_deref().unwrap_or_default();
    let value = match &part.content {
        Content::Text(_) => return None,
        Content::Url(url) => {
            return Some(bare().with_text("url", url).with_text("filename", name()));
        }
        Content::Raw(_) => return Some(bare().with_text("filename", name())),
        Content::Data(value) => value,
    };
    let Some(mut data) = members(value) else {
        return Some(bare().with("value", value.clone()));
    };
    let is_workflow_frame = declared == Some(kind::WORKFLOW_FRAME)
        || data.contains_key("event") && data.get("data").is_some_and(Json::is_object);
    if is_workflow_frame {
        return Some(Event { kind: kind::WORKFLOW_FRAME.into(), data });
    }
    let kind = data.text("type").as_deref().or(declared).unwrap_or(kind::THOUGHT).into();
    data.remove("type");
    Some(Event { kind, data })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn artifacts_become_events() {
        for (artifact, expected) in [
            (r#"{"parts":[{"text":"a"},{"text":"b"}]}"#, r#"[["thought",{"content":"ab"}]]"#),
            (
                r#"{"parts":[{"text":"hi"},{"data":{"type":"summary","n":1.50}}]}"#,
                r#"[["summary",{"n":1.50,"content":"hi"}]]"#,
            ),
            (
                r#"{"parts":[{"data":{"n":1}},{"data":[2]}],"metadata":{"type":"row"}}"#,
                r#"[["row",{"n":1}],["row",{"value":[2]}]]"#,
            ),
            (
                r#"{"parts":[{"data":{"event":"end","data":{}}}]}"#,
                r#"[["versatile_proxy",{"event":"end","data":{}}]]"#,
            ),
            (
                r#"{"parts":[{"url":"https://files.example/a","filename":"a.pdf"}]}"#,
                r#"[["thought",{"url":"https://files.example/a","filename":"a.pdf"}]]"#,
            ),
        ] {
            let events = events_of_artifact(&serde_json::from_str(artifact).unwrap());
            let pairs = Vec::from_iter(events.into_iter().map(|event| (event.kind, event.data)));
            assert_eq!(serde_json::to_string(&pairs).unwrap(), expected);
        }
    }
}
