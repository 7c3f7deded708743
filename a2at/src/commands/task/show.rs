//! Tasks for people and for scripts: results on stdout, progress on stderr.

use std::collections::HashMap;
use std::io::{self, Write};

use a2a_spec::{
    Artifact, ArtifactId, Content, Message, Part, Role, SendMessageResponse, StreamResponse, Task,
    TaskId, TaskState, TaskStatus,
};

use crate::terminal::{note, one_line, plain, say, say_json};

/// How to present a task while it runs.
#[derive(Debug)]
pub(in crate::commands) enum Show {
    Text(Box<Live>),
    /// Only the task's id, for a script to keep.
    Id,
    JsonEvents,
    JsonResult,
}

impl Show {
    pub(in crate::commands) fn text() -> Self {
        Self::Text(Box::default())
    }

    pub(super) fn event(&mut self, event: &StreamResponse) -> io::Result<()> {
        match self {
            Self::Text(live) => live.event(event),
            Self::JsonEvents => say_json(event),
            Self::Id | Self::JsonResult => Ok(()),
        }
    }

    pub(super) fn end_line(&mut self) -> io::Result<()> {
        if let Self::Text(live) = self { live.end_line() } else { Ok(()) }
    }

    pub(super) fn result(&self, result: &SendMessageResponse) -> io::Result<()> {
        match (self, result) {
            (Self::JsonResult, _) => say_json(result),
            (Self::Id, SendMessageResponse::Task(task)) => say!("{}", one_line(&task.id)),
            (Self::Id, SendMessageResponse::Message(message)) => say!("{}", words(message)),
            (Self::Text(_) | Self::JsonEvents, _) => Ok(()),
        }
    }
}

/// Prints each piece once, although snapshots repeat it.
#[derive(Debug, Default)]
pub(in crate::commands) struct Live {
    status: Option<(TaskState, Option<Box<Message>>)>,
    printed: HashMap<ArtifactId, Vec<Part>>,
    /// The artifact whose text has not ended its line.
    open_line: Option<ArtifactId>,
}

impl Live {
    fn event(&mut self, event: &StreamResponse) -> io::Result<()> {
        match event {
            StreamResponse::Task(task) => {
                task.artifacts.iter().try_for_each(|artifact| self.artifact(artifact, false))?;
                self.status(&task.id, &task.status)
            }
            StreamResponse::Message(message) => {
                self.end_line().and_then(|()| say!("{}", words(message)))
            }
            StreamResponse::StatusUpdate(update) => self.status(&update.task_id, &update.status),
            StreamResponse::ArtifactUpdate(update) => {
                self.artifact(&update.artifact, update.append)
            }
        }
    }

    fn status(&mut self, id: &TaskId, status: &TaskStatus) -> io::Result<()> {
        let shown = Some((status.state, status.message.clone()));
        if self.status == shown {
            return Ok(());
        }
        self.status = shown;
        self.end_line()?;
        // What the agent says as it finishes or asks is its answer; the rest is progress.
        let is_answer = status.state == TaskState::Completed || status.state.is_interrupted();
        let (answer, aside) = match status.message.as_deref() {
            Some(message) if is_answer => (Some(words(message)), String::new()),
            Some(message) => (None, format!(": {}", words(message))),
            None => (None, String::new()),
        };
        note!("Task {} is {}{aside}", one_line(id), state_name(status.state));
        answer.map_or(Ok(()), |answer| say!("{answer}"))
    }

    fn artifact(&mut self, artifact: &Artifact, append: bool) -> io::Result<()> {
        let id = &artifact.artifact_id;
        let mut printed = self.printed.remove(id).unwrap_or_default();
        let new_parts = match artifact.parts.strip_prefix(&printed[..]) {
            _ if append => &artifact.parts,
            Some(added) => added,
            None => {
                self.end_line()?;
                printed.clear();
                &artifact.parts
            }
        };
        new_parts.iter().try_for_each(|part| self.part(id, part))?;
        printed.extend_from_slice(new_parts);
        self.printed.insert(id.clone(), printed);
        io::stdout().flush()
    }

    /// The text parts of one artifact run together, since they may be single words.
    fn part(&mut self, artifact: &ArtifactId, part: &Part) -> io::Result<()> {
        if part.as_text().is_none() || self.open_line.as_ref() != Some(artifact) {
            self.end_line()?;
        }
        match part.as_text() {
            Some("") => Ok(()),
            Some(text) => {
                self.open_line = (!text.ends_with('\n')).then(|| artifact.clone());
                write!(io::stdout(), "{}", plain(text))
            }
            None => say!("{}", describe(part)),
        }
    }

    fn end_line(&mut self) -> io::Result<()> {
        self.open_line.take().map_or(Ok(()), |_| say!(""))
    }
}

/// A task as it stands.
pub(super) fn task(task: &Task) -> io::Result<()> {
    say!("Task     {}\nContext  {}", one_line(&task.id), one_line(&task.context_id))?;
    let since = task.status.timestamp.map(|time| format!(" since {time}")).unwrap_or_default();
    say!("State    {}{since}", state_name(task.status.state))?;
    for message in task.history.iter().chain(task.status.message.as_deref()) {
        say!("{:8} {}", if message.role == Role::User { "User" } else { "Agent" }, words(message))?;
    }
    let mut live = Live::default();
    for artifact in &task.artifacts {
        say!("\nArtifact {}", one_line(artifact.name.as_deref().unwrap_or(&artifact.artifact_id)))?;
        live.artifact(artifact, true)?;
        live.end_line()?;
    }
    Ok(())
}

pub(in crate::commands) fn note_status(task: &Task) {
    note!("Task {} is {}", one_line(&task.id), state_name(task.status.state));
}

/// `input-required` for `TASK_STATE_INPUT_REQUIRED`.
pub(super) fn state_name(state: TaskState) -> String {
    state.name().trim_start_matches("TASK_STATE_").to_ascii_lowercase().replace('_', "-")
}

fn words(message: &Message) -> String {
    Vec::from_iter(message.parts.iter().map(describe)).join("\n")
}

fn describe(part: &Part) -> String {
    let name = one_line(part.filename.as_deref().unwrap_or("file"));
    match &part.content {
        Content::Text(text) => plain(text).into(),
        Content::Data(data) => one_line(data.get()).into(),
        Content::Url(url) => format!("[{name} at {}]", one_line(url)),
        Content::Raw(bytes) => format!("[{name}, {} bytes]", bytes.len()),
    }
}
