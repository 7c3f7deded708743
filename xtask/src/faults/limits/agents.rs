//! The limits of a served agent.

use std::sync::Arc;

use a2a_mock::{Mock, MockAgent, Rule, Script, Step};
use a2a_server::store::{MemoryStore, TaskStore};
use a2a_server::{AgentResult, AgentServer, ServerBuilder, Turn};
use a2a_spec::{
    A2aApi, AgentCard, Artifact, CallContext, CancelTaskRequest, Part, SendMessageRequest,
    SendMessageResponse, SubscribeToTaskRequest, Task, TaskState, Text,
};
use anyhow::{Context, bail, ensure};
use futures_util::TryStreamExt;
use tokio::time::{pause, sleep};

use super::Rig;
use super::apart::{MOMENT, edge, seconds};
use crate::faults::saying;

pub(super) async fn all(rig: &Rig) -> anyhow::Result<()> {
    let in_memory = |mib| large_task(Arc::new(MemoryStore::new()), mib);
    edge("MiB of a task", [255, 256], "limit of 268435456 bytes", in_memory).await?;
    edge("MiB that a stream is behind", [63, 66], "too far behind", backlog).await?;
    edge("streams of a task", [1000, 1001], "1000 open streams", streams).await?;
    edge("seconds of a busy task", [29, 31], "still working", busy).await?;
    edge("seconds to wind down", [9, 11], "dropped", wind_down).await?;
    super::webhooks::all(rig).await?;
    if rig.all {
        edge("running turns", [100_000, 100_001], "limit of 100000 running", turns).await?;
        edge("messages to a mock", [100_000, 100_001], "forgotten", mock_messages).await?;
    }
    Ok(())
}

/// A server of an agent that takes orders: `write MIB`, `ask SECONDS` or `work SECONDS`.
pub(super) fn server() -> ServerBuilder {
    AgentServer::builder(AgentCard::new("Obedient", "Takes orders"), obey)
}

async fn obey(turn: Turn) -> AgentResult {
    let text = turn.message().text();
    let (verb, amount) = text.split_once(' ').ok_or("no order")?;
    let amount = amount.parse()?;
    turn.working().await?;
    if verb == "write" {
        let mib = Text::from("x".repeat(1 << 20));
        for _ in 0..amount {
            turn.artifact(Artifact::new([Part::text(mib.clone())])).await?;
        }
    } else {
        sleep(seconds(amount)).await;
    }
    Ok(if verb == "ask" { turn.require_input("Well?").await } else { turn.complete().await }?)
}

pub(super) async fn send(api: &dyn A2aApi, request: SendMessageRequest) -> anyhow::Result<Task> {
    match api.send_message(CallContext::new(), request).await? {
        SendMessageResponse::Task(task) => Ok(task),
        SendMessageResponse::Message(reply) => bail!("no task, but {reply:?}"),
    }
}

/// What a task said when it completed, or else why it did not.
pub(super) fn last_words(task: &Task) -> anyhow::Result<String> {
    let said = task.status.message.as_ref().map(|message| message.text()).unwrap_or_default();
    ensure!(task.status.state == TaskState::Completed, "{}: {said}", task.status.state);
    Ok(said)
}

/// Writes a task of this size, and reads it back.
pub(super) async fn large_task(store: Arc<dyn TaskStore>, mib: usize) -> anyhow::Result<()> {
    let server = server().store(store).build();
    let task = send(&server, saying(&format!("write {mib}"))).await?;
    last_words(&task)?;
    let all = a2a_spec::ListTasksRequest { include_artifacts: true, ..Default::default() };
    ensure!(server.list_tasks(CallContext::new(), all).await?.tasks == [task], "it has changed");
    Ok(())
}

async fn backlog(mib: usize) -> anyhow::Result<()> {
    let server = server().build();
    let events =
        server.send_streaming_message(CallContext::new(), saying(&format!("write {mib}"))).await?;
    while server.running_turns() > 0 {
        sleep(MOMENT).await;
    }
    Ok(events.try_for_each(async |_| Ok(())).await?)
}

async fn streams(count: usize) -> anyhow::Result<()> {
    let server = server().build();
    let (id, mut open) = (send(&server, saying("ask 0")).await?.id, Vec::new());
    while open.len() < count {
        let request = SubscribeToTaskRequest::new(&id);
        open.push(server.subscribe_to_task(CallContext::new(), request).await?);
    }
    Ok(())
}

async fn busy(lasts: usize) -> anyhow::Result<()> {
    pause();
    let (server, mut answer) = (server().build(), saying("work 0"));
    let first = saying(&format!("ask {lasts}")).returning_immediately();
    answer.message.task_id = Some(send(&server, first).await?.id);
    last_words(&send(&server, answer).await?).map(drop)
}

async fn wind_down(lasts: usize) -> anyhow::Result<()> {
    pause();
    let (report, mut returned) = tokio::sync::mpsc::channel(1);
    let agent = move |turn: Turn| {
        let report = report.clone();
        async move {
            turn.working().await?;
            turn.stopped().await;
            sleep(seconds(lasts)).await;
            Ok(report.send(()).await?)
        }
    };
    let server = AgentServer::new(AgentCard::new("Slow", "Stops slowly"), agent);
    let id = send(&server, saying("go").returning_immediately()).await?.id;
    server.cancel_task(CallContext::new(), CancelTaskRequest::new(id)).await?;
    sleep(seconds(60)).await;
    returned.try_recv().context("the turn was dropped")
}

async fn turns(count: usize) -> anyhow::Result<()> {
    let server = server().build();
    for _ in 0..count {
        send(&server, saying("work 3600").returning_immediately()).await?;
    }
    Ok(())
}

async fn mock_messages(count: usize) -> anyhow::Result<()> {
    let agent = MockAgent::new("Brief").rule(Rule::new(vec![Step::reply("ok")]));
    let mock = Mock::in_process(Script::new([agent]));
    let api = mock.api("Brief").context("no agent")?;
    for number in 0..count {
        api.send_message(CallContext::new(), saying(&number.to_string())).await?;
    }
    ensure!(mock.messages("Brief")[0].text() == "0", "the first is forgotten");
    Ok(())
}
