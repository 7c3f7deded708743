//! The one trait that an agent implements.

use std::error::Error;

use a2a_spec::{Artifact, CallContext, Task};
use async_trait::async_trait;

use crate::Turn;

/// The work behind an A2A server.
///
/// Any `async fn(Turn) -> AgentResult` is an agent.
#[async_trait]
pub trait Agent: Send + Sync + 'static {
    /// Handles one message, whether it starts a task or continues one.
    ///
    /// The work goes on when the client hangs up. It must leave the task ended or waiting for the
    /// client: an error, a panic or a return in any other state fails the task.
    async fn execute(&self, turn: Turn) -> AgentResult;

    /// Takes over a task whose process stopped while working on it. By default the task fails,
    /// because only the agent can know whether its work is safe to repeat.
    async fn recover(&self, turn: Turn) -> AgentResult {
        Ok(turn.fail("The agent was interrupted before it finished this task.").await?)
    }

    /// Hears of a cancel before it is stored, so that no crash can come between the two. It is for
    /// work that would otherwise go on after a restart.
    ///
    /// An error refuses the cancel. The task may still end some other way first.
    async fn canceling(&self, _call: &CallContext, _task: &Task) -> AgentResult {
        Ok(())
    }

    /// Cleans up after a task was canceled, whether a turn was running or not.
    ///
    /// It is called after the task has ended, on the replica that took the request. If that one
    /// stops before this returns, a durable store has the next process call it again.
    async fn canceled(&self, _call: CallContext, _task: Task) -> AgentResult {
        Ok(())
    }

    /// Like [`canceled`](Self::canceled), for a task that the server has failed because its events
    /// could not be stored. It is given what was stored.
    ///
    /// A shutdown never leads to it, not even where it fails the tasks of a store in memory. Their
    /// turns hear [`Stop::Shutdown`](crate::Stop::Shutdown).
    async fn abandoned(&self, _call: CallContext, _task: Task) -> AgentResult {
        Ok(())
    }
}

#[async_trait]
impl<F, Work> Agent for F
where
    F: Fn(Turn) -> Work + Send + Sync + 'static,
    Work: Future<Output = AgentResult> + Send,
{
    async fn execute(&self, turn: Turn) -> AgentResult {
        self(turn).await
    }
}

/// How an agent's work went. An error is logged, and callers learn only that the task failed;
/// [`Turn::fail`] tells them why.
pub type AgentResult = Result<(), Box<dyn Error + Send + Sync>>;

/// An agent that works, returns the parts of the message as one artifact, and completes.
#[derive(Clone, Copy, Debug)]
pub struct Echo;

#[async_trait]
impl Agent for Echo {
    async fn execute(&self, turn: Turn) -> AgentResult {
        turn.working().await?;
        turn.artifact(Artifact::new(turn.message().parts.clone())).await?;
        Ok(turn.complete().await?)
    }
}
