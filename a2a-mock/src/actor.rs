//! Plays a script.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use a2a_server::{Agent, AgentResult, IntoMessage, Turn, TurnError};
use a2a_spec::{Artifact, ArtifactId, Json, Message, Metadata, Part, Role, Task, TaskState, Text};
use async_trait::async_trait;
use negotiation_t::{Negotiation, NegotiationContext, Received, Terms};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::task_free::TaskFree;
use crate::{Chunks, MockAgent, Step};

/// The gates that have been released.
pub(crate) type Gates = watch::Sender<HashSet<Text>>;

pub(crate) struct Actor {
    script: MockAgent,
    /// How many messages have matched each rule.
    matched: Vec<AtomicU64>,
    gates: Gates,
    without_task: TaskFree<(Place, Negotiation)>,
}

/// A place in the script. A task that waits keeps it in its metadata, and so across a restart.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Place {
    rule: Option<usize>,
    step: usize,
}

#[async_trait]
impl Agent for Actor {
    async fn execute(&self, turn: Turn) -> AgentResult {
        if let Some(task) = turn.previous()
            && let Some(place) = task.metadata.get(PLACE_KEY)
        {
            return self.resume(&turn, place.decode()?, self.open_negotiation(task)).await;
        }
        match self.without_task.take(&turn)? {
            Some((place, negotiation)) => self.resume(&turn, place, Some(negotiation)).await,
            // Or else an Abort would start the script.
            None if turn.message().metadata.contains_key(NegotiationContext::KEY) => {
                Ok(turn.reject("No proposal is open.").await?)
            }
            None => self.play(&turn, Place { rule: self.choose_rule(&turn), step: 0 }, None).await,
        }
    }

    /// Plays the interrupted turn again. Artifacts are named after their steps, so none doubles.
    async fn recover(&self, turn: Turn) -> AgentResult {
        self.execute(turn).await
    }
}

impl Actor {
    /// Proposals without a task outlive the process if there is a `folder` for them.
    pub(crate) fn new(script: MockAgent, gates: Gates, folder: Option<PathBuf>) -> Self {
        let matched = script.rules.iter().map(|_| AtomicU64::new(0)).collect();
        Self { script, matched, gates, without_task: TaskFree::new(folder) }
    }

    fn choose_rule(&self, turn: &Turn) -> Option<usize> {
        self.script.rules.iter().zip(&self.matched).position(|(rule, matched)| {
            rule.matches(turn.request())
                && rule.times.is_none_or(|times| matched.fetch_add(1, Ordering::Relaxed) < times)
        })
    }

    fn steps_from(&self, place: Place) -> &[Step] {
        let rule = place.rule.and_then(|rule| self.script.rules.get(rule));
        let steps = match &rule.map_or(&self.script.steps, |rule| &rule.steps)[..] {
            [] => &[Step::Echo],
            steps => steps,
        };
        steps.get(place.step..).unwrap_or_default()
    }

    /// Takes the answer to the step at `place`, and goes on from the one after.
    async fn resume(&self, turn: &Turn, place: Place, open: Option<Negotiation>) -> AgentResult {
        let next = Place { step: place.step + 1, ..place };
        let proposes = |place| self.steps_from(place).first().and_then(Step::proposal).is_some();
        let Some(mut negotiation) = open.filter(|_| proposes(place)) else {
            return self.play(turn, next, None).await;
        };
        // The server has given a message without a task the id of a new one.
        let task_id = turn.previous().map(|task| task.id.clone());
        match negotiation.receive(&Message { task_id, ..turn.message().clone() }) {
            Ok(Received::Accepted(_) | Received::Rejected(_)) if proposes(next) => {
                self.play(turn, next, Some(negotiation)).await
            }
            Ok(Received::Accepted(_)) => self.play(turn, next, None).await,
            Ok(Received::Rejected(_)) => Ok(turn.reject("The proposal was rejected.").await?),
            Ok(Received::Aborted { .. }) => Ok(turn.fail("The negotiation was aborted.").await?),
            Ok(Received::Duplicate) | Err(_) => {
                let again = negotiation.open_proposal().ok_or("no proposal is open")?;
                self.offer(turn, place, negotiation, again).await
            }
        }
    }

