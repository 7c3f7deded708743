use a2a_mock::{Item, Mock, MockAgent, Propose, Script, Step};
use a2a_spec::*;
use negotiation_t::{Extension, Prompt, Proposal};

use crate::{playing, saying, send, task_for, texts};

fn asking_for(item: &str) -> Propose {
    Propose::information([Item::named(item)])
}

fn opening() -> Message {
    Message { extensions: vec![Extension::Negotiation.uri().into()], ..saying("go") }
}

fn proposal_in(message: &Message) -> Proposal {
    Proposal::from_layers([&message.metadata]).expect("it is valid").expect("there is one")
}

fn proposal_of(task: &Task) -> Proposal {
    assert_eq!(task.status.state, TaskState::InputRequired);
    proposal_in(task.status.message.as_ref().expect("the status has a message"))
}

fn answering(task: &Task, reply: Prompt) -> Message {
    reply.to_message(Role::User).with_task(&task.id)
}

#[tokio::test]
async fn only_an_accepted_proposal_lets_the_script_go_on() {
    let mock = playing([Step::propose(asking_for("Port")), Step::artifact("repaired")]);
    assert!(Extension::Negotiation.declared_by(&mock.cards()[0]));
    let agent = mock.api("A").unwrap();
    for state in [TaskState::Completed, TaskState::Rejected, TaskState::Failed] {
        let task = task_for(&*agent, opening()).await;
        let proposal = proposal_of(&task);
        let reply = match state {
            TaskState::Completed => proposal.accept([("Port", "7")]),
            TaskState::Rejected => proposal.reject("Unknown"),
            _ => proposal.abort("Never mind"),
        };
        let task = task_for(&*agent, answering(&task, reply.unwrap())).await;
        assert_eq!(task.status.state, state);
        assert_eq!(texts(&task).len(), usize::from(state == TaskState::Completed));
    }
}

#[tokio::test]
async fn a_wrong_reply_gets_the_same_round_and_a_rejection_the_next() {
    let mock = playing([Step::propose(asking_for("Port")), Step::propose(asking_for("Site"))]);
    let agent = mock.api("A").unwrap();
    let task = task_for(&*agent, opening()).await;
    let first = proposal_of(&task);

    let again = task_for(&*agent, saying("yes").with_task(&task.id)).await;
    assert_eq!(proposal_of(&again).context(), first.context());

    let rejection = answering(&task, first.reject("Unknown").unwrap());
    let second = proposal_of(&task_for(&*agent, rejection).await);
    assert_eq!((&second.context().id, second.context().round), (&first.context().id, 2));
}

#[tokio::test]
async fn a_client_that_did_not_opt_in_gets_no_proposal() {
    let agent = playing([Step::propose(asking_for("Port"))]).api("A").unwrap();
    assert_eq!(task_for(&*agent, saying("go")).await.status.state, TaskState::Rejected);
}

#[tokio::test]
async fn a_negotiation_can_come_before_the_task() {
    let mock = playing([Step::ProposeWithoutTask(asking_for("Port")), Step::artifact("repaired")]);
    let agent = mock.api("A").unwrap();
    let SendMessageResponse::Message(bare) = send(&*agent, opening()).await else { panic!() };
    assert_eq!(bare.task_id, None);
    let accept = proposal_in(&bare).accept([("Port", "7")]).unwrap().to_message(Role::User);
    let task = task_for(&*agent, accept.with_context(bare.context_id.unwrap())).await;
    assert_eq!(texts(&task), ["repaired"]);
}

#[tokio::test]
async fn a_proposal_without_a_task_outlives_a_restart_and_is_answered_once() {
    let folder = tempfile::tempdir().unwrap();
    let steps = [Step::ProposeWithoutTask(asking_for("Port")), Step::artifact("repaired")];
    let script = Script::new([MockAgent::new("A").steps(steps)]);
    let mock = Mock::serve_stored(script.clone(), folder.path()).await.unwrap();
    let reply = send(&*mock.api("A").unwrap(), opening()).await;
    let SendMessageResponse::Message(bare) = reply else { panic!("{reply:?}") };
    mock.shutdown().await;

    let mock = Mock::serve_stored(script, folder.path()).await.unwrap();
    for state in [TaskState::Completed, TaskState::Rejected] {
        let accept = proposal_in(&bare).accept([("Port", "7")]).unwrap().to_message(Role::User);
        let accept = accept.with_context(bare.context_id.clone().unwrap());
        assert_eq!(task_for(&*mock.api("A").unwrap(), accept).await.status.state, state);
    }
}
