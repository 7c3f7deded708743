//! Keeping up with a remote task: by its stream, and by polling once that fails.

use std::time::Duration;

use a2a_spec::{
    A2aError, Delivery, ErrorKind, EventStream, GetTaskRequest, Message, SendMessageRequest,
    SendMessageResponse, StreamResponse, SubscribeToTaskRequest, TaskFold, TaskId, TaskState,
};
use anyhow::anyhow;
use futures_util::StreamExt;

use super::show::Show;
use crate::commands::card::Agent;
use crate::exit::{Exit, Outcome};
use crate::terminal::{note, one_line};

/// How long to keep up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::commands) enum Until {
    Started,
    /// Until the task ends or waits for the caller.
    CallersTurn,
    Ended,
}

pub(in crate::commands) struct Follower<'a> {
    agent: &'a Agent,
    show: Show,
    until: Until,
    fold: TaskFold,
    task_id: Option<TaskId>,
    /// The agent's answer, if it needed no task.
    reply: Option<Message>,
}

impl<'a> Follower<'a> {
    pub(in crate::commands) fn new(agent: &'a Agent, show: Show, until: Until) -> Self {
        Self { agent, show, until, fold: TaskFold::default(), task_id: None, reply: None }
    }

    pub(in crate::commands) fn task_id(&self) -> Option<&TaskId> {
        self.task_id.as_ref()
    }

    pub(in crate::commands) async fn send(
        &mut self,
        request: SendMessageRequest,
    ) -> anyhow::Result<()> {
        let Agent { api, call, streams } = self.agent;
        if *streams && self.until != Until::Started {
            let events = api.send_streaming_message(call.clone(), request).await.map_err(unsent)?;
            self.read(events).await?;
        } else {
            self.take(api.send_message(call.clone(), request).await.map_err(unsent)?.into())?;
        }
        self.poll().await
    }

    pub(in crate::commands) async fn watch(&mut self, id: TaskId) -> anyhow::Result<()> {
        let Agent { api, call, streams } = self.agent;
        self.task_id = Some(id.clone());
        if *streams {
            match api.subscribe_to_task(call.clone(), SubscribeToTaskRequest::new(id)).await {
                Ok(events) => self.read(events).await?,
                // The task has already ended.
                Err(error) if error.kind() == ErrorKind::UnsupportedOperation => {}
                Err(error) => return Err(anyhow!("{error}")),
            }
        }
        self.poll().await
    }

    /// Shows the end of it, and chooses the exit code.
    pub(in crate::commands) fn finish(mut self, followed: anyhow::Result<()>) -> Outcome {
        self.show.end_line()?;
        followed?;
        let task = self.fold.into_task();
        let exit = match task.status.state {
            TaskState::Failed | TaskState::Canceled | TaskState::Rejected => Exit::Failed,
            state if state.is_interrupted() => Exit::Parked,
            _ => Exit::Success,
        };
        if task.status.state == TaskState::InputRequired {
            note!("Answer with `a2at send --task {}`.", one_line(&task.id));
        }
        self.show.result(
            &self.reply.map_or(SendMessageResponse::Task(task), SendMessageResponse::Message),
        )?;
        Ok(exit)
    }

    async fn read(&mut self, mut events: EventStream) -> anyhow::Result<()> {
        while let Some(event) = events.next().await {
            let event = match event {
                Ok(event) => event,
                Err(error) if self.task_id.is_none() => return Err(unsent(error)),
                Err(error) => {
                    tracing::info!(%error, "the stream failed; asking for the task instead");
                    break;
                }
            };
            // A continued task may first be shown as it was, and an agent that wants credentials
            // may get them elsewhere and go on.
            let may_go_on = matches!(event, StreamResponse::Task(_))
                || event.state() == Some(TaskState::AuthRequired);
            self.take(event)?;
            if self.is_done() && (!may_go_on || self.fold.task().status.state.is_terminal()) {
                break;
            }
        }
        Ok(())
    }

    async fn poll(&mut self) -> anyhow::Result<()> {
        let mut pause = Duration::ZERO;
        while !self.is_done() {
            let id = self.task_id.clone();
            let id = id.ok_or_else(|| anyhow!("the agent closed the stream without an answer"))?;
            tokio::time::sleep(pause).await;
            pause = (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            let task = self.agent.api.get_task(self.agent.call.clone(), GetTaskRequest::new(&id));
            let task = task.await.map_err(|error| anyhow!("cannot follow task {id}: {error}"))?;
            if task != *self.fold.task() {
                self.take(StreamResponse::Task(task))?;
            }
        }
        Ok(())
    }

    fn take(&mut self, event: StreamResponse) -> anyhow::Result<()> {
        self.show.event(&event)?;
        match event {
            StreamResponse::Message(message) if self.task_id.is_none() => {
                self.reply = Some(message)
            }
            event => {
                if let Some(id) = event.task_id().filter(|id| !id.is_empty()) {
                    self.task_id.get_or_insert_with(|| id.clone());
                }
                self.fold.apply(event);
            }
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        let state = self.fold.task().status.state;
        match self.until {
            _ if self.reply.is_some() || state.is_terminal() => true,
            Until::Started => true,
            Until::CallersTurn => state.is_interrupted(),
            Until::Ended => false,
        }
    }
}

/// Someone about to send again needs to know whether that could act twice.
fn unsent(error: A2aError) -> anyhow::Error {
    match error.delivery() {
        Delivery::Unknown => anyhow!("{error} (the agent may have taken the message)"),
        Delivery::NotSent | Delivery::Refused => anyhow!("{error}"),
    }
}

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