    async fn play(&self, turn: &Turn, from: Place, open: Option<Negotiation>) -> AgentResult {
        let steps = self.steps_from(from);
        if turn.previous().is_none() && !steps.iter().any(Step::avoids_a_task) {
            turn.working().await?;
        }
        for (at, step) in (from.step..).zip(steps) {
            let place = Place { step: at, ..from };
            let id = || ArtifactId::from(format!("step-{}", at + 1));
            let add = |parts: Vec<Part>| turn.artifact(Artifact::with_id(id(), parts));
            match step {
                Step::Progress(text) => turn.progress(text.clone()).await?,
                Step::Delay(pause) => tokio::time::sleep(pause.get()).await,
                Step::Hold(gate) => {
                    self.gates.subscribe().wait_for(|released| released.contains(gate)).await?;
                }
                Step::Artifact(text) => add(vec![Part::text(text)]).await?,
                Step::Data(data) => add(vec![Part::data(data.clone())]).await?,
                Step::Echo => add(turn.message().parts.clone()).await?,
                Step::Emit(artifact) => {
                    let given = Some(artifact.artifact_id.clone()).filter(|id| !id.is_empty());
                    let artifact_id = given.unwrap_or_else(id);
                    turn.artifact(Artifact { artifact_id, ..(**artifact).clone() }).await?;
                }
                Step::Chunks(chunks) => stream(turn, id(), chunks).await?,
                Step::Ask(text) => {
                    return wait(turn, TaskState::InputRequired, text.clone(), place).await;
                }
                Step::RequireAuth(text) => {
                    return wait(turn, TaskState::AuthRequired, text.clone(), place).await;
                }
                Step::Propose(_) | Step::ProposeWithoutTask(_) => {
                    return self.propose(turn, place, step, open).await;
                }
                Step::Complete(text) => return Ok(turn.complete_with(text.clone()).await?),
                Step::Fail(text) => return Ok(turn.fail(text.clone()).await?),
                Step::Reject(text) => return Ok(turn.reject(text.clone()).await?),
                Step::Reply(text) => return Ok(turn.reply(text.clone()).await?),
                Step::Crash => return Err("the script says to crash".into()),
            }
        }
        Ok(turn.complete().await?)
    }

    /// Opens the next round of `open`, or else a new negotiation.
    async fn propose(
        &self,
        turn: &Turn,
        place: Place,
        step: &Step,
        open: Option<Negotiation>,
    ) -> AgentResult {
        let content = step.proposal().ok_or("the step is no proposal")?;
        let task_id = Some(turn.task_id().clone()).filter(|_| !step.avoids_a_task());
        // A negotiation without a task cannot go on in one.
        let open = open.filter(|_| turn.previous().is_some() == task_id.is_some());
        let negotiation = open.map_or_else(
            || Negotiation::new(&activated(turn), turn.context_id().clone(), task_id, self.terms()),
            Ok,
        );
        match negotiation.and_then(|mut it| Ok((it.propose(content)?, it))) {
            Ok((proposal, negotiation)) => self.offer(turn, place, negotiation, proposal).await,
            Err(refusal) => Ok(turn.reject(refusal.to_string()).await?),
        }
    }

    async fn offer(
        &self,
        turn: &Turn,
        place: Place,
        negotiation: Negotiation,
        proposal: Message,
    ) -> AgentResult {
        if proposal.task_id.is_some() {
            return wait(turn, TaskState::InputRequired, proposal, place).await;
        }
        self.without_task.insert(turn, (place, negotiation))?;
        Ok(turn.reply(proposal).await?)
    }

    /// The negotiation of the task's latest proposal.
    fn open_negotiation(&self, task: &Task) -> Option<Negotiation> {
        let messages = task.history.iter().chain(task.status.message.as_deref());
        let latest = messages
            .filter(|it| it.role == Role::Agent)
            .rfind(|message| message.metadata.contains_key(NegotiationContext::KEY))?;
        Negotiation::resume(latest, self.terms()).ok()
    }

    fn terms(&self) -> Terms {
        Terms { language: self.script.language, ..Terms::default() }
    }
}

async fn stream(turn: &Turn, id: ArtifactId, chunks: &Chunks) -> Result<(), TurnError> {
    let count = chunks.texts.len().saturating_mul(chunks.repeat);
    for (at, text) in chunks.texts.iter().cycle().take(count).enumerate() {
        if let Some(pause) = chunks.every.filter(|_| at > 0) {
            tokio::time::sleep(pause.get()).await;
        }
        let update = a2a_spec::TaskArtifactUpdateEvent {
            artifact: Artifact::with_id(&id, [Part::text(text)]),
            append: at > 0,
            last_chunk: at + 1 == count,
            ..Default::default()
        };
        turn.artifact_update(update).await?;
    }
    Ok(())
}

async fn wait(turn: &Turn, state: TaskState, say: impl IntoMessage, place: Place) -> AgentResult {
    let metadata = Metadata::new().with(PLACE_KEY, Json::encode(&place)?);
    Ok(turn.status(state, Some(say.into_message()), metadata).await?)
}

/// By the request's header, or by any message of the client in this task.
fn activated(turn: &Turn) -> Vec<Text> {
    let earlier = turn.previous().into_iter().flat_map(|task| &task.history);
    let messages = earlier.filter(|message| message.role != Role::Agent).chain([turn.message()]);
    messages.flat_map(|it| &it.extensions).chain(&turn.call().extensions).cloned().collect()
}

const PLACE_KEY: &str = "mockPlace";
