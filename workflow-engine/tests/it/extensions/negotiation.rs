use a2a_server::{Agent, AgentResult, Turn};
use a2a_spec::{
    Artifact, Binding, Json, ListTasksRequest, Part, TaskState, Timestamp, async_trait,
};
use a2a_t_core::{Builtin, Error, Extension, Language, Prompt, Slots, Templates};
use a2a_transport::Serving;
use negotiation_t::{Intake, Mode, Proposal, Step};
use workflow_engine::{
    CallbackError, EngineClient, Failure, MessageContent, NegotiationReply, SendMessageResult,
};

use super::{AGENT, BINDINGS, card, over_the_wire};

const MODES: [Mode; 2] = [Mode::TaskFree, Mode::TaskBound];

#[tokio::test]
async fn missing_slots_are_negotiated_in_both_modes_on_every_binding() {
    for (binding, mode, streams) in every_setup() {
        let (client, _serving) = diagnosis(binding, mode, streams).await;
        // One value a round, so that it takes two.
        let result = negotiate(&client, |proposal| {
            let round = proposal.context().round;
            proposal.accept([(&proposal.form().fields[0].name, format!("from round {round}"))])
        });
        let result =
            result.await.unwrap_or_else(|failure| panic!("{binding:?} {mode:?}: {failure}"));

        let merged: Slots = result.outputs[0].decode().unwrap();
        let expected = [("task_object", "from round 1"), ("task_context", "from round 2")];
        assert_eq!(merged, Slots::from_iter(expected), "{binding:?} {mode:?}");
        assert_eq!(states(&client).await, [TaskState::Completed], "{binding:?} {mode:?}");
    }
}

#[tokio::test]
async fn a_host_that_stops_leaves_no_task_or_a_cancelled_one() {
    for (binding, mode, streams) in every_setup() {
        let (client, _serving) = diagnosis(binding, mode, streams).await;
        let stop =
            || NegotiationReply::Stop { code: "noc.closed".into(), reason: "after hours".into() };
        let sending =
            client.send_task(AGENT, complaint()).negotiate(move |_| async move { Ok(stop()) });

        assert_eq!(sending.await.unwrap_err().code, "noc.closed");
        let left: &[_] = if mode == Mode::TaskFree { &[] } else { &[TaskState::Canceled] };
        assert_eq!(states(&client).await, left, "{binding:?} {mode:?}");
    }
}

#[tokio::test]
async fn neither_abort_nor_reject_runs_the_task() {
    for mode in MODES {
        let (client, _serving) = diagnosis(Binding::JsonRpc, mode, true).await;
        let aborted = negotiate(&client, |proposal| proposal.abort("the customer withdrew")).await;
        assert_eq!(failure_of(aborted).code, Failure::NEGOTIATION_ABORTED);
        assert_eq!(states(&client).await, [TaskState::Failed]);

        let rejected =
            negotiate(&client, |proposal| proposal.reject("no ticket yet")).await.unwrap();
        assert_eq!(rejected.task_state(), Some(TaskState::Rejected));
        assert!(rejected.text.contains("Task Context: no ticket yet"), "{}", rejected.text);
    }
}

#[tokio::test]
async fn without_permission_to_negotiate_the_agent_rejects_and_names_the_slots() {
    for mode in MODES {
        let (client, _serving) = diagnosis(Binding::Rest, mode, true).await;
        let result = client.send_task(AGENT, empty_complaint().into()).await.unwrap();

        assert_eq!(result.task_state(), Some(TaskState::Rejected));
        assert!(result.text.contains("task_object") && result.text.contains("task_context"));
    }
}

struct Diagnosis {
    intake: Intake,
    mode: Mode,
}

#[async_trait]
impl Agent for Diagnosis {
    async fn execute(&self, turn: Turn) -> AgentResult {
        let step = match self.mode {
            Mode::TaskBound => self.intake.on_task(turn.call(), turn.message(), turn.previous()),
            Mode::TaskFree => {
                self.intake.before_task(turn.call(), turn.message(), Timestamp::now())
            }
        };
        let request = match step {
            Step::Ready(request) => request,
            Step::Ask(proposal) if self.mode == Mode::TaskFree => {
                return Ok(turn.reply(proposal).await?);
            }
            Step::Ask(proposal) => return Ok(turn.require_input(proposal).await?),
            Step::Refuse(reason) => return Ok(turn.reject(reason).await?),
            Step::Aborted(reason) => return Ok(turn.fail(reason).await?),
        };
        turn.artifact(Artifact::new([Part::data(Json::encode(&request.slots)?)])).await?;
        Ok(turn.complete().await?)
    }
}

fn every_setup() -> impl Iterator<Item = (Binding, Mode, bool)> {
    let pairs = BINDINGS.into_iter().flat_map(|binding| MODES.map(|mode| (binding, mode)));
    pairs.flat_map(|(binding, mode)| [(binding, mode, true), (binding, mode, false)])
}

async fn diagnosis(binding: Binding, mode: Mode, streams: bool) -> (EngineClient, Serving) {
    let mut card = card();
    card.capabilities.streaming = Some(streams);
    let intake = Intake::new(Templates::builtin(), [Builtin::PrivateLineComplaint.uri()]);
    over_the_wire(binding, card, Diagnosis { intake, mode }).await
}

fn empty_complaint() -> Prompt {
    let template = Builtin::PrivateLineComplaint.uri();
    Templates::builtin().render_partial(&template, Language::EnUs, &Slots::new()).expect("a prompt")
}

fn complaint() -> MessageContent {
    MessageContent::from(empty_complaint()).with_extension(Extension::Negotiation.uri())
}

async fn negotiate(
    client: &EngineClient,
    answer: fn(&Proposal) -> Result<Prompt, Error>,
) -> Result<SendMessageResult, Failure> {
    let sending = client.send_task(AGENT, complaint()).negotiate(move |request| async move {
        Ok(NegotiationReply::Send(answer(&request.proposal).map_err(CallbackError::other)?.into()))
    });
    sending.await
}

fn failure_of(outcome: Result<SendMessageResult, Failure>) -> Failure {
    outcome.map_or_else(|failure| failure, |result| result.failure.expect("a failure"))
}

async fn states(client: &EngineClient) -> Vec<TaskState> {
    let page = client.list_tasks(AGENT, ListTasksRequest::default()).await.expect("a list");
    page.tasks.iter().map(|task| task.status.state).collect()
}
