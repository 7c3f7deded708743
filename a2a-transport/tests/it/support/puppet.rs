//! An agent whose every move the test makes.

use std::ops::Deref;

use a2a_server::{Agent, AgentResult, Turn};
use tokio::sync::{mpsc, oneshot};

/// The agent reports WORKING and hands each turn to the test.
pub(crate) fn puppet() -> (impl Agent, Strings) {
    let (hand_over, turns) = mpsc::unbounded_channel();
    let agent = move |turn: Turn| {
        let hand_over = hand_over.clone();
        async move {
            turn.working().await?;
            let (running, released) = oneshot::channel();
            hand_over.send(Held { turn, running }).map_err(|_| "the test has ended")?;
            let _ = released.await;
            AgentResult::Ok(())
        }
    };
    (agent, Strings(turns))
}

pub(crate) struct Strings(mpsc::UnboundedReceiver<Held>);

impl Strings {
    pub(crate) async fn turn(&mut self) -> Held {
        self.0.recv().await.expect("a turn")
    }
}

/// A turn that runs until this is dropped.
pub(crate) struct Held {
    turn: Turn,
    running: oneshot::Sender<()>,
}

impl Held {
    /// Waits until the server has dropped the agent's work.
    pub(crate) async fn dropped(&mut self) {
        self.running.closed().await;
    }
}

impl Deref for Held {
    type Target = Turn;

    fn deref(&self) -> &Turn {
        &self.turn
    }
}
