//! An agent that does what the test does, and short ways to call a server.

use std::sync::Arc;
use std::time::Duration;

use a2a_server::store::TaskStore;
use a2a_server::{Agent, AgentResult, AgentServer, ServerBuilder, Turn, async_trait};
use a2a_spec::*;
use futures_util::{StreamExt, TryStreamExt};
use tokio::sync::{mpsc, oneshot};

/// A server whose turns are played by the test.
pub(crate) struct Stage {
    pub(crate) server: AgentServer,
    turns: mpsc::UnboundedReceiver<Playing>,
    pub(crate) clean_ups: mpsc::UnboundedReceiver<Task>,
}

impl Stage {
    pub(crate) fn new() -> Self {
        Self::with(|builder| builder)
    }

    pub(crate) fn on(store: Arc<dyn TaskStore>) -> Self {
        Self::with(|builder| builder.store(store))
    }

    pub(crate) fn with(configure: impl FnOnce(ServerBuilder) -> ServerBuilder) -> Self {
        let (turn_sender, turns) = mpsc::unbounded_channel();
        let (clean_up_sender, clean_ups) = mpsc::unbounded_channel();
        let puppet = Puppet { turns: turn_sender, clean_ups: clean_up_sender };
        Self { server: configure(AgentServer::builder(card(), puppet)).build(), turns, clean_ups }
    }

    pub(crate) async fn next_turn(&mut self) -> Playing {
        soon(self.turns.recv()).await.unwrap()
    }

    /// Streams `request` and returns once the agent has reported that it works.
    pub(crate) async fn begin_with(
        &mut self,
        call: CallContext,
        request: SendMessageRequest,
    ) -> (Playing, EventStream) {
        let server = self.server.clone();
        let work = async {
            let turn = self.next_turn().await;
            turn.working().await.unwrap();
            turn.saved().await.unwrap();
            turn
        };
        let send = async { server.send_streaming_message(call, request).await.unwrap() };
        tokio::join!(work, send)
    }

    pub(crate) async fn begin(&mut self) -> (Playing, EventStream) {
        self.begin_with(anyone(), saying("go")).await
    }

    /// A task that waits for input, with no turn running.
    pub(crate) async fn suspended(&mut self) -> TaskId {
        let (turn, _) = self.begin().await;
        turn.require_input("Which?").await.unwrap();
        turn.saved().await.unwrap();
        turn.task_id().clone()
    }
}

/// A running turn. The agent returns when this is dropped.
pub(crate) struct Playing {
    turn: Turn,
    pub(crate) is_recovery: bool,
    running: oneshot::Sender<()>,
}

impl Playing {
    /// Waits until the server has dropped the agent's future.
    pub(crate) async fn dropped(&mut self) {
        soon(self.running.closed()).await;
    }
}

impl std::ops::Deref for Playing {
    type Target = Turn;

    fn deref(&self) -> &Turn {
        &self.turn
    }
}

struct Puppet {
    turns: mpsc::UnboundedSender<Playing>,
    clean_ups: mpsc::UnboundedSender<Task>,
}

impl Puppet {
    async fn play(&self, turn: Turn, is_recovery: bool) -> AgentResult {
        let (running, over) = oneshot::channel();
        self.turns.send(Playing { turn, is_recovery, running }).map_err(|_| "the test is over")?;
        let _ = over.await;
        Ok(())
    }
}

#[async_trait]
impl Agent for Puppet {
    async fn execute(&self, turn: Turn) -> AgentResult {
        self.play(turn, false).await
    }

    async fn recover(&self, turn: Turn) -> AgentResult {
        self.play(turn, true).await
    }

    async fn canceled(&self, _call: CallContext, task: Task) -> AgentResult {
        assert_eq!(task.status.state, TaskState::Canceled);
        Ok(self.clean_ups.send(task)?)
    }

    async fn abandoned(&self, _call: CallContext, task: Task) -> AgentResult {
        assert_eq!(task.status.state, TaskState::Failed);
        Ok(self.clean_ups.send(task)?)
    }
}

pub(crate) fn card() -> AgentCard {
    AgentCard::new("Test", "Does as it is told")
}

pub(crate) fn anyone() -> CallContext {
    CallContext::new()
}

pub(crate) fn saying(text: &str) -> SendMessageRequest {
    SendMessageRequest::new(Message::user([Part::text(text)]))
}

pub(crate) fn answering(task: &TaskId, text: &str) -> SendMessageRequest {
    SendMessageRequest::new(Message::user([Part::text(text)]).with_task(task))
}

pub(crate) fn chunk(text: impl Into<Text>) -> Artifact {
    Artifact::with_id("a", [Part::text(text)])
}

pub(crate) async fn send(server: &AgentServer, request: SendMessageRequest) -> Task {
    match soon(server.send_message(anyone(), request)).await.unwrap() {
        SendMessageResponse::Task(task) => task,
        SendMessageResponse::Message(message) => panic!("expected a task, got {message:?}"),
    }
}

pub(crate) async fn get(server: &AgentServer, id: &TaskId) -> Result<Task, A2aError> {
    server.get_task(anyone(), GetTaskRequest::new(id)).await
}

pub(crate) async fn cancel(server: &AgentServer, id: &TaskId) -> Result<Task, A2aError> {
    server.cancel_task(anyone(), CancelTaskRequest::new(id)).await
}

pub(crate) async fn subscribe(server: &AgentServer, id: &TaskId) -> EventStream {
    server.subscribe_to_task(anyone(), SubscribeToTaskRequest::new(id)).await.unwrap()
}

/// The task that a whole stream adds up to.
pub(crate) async fn fold(events: EventStream) -> Task {
    let apply = |mut fold: TaskFold, event| async {
        fold.apply(event);
        Ok(fold)
    };
    soon(events.try_fold(TaskFold::default(), apply)).await.unwrap().into_task()
}

/// The error with which a stream ends.
pub(crate) async fn failure(events: EventStream) -> A2aError {
    soon(events.collect::<Vec<_>>()).await.pop().unwrap().unwrap_err()
}

pub(crate) fn kind<T>(outcome: Result<T, A2aError>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind())
}

pub(crate) fn status_text(task: &Task) -> String {
    task.status.message.as_ref().unwrap().text()
}

pub(crate) async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), work).await.expect("it took too long")
}

/// Asks again and again until there is an answer.
pub(crate) async fn eventually<T>(mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    soon(async {
        loop {
            match ask().await {
                Some(answer) => return answer,
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    })
    .await
}
